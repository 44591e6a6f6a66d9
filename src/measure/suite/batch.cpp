#include "measure/suite/batch.hpp"

#include <fmt/format.h>

#include "evidence/suite/rows.hpp"
#include "evidence/suite/store.hpp"
#include "io/output_file.hpp"
#include "measure/device/watch.hpp"
#include "ridgeline/error.hpp"

namespace ridgeline::measure {

namespace fs = std::filesystem;

fs::path results_file(const RunRequest& request, std::size_t row, std::int64_t repeat) {
  return fs::absolute(evidence::row_folder(request.folder, row)) /
         (repeat == 0 ? "results.json" : fmt::format("results-{}.json", repeat));
}

Command command_for(const evidence::Suite& suite, std::span<const std::size_t> rows,
                    const RunRequest& request, std::int64_t repeat) {
  const evidence::Row& first = suite.rows[rows.front()];
  const evidence::SuiteCase& spec = suite.cases[first.case_index];
  const fs::path results = results_file(request, rows.front(), repeat);
  Command command{.directory = request.suite_file.parent_path(),
                  .log = results.parent_path() / "output.log"};
  if (spec.timeout_ns) {
    command.timeout_seconds = *spec.timeout_ns / 1e9 * static_cast<double>(rows.size());
  }
  for (const std::string& word : spec.command) command.arguments.push_back(fill_in(word, first));
  for (const auto& [name, text] : spec.environment)
    command.environment[name] = fill_in(text, first);
  if (!spec.batch) {
    if (!spec.traced) command.environment["RIDGELINE_RESULTS"] = results;
    return command;
  }
  report::Json list = {{"schema", 1}};
  for (const std::size_t row : rows) {
    list["rows"].push_back({{"params", evidence::params_json(suite.rows[row])},
                            {"results", results_file(request, row, repeat)}});
  }
  const fs::path list_file = results.parent_path() / kBatchList;
  io::OutputFile(list_file).write(report::dump(list));
  command.environment["RIDGELINE_ROWS"] = list_file;
  return command;
}

evidence::GpuConditions run_batch(const evidence::Suite& suite, std::span<const std::size_t> rows,
                                  const RunRequest& request) {
  const Interrupts interrupts;
  GpuWatch watch;
  const std::int64_t repeats = suite.cases[suite.rows[rows.front()].case_index].repeats;
  for (std::int64_t repeat = 1; repeat <= repeats && !interrupts.seen(); ++repeat) {
    try {
      if (const Exit exit = run_process(command_for(suite, rows, request, repeat)); !exit.ok()) {
        request.progress("  the batch " + exit.describe());
      }
    } catch (const Error&) {
      break;  // It cannot start, which each row will then say.
    }
  }
  return watch.stop();
}

}  // namespace ridgeline::measure
