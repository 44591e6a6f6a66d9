// Each function adds one subcommand, whose callback does the work. A callback fails by throwing:
// `main` prints an `Error` and picks the exit status, and `CLI::RuntimeError(status)` is silent.
#pragma once

#include <CLI/CLI.hpp>

namespace ridgeline::cli {

// The exit statuses other than 0, which mean the same in every command.
inline constexpr int kFailed = 1;      ///< A check, a claim or a result, or something regressed.
inline constexpr int kUnusable = 2;    ///< Bad usage, or input that cannot be used.
inline constexpr int kCannotTell = 3;  ///< Evidence is missing, or there is no GPU that works.

void add_spmm_command(CLI::App& app);
void add_bench_command(CLI::App& app);
void add_analyze_command(CLI::App& app);
void add_check_command(CLI::App& app);
void add_roofline_command(CLI::App& app);
void add_device_command(CLI::App& app);
void add_profile_command(CLI::App& app);
void add_compare_command(CLI::App& app);
void add_run_command(CLI::App& app);

}  // namespace ridgeline::cli
