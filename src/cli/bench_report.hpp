// What `ridgeline bench` prints.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "evidence/report/document.hpp"
#include "evidence/report/json.hpp"
#include "measure/bench.hpp"
#include "measure/spmm/bench.hpp"

namespace ridgeline::cli {

// For an operation whose `parameters` say all that there is to say.
std::string bench_json(const measure::BenchReport& report);
report::Document bench_document(const measure::BenchReport& report);

/// For one with more: `details` are further keys.
std::string bench_json(const measure::BenchReport& report, const report::Json& details);
/// `problem` comes first, and `findings` follow the check.
report::Document bench_document(const measure::BenchReport& report, report::Facts problem,
                                const report::Facts& findings);

/// "1.12x as fast as `other_name`", and whether their spreads leave that in doubt. Both were timed.
std::string lead_text(const measure::Result& best, const measure::Result& other,
                      std::string_view other_name);

// `matrix` names the file that A's pattern came from, if any.
std::string spmm_json(const measure::SpmmReport& report, const std::optional<std::string>& matrix);
report::Document spmm_document(const measure::SpmmReport& report,
                               const std::optional<std::string>& matrix);

}  // namespace ridgeline::cli
