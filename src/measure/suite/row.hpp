#pragma once

#include <cstddef>
#include <optional>

#include "evidence/suite/run.hpp"
#include "measure/suite/runner.hpp"

namespace ridgeline::measure {

/// Times one row in its folder, which holds nothing but what its batch wrote, if one ran under
/// those conditions. Empty if the user interrupted it.
std::optional<evidence::RowRecord> run_row(const evidence::Suite& suite, std::size_t row,
                                           const RunRequest& request,
                                           const std::optional<evidence::GpuConditions>& batch);

}  // namespace ridgeline::measure
