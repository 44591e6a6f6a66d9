#include <cmath>

#include "evidence/compare/report.hpp"
#include "evidence/report/citation.hpp"

namespace ridgeline::report {
namespace {

using namespace evidence;

Json describe(const Recording& side) {
  return {{"file", side.path},
          {"tool", side.tool},
          {"tool_version", or_null(side.tool_version)},
          {"gpus", side.gpus},
          {"driver", or_null(side.driver)},
          {"clocks_locked", or_null(side.clocks_locked)},
          {"incomplete", side.incomplete},
          {"warnings", side.warnings}};
}

Json describe(const Item& item) {
  const KernelAnalysis& kernel = item.kernel;
  return {{"name", kernel.id.name},
          {"grid", or_null(kernel.id.grid)},
          {"block", or_null(kernel.id.block)},
          {"arch", or_null(kernel.id.arch)},
          {"registers", or_null(kernel.registers)},
          {"samples", item.times.count},
          {"median_ns", or_null(item.times.median_ns)},
          {"mean_ns", or_null(item.times.mean_ns)},
          {"flops_per_second", or_null(kernel.roofline.flops_per_second)},
          {"bytes_per_second", or_null(kernel.roofline.dram_bytes_per_second)},
          {"utilization", or_null(kernel.bound.utilization)},
          {"occupancy", or_null(kernel.occupancy.achieved)},
          {"tensor_cores", name_of(kernel.tensor_cores.answer)},
          {"spills", name_of(kernel.spills.answer)},
          {"bound", name_of(kernel.bound.answer)}};
}

Json describe(const TransferAnalysis& transfers) {
  return {{"count", transfers.count},
          {"total_ns", or_null(transfers.total_ns)},
          {"bytes", or_null(transfers.bytes)},
          {"bytes_per_second", or_null(transfers.bytes_per_second)}};
}

/// What every kind of change has.
template <class AnyChange>
Json outline(std::string_view name, const AnyChange& change, const char* statistic) {
  const std::optional<Effect>& effect = change.effect;
  Json causes = Json::array();
  for (const Cause& cause : change.causes) {
    causes.push_back({{"id", cause.id},
                      {"message", cause.message},
                      {"baseline", or_null(cause.baseline)},
                      {"current", or_null(cause.current)},
                      {"evidence", to_json(cause.evidence)}});
  }
  return {{"name", name},
          {"case", change.part.empty() ? Json() : Json(change.part)},
          {"status", name_of(change.status)},
          {"ratio", effect ? Json(effect->ratio) : Json()},
          {"statistic", effect ? Json(statistic) : Json()},
          {"margin", effect ? Json(std::expm1(effect->margin)) : Json()},
          {"least_effect", effect ? Json(std::expm1(effect->least)) : Json()},
          {"causes", std::move(causes)}};
}

template <class Side>
Json with_sides(Json json, const Change<Side>& change) {
  json["baseline"] = change.baseline != nullptr ? describe(*change.baseline) : Json();
  json["current"] = change.current != nullptr ? describe(*change.current) : Json();
  return json;
}

Json describe(const ItemChange& change) {
  const bool median = change.effect && change.effect->statistic == Statistic::median;
  return with_sides(outline(change.latest().kernel.id.name, change,
                            change.by_total ? "total"
                            : median        ? "median"
                                            : "mean"),
                    change);
}

Json describe(const TransferChange& change) {
  return with_sides(outline(change.latest().direction, change, "total"), change);
}

Json describe(const TotalChange& total) {
  Json json = outline("total GPU time", total, "total");
  json["baseline"] = {{"total_ns", total.baseline_ns}};
  json["current"] = {{"total_ns", total.current_ns}};
  return json;
}

template <class Each>
Json describe(const std::vector<Each>& items) {
  Json list = Json::array();
  for (const Each& item : items) list.push_back(describe(item));
  return list;
}

}  // namespace

std::string comparison_json(const Comparison& comparison) {
  return dump({{"schema", 1},
               {"outcome", name_of(comparison.outcome)},
               {"obstacles", comparison.obstacles},
               {"notes", comparison.notes},
               {"baseline", describe(*comparison.baseline)},
               {"current", describe(*comparison.current)},
               {"totals", describe(comparison.totals)},
               {"transfers", describe(comparison.transfers)},
               {"changes", describe(comparison.changes)}});
}

}  // namespace ridgeline::report
