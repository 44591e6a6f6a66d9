// Parses the command line, and turns failures into a message and an exit status.
#include <csignal>
#include <cstdio>
#include <exception>
#include <iostream>
#include <new>
#include <string_view>

#include "cli/commands.hpp"
#include "ridgeline/error.hpp"

namespace {

using ridgeline::cli::kCannotTell;
using ridgeline::cli::kUnusable;

int fail(int status, std::string_view message) {
  std::cerr << "ridgeline: " << message << '\n';
  return status;
}

int run(int argc, char** argv) {
  CLI::App app("Fast block-sparse products for NVIDIA GPUs, and verdicts on any CUDA kernel.",
               "ridgeline");
  app.set_version_flag("--version", "ridgeline " RIDGELINE_VERSION);
  app.failure_message([](const CLI::App* failed, const CLI::Error& error) {
    return "ridgeline: " + CLI::FailureMessage::simple(failed, error);
  });
  ridgeline::cli::add_spmm_command(app);
  ridgeline::cli::add_bench_command(app);
  ridgeline::cli::add_analyze_command(app);
  ridgeline::cli::add_check_command(app);
  ridgeline::cli::add_roofline_command(app);
  ridgeline::cli::add_device_command(app);
  ridgeline::cli::add_profile_command(app);
  ridgeline::cli::add_compare_command(app);
  ridgeline::cli::add_run_command(app);
  // With a minimum of 1, CLI11 would report a mistyped command as a missing one.
  app.require_subcommand(0, 1);
  try {
    app.parse(argc, argv);
  } catch (const CLI::RuntimeError& outcome) {
    return outcome.get_exit_code();
  } catch (const CLI::ExtrasError& error) {
    if (app.get_subcommands().empty()) {
      return fail(kUnusable, app.remaining().front() + " is no command; --help lists them");
    }
    const CLI::App& command = *app.get_subcommands().front();
    if (command.get_name() == "bench" && command.get_subcommands().empty()) {
      return fail(kUnusable, app.remaining(true).front() +
                                 " is no operation; `ridgeline bench --help` lists them");
    }
    app.exit(error);
    return kUnusable;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUnusable;  // --help and --version end here too.
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return kUnusable;
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    return fail(kUnusable, "cannot write to standard output");
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  using ridgeline::ErrorCode;
  // A write past `ulimit -f` then fails like one to a full disk, and is cleaned up.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  try {
    return run(argc, argv);
  } catch (const ridgeline::Error& error) {
    const bool device =
        error.code() == ErrorCode::no_device || error.code() == ErrorCode::device_failure;
    return fail(device ? kCannotTell : kUnusable, error.what());
  } catch (const std::bad_alloc&) {
    return fail(kUnusable, "out of memory: the job does not fit in this machine's RAM");
  } catch (const std::exception& error) {
    return fail(kUnusable, error.what());
  }
}
