// The output of nvprof, as text or CSV.
#include <algorithm>

#include "evidence/read/formats.hpp"
#include "evidence/read/text.hpp"
#include "evidence/read/timeline/nvprof_counters.hpp"
#include "evidence/read/timeline/nvprof_times.hpp"

namespace ridgeline::evidence {
namespace timeline {
namespace {

constexpr std::size_t kMaxMessageBytes = 300;
constexpr std::size_t kMaxMessages = 100;

/// In any letter case.
bool contains_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  const std::string lowered = lower(text);
  return std::ranges::any_of(parts, [&](auto part) { return lowered.find(lower(part)) != npos; });
}

/// What follows nvprof's "==1234== " or "======== ". A program's unfinished line may come first.
std::optional<std::string_view> message_in(std::string_view line) {
  const std::size_t end = line.find("== ");
  if (end == npos) return std::nullopt;
  const std::string_view before = line.substr(0, end);
  const std::string_view marks = before.substr(0, before.find_last_not_of("0123456789") + 1);
  const std::size_t signs = marks.size() - (marks.find_last_not_of('=') + 1);
  if (signs != (marks.size() < before.size() ? 2 : 6)) return std::nullopt;
  const std::string_view message = trim(line.substr(end + 3));
  // A spreadsheet pads the line with cells.
  return message.substr(0, message.find_last_not_of(",;\t") + 1);
}

class NvprofLog {
 public:
  void read(std::string_view text) {
    Lines lines(text);
    while (const auto line = lines.next()) {
      if (const auto message = message_in(*line)) {
        read_message(*message);
      } else if (!begin_table(*line, lines)) {
        read_line(*line, lines);
      }
    }
    end_process();
  }

  std::vector<Profile> finish() && {
    if (processes_ > 1) {
      timeline_.profile().spans.clear();  // Each has its own clock.
      warn(timeline_.profile(),
           fmt::format("it holds {} processes, whose launches are added up", processes_));
    }
    std::vector<Profile> profiles;
    for (Profile* profile : {&timeline_.profile(), &counters_.profile()}) {
      if (!profile->kernels.empty() || !profile->transfers.empty()) {
        profiles.push_back(std::move(*profile));
      }
    }
    if (profiles.empty() && is_nvprof_) refuse();
    for (Profile& profile : profiles) {
      for (const Problem& problem : problems_) {
        (problem.loses_kernels ? warn_incomplete : warn)(profile, problem.text);
      }
    }
    return profiles;
  }

 private:
  struct Problem {
    std::string text;
    bool loses_kernels = false;
  };

  [[noreturn]] void refuse() const {
    const auto says = [&](std::string_view words) {
      return std::ranges::any_of(problems_, [&](auto& p) { return contains_any(p.text, {words}); });
    };
    if (says("ERR_NVGPUCTRPERM") || says("permission")) {
      io::refuse(
          "nvprof had no permission to read the GPU's counters (ERR_NVGPUCTRPERM); run it as root, "
          "or load the driver with NVreg_RestrictProfilingToAdminUsers=0");
    }
    for (const std::string_view version : {"7.5", "8.0"}) {
      if (!says(fmt::format("compute capability {} and higher", version))) continue;
      io::refuse(
          "nvprof recorded nothing: that is not supported on devices with compute capability {} "
          "and higher; use nsys for times and ncu for counters",
          version);
    }
    const auto grave = std::ranges::find_if(problems_, &Problem::loses_kernels);
    if (!problems_.empty()) {
      io::refuse("it holds no kernel: {}", (grave != problems_.end() ? *grave : problems_[0]).text);
    }
    io::refuse("nvprof's output holds no kernel: {}",
               has_result_ ? "none was profiled, or only API calls were traced"
                           : "no table of the GPU's work follows; the log is cut short, has lost "
                             "the spacing of its columns, or is of API calls alone");
  }

  void add_problem(std::string text, bool loses_kernels) {
    if (problems_.size() == kMaxMessages && loses_kernels) problems_.pop_back();
    if (problems_.size() < kMaxMessages) problems_.push_back({std::move(text), loses_kernels});
  }

  void read_message(std::string_view message) {
    // Valgrind and the sanitizers mark their lines as nvprof does.
    is_nvprof_ |= contains_any(
        message, {"NVPROF is profiling", "Profiling result:", "nvprof ",
                  "Profiling application:", "ERR_NVGPUCTRPERM", "profiling is not supported",
                  "CUDA profiling error", "No CUDA application was profiled"});
    const bool is_error = starts_ignoring_case(message, "Error: ");
    if (is_error || starts_ignoring_case(message, "Warning: ")) {
      add_problem(fmt::format("nvprof says: {}", message.substr(0, kMaxMessageBytes)),
                  is_error || contains_any(message, {"invalid timestamps", "invalid records",
                                                     "not recorded", "not profiled", "Skipping",
                                                     "ERR_NVGPUCTRPERM", "is not supported on"}));
    } else if (starts_ignoring_case(message, "Profiling result:")) {
      end_process();
    } else if (starts_ignoring_case(message, "Device \"") && message.ends_with('"')) {
      end_table();
      if (const auto device = device_named(message.substr(8, message.size() - 9))) {
        activity_.describe(*device);
        device_ = device->number;
      }
      in_other_section_ = false;
    } else if (contains_any(message, {"result:", "API calls:"}) ||
               starts_ignoring_case(message, "NVTX ") || starts_ignoring_case(message, "OpenACC") ||
               starts_ignoring_case(message, "OpenMP")) {
      end_table();
      in_other_section_ = !contains_any(message, {"Metric", "Event", "Trace", "Unified Memory"});
    }
  }

  bool begin_table(std::string_view line, const Lines& lines) {
    std::optional<Table> table = Table::under(line, lines, 1024);
    if (!table) return false;
    const auto layout = NvprofTimes::layout_of(*table);
    const bool is_ours =
        layout || NvprofCounters::is_summary(*table) || NvprofCounters::is_per_launch(*table);
    if (!is_ours && table->find({"name", "metricname", "kernelname"}) == Table::kAbsent) {
      return false;
    }
    end_table();
    if (!is_ours) return true;
    is_nvprof_ = has_result_ = true;
    if (in_other_section_ && layout == NvprofTimes::Layout::summary) return true;
    table_ = std::move(table);
    per_launch_ = !NvprofCounters::is_summary(*table_);
    if (layout) {
      times_.emplace(*layout, *table_, activity_, device_);
      timeline_.profile().format = table_->is_csv() ? "nvprof-csv" : "nvprof-text";
    }
    return true;
  }

  void read_line(std::string_view line, const Lines& lines) {
    if (starts_ignoring_case(line, "No kernels were profiled.") ||
        starts_ignoring_case(line, "No events/metrics were profiled.")) {
      is_nvprof_ = has_result_ = true;
    }
    if (!table_) return;
    if (!times_ && counters_.read_caption(line)) {
      if (!lines.unfinished()) return;
      add_problem(fmt::format("line {}: the file is truncated", lines.number()), true);
      return;
    }
    table_->offer(line, lines, [&] {
      if (times_) return times_->read_row(lines.number());
      return per_launch_ ? counters_.read_launch_row(*table_) : counters_.read_summary_row(*table_);
    });
  }

  void end_table() {
    if (!table_) return;
    std::optional<std::string> fault = table_->damage();
    if (!fault && times_) fault = times_->fault();
    if (fault) add_problem(std::move(*fault), true);
    if (auto doubt = table_->doubt()) add_problem(std::move(*doubt), false);
    times_.reset();
    table_.reset();
  }

  void end_process() {
    end_table();
    if (activity_.has_kernels() || activity_.has_transfers()) ++processes_;
    activity_.move_kernels_to(timeline_);
    activity_.move_transfers_to(timeline_);
    if (activity_.has_spans()) activity_.move_spans_to(timeline_);
    activity_ = {};
    counters_.begin_process();
    device_ = kAnyDevice;
    in_other_section_ = false;
  }

  static constexpr std::int64_t kAnyDevice = -1;

  ProfileBuilder timeline_{Profile::Kind::timeline, "nvprof-text"};
  NvprofCounters counters_;
  Activity activity_;  ///< Of one process.
  std::optional<Table> table_;
  std::optional<NvprofTimes> times_;
  bool per_launch_ = false;
  std::vector<Problem> problems_;
  std::int64_t device_ = kAnyDevice;
  std::int64_t processes_ = 0;
  bool in_other_section_ = false;  ///< Of API calls or NVTX ranges.
  bool is_nvprof_ = false;
  bool has_result_ = false;
};

}  // namespace
}  // namespace timeline

std::vector<Profile> read_nvprof_output(std::string_view text) {
  timeline::NvprofLog log;
  log.read(text);
  return std::move(log).finish();
}

}  // namespace ridgeline::evidence
