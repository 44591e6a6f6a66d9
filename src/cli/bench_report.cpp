#include "cli/bench_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <variant>

#include "core/dtype.hpp"

namespace ridgeline::cli {
namespace {

using measure::BenchReport;
using measure::Result;
using measure::Score;
using measure::Status;
using report::Json;

using ridgeline::name_of;

const char* name_of(Status status) {
  if (status == Status::ok) return "ok";
  return status == Status::wrong ? "wrong" : "skipped";
}

Json text_or_null(const std::optional<std::string>& text) {
  return text && !text->empty() ? Json(*text) : Json();
}

Json to_json(const Result& result) {
  const auto timed = [&](const std::optional<Score>& score) -> Json {
    if (!score) return nullptr;
    Json json = {
        {"median_ns", score->timing.median_ns},        {"spread", score->timing.spread},
        {"samples", score->timing.samples_ns.size()},  {"samples_ns", score->timing.samples_ns},
        {"flops_per_second", score->flops_per_second}, {"time_ratio", score->ratio}};
    if (result.bytes > 0) json["bytes_per_second"] = score->bytes_per_second;
    return json;
  };
  Json json = {{"name", result.name},
               {"status", name_of(result.status)},
               {"reason", text_or_null(result.reason)},
               {"variant", text_or_null(result.variant)},
               {"flops", result.flops}};
  if (result.bytes > 0) json["bytes"] = result.bytes;
  json["burst"] = timed(result.burst);
  json["sustained"] = timed(result.sustained);
  return json;
}

/// What `compare` pairs results by. A flag that is off is left out, so that a new one renames
/// nothing.
std::string problem_of(const BenchReport& report) {
  std::string problem = report.op;
  for (const auto& [name, value] : report.parameters) {
    if (const bool* const flag = std::get_if<bool>(&value)) {
      if (*flag) problem += " " + name;
    } else {
      const std::string text = std::visit([](const auto& it) { return fmt::to_string(it); }, value);
      problem += fmt::format(" {}={}", name, text);
    }
  }
  const std::string_view out = name_of(report.out_type);
  return fmt::format("{} {}", problem,
                     report.type == out ? report.type : fmt::format("{} to {}", report.type, out));
}

report::Table table_of(const BenchReport& report, const char* title,
                       std::optional<Score> Result::*mode) {
  const Result& ours = report.results.front();
  // Beside a copy, only bytes compare.
  const bool counts_flops =
      std::ranges::all_of(report.results, [](const Result& result) { return result.flops > 0; });
  report::Table table;
  for (const Result& result : report.results) {
    const std::optional<Score>& score = result.*mode;
    if (!score) continue;
    table.columns.clear();
    std::vector<report::Cell>& row = table.rows.emplace_back();
    const auto add = [&](report::Table::Column column, const std::string& text) {
      table.columns.push_back(std::move(column));
      row.emplace_back(text);
    };
    const auto figure = [&](const char* name, const std::string& text) {
      add({.title = name, .numeric = true}, text);
    };
    add({.title = title}, result.name);
    figure("median us", fmt::format("{:.1f}", score->timing.median_ns / 1e3));
    figure("spread", fmt::format("{:.1f}%", 100 * score->timing.spread));
    if (counts_flops) figure("TFLOP/s", fmt::format("{:.4g}", score->flops_per_second / 1e12));
    if (ours.bytes > 0) figure("GB/s", fmt::format("{:.4g}", score->bytes_per_second / 1e9));
    if (!std::isnan(score->ratio)) figure("ratio", fmt::format("{:.2f}x", score->ratio));
    if (!ours.counted.empty()) add({.title = "FLOPs count"}, result.counted);
    add({.title = "variant", .elastic = true}, result.variant);
  }
  return table;
}

}  // namespace

std::string bench_json(const BenchReport& report, const Json& details) {
  Json json = {{"schema", 1},
               {"op", report.op},
               {"backend", report.placement.backend_name()},
               {"kernel", report.kernel},
               {"gpu", text_or_null(report.placement.gpu)},
               {"no_gpu_reason", text_or_null(report.placement.no_gpu_reason)}};
  json.update(details);
  json["dtype"] = report.type;
  json["out_dtype"] = name_of(report.out_type);
  json["seed"] = report.seed;
  for (const Result& result : report.results) json["contenders"].push_back(to_json(result));
  return report::dump(json);
}

std::string bench_json(const BenchReport& report) {
  Json details = {{"problem", problem_of(report)}};
  for (const auto& [name, value] : report.parameters) {
    details[name] = std::visit([](const auto& it) { return Json(it); }, value);
  }
  return bench_json(report, details);
}

report::Document bench_document(const BenchReport& report, report::Facts problem,
                                const report::Facts& findings) {
  auto facts = std::move(problem.rows);
  facts.emplace_back("backend", report.placement.describe(report.kernel));
  if (report.failure() == nullptr) facts.emplace_back("check", "every element agrees with fp64");
  facts.insert(facts.end(), findings.rows.begin(), findings.rows.end());
  if (report.placement.backend == Backend::cpu &&
      std::ranges::all_of(report.results, measure::is_ours)) {
    facts.emplace_back("peers", "none: NVIDIA's libraries are timed on a GPU only");
  }
  for (const Result& result : report.results) {
    if (result.status == Status::ok) continue;
    facts.emplace_back(
        name_of(result.status),
        report::Cell(result.name + ": " + result.reason,
                     result.status == Status::wrong ? report::Tone::bad : report::Tone::plain));
  }
  report::Document document{"ridgeline bench " + report.op, {report::Facts{std::move(facts)}}};
  for (const auto& [title, mode] :
       {std::pair("burst", &Result::burst), std::pair("sustained", &Result::sustained)}) {
    report::Table table = table_of(report, title, mode);
    if (!table.rows.empty()) document.blocks.emplace_back(std::move(table));
  }
  if (document.blocks.size() > 1) {
    document.blocks.emplace_back(report::Paragraph{
        "Spread is the interquartile range over the median. Ratio is the time over ridgeline's."});
  }
  return document;
}

std::string lead_text(const Result& best, const Result& other, std::string_view other_name) {
  return fmt::format("{:.2f}x as fast as {}{}", other.burst_ns() / best.burst_ns(), other_name,
                     best.is_close_to(other) ? ", which is within their spread" : "");
}

report::Document bench_document(const BenchReport& report) {
  report::Facts problem;
  problem.rows = {{"problem", problem_of(report)},
                  {"inputs", fmt::format("normal random values (seed {})", report.seed)}};
  report::Facts findings;
  const Result* const best = report.fastest();
  if (best != nullptr && std::ranges::count_if(report.results, measure::is_ours) > 1) {
    const Result& pick = report.results.front();
    std::string text = best->variant;
    if (best == &pick) {
      text += ", which the planner picks";
    } else if (pick.burst) {
      text += ", " + lead_text(*best, pick, "the planner's pick");
    }
    findings.rows.emplace_back("best", std::move(text));
  }
  return bench_document(report, std::move(problem), findings);
}

}  // namespace ridgeline::cli
