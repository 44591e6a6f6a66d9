#include "evidence/report/kernel_statements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <span>

#include "evidence/report/quantities.hpp"

namespace ridgeline::report {
namespace {

using namespace evidence;

constexpr std::size_t kMostLines = 4;
constexpr std::size_t kMostStalls = 3;

std::string size(std::int64_t value) { return bytes(static_cast<double>(value)); }

/// Short statements, joined by commas.
class Phrases {
 public:
  void add(std::string phrase) { parts_.push_back(std::move(phrase)); }

  /// `pattern` with the value in it, if there is one.
  template <class Value, class Format>
  void add(const char* pattern, const std::optional<Value>& value, const Format& format) {
    if (value) add(fmt::format(fmt::runtime(pattern), format(*value)));
  }

  void add(const char* pattern, const std::vector<std::string>& names) {
    if (!names.empty()) add(fmt::format(fmt::runtime(pattern), fmt::join(names, " and ")));
  }

  [[nodiscard]] std::string text() const { return fmt::to_string(fmt::join(parts_, ", ")); }

 private:
  std::vector<std::string> parts_;
};

class Section {
 public:
  Section(const KernelAnalysis& kernel, bool all_lines) : kernel_(kernel), all_lines_(all_lines) {}

  std::vector<Statement> write() && {
    launch();
    if (kernel_.tensor_cores.evidence.empty() && kernel_.spills.evidence.empty() &&
        kernel_.bound.evidence.empty()) {
      row("Verdicts", {fmt::format("tensor cores {}, spills {}, bound {}: no counters on them",
                                   name_of(kernel_.tensor_cores.answer),
                                   name_of(kernel_.spills.answer), name_of(kernel_.bound.answer)),
                       Tone::faint});
    } else {
      tensor_cores();
      spills();
      bound();
    }
    roofline();
    occupancy();
    efficiency();
    code();
    advice();
    return std::move(statements_);
  }

 private:
  void row(const std::string& label, Cell cell) {
    if (!cell.text.empty()) statements_.push_back({label, std::move(cell)});
  }

  template <class Answer>
  void verdict(const char* label, const Verdict<Answer>& given, const std::string& text,
               Tone tone) {
    statements_.push_back({.label = label,
                           .cell = {fmt::format("{}: {}", name_of(given.answer), text), tone},
                           .evidence = given.evidence});
  }

  void launch() {
    Phrases phrases;
    phrases.add("grid {}", kernel_.id.grid, shape);
    phrases.add("block {}", kernel_.id.block, shape);
    phrases.add("{} registers", kernel_.registers, count);
    if (kernel_.shared_bytes > 0) phrases.add("{} shared", kernel_.shared_bytes, size);
    phrases.add("{}", kernel_.id.arch, std::identity());
    row(kernel_.launches > 0 ? "Launch" : "Built", phrases.text());
  }

  void tensor_cores() {
    const TensorCores& tensor = kernel_.tensor_cores;
    Phrases phrases;
    if (tensor.answer != TensorUse::used || tensor.dtypes.empty()) phrases.add(tensor.reason);
    phrases.add("in {}", tensor.dtypes);
    phrases.add("by {}", tensor.families);
    phrases.add("{}", tensor.flops, [](double flops) { return quantity(flops, "FLOP"); });
    phrases.add("{} of the dense peak at this clock", tensor.share_of_peak, percent);
    phrases.add(tensor.share_of_peak ? "{} of the datasheet's" : "{} of the datasheet's dense peak",
                tensor.share_of_datasheet, percent);
    verdict("Tensor cores", tensor, phrases.text(),
            tensor.answer == TensorUse::used ? Tone::good : Tone::plain);
  }

  void spills() {
    const Spills& spills = kernel_.spills;
    verdict("Spills", spills, spills.reason,
            spills.answer == SpillUse::spills ? Tone::bad : Tone::plain);
    std::vector<std::pair<SourceLine, std::int64_t>> lines(spills.lines.begin(),
                                                           spills.lines.end());
    std::ranges::stable_sort(lines, std::greater(), [](const auto& line) { return line.second; });
    std::vector<std::string>& places = statements_.back().places;
    const std::size_t shown = all_lines_ ? lines.size() : std::min(lines.size(), kMostLines);
    for (const auto& [place, instructions] : std::span(lines).first(shown)) {
      places.push_back(fmt::format("{} at {}:{}", count(instructions), place.file, place.line));
    }
    if (shown < lines.size()) {
      places.push_back(fmt::format("and at {} more lines", lines.size() - shown));
    }
  }

  void bound() {
    const Limit& limit = kernel_.bound;
    if (kernel_.launches == 0) return;
    Phrases phrases;
    phrases.add(limit.reason);
    phrases.add("so at most {}x is left for the same work", limit.headroom, number);
    verdict("Bound", limit, phrases.text(), Tone::plain);
  }

  void roofline() {
    const RooflinePoint& point = kernel_.roofline;
    Phrases work;
    if (point.flops_partial && point.flops && point.dtype) {
      work.add(fmt::format("counting only {} in {}, as other work was not measured",
                           quantity(*point.flops, "FLOP"), *point.dtype));
    }
    work.add(point.flops_declared ? "{} of declared work" : "{}", point.flops_per_second,
             [](double rate) { return quantity(rate, "FLOP/s"); });
    work.add("{} FLOP/B", point.intensity, number);
    if (point.intensity && point.ridge && point.dtype && !point.flops_partial) {
      work.add(fmt::format("{} the {} ridge at {}",
                           *point.intensity < *point.ridge ? "below" : "above", *point.dtype,
                           number(*point.ridge)));
    }
    work.add(point.flops_partial ? "at least {} of the roof" : "{} of the roof",
             point.share_of_roof, percent);
    // Replays of one launch differ by a few percent.
    if (point.flops_declared && point.share_of_roof > 1.05) {
      work.add("which is impossible: fewer FLOPs ran than were declared");
    }
    row("Roofline", work.text());
    Phrases dram;
    dram.add("{}", point.dram_bytes, bytes);
    dram.add("{}", point.dram_bytes_per_second, [](double rate) { return quantity(rate, "B/s"); });
    if (point.dram_excess && point.least_bytes) {
      dram.add(fmt::format("{}x the {} that the job needs{}", number(*point.dram_excess),
                           bytes(*point.least_bytes),
                           *point.dram_excess < 0.95 ? " (L2 may hold the rest)" : ""));
    } else {
      dram.add("not measured; the job needs {}", point.least_bytes, bytes);
    }
    row("DRAM", dram.text());
  }

  void occupancy() {
    const Occupancy& occupancy = kernel_.occupancy;
    Phrases warps;
    warps.add("{} achieved", occupancy.achieved, percent);
    warps.add("{} possible", occupancy.theoretical, percent);
    if (occupancy.theoretical < 1) warps.add("limited by {}", occupancy.limited_by);
    warps.add("{} waves", occupancy.waves, number);
    if (occupancy.tail >= 0.05) warps.add("{} of them empty", occupancy.tail, percent);
    row("Occupancy", warps.text());
  }

  void efficiency() {
    const Efficiency& efficiency = kernel_.efficiency;
    Phrases memory;
    memory.add("L1 hits {}", efficiency.l1_hit_rate, percent);
    memory.add("L2 hits {}", efficiency.l2_hit_rate, percent);
    memory.add("coalescing {}", efficiency.coalescing, percent);
    memory.add("bank conflicts {}", efficiency.bank_conflicts, percent);
    row("Memory", memory.text());
    Phrases warps;
    warps.add("{} of 32 lanes active", efficiency.active_lanes, number);
    std::size_t listed = 0;
    for (const Stall& stall : efficiency.stalls) {
      if (stall.reason == "selected" || stall.share < 0.05 || listed == kMostStalls) continue;
      warps.add(fmt::format("{}{} {}", listed++ == 0 ? "stalls: " : "", stall.reason,
                            percent(stall.share)));
    }
    row("Warps", warps.text());
  }

  void code() {
    if (!kernel_.code || !kernel_.code->instructions) return;
    const CodeSummary::Instructions& counts = *kernel_.code->instructions;
    Phrases phrases;
    phrases.add(count(counts.total) + " instructions");
    std::vector<std::pair<std::string, std::int64_t>> kinds(counts.matrix.begin(),
                                                            counts.matrix.end());
    kinds.insert(kinds.end(), {{"TMA", counts.tma},
                               {"cp.async", counts.async_copies},
                               {"LDL", counts.local_loads},
                               {"STL", counts.local_stores}});
    for (const auto& [kind, times] : kinds) {
      if (times > 0) phrases.add(count(times) + ' ' + kind);
    }
    row("Code", phrases.text());
  }

  void no_advice() {
    const RooflinePoint& point = kernel_.roofline;
    const bool above_ridge = point.intensity && point.ridge && *point.intensity > *point.ridge;
    if (above_ridge && kernel_.tensor_cores.answer == TensorUse::unused) {
      row("Advice", {"none for this code; if it is a matrix product, use the tensor cores"});
    } else {
      row("Advice", {"none", Tone::good});
    }
  }

  void advice() {
    std::size_t rank = 0;
    for (const Finding& finding : kernel_.findings) {
      const std::string gain = !finding.gain ? ""
                               : *finding.gain < kLeastGain
                                   ? " (little to gain until the bound moves)"
                                   : fmt::format(" (up to {:.1f}x)", *finding.gain);
      statements_.push_back(
          {fmt::format("Advice {}", ++rank),
           {fmt::format("{}{}: {}.", finding.id, gain, finding.message), Tone::bad},
           finding.advice,
           finding.evidence});
    }
    if (kernel_.bound.answer == Bound::unknown) return;  // Then hardly anything is decided.
    Phrases undecided;
    for (const OpenQuestion& question : kernel_.open_questions) {
      if (question.settle) undecided.add(question.id);
    }
    if (rank == 0 && undecided.text().empty()) no_advice();
    row("Undecided", {undecided.text(), Tone::faint});
  }

  const KernelAnalysis& kernel_;
  bool all_lines_;
  std::vector<Statement> statements_;
};

}  // namespace

std::string shape(const Dim3& sizes) {
  const auto end = sizes[2] != 1 ? sizes.end() : sizes.begin() + (sizes[1] != 1 ? 2 : 1);
  return fmt::to_string(fmt::join(sizes.begin(), end, "x"));
}

std::vector<Statement> statements_on(const KernelAnalysis& kernel, bool all_lines) {
  return Section(kernel, all_lines).write();
}

}  // namespace ridgeline::report
