// How the plain kernels address rows of whole packs. Sizes and strides count packs.
#pragma once

#include <cutlass/arch/memory.h>

#include <optional>

#include "kernels/streaming/packs.cuh"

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

}  // namespace ridgeline::rmsnorm
