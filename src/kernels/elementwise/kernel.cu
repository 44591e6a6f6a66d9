// A thread adds one pack, and stores only what it loaded, so z may be x or y. There is no barrier.
#include "core/arithmetic.hpp"
#include "kernels/elementwise/calls.hpp"
#include "kernels/streaming/launch.hpp"
#include "kernels/streaming/packs.cuh"
#include "kernels/streaming/spreads.hpp"

namespace ridgeline::elementwise {
namespace {

using namespace streaming;

/// For the few elements after the last whole pack.
template <class T>
__device__ __forceinline__ void add_rest(const T* x, const T* y, T* z, int first, int end) {
#pragma unroll 1
  for (int i = first; i < end; ++i) z[i] = T(static_cast<float>(x[i]) + static_cast<float>(y[i]));
}

struct Arrays {
  const Pack* x;
  const Pack* y;
  Pack* z;
  std::int64_t packs;
  int rest;
};

template <class T>
__global__ void add_plain(const Arrays p) {
  const std::int64_t i = std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < p.packs) {
    p.z[i] = added<T>(p.x[i], p.y[i]);
  } else if (i == p.packs) {
    add_rest(reinterpret_cast<const T*>(p.x + i), reinterpret_cast<const T*>(p.y + i),
             reinterpret_cast<T*>(p.z + i), 0, p.rest);
  }
}

struct Matrices {
  ConstMatrixView x;
  ConstMatrixView y;
  MatrixView z;
  unsigned spans;  ///< In a row.
};

/// A CTA has a span of each of its teams' rows.
template <class T, bool Aligned>
__global__ void add_tiles(const Matrices p) {
  const unsigned down = blockIdx.x / p.spans;
  const std::int64_t row = std::int64_t{down} * blockDim.y + threadIdx.y;
  if (row >= p.z.rows) return;
  const int span = blockDim.x * kPackSize<T>;
  const std::int64_t start = std::int64_t{blockIdx.x - down * p.spans} * span;
  const int cols = static_cast<int>(min(p.z.cols - start, std::int64_t{span}));
  const int in_packs = Aligned ? cols & -kPackSize<T> : cols;
  const Share<T, Aligned> share(0, in_packs);
  const Row<const T> x = row_of<const T>(p.x, row, start);
  const Row<const T> y = row_of<const T>(p.y, row, start);
  const Row<T> z = row_of<T>(p.z, row, start);
  share.store(z, 0, added<T>(share.load(x, 0), share.load(y, 0)));
  if (Aligned && threadIdx.x == 0) add_rest(x.data, y.data, z.data, in_packs, cols);
}

}  // namespace

void launch(const Add& call, const Route& route, const gpu::DeviceInfo& /*device*/) {
  const Spread& spread = route.spread;
  const auto& [x, y, z, args] = call;
  const std::int64_t spans = ceil_div(z.cols, span_of(spread, z.type));
  if (spread.method == Spread::Method::plain) {
    const int size = pack_size(z.type);
    Arrays arrays = {static_cast<const Pack*>(x.data), static_cast<const Pack*>(y.data),
                     static_cast<Pack*>(z.data), z.cols / size, static_cast<int>(z.cols % size)};
    const void* const kernel =
        kernel_for(z.type, []<class T>(T) { return reinterpret_cast<const void*>(add_plain<T>); });
    return Launch{kernel, &arrays, spread, args.stream}.queue(spans);
  }
  Matrices matrices = {x, y, z, static_cast<unsigned>(spans)};
  const void* const kernel = kernel_for(z.type, [&]<class T>(T) {
    return reinterpret_cast<const void*>(spread.aligned ? add_tiles<T, true> : add_tiles<T, false>);
  });
  Launch{kernel, &matrices, spread, args.stream}.queue(ceil_div(z.rows, spread.teams) * spans);
}

}  // namespace ridgeline::elementwise
