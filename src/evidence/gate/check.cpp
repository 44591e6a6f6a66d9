#include "evidence/gate/check.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "evidence/read/text.hpp"
#include "evidence/report/quantities.hpp"
#include "io/input.hpp"

namespace ridgeline::evidence {
namespace {

using Decision = Verdict<Outcome>;
using Kind = Check::Kind;

bool has(const std::vector<std::string>& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

template <class Answer>
Decision from(const Verdict<Answer>& verdict, Outcome outcome, std::string_view lead) {
  const std::string reason =
      verdict.reason.empty() ? std::string(lead) : fmt::format("{}: {}", lead, verdict.reason);
  return {outcome, reason, verdict.evidence, verdict.settle};
}

Citation cite(const KernelAnalysis& kernel, std::string metric, double value, std::string unit) {
  return {std::move(metric), value, std::move(unit),
          kernel.files.size() == 1 ? kernel.files.front() : ""};
}

Decision tensor_use(const TensorCores& tensor, bool presence_will_do) {
  if (tensor.answer == TensorUse::used) return from(tensor, Outcome::pass, "used");
  if (tensor.answer == TensorUse::unused) return from(tensor, Outcome::fail, "unused");
  if (tensor.answer == TensorUse::unknown) return from(tensor, Outcome::unknown, "not known");
  if (presence_will_do) return from(tensor, Outcome::pass, "present");
  return from(tensor, Outcome::unknown,
              "present, which meets tensor-instructions, but not shown to run");
}

Decision local_memory(const Spills& spills, bool only_spills_count) {
  if (spills.other_local_memory_unknown) {
    return only_spills_count ? from(spills, Outcome::pass, "no spills")
                             : from(spills, Outcome::unknown, "not known");
  }
  if (spills.answer == SpillUse::none) return from(spills, Outcome::pass, "none");
  if (spills.answer == SpillUse::spills) return from(spills, Outcome::fail, "spills");
  if (spills.answer == SpillUse::unknown) return from(spills, Outcome::unknown, "not known");
  if (!only_spills_count) return from(spills, Outcome::fail, "local memory");
  return spills.only_other_local_memory
             ? from(spills, Outcome::pass, "local memory without spills")
             : from(spills, Outcome::unknown, "local memory that may hold spills");
}

Decision no_finding(const std::string& id, const KernelAnalysis& kernel) {
  const auto found = std::ranges::find(kernel.findings, id, &Finding::id);
  if (found != kernel.findings.end()) {
    const bool may_be_spills = id == "local-array" && !kernel.spills.only_other_local_memory;
    return {may_be_spills ? Outcome::unknown : Outcome::fail, found->message, found->evidence,
            kernel.spills.settle};
  }
  const auto cleared = std::ranges::find(kernel.cleared, id, &Clear::id);
  if (cleared != kernel.cleared.end())
    return {Outcome::pass, cleared->reason, cleared->evidence, {}};
  const auto open = std::ranges::find(kernel.open_questions, id, &OpenQuestion::id);
  if (open == kernel.open_questions.end()) return {Outcome::pass, Clear().reason, {}, {}};
  if (id == "excess-dram-traffic" && !kernel.roofline.least_bytes) {
    return {Outcome::unknown, "no rule of a policy declares its least_bytes", {}, {}};
  }
  return {Outcome::unknown, "the files neither show it nor rule it out", {}, open->settle};
}

Decision matrix_family(const std::string& family, const TensorCores& tensor) {
  if (has(tensor.families, family) && tensor.answer != TensorUse::unused) {
    return {Outcome::pass, "has " + family, tensor.evidence, {}};
  }
  if (tensor.answer == TensorUse::unused) return from(tensor, Outcome::fail, "no " + family);
  if (tensor.families.empty()) {
    return {Outcome::unknown, "the files do not say which matrix instructions it has",
            tensor.evidence, tensor.settle};
  }
  return {Outcome::fail,
          fmt::format("no {}, only {}", family, fmt::join(tensor.families, ", ")),
          tensor.evidence,
          {}};
}

Decision copy_family(const std::string& family, const KernelAnalysis& kernel) {
  if (!kernel.code || !kernel.code->instructions) {
    return {Outcome::unknown, family + " shows only in machine code: give the binary too", {}, {}};
  }
  const CodeSummary::Instructions& code = *kernel.code->instructions;
  const std::int64_t count = family == kTma ? code.tma : code.async_copies;
  return {count > 0 ? Outcome::pass : Outcome::fail,
          (count > 0 ? "has " : "no ") + family,
          {cite(kernel, family + " instructions", static_cast<double>(count), "")},
          {}};
}

/// Each family must be there. A failure outweighs what is unknown.
Decision instructions(const std::vector<std::string>& families, const KernelAnalysis& kernel) {
  Decision all{Outcome::pass, fmt::format("has {}", fmt::join(families, ", ")), {}, {}};
  std::optional<Decision> open;
  for (const std::string& family : families) {
    Decision one = family == kTma || family == kAsyncCopy
                       ? copy_family(family, kernel)
                       : matrix_family(family, kernel.tensor_cores);
    if (one.answer == Outcome::fail) return one;
    if (one.answer == Outcome::unknown) open = one;
    for (const Citation& citation : one.evidence) {
      if (std::ranges::count(all.evidence, citation.metric, &Citation::metric) == 0) {
        all.evidence.push_back(citation);
      }
    }
  }
  return open.value_or(all);
}

Decision bound(const std::vector<std::string>& allowed, const Limit& limit) {
  if (limit.answer == Bound::unknown) return from(limit, Outcome::unknown, "not known");
  const std::string lead = fmt::format("bound by {}", name_of(limit.answer));
  const auto allows = [&](Bound one) { return has(allowed, name_of(one)); };
  if (limit.may_be_tensor && allows(Bound::tensor) != allows(Bound::compute)) {
    return from(limit, Outcome::unknown, "bound by compute or by tensor");
  }
  constexpr std::array kLevels = {Bound::dram, Bound::l2, Bound::l1};
  const bool is_level = std::ranges::count(kLevels, limit.answer) > 0;
  if (allows(limit.answer) || (is_level && allows(Bound::memory)) ||
      (limit.answer == Bound::memory && std::ranges::all_of(kLevels, allows))) {
    return from(limit, Outcome::pass, lead);
  }
  if (limit.answer == Bound::memory && std::ranges::any_of(kLevels, allows)) {
    return from(limit, Outcome::unknown, lead + ", at a level that is not known");
  }
  return from(limit, Outcome::fail, fmt::format("{}, not {}", lead, fmt::join(allowed, " or ")));
}

struct Figure {
  std::string_view noun;
  std::string_view key;  ///< In the JSON of `analyze`.
  std::string_view unit;
  std::optional<double> value;
  std::string (*show)(double);
};

Decision within(const Check& check, const Figure& figure, const KernelAnalysis& kernel) {
  if (!figure.value) {
    return {Outcome::unknown,
            fmt::format("the files do not give its {}", figure.noun),
            {},
            kernel.settle};
  }
  const double value = *figure.value;
  const bool least = check.kind == Kind::min_utilization || check.kind == Kind::min_occupancy;
  const bool holds = least ? value >= check.limit : value <= check.limit;
  std::string shown = figure.show(value);
  const std::string limit = figure.show(check.limit);
  if (!holds && shown == limit) shown.insert(0, least ? "just under " : "just over ");
  const double scale = figure.unit == "%" ? 100 : 1;
  return {holds ? Outcome::pass : Outcome::fail,
          fmt::format("{} {}, with at {} {} {}", figure.noun, shown, least ? "least" : "most",
                      limit, least ? "required" : "allowed"),
          {cite(kernel, std::string(figure.key), scale * value, std::string(figure.unit))},
          {}};
}

Decision utilization(const Check& check, const KernelAnalysis& kernel) {
  const Limit& limit = kernel.bound;
  Decision decision = within(
      check, {"utilization", "utilization", "%", limit.utilization, report::percent}, kernel);
  if (decision.answer == Outcome::fail && limit.may_be_busier) {
    decision.answer = Outcome::unknown;
    decision.reason += ", but a unit that was not measured may be busier";
    decision.settle = limit.settle;
  }
  return decision;
}

std::string plain(double value) { return fmt::format("{:g}", value); }
std::string factor(double value) { return report::number(value) + 'x'; }

Decision answer(const Check& check, const KernelAnalysis& kernel) {
  const auto figure = [&](const Figure& one) { return within(check, one, kernel); };
  switch (check.kind) {
    case Kind::tensor_cores:
    case Kind::tensor_instructions:
      return tensor_use(kernel.tensor_cores, check.kind == Kind::tensor_instructions);
    case Kind::no_spills:
    case Kind::no_local_memory:
      return local_memory(kernel.spills, check.kind == Kind::no_spills);
    case Kind::no_finding:
      return no_finding(check.words.front(), kernel);
    case Kind::instructions:
      return instructions(check.words, kernel);
    case Kind::bound:
      return bound(check.words, kernel.bound);
    case Kind::max_registers:
      return figure({"register count", "registers", "", kernel.registers, plain});
    case Kind::min_utilization:
      return utilization(check, kernel);
    case Kind::min_occupancy:
      return figure(
          {"achieved occupancy", "occupancy", "%", kernel.occupancy.achieved, report::percent});
    case Kind::max_dram_excess:
      return figure(
          {"DRAM traffic over the least", "dram_excess", "", kernel.roofline.dram_excess, factor});
    case Kind::max_duration:
      return figure({"duration", "duration_ns", "ns", kernel.duration_ns, report::duration});
  }
  return {};
}

}  // namespace

const std::vector<Check>& requirements() {
  static const std::vector<Check> all = [] {
    std::vector<Check> checks = {{Kind::tensor_cores, "tensor-cores"},
                                 {Kind::tensor_instructions, "tensor-instructions"},
                                 {Kind::no_spills, "no-spills"},
                                 {Kind::no_local_memory, "no-local-memory"}};
    for (const std::string_view id : kFindingIds) {
      checks.push_back({Kind::no_finding, fmt::format("no-{}", id), {std::string(id)}});
    }
    return checks;
  }();
  return all;
}

Check requirement_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Check& check : requirements()) {
    if (equal_ignoring_case(trim(name), check.name)) return check;
    names.emplace_back(check.name);
  }
  io::refuse("{} is not a requirement: choose from {}", io::excerpt(name), fmt::join(names, ", "));
}

Verdict<Outcome> decide(const Check& check, const KernelAnalysis& kernel) {
  Decision decision = answer(check, kernel);
  if (decision.answer != Outcome::unknown) decision.settle.reset();
  return decision;
}

}  // namespace ridgeline::evidence
