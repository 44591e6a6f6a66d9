// What the backward kernels share. With g = dy * weight and s = 1 / rms:
// dx = s * (g - x * s^2 * mean(g * x)), and dweight is the sum over the rows of dy * x * s.
//
// CTAs stay, and each team takes every nth row. It holds x and dy in registers while `TeamSum` adds
// up both means, and keeps its part of dweight in shared memory throughout. At the end a CTA adds
// its teams' parts into its cluster's row of the workspace, and a second kernel sums those rows.
// Every order is fixed by the shape and the device.
#pragma once

#include "kernels/rmsnorm/backward_launch.hpp"
#include "kernels/streaming/team_sum.cuh"

namespace ridgeline::rmsnorm {

using streaming::bits_as;
using streaming::kPackSize;
using streaming::Pack;
using streaming::Pair;
using streaming::Widened;

#if __CUDA_ARCH__ >= 900
constexpr int kCapability = 90;
#else
constexpr int kCapability = 80;
#endif
template <int Packs, bool Aligned>
constexpr int kCtasPerSm = backward_ctas_per_sm(Packs, Aligned, kCapability);

/// The sums of x * x and of g * x.
template <class T>
__device__ __forceinline__ Pair moments_of(Pack x_pack, Pack dy_pack, const Widened<T>& weight) {
  const Widened<T> x = streaming::widened_briefly<T>(x_pack);
  const Widened<T> dy = streaming::widened_briefly<T>(dy_pack);
  Pair sums = {0, 0};
#pragma unroll
  for (int j = 0; j < kPackSize<T>; ++j) {
    sums = {fmaf(x[j], x[j], sums.first), fmaf(dy[j] * weight[j], x[j], sums.second)};
  }
  return sums;
}

struct Factors {
  float scale;
  float along_x;  ///< s * mean(g * x)

  __device__ Factors(Pair moments, float inverse_cols, float eps)
      : scale(rsqrtf(fmaf(moments.first, inverse_cols, eps))),
        along_x(moments.second * inverse_cols * scale) {}
};

/// Returns dx + `more`, and adds to `dweight`.
template <class T>
__device__ __forceinline__ Widened<T> gradient_of(Pack x_pack, Pack dy_pack,
                                                  const Widened<T>& weight, Widened<T> more,
                                                  Factors factors, Widened<T>& dweight) {
  const Widened<T> x = streaming::widened<T>(x_pack);
  const Widened<T> dy = streaming::widened<T>(dy_pack);
#pragma unroll
  for (int j = 0; j < kPackSize<T>; ++j) {
    const float normed = x[j] * factors.scale;
    dweight[j] = fmaf(dy[j], normed, dweight[j]);
    more[j] = fmaf(factors.scale, fmaf(-normed, factors.along_x, dy[j] * weight[j]), more[j]);
  }
  return more;
}

/// The second kernel may take what room there is, and wait there for this one's end.
__device__ __forceinline__ void let_finish_start() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

/// `to` is aligned to 16 bytes.
template <int Size>
__device__ __forceinline__ void store_floats(float* to, const streaming::Floats<Size>& values) {
#pragma unroll
  for (int j = 0; j < Size; j += 4) {
    *reinterpret_cast<float4*>(to + j) = {values[j], values[j + 1], values[j + 2], values[j + 3]};
  }
}

/// Each thread's part of dweight, in fp32. Neighbouring threads have neighbouring 16 bytes.
template <class T, int Packs>
class Parts {
 public:
  __device__ Parts() {
#pragma unroll
    for (int k = 0; k < Packs; ++k) put(k, {});
  }

  __device__ __forceinline__ Widened<T> get(int k, unsigned team = threadIdx.y) const {
    Quads quads;
#pragma unroll
    for (int q = 0; q < kQuads; ++q) quads.items[q] = quad(k, q, team);
    return bits_as<Widened<T>>(quads);
  }

  __device__ __forceinline__ void put(int k, const Widened<T>& values) const {
    const auto quads = bits_as<Quads>(values);
#pragma unroll
    for (int q = 0; q < kQuads; ++q) quad(k, q, threadIdx.y) = quads.items[q];
  }

  /// Calls `take(k, total)` with the sum over the teams of each pack of a lane, in one of them.
  template <class Take>
  __device__ __forceinline__ void for_each_total(const Take& take) const {
    __syncthreads();
#pragma unroll 1
    for (int k = threadIdx.y; k < Packs; k += blockDim.y) {
      Widened<T> total = {};
#pragma unroll 1
      for (unsigned team = 0; team < blockDim.y; ++team) {
        const Widened<T> more = get(k, team);
#pragma unroll
        for (int j = 0; j < kPackSize<T>; ++j) total[j] += more[j];
      }
      take(k, total);
    }
  }

 private:
  static constexpr int kQuads = kPackSize<T> / 4;
  struct Quads {
    float4 items[kQuads];
  };

  __device__ static float4& quad(int k, int q, unsigned team) {
    extern __shared__ float4 dynamic_shared[];
    return dynamic_shared[((k * kQuads + q) * blockDim.y + team) * blockDim.x + threadIdx.x];
  }
};

}  // namespace ridgeline::rmsnorm
