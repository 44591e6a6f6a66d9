#include <fmt/ranges.h>

#include <algorithm>

#include "evidence/report/quantities.hpp"
#include "measure/device/report.hpp"

namespace ridgeline::measure::device {
namespace {

using report::Cell;
using report::percent;
using report::quantity;
using report::Tone;

std::string megahertz(double hz) { return report::number(hz / 1e6) + " MHz"; }

std::string joined(const std::vector<std::string>& parts) {
  return parts.empty() ? "not known" : fmt::to_string(fmt::join(parts, ", "));
}

report::Facts machine_facts(const Machine& machine) {
  const gpu::DeviceInfo& gpu = machine.gpu;
  const evidence::GpuIdentity identity = machine.identity.value_or(evidence::GpuIdentity{});
  std::vector<std::string> limits;
  if (identity.max_sm_hz) limits.push_back("SM " + megahertz(*identity.max_sm_hz));
  if (identity.max_memory_hz) limits.push_back("memory " + megahertz(*identity.max_memory_hz));
  if (identity.power_limit_watts) {
    limits.push_back(fmt::format("{:.0f} W", *identity.power_limit_watts));
  }
  if (machine.on_pcie && identity.pcie_generation && identity.pcie_lanes) {
    limits.push_back(fmt::format("PCIe {}.0 x{}", *identity.pcie_generation, *identity.pcie_lanes));
  }
  const evidence::Gpu* sheet = evidence::gpu_with_device_name(gpu.name);
  return {{{"GPU", fmt::format("{}: sm_{}, {} SMs, {} of L2, {} of memory", gpu.name,
                               gpu.compute_capability, gpu.multiprocessors,
                               report::bytes(static_cast<double>(gpu.l2_bytes)),
                               report::bytes(static_cast<double>(gpu.memory_bytes)))},
           {"driver", identity.driver.value_or("not known")},
           {"limits", joined(limits)},
           {"datasheet", std::string(sheet != nullptr ? sheet->title : "none in the table")}}};
}

Cell status_cell(Standing standing) {
  if (standing == Standing::ok) return {name_of(standing), Tone::good};
  return {name_of(standing), standing == Standing::lower_bound ? Tone::plain : Tone::bad};
}

std::vector<Cell> row_of(const Figure& figure) {
  const auto rate = [&](std::optional<double> value) {
    return value ? quantity(*value, figure.ceiling.unit == Unit::tensor ? "FLOP/s" : "B/s") : "-";
  };
  const auto share = [](std::optional<double> value) {
    return Cell(value ? percent(*value) : "-", Tone::plain, value);
  };
  return {figure.ceiling.title,
          Cell(rate(figure.rate), Tone::plain, figure.rate),
          Cell(rate(figure.rated), Tone::plain, figure.rated),
          share(figure.share_of_rated()),
          share(figure.timing ? std::optional(figure.timing->spread) : std::nullopt),
          status_cell(figure.standing),
          figure.method};
}

std::string conditions_text(const evidence::GpuConditions& seen) {
  std::vector<std::string> parts;
  if (seen.median_sm_hz && seen.least_sm_hz && seen.most_sm_hz) {
    parts.push_back(fmt::format("SM {} ({} to {})", megahertz(*seen.median_sm_hz),
                                report::number(*seen.least_sm_hz / 1e6),
                                report::number(*seen.most_sm_hz / 1e6)));
  }
  if (seen.memory_hz) parts.push_back("memory " + megahertz(*seen.memory_hz));
  if (seen.most_watts) parts.push_back(fmt::format("up to {:.0f} W", *seen.most_watts));
  if (seen.most_celsius) parts.push_back(fmt::format("up to {:.0f} C", *seen.most_celsius));
  if (const auto& causes = seen.throttled_by) {
    parts.push_back(causes->empty() ? "no throttling seen"
                                    : fmt::format("throttled by {}", fmt::join(*causes, " and ")));
  }
  return joined(parts);
}

const char* meaning_of(Standing standing) {
  if (standing == Standing::wrong) {
    return "The result failed its check, so it was not timed. Suspect the GPU or its driver.";
  }
  if (standing == Standing::impossible) {
    return "Above the rated figure, so not to be trusted. Either the card runs above its "
           "datasheet's clock, or the driver names the wrong GPU or link, or the timer is wrong.";
  }
  return "This GPU reaches its tensor peak only through instructions that are not used here.";
}

}  // namespace

report::Document survey_document(const Survey& survey) {
  report::Table table{.columns = {{"ceiling"},
                                  {"measured", true},
                                  {"rated", true},
                                  {"share", true},
                                  {"spread", true},
                                  {"status"},
                                  {"method", false, true}}};
  for (const Figure& figure : survey.figures) table.rows.push_back(row_of(figure));
  report::Facts notes{{{"in bursts", conditions_text(survey.burst)},
                       {"sustained", conditions_text(survey.sustained)}}};
  for (const Standing standing : {Standing::wrong, Standing::impossible, Standing::lower_bound}) {
    if (std::ranges::count(survey.figures, standing, &Figure::standing) == 0) continue;
    notes.rows.emplace_back(name_of(standing),
                            Cell(meaning_of(standing), status_cell(standing).tone));
  }
  return {"ridgeline device", {machine_facts(survey.machine), table, notes}};
}

}  // namespace ridgeline::measure::device
