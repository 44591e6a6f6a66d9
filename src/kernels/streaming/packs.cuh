// A *pack* is 16 bytes of a row, as they lie in memory. Kernels hold packs, and widen them to fp32
// only as they use them, which halves the registers that a 16-bit row takes.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "kernels/streaming/views.hpp"

namespace ridgeline::streaming {

using Pack = uint4;

template <class T>
constexpr int kPackSize = kPackBytes / sizeof(T);

template <int Size>
struct Floats {
  float items[Size];

  __device__ float& operator[](int i) { return items[i]; }
  __device__ float operator[](int i) const { return items[i]; }
};

template <class T>
using Widened = Floats<kPackSize<T>>;

template <class To, class From>
__device__ __forceinline__ To bits_as(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof(To));
  return to;
}

template <class T>
__device__ __forceinline__ Widened<T> widened(Pack pack) {
  const unsigned words[] = {pack.x, pack.y, pack.z, pack.w};
  Widened<T> values;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if constexpr (std::is_same_v<T, float>) {
      values[i] = __uint_as_float(words[i]);
    } else if constexpr (std::is_same_v<T, __half>) {
      const float2 pair = __half22float2(bits_as<__half2>(words[i]));
      values[2 * i] = pair.x;
      values[2 * i + 1] = pair.y;
    } else {
      values[2 * i] = __uint_as_float(words[i] << 16);
      values[2 * i + 1] = __uint_as_float(words[i] & 0xFFFF0000U);
    }
  }
  return values;
}

template <class T>
__device__ __forceinline__ Pack rounded(const Widened<T>& values) {
  unsigned words[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if constexpr (std::is_same_v<T, float>) {
      words[i] = __float_as_uint(values[i]);
    } else if constexpr (std::is_same_v<T, __half>) {
      words[i] = bits_as<unsigned>(__floats2half2_rn(values[2 * i], values[2 * i + 1]));
    } else {
      words[i] = bits_as<unsigned>(__floats2bfloat162_rn(values[2 * i], values[2 * i + 1]));
    }
  }
  return {words[0], words[1], words[2], words[3]};
}

/// The same pack, which the compiler cannot touch before it has `word`: it does not know that
/// `threadIdx.z` is 0.
__device__ __forceinline__ Pack after(unsigned word, Pack pack) {
  const unsigned zero = threadIdx.z & word;
  return {pack.x ^ zero, pack.y ^ zero, pack.z ^ zero, pack.w ^ zero};
}

/// For a pack that is widened again later. The compiler would keep the wider values until then, in
/// twice the registers.
template <class T>
__device__ __forceinline__ Widened<T> widened_briefly(Pack pack) {
  return widened<T>(sizeof(T) == 2 ? after(~0U, pack) : pack);
}

/// Rounding to fp32 first changes nothing, as that has over twice the digits of either other type.
template <class T>
__device__ __forceinline__ Pack added(Pack first, Pack second) {
  Widened<T> sums = widened<T>(first);
  const Widened<T> more = widened<T>(second);
#pragma unroll
  for (int j = 0; j < kPackSize<T>; ++j) sums[j] += more[j];
  return rounded<T>(sums);
}

/// The elements of one row, from some column on.
template <class T>
struct Row {
  T* data;
  std::int64_t stride;
};

/// `T` is const if `Void` is.
template <class T, class Void>
__device__ __forceinline__ Row<T> row_of(const BasicMatrixView<Void>& view, std::int64_t row,
                                         std::int64_t col = 0) {
  return {static_cast<T*>(view.data) + row * view.row_stride + col * view.col_stride,
          view.col_stride};
}

/// The packs that one thread of a team takes from a row. Either way a warp's accesses are
/// neighbours: a pack is neighbouring elements if `Aligned`, and else one from each of several
/// sweeps of the team.
template <class T, bool Aligned>
class Share {
 public:
  static constexpr int kSize = kPackSize<T>;

  /// The team starts at column `start`, and has those below `end`. If `Aligned`, both are multiples
  /// of a pack.
  __device__ Share(int start, int end, unsigned lane = threadIdx.x)
      : first_(start + static_cast<int>(lane) * (Aligned ? kSize : 1)), end_(end) {}

  /// From the first column of a lane to that of its element `j` of pack `k`.
  __device__ int offset(int k, int j) const {
    return Aligned ? k * lanes_ * kSize + j : (k * kSize + j) * lanes_;
  }

  __device__ int column(int k, int j = 0) const { return first_ + offset(k, j); }
  __device__ bool has(int k, int j = 0) const { return column(k, j) < end_; }

  /// The same share. If it is gathered, the compiler cannot tell, so it works out the many
  /// addresses anew, and does not keep them in registers.
  __device__ __forceinline__ Share anew() const {
    Share same = *this;
    if (!Aligned) asm volatile("" : "+r"(same.first_), "+r"(same.lanes_));
    return same;
  }

  /// Zeros stand for what the row lacks. A hint to evict the data first costs an H100 up to 2.5% of
  /// its bandwidth, so there is none.
  __device__ __forceinline__ Pack load(Row<const T> row, int k) const {
    if constexpr (Aligned) {
      return has(k) ? *reinterpret_cast<const Pack*>(row.data + column(k)) : Pack{};
    } else {
      Elements elements;
      const auto* from = reinterpret_cast<const Bits*>(row.data + column(k) * row.stride);
#pragma unroll
      for (int j = 0; j < kSize; ++j, from += offset(0, 1) * row.stride) {
        elements.items[j] = has(k, j) ? *from : Bits{};
      }
      return bits_as<Pack>(elements);
    }
  }

  __device__ __forceinline__ void store(Row<T> row, int k, Pack pack) const {
    if constexpr (Aligned) {
      if (has(k)) *reinterpret_cast<Pack*>(row.data + column(k)) = pack;
    } else {
      const auto elements = bits_as<Elements>(pack);
      auto* to = reinterpret_cast<Bits*>(row.data + column(k) * row.stride);
#pragma unroll
      for (int j = 0; j < kSize; ++j, to += offset(0, 1) * row.stride) {
        if (has(k, j)) *to = elements.items[j];
      }
    }
  }

 private:
  using Bits = std::conditional_t<sizeof(T) == 4, unsigned, unsigned short>;
  struct Elements {
    Bits items[kSize];
  };

  int first_;
  int end_;
  int lanes_ = static_cast<int>(blockDim.x);
};

/// Returns `pick(T{})`, for the C++ type of fp16, bf16 or fp32.
template <class Pick>
const void* kernel_for(DType type, const Pick& pick) {
  if (type == DType::fp32) return pick(float{});
  return type == DType::fp16 ? pick(__half{}) : pick(__nv_bfloat16{});
}

}  // namespace ridgeline::streaming
