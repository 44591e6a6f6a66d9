#include "cli/roofline_report.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "evidence/report/json.hpp"
#include "evidence/report/quantities.hpp"
#include "evidence/report/roofline_plot.hpp"

namespace ridgeline::cli {
namespace {

using evidence::Achieved;
using evidence::L2Roof;
using evidence::MeasuredRoofs;
using evidence::Roofline;
using report::duration;
using report::Facts;
using report::Json;
using report::number;
using report::or_null;
using report::percent;
using report::quantity;
using report::Tone;

std::optional<std::int64_t> whole(double value) {
  if (value != std::round(value) || value > 1e18) return std::nullopt;
  return static_cast<std::int64_t>(value);
}

Json count_json(double value) {
  const auto count = whole(value);
  return count ? Json(*count) : Json(value);
}

Json to_json(const L2Roof& l2) {
  const Json source = l2.recorded ? "recorded" : "given";
  return {{"bytes", count_json(l2.bytes)},
          {"intensity", l2.intensity},
          {"bytes_per_second", or_null(l2.bytes_per_second)},
          {"source", l2.bytes_per_second ? source : Json()},
          {"flops_per_second", or_null(l2.flops_per_second)},
          {"floor_ns", or_null(l2.floor_ns)},
          {"binds", or_null(l2.binds)},
          {"share_of_roof", or_null(l2.share)}};
}

Json to_json(const Achieved& achieved) {
  return {{"duration_ns", achieved.time_ns},
          {"flops_per_second", achieved.flops_per_second},
          {"bytes_per_second", achieved.bytes_per_second},
          {"share_of_roof", achieved.share_of_limit},
          {"headroom", or_null(achieved.headroom)},
          {"impossible", achieved.impossible}};
}

Json to_json(const MeasuredRoofs& roofs) {
  return {{"flops_per_second", or_null(roofs.flops_per_second)},
          {"bytes_per_second", or_null(roofs.bytes_per_second)},
          {"ridge", roofs.ridge},
          {"floor_ns", roofs.floor_ns},
          {"bound", name_of(roofs.bound)},
          {"share_of_roof", or_null(roofs.share_of_limit)}};
}

std::string floor_text(double floor_ns, evidence::Bound bound) {
  return fmt::format("{}, {}", duration(floor_ns),
                     bound == evidence::Bound::compute ? "compute-bound" : "memory-bound (DRAM)");
}

/// "39.3 MB (39,288,832 bytes)"
std::string size(double bytes) {
  const auto count = whole(bytes);
  if (!count || *count < 1000) return quantity(bytes, "B");
  return fmt::format("{} ({} bytes)", quantity(bytes, "B"), report::count(*count));
}

void add_work(Facts& facts, const Roofline& roofs) {
  const evidence::Work& work = roofs.request.work;
  if (!work.description.empty()) facts.rows.emplace_back("operation", work.description);
  facts.rows.emplace_back("work", quantity(work.flops, "FLOP") + " on " + size(work.bytes));
  facts.rows.emplace_back("intensity", fmt::format("{} FLOP per byte; the ridge is at {}",
                                                   number(roofs.intensity), number(roofs.ridge)));
}

void add_roofs(Facts& facts, const Roofline& roofs) {
  const evidence::ComputeRoof& compute = roofs.compute;
  facts.rows.emplace_back("GPU", std::string(roofs.request.gpu->title));
  facts.rows.emplace_back(
      "compute roof",
      fmt::format("{} at {}, the dense {} peak on {} cores", duration(roofs.compute_ns),
                  quantity(compute.flops_per_second, "FLOP/s"), compute.dtype,
                  compute.tensor_cores ? "tensor" : "CUDA"));
  if (compute.needs_fp16_accumulation) {
    facts.rows.emplace_back("", "That needs fp16 accumulators. With fp32 ones the peak is half.");
  }
  facts.rows.emplace_back("DRAM roof", fmt::format("{} at {}", duration(roofs.dram_ns),
                                                   quantity(roofs.dram_bytes_per_second, "B/s")));
  facts.rows.emplace_back("floor", floor_text(roofs.floor_ns, roofs.bound));
}

void add_l2(Facts& facts, const L2Roof& l2) {
  if (l2.floor_ns && l2.bytes_per_second && l2.flops_per_second) {
    facts.rows.emplace_back(
        "L2 roof",
        fmt::format("{}, or {}, at {} ({})", duration(*l2.floor_ns),
                    quantity(*l2.flops_per_second, "FLOP/s"), quantity(*l2.bytes_per_second, "B/s"),
                    l2.recorded ? "recorded on one card; not a datasheet figure" : "as given"));
  } else {
    facts.rows.emplace_back("L2 roof", "not known for this GPU: give --l2-bandwidth");
  }
  facts.rows.emplace_back(
      "", fmt::format("A kernel that takes one block row at a time reads {} from L2, and does {} "
                      "FLOP per byte.{}",
                      quantity(l2.bytes, "B"), number(l2.intensity),
                      l2.binds.value_or(false)
                          ? " L2 bounds such a kernel: to go faster, widen the tile or share it "
                            "between block rows."
                          : ""));
}

void add_achieved(Facts& facts, const Roofline& roofs, const Achieved& achieved) {
  facts.rows.emplace_back("time", fmt::format("{}: {} and {}", duration(achieved.time_ns),
                                              quantity(achieved.flops_per_second, "FLOP/s"),
                                              quantity(achieved.bytes_per_second, "B/s")));
  if (achieved.headroom) {
    facts.rows.emplace_back(
        "reached", fmt::format("{} of the limit; at most {}x is left",
                               percent(achieved.share_of_limit), number(*achieved.headroom)));
    if (roofs.l2 && roofs.l2->share) {
      facts.rows.emplace_back("", percent(*roofs.l2->share) + " of the L2 roof");
    }
    return;
  }
  const bool by_compute = achieved.share_of_compute > 1;
  facts.rows.emplace_back("reached",
                          report::Cell(fmt::format("impossible: {} of the datasheet's {}",
                                                   percent(by_compute ? achieved.share_of_compute
                                                                      : achieved.share_of_dram),
                                                   by_compute ? "dense peak" : "DRAM bandwidth"),
                                       Tone::bad));
  facts.rows.emplace_back(
      "", by_compute ? "Check that the timer waits for the GPU, that the type is right (fp32 "
                       "products often run as tf32), and that skipped work is not counted."
                     : "Check that the timer waits for the GPU, and that the data was not already "
                       "in L2.");
}

Facts measured_facts(const MeasuredRoofs& roofs) {
  const auto roof = [](std::optional<double> rate, const char* unit) {
    return rate ? quantity(*rate, unit) : "the datasheet's, as it was not measured";
  };
  Facts facts{
      {{"compute roof", roof(roofs.flops_per_second, "FLOP/s")},
       {"DRAM roof", roof(roofs.bytes_per_second, "B/s")},
       {"floor", fmt::format("{}; the ridge is at {}", floor_text(roofs.floor_ns, roofs.bound),
                             number(roofs.ridge))}}};
  if (const auto share = roofs.share_of_limit) {
    facts.rows.emplace_back(
        "reached", percent(*share) + " of the limit" +
                       (*share > 1 ? ", which a kernel can pass by a few per cent only" : ""));
  }
  return facts;
}

report::Plot plot_of(const Roofline& roofs) {
  const double at_floor = roofs.request.work.flops / (roofs.floor_ns * 1e-9);
  std::vector<report::Plot::Series> series = {
      {"at the floor", {{roofs.intensity, at_floor, duration(roofs.floor_ns)}}}};
  if (const auto& achieved = roofs.achieved) {
    series.push_back(
        {"at the given time",
         {{roofs.intensity, achieved->flops_per_second, duration(achieved->time_ns)}}});
  }
  const evidence::ComputeRoof& compute = roofs.compute;
  return report::roofline_plot(
      std::string(roofs.request.gpu->title), std::move(series), roofs.dram_bytes_per_second,
      {{report::roof_name(compute.dtype, compute.tensor_cores), compute.flops_per_second}});
}

}  // namespace

std::string roofline_json(const RooflineReport& found) {
  const Roofline& roofs = found.roofs;
  return report::dump({{"schema", 1},
                       {"gpu", roofs.request.gpu->name},
                       {"dtype", roofs.request.dtype},
                       {"op", found.op.empty() ? Json() : Json(found.op)},
                       {"flops", count_json(roofs.request.work.flops)},
                       {"bytes", count_json(roofs.request.work.bytes)},
                       {"intensity", roofs.intensity},
                       {"ridge", roofs.ridge},
                       {"floor_ns", roofs.floor_ns},
                       {"bound", name_of(roofs.bound)},
                       {"uses_tensor_cores", roofs.compute.tensor_cores},
                       {"peak_flops_per_second", roofs.compute.flops_per_second},
                       {"peak_bytes_per_second", roofs.dram_bytes_per_second},
                       {"l2", roofs.l2 ? to_json(*roofs.l2) : Json()},
                       {"achieved", roofs.achieved ? to_json(*roofs.achieved) : Json()},
                       {"measured", found.measured ? to_json(*found.measured) : Json()}});
}

report::Document roofline_document(const RooflineReport& found) {
  const Roofline& roofs = found.roofs;
  Facts facts;
  add_work(facts, roofs);
  add_roofs(facts, roofs);
  if (roofs.l2) add_l2(facts, *roofs.l2);
  if (roofs.achieved) add_achieved(facts, roofs, *roofs.achieved);
  report::Document document{"ridgeline roofline", {std::move(facts)}};
  if (roofs.intensity > 0) document.blocks.emplace_back(plot_of(roofs));
  if (!found.measured) return document;
  if (!found.has_datasheet) {
    document.blocks.emplace_back(report::Paragraph{
        "This GPU is not in the table, so the roofs above are the measured ones too."});
  }
  document.blocks.emplace_back(report::Heading{"Under the measured ceilings"});
  document.blocks.emplace_back(measured_facts(*found.measured));
  return document;
}

}  // namespace ridgeline::cli
