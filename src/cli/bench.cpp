// `ridgeline bench`: the options of each operation.
#include "measure/conv2d/bench.hpp"

#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/bench_report.hpp"
#include "cli/choice_option.hpp"
#include "cli/commands.hpp"
#include "cli/number_option.hpp"
#include "cli/report_output.hpp"
#include "core/fail.hpp"
#include "matrix_io/sparse_matrix.hpp"
#include "measure/gemm/bench.hpp"
#include "measure/nvfp4/bench.hpp"
#include "measure/spmm/bench.hpp"
#include "measure/streaming/bench.hpp"

namespace ridgeline::cli {
namespace {

using measure::BenchReport;
using measure::BenchRequest;
using std::int64_t;

template <class Request>
struct BenchFlags {
  Request request;
  std::optional<std::string> file;  ///< The one input that an operation may take.
  ReportOutput output;

  void check_output() const {
    output.check(file ? std::vector{*file} : std::vector<std::string>());
  }
};

void exit_if_wrong(const BenchReport& report) {
  const measure::Result* const failure = report.failure();
  if (failure == nullptr) return;
  std::cerr << "ridgeline: the result of " << failure->name
            << " failed its check: " << failure->reason << '\n';
  throw CLI::RuntimeError(kFailed);
}

void add_dtype(CLI::App& op, BenchRequest& request) {
  add_choice<DType>(op, "--dtype", request.type, {{"fp16", DType::fp16}, {"bf16", DType::bf16}},
                    "The type of the inputs (default fp16)");
}

void add_product_options(CLI::App& op, BenchRequest& request) {
  add_choice<DType>(op, "--out-dtype", request.out_type,
                    {{"fp16", DType::fp16}, {"bf16", DType::bf16}, {"fp32", DType::fp32}},
                    "The type of the result (default: as --dtype)");
  op.add_flag("--portable", request.portable, "Run the mma.sync kernel even on Hopper");
}

void add_shared(CLI::App& op, BenchRequest& request, ReportOutput& output) {
  add_choice<Backend>(
      op, "--backend", request.backend,
      {{"auto", Backend::automatic}, {"cuda", Backend::cuda}, {"cpu", Backend::cpu}},
      "auto, the default, is the GPU if there is one");
  op.add_flag("--sustained", request.sustained, "Also time each contender under a long load");
  add_number<std::uint64_t>(op, "--seed", request.seed, "For the random inputs (default 0)");
  output.add_options(op);
}

/// Ends the options of an operation that has routes and the usual report, and has `op` run it.
template <class Request, class Bench>
void finish(CLI::App& op, const std::shared_ptr<BenchFlags<Request>>& options, Bench bench) {
  op.add_flag("--sweep", options->request.sweep, "Also time our other kernels and launch shapes");
  add_shared(op, options->request, options->output);
  op.callback([options, bench] {
    options->check_output();
    const BenchReport report = bench(options->request);
    options->output.write([&] { return bench_json(report); },
                          [&] { return bench_document(report); });
    exit_if_wrong(report);
  });
}

void run_spmm(const BenchFlags<measure::SpmmRequest>& options) {
  options.check_output();
  measure::SpmmRequest request = options.request;
  io::SparseMatrix matrix;
  if (options.file) {
    matrix = io::read_sparse(*options.file);
    if (matrix.warning) std::cerr << "ridgeline: warning: " << *matrix.warning << '\n';
    request.pattern = matrix.view();
  }
  const measure::SpmmReport report = measure::bench_spmm(request);
  options.output.write([&] { return spmm_json(report, options.file); },
                       [&] { return spmm_document(report, options.file); });
  exit_if_wrong(report);
}

void add_spmm(CLI::App& bench) {
  const auto options = std::make_shared<BenchFlags<measure::SpmmRequest>>();
  measure::SpmmRequest& request = options->request;
  CLI::App& op = *bench.add_subcommand("spmm", "C = A B, with A block-sparse");
  op.footer("Sizes default to 8192 on the GPU, and to 1024 on the CPU or with --matrix.");

  auto* m = add_number<int64_t>(op, "--m", request.m, "Rows of A and C");
  add_number<int64_t>(op, "--n", request.n, "Columns of B and C");
  auto* k = add_number<int64_t>(op, "--k", request.k, "Columns of A, rows of B");
  add_number<int>(op, "--block", request.block,
                  "16, 32, 64 or 128 (default 64; with --matrix, all are tried)");
  auto* density = add_number<double>(op, "--density", request.density,
                                     "The chance that a block is stored (default 0.25)");
  op.add_option("--matrix", options->file, "Take A's pattern from a .mtx, .npz or .npy file")
      ->type_name("FILE")
      ->excludes(m, k, density);
  add_dtype(op, request);
  add_product_options(op, request);
  add_shared(op, request, options->output);
  op.callback([options] { run_spmm(*options); });
}

void add_gemm(CLI::App& bench) {
  using measure::Order;
  const auto options = std::make_shared<BenchFlags<measure::GemmRequest>>();
  measure::GemmRequest& request = options->request;
  CLI::App& op = *bench.add_subcommand("gemm", "C = A B + bias, dense");
  op.footer("Sizes default to 4096 on the GPU, and to 256 on the CPU. C is by rows.");

  add_number<int64_t>(op, "--m", request.sizes.m, "Rows of A and C");
  add_number<int64_t>(op, "--n", request.sizes.n, "Columns of B and C");
  add_number<int64_t>(op, "--k", request.sizes.k, "Columns of A, rows of B");
  const std::vector<std::pair<std::string, Order>> orders = {{"rows", Order::row_major},
                                                             {"columns", Order::col_major}};
  add_choice(op, "--a-by", request.a_order, orders, "How A is stored (default rows)");
  add_choice(op, "--b-by", request.b_order, orders, "How B is stored (default columns)");
  op.add_flag("--bias", request.bias, "Add a value to each column of C");
  op.add_flag("--unpadded", request.unpadded, "Do not pad rows and columns to 16 bytes");
  op.add_option("--plugin", options->file, "A shared library of further peers")->type_name("FILE");
  add_dtype(op, request);
  add_product_options(op, request);
  finish(op, options, [&plugin = options->file](measure::GemmRequest given) {
    given.plugin = plugin;
    return bench_gemm(given);
  });
}

void add_nvfp4(CLI::App& bench) {
  const auto options = std::make_shared<BenchFlags<measure::Nvfp4Request>>();
  measure::Nvfp4Request& request = options->request;
  CLI::App& op = *bench.add_subcommand("nvfp4", "y = silu(x gate') * (x up'), with NVFP4 weights");
  op.footer(
      "m, n and k default to 512, 4096 and 7168 on the GPU, and to 16, 512 and 1024 on the CPU.");

  add_number<int64_t>(op, "--m", request.sizes.m, "Tokens: rows of x and y");
  add_number<int64_t>(op, "--n", request.sizes.n, "Rows of each weight, columns of y");
  add_number<int64_t>(op, "--k", request.sizes.k, "Columns of x and the weights: a multiple of 16");
  op.add_flag("--single", request.single, "One product, y = x w', with no activation");
  add_choice<std::optional<DType>>(
      op, "--dtype", request.x_type,
      {{"nvfp4", std::nullopt}, {"fp16", DType::fp16}, {"bf16", DType::bf16}},
      "The type of x (default nvfp4, for which y is fp16)");
  add_product_options(op, request);
  finish(op, options, measure::bench_nvfp4);
}

void add_conv2d(CLI::App& bench) {
  const auto options = std::make_shared<BenchFlags<measure::Conv2dRequest>>();
  measure::Conv2dRequest& request = options->request;
  CLI::App& op = *bench.add_subcommand("conv2d", "A convolution of NHWC images");
  op.footer("Batch and channels default to 128 on the GPU, and to 4 and 32 on the CPU.");

  add_number<int64_t>(op, "--batch", request.batch, "Images");
  add_number<int64_t>(op, "--height", request.height, "Of an input image (default 28)");
  add_number<int64_t>(op, "--width", request.width, "Of an input image (default: the height)");
  add_number<int64_t>(op, "--channels", request.channels, "Of the input");
  add_number<int64_t>(op, "--filters", request.filters, "Output channels (default: --channels)");
  add_number<int64_t>(op, "--filter-size", request.filter_size, "The side of a filter (default 3)");
  add_number<int64_t>(op, "--stride", request.stride, "The step between outputs (default 1)");
  add_number<int64_t>(op, "--padding", request.padding, "Zeros on each side (default 0)");
  add_number<int64_t>(op, "--dilation", request.dilation, "The step between taps (default 1)");
  op.add_flag("--bias", request.bias, "Add a value to each output channel");
  add_dtype(op, request);
  add_product_options(op, request);
  finish(op, options, measure::bench_conv2d);
}

void add_streaming_options(CLI::App& op, measure::StreamingRequest& request) {
  add_number<int64_t>(op, "--m", request.m, "Rows");
  add_number<int64_t>(op, "--n", request.n, "Columns");
  op.add_flag("--unpadded", request.unpadded, "Do not pad rows to 16 bytes");
  add_choice<DType>(op, "--dtype", request.type,
                    {{"fp16", DType::fp16}, {"bf16", DType::bf16}, {"fp32", DType::fp32}},
                    "The type of the inputs (default fp16)");
}

void add_rmsnorm(CLI::App& bench) {
  const auto options = std::make_shared<BenchFlags<measure::RmsNormRequest>>();
  CLI::App& op = *bench.add_subcommand("rmsnorm", "Each row over its root mean square, weighed");
  op.footer("m and n default to 32768 and 8192 on the GPU, and to 256 and 1024 on the CPU.");
  add_streaming_options(op, options->request);
  op.add_flag("--residual", options->request.residual, "The form that first adds a residual");
  op.add_flag("--backward", options->request.backward, "The gradients of x and the weight");
  finish(op, options, measure::bench_rmsnorm);
}

void add_sum(CLI::App& bench) {
  const auto options = std::make_shared<BenchFlags<measure::SumRequest>>();
  CLI::App& op = *bench.add_subcommand("sum", "The sum of an array or of each row, in fp32");
  op.footer(
      "m defaults to 1 or, with --by-rows, to 32768 on the GPU and 1024 on the CPU. The default n "
      "makes 2^28 and 2^20 elements.");
  add_streaming_options(op, options->request);
  op.add_flag("--by-rows", options->request.by_rows, "A sum for each row");
  finish(op, options, measure::bench_sum);
}

void add_add(CLI::App& bench) {
  const auto options = std::make_shared<BenchFlags<measure::AddRequest>>();
  CLI::App& op = *bench.add_subcommand("add", "z = x + y");
  op.footer("m defaults to 1. The default n makes 2^28 elements on the GPU, and 2^20 on the CPU.");
  add_streaming_options(op, options->request);
  op.add_flag("--in-place", options->request.in_place, "z is x");
  finish(op, options, measure::bench_add);
}

}  // namespace

void add_bench_command(CLI::App& app) {
  CLI::App* bench =
      app.add_subcommand("bench", "Check an operation, then time it beside its peers");
  for (const auto add :
       {add_spmm, add_gemm, add_nvfp4, add_conv2d, add_rmsnorm, add_sum, add_add}) {
    add(*bench);
  }
  std::string names;
  for (const CLI::App* op : bench->get_subcommands({})) {
    names += (names.empty() ? "" : ", ") + op->get_name();
  }
  // With a minimum of 1, CLI11 would report a mistyped operation as a missing one.
  bench->require_subcommand(0, 1);
  bench->callback([bench, names] {
    require(!bench->get_subcommands().empty(), "bench needs an operation: ", names);
  });
}

}  // namespace ridgeline::cli
