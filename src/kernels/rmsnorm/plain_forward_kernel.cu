// The forward pass of the usual call: rows of whole packs that one CTA holds, and a weight of their
// type or none. From a cold cache a small call waits mostly for instructions and parameters, so
// this is straight code, under half as long as the general kernel's.
#include "kernels/rmsnorm/calls.hpp"
#include "kernels/rmsnorm/forward.cuh"
#include "kernels/rmsnorm/plain.cuh"
#include "kernels/streaming/launch.hpp"

namespace ridgeline::rmsnorm {
namespace {

using namespace streaming;

struct Parameters {
  const Pack* x;
  const Pack* weight;
  Pack* y;
  int x_stride;
  int y_stride;
  unsigned rows;
  int packs;
  float eps;
  float inverse_cols;
  const Pack* residual;
  Pack* sum;
  int residual_stride;
  int sum_stride;
};

/// If `Narrow`, a team is part of a warp, and else the whole CTA.
template <class T, int Packs, bool Narrow, bool Fused>
__global__ __launch_bounds__(kPlainThreads, 2) void rmsnorm_forward_plain(const Parameters p) {
  constexpr int kRows = plain_rows(Packs);
  const auto row = [](int r) {
    return Narrow ? (blockIdx.x * kRows + r) * blockDim.y + threadIdx.y : blockIdx.x;
  };
  const auto share = [&](int r) {
    return PlainShare{static_cast<int>(threadIdx.x), Narrow && row(r) >= p.rows ? 0 : p.packs};
  };
  Pack x[kRows][Packs];
  Pack residual[kRows][Packs];
  Pack weight[Packs];
  unsigned weights = ~0U;  // Or the compiler would wait for x, and only then request the weight.
#pragma unroll
  for (int k = 0; k < Packs; ++k) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      x[r][k] = share(r).load(p.x, p.x_stride, row(r), k);
      if (Fused) residual[r][k] = share(r).load(p.residual, p.residual_stride, row(r), k);
    }
    weight[k] = share(0).template load_weight<T>(p.weight, k);
    weights &= weight[k].x;
  }
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    float squares = 0;
#pragma unroll
    for (int k = 0; k < Packs; ++k) {
      Pack& terms = x[r][k];
      terms = after(weights, terms);
      if constexpr (Fused) {
        terms = added<T>(terms, residual[r][k]);
        share(r).store(p.sum, p.sum_stride, row(r), k, terms);
      }
      squares += squares_in<T>(Packs > 2 ? widened_briefly<T>(terms) : widened<T>(terms));
    }
    squares = Narrow ? sum_over_lanes(squares, blockDim.x) : sum_over_cta(squares);
    const float scale = rsqrtf(fmaf(squares, p.inverse_cols, p.eps));
#pragma unroll
    for (int k = 0; k < Packs; ++k) {
      share(r).store(p.y, p.y_stride, row(r), k, scaled<T>(x[r][k], scale, widened<T>(weight[k])));
    }
  }
}

template <class T, bool Fused>
auto kernel_of(const Spread& spread) {
  if constexpr (!Fused) {
    if (spread.packs == 1) return rmsnorm_forward_plain<T, 1, true, false>;
  }
  if (spread.lanes <= 32) return rmsnorm_forward_plain<T, 2, true, Fused>;
  return spread.packs == 2 ? rmsnorm_forward_plain<T, 2, false, Fused>
                           : rmsnorm_forward_plain<T, 4, false, Fused>;
}

}  // namespace

void launch_plain(const Forward& call, const Spread& spread) {
  const ConstMatrixView& x = call.x;
  const auto [residual, sum] = call.fused.value_or(Forward::Fused{});
  Parameters parameters = {.x = static_cast<const Pack*>(x.data),
                           .weight = packs_of(call.weight),
                           .y = static_cast<Pack*>(call.y.data),
                           .x_stride = packs_in(x.row_stride, x.type),
                           .y_stride = packs_in(call.y.row_stride, x.type),
                           .rows = static_cast<unsigned>(x.rows),
                           .packs = packs_in(x.cols, x.type),
                           .eps = call.args.eps,
                           .inverse_cols = 1.0F / static_cast<float>(x.cols),
                           .residual = static_cast<const Pack*>(residual.data),
                           .sum = static_cast<Pack*>(sum.data),
                           .residual_stride = packs_in(residual.row_stride, x.type),
                           .sum_stride = packs_in(sum.row_stride, x.type)};
  const void* const kernel = kernel_for(x.type, [&]<class T>(T) {
    return reinterpret_cast<const void*>(call.fused ? kernel_of<T, true>(spread)
                                                    : kernel_of<T, false>(spread));
  });
  Launch{kernel, &parameters, spread, call.args.stream}.queue(
      ceil_div(x.rows, spread.teams * plain_rows(spread.packs)));
}

}  // namespace ridgeline::rmsnorm
