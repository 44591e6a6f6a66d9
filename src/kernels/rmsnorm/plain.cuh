// How the plain kernels address and add up rows of whole packs. Sizes and strides count packs.
#pragma once

#include <cutlass/arch/memory.h>

#include <optional>

#include "kernels/rmsnorm/calls.hpp"
#include "kernels/streaming/team_sum.cuh"

namespace ridgeline::rmsnorm {

using streaming::Pack;

/// The planner has checked that it fits.
inline int packs_in(std::int64_t elements, DType type) {
  return static_cast<int>(elements / streaming::pack_size(type));
}

inline const Pack* packs_of(const std::optional<ConstVectorView>& weight) {
  return weight ? static_cast<const Pack*>(weight->data) : nullptr;
}

/// One thread's packs of a row: number `first`, and those `blockDim.x` apart below `end`.
struct PlainShare {
  int first;
  int end;

  __device__ bool has(int k) const { return first + k * static_cast<int>(blockDim.x) < end; }

  template <class P>
  __device__ P* at(P* data, int stride, int row, int k) const {
    return data + (std::int64_t{row} * stride + first) + k * blockDim.x;
  }

  // CUTLASS's accesses are predicated. With `if`, the compiler branches, and moves loads to their
  // use.

  __device__ Pack load(const Pack* data, int stride, int row, int k) const {
    Pack pack = {};
    cutlass::arch::global_load<Pack, sizeof(Pack)>(pack, at(data, stride, row, k), has(k));
    return pack;
  }

  __device__ void store(Pack* data, int stride, int row, int k, Pack pack) const {
    cutlass::arch::global_store<Pack, sizeof(Pack)>(pack, at(data, stride, row, k), has(k));
  }

  /// Null means ones.
  template <class T>
  __device__ Pack load_weight(const Pack* data, int k) const {
    constexpr unsigned kOnes = std::is_same_v<T, float>    ? 0x3F800000
                               : std::is_same_v<T, __half> ? 0x3C003C00
                                                           : 0x3F803F80;
    Pack pack = {kOnes, kOnes, kOnes, kOnes};
    cutlass::arch::global_load<Pack, sizeof(Pack)>(pack, at(data, 0, 0, k),
                                                   has(k) & (data != nullptr));
    return pack;
  }
};

/// Over a CTA of whole warps, in fewer steps than `TeamSum` takes. A kernel may call it once.
template <class Value>
__device__ __forceinline__ Value sum_over_cta(Value value) {
  constexpr unsigned kQuads = kPlainThreads / 32 / 4;
  struct alignas(16) Quad {
    Value items[4];
  };
  __shared__ Quad quads[kQuads];
  auto* const slots = reinterpret_cast<Value*>(quads);
  if (threadIdx.x < 4 * kQuads && threadIdx.x >= blockDim.x / 32) slots[threadIdx.x] = {};
  value = streaming::sum_over_lanes(value, 32);
  if (threadIdx.x % 32 == 0) slots[threadIdx.x / 32] = value;
  __syncthreads();
  const auto [four] = Quad(quads[threadIdx.x % kQuads]);
  return streaming::sum_over_lanes<Value, kQuads>((four[0] + four[1]) + (four[2] + four[3]));
}

}  // namespace ridgeline::rmsnorm
