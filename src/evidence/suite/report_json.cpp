#include "evidence/report/citation.hpp"
#include "evidence/suite/report.hpp"
#include "evidence/suite/store.hpp"

namespace ridgeline::report {
namespace {

using namespace evidence;

Json describe(const Trial& trial) {
  Json timings = Json::array();
  for (const auto& [row, result] : trial.timings) {
    timings.push_back({{"row", row + 1},
                       {"result", result->id.name},
                       {"median_ns", or_null(result->times.median_ns)},
                       {"samples", result->times.count}});
  }
  return {{"row", trial.row + 1},
          {"test", trial.test},
          {"verdict", name_of(trial.support)},
          {"reason", trial.reason},
          {"measured", or_null(trial.measured)},
          {"target", or_null(trial.target)},
          {"margin", or_null(trial.margin)},
          {"timings", std::move(timings)},
          {"kernel", or_null(trial.kernel)},
          {"evidence", to_json(trial.evidence)}};
}

Json describe(const Decision& decision) {
  Json trials = Json::array();
  for (const Trial& trial : decision.trials) trials.push_back(describe(trial));
  return {{"text", decision.claim->text},
          {"verdict", name_of(decision.support)},
          {"tests", std::move(trials)}};
}

Json describe_row(const Run& run, std::size_t r) {
  const Row& row = run.suite.rows[r];
  Json json = {
      {"row", r + 1}, {"case", run.suite.cases[row.case_index].name}, {"params", params_json(row)}};
  json.update(to_json(run.records[r].value_or(RowRecord{.failure = "it has not run"}), false));
  return json;
}

}  // namespace

std::string run_json(const Run& run, const Conclusion& conclusion) {
  Json json = {
      {"schema", 1}, {"verdict", name_of(conclusion.support)}, {"run", to_json(run.header)}};
  json["claims"] = Json::array();
  for (const Decision& decision : conclusion.decisions)
    json["claims"].push_back(describe(decision));
  for (std::size_t r = 0; r < run.records.size(); ++r) json["rows"].push_back(describe_row(run, r));
  json["not_covered"] = conclusion.not_covered;
  return dump(json);
}

}  // namespace ridgeline::report
