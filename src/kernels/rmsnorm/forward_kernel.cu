// A team loads its row into registers, adds up the squares, and scales and stores what it holds.
// `TeamSum` has the only barrier. A row too wide for that is read a second time, by the looped
// kernel.
#include "kernels/rmsnorm/calls.hpp"
#include "kernels/rmsnorm/forward.cuh"
#include "kernels/rmsnorm/weight.cuh"
#include "kernels/streaming/launch.hpp"
#include "kernels/streaming/team_sum.cuh"

namespace ridgeline::rmsnorm {
namespace {

using namespace streaming;

struct Parameters {
  ConstMatrixView x;
  MatrixView y;
  Weight weight;
  float eps;
  float inverse_cols;
  int cluster_shift;
  ConstMatrixView residual;  ///< Its data is null unless the addition is fused.
  MatrixView sum;
};

template <class T, int Packs, bool Aligned, bool Fused>
__global__ __launch_bounds__(kMaxThreads) void rmsnorm_forward(const Parameters p) {
  // The weight is requested as soon as the registers allow.
  constexpr bool kEarlyWeight = Packs <= (Fused ? 2 : 4);
  __shared__ TeamSum<float>::Storage storage;
  const int cluster = 1 << p.cluster_shift;
  const std::int64_t row = (blockIdx.x >> p.cluster_shift) * blockDim.y + threadIdx.y;
  const Share<T, Aligned> share((blockIdx.x & (cluster - 1)) * blockDim.x * Packs * kPackSize<T>,
                                row < p.x.rows ? static_cast<int>(p.x.cols) : 0);

  Pack x[Packs];
  Pack weight[Packs];
#pragma unroll
  for (int k = 0; k < Packs; ++k) x[k] = share.load(row_of<const T>(p.x, row), k);
#pragma unroll
  for (int k = 0; k < Packs; ++k) {
    if (kEarlyWeight) weight[k] = p.weight.begin(share, k);
  }
  TeamSum<float> team_sum(storage, blockDim.x, threadIdx.y, cluster);
  if constexpr (Fused) {
#pragma unroll
    for (int k = 0; k < Packs; ++k) {
      x[k] = added<T>(x[k], share.load(row_of<const T>(p.residual, row), k));
    }
#pragma unroll
    for (int k = 0; k < Packs; ++k) {
      share.store(row_of<T>(p.sum, row), k, x[k]);
      if (!kEarlyWeight) weight[k] = p.weight.begin(share, k);
    }
  }

  float squares = 0;
#pragma unroll
  for (const Pack& pack : x) squares += squares_in<T>(widened_briefly<T>(pack));
  const float scale = rsqrtf(fmaf(team_sum(squares), p.inverse_cols, p.eps));
#pragma unroll
  for (int k = 0; k < Packs; ++k) {
    if (!kEarlyWeight && !Fused) weight[k] = p.weight.begin(share, k);
    share.store(row_of<T>(p.y, row), k,
                scaled<T>(x[k], scale, p.weight.finish(share, k, weight[k])));
  }
}

/// A CTA has one row. Each thread reads back only what it wrote to `sum` itself.
template <class T, bool Aligned>
__global__ __launch_bounds__(kMaxThreads) void rmsnorm_forward_looped(const Parameters p) {
  constexpr int kPacks = 2;
  __shared__ TeamSum<double>::Storage storage;
  const std::int64_t row = blockIdx.x;
  const int cols = static_cast<int>(p.x.cols);
  const int span = blockDim.x * kPacks * kPackSize<T>;
  const bool fused = p.residual.data != nullptr;

  double squares = 0;
  Pack x[kPacks];
#pragma unroll 1
  for (int start = 0; start < cols; start += span) {
    const Share<T, Aligned> share(start, cols);
#pragma unroll
    for (int k = 0; k < kPacks; ++k) {
      x[k] = share.load(row_of<const T>(p.x, row), k);
    }
    if (fused) {
#pragma unroll
      for (int k = 0; k < kPacks; ++k) {
        x[k] = added<T>(x[k], share.load(row_of<const T>(p.residual, row), k));
      }
#pragma unroll
      for (int k = 0; k < kPacks; ++k) share.store(row_of<T>(p.sum, row), k, x[k]);
    }
    squares += squares_in<T>(widened<T>(x[0])) + squares_in<T>(widened<T>(x[1]));
  }
  squares = TeamSum<double>(storage, blockDim.x, 0)(squares);
  const float scale = rsqrtf(fmaf(static_cast<float>(squares), p.inverse_cols, p.eps));

  // From the end, which L2 has seen last.
  const Row<const T> again = fused ? row_of<const T>(p.sum, row) : row_of<const T>(p.x, row);
#pragma unroll 1
  for (int start = (cols - 1) / span * span; start >= 0; start -= span) {
    const Share<T, Aligned> share(start, cols);
#pragma unroll
    for (int k = 0; k < kPacks; ++k) x[k] = share.load(again, k);
#pragma unroll
    for (int k = 0; k < kPacks; ++k) {
      share.store(row_of<T>(p.y, row), k, scaled<T>(x[k], scale, p.weight.load(share, k)));
    }
  }
}

template <class T, bool Aligned, bool Fused>
auto kernel_of(const Spread& spread) {
  if (spread.method == Spread::Method::looped) return rmsnorm_forward_looped<T, Aligned>;
  constexpr int kMost = most_forward_packs(kPackSize<T>, Aligned, Fused);
  if constexpr (kMost >= 8) {
    if (spread.packs == 8) return rmsnorm_forward<T, 8, Aligned, Fused>;
  }
  if constexpr (kMost >= 4) {
    if (spread.packs == 4) return rmsnorm_forward<T, 4, Aligned, Fused>;
  }
  return rmsnorm_forward<T, 2, Aligned, Fused>;
}

}  // namespace

void launch(const Forward& call, const Route& route, const gpu::DeviceInfo& /*device*/) {
  const Spread& spread = route.spread;
  if (spread.method == Spread::Method::plain) return launch_plain(call, spread);
  const Forward::Fused fused = call.fused.value_or(Forward::Fused{});
  Parameters parameters = {.x = call.x,
                           .y = call.y,
                           .weight = Weight::of(call.weight),
                           .eps = call.args.eps,
                           .inverse_cols = 1.0F / static_cast<float>(call.x.cols),
                           .cluster_shift = std::countr_zero<unsigned>(spread.cluster),
                           .residual = fused.residual,
                           .sum = fused.sum};
  const void* const kernel = kernel_for(call.x.type, [&]<class T>(T) {
    const auto plain = spread.aligned ? kernel_of<T, true, false> : kernel_of<T, false, false>;
    const auto adding = spread.aligned ? kernel_of<T, true, true> : kernel_of<T, false, true>;
    return reinterpret_cast<const void*>(call.fused ? adding(spread) : plain(spread));
  });
  Launch{kernel, &parameters, spread, call.args.stream}.queue(ceil_div(call.x.rows, spread.teams));
}

}  // namespace ridgeline::rmsnorm
