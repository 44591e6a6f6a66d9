#include "evidence/compare/recording.hpp"

#include <algorithm>
#include <map>

#include "evidence/judge/judge.hpp"
#include "evidence/judge/names.hpp"
#include "evidence/read/json_text.hpp"
#include "evidence/read/read.hpp"
#include "evidence/read/source.hpp"
#include "evidence/read/trace/manifest.hpp"
#include "evidence/results/json_input.hpp"
#include "evidence/suite/rows.hpp"
#include "evidence/suite/store.hpp"

namespace ridgeline::evidence {
namespace {

namespace fs = std::filesystem;

struct Tool {
  Part::Kind kind;
  std::string name;
};

Tool tool_of(const std::string& format) {
  static const std::map<std::string_view, Tool> tools = {
      {"cuda-binary", {Part::Kind::code, "machine code"}},
      {"cuobjdump-text", {Part::Kind::code, "machine code"}},
      {"ptxas-log", {Part::Kind::code, "ptxas"}},
      {"nvprof-metrics", {Part::Kind::replay, "nvprof --metrics"}},
      {"torch-trace", {Part::Kind::timeline, "PyTorch's profiler"}},
      {"ridgeline-trace", {Part::Kind::timeline, "ridgeline profile"}}};
  if (const auto found = tools.find(format); found != tools.end()) return found->second;
  const std::string name = format.substr(0, format.find('-'));
  return {name == "ncu" ? Part::Kind::replay : Part::Kind::timeline, name};
}

Recording from_analysis(Analysis analysis) {
  Recording recording{.warnings = std::move(analysis.warnings)};
  Part part{.transfers = std::move(analysis.transfers)};
  for (const SourceFile& source : analysis.sources) {
    recording.incomplete |= source.incomplete;
    const Tool tool = tool_of(source.format);
    if (tool.kind <= part.kind) continue;
    part.kind = tool.kind;
    recording.tool = tool.name;
    recording.tool_version = source.tool_version;
    recording.clocks_locked = source.clocks_locked;
  }
  for (KernelAnalysis& kernel : analysis.kernels) {
    if (kernel.gpu) recording.gpus.insert(*kernel.gpu);
    if (kernel.launches > 0 && kernel.id.arch) recording.archs.insert(*kernel.id.arch);
    Times times = times_of(kernel);
    part.items.push_back({std::move(kernel), std::move(times)});
  }
  recording.parts.push_back(std::move(part));
  return recording;
}

std::string narrowing(std::int64_t skip, const std::optional<std::string>& kernel,
                      const std::optional<std::string>& nvtx) {
  return fmt::format("--skip {}{}{}", skip, kernel ? " --kernel " + *kernel : "",
                     nvtx ? " --nvtx " + *nvtx : "");
}

Recording from_profile(const fs::path& folder) {
  Recording recording = from_analysis(judge(read_profiles(folder)));
  const trace::Manifest manifest = trace::read_manifest(folder);
  recording.parts.front().narrowed_by =
      narrowing(manifest.narrowing.skip, manifest.kernel, manifest.nvtx);
  return recording;
}

/// `kernel` has the counters that go with the result, if there are any.
Item item_of(const Result& result, KernelAnalysis kernel = {}) {
  kernel.id = result.id;
  kernel.symbol.clear();
  kernel.short_name = result.id.grid ? short_name(result.id.name) : result.id.name;
  // A traced kernel's launches are those of one process.
  kernel.launches = result.times.count / std::max<std::int64_t>(std::ssize(result.samples), 1);
  kernel.replayed = false;
  kernel.total_ns.reset();
  if (const auto& mean = result.times.mean_ns)
    kernel.total_ns = *mean * static_cast<double>(kernel.launches);
  if (const auto ns = result.times.typical_ns(); ns && *ns > 0) {
    if (result.flops) kernel.roofline.flops_per_second = *result.flops / *ns * 1e9;
    if (result.bytes) kernel.roofline.dram_bytes_per_second = *result.bytes / *ns * 1e9;
  }
  if (result.utilization) kernel.bound.utilization = result.utilization;
  if (result.sm_hz) kernel.sm_hz = result.sm_hz;
  return {std::move(kernel), result.times, result.peer, result.wrong};
}

Recording from_results(const ResultFile& file) {
  Recording recording{.tool = file.tool, .gpus = {file.gpus.begin(), file.gpus.end()}};
  Part part{.name = file.problem};
  for (const Result& result : file.results) {
    if (result.skipped) part.skipped[result.id.name] = *result.skipped;
    if (!result.skipped || result.wrong) part.items.push_back(item_of(result));
  }
  recording.parts.push_back(std::move(part));
  return recording;
}

/// A traced kernel's own; or, for the one benchmark of a row, those of the kernel that is most of
/// it.
KernelAnalysis counters_for(const Result& result, const RowRecord& record) {
  constexpr double kMostOfIt = 0.8;
  if (!record.analysis || result.peer) return {};
  const std::vector<KernelAnalysis>& kernels = record.analysis->kernels;
  if (!result.id.grid) {
    const bool alone = std::ranges::count(record.results, false, &Result::peer) == 1;
    return alone && kernels.front().share >= kMostOfIt ? kernels.front() : KernelAnalysis();
  }
  const auto found = std::ranges::find_if(kernels, [&](const KernelAnalysis& kernel) {
    return kernel.id.grid == result.id.grid && kernel.id.block == result.id.block &&
           kernel.id.name == result.id.name;
  });
  return found != kernels.end() ? *found : KernelAnalysis();
}

Recording from_run(const fs::path& folder) {
  Run run = load_run(folder);
  judge_captures(folder, run);
  Recording recording{.tool = "ridgeline run", .tool_version = run.header.version};
  for (std::size_t r = 0; r < run.records.size(); ++r) {
    const Row& row = run.suite.rows[r];
    const std::optional<RowRecord>& record = run.records[r];
    if (!record || record->failure) {
      recording.incomplete = true;
      recording.warnings.push_back(
          fmt::format("{}: {} {}", folder.native(), row.label, record ? "failed" : "has not run"));
      continue;
    }
    if (record->gpu) recording.gpus.insert(*record->gpu);
    if (const auto& causes = record->conditions.throttled_by) {
      recording.clocks_locked =
          recording.clocks_locked == true || causes->contains("clock-setting");
    }
    const SuiteCase& spec = run.suite.cases[row.case_index];
    const bool traced = spec.traced;
    Part part{.name = identity_of(run.suite, row),
              .kind = traced ? Part::Kind::timeline : Part::Kind::benchmarks,
              .transfers = record->transfers};
    if (traced) part.narrowed_by = narrowing(spec.skip, spec.kernel, spec.nvtx);
    for (const Result& result : record->results) {
      if (result.skipped) part.skipped[result.id.name] = *result.skipped;
      if ((result.skipped && !result.wrong) || (traced && !result.id.grid)) continue;
      Item& item = part.items.emplace_back(item_of(result, counters_for(result, *record)));
      item.kernel.sm_hz = record->conditions.median_sm_hz;
    }
    recording.parts.push_back(std::move(part));
  }
  if (const auto& gpu = run.header.gpu) {
    recording.driver = gpu->driver;
    if (recording.gpus.empty()) recording.gpus = {gpu->name};
  }
  return recording;
}

/// Whether it is JSON of results, in any order of keys. A PyTorch trace is too long to hold whole.
bool is_report(std::string head) {
  std::erase(head, '\0');  // Of UTF-16, as PowerShell redirects it.
  constexpr std::array kKeys = {"schema", "results", "kernels", "contenders", "benchmarks", "meta"};
  const std::size_t start = head.find_first_not_of("\xEF\xBB\xBF\xFF\xFE \t\r\n");
  const auto has = [&](const char* key) {
    return head.find(fmt::format("\"{}\"", key)) != head.npos;
  };
  return start != head.npos && head[start] == '{' && std::ranges::any_of(kKeys, has) &&
         !has("traceEvents") && !has("schemaVersion");
}

Recording from_report(const JsonObject& document) {
  if (holds_results(document)) return from_results(read_results(document));
  if (document.has("sources") && document.has("kernels") && !document.has("outcome")) {
    return from_analysis(read_stored_analysis(document));
  }
  if (document.has("claims") || document.has("suite"))
    io::refuse("this is of a run; give the run's folder");
  io::refuse(
      "this JSON is not from `analyze`, `profile`, `bench` or NVBench, and has no \"results\"");
}

Recording read_any(const fs::path& path) {
  if (is_run_folder(path)) return from_run(path);
  if (fs::is_directory(path)) return from_profile(path);
  return io::at_place(path.native(), [&] {
    Source source(path);
    if (is_report(std::string(source.head()))) {
      return from_report(JsonObject(parse_json(source.text())));
    }
    return from_analysis(judge(read_profiles(source, path)));
  });
}

}  // namespace

Recording read_recording(const fs::path& path) {
  Recording recording = read_any(path);
  recording.path = path.native();
  return recording;
}

}  // namespace ridgeline::evidence
