// `ridgeline run`: a whole experiment, stored, with its claims decided.
#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>
#include <iostream>
#include <memory>

#include "cli/commands.hpp"
#include "cli/report_output.hpp"
#include "core/fail.hpp"
#include "evidence/suite/report.hpp"
#include "evidence/suite/store.hpp"
#include "io/input.hpp"
#include "measure/suite/runner.hpp"

namespace ridgeline::cli {
namespace {

namespace fs = std::filesystem;
using evidence::Support;

struct RunFlags {
  std::string suite;
  std::optional<std::string> id;
  std::string runs = "runs";
  bool with_profiling = false;
  ReportOutput output;
};

/// Has `bench` parse each row of an operation, so that a slip shows before hours of other rows.
void check_operations(const evidence::Suite& suite) {
  for (const evidence::Row& row : suite.rows) {
    const evidence::SuiteCase& spec = suite.cases[row.case_index];
    if (spec.op.empty()) continue;
    CLI::App app;
    add_bench_command(app);
    // Stops before the operation runs. Its callback must stay: it owns what the options write to.
    app.parse_complete_callback([] { throw CLI::Success(); });
    CLI::App& bench = *app.get_subcommand("bench");
    io::at_place(fmt::format("line {}", spec.line), [&] {
      std::vector<std::string> names;
      for (CLI::App* op : bench.get_subcommands({})) {
        names.push_back(op->get_name());
        op->set_help_flag();
        for (const char* ours : {"--format", "--output"}) op->remove_option(op->get_option(ours));
      }
      if (std::ranges::count(names, spec.op) == 0) {
        io::refuse("{} is no operation: choose from {}", io::excerpt(spec.op),
                   fmt::join(names, ", "));
      }
      std::vector<std::string> arguments = measure::bench_arguments(spec, row);
      arguments.insert(arguments.begin(), "bench");
      std::ranges::reverse(arguments);
      try {
        app.parse(arguments);
      } catch (const CLI::Success&) {
        return;
      } catch (const CLI::ParseError& error) {
        io::refuse("the parameters are the options of `ridgeline bench {}`: {}", spec.op,
                   error.what());
      }
    });
  }
}

evidence::Run perform(const RunFlags& options) {
  const evidence::Suite suite = evidence::read_suite(options.suite);
  io::at_place(options.suite, [&] { check_operations(suite); });
  const std::string id =
      options.id.value_or(fmt::format("{:%Y%m%d-%H%M%S}", fmt::gmtime(std::time(nullptr))));
  require(!id.empty() && id.front() != '.' && id.find('/') == std::string::npos,
          "--run-id is the name of one folder: it has no slash, and starts with no dot");
  const fs::path folder = fs::path(options.runs) / id;
  const auto say = [](std::string_view text) {
    std::cerr << "ridgeline: " << report::printable(text) << '\n';
  };
  evidence::Run run = measure::run_suite(suite, {.suite_file = options.suite,
                                                 .folder = folder,
                                                 .id = id,
                                                 .with_profiling = options.with_profiling,
                                                 .program = fs::read_symlink("/proc/self/exe"),
                                                 .version = RIDGELINE_VERSION,
                                                 .progress = say});
  say(run.header.finished
          ? "the run is in " + folder.native()
          : fmt::format("the run in {} is not finished; --run-id {} goes on with it",
                        folder.native(), id));
  return run;
}

evidence::Run reopen(const RunFlags& options) {
  require(evidence::is_run_folder(options.suite), options.suite, " is a folder, and holds no run");
  require(!options.id && !options.with_profiling,
          "a run's folder is only shown: give the suite to run it");
  evidence::Run run = evidence::load_run(options.suite);
  judge_captures(options.suite, run);
  return run;
}

void run(const RunFlags& options) {
  const bool stored = fs::is_directory(options.suite);
  options.output.check(std::vector{stored ? options.suite + "/run.json" : options.suite});
  const evidence::Run run = stored ? reopen(options) : perform(options);
  const evidence::Conclusion conclusion = conclude(run);
  options.output.write([&] { return report::run_json(run, conclusion); },
                       [&] { return report::run_document(run, conclusion); });
  if (conclusion.support != Support::supported)
    throw CLI::RuntimeError(conclusion.support == Support::refuted ? kFailed : kCannotTell);
}

}  // namespace

void add_run_command(CLI::App& app) {
  const auto options = std::make_shared<RunFlags>();
  CLI::App& command =
      *app.add_subcommand("run", "A whole experiment, stored, with its claims decided");
  command.footer(
      "Exits with 1 if a claim is refuted or a result is wrong, and with 3 if a claim stays open "
      "or a row failed.");
  command
      .add_option("suite", options->suite, "A suite in TOML; or a run's folder, to show it again")
      ->type_name("PATH")
      ->required();
  command
      .add_option_function<std::string>(
          "--run-id", [options](const std::string& id) { options->id = id; },
          "The run's name (default: the time). An unfinished run goes on")
      ->type_name("ID");
  command.add_option("--runs", options->runs, "Where the runs' folders are (default runs)")
      ->type_name("DIR");
  command.add_flag("--with-profiling", options->with_profiling,
                   "Also read each row's counters, with ncu");
  options->output.add_options(command);
  command.callback([options] { run(*options); });
}

}  // namespace ridgeline::cli
