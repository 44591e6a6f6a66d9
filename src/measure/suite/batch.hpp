// Many rows in one process, for commands that take longer to start than to time a row.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

#include "evidence/machine.hpp"
#include "measure/profile/process.hpp"
#include "measure/suite/runner.hpp"

namespace ridgeline::measure {

inline constexpr const char* kBatchList = "rows.json";

/// The file in a row's folder that a batch writes for one repeat. 0 is for a run of that row alone.
std::filesystem::path results_file(const RunRequest& request, std::size_t row, std::int64_t repeat);

/// The command for these rows of one case. The list of a batch's rows and the log go into the
/// folder of the first. An operation's arguments are left empty.
Command command_for(const evidence::Suite& suite, std::span<const std::size_t> rows,
                    const RunRequest& request, std::int64_t repeat);

/// Runs each repeat of these rows, whose folders exist. A failure only leaves files unwritten.
evidence::GpuConditions run_batch(const evidence::Suite& suite, std::span<const std::size_t> rows,
                                  const RunRequest& request);

}  // namespace ridgeline::measure
