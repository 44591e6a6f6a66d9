// The arithmetic of the forward kernels.
#pragma once

#include "kernels/streaming/packs.cuh"

namespace ridgeline::rmsnorm {

using streaming::Pack;
using streaming::Widened;

template <class T>
__device__ __forceinline__ float squares_in(const Widened<T>& values) {
  float squares = 0;
#pragma unroll
  for (const float value : values.items) squares = fmaf(value, value, squares);
  return squares;
}

template <class T>
__device__ __forceinline__ Pack scaled(Pack pack, float scale, const Widened<T>& weight) {
  Widened<T> values = streaming::widened<T>(pack);
#pragma unroll
  for (int j = 0; j < streaming::kPackSize<T>; ++j) values[j] = values[j] * scale * weight[j];
  return streaming::rounded<T>(values);
}

}  // namespace ridgeline::rmsnorm
