// What a reader of a run should not take it to show.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "evidence/suite/run.hpp"

namespace ridgeline::evidence {
namespace {

/// Sentences that hold for some rows, each said once.
class RowGaps {
 public:
  void add(const std::string& gap, const std::string& row) {
    std::vector<std::string>& rows = rows_[gap];
    if (rows.empty()) order_.push_back(gap);
    rows.push_back(row);
  }

  void write(std::size_t all_rows, std::vector<std::string>& gaps) const {
    constexpr std::size_t kNamed = 3;
    for (const std::string& gap : order_) {
      const std::vector<std::string>& rows = rows_.at(gap);
      std::string which = "every row";
      if (rows.size() < all_rows) {
        const auto named = static_cast<std::ptrdiff_t>(std::min(rows.size(), kNamed));
        which = fmt::to_string(fmt::join(rows.begin(), rows.begin() + named, "; "));
        if (rows.size() > kNamed) which += fmt::format("; and {} more", rows.size() - kNamed);
      }
      gaps.push_back(fmt::format("{} ({}).", gap, which));
    }
  }

 private:
  std::map<std::string, std::vector<std::string>> rows_;
  std::vector<std::string> order_;
};

std::vector<std::string> gaps_of(const SuiteCase& spec, const RowRecord& record) {
  if (record.failure) return {"No times: " + *record.failure};
  std::vector<std::string> gaps;
  if (record.noisy) gaps.emplace_back("The times stayed noisy through every attempt");
  if (const auto& causes = record.conditions.throttled_by; causes && !causes->empty()) {
    gaps.push_back(fmt::format("The clock was held down by: {}", fmt::join(*causes, ", ")));
  }
  for (const Result& result : record.results) {
    if (result.skipped) gaps.push_back(result.id.name + " was not timed: " + *result.skipped);
    if (result.wrong) gaps.push_back(result.id.name + " is wrong, so its time means nothing");
  }
  for (const std::string& missing : record.missing) gaps.push_back("Profiling: " + missing);
  if (spec.op.empty()) gaps.emplace_back("ridgeline did not check what the command computed");
  if (spec.repeats == 1)
    gaps.emplace_back("One process ran, so noise between processes is unknown");
  return gaps;
}

}  // namespace

std::vector<std::string> gaps_of(const Run& run) {
  const Suite& suite = run.suite;
  std::set<std::string> devices;
  RowGaps by_row;
  std::set<std::size_t> claimed;
  for (const Claim& claim : suite.claims) {
    for (const auto [row, reference] : claim.subjects) claimed.insert({row, reference});
  }
  for (std::size_t r = 0; r < suite.rows.size(); ++r) {
    const Row& row = suite.rows[r];
    const std::optional<RowRecord>& record = run.records[r];
    if (!claimed.contains(r)) by_row.add("Nothing is claimed", row.label);
    if (!record) {
      by_row.add("Not run yet", row.label);
      continue;
    }
    if (run.header.with_profiling && !suite.cases[row.case_index].profiled) {
      by_row.add("No counters were read", row.label);
    }
    if (record->gpu) devices.insert(*record->gpu);
    for (const std::string& gap : gaps_of(suite.cases[row.case_index], *record)) {
      by_row.add(gap, row.label);
    }
  }
  std::vector<std::string> gaps;
  by_row.write(suite.rows.size(), gaps);
  if (!run.header.with_profiling) {
    gaps.emplace_back("No counters were read, so nothing here says why a time is what it is.");
  }
  if (!run.header.gpu) {
    gaps.emplace_back("No driver named the GPU, so its clocks and throttling are not recorded.");
  } else if (devices.empty()) {
    devices.insert(run.header.gpu->name);
  }
  if (!run.header.commit) {
    gaps.emplace_back("The suite is in no git repository, so the code that ran is not recorded.");
  } else if (run.header.commit->ends_with("-dirty")) {
    gaps.emplace_back("Files had changed since the commit, so it is not quite the code that ran.");
  }
  gaps.push_back(
      fmt::format("Nothing was measured but these parameters, on {}.",
                  devices.empty() ? "this machine" : fmt::to_string(fmt::join(devices, " and "))));
  return gaps;
}

}  // namespace ridgeline::evidence
