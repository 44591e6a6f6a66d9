#include "evidence/suite/store.hpp"

#include "evidence/judge/judge.hpp"
#include "evidence/read/read.hpp"
#include "evidence/report/analysis_report.hpp"
#include "evidence/report/conditions_json.hpp"
#include "evidence/results/json_input.hpp"
#include "io/input.hpp"
#include "io/output_file.hpp"

namespace ridgeline::evidence {
namespace {

namespace fs = std::filesystem;
using report::Json;
using report::or_null;

constexpr const char* kHeaderFile = "run.json";
constexpr const char* kRowFile = "row.json";

Json describe(const GpuIdentity& gpu) {
  return {{"name", gpu.name},
          {"driver", or_null(gpu.driver)},
          {"max_sm_hz", or_null(gpu.max_sm_hz)},
          {"max_memory_hz", or_null(gpu.max_memory_hz)},
          {"power_limit_watts", or_null(gpu.power_limit_watts)}};
}

GpuIdentity read_gpu(const JsonObject& gpu) {
  return {gpu.needed_text("name"), gpu.text("driver"), gpu.number("max_sm_hz"),
          gpu.number("max_memory_hz"), gpu.number("power_limit_watts")};
}

GpuConditions read_conditions(const JsonObject& seen) {
  GpuConditions conditions{seen.whole("samples").value_or(0), seen.number("least_sm_hz"),
                           seen.number("median_sm_hz"),       seen.number("most_sm_hz"),
                           seen.number("memory_hz"),          seen.number("most_watts"),
                           seen.number("most_celsius"),       std::nullopt};
  const std::vector<std::string> causes = seen.texts("throttled_by");
  if (seen.has("throttled_by")) conditions.throttled_by.emplace(causes.begin(), causes.end());
  return conditions;
}

Json describe(const Result& result, bool with_samples) {
  Json json = {{"name", result.id.name},
               {"grid", or_null(result.id.grid)},
               {"block", or_null(result.id.block)},
               {"peer", result.peer},
               {"wrong", or_null(result.wrong)},
               {"skipped", or_null(result.skipped)},
               {"flops", or_null(result.flops)},
               {"bytes", or_null(result.bytes)},
               {"median_ns", or_null(result.times.median_ns)},
               {"noise", or_null(uncertainty_of(result))},
               {"samples", result.times.count}};
  if (with_samples) json["samples_ns"] = result.samples;
  return json;
}

RowRecord read_row(const JsonObject& row) {
  row.check_schema();
  RowRecord record{.command = row.texts("command"),
                   .failure = row.text("failure"),
                   .gpu = row.text("gpu"),
                   .transfers = read_transfers(row),
                   .attempts = row.whole("attempts").value_or(0),
                   .noise = row.number("noise"),
                   .noisy = row.flag("noisy").value_or(false),
                   .conditions = read_conditions(row.object("conditions")),
                   .missing = row.texts("missing")};
  for (const JsonObject& entry : row.objects("results")) {
    record.results.push_back(read_result(entry));
  }
  if (record.results.empty() && !record.failure) io::refuse("it holds no result");
  return record;
}

Run read_header(const JsonObject& json) {
  json.check_schema();
  RunHeader header{.id = json.needed_text("id"),
                   .version = json.needed_text("version"),
                   .suite_file = json.needed_text("suite_file"),
                   .with_profiling = json.flag("with_profiling").value_or(false),
                   .commit = json.text("commit"),
                   .started = json.needed_text("started"),
                   .finished = json.text("finished")};
  if (json.has("gpu")) header.gpu = read_gpu(json.object("gpu"));
  return {std::move(header), parse_suite(json.needed_text("suite")), {}};
}

template <class Read>
auto read_file(const fs::path& path, const Read& read) {
  return io::at_place(path.native(), [&] { return read(JsonObject(read_json(path))); });
}

void save(const fs::path& path, const Json& content) {
  Json json = {{"schema", 1}};
  json.update(content);
  io::OutputFile(path).write(report::dump(json));
}

}  // namespace

bool is_run_folder(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / kHeaderFile, ignored);
}

fs::path row_folder(const fs::path& folder, std::size_t row) {
  return folder / "rows" / fmt::format("{:04}", row + 1);
}

fs::path captures_folder(const fs::path& folder, std::size_t row) {
  return row_folder(folder, row) / "profile";
}

Json params_json(const Row& row) {
  Json params = Json::object();
  for (const auto& [name, value] : row.params) {
    params[name] = std::visit([](const auto& typed) { return Json(typed); }, value.typed);
  }
  return params;
}

Json to_json(const RunHeader& header) {
  return {{"id", header.id},
          {"version", header.version},
          {"suite_file", header.suite_file},
          {"with_profiling", header.with_profiling},
          {"gpu", header.gpu ? describe(*header.gpu) : Json()},
          {"commit", or_null(header.commit)},
          {"started", header.started},
          {"finished", or_null(header.finished)}};
}

Json to_json(const RowRecord& record, bool with_samples) {
  Json results = Json::array();
  for (const Result& result : record.results) results.push_back(describe(result, with_samples));
  return {{"command", record.command},
          {"failure", or_null(record.failure)},
          {"gpu", or_null(record.gpu)},
          {"attempts", record.attempts},
          {"noise", or_null(record.noise)},
          {"noisy", record.noisy},
          {"conditions", report::conditions_json(record.conditions)},
          {"missing", record.missing},
          {"results", std::move(results)},
          {"transfers", report::transfers_json(record.transfers)}};
}

void save_header(const fs::path& folder, const RunHeader& header, const Suite& suite) {
  Json json = to_json(header);
  json["suite"] = suite.text;
  save(folder / kHeaderFile, json);
}

void save_row(const fs::path& folder, std::size_t row, const RowRecord& record) {
  save(row_folder(folder, row) / kRowFile, to_json(record, true));
}

Run load_run(const fs::path& folder) {
  Run run = read_file(folder / kHeaderFile, read_header);
  run.records.resize(run.suite.rows.size());
  for (std::size_t r = 0; r < run.records.size(); ++r) {
    const fs::path file = row_folder(folder, r) / kRowFile;
    if (run.header.finished || fs::exists(file)) run.records[r] = read_file(file, read_row);
  }
  return run;
}

void judge_captures(const fs::path& folder, Run& run) {
  if (!run.header.with_profiling) return;
  for (std::size_t r = 0; r < run.records.size(); ++r) {
    std::optional<RowRecord>& record = run.records[r];
    if (!record || record->failure) continue;
    if (!run.suite.cases[run.suite.rows[r].case_index].profiled) continue;
    try {
      record->analysis = judge(read_profiles(captures_folder(folder, r)));
    } catch (const Error& error) {
      if (record->missing.empty()) record->missing.emplace_back(error.what());
    }
  }
}

}  // namespace ridgeline::evidence
