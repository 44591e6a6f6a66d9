// The SQLite exports of nsys, and nvprof's own files. Both store CUPTI's activity records.
#include <array>
#include <map>
#include <unordered_map>

#include "evidence/read/formats.hpp"
#include "evidence/read/text.hpp"
#include "evidence/read/timeline/activity.hpp"
#include "evidence/read/timeline/database.hpp"

namespace ridgeline::evidence {
namespace timeline {
namespace {

using Kind = Transfers::Kind;
using Integer = std::optional<std::int64_t>;
constexpr std::size_t kMaxTextBytes = 300;

constexpr std::array kKernelTables = {"CUPTI_ACTIVITY_KIND_KERNEL",
                                      "CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL",
                                      "CUPTI_ACTIVITY_KIND_CDP_KERNEL"};

/// CUPTI's kinds of copy, to which nsys adds the migrations of unified memory from 11 on.
std::optional<Kind> copy_kind(Integer code) {
  switch (code.value_or(0)) {
    case 1:
    case 3:
    case 11:
      return Kind::host_to_device;
    case 2:
    case 4:
    case 12:
      return Kind::device_to_host;
    case 5:
    case 6:
    case 7:
    case 8:
    case 13:
      return Kind::device_to_device;
    case 9:
      return Kind::host_to_host;
    case 10:
      return Kind::peer;
    default:
      return std::nullopt;
  }
}

std::optional<double> to_double(Integer value) {
  return value ? std::optional(static_cast<double>(*value)) : std::nullopt;
}

Integer size(Integer value) { return whole(to_double(value)); }

class Reader {
 public:
  explicit Reader(const std::filesystem::path& path)
      : database_(path),
        from_nvprof_(database_.has("StringTable")),
        builder_(Profile::Kind::timeline, from_nvprof_ ? "nvprof-sqlite" : "nsys-sqlite") {
    std::error_code absent;
    for (const char* suffix : {"-wal", "-journal"}) {
      if (std::filesystem::file_size(path.native() + suffix, absent) == 0 || absent) continue;
      warn_incomplete(
          builder_.profile(),
          fmt::format("a {} file lies beside it, so it was not written to its end", suffix));
    }
  }

  Profile read() && {
    if (!from_nvprof_ && !database_.has("StringIds")) {
      io::refuse("this SQLite database is from neither `nsys export --type sqlite` nor nvprof");
    }
    read_strings();
    read_gpus();
    for (const char* table : kKernelTables) read_kernels(table);
    read_transfers();
    const std::int64_t graphs = read_graphs();
    read_notes();

    const std::string hidden = fmt::format(
        "{} CUDA graph launches were traced whole, which hides their kernels; record with "
        "`nsys profile --cuda-graph-trace=node`",
        graphs);
    Profile& profile = builder_.profile();
    if (!activity_.has_kernels() && graphs > 0) io::refuse("it holds no kernel: {}", hidden);
    if (!activity_.has_kernels() && !activity_.has_transfers()) {
      io::refuse("it holds no kernel: {}", profile.warnings.empty()
                                               ? "the program launched none, or CUDA was not traced"
                                               : profile.warnings.front());
    }
    if (graphs > 0) warn_incomplete(profile, hidden);
    return std::move(activity_).finish(std::move(builder_));
  }

 private:
  [[nodiscard]] std::string_view name_column() const {
    return from_nvprof_ ? "name" : "demangledName";
  }

  /// Only those that name kernels and devices, as there may be millions of others. A join would
  /// take quadratic time in a file without its index.
  void read_strings() {
    const auto want = [&](Rows rows) {
      while (rows.next()) {
        for (const int column : {0, 1}) {
          if (const Integer id = rows.integer(column)) strings_.try_emplace(*id);
        }
      }
    };
    for (const char* table : kKernelTables) {
      want(database_.select(table, {name_column(), "mangledName"}));
    }
    want(database_.select("CUPTI_ACTIVITY_KIND_DEVICE", {"name", "name"}));
    Rows rows = from_nvprof_ ? database_.select("StringTable", {"_id_", "value"})
                             : database_.select("StringIds", {"id", "value"});
    while (rows.next()) {
      const auto found = strings_.find(rows.integer(0).value_or(-1));
      if (found != strings_.end()) found->second = rows.text(1);
    }
  }

  [[nodiscard]] std::string_view string(Integer id) const {
    const auto found = id ? strings_.find(*id) : strings_.end();
    return found != strings_.end() ? found->second : std::string_view();
  }

  void describe(const Rows& rows, std::string_view name) {
    const Integer device = rows.integer(0);
    if (!device) return;
    activity_.describe({.number = *device, .name = name.substr(0, kMaxTextBytes)});
    if (auto arch = arch_of(rows.integer(2), rows.integer(3))) activity_.gpu(*device).arch = arch;
  }

  void read_gpus() {
    constexpr std::string_view kMajor = "computeCapabilityMajor";
    constexpr std::string_view kMinor = "computeCapabilityMinor";
    Rows rows = database_.select("CUPTI_ACTIVITY_KIND_DEVICE", {"id", "name", kMajor, kMinor});
    while (rows.next()) describe(rows, string(rows.integer(1)));

    // Until 2021, nsys listed the devices as CUDA numbers them.
    if (database_.has("TARGET_INFO_CUDA_GPU")) {
      rows = database_.select("TARGET_INFO_CUDA_GPU", {"deviceId", "name", kMajor, kMinor});
      while (rows.next()) describe(rows, rows.text(1));
      return;
    }
    // Records hold the number that their process has for a GPU, which CUDA_VISIBLE_DEVICES changes.
    rows = database_.select("TARGET_INFO_GPU",
                            {"id", "name", "computeMajor", "computeMinor", "cuDevice"});
    bool numbers_repeat = false;
    while (rows.next()) {
      describe(rows, rows.text(1));
      const Integer gpu = rows.integer(0);
      const Integer number = rows.integer(4);
      if (gpu && number) numbers_repeat |= !gpus_.try_emplace({kAnyProcess, *number}, *gpu).second;
    }
    if (numbers_repeat) gpus_.clear();
    rows = database_.select("TARGET_INFO_CUDA_DEVICE", {"gpuId", "pid", "cudaId"});
    while (rows.next()) {
      if (const Integer gpu = rows.integer(0)) {
        gpus_[{rows.integer(1).value_or(kAnyProcess), rows.integer(2).value_or(0)}] = *gpu;
      }
    }
  }

  /// From the first four columns: start, end, deviceId and globalPid.
  Activity::Event event(const Rows& rows) {
    Activity::Event event{.device = rows.integer(2).value_or(0)};
    const std::int64_t process = (rows.integer(3).value_or(0) >> 24) & 0xFFFFFF;
    auto gpu = gpus_.find({process, event.device});
    if (gpu == gpus_.end()) gpu = gpus_.find({kAnyProcess, event.device});
    if (gpu != gpus_.end()) event.device = gpu->second;

    // CUPTI leaves both times 0 where it could not take them.
    const Integer start = rows.integer(0);
    const Integer end = rows.integer(1);
    if (!start || !end || *end < *start || *end == 0 || (*start == 0 && from_nvprof_)) return event;
    // Nanoseconds since 1970 have more digits than a double.
    if (!origin_) origin_ = start;
    const auto between = [](std::int64_t from, std::int64_t to) {
      return static_cast<double>(static_cast<long double>(to) - static_cast<long double>(from));
    };
    event.start_ns = between(*origin_, *start);
    event.duration_ns = between(*start, *end);
    return event;
  }

  void read_kernels(std::string_view table) {
    Rows rows = database_.select(
        table, {"start", "end", "deviceId", "globalPid", name_column(), "mangledName", "gridX",
                "gridY", "gridZ", "blockX", "blockY", "blockZ", "registersPerThread",
                "staticSharedMemory", "dynamicSharedMemory"});
    std::map<std::pair<Integer, Integer>, std::size_t> names;
    std::size_t name_bytes = 0;
    while (rows.next()) {
      const auto [entry, is_new] = names.try_emplace({rows.integer(4), rows.integer(5)});
      if (is_new) {
        const std::string_view symbol = string(rows.integer(5));
        const std::string_view given = string(rows.integer(4));
        const std::string_view name = given.empty() ? symbol : given;
        if (name.empty()) io::refuse("the database is damaged: a row of {} names no kernel", table);
        check_name_bytes(name_bytes += name.size() + symbol.size());
        entry->second = activity_.name(name, false, symbol.starts_with("_Z") ? symbol : "");
      }
      Activity::Kernel kernel{.name = entry->second,
                              .grid = dim3(rows.integer(6), rows.integer(7), rows.integer(8)),
                              .block = dim3(rows.integer(9), rows.integer(10), rows.integer(11)),
                              .registers = size(rows.integer(12))};
      const Integer fixed = size(rows.integer(13));
      const Integer dynamic = size(rows.integer(14));
      if (fixed && dynamic) kernel.shared_bytes = *fixed + *dynamic;
      activity_.add_launch(kernel, event(rows));
    }
  }

  void read_transfers() {
    for (const char* table : {"CUPTI_ACTIVITY_KIND_MEMCPY", "CUPTI_ACTIVITY_KIND_MEMCPY2"}) {
      Rows rows =
          database_.select(table, {"start", "end", "deviceId", "globalPid", "bytes", "copyKind"});
      while (rows.next()) {
        activity_.add_transfer(copy_kind(rows.integer(5)), event(rows), to_double(rows.integer(4)));
      }
    }
    Rows rows = database_.select("CUPTI_ACTIVITY_KIND_MEMSET",
                                 {"start", "end", "deviceId", "globalPid", "bytes"});
    while (rows.next()) {
      activity_.add_transfer(Kind::memset, event(rows), to_double(rows.integer(4)));
    }

    // nvprof's migrations, whose GPU is the destination on the way there and the source back.
    for (const auto& [code, kind, gpu] : {std::tuple(1, Kind::host_to_device, "dstId"),
                                          std::tuple(2, Kind::device_to_host, "srcId"),
                                          std::tuple(8, Kind::device_to_device, "srcId")}) {
      rows = database_.select("CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER",
                              {"start", "end", gpu, "globalPid", "value", "counterKind"});
      while (rows.next()) {
        if (rows.integer(5) != code) continue;
        activity_.add_transfer(kind, event(rows), to_double(rows.integer(4)));
      }
    }
  }

  std::int64_t read_graphs() {
    std::int64_t count = 0;
    Rows rows = database_.select("CUPTI_ACTIVITY_KIND_GRAPH_TRACE",
                                 {"start", "end", "deviceId", "globalPid"});
    for (; rows.next(); ++count) activity_.add_busy(event(rows));
    return count;
  }

  void read_notes() {
    Profile& profile = builder_.profile();
    for (const char* table : {"EXPORT_META_DATA", "META_DATA_EXPORT"}) {
      for (Rows rows = database_.select(table, {"name", "value"}); rows.next();) {
        if (rows.text(0) == "EXPORT_PRODUCT_VERSION") profile.tool_version = rows.text(1);
      }
    }
    for (Rows rows = database_.select("DIAGNOSTIC_EVENT", {"severity", "text"}); rows.next();) {
      constexpr std::int64_t kWarning = 2;
      constexpr std::int64_t kError = 3;
      if (rows.integer(0) != kWarning && rows.integer(0) != kError) continue;
      const std::string_view message = trim(rows.text(1).substr(0, kMaxTextBytes));
      const std::string text = lower(message);
      if (text.find("cuda") == npos && text.find("cupti") == npos) continue;
      // This is said of every child process that left the GPU alone.
      if (text.starts_with("no cuda events") && activity_.has_kernels()) continue;
      const bool loses = text.find("dropped") != npos || text.find(" lost") != npos;
      (loses ? warn_incomplete : warn)(profile, fmt::format("nsys says: {}", message));
    }
    if (database_.select("CUPTI_ACTIVITY_KIND_METRIC", {"id"}).next()) {
      warn(profile,
           "only its times are read; for its metrics, give the output of `nvprof --csv -i FILE`");
    }
  }

  static constexpr std::int64_t kAnyProcess = -1;

  Database database_;
  bool from_nvprof_;
  ProfileBuilder builder_;
  Activity activity_;
  std::unordered_map<std::int64_t, std::string> strings_;
  /// By process, and the number that it has for the GPU.
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> gpus_;
  Integer origin_;
};

}  // namespace
}  // namespace timeline

Profile read_nsys_sqlite(const std::filesystem::path& path) {
  return timeline::Reader(path).read();
}

}  // namespace ridgeline::evidence
