#include "measure/nvfp4/bench.hpp"

#include "core/fail.hpp"
#include "kernels/nvfp4/product.hpp"
#include "measure/nvfp4/problem.hpp"
#include "measure/peers/dense.hpp"

namespace ridgeline::measure {
namespace {

constexpr evidence::Product kNvfp4OnGpu = {512, 4096, 7168};
constexpr evidence::Product kNvfp4OnCpu = {16, 512, 1024};

}  // namespace

BenchReport bench_nvfp4(const Nvfp4Request& request) {
  BenchReport report = begin_report("nvfp4", request);
  const Backend backend = report.placement.backend;
  report.type = request.x_type ? name_of(*request.x_type) : "nvfp4";
  report.out_type = request.out_type.value_or(request.x_type.value_or(DType::fp16));
  const Nvfp4Case sizes = {request.sizes.settle(kNvfp4OnGpu, kNvfp4OnCpu, report), !request.single,
                           request.x_type, report.out_type};
  evidence::Nvfp4Product counted = {.dual = sizes.dual};
  if (sizes.x_type) counted.x = evidence::dtype_named(report.type);
  report.parameters.emplace_back("single", request.single);
  require(sizes.shape.k % 16 == 0, "k is ", sizes.shape.k,
          ", and must be a multiple of 16, which is how many NVFP4 values share a scale");
  Nvfp4Problem::require_fits(backend, sizes);

  const Nvfp4Problem problem(backend, sizes, request.seed);
  std::vector<nvfp4::Weights> weights;
  weights.reserve(problem.weights.size());
  for (const Quantized& each : problem.weights) {
    weights.emplace_back(each.view(), nvfp4::WeightsOptions{.backend = backend});
  }
  const nvfp4::Weights& w = weights.front();
  const nvfp4::Weights* const up = sizes.dual ? &weights.back() : nullptr;
  const fp4::Tokens x = problem.quantized_x ? fp4::Tokens(problem.quantized_x->view())
                                            : fp4::Tokens(ConstMatrixView(problem.x.view()));
  const MatrixView& y = problem.y.view();
  const std::size_t scratch_bytes = sizes.x_type ? 0 : w.workspace_bytes(y.rows);
  const Memory scratch(backend, scratch_bytes);
  const auto args = [&](Stream stream) -> nvfp4::ProductArgs {
    return {stream, {scratch.data(), scratch_bytes}, request.portable};
  };
  const Ours ours = {fp4::routes(x, w, up, y, args(nullptr)),
                     [&](const Route& route, Stream stream) {
                       fp4::multiply_by(route, x, w, up, y, args(stream));
                     },
                     problem.reference.check(y, Rounding::once),
                     nvfp4_work(sizes.shape, counted, evidence::dtype_named(name_of(y.type)))};

  std::vector<Entrant> peers;
  if constexpr (RIDGELINE_CUDA) {
    if (backend == Backend::cuda) peers = {bare_peer(problem, false), bare_peer(problem, true)};
  }
  race_routes(request, ours, peers, report);
  return report;
}

}  // namespace ridgeline::measure
