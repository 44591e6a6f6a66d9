// A run's folder. Each file appears whole or not at all, and docs/run.md describes them.
#pragma once

#include <cstddef>
#include <filesystem>

#include "evidence/report/json.hpp"
#include "evidence/suite/run.hpp"

namespace ridgeline::evidence {

bool is_run_folder(const std::filesystem::path& folder);

std::filesystem::path row_folder(const std::filesystem::path& folder, std::size_t row);

/// Where a row's profile is, if it has one.
std::filesystem::path captures_folder(const std::filesystem::path& folder, std::size_t row);

void save_header(const std::filesystem::path& folder, const RunHeader& header, const Suite& suite);
void save_row(const std::filesystem::path& folder, std::size_t row, const RowRecord& record);

/// Without the rows' analyses. Throws `Error`, which names the file, for one that is damaged.
Run load_run(const std::filesystem::path& folder);

/// Judges each row's captures. Why some cannot be read goes into its `missing`.
void judge_captures(const std::filesystem::path& folder, Run& run);

// As they are stored, and reported.
report::Json params_json(const Row& row);
report::Json to_json(const RunHeader& header);
report::Json to_json(const RowRecord& record, bool with_samples);

}  // namespace ridgeline::evidence
