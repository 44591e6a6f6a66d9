#include "measure/gemm/bench.hpp"

#include <fmt/format.h>

#include "kernels/gemm/product.hpp"
#include "measure/gemm/plugin_peers.hpp"
#include "measure/gemm/problem.hpp"
#include "measure/peers/dense.hpp"

namespace ridgeline::measure {
namespace {

constexpr evidence::Product kGemmOnGpu = {4096, 4096, 4096};
constexpr evidence::Product kGemmOnCpu = {256, 256, 256};

void require_fits(Backend backend, const evidence::Product& shape, DType in, DType out) {
  const auto m = static_cast<double>(shape.m);
  const auto n = static_cast<double>(shape.n);
  const auto k = static_cast<double>(shape.k);
  require_memory(
      backend,
      Matrix::most_bytes(in, m, k) + Matrix::most_bytes(in, k, n) +
          Matrix::most_bytes(out, m + 1, n) + dense_reference_bytes(backend, m, n, k),
      fmt::format("checking a product with m = {}, n = {}, k = {}", shape.m, shape.n, shape.k));
}

}  // namespace

BenchReport bench_gemm(const GemmRequest& request) {
  BenchReport report = begin_report("gemm", request);
  const Backend backend = report.placement.backend;
  const evidence::Product shape = request.sizes.settle(kGemmOnGpu, kGemmOnCpu, report);
  report.parameters.insert(report.parameters.end(), {{"a_by", lines_of(request.a_order)},
                                                     {"b_by", lines_of(request.b_order)},
                                                     {"bias", request.bias},
                                                     {"unpadded", request.unpadded}});
  require_fits(backend, shape, request.type, report.out_type);
  const auto plugged = request.plugin ? load_plugin(*request.plugin) : std::span<PluginPeer>();

  const bool padded = !request.unpadded;
  NormalMatrices normal(backend, request.seed);
  GemmProblem problem = {normal.draw(request.type, shape.m, shape.k, {request.a_order, padded}),
                         normal.draw(request.type, shape.k, shape.n, {request.b_order, padded}),
                         Matrix(backend, report.out_type, shape.m, shape.n, {.padded = padded})};
  const Matrix bias = normal.draw(report.out_type, 1, shape.n);
  if (request.bias) problem.bias = bias.vector();
  problem.compute_reference(backend);

  const MatrixView& a = problem.a.view();
  const MatrixView& b = problem.b.view();
  const MatrixView& c = problem.c.view();
  const auto args = [&](Stream stream) -> GemmArgs {
    return {.stream = stream,
            .bias = problem.bias,
            .backend = backend,
            .force_portable = request.portable};
  };
  const Ours ours = {
      dense::routes(a, b, c, args(nullptr)),
      [&](const Route& route, Stream stream) { dense::gemm_by(route, a, b, c, args(stream)); },
      problem.reference.check(c, Rounding::once),
      evidence::gemm_work(shape, paper_types(a.type, c.type))};

  std::vector<Entrant> peers;
  if constexpr (RIDGELINE_CUDA) {
    if (backend == Backend::cuda) {
      peers.push_back(entrant_for("cublaslt", ours.work, [&] { return cublaslt(problem); }));
    }
  }
  for (const PluginPeer& peer : plugged) peers.push_back(plugin_entrant(peer, backend, problem));
  race_routes(request, ours, peers, report);
  return report;
}

}  // namespace ridgeline::measure
