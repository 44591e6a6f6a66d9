// `ridgeline analyze`: verdicts from profiler output, compiler logs and binaries.
#include <cstdint>
#include <memory>
#include <vector>

#include "cli/amount_option.hpp"
#include "cli/commands.hpp"
#include "cli/evidence_input.hpp"
#include "cli/number_option.hpp"
#include "cli/report_output.hpp"
#include "core/fail.hpp"
#include "evidence/paper/units.hpp"
#include "evidence/report/analysis_report.hpp"

namespace ridgeline::cli {
namespace {

using evidence::KernelAnalysis;

struct AnalyzeFlags {
  EvidenceInput input;
  evidence::Job job;
  std::int64_t top = 5;
  bool all_evidence = false;
  ReportOutput output;
};

void analyze(const AnalyzeFlags& options) {
  require(options.top >= 0, "--top cannot be negative");
  options.output.check(options.input.files);
  evidence::Analysis analysis =
      options.input.analyze([&](const KernelAnalysis&) { return options.job; });
  std::vector<KernelAnalysis>& kernels = analysis.kernels;
  if (const auto& pattern = options.input.kernel) {
    const std::size_t all = kernels.size();
    const std::string first = kernels.front().short_name;
    std::erase_if(kernels, [&](const KernelAnalysis& kernel) { return !pattern->matches(kernel); });
    require(!kernels.empty(), "--kernel ", io::excerpt(pattern->text()),
            " matches no kernel; the files have ", all, ", such as ", io::excerpt(first));
  } else {
    require(kernels.size() == 1 || !(options.job.flops || options.job.bytes),
            "--flops and --bytes are the job of one launch: say with --kernel which of the ",
            kernels.size(), " kernels do it");
  }
  const report::Detail detail{static_cast<std::size_t>(options.top), options.all_evidence};
  options.output.write([&] { return report::analysis_json(analysis); },
                       [&] { return report::analysis_document(analysis, detail); });
}

}  // namespace

void add_analyze_command(CLI::App& app) {
  const auto options = std::make_shared<AnalyzeFlags>();
  CLI::App& command =
      *app.add_subcommand("analyze", "Verdicts from profiler output, compiler logs or binaries");
  options->input.add_options(command);
  add_amount(command, "--flops", options->job.flops, evidence::parse_flops,
             "The operations that one launch has to do, such as 60GFLOP");
  add_amount(command, "--bytes", options->job.bytes, evidence::parse_bytes,
             "The least DRAM traffic that one launch needs, such as 39MB");
  add_number<std::int64_t>(command, "--top", options->top,
                           "How many kernels get a section, or in HTML an open one (default 5)");
  command.add_flag("--all-evidence", options->all_evidence,
                   "Cite every metric behind a verdict, and not only the first");
  options->output.add_options(command);
  command.callback([options] { analyze(*options); });
}

}  // namespace ridgeline::cli
