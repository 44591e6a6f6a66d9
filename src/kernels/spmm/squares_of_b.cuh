// Reads B from shared memory by ldmatrix, in squares of 16 x 16.
#pragma once

#include "kernels/common/swizzle.hpp"
#include "kernels/common/warp_mma.cuh"

namespace ridgeline::bsr {

/// The base of a `Layout`, whose `offset(k, n)` gives an element's place in bytes.
template <class Layout, bool ColumnMajor>
struct SquaresOfB {
  /// Of the line that this lane gives to ldmatrix, in the 8 x 8 quarter at (k, n).
  __device__ static std::uint32_t line(int lane, int k, int n) {
    return ColumnMajor ? Layout::offset(k, n + lane % 8) : Layout::offset(k + lane % 8, n);
  }

  /// Loads the square that lies (k, n) from the one whose `line` is at `first`.
  __device__ __forceinline__ static void load(std::uint32_t first, int k, int n,
                                              std::uint32_t* four) {
    load_square<!ColumnMajor>(moved(first, Layout::offset(k, n)), four);
  }
};

}  // namespace ridgeline::bsr
