// `ridgeline compare`: regressions and their causes.
#include "evidence/compare/compare.hpp"

#include <array>
#include <iostream>
#include <memory>

#include "cli/commands.hpp"
#include "cli/number_option.hpp"
#include "cli/report_output.hpp"
#include "core/fail.hpp"
#include "evidence/compare/report.hpp"
#include "evidence/gate/pattern.hpp"
#include "io/input.hpp"

namespace ridgeline::cli {
namespace {

using evidence::Comparison;
using evidence::Recording;

struct CompareFlags {
  std::array<std::string, 2> files;
  std::optional<evidence::KernelPattern> kernel;
  evidence::CompareOptions compare;
  ReportOutput output;
};

/// Returns how many are left.
std::size_t narrow(Recording& recording, const evidence::KernelPattern& pattern) {
  std::size_t left = 0;
  for (evidence::Part& part : recording.parts) {
    if (!pattern.matches(part.name) || part.name.empty()) {
      std::erase_if(part.items,
                    [&](const evidence::Item& item) { return !pattern.matches(item.kernel); });
      part.transfers.clear();
    }
    left += part.items.size();
  }
  return left;
}

void compare(const CompareFlags& options) {
  const double least = options.compare.least_effect;
  require(least > 0 && least < 1,
          "--least-effect is a share above 0 and below 1, such as 0.05 for 5%");
  options.output.check(options.files);
  Recording baseline = evidence::read_recording(options.files[0]);
  Recording current = evidence::read_recording(options.files[1]);
  if (const auto& pattern = options.kernel) {
    require(narrow(baseline, *pattern) + narrow(current, *pattern) > 0, "--kernel ",
            io::excerpt(pattern->text()), " matches nothing on either side");
  }
  const Comparison comparison = evidence::compare(baseline, current, options.compare);
  options.output.write([&] { return report::comparison_json(comparison); },
                       [&] { return report::comparison_document(comparison); });
  if (comparison.outcome == Comparison::Outcome::regressed) throw CLI::RuntimeError(kFailed);
  if (comparison.outcome == Comparison::Outcome::no_regression) return;
  for (const std::string& obstacle : comparison.obstacles) {
    std::cerr << "ridgeline: cannot tell: " << report::printable(obstacle) << '\n';
  }
  if (comparison.changes.empty() || baseline.incomplete || current.incomplete) {
    if (!comparison.forced) std::cerr << "ridgeline: --force compares them all the same\n";
  }
  throw CLI::RuntimeError(kCannotTell);
}

}  // namespace

void add_compare_command(CLI::App& app) {
  const auto options = std::make_shared<CompareFlags>();
  CLI::App& command = *app.add_subcommand("compare", "Regressions and their causes");
  command.footer("Exits with 1 on a regression, and with 3 if the two cannot be compared.");
  command
      .add_option("baseline", options->files[0],
                  "What `analyze` reads, a run's folder, or JSON from ridgeline or NVBench")
      ->type_name("PATH")
      ->required();
  command.add_option("current", options->files[1], "The same, after the change")
      ->type_name("PATH")
      ->required();
  command
      .add_option_function<std::string>(
          "--kernel", [options](const std::string& regex) { options->kernel.emplace(regex); },
          "Only the kernels and benchmarks with this anywhere in their name")
      ->type_name("REGEX");
  add_number<double>(command, "--least-effect", options->compare.least_effect,
                     "The share by which a time must move to count (default 0.025)");
  command.add_flag("--force", options->compare.force,
                   "Compare runs from different GPUs, tools or clock modes, and incomplete ones");
  options->output.add_options(command);
  command.callback([options] { compare(*options); });
}

}  // namespace ridgeline::cli
