// Reading and adding the terms of a sum. A *tile* is `kPacks` packs for each thread of a CTA.
#pragma once

#include "kernels/reduce/calls.hpp"
#include "kernels/streaming/team_sum.cuh"

namespace ridgeline::reduce {

using streaming::kPackSize;

/// The sum of `Count` values from `First`, pairwise.
template <int Count, int First = 0, class Values>
__device__ __forceinline__ float pairwise(const Values& values) {
  if constexpr (Count == 1) {
    return values[First];
  } else {
    return pairwise<Count / 2, First>(values) + pairwise<Count / 2, First + Count / 2>(values);
  }
}

/// The columns that a team takes at once.
template <class T>
__device__ __forceinline__ int span_of_team() {
  return static_cast<int>(blockDim.x) * kPacks * kPackSize<T>;
}

/// One thread's part of a team's span of `row`, from column `start`.
///
/// A contiguous row is read in packs wherever it begins: spans then count from its first whole
/// pack, and the first span also takes the odd elements at both ends.
template <class T, bool Contiguous>
__device__ __forceinline__ double sum_of_span(const ConstMatrixView& x, std::int64_t row,
                                              std::int64_t start) {
  constexpr int kSize = kPackSize<T>;
  const T* const first = streaming::row_of<const T>(x, row).data;
  const auto misalignment =
      static_cast<int>(reinterpret_cast<std::uintptr_t>(first) / sizeof(T) % kSize);
  const std::int64_t head =
      Contiguous ? min(std::int64_t{(kSize - misalignment) % kSize}, x.cols) : 0;
  const std::int64_t body = Contiguous ? (x.cols - head) & ~std::int64_t{kSize - 1} : x.cols;
  const std::int64_t stride = Contiguous ? 1 : x.col_stride;
  const streaming::Share<T, Contiguous> share(
      0, static_cast<int>(min(body - start, std::int64_t{span_of_team<T>()})));

  streaming::Pack packs[kPacks];
#pragma unroll
  for (int k = 0; k < kPacks; ++k) {
    packs[k] = share.anew().load({first + (head + start) * stride, stride}, k);
  }
  double total = 0;
  if (Contiguous && start == 0) {
#pragma unroll 1
    for (int i = threadIdx.x; i < static_cast<int>(x.cols - body); i += blockDim.x) {
      total += static_cast<float>(first[i < head ? i : body + i]);
    }
  }
  float sums[kPacks];
#pragma unroll
  for (int k = 0; k < kPacks; ++k) sums[k] = pairwise<kSize>(streaming::widened<T>(packs[k]));
  return total + pairwise<kPacks>(sums);
}

/// The terms of one sum, in tiles that its `parts` CTAs take in turns.
struct Split {
  ConstMatrixView x;
  std::int64_t rows;   ///< In each sum.
  std::int64_t spans;  ///< In a row. It is at least 1.
  int parts;
  // From one of a CTA's tiles to its next.
  int tiles_down;
  int tiles_across;

  static Split of(const Sum& call, const Spread& spread, int parts) {
    const int span = streaming::span_of(spread, call.x.type);
    const std::int64_t spans = std::max<std::int64_t>(ceil_div(call.x.cols, span), 1);
    return {call.x,
            call.rows_in_each(),
            spans,
            parts,
            static_cast<int>(parts / spans),
            static_cast<int>(parts % spans)};
  }

  /// One thread's part of sum number `sum`.
  template <class T, bool Contiguous>
  __device__ __forceinline__ double read(int sum, int part) const {
    const int down = part < spans ? 0 : part / static_cast<int>(spans);
    std::int64_t row = std::int64_t{down} * blockDim.y + threadIdx.y;
    std::int64_t span = part - down * spans;
    double total = 0;
#pragma unroll 1
    while (row < rows) {
      total += sum_of_span<T, Contiguous>(x, sum + row, span * span_of_team<T>());
      span += tiles_across;
      const bool wraps = span >= spans;
      if (wraps) span -= spans;
      row += (tiles_down + wraps) * blockDim.y;
    }
    return total;
  }
};

}  // namespace ridgeline::reduce
