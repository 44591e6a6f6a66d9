#include "evidence/read/timeline/nvprof_counters.hpp"

#include <algorithm>

#include "evidence/read/text.hpp"
#include "evidence/read/timeline/activity.hpp"
#include "io/input.hpp"

namespace ridgeline::evidence::timeline {
namespace {

/// In text, a launch's row shows this much of the kernel's name, with no sign that there is more.
constexpr std::size_t kShownNameBytes = 20;

/// A utilisation is a level from 0 to 10, printed as "Low (2)".
std::optional<double> metric_value(Table& table, Table::Column column) {
  if (const std::optional<Device> level = device_named(table.text(column))) {
    return static_cast<double>(level->number);
  }
  return table.value(column);
}

}  // namespace

bool NvprofCounters::is_summary(const Table& table) {
  return table.has({"invocations", "avg"}) &&
         table.find({"metricname", "eventname"}) != Table::kAbsent;
}

bool NvprofCounters::is_per_launch(const Table& table) {
  return table.has({"device", "context", "stream", "kernel"}) &&
         table.find({"correlationid", "kernel"}) + 1 < table.width();
}

void NvprofCounters::begin_process() {
  means_.clear();
  kernel_.clear();
  current_ = nullptr;
}

bool NvprofCounters::read_caption(std::string_view line) {
  line = trim(line);
  const bool names_device = line.starts_with("Device \"");
  if (names_device) {
    line.remove_prefix(8);
    const std::size_t end = std::min(line.find('"'), line.size());
    device_ = line.substr(0, end);
    kernel_.clear();
    line = trim(line.substr(std::min(end + 1, line.size())));
  }
  const bool names_kernel = line.starts_with("Kernel: ");
  if (names_kernel) kernel_ = trim(line.substr(8));
  if (names_device || names_kernel) current_ = nullptr;
  return names_device || names_kernel;
}

std::size_t NvprofCounters::add_counters(std::string_view kernel, bool is_cut,
                                         std::string_view device) {
  std::vector<KernelRun>& runs = profile().kernels;
  KernelId id;
  id.name = kernel;
  KernelRun* run = nullptr;
  if (!is_cut) {
    run = &builder_.kernel(id);
  } else if (const auto [entry, is_new] = cut_names_.try_emplace(id.name, runs.size()); is_new) {
    run = &runs.emplace_back();
    run->id = id;
    run->name_is_cut = true;
  } else {
    run = &runs[entry->second];
    warn(profile(),
         "names are cut short, so kernels that start alike are counted as one; record with --csv "
         "to tell them apart");
  }
  const std::optional<Device> named = device_named(device);
  if (run->counters.empty() && named) run->gpu = named->name;
  if (!named || run->gpu != named->name) run->gpu.reset();
  run->counters.emplace_back();
  return static_cast<std::size_t>(run - runs.data());
}

void NvprofCounters::note_failure(std::string_view metric, std::string_view text) {
  if (!text.starts_with('<')) return;
  warn(profile(), fmt::format("nvprof could not collect {}, which it gives as {}",
                              io::excerpt(metric), io::excerpt(text)));
}

bool NvprofCounters::read_summary_row(Table& table) {
  const std::int64_t launches = whole(table.value(table.find({"invocations"}))).value_or(0);
  const std::string_view metric = table.name(table.find({"metricname", "eventname"}));
  const Table::Column mean = table.find({"avg"});
  if (launches == 0 || metric.empty() || table.text(mean).empty()) return false;
  if (table.has({"kernel"})) {
    device_ = table.text(table.find({"device"}));
    kernel_ = table.name(table.find({"kernel"}));
    current_ = nullptr;
  }
  if (kernel_.empty()) return false;
  if (current_ == nullptr) {
    const auto [entry, is_new] = means_.try_emplace({device_, kernel_});
    current_ = &entry->second;
    if (is_new) {
      current_->run = add_counters(kernel_, false, device_);
      current_->counters = profile().kernels[current_->run].counters.size() - 1;
    }
  }
  KernelRun& run = profile().kernels[current_->run];
  if (launches > current_->launches) {
    run.timing.count += launches - std::exchange(current_->launches, launches);
    if (!whole(static_cast<double>(run.timing.count))) {
      io::refuse("it counts more launches than any program could make");
    }
  }

  std::optional<double> value = metric_value(table, mean);
  if (!value) {
    note_failure(metric, table.text(mean));
    return true;
  }
  // nvprof cuts a mean throughput down to whole megabytes, even to 0.
  value = std::max(value, metric_value(table, table.find({"min"})));
  // It cuts levels and counts down too, and a mean of 0 would say that no launch had any.
  if (value == 0.0 && metric_value(table, table.find({"max"})) > 0.0) return true;
  const std::string* name = profile().metric_names.intern(lower(metric));
  if (current_->names.insert(name).second) {
    run.counters[current_->counters].metrics.push_back({name, *value});
  }
  return true;
}

bool NvprofCounters::read_launch_row(Table& table) {
  std::string_view kernel = table.name(table.find({"kernel"}));
  if (kernel.empty() || !table.value(table.find({"context"}))) return false;
  std::vector<Metric> metrics;
  for (Table::Column column = table.find({"correlationid", "kernel"}) + 1; column < table.width();
       ++column) {
    const std::string_view metric = table.title(column);
    if (metric.empty()) continue;
    if (table.text(column).empty() && !table.is_csv()) return false;
    if (const std::optional<double> value = metric_value(table, column)) {
      metrics.push_back({profile().metric_names.intern(lower(metric)), *value});
    } else {
      note_failure(metric, table.text(column));
    }
  }
  // The last byte shown may have been a space.
  const bool is_cut = !table.is_csv() && kernel.size() + 1 >= kShownNameBytes &&
                      (!kernel.ends_with(')') || kernel.find('(') == npos);
  KernelRun& run =
      profile().kernels[add_counters(kernel, is_cut, table.text(table.find({"device"})))];
  ++run.timing.count;
  run.counters.back().metrics = std::move(metrics);
  return true;
}

}  // namespace ridgeline::evidence::timeline
