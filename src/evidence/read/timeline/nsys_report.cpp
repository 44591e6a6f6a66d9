#include "evidence/read/timeline/nsys_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/input.hpp"

namespace ridgeline::evidence::timeline {
namespace {

constexpr std::string_view kEllipsis = "\u2026";

/// As Windows-1252 has it. Names that nsys cut short would then pass for whole, and be merged.
bool has_ansi_ellipsis(std::string_view line) {
  const std::size_t at = line.find('\x85');
  return at != std::string_view::npos && at > 0 && static_cast<unsigned char>(line[at - 1]) < 0x80;
}

/// Drops the "range/" that the nvtx-name option puts first. In C++, a slash is within brackets.
std::string_view without_range(std::string_view name) {
  if (name.find('/') == std::string_view::npos) return name;
  std::size_t start = 0;
  std::int64_t depth = 0;
  for (std::size_t i = 0; i + 1 < name.size(); ++i) {
    const char c = name[i];
    if (c == '(' || c == '<' || c == '[') ++depth;
    if ((c == ')' || c == '>' || c == ']') && depth > 0) --depth;
    if (c == '/' && depth == 0) start = i + 1;
  }
  return name.substr(start);
}

/// A range's name may start with a bracket too.
bool is_transfer(std::string_view name) {
  return is_label(name) && starts_ignoring_case(name, "[CUDA");
}

}  // namespace

std::optional<NsysReport::Layout> NsysReport::layout_of(const Table& table) {
  const auto has_any = [&](std::initializer_list<std::string_view> keys) {
    return table.find(keys) != Table::kAbsent;
  };
  if (table.has({"duration", "grdx", "name"})) return Layout::trace;
  if (table.has({"kerneldur", "kernelname"})) return Layout::exec_trace;
  if (table.has({"kavg", "count", "kernelname"})) return Layout::exec_summary;
  // Reports of NVTX ranges, MPI events and the like count instances too.
  if (!has_any({"name", "operation"}) || has_any({"range", "style", "source"})) return std::nullopt;
  // In 2019 the total was "Time (ns)".
  const bool has_time = has_any({"totaltime", "time"});
  if (has_time && table.has({"instances"})) {
    if (table.has({"category"})) return Layout::mixed_summary;
    return table.has({"gridxyz"}) ? Layout::shape_summary : Layout::kernel_summary;
  }
  if (!table.has({"operations"}) && !table.has({"count", "operation"})) return std::nullopt;
  if (has_time) return Layout::transfer_times;
  return table.has({"total"}) ? std::optional(Layout::sizes) : std::nullopt;
}

NsysReport::NsysReport(Layout layout, Table table) : layout_(layout), table_(std::move(table)) {}

void NsysReport::offer(std::string_view line, const Lines& lines) {
  if (has_ansi_ellipsis(line)) {
    io::refuse("line {}: the file was saved as Windows ANSI; save it as UTF-8", lines.number());
  }
  table_.offer(line, lines, [&] {
    if (!clipped_ && table_.text(time_).ends_with(kEllipsis)) {
      clipped_ = fmt::format(
          "line {}: nsys cut a time short to fit its column; export with `--format csv`",
          lines.number());
    }
    if (layout_ == Layout::sizes) return read_size_row();
    return layout_ >= Layout::exec_trace ? read_trace_row() : read_summary_row();
  });
}

/// nsys prints nanoseconds whole, and larger units to three or four places.
double NsysReport::rounding(Column column) const {
  const double unit = table_.unit(column).value_or(1);
  return unit == 1 ? 0 : unit * 5e-5;
}

Activity::Kernel NsysReport::kernel(std::string_view name) {
  name = without_range(name);
  // An ellipsis is three bytes, like the dots that stand for it in a copy made as ASCII.
  const bool is_cut = name.size() > 3 && (name.ends_with(kEllipsis) || name.ends_with("..."));
  if (is_cut) name.remove_suffix(3);
  longest_name_ = std::max(longest_name_, name.size());
  return {.name = activity_.name(name, is_cut),
          .grid = triple(table_.text(grid_)),
          .block = triple(table_.text(block_))};
}

bool NsysReport::read_summary_row() {
  const std::string_view name = table_.name(name_);
  const std::int64_t count = whole(table_.value(instances_)).value_or(0);
  const std::optional<double> time = table_.value(time_);
  if (name.empty() || count == 0 || !time) return false;
  const double factor = layout_ == Layout::exec_summary ? static_cast<double>(count) : 1;
  const double total_ns = *time * factor;
  shares_.add(table_.value(percent_), total_ns, rounding(time_));
  if (equal_ignoring_case(table_.text(category_), "CUDA_API")) return true;
  count_ += static_cast<double>(count);
  total_ += total_ns;
  rounding_ += rounding(time_) * factor;

  // Zero is what is left of a short time in a large unit.
  const auto known = [](std::optional<double> ns) { return ns > 0.0 ? ns : std::nullopt; };
  Timing timing{.count = count,
                .each_ns = {},
                .total_ns = known(total_ns),
                .median_ns = known(table_.value(median_))};
  if (layout_ != Layout::transfer_times && !is_transfer(name)) {
    activity_.add_launches(kernel(name), 0, std::move(timing));
  } else if (const auto kind = is_transfer(name) ? transfer_named(name) : std::nullopt) {
    activity_.add_transfers({.kind = *kind, .timing = std::move(timing), .bytes = {}});
  }
  return true;
}

bool NsysReport::read_size_row() {
  const std::string_view name = table_.name(name_);
  const std::int64_t count = whole(table_.value(instances_)).value_or(0);
  std::optional<double> bytes = table_.value(time_);
  if (!is_transfer(name) || count == 0 || !bytes) return false;
  count_ += static_cast<double>(count);
  total_ += *bytes;
  // Until 2021 the unit was in the banner, and always KiB.
  if (!table_.has_unit(time_)) {
    bytes = table_.has({"operations"}) ? std::optional(std::round(*bytes * 1024)) : std::nullopt;
  }
  if (const auto kind = transfer_named(name)) {
    Timing timing;
    timing.count = count;
    activity_.add_transfers({.kind = *kind, .timing = std::move(timing), .bytes = bytes});
  }
  return true;
}

std::optional<std::int64_t> NsysReport::shared_bytes() {
  // In megabytes, which is the default, it is rounded to a thousand bytes.
  if (table_.unit(static_shared_) > 1024.0) return std::nullopt;
  const std::optional<double> fixed = table_.value(static_shared_);
  const std::optional<double> dynamic = table_.value(dynamic_shared_);
  return fixed && dynamic ? whole(std::round(*fixed) + std::round(*dynamic)) : std::nullopt;
}

std::optional<double> NsysReport::copied_bytes(std::optional<double> duration_ns) {
  const std::optional<double> bytes = table_.value(bytes_);
  const double unit = table_.unit(bytes_).value_or(1);
  if (!bytes || *bytes >= unit || !duration_ns) return bytes;
  // A small copy is "0.000" MB, but its throughput was worked out from the true size.
  const std::optional<double> throughput = table_.value(throughput_);
  if (!throughput) return bytes;
  const double finer = std::round(*throughput * *duration_ns / 1e9);
  return std::abs(finer - *bytes) <= unit * 5e-4 ? finer : bytes;
}

bool NsysReport::read_trace_row() {
  const std::string_view name = table_.name(name_);
  Activity::Event event{.start_ns = table_.time(start_), .duration_ns = table_.value(time_)};
  if (name.empty() || (!event.duration_ns && !table_.text(time_).ends_with(kEllipsis))) {
    return false;
  }
  if (event.duration_ns == 0.0 && rounding(time_) > 0) event.duration_ns.reset();
  if (const std::optional<Device> device = device_named(table_.text(device_))) {
    activity_.describe(*device);
    event.device = device->number;
  } else {
    event.device = whole(table_.value(device_)).value_or(0);
  }
  count_ += 1;
  total_ += event.duration_ns.value_or(0);
  rounding_ += rounding(time_);

  if (is_transfer(name)) {
    activity_.add_transfer(transfer_named(name), event, copied_bytes(event.duration_ns));
    return true;
  }
  Activity::Kernel launched = kernel(name);
  if (layout_ == Layout::trace) {
    const auto extent = [&](std::size_t i) { return whole(table_.value(shape_[i])); };
    launched.grid = dim3(extent(0), extent(1), extent(2));
    launched.block = dim3(extent(3), extent(4), extent(5));
    launched.registers = whole(table_.value(registers_));
    launched.shared_bytes = shared_bytes();
  }
  activity_.add_launch(launched, event);
  return true;
}

std::optional<std::string> NsysReport::fault() const {
  if (clipped_) return clipped_;
  if (auto damage = table_.damage()) return damage;
  return shares_.fault();
}

bool NsysReport::agrees_with(const NsysReport& other) const {
  return count_ == other.count_ && std::abs(total_ - other.total_) <= rounding_ + other.rounding_;
}

}  // namespace ridgeline::evidence::timeline
