// Multiplies a group's pieces of 16 in a stage of four steps by mma.sync, with four warps. `strips`
// has a byte for each step, and the addresses are of shared memory.
#pragma once

#include "kernels/common/patch_store.cuh"
#include "kernels/common/pinned.cuh"
#include "kernels/common/warp_mma.cuh"
#include "kernels/spmm/packed.hpp"

namespace ridgeline::bsr {

__device__ __forceinline__ int pieces_before(std::uint32_t strips, int step, int seat) {
  return __popc(strips & ~(~0U << step * kMaxStrips << seat));
}

/// Each warp has two strips, and visits only their steps, so absent pieces cost nothing. It reads B
/// from shared memory at each visit, and that is its limit. `B` says how a stage holds that.
template <DType Type, class B>
class WarpSums {
  static constexpr int kPieceBytes = 16 * 16 * 2;

 public:
  static constexpr int kSteps = 4;
  static constexpr int kWidth = 128;

  __device__ __forceinline__ void clear() {
#pragma unroll
    for (float& sum : sums_) sum = 0;
    const int lane = fresh_lane();  // The epilogue needs these registers.
    line_of_a_ = pinned(2 * swizzled(16, lane % 16, lane / 16 * 8));
    line_of_b_ = pinned(B::line(lane, lane / 8 % 2 * 8, lane / 16 * 8));
  }

  __device__ __forceinline__ void start(std::uint32_t b, std::uint32_t pieces,
                                        std::uint32_t strips) {
    const std::uint32_t own = strips >> first_seat_;
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      const int bit = step * kMaxStrips;
      if ((own >> bit & 3) == 0) continue;
      const std::uint32_t rows = B::after(b + line_of_b_, step);
      const std::uint32_t piece =
          pieces + line_of_a_ + pieces_before(strips, step, first_seat_) * kPieceBytes;
      if ((own >> bit & 1) == 0) {
        visit<1, 1>(rows, piece);
      } else if ((own >> bit & 2) == 0) {
        visit<0, 1>(rows, piece);
      } else {
        visit<0, 2>(rows, piece);
      }
    }
  }

  /// Lane i holds in `strip` the group's strip i.
  __device__ __forceinline__ void store(const Output& out, PatchScratch& scratch, int strip,
                                        int col) const {
    store_patches<Type, 2 * kStripPatches>(sums_, out, scratch, [&](int patch) {
      return PatchOrigin{__shfl_sync(~0U, strip, first_seat_ + patch / kStripPatches) * 16,
                         col + patch % kStripPatches * kPatchCols};
    });
  }

 private:
  static constexpr int kStripPatches = kWidth / kPatchCols;

  template <int FirstStrip, int Strips>
  __device__ __forceinline__ void visit(std::uint32_t step, std::uint32_t piece) {
    std::uint32_t a[Strips][4];
#pragma unroll
    for (int i = 0; i < Strips; ++i) load_square<false>(piece + i * kPieceBytes, a[i]);
#pragma unroll
    for (int square = 0; square < kWidth / 16; ++square) {
      const int n = square / 2 * 16 + square % 2 * 64;  // Each two share an address register.
      std::uint32_t dense[4];
      B::load(step, 0, n, dense);
#pragma unroll
      for (int i = 0; i < Strips; ++i) {
        float* const sums = &sums_[((FirstStrip + i) * kWidth + n) / 2];
        warp_mma<Type>(sums, a[i], dense);
        warp_mma<Type>(sums + 4, a[i], dense + 2);
      }
    }
  }

  std::uint32_t line_of_a_ = 0;
  std::uint32_t line_of_b_ = 0;
  int first_seat_ = __shfl_sync(~0U, threadIdx.x / 32 % 4 * 2, 0);
  float sums_[2 * kStripPatches * kPatchValues] = {};
};

}  // namespace ridgeline::bsr
