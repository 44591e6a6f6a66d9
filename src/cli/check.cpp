// `ridgeline check`: gates CI on the verdicts.
#include <filesystem>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/check_report.hpp"
#include "cli/commands.hpp"
#include "cli/evidence_input.hpp"
#include "cli/report_output.hpp"
#include "core/fail.hpp"
#include "evidence/gate/gate.hpp"
#include "evidence/gate/record.hpp"
#include "io/input.hpp"
#include "io/output_file.hpp"

namespace ridgeline::cli {
namespace {

using evidence::Analysis;
using evidence::Outcome;
using evidence::Policy;

struct CheckFlags {
  EvidenceInput input;
  std::vector<std::string> requirements;
  std::optional<std::string> policy;
  std::optional<std::string> write_policy;
  ReportOutput output;
};

Policy policy_of(const CheckFlags& options) {
  Policy policy = options.policy ? evidence::read_policy(*options.policy) : Policy();
  evidence::Rule rule;
  for (const std::string& name : options.requirements) {
    rule.checks.push_back(evidence::requirement_named(name));
  }
  if (!rule.checks.empty()) policy.rules.push_back(std::move(rule));
  return policy;
}

void check(const CheckFlags& options) {
  require(options.policy || !options.requirements.empty(),
          "say what to check with --require or --policy, or start one with --write-policy");
  std::vector<std::string> inputs = options.input.files;
  if (options.policy) inputs.push_back(*options.policy);
  options.output.check(inputs);
  Policy policy = policy_of(options);
  const Analysis analysis =
      options.input.analyze([&](const auto& kernel) { return declared_job(policy, kernel); });
  respell_names(policy, analysis);
  const evidence::Gate gate = apply_policy(policy, analysis, options.input.kernel);
  options.output.write([&] { return check_json(gate, analysis); },
                       [&] { return check_document(gate, analysis); });
  if (gate.outcome == Outcome::pass) return;
  throw CLI::RuntimeError(gate.outcome == Outcome::fail ? kFailed : kCannotTell);
}

/// `--write-policy *.csv` would take the first capture for the output.
void refuse_to_replace_other_files(const std::string& path) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent) || std::filesystem::is_empty(path)) return;
  io::at_place("--write-policy replaces only a policy", [&] { evidence::read_policy(path); });
}

[[noreturn]] void write_nothing(const std::string& why) {
  std::cerr << "ridgeline: no policy was written: " << report::printable(why) << '\n';
  throw CLI::RuntimeError(kCannotTell);
}

void write_policy(const CheckFlags& options, const std::string& path) {
  const io::OutputFile output(path);
  for (const std::string& input : options.input.files) {
    require(!output.is_file(input), "the policy ", path, " would replace the input ", input);
  }
  if (!output.is_stdout()) refuse_to_replace_other_files(path);
  const Analysis analysis = options.input.analyze();
  for (const std::string& warning : analysis.warnings) {
    std::cerr << "ridgeline: warning: " << report::printable(warning) << '\n';
  }
  for (const evidence::SourceFile& source : analysis.sources) {
    if (source.incomplete) write_nothing(source.file + " may be missing kernels");
  }
  const evidence::RecordedPolicy policy = record_policy(analysis, options.input.kernel);
  if (policy.rules == 0) {
    write_nothing(policy.skipped == 0 ? "--kernel matches no kernel"
                                      : "the files show nothing that a rule could keep");
  }
  output.write(policy.toml);
  std::cerr << "ridgeline: wrote " << policy.rules << (policy.rules == 1 ? " rule" : " rules");
  if (policy.skipped > 0) {
    std::cerr << "; too little is known of " << policy.skipped << " of the "
              << policy.kernels + policy.skipped << " kernels for one";
  }
  std::cerr << '\n';
}

std::string list_requirements() {
  std::string names;
  for (const evidence::Check& check : evidence::requirements()) {
    names += (names.empty() ? "Requirements: " : ", ") + check.name;
  }
  return report::write(
      {"",
       {report::Paragraph{names},
        report::Paragraph{
            "Exit status: 0 passed, 1 failed, 2 bad usage or input, 3 cannot tell."}}},
      report::Format::text);
}

}  // namespace

void add_check_command(CLI::App& app) {
  const auto options = std::make_shared<CheckFlags>();
  CLI::App& command = *app.add_subcommand("check", "Gate CI on the verdicts about kernels");
  command.footer(list_requirements());
  options->input.add_options(command);
  auto* require = command
                      .add_option("--require", options->requirements,
                                  "What every kernel must meet, such as tensor-cores,no-spills")
                      ->type_name("LIST")
                      ->delimiter(',')
                      ->allow_extra_args(false);
  auto* policy = command.add_option("--policy", options->policy, "Rules and waivers, in TOML")
                     ->type_name("FILE");
  options->output.add_options(command);
  command
      .add_option("--write-policy", options->write_policy,
                  "Instead of checking, record what holds today as a policy")
      ->type_name("FILE")
      ->excludes(require, policy, command.get_option("--format"), command.get_option("-o"));
  command.callback([options] {
    if (options->write_policy) return write_policy(*options, *options->write_policy);
    check(*options);
  });
}

}  // namespace ridgeline::cli
