// The output of `nsys stats`, and of `nsys profile --stats=true`.
#include <algorithm>
#include <tuple>

#include "evidence/read/formats.hpp"
#include "evidence/read/text.hpp"
#include "evidence/read/timeline/nsys_report.hpp"

namespace ridgeline::evidence {
namespace timeline {
namespace {

using Layout = NsysReport::Layout;
constexpr std::string_view kSkipped = "SKIPPED: ";

/// nsys writes its SKIPPED lines to stderr, and in a log they land in the middle of stdout's rows.
/// This moves them after such a row; it returns nothing if there is none.
std::optional<std::string> with_rows_rejoined(std::string_view text) {
  std::string mended;
  std::size_t copied = 0;
  for (std::size_t at = text.find(kSkipped); at != npos; at = text.find(kSkipped, at)) {
    const std::size_t start = at;
    while (at < text.size() && text.substr(at).starts_with(kSkipped)) {
      at = std::min(text.find('\n', at), text.size() - 1) + 1;
    }
    const std::string_view notes = text.substr(start, at - start);
    if (start == 0 || text[start - 1] == '\n' || at == text.size()) continue;
    if (start < copied || notes.find(" does not contain ") == npos) continue;
    // A log that is indented, or marks each line, has text before a note that broke no row.
    const std::size_t row = text.rfind('\n', start) + 1;
    const std::string_view before = text.substr(row, start - row);
    if (text.substr(at).starts_with(before)) continue;
    const std::size_t end = std::min(text.find('\n', at), text.size() - 1) + 1;
    mended.append(text.substr(copied, start - copied)).append(text.substr(at, end - at));
    if (!mended.ends_with('\n')) mended += '\n';
    mended.append(notes);
    copied = at = end;
  }
  if (copied == 0) return std::nullopt;
  return mended.append(text.substr(copied));
}

/// Whether it is one of the reports that say nothing of the GPU's work.
bool is_other_report(const Table& table) {
  return table.has({"time%", "totaltime"}) || table.has({"corrid", "duration"}) ||
         table.has({"nvtxrange"}) || table.has({"style", "range"}) || table.has({"rangeid"});
}

/// Whether it is a heading of any kind, and no line of prose with a few commas.
bool is_heading(const Table& table) {
  for (Table::Column column = 0; column < table.width(); ++column) {
    if (table.unit(column)) return true;
  }
  return table.find({"name", "range", "operation", "kernelname"}) != Table::kAbsent;
}

/// Whether two paths may be of one file: `nsys profile` prints in full what `nsys stats` is given.
bool may_be_same_file(std::string_view a, std::string_view b) {
  if (a.size() < b.size()) std::swap(a, b);
  if (b.starts_with("./")) b.remove_prefix(2);
  return b.empty() || a == b || a.ends_with(fmt::format("/{}", b));
}

/// The path in `line` that ends in ".sqlite", or nothing.
std::string_view database_in(std::string_view line) {
  const std::size_t end = line.rfind(".sqlite");
  if (end == npos) return {};
  const std::size_t start = line.find_last_of("[ ", end) + 1;
  return line.substr(start, end - start);
}

class NsysLog {
 public:
  void read(std::string_view text) {
    Lines lines(text);
    while (const auto line = lines.next()) {
      if (std::optional<Table> table = Table::under(*line, lines, 1000);
          table && is_heading(*table)) {
        begin_report(std::move(*table));
      } else if (!read_banner(*line) && open_) {
        open_->offer(*line, lines);
      }
    }
    end_report();
    end_run();
  }

  std::vector<Profile> finish() && {
    Profile& profile = builder_.profile();
    if (profile.kernels.empty() && profile.transfers.empty()) {
      refuse_if_from_nsys();
      return {};
    }
    if (profile.kernels.empty() && skipped_kernels_) warn(profile, std::string(kNoKernels));
    if (runs_ > 1) {
      profile.spans.clear();  // Each run has its own clock.
      warn(profile, fmt::format("it holds {} runs, whose launches are added up", runs_));
    }
    if (launches_graphs_) warn(profile, std::string(kGraphs));
    std::vector<Profile> profiles;
    profiles.push_back(std::move(builder_).finish());
    return profiles;
  }

 private:
  static constexpr std::string_view kNoKernels =
      "nsys recorded no kernel (\"does not contain CUDA kernel data\"); check that the program "
      "launches one, that `--trace` includes cuda, and that nsys is as new as the driver";
  static constexpr std::string_view kGraphs =
      "the program launches CUDA graphs, whose kernels nsys lists only if it recorded with "
      "`--cuda-graph-trace=node`";

  void refuse_if_from_nsys() {
    if (builder_.profile().incomplete) io::refuse("{}", builder_.profile().warnings.front());
    if (launches_graphs_) io::refuse("it holds no kernel: {}", kGraphs);
    if (skipped_kernels_) io::refuse("{}", kNoKernels);
    if (has_empty_report_) io::refuse("its table from nsys has a heading but no kernel");
    if (has_other_report_) {
      io::refuse(
          "its tables from nsys are of API calls or ranges, and not of kernels; export with "
          "`nsys stats --report cuda_gpu_trace --format csv`");
    }
    if (has_banner_) {
      io::refuse(
          "this log of `nsys stats` holds no table; give the file that it wrote, in the format "
          "csv, tsv, column or table");
    }
  }

  bool read_banner(std::string_view line) {
    if (!open_ && has_other_report_) launches_graphs_ |= line.find("GraphLaunch") != npos;
    line = trim(line);
    if (line.starts_with('"')) line.remove_prefix(1);
    if (line.starts_with(kSkipped)) {
      for (const std::string_view what : {"CUDA kernel", "GPU trace", "GPU kernel", "CUDA trace"}) {
        skipped_kernels_ |= line.find(fmt::format(" does not contain {}", what)) != npos;
      }
      return true;
    }
    // "Processing [a.sqlite] with [script]", "Running [script a.sqlite]"
    if (line.starts_with("Processing [") || line.starts_with("Running [")) {
      end_report();
      const std::string_view database = database_in(line);
      if (database.empty()) return true;
      if (!may_be_same_file(database, database_)) end_run();
      database_ = database;
      has_banner_ = true;
      return true;
    }
    // `nsys profile` names its raw file, and then the database that its reports are from.
    if (line.find(".qdstrm") != npos) {
      end_report();
      end_run();
      database_ = {};
      return true;
    }
    if (database_.empty() && line.ends_with(".sqlite")) database_ = database_in(line);
    // "** OpenMP Event Summary (openmp_sum):", "[4/8] Executing 'osrt_sum' stats report"
    if (line.starts_with("** ") || (line.starts_with('[') && line.find("] Executing '") != npos)) {
      end_report();
      return true;
    }
    return false;
  }

  void begin_report(Table table) {
    end_report();
    if (const std::optional<Layout> layout = NsysReport::layout_of(table)) {
      open_.emplace(*layout, std::move(table));
    } else {
      has_other_report_ |= is_other_report(table);
    }
  }

  void end_report() {
    if (!open_) return;
    NsysReport report = std::move(*open_);
    open_.reset();
    if (!report.activity().has_kernels() && !report.activity().has_transfers()) {
      const bool of_api_calls = report.layout() == Layout::mixed_summary;
      (of_api_calls ? has_other_report_ : has_empty_report_) = true;
      if (auto fault = report.fault()) warn_incomplete(builder_.profile(), std::move(*fault));
      return;
    }
    const auto earlier = std::ranges::find(reports_, report.layout(), &NsysReport::layout);
    if (earlier != reports_.end() && earlier->agrees_with(report)) {
      if (report.longest_name() > earlier->longest_name()) *earlier = std::move(report);
      return;
    }
    if (earlier != reports_.end()) end_run();
    reports_.push_back(std::move(report));
  }

  /// The most detailed of the run's reports that `holds` what is wanted, and is whole if any is.
  NsysReport* best(bool (Activity::*holds)() const) {
    NsysReport* found = nullptr;
    const auto rank = [](const NsysReport& report) {
      return std::tuple(report.layout() != Layout::sizes, !report.fault(), report.layout());
    };
    for (NsysReport& report : reports_) {
      if ((report.activity().*holds)() && (!found || rank(report) > rank(*found))) found = &report;
    }
    return found;
  }

  void end_run() {
    NsysReport* const kernels = best(&Activity::has_kernels);
    NsysReport* const transfers = best(&Activity::has_transfers);
    if (kernels) ++runs_;
    for (NsysReport* const used : {transfers, kernels}) {
      if (!used) continue;
      builder_.profile().format = used->is_csv() ? "nsys-csv" : "nsys-text";
      if (auto fault = used->fault()) warn_incomplete(builder_.profile(), std::move(*fault));
      if (auto doubt = used->doubt()) warn(builder_.profile(), std::move(*doubt));
    }
    for (NsysReport& report : reports_) {
      if (report.layout() == Layout::sizes) transfers->activity().take_sizes(report.activity());
      if (report.layout() == Layout::trace && (&report == kernels || !kernels)) {
        report.activity().move_spans_to(builder_);
      }
    }
    if (kernels) kernels->activity().move_kernels_to(builder_);
    if (transfers) transfers->activity().move_transfers_to(builder_);
    reports_.clear();
  }

  ProfileBuilder builder_{Profile::Kind::timeline, "nsys-text"};
  std::optional<NsysReport> open_;
  std::vector<NsysReport> reports_;  ///< Of one run, and so of the same launches.
  std::string_view database_;
  std::int64_t runs_ = 0;
  bool has_banner_ = false;
  bool skipped_kernels_ = false;
  bool has_other_report_ = false;
  bool has_empty_report_ = false;
  bool launches_graphs_ = false;
};

}  // namespace
}  // namespace timeline

std::vector<Profile> read_nsys_output(std::string_view text) {
  const std::optional<std::string> mended = timeline::with_rows_rejoined(text);
  timeline::NsysLog log;
  log.read(mended ? *mended : text);
  return std::move(log).finish();
}

}  // namespace ridgeline::evidence
