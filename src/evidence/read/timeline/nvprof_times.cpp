#include "evidence/read/timeline/nvprof_times.hpp"

#include <algorithm>
#include <cmath>

#include "evidence/read/text.hpp"
#include "io/input.hpp"

namespace ridgeline::evidence::timeline {
namespace {

/// "cudaMalloc" or "cuInit". A kernel's name has its arguments.
bool is_api_call(std::string_view name) {
  if (!name.starts_with("cu") || name.find('(') != npos) return false;
  name.remove_prefix(name.starts_with("cuda") ? 4 : 2);
  return !name.empty() && name.front() >= 'A' && name.front() <= 'Z';
}

bool is_copy(std::string_view label) {
  const std::string text = lower(label);
  return text.find("memcpy") != npos || text.starts_with("[cuda memset");
}

/// A trace ends a kernel's name with the number of its launch call: " [123]".
std::string_view without_correlation(std::string_view name) {
  const std::size_t open = name.find_last_not_of("0123456789]-");
  const bool numbered = name.ends_with(']') && open != npos && open > 0 && name[open] == '[';
  return numbered && name[open - 1] == ' ' ? name.substr(0, open - 1) : name;
}

}  // namespace

std::optional<NvprofTimes::Layout> NvprofTimes::layout_of(const Table& table) {
  const auto has_any = [&](std::initializer_list<std::string_view> keys) {
    return table.find(keys) != Table::kAbsent;
  };
  if (table.has({"time%", "time", "name"}) && has_any({"calls", "calls(host)"})) {
    // With a unit in its title, it is a table of calls from the nsys of 2019.
    return table.unit(table.find({"time"})) ? std::nullopt : std::optional(Layout::summary);
  }
  if (table.has({"start", "duration", "name"}) && has_any({"gridsize", "gridx"})) {
    return Layout::trace;
  }
  if (table.has({"count", "avgsize", "totalsize", "totaltime"})) return Layout::migrations;
  return std::nullopt;
}

bool NvprofTimes::read_row(std::int64_t line_number) {
  line_number_ = line_number;
  if (layout_ == Layout::trace) return read_trace_row();
  return layout_ == Layout::summary ? read_summary_row() : read_migration_row();
}

void NvprofTimes::require_unit() const {
  if (table_.has_unit(time_)) return;
  io::refuse("line {}: the time {} has no unit; nvprof's row of units belongs under the heading",
             line_number_, io::excerpt(table_.text(time_)));
}

bool NvprofTimes::read_summary_row() {
  const std::string_view name = table_.name(name_);
  const std::optional<double> total_ns = table_.value(time_);
  const std::int64_t count =
      whole(table_.value(calls_)).value_or(0) + whole(table_.value(device_calls_)).value_or(0);
  if (const std::string type = lower(table_.text(type_)); !type.empty() && total_ns) {
    of_gpu_ = type.starts_with("gpu activities");
    repeats_ |= type.starts_with("range");
  }
  if (name.empty() || count == 0 || !total_ns) return false;
  // Before CUDA 9 the calls had a table of their own, with the same heading.
  if (rows_++ == 0 && type_ == Table::kAbsent && is_api_call(name)) of_gpu_ = false;
  if (!of_gpu_ || repeats_) return true;
  require_unit();
  shares_.add(table_.value(percent_), *total_ns, table_.unit(time_).value_or(0) * 5e-7);

  Timing timing;
  timing.count = count;
  if (*total_ns > 0) timing.total_ns = total_ns;
  if (!is_label(name)) {
    activity_.add_launches({.name = activity_.name(name)}, device_, std::move(timing));
  } else if (const auto kind = is_copy(name) ? transfer_named(name) : std::nullopt) {
    activity_.add_transfers({.kind = *kind, .timing = std::move(timing), .bytes = {}});
  }
  return true;
}

Activity::Kernel NvprofTimes::launched(std::string_view name) {
  Activity::Kernel kernel{.name = activity_.name(without_correlation(name)),
                          .registers = whole(table_.value(registers_))};
  if (block_ != Table::kAbsent) {
    kernel.grid = triple(table_.text(grid_));
    kernel.block = triple(table_.text(block_));
  } else {
    const auto extent = [&](std::size_t i) { return whole(table_.value(shape_[i])); };
    kernel.grid = dim3(extent(0), extent(1), extent(2));
    kernel.block = dim3(extent(3), extent(4), extent(5));
  }
  const std::optional<double> fixed = table_.value(static_shared_);
  const std::optional<double> dynamic = table_.value(dynamic_shared_);
  if (fixed && dynamic) kernel.shared_bytes = whole(std::round(*fixed) + std::round(*dynamic));
  return kernel;
}

bool NvprofTimes::read_trace_row() {
  const std::string_view name = table_.name(name_);
  Activity::Event event{.start_ns = table_.value(start_), .duration_ns = table_.value(time_)};
  if (name.empty() || !event.start_ns) return false;
  // The other rows are of API calls, page faults, ranges and clocks.
  const bool is_kernel = !is_label(name) && !table_.text(grid_).empty();
  if (!is_kernel && !(is_label(name) && is_copy(name))) return true;
  if (!event.duration_ns) return false;
  require_unit();
  if (const std::optional<Device> device = device_named(table_.text(gpu_))) {
    activity_.describe(*device);
    event.device = device->number;
  } else {
    // Text cuts off the device's number. A program has a context on each, numbered from 1.
    event.device = whole(table_.value(context_)).value_or(1) - 1;
  }
  // Text has five or six digits of a start, which can put short launches on top of each other and
  // hide busy time. Those of one stream ran in turn.
  if (const auto stream = whole(table_.value(stream_)); stream && !table_.is_csv()) {
    double& free_from_ns = stream_ends_[{event.device, *stream}];
    event.start_ns = std::max(*event.start_ns, free_from_ns);
    free_from_ns = *event.start_ns + *event.duration_ns;
  }
  if (is_kernel) {
    activity_.add_launch(launched(name), event);
  } else {
    const std::optional<double> bytes =
        table_.value(table_.text(size_).empty() ? migrated_ : size_);
    activity_.add_transfer(transfer_named(name), event,
                           bytes ? std::optional(std::round(*bytes)) : std::nullopt);
  }
  return true;
}

bool NvprofTimes::read_migration_row() {
  const std::int64_t count = whole(table_.value(calls_)).value_or(0);
  const std::string_view name = table_.name(name_);
  if (count == 0 || name.empty()) return false;
  const std::optional<Transfers::Kind> kind = transfer_named(name);
  Timing timing;
  timing.count = count;
  timing.total_ns = table_.value(time_);
  // Under --normalized-time-unit this table's times have no unit, and are wrong in any.
  if (kind && timing.total_ns && table_.has_unit(time_)) {
    activity_.add_transfers(
        {.kind = *kind, .timing = std::move(timing), .bytes = table_.value(size_)});
  }
  return true;
}

}  // namespace ridgeline::evidence::timeline
