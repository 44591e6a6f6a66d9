#include "evidence/read/ncu/messages.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "evidence/read/text.hpp"

namespace ridgeline::evidence::ncu {
namespace {

constexpr std::size_t kMaxKept = 5;

/// What follows `mark`, in any case, which a program's unfinished line may come before.
std::optional<std::string_view> after(std::string_view line, std::string_view mark) {
  const std::size_t at = lower(line).find(lower(mark));
  return at == npos ? std::nullopt : std::optional(trim(line.substr(at + mark.size())));
}

/// Short, and harmless on a terminal.
std::string plain(std::string_view text) {
  constexpr std::size_t kMaxLength = 240;
  if (text.ends_with('.')) text.remove_suffix(1);
  std::string result(text.substr(0, kMaxLength));
  std::ranges::replace_if(
      result, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return text.size() > kMaxLength ? result + "..." : result;
}

std::string explain(std::string_view error) {
  if (after(error, "ERR_NVGPUCTRPERM")) {
    return "ncu had no permission to read the GPU's counters (ERR_NVGPUCTRPERM). Run it as root, "
           "in a container with --cap-add=SYS_ADMIN, or load the nvidia module with "
           "NVreg_RestrictProfilingToAdminUsers=0; an nsys timeline, a `ptxas -v` log or the "
           "binary needs no such permission";
  }
  if (std::optional<std::string_view> metric = after(error, "Failed to find metric ")) {
    // ncu shows the pattern that it made of the name: regex:^NAME\.(sum|min|...)$
    if (metric->starts_with("regex:^")) metric = metric->substr(7, metric->find("\\.(") - 7);
    return fmt::format(
        "ncu knows no metric {} on that GPU; `ncu --query-metrics` lists those that it has",
        plain(*metric));
  }
  return "ncu failed: " + plain(error);
}

void keep(std::vector<std::string>& kept, std::string message) {
  if (kept.size() < kMaxKept && std::ranges::find(kept, message) == kept.end()) {
    kept.push_back(std::move(message));
  }
}

/// Application replay names each launch again in every pass.
bool announces_launch(std::string_view progress) {
  const std::optional<std::string_view> pass = after(progress, "replay pass ");
  return starts_ignoring_case(progress, "Profiling \"") && (!pass || *pass == "1");
}

}  // namespace

std::string Messages::why_no_results() const {
  if (!errors.empty()) return fmt::format("it holds no results: {}", fmt::join(errors, "; "));
  if (!report.empty()) {
    return fmt::format("it holds only ncu's progress lines; the results are in the report {}",
                       report);
  }
  const auto none = std::ranges::find_if(warnings, [](const std::string& warning) {
    return after(warning, "No kernels").has_value();
  });
  if (none != warnings.end()) {
    return "ncu profiled no kernels; check its --kernel-name, --launch-skip and "
           "--target-processes options, and that the program launches one";
  }
  return fmt::format(
      "it holds only ncu's progress lines: the log is truncated, or the results went to a report "
      "or another file{}{}",
      warnings.empty() ? "" : "; ", fmt::join(warnings, "; "));
}

Messages read_messages(std::string_view text) {
  Messages messages;
  messages.clocks_unlocked = text.find("without fixed GPU frequencies") != npos;
  Lines lines(text);
  while (const std::optional<std::string_view> line = lines.next()) {
    if (line->find("==") == npos) continue;
    if (const auto error = after(*line, "==ERROR==")) {
      keep(messages.errors, explain(*error));
    } else if (const auto warning = after(*line, "==WARNING==")) {
      if (after(*warning, "unmodified GPU clocks")) {
        messages.clocks_unlocked = true;
      } else {
        keep(messages.warnings, "ncu warned: " + plain(*warning));
      }
    } else if (const auto progress = after(*line, "==PROF==")) {
      if (announces_launch(*progress)) ++messages.launches_profiled;
      if (starts_ignoring_case(*progress, "Report: ")) {
        messages.report = plain(progress->substr(8));
      }
    } else {
      continue;
    }
    messages.any = true;
  }
  return messages;
}

}  // namespace ridgeline::evidence::ncu
