// `ridgeline roofline`: the floor, the bound and the headroom on paper.
#include "evidence/paper/roofline.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/amount_option.hpp"
#include "cli/choice_option.hpp"
#include "cli/commands.hpp"
#include "cli/number_option.hpp"
#include "cli/report_output.hpp"
#include "cli/roofline_report.hpp"
#include "core/fail.hpp"
#include "evidence/paper/units.hpp"
#include "io/input.hpp"
#include "measure/device/report.hpp"

namespace ridgeline::cli {
namespace {

using evidence::Dtype;
using evidence::MeasuredCeilings;
using evidence::Types;
using evidence::Work;

struct RooflineFlags;

struct Operation {
  std::string name;
  std::vector<std::string> needs;
  std::vector<std::string> takes;
  Work (*work)(const RooflineFlags&, const Types&) = nullptr;
};

struct RooflineFlags {
  std::optional<std::string> gpu;
  std::optional<std::string> ceilings;
  Dtype dtype;
  std::optional<Dtype> out_dtype;
  std::optional<Dtype> x_dtype;
  const Operation* operation = nullptr;
  Work declared;
  evidence::Product shape{.m = 1};
  evidence::Sparsity sparsity;
  evidence::Convolution convolution;
  std::optional<double> l2_bytes_per_second;
  std::optional<double> time_ns;
  bool no_tensor_cores = false;
  ReportOutput output;
};

template <bool Dual>
Work nvfp4(const RooflineFlags& o, const Types& /*types*/) {
  const Dtype out = o.out_dtype.value_or(o.x_dtype.value_or(evidence::dtype_named("fp16")));
  return nvfp4_work(o.shape, {Dual, o.x_dtype}, out);
}

const std::vector<Operation>& operations() {
  static const std::vector<Operation> table = {
      {"spmm",
       {"--m", "--n", "--k"},
       {"--block", "--density", "--tile", "--l2-bandwidth"},
       [](const RooflineFlags& o, const Types& types) {
         return spmm_work(o.shape, o.sparsity, types);
       }},
      {"gemm",
       {"--m", "--n", "--k"},
       {},
       [](const RooflineFlags& o, const Types& types) { return gemm_work(o.shape, types); }},
      {"nvfp4-dual", {"--m", "--n", "--k"}, {"--x-dtype"}, nvfp4<true>},
      {"nvfp4-single", {"--m", "--n", "--k"}, {"--x-dtype"}, nvfp4<false>},
      {"conv2d",
       {"--height", "--width", "--channels", "--filters"},
       {"--batch", "--filter-size", "--stride", "--padding", "--dilation"},
       [](const RooflineFlags& o, const Types& types) {
         return conv2d_work(o.convolution, types);
       }},
      {"rmsnorm",
       {"--m", "--n"},
       {},
       [](const RooflineFlags& o, const Types& types) {
         return rmsnorm_work(o.shape.m, o.shape.n, types);
       }},
      {"sum",
       {"--n"},
       {"--m"},
       [](const RooflineFlags& o, const Types& types) {
         return sum_work(o.shape.m, o.shape.n, types);
       }},
      {"add", {"--n"}, {"--m"}, [](const RooflineFlags& o, const Types& types) {
         return add_work(o.shape.m, o.shape.n, types);
       }}};
  return table;
}

constexpr const char* kSizes = "Sizes";

/// A size that is ignored would give a right-looking answer to another question.
void check_sizes(const CLI::App& command, const Operation* operation) {
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group() != kSizes) continue;
    const std::string name = option->get_name();
    if (operation == nullptr) {
      require(option->empty(), name, " needs --op");
    } else if (std::ranges::count(operation->needs, name) > 0) {
      require(!option->empty(), "--op ", operation->name, " needs ",
              fmt::to_string(fmt::join(operation->needs, ", ")), ", and ", name, " is missing");
    } else {
      require(option->empty() || std::ranges::count(operation->takes, name) > 0, "--op ",
              operation->name, " takes no ", name, ": it needs ",
              fmt::to_string(fmt::join(operation->needs, ", ")));
    }
  }
}

Work work_of(const CLI::App& command, const RooflineFlags& options) {
  check_sizes(command, options.operation);
  if (options.operation == nullptr) {
    require(command.count("--flops") > 0 && command.count("--bytes") > 0,
            "give --flops and --bytes, or --op and its sizes");
    return options.declared;
  }
  require(options.sparsity.density >= 1e-12 && options.sparsity.density <= 1,
          "--density is the share of blocks that are stored: above 0, and at most 1");
  const Dtype out = options.out_dtype.value_or(evidence::dtype_named(options.dtype.output));
  return options.operation->work(options, {options.dtype, out});
}

/// For a GPU that is not in the table, it refers to `ceilings`.
evidence::Gpu gpu_of(const RooflineFlags& options,
                     const std::optional<MeasuredCeilings>& ceilings) {
  if (!ceilings) {
    require(options.gpu.has_value(), "give --gpu or --ceilings");
    return evidence::gpu_named(*options.gpu);
  }
  evidence::Gpu measured = evidence::gpu_of(*ceilings);
  require(!options.gpu || evidence::gpu_named(*options.gpu).name == measured.name,
          "the ceilings are of another GPU, ", io::excerpt(ceilings->gpu), ": leave out --gpu");
  return measured;
}

void run(const CLI::App& command, const RooflineFlags& options) {
  std::optional<MeasuredCeilings> ceilings;
  if (options.ceilings) {
    options.output.check({&*options.ceilings, 1});
    ceilings = measure::device::read_ceilings(*options.ceilings);
  }
  const evidence::Gpu gpu = gpu_of(options, ceilings);
  const bool has_datasheet = !gpu.device_names.empty();
  evidence::RooflineRequest request{.gpu = &gpu,
                                    .dtype = options.dtype.name,
                                    .work = work_of(command, options),
                                    .allow_tensor_cores = !options.no_tensor_cores,
                                    .l2_bytes_per_second = options.l2_bytes_per_second};
  // Only a datasheet can make a time impossible.
  if (has_datasheet) request.time_ns = options.time_ns;
  require(has_datasheet || (request.work.is_product && request.allow_tensor_cores),
          io::excerpt(gpu.name),
          " is not in the table of GPUs, so only its tensor cores' peak is known");
  if (ceilings && !request.l2_bytes_per_second) {
    request.l2_bytes_per_second = ceilings->l2_bytes_per_second;
  }
  RooflineReport found{.roofs = evidence::roofline(request),
                       .measured = std::nullopt,
                       .op = options.operation != nullptr ? options.operation->name : "",
                       .has_datasheet = has_datasheet};
  if (ceilings) found.measured = evidence::measured_roofs(found.roofs, *ceilings, options.time_ns);
  options.output.write([&] { return roofline_json(found); },
                       [&] { return roofline_document(found); });
}

void add_sizes(CLI::App& command, RooflineFlags& options) {
  const auto size = [&](const std::string& name, std::int64_t& target, const std::string& help,
                        Zero zero = Zero::refused) {
    const int least = zero == Zero::allowed ? 0 : 1;
    add_number<std::int64_t>(command, name, target, help)
        ->group(kSizes)
        ->each([name, least](const std::string& text) {
          const bool is_zero = text.find_first_not_of('0') == std::string::npos;
          require(!text.starts_with('-') && (!is_zero || least == 0), name, " must be at least ",
                  least);
        });
  };
  size("--m", options.shape.m, "Rows of the result");
  size("--n", options.shape.n, "Columns of the result; for sum and add, elements in a row");
  size("--k", options.shape.k, "The inner size of a product");
  size("--block", options.sparsity.block, "spmm: the side of a block (default 64)");
  add_number<double>(command, "--density", options.sparsity.density,
                     "spmm: the share of blocks that are stored (default 0.25)")
      ->group(kSizes);
  size("--tile", options.sparsity.tile, "spmm: the dense tile's width, for L2 (default 256)");
  add_amount(command, "--l2-bandwidth", options.l2_bytes_per_second,
             evidence::parse_bytes_per_second, "spmm: as measured, such as 8.5TB/s")
      ->group(kSizes);
  add_choice<std::optional<Dtype>>(command, "--x-dtype", options.x_dtype,
                                   {{"nvfp4", std::nullopt},
                                    {"fp16", evidence::dtype_named("fp16")},
                                    {"bf16", evidence::dtype_named("bf16")}},
                                   "nvfp4-dual and nvfp4-single: how x is stored (default nvfp4)")
      ->group(kSizes);
  evidence::Convolution& convolution = options.convolution;
  size("--batch", convolution.batch, "conv2d: images (default 1)");
  size("--height", convolution.height, "conv2d: of an input image");
  size("--width", convolution.width, "conv2d: of an input image");
  size("--channels", convolution.channels, "conv2d: of the input");
  size("--filters", convolution.filters, "conv2d: channels of the output");
  size("--filter-size", convolution.filter_size, "conv2d: the side of a filter (default 3)");
  size("--stride", convolution.stride, "conv2d (default 1)");
  size("--padding", convolution.padding, "conv2d: on each side (default 0)", Zero::allowed);
  size("--dilation", convolution.dilation, "conv2d: the step between a filter's taps (default 1)");
}

std::string list_gpus() {
  std::vector<std::string> names;
  for (const evidence::Gpu& gpu : evidence::gpus()) {
    names.push_back(gpu.alias.empty() ? std::string(gpu.name)
                                      : fmt::format("{} (or {})", gpu.name, gpu.alias));
  }
  return report::write({"", {report::Paragraph{fmt::format("GPUs: {}", fmt::join(names, ", "))}}},
                       report::Format::text);
}

}  // namespace

void add_roofline_command(CLI::App& app) {
  const auto options = std::make_shared<RooflineFlags>();
  CLI::App& command =
      *app.add_subcommand("roofline", "The floor, bound and headroom on paper, from dense peaks");
  command.footer(list_gpus());

  std::vector<std::pair<std::string, Dtype>> outputs;
  outputs.reserve(evidence::kDtypes.size());
  for (const Dtype& dtype : evidence::kDtypes) outputs.emplace_back(dtype.name, dtype);
  auto inputs = outputs;
  std::erase_if(inputs, [](const auto& input) { return input.first == "int32"; });
  std::vector<std::pair<std::string, const Operation*>> named;
  for (const Operation& operation : operations()) named.emplace_back(operation.name, &operation);

  command.add_option("--gpu", options->gpu, "One of the GPUs below")->type_name("NAME");
  command
      .add_option(
          "--ceilings", options->ceilings,
          "From `ridgeline device --format json`: names the GPU, and adds its measured roofs")
      ->type_name("FILE");
  add_choice(command, "--dtype", options->dtype, inputs,
             "The type of the arithmetic and its inputs")
      ->required();
  auto* op = add_choice(command, "--op", options->operation, named, "Count this operation's work");
  add_amount(command, "--flops", options->declared.flops, evidence::parse_flops,
             "Operations to do, such as 60GFLOP", Zero::allowed)
      ->excludes(op);
  add_amount(command, "--bytes", options->declared.bytes, evidence::parse_bytes,
             "Bytes to move to and from DRAM, such as 39MB")
      ->excludes(op);
  add_amount(command, "--time", options->time_ns, evidence::parse_nanoseconds,
             "A measured time to hold against the floor, such as 12.5us");
  add_choice(command, "--out-dtype", options->out_dtype, outputs,
             "The type of the result (default: as --dtype; fp16 from fp8 and fp4)")
      ->needs(op);
  command.add_flag("--no-tensor-cores", options->no_tensor_cores, "Use the CUDA cores' peak");
  options->output.add_options(command);
  add_sizes(command, *options);
  command.callback([options, &command] { run(command, *options); });
}

}  // namespace ridgeline::cli
