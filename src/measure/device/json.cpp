#include "evidence/report/json.hpp"

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "evidence/paper/gpus.hpp"
#include "evidence/report/conditions_json.hpp"
#include "evidence/results/json_input.hpp"
#include "io/input.hpp"
#include "measure/device/report.hpp"

namespace ridgeline::measure::device {
namespace {

using report::Json;
using report::or_null;

constexpr int kSchema = 1;
constexpr std::size_t kMostBytes = 1 << 20;
// Far outside any GPU's, and such that no roof overflows.
constexpr double kLeastRate = 1e6;
constexpr double kMostRate = 1e21;

std::string work_key(const Ceiling& ceiling) {
  return ceiling.unit == Unit::tensor ? "flops" : "bytes";
}

std::string rate_key(const Ceiling& ceiling) { return work_key(ceiling) + "_per_second"; }

Json to_json(const Machine& machine) {
  const evidence::GpuIdentity identity = machine.identity.value_or(evidence::GpuIdentity{});
  const evidence::Gpu* sheet = evidence::gpu_with_device_name(machine.gpu.name);
  return {{"name", machine.gpu.name},
          {"datasheet", sheet != nullptr ? Json(sheet->name) : Json()},
          {"arch", fmt::format("sm_{}", machine.gpu.compute_capability)},
          {"multiprocessors", machine.gpu.multiprocessors},
          {"l2_bytes", machine.gpu.l2_bytes},
          {"memory_bytes", machine.gpu.memory_bytes},
          {"driver", or_null(identity.driver)},
          {"max_sm_hz", or_null(identity.max_sm_hz)},
          {"max_memory_hz", or_null(identity.max_memory_hz)},
          {"power_limit_watts", or_null(identity.power_limit_watts)},
          {"pcie_generation", machine.on_pcie ? or_null(identity.pcie_generation) : Json()},
          {"pcie_lanes", machine.on_pcie ? or_null(identity.pcie_lanes) : Json()}};
}

Json to_json(const Figure& figure) {
  const std::optional<Timing>& timing = figure.timing;
  return {{"status", name_of(figure.standing)},
          {rate_key(figure.ceiling), or_null(figure.rate)},
          {"rated_" + rate_key(figure.ceiling), or_null(figure.rated)},
          {"share_of_rated", or_null(figure.share_of_rated())},
          {"method", figure.method},
          {work_key(figure.ceiling), static_cast<std::int64_t>(figure.work)},
          {"median_ns", timing ? Json(timing->median_ns) : Json()},
          {"spread", timing ? Json(timing->spread) : Json()},
          {"samples", timing ? timing->samples_ns.size() : 0}};
}

/// Null if `json` is no object or lacks it.
const nlohmann::json& member(const nlohmann::json& json, const std::string& key) {
  static const nlohmann::json absent;
  const auto found = json.find(key);
  return found != json.end() ? *found : absent;
}

std::optional<double> rate_of(const nlohmann::json& ceilings, const Ceiling& ceiling) {
  const nlohmann::json& figure = member(ceilings, ceiling.key);
  if (member(figure, "status") != name_of(Standing::ok)) return std::nullopt;
  const nlohmann::json& rate = member(figure, rate_key(ceiling));
  if (!rate.is_number() || rate < kLeastRate || rate > kMostRate) {
    io::refuse("{} of {} is not a number from {:g} to {:g}", rate_key(ceiling), ceiling.key,
               kLeastRate, kMostRate);
  }
  return rate.get<double>();
}

evidence::MeasuredCeilings ceilings_in(const nlohmann::json& json) {
  const nlohmann::json& schema = member(json, "schema");
  const nlohmann::json& name = member(member(json, "gpu"), "name");
  const nlohmann::json& ceilings = member(json, "ceilings");
  if (schema.is_number_unsigned() && schema > kSchema) {
    io::refuse("it has schema {}, and this ridgeline reads schema {}", schema.dump(), kSchema);
  }
  if (schema != kSchema || !name.is_string() || !ceilings.is_object()) {
    io::refuse("this is not what `ridgeline device --format json` writes");
  }
  evidence::MeasuredCeilings read{.gpu = name.get<std::string>(),
                                  .l2_bytes_per_second = rate_of(ceilings, kL2Read)};
  for (const Ceiling& dram : {kDramRead, kDramCopy, kDeviceToDevice}) {
    read.dram_bytes_per_second = std::max(read.dram_bytes_per_second, rate_of(ceilings, dram));
  }
  for (const Ceiling& tensor : {kFp16, kBf16}) {
    if (const auto rate = rate_of(ceilings, tensor)) {
      read.tensor_cores.push_back({tensor.dtype, *rate / 1e12});
    }
  }
  return read;
}

}  // namespace

std::string survey_json(const Survey& survey) {
  Json ceilings = Json::object();
  for (const Figure& figure : survey.figures) ceilings[figure.ceiling.key] = to_json(figure);
  return report::dump({{"schema", kSchema},
                       {"gpu", to_json(survey.machine)},
                       {"ceilings", ceilings},
                       {"conditions",
                        {{"burst", report::conditions_json(survey.burst)},
                         {"sustained", report::conditions_json(survey.sustained)}}}});
}

evidence::MeasuredCeilings read_ceilings(const std::string& path) {
  return io::at_place(path, [&] {
    std::error_code no_size;  // As of a pipe, which has the limit of all text.
    if (std::filesystem::file_size(path, no_size) > kMostBytes && !no_size) {
      io::refuse("a file of ceilings is at most 1 MiB");
    }
    return ceilings_in(evidence::read_json(path));
  });
}

}  // namespace ridgeline::measure::device
