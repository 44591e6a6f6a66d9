// The band kernel's two ways for a warpgroup to multiply its pieces in a stage, and to write
// its sums. `strips` has a byte for each step of the stage, and the addresses are of shared
// memory.
#pragma once

#include <cute/tensor.hpp>
#include <utility>

#include "kernels/common/patch_store.cuh"
#include "kernels/common/pinned.cuh"
#include "kernels/common/warp_mma.cuh"
#include "kernels/sm90/stage_ring.cuh"
#include "kernels/spmm/bands.hpp"
#include "kernels/spmm/squares_of_b.cuh"
#include "kernels/spmm/warp_sums.cuh"

namespace ridgeline::bsr {

/// One step's rows of B, as TMA leaves them.
template <int Edge, bool ColumnMajor>
struct StepOfB : SquaresOfB<StepOfB<Edge, ColumnMajor>, ColumnMajor> {
  static constexpr int kBytes = Edge * kBandWidth * 2;

  __device__ static constexpr std::uint32_t offset(int k, int n) {
    if (ColumnMajor) return 2 * swizzled(Edge, n, k);
    return 2 * (n / 64 * Edge * 64 + swizzled(64, k, n % 64));
  }

  /// The same line as `first`, so many steps on.
  __device__ static std::uint32_t after(std::uint32_t first, int steps) {
    return first + steps * kBytes;
  }
};

/// Computes the transposed product by WGMMA, whose N is then a piece's height. A step's rows of B
/// are read into registers once, for all the group's strips. Each strip costs a branch, whether it
/// has a piece or not, so this suits few strips or full steps.
///
/// Two warpgroups share a band: they have a group each, or half of its one group.
template <DType Type, int Edge, bool ColumnMajorB, int Groups>
class WarpgroupSums {
  using B = StepOfB<Edge, ColumnMajorB>;
  using Element = std::conditional_t<Type == DType::fp16, cutlass::half_t, cutlass::bfloat16_t>;
  using Mma =
      decltype(cute::GMMA::rs_op_selector<Element, Element, float,
                                          cute::Shape<cute::_64, cute::Int<Edge>, cute::_16>>());
  static constexpr int kSteps = kLoadDepth / Edge;
  static constexpr int kSlices = Edge / 16;
  static constexpr int kRows = Groups * kGroupRows / 2;
  static constexpr int kPatches = kRows / kPatchRows;
  static constexpr std::uint32_t kSeats = (1U << kRows / Edge) - 1;

 public:
  static constexpr int kEdge = Edge;
  static constexpr bool kColumnMajorB = ColumnMajorB;
  static constexpr int kGroups = Groups;
  static constexpr bool kLooksAhead = true;  ///< To the next stage, between `start` and `finish`.
  static constexpr sm90::Reading kReading = sm90::Reading::by_warps;

  __device__ __forceinline__ void clear() {
#pragma unroll
    for (float& sum : sums_) sum = 0;
  }

  __device__ __forceinline__ void start(std::uint32_t b, std::uint32_t pieces,
                                        std::uint32_t strips) {
    const std::uint32_t own = strips >> first_seat_;
    std::uint32_t dense[kSteps][kSlices][2][4];
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      if ((own >> step * kMaxStrips & kSeats) == 0) continue;
#pragma unroll
      for (int i = 0; i < 2 * kSlices; ++i) {
        B::load(b + first_line_ + step * B::kBytes, i / 2 * 16, i % 2 * 16,
                dense[step][i / 2][i % 2]);
      }
    }
    std::uint32_t piece = pieces / 16;
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      if ((own >> step * kMaxStrips & kSeats) == 0) continue;
      if (Groups == 1)
        piece = pieces / 16 + pieces_before(strips, step, first_seat_) * (Edge * Edge / 8);
#pragma unroll
      for (int seat = 0; seat < kRows / Edge; ++seat) {
        if ((own >> (step * kMaxStrips + seat) & 1) == 0) continue;
        cute::warpgroup_arrive();
#pragma unroll
        for (int i = 0; i < 2 * kSlices; ++i) {
          add(dense[step][i / 2][i % 2], piece + i / 2 * 2,
              &sums_[seat * kSlices * kPatchValues + i % 2 * 8],
              std::make_index_sequence<Edge / 2>{});
        }
        cute::warpgroup_commit_batch();
        piece += Edge * Edge / 8;
      }
    }
  }

  __device__ __forceinline__ void finish() {
    cute::warpgroup_wait<0>();
#pragma unroll
    for (float& sum : sums_) cute::warpgroup_fence_operand(sum);
  }

  /// Lane i holds in `strip` the group's strip i.
  __device__ __forceinline__ void store(const Output& out, PatchScratch& scratch, int strip,
                                        int col) const {
    store_patches<Type, kPatches, true>(sums_, out, scratch, [&](int patch) {
      return PatchOrigin{
          __shfl_sync(~0U, strip, first_seat_ + patch / kSlices) * Edge + patch % kSlices * 16,
          col + first_column()};
    });
  }

 private:
  /// A warp's rows of two WGMMAs are 32 neighbouring columns of C.
  __device__ static int first_column() { return threadIdx.x / 32 % 4 * kPatchCols; }

  /// `address` counts 16 bytes. A strip's sums lie in its patches, eight in each.
  template <std::size_t... I>
  __device__ __forceinline__ static void add(const std::uint32_t* a, std::uint32_t address,
                                             float* sums, std::index_sequence<I...>) {
    using Swizzle = cute::GMMA::LayoutType;
    cute::GmmaDescriptor shape;
    shape.bitfield.layout_type_ = static_cast<int>(Edge == 16   ? Swizzle::B32
                                                   : Edge == 32 ? Swizzle::B64
                                                                : Swizzle::B128);
    shape.bitfield.stride_byte_offset_ = Edge;  // Eight rows.
    Mma::fma(a[0], a[1], a[2], a[3], shape.desc_ | address, sums[I / 8 * kPatchValues + I % 8]...);
  }

  int first_seat_ = Groups == 2 ? 0 : __shfl_sync(~0U, threadIdx.x / 128 - 1, 0) * (kRows / Edge);
  std::uint32_t first_line_ = pinned(B::line(threadIdx.x % 32, threadIdx.x % 32 / 16 * 8,
                                             first_column() + threadIdx.x / 8 % 2 * 8));
  float sums_[kPatches * kPatchValues] = {};
};

/// The band of three groups. Other warps hide the wait for a stage, and `start` does it all.
template <DType Type, bool ColumnMajorB>
struct BandWarpSums : WarpSums<Type, StepOfB<16, ColumnMajorB>> {
  static constexpr int kEdge = 16;
  static constexpr bool kColumnMajorB = ColumnMajorB;
  static constexpr int kGroups = 3;
  static constexpr bool kLooksAhead = false;
  static constexpr sm90::Reading kReading = sm90::Reading::by_lanes;
  static_assert(BandWarpSums::kWidth == kBandWidth && BandWarpSums::kSteps * kEdge == kLoadDepth);
};

}  // namespace ridgeline::bsr
