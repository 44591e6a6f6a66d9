// Every row runs in processes of its own, so that a crash or a fault of the GPU loses only that
// row.
#include "measure/suite/row.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "evidence/judge/judge.hpp"
#include "evidence/read/read.hpp"
#include "evidence/report/quantities.hpp"
#include "evidence/results/json_input.hpp"
#include "evidence/suite/rows.hpp"
#include "evidence/suite/store.hpp"
#include "io/input.hpp"
#include "measure/device/watch.hpp"
#include "measure/profile/profile.hpp"
#include "measure/suite/batch.hpp"

namespace ridgeline::measure {
namespace {

namespace fs = std::filesystem;
using evidence::Result;
using evidence::ResultFile;
using evidence::RowRecord;
using evidence::TransferAnalysis;

/// Peers can be far too slow to be sampled well, and then their noise decides nothing.
constexpr double kCloseRival = 2;

/// A traced kernel with so much of the time makes its row noisy, however steady the total.
constexpr double kMajorShare = 0.1;

bool any_wrong(const std::vector<Result>& results) {
  return std::ranges::any_of(results, [](const Result& each) { return each.wrong && !each.peer; });
}

/// Each result once, with a list of samples from each process.
class Pool {
 public:
  void add(const ResultFile& file) {
    for (const Result& result : file.results) add(result);
    for (const TransferAnalysis& each : file.transfers) transfers_[each.direction].push_back(each);
  }

  void finish(RowRecord& record) && {
    for (Result& result : results_) result.times = evidence::times_of(result.samples);
    record.results = std::move(results_);
    for (auto& [direction, processes] : transfers_) {
      std::ranges::sort(processes, {}, &TransferAnalysis::total_ns);
      record.transfers.push_back(processes[processes.size() / 2]);
    }
  }

 private:
  void add(const Result& result) {
    const auto [place, is_new] = places_.try_emplace(result.id, results_.size());
    if (is_new) return results_.push_back(result);
    Result& known = results_[place->second];
    known.samples.insert(known.samples.end(), result.samples.begin(), result.samples.end());
    if (!known.wrong) known.wrong = result.wrong;
    if (!known.skipped) known.skipped = result.skipped;
  }

  std::map<std::string, std::vector<TransferAnalysis>> transfers_;
  std::map<evidence::KernelId, std::size_t> places_;
  std::vector<Result> results_;
};

ResultFile traced_results(const fs::path& folder) {
  ResultFile file;
  Result total{.id = {std::string(evidence::kTotal), {}, {}, {}}, .samples = {{0}}};
  const std::vector<evidence::Profile> profiles = evidence::read_profiles(folder);
  for (const evidence::Profile& profile : profiles) {
    if (profile.incomplete)
      io::refuse("its trace is incomplete: {}", fmt::join(profile.warnings, "; "));
    for (const evidence::KernelRun& kernel : profile.kernels) {
      std::vector<double> times = kernel.timing.each_ns;
      std::erase(times, 0);
      if (times.empty()) continue;
      total.samples[0][0] += std::reduce(times.begin(), times.end());
      file.results.push_back(
          {.id = {kernel.id.name, kernel.id.grid, kernel.id.block, {}}, .samples = {times}});
      if (kernel.gpu) file.gpus = {*kernel.gpu};
    }
  }
  if (file.results.empty()) io::refuse("its trace has no kernel with a time");
  std::ranges::stable_sort(file.results, std::greater(), [](const Result& result) {
    return std::reduce(result.samples[0].begin(), result.samples[0].end());
  });
  file.results.insert(file.results.begin(), total);
  file.transfers = evidence::judge(profiles).transfers;
  return file;
}

ResultFile reported(const fs::path& path) {
  ResultFile file = io::at_place("the command's results", [&] {
    return read_results(evidence::JsonObject(evidence::read_json(path)));
  });
  for (const Result& result : file.results) {
    if (!result.samples.empty() || result.wrong || result.skipped) continue;
    io::refuse("the command's result {} has no samples", io::excerpt(result.id.name));
  }
  return file;
}

/// The worst of those that matter. A traced program's total comes first.
std::optional<double> noise_of(const std::vector<Result>& results, bool traced) {
  const auto sum_of = [](const Result& result) {
    return result.times.mean_ns.value_or(0) * static_cast<double>(result.times.count);
  };
  double slowest = 0;
  for (const Result& result : results) {
    if (!result.peer) slowest = std::max(slowest, result.times.median_ns.value_or(0));
  }
  std::optional<double> worst;
  for (const Result& result : results) {
    const bool matters = traced ? sum_of(result) >= kMajorShare * sum_of(results.front())
                                : result.times.median_ns <= kCloseRival * slowest;
    if (matters) worst = std::max(worst, uncertainty_of(result));
  }
  return worst;
}

class RowRunner {
 public:
  RowRunner(const evidence::Suite& suite, std::size_t index, const RunRequest& request,
            const std::optional<evidence::GpuConditions>& batch)
      : request_(request),
        index_(index),
        row_(suite.rows[index]),
        spec_(suite.cases[row_.case_index]),
        batch_(batch),
        folder_(fs::absolute(evidence::row_folder(request.folder, index))),
        captures_(fs::absolute(evidence::captures_folder(request.folder, index))),
        results_file_(results_file(request, index, 0)),
        command_(command_for(suite, {&index, 1}, request, 0)),
        shown_(command_.arguments) {
    if (spec_.op.empty()) return;
    shown_ = bench_arguments(spec_, row_);
    shown_.insert(shown_.begin(), {"ridgeline", "bench"});
    command_.arguments = shown_;
    command_.arguments.front() = request.program;
    command_.arguments.insert(command_.arguments.end(),
                              {"--format=json", "--output", results_file_});
  }

  std::optional<RowRecord> run() {
    RowRecord record;
    try {
      record = quietest();
      if (request_.with_profiling && spec_.profiled) record.missing = count();
    } catch (const Error& error) {
      record = {.failure = error.what(), .attempts = attempts_};
    }
    fs::remove(folder_ / kBatchList);
    for (std::int64_t repeat = 0; repeat <= spec_.repeats; ++repeat) {
      fs::remove(results_file(request_, index_, repeat));
    }
    record.command = shown_;
    return interrupts_.seen() ? std::nullopt : std::optional(std::move(record));
  }

 private:
  RowRecord quietest() {
    RowRecord best = attempt();
    while (best.noisy && !any_wrong(best.results) && attempts_ <= spec_.reruns) {
      request_.progress(
          fmt::format("  noise is {}, so it runs again", report::percent(best.noise.value_or(0))));
      RowRecord next = attempt();
      if (next.noise < best.noise || any_wrong(next.results)) best = std::move(next);
    }
    best.attempts = attempts_;
    return best;
  }

  RowRecord attempt() {
    ++attempts_;
    RowRecord record;
    Pool pool;
    GpuWatch watch;
    bool from_batch = false;
    for (std::int64_t repeat = 1; repeat <= spec_.repeats; ++repeat) {
      if (interrupts_.seen()) io::refuse("it was interrupted");
      const fs::path batched = results_file(request_, index_, repeat);
      const bool is_there = attempts_ == 1 && fs::exists(batched);
      from_batch |= is_there;
      const ResultFile file = is_there ? reported(batched) : spec_.traced ? trace(repeat) : ask();
      if (!file.gpus.empty()) record.gpu = file.gpus.front();
      pool.add(file);
      if (any_wrong(file.results)) break;  // A later failure must not lose it.
    }
    record.conditions = from_batch && batch_ ? *batch_ : watch.stop();
    std::move(pool).finish(record);
    record.noise = noise_of(record.results, spec_.traced);
    record.noisy = record.noise > spec_.max_noise;
    return record;
  }

  [[noreturn]] void refuse(const Exit& exit) const {
    io::refuse("the command {}; its output is in {}", exit.describe(),
               command_.log.lexically_relative(fs::absolute(request_.folder)).native());
  }

  /// Runs a command that reports its own times.
  [[nodiscard]] ResultFile ask() const {
    fs::remove(results_file_);
    const Exit exit = run_process(command_);
    if (!fs::exists(results_file_)) {
      if (!exit.ok()) refuse(exit);
      io::refuse("the command wrote no results to the file that {} names",
                 spec_.batch ? "its row in RIDGELINE_ROWS" : "RIDGELINE_RESULTS");
    }
    if (!exit.ok() && !exit.status) refuse(exit);
    ResultFile file = reported(results_file_);
    const bool reports_wrong = std::ranges::any_of(
        file.results, [](const Result& each) { return each.wrong.has_value(); });
    // A command may well exit with an error for the wrong result that it reports.
    if (!exit.ok() && !reports_wrong) refuse(exit);
    return file;
  }

  [[nodiscard]] ProfileRequest profile_request(const fs::path& folder) const {
    ProfileRequest request{.command = command_,
                           .folder = folder,
                           .kernel = spec_.kernel,
                           .nvtx = spec_.nvtx,
                           .skip = spec_.skip};
    // Not the peers' kernels, nor those that check and time ours.
    if (!spec_.op.empty() && !request.kernel)
      request.kernel = fmt::format(R"(\bridgeline::.*::{}_)", spec_.op);
    return request;
  }

  [[nodiscard]] ResultFile trace(std::int64_t repeat) const {
    ProfileRequest request =
        profile_request(folder_ / fmt::format("trace-{}-{}", attempts_, repeat));
    request.trace_only = true;
    const ProfileOutcome outcome = profile(request);
    if (!outcome.exit.ok()) refuse(outcome.exit);
    if (!outcome.has_kernels)
      io::refuse("no kernel was traced: {}", fmt::join(outcome.missing, "; "));
    return traced_results(request.folder);
  }

  /// Reads the counters, and says what is missing. The times stand whatever happens here.
  [[nodiscard]] std::vector<std::string> count() const {
    request_.progress("  profiling");
    try {
      return profile(profile_request(captures_)).missing;
    } catch (const Error& error) {
      return {error.what()};
    }
  }

  const RunRequest& request_;
  std::size_t index_;
  const evidence::Row& row_;
  const evidence::SuiteCase& spec_;
  const std::optional<evidence::GpuConditions>& batch_;
  fs::path folder_;
  fs::path captures_;
  fs::path results_file_;
  Command command_;
  std::vector<std::string> shown_;
  Interrupts interrupts_;
  std::int64_t attempts_ = 0;
};

}  // namespace

std::vector<std::string> bench_arguments(const evidence::SuiteCase& spec,
                                         const evidence::Row& row) {
  std::vector<std::string> arguments = {spec.op};
  for (const auto& [name, value] : row.params) {
    std::string option = "--" + name;
    std::ranges::replace(option, '_', '-');
    arguments.push_back(option + '=' + value.text);
  }
  return arguments;
}

std::optional<RowRecord> run_row(const evidence::Suite& suite, std::size_t row,
                                 const RunRequest& request,
                                 const std::optional<evidence::GpuConditions>& batch) {
  return RowRunner(suite, row, request, batch).run();
}

}  // namespace ridgeline::measure
