// What the block-sparse benchmark's report has beyond the others.
#include <fmt/format.h>

#include <utility>

#include "cli/bench_report.hpp"
#include "core/dtype.hpp"

namespace ridgeline::cli {
namespace {

using measure::Result;
using measure::Score;
using measure::SpmmReport;
using report::Json;

double ratio_of(const Result& result) { return result.burst.value_or(Score{}).ratio; }

std::string best_block_text(const SpmmReport& report) {
  const std::size_t best = report.fastest_block();
  if (best == 0) return fmt::format("block {}, which the planner picks", report.block);
  return fmt::format("block {}, {}", report.block_sizes[best],
                     lead_text(report.results[best], report.results.front(),
                               fmt::format("the planner's pick of {}", report.block)));
}

std::string faster_format_text(const SpmmReport& report, const Result& peer) {
  const bool dense = peer.name == measure::kDensePeer;
  return fmt::format("{} is {:.2f}x as fast as ridgeline here, so {}",
                     dense ? "dense cuBLAS" : "cuSPARSE CSR",
                     ratio_of(report.results[report.fastest_block()]) / ratio_of(peer),
                     dense ? "keep this matrix dense" : "use CSR for this matrix");
}

}  // namespace

std::string spmm_json(const SpmmReport& report, const std::optional<std::string>& matrix) {
  const bool passed = report.failure() == nullptr;
  const Result* const faster = passed ? report.faster_format() : nullptr;
  return bench_json(report, {{"matrix", report::or_null(matrix)},
                             {"m", report.m},
                             {"n", report.n},
                             {"k", report.k},
                             {"block", report.block},
                             {"stored_blocks", report.blocks},
                             {"entries", report.entries},
                             {"requested_density", report::or_null(report.requested_density)},
                             {"block_density", report.block_density},
                             {"fill", report.fill},
                             {"plan_bytes", report.plan_bytes},
                             {"best_block", passed && report.block_sizes.size() > 1
                                                ? Json(report.block_sizes[report.fastest_block()])
                                                : Json()},
                             {"faster_peer", faster != nullptr ? Json(faster->name) : Json()}});
}

report::Document spmm_document(const SpmmReport& report, const std::optional<std::string>& matrix) {
  const std::string pattern =
      matrix ? fmt::format("the pattern of {}, {} entries,", *matrix, report.entries)
             : "a random pattern";
  report::Facts problem;
  problem.rows = {
      {"product", fmt::format("m {}, n {}, k {}, {} in, {} out", report.m, report.n, report.k,
                              report.type, name_of(report.out_type))},
      {"A", fmt::format("{} with normal random values (seed {})", pattern, report.seed)},
      {"blocks",
       fmt::format("{0} x {0}, {1} stored, block density {2:.3g}%, {3:.3g}% full", report.block,
                   report.blocks, 100 * report.block_density, 100 * report.fill)}};
  report::Facts findings;
  if (report.failure() == nullptr) {
    if (report.block_sizes.size() > 1) findings.rows.emplace_back("best", best_block_text(report));
    if (const Result* const peer = report.faster_format()) {
      findings.rows.emplace_back(
          "verdict", report::Cell(faster_format_text(report, *peer), report::Tone::bad));
    }
  }
  return bench_document(report, std::move(problem), findings);
}

}  // namespace ridgeline::cli
