// The backward pass of any call. backward.cuh has its arithmetic and its scheme.
#include "kernels/rmsnorm/backward.cuh"
#include "kernels/rmsnorm/calls.hpp"
#include "kernels/rmsnorm/weight.cuh"

namespace ridgeline::rmsnorm {
namespace {

using namespace streaming;

struct Parameters {
  ConstMatrixView x;
  ConstMatrixView dy;
  MatrixView dx;
  ConstMatrixView dsum;  ///< Its data may be null.
  Weight weight;
  float* partial_rows;  ///< Null if dweight is not wanted.
  float eps;
  float inverse_cols;
  int cluster_shift;
  bool prefetch;
};

/// For the next row, this is best done once the present one has arrived.
__device__ __forceinline__ void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
}

/// Writes pack `k` of a row of dx, and adds to `dweight`.
template <class T, bool Aligned>
__device__ __forceinline__ void finish_pack(const Parameters& p, const Share<T, Aligned>& share,
                                            std::int64_t row, int k, Pack x_pack, Pack dy_pack,
                                            Factors factors, Widened<T>& dweight) {
  const Pack more = p.dsum.data != nullptr ? share.load(row_of<const T>(p.dsum, row), k) : Pack{};
  const Widened<T> dx =
      gradient_of<T>(x_pack, dy_pack, p.weight.load(share, k), widened<T>(more), factors, dweight);
  share.store(row_of<T>(p.dx, row), k, rounded<T>(dx));
}

template <class T, int Packs, bool Aligned>
__global__ __launch_bounds__(kBackwardThreads,
                             kCtasPerSm<Packs, Aligned>) void rmsnorm_backward(const Parameters p) {
  // The registers have no room for more gathered elements. Those are read again, from L2.
  constexpr bool kHolds = Aligned || Packs * kPackSize<T> <= 16;
  // Before Hopper, the addresses of so many prefetches would spill.
  constexpr int kPrefetches = kCapability < 90 && Packs == 8 ? 1 : Packs;
  __shared__ TeamSum<Pair>::Storage storage;
  const int cluster = 1 << p.cluster_shift;
  TeamSum<Pair> team_sum(storage, blockDim.x, threadIdx.y, cluster);
  const int rows = static_cast<int>(p.x.rows);
  const int cols = static_cast<int>(p.x.cols);
  const int start = (blockIdx.x & (cluster - 1)) * blockDim.x * Packs * kPackSize<T>;
  const int number = blockIdx.x >> p.cluster_shift;
  const int step = (gridDim.x >> p.cluster_shift) * blockDim.y;

  let_finish_start();
  const Parts<T, Packs> parts;
#pragma unroll 1
  for (int top = number * blockDim.y; top < rows; top += step) {
    const int row = top + threadIdx.y;
    const Share<T, Aligned> share(start, row < rows ? cols : 0);
    Pack x[Packs];
    Pack dy[Packs];
    const auto load = [&](int k, int to) {
      x[to] = share.anew().load(row_of<const T>(p.x, row), k);
      dy[to] = share.anew().load(row_of<const T>(p.dy, row), k);
    };
    if constexpr (kHolds) {
#pragma unroll
      for (int k = 0; k < Packs; ++k) load(k, k);
    }
#pragma unroll(kPrefetches)
    for (int k = 0; k < Packs; ++k) {
      if (!Aligned || p.dsum.data == nullptr || !share.has(k)) continue;
      prefetch(row_of<const T>(p.dsum, row).data + share.column(k));
    }
    Pair moments = {0, 0};
#pragma unroll(kHolds ? Packs : 1)
    for (int k = 0; k < Packs; ++k) {
      const int at = kHolds ? k : 0;
      if (!kHolds) load(k, at);
      moments = moments + moments_of<T>(x[at], dy[at], p.weight.load(share.anew(), k));
    }
#pragma unroll(kPrefetches)
    for (int k = 0; k < Packs; ++k) {
      if (!Aligned || !p.prefetch || row + step >= rows || !share.has(k)) continue;
      prefetch(row_of<const T>(p.x, row + step).data + share.column(k));
      prefetch(row_of<const T>(p.dy, row + step).data + share.column(k));
    }
    const Factors factors(team_sum(moments), p.inverse_cols, p.eps);
    if (row >= rows) continue;  // With an eps of 0, its scale is infinite.
#pragma unroll(kHolds ? Packs : 1)
    for (int k = 0; k < Packs; ++k) {
      const int at = kHolds ? k : 0;
      if (!kHolds) load(k, at);
      Widened<T> dweight = parts.get(k);
      finish_pack(p, share.anew(), row, k, x[at], dy[at], factors, dweight);
      parts.put(k, dweight);
    }
  }
  if (p.partial_rows == nullptr) return;
  const Share<T, Aligned> share(start, cols);
  float* const to = p.partial_rows + number * p.x.cols;
  parts.for_each_total([&](int k, const Widened<T>& total) {
    if constexpr (Aligned) {
      if (share.has(k)) store_floats(to + share.column(k), total);
    } else {
#pragma unroll
      for (int j = 0; j < kPackSize<T>; ++j) {
        if (share.has(k, j)) to[share.column(k, j)] = total[j];
      }
    }
  });
}

/// A CTA has one row at a time, and reads it twice. Its part of dweight stays in the workspace,
/// where each element is one thread's alone.
template <class T, bool Aligned>
__global__ __launch_bounds__(kBackwardThreads, 1) void rmsnorm_backward_looped(const Parameters p) {
  constexpr int kPacks = 2;
  __shared__ TeamSum<double>::Storage storage;
  TeamSum<double> team_sum(storage, blockDim.x, 0);
  const int cols = static_cast<int>(p.x.cols);
  const int span = blockDim.x * kPacks * kPackSize<T>;
  Pack x[kPacks];
  Pack dy[kPacks];
#pragma unroll 1
  for (std::int64_t row = blockIdx.x; row < p.x.rows; row += gridDim.x) {
    double squares = 0;
    double products = 0;
#pragma unroll 1
    for (int start = 0; start < cols; start += span) {
      const Share<T, Aligned> share(start, cols);
      Pair moments = {0, 0};
#pragma unroll
      for (int k = 0; k < kPacks; ++k) {
        x[k] = share.load(row_of<const T>(p.x, row), k);
        dy[k] = share.load(row_of<const T>(p.dy, row), k);
      }
#pragma unroll
      for (int k = 0; k < kPacks; ++k) {
        moments = moments + moments_of<T>(x[k], dy[k], p.weight.load(share.anew(), k));
      }
      squares += moments.first;
      products += moments.second;
    }
    const Factors factors(
        {static_cast<float>(team_sum(squares)), static_cast<float>(team_sum(products))},
        p.inverse_cols, p.eps);

    // From the end, which L2 has seen last.
#pragma unroll 1
    for (int start = (cols - 1) / span * span; start >= 0; start -= span) {
      const Share<T, Aligned> share(start, cols);
#pragma unroll
      for (int k = 0; k < kPacks; ++k) {
        x[k] = share.anew().load(row_of<const T>(p.x, row), k);
        dy[k] = share.anew().load(row_of<const T>(p.dy, row), k);
      }
#pragma unroll
      for (int k = 0; k < kPacks; ++k) {
        const auto is_kept = [&](int j) { return p.partial_rows != nullptr && share.has(k, j); };
        const auto kept = [&](int j) -> float& {
          return p.partial_rows[blockIdx.x * p.x.cols + share.column(k, j)];
        };
        Widened<T> dweight;
#pragma unroll
        for (int j = 0; j < kPackSize<T>; ++j) {
          dweight[j] = is_kept(j) && row != blockIdx.x ? kept(j) : 0;
        }
        finish_pack(p, share.anew(), row, k, x[k], dy[k], factors, dweight);
#pragma unroll
        for (int j = 0; j < kPackSize<T>; ++j) {
          if (is_kept(j)) kept(j) = dweight[j];
        }
      }
    }
  }
}

template <class T, bool Aligned>
auto kernel_of(const Spread& spread) {
  if (spread.method == Spread::Method::looped) return rmsnorm_backward_looped<T, Aligned>;
  if constexpr (sizeof(T) == 4) {
    if (spread.packs == 8) return rmsnorm_backward<T, 8, Aligned>;
  }
  return spread.packs == 4 ? rmsnorm_backward<T, 4, Aligned> : rmsnorm_backward<T, 2, Aligned>;
}

}  // namespace

void launch(const Backward& call, const Route& route, const gpu::DeviceInfo& device) {
  const Spread& spread = route.spread;
  if (spread.method == Spread::Method::plain || spread.method == Spread::Method::brief) {
    return launch_plain(call, spread, device);
  }
  const ConstMatrixView& x = call.x;
  const RmsNormBackwardArgs& args = call.args;
  Parameters parameters = {
      .x = x,
      .dy = call.dy,
      .dx = call.dx,
      .dsum = args.dsum.value_or(ConstMatrixView{}),
      .weight = Weight::of(call.weight),
      .partial_rows = call.dweight ? static_cast<float*>(args.workspace.data) : nullptr,
      .eps = args.eps,
      .inverse_cols = 1.0F / static_cast<float>(x.cols),
      .cluster_shift = std::countr_zero<unsigned>(spread.cluster),
      .prefetch = spread.prefetch};
  const void* const kernel = kernel_for(x.type, [&]<class T>(T) {
    return reinterpret_cast<const void*>(spread.aligned ? kernel_of<T, true>(spread)
                                                        : kernel_of<T, false>(spread));
  });
  const BackwardLaunch launch(kernel, &parameters, call, spread, device);
  launch.queue_rows();
  launch.queue_finish();
}

}  // namespace ridgeline::rmsnorm
