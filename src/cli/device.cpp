// `ridgeline device`: the GPU's measured ceilings.
#include <iostream>
#include <memory>

#include "cli/commands.hpp"
#include "cli/report_output.hpp"
#include "measure/device/report.hpp"

namespace ridgeline::cli {
namespace {

namespace device = measure::device;

void run(const ReportOutput& output) {
  output.check({});
  const device::Survey survey = device::survey_gpu();
  output.write([&] { return survey_json(survey); }, [&] { return survey_document(survey); });
  bool failed = false;
  for (const device::Figure& figure : survey.figures) {
    if (!figure.failed()) continue;
    std::cerr << "ridgeline: " << figure.ceiling.title << " is " << name_of(figure.standing)
              << '\n';
    failed = true;
  }
  if (failed) throw CLI::RuntimeError(kFailed);
}

}  // namespace

void add_device_command(CLI::App& app) {
  const auto output = std::make_shared<ReportOutput>();
  CLI::App& command =
      *app.add_subcommand("device", "Measure the GPU's DRAM, L2, tensor and transfer ceilings");
  command.footer("CUDA_VISIBLE_DEVICES picks the GPU. `roofline --ceilings` takes the JSON.");
  output->add_options(command);
  command.callback([output] { run(*output); });
}

}  // namespace ridgeline::cli
