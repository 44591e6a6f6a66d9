// Every block size on sm_80 and later. A CTA computes one tile: one group by 128 columns.
//
// All four warps load and all compute. A stage holds as many steps as make 64 rows of B, with their
// pieces, and is filled by cp.async ahead of its use; a B that cp.async cannot address is gathered
// element by element. Each warp owns 32 columns of every strip, so all warps have the same work at
// each step, and a warp's fragments of B serve all the strips that the step has. With pieces of 16
// that would be mostly branches, so there a warp owns two whole strips (WarpSums).
//
// The loop's one barrier says both that a stage has landed and that the stage before it is free.
#include <cute/arch/copy_sm75.hpp>
#include <cute/arch/copy_sm80.hpp>

#include "core/cuda_check.hpp"
#include "kernels/common/async_copy.cuh"
#include "kernels/common/patch_store.cuh"
#include "kernels/common/pinned.cuh"
#include "kernels/common/warp_mma.cuh"
#include "kernels/spmm/heuristics.hpp"
#include "kernels/spmm/launch.hpp"
#include "kernels/spmm/squares_of_b.cuh"
#include "kernels/spmm/warp_sums.cuh"

namespace ridgeline::bsr {
namespace {

constexpr int kWidth = kPortableTileWidth;
constexpr int kThreads = kWidth / kPatchCols * 32;
constexpr int kDepth = 64;

/// Three stages are 96 KB, nearly all that the smallest sm_8x GPUs give a CTA. The steps of small
/// blocks are short, so they gain more from a third CTA on the SM than from a third stage (measured
/// on an H100 only).
constexpr int stages_for(int edge) { return edge < kMaxEdge ? 2 : 3; }
#if __CUDA_ARCH__ >= 900  // Earlier GPUs lack the shared memory for three.
constexpr int ctas_for(int edge) { return edge < kMaxEdge ? 3 : 2; }
#else
constexpr int ctas_for(int /*edge*/) { return 2; }
#endif

struct Params {
  PackedView a;
  Input b;
  Output c;
  TileOrder order;
};

struct Stage {
  /// In lines as in global memory. Chunk i of line j is at place i ^ (j % 8), against bank
  /// conflicts.
  Chunk b[kDepth * kWidth / kChunk];
  Chunk pieces[kGroupRows * kDepth / kChunk];  ///< Filled from the front.
};

static_assert(sizeof(PatchScratch[kThreads / 32]) <= sizeof(Stage));  // They reuse the first.

/// Walks a group's steps, a stage at a time.
template <int Edge, bool ColumnMajorB>
class Loader {
  static constexpr int kSteps = kDepth / Edge;

 public:
  __device__ Loader(const Params& params, const Group& group, int left)
      : params_(params),
        left_(left),
        next_(params.a.steps + group.first_step),
        steps_left_(static_cast<int>(group.steps)),
        pieces_(reinterpret_cast<const Chunk*>(params.a.pieces) +
                std::size_t{group.first_piece} * (Edge * Edge / kChunk)) {
    const Lines& b = params.b.lines;
    const bool whole_width = b.aligned && left + kWidth <= (ColumnMajorB ? b.count : b.length);
    whole_columns_ = whole_width ? static_cast<int>(ColumnMajorB ? b.length : b.count) / Edge : 0;
    read_steps();
  }

  /// Starts the next stage's copies. Returns its steps' strips, a byte each; 0 after the last.
  __device__ __forceinline__ std::uint32_t fill(Stage& stage) {
    const std::uint32_t strips = __reduce_or_sync(~0U, step_.strips() << own_step() * kMaxStrips);
    const bool whole = __all_sync(~0U, step_.column() < whole_columns_);
    if (strips != 0) {
      if (whole) {
        copy_b<true>(stage);
      } else {
        copy_b<false>(stage);
      }
      const int chunks = __popc(strips) * (Edge * Edge / kChunk);
#pragma unroll
      for (int first = 0; first < kGroupRows * kDepth / kChunk; first += kThreads) {
        const int i = first + threadIdx.x;
        if (i < chunks) copy_async(stage.pieces[i], pieces_ + i);
      }
      pieces_ += chunks;
      read_steps();
    }
    cute::cp_async_fence();
    return strips;
  }

 private:
  /// Each lane holds one of a stage's steps, which saves registers.
  __device__ static int own_step() { return threadIdx.x % kSteps; }

  /// A stage ahead of their use, which hides the wait for them.
  __device__ __forceinline__ void read_steps() {
    step_.bits = own_step() < steps_left_ ? __ldg(&next_[own_step()].bits) : 0;
    next_ += kSteps;
    steps_left_ -= kSteps;
  }

  /// The row of B that the stage holds at depth `k`.
  __device__ __forceinline__ int row_at(int k) const {
    const Step step = {__shfl_sync(~0U, step_.bits, k / Edge)};
    return static_cast<int>(step.column()) * Edge + k % Edge;
  }

  template <bool Whole>
  __device__ __forceinline__ void copy_b(Stage& stage) const {
    constexpr int kLineChunks = (ColumnMajorB ? kDepth : kWidth) / kChunk;
    constexpr int kLinesAtOnce = kThreads / kLineChunks;
    const Lines& lines = params_.b.lines;
    const int chunk = threadIdx.x % kLineChunks;
    const int first_line = threadIdx.x / kLineChunks;
    const int along = ColumnMajorB ? row_at(chunk * kChunk) : left_ + chunk * kChunk;
    const int inside = min(max(static_cast<int>(lines.length) - along, 0), kChunk);
    const std::uint16_t* start = params_.b.data + (Whole ? along : along * lines.stride);
    Chunk* to = &stage.b[first_line * kLineChunks + (chunk ^ first_line % 8)];
    const std::uint16_t* from = nullptr;
    // Unrolled, the checked copies would take the registers that the sums need.
#pragma unroll(Whole ? kDepth* kWidth / kChunk / kThreads : 1)
    for (int done = 0; done < (ColumnMajorB ? kWidth : kDepth); done += kLinesAtOnce) {
      const int line = (ColumnMajorB ? left_ + done : row_at(done)) + first_line;
      const bool follows = Whole && (ColumnMajorB ? done : done % Edge) != 0;
      from = follows ? from + kLinesAtOnce * lines.pitch
                     : start + static_cast<std::uint32_t>(line) * lines.pitch;
      if constexpr (Whole) {
        copy_async(to[done * kLineChunks], from);
      } else {
        copy_part(to[done * kLineChunks], from, line < lines.count ? inside : 0, params_.b);
      }
    }
  }

  const Params& params_;
  int left_;
  const Step* next_;
  int steps_left_;
  const Chunk* pieces_;
  std::uint32_t whole_columns_;  ///< Steps before this piece column need no bounds checks.
  Step step_;
};

/// A warp's sums: the group's rows by 32 columns, as one patch for every 16 rows.
template <DType Type, int Edge, bool ColumnMajorB>
class WarpMma {
  static constexpr int kSlices = Edge / 16;  ///< Of a piece, both across and down.
  static constexpr int kPieceChunks = Edge * Edge / kChunk;
  using FragmentsA = std::uint32_t[kSlices][4];
  using FragmentsB = std::uint32_t[kSlices][kPatchCols / 4];

 public:
  __device__ __forceinline__ void multiply(const Stage& stage, std::uint32_t strips) {
    const Chunk* piece = stage.pieces;
    const Chunk* const last = piece + (__popc(strips) - 1) * kPieceChunks;
    FragmentsA a;
    FragmentsB b;
#pragma unroll
    for (int patch = 0; patch < kSlices; ++patch) load_a(piece, 0, patch, a);
#pragma unroll
    for (int step = 0; step < kDepth / Edge; ++step) {
      load_b(stage, step * Edge, b);
#pragma unroll
      for (int seat = 0; seat < kGroupRows / Edge; ++seat) {
        if (strips >> (step * kMaxStrips + seat) & 1) {
          const Chunk* next = piece < last ? piece + kPieceChunks : piece;
          multiply_piece(piece, next, a, b, &sums_[seat * kSlices * kPatchValues]);
          piece = next;
        }
      }
    }
  }

  /// Lane i holds in `strip` the strip of the group's patch i.
  __device__ __forceinline__ void store(const Output& out, PatchScratch& scratch, int strip,
                                        int left) const {
    const int row = strip * Edge + threadIdx.x % kSlices * kPatchRows;
    const int col = left + static_cast<int>(threadIdx.x) / 32 * kPatchCols;
    store_patches<Type, kGroupRows / kPatchRows>(sums_, out, scratch, [&](int p) {
      return PatchOrigin{__shfl_sync(~0U, row, p), col};
    });
  }

 private:
  __device__ __forceinline__ static void load_b(const Stage& stage, int depth, FragmentsB& b) {
    const unsigned lane = threadIdx.x % 32;
#pragma unroll
    for (int slice = 0; slice < kSlices; ++slice) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int k = depth + slice * 16 + lane / 8 % 2 * 8;
        const int n = threadIdx.x / 32 * kPatchCols + half * 16 + lane / 16 * 8;
        std::uint32_t* four = &b[slice][half * 4];
        if constexpr (ColumnMajorB) {
          const Chunk& from = stage.b[(n + lane % 8) * (kDepth / kChunk) + (k / kChunk ^ lane % 8)];
          cute::SM75_U32x4_LDSM_N::copy(from, four[0], four[1], four[2], four[3]);
        } else {
          const Chunk& from = stage.b[(k + lane % 8) * (kWidth / kChunk) + (n / kChunk ^ lane % 8)];
          cute::SM75_U16x8_LDSM_T::copy(from, four[0], four[1], four[2], four[3]);
        }
      }
    }
  }

  __device__ __forceinline__ static void load_a(const Chunk* piece, int slice, int patch,
                                                FragmentsA& a) {
    const unsigned lane = threadIdx.x % 32;
    const int in_patch = swizzled(Edge, lane % 16, slice * 16 + lane / 16 * 8) / kChunk;
    cute::SM75_U32x4_LDSM_N::copy(piece[patch * 16 * Edge / kChunk + in_patch], a[patch][0],
                                  a[patch][1], a[patch][2], a[patch][3]);
  }

  /// `a` holds the first slice of `piece` before, and that of `next` after: pieces lie in the order
  /// of use, so a fragment can be loaded before it is known which strip it belongs to.
  __device__ __forceinline__ static void multiply_piece(const Chunk* piece, const Chunk* next,
                                                        FragmentsA& a, const FragmentsB& b,
                                                        float* sums) {
#pragma unroll
    for (int slice = 0; slice < kSlices; ++slice) {
#pragma unroll
      for (int patch = 0; patch < kSlices; ++patch) {
#pragma unroll
        for (int n = 0; n < kPatchCols / 8; ++n) {
          warp_mma<Type>(&sums[patch * kPatchValues + n * 4], a[patch], &b[slice][2 * n]);
        }
        load_a(slice + 1 < kSlices ? piece : next, (slice + 1) % kSlices, patch, a);
      }
    }
  }

  float sums_[kGroupRows / kPatchRows * kPatchValues] = {};
};

/// `Stage::b`, as `WarpSums` asks for it.
template <bool ColumnMajor>
struct StageOfB : SquaresOfB<StageOfB<ColumnMajor>, ColumnMajor> {
  __device__ static constexpr std::uint32_t offset(int k, int n) {
    return 2 * (ColumnMajor ? swizzled(kDepth, n, k) : k * kWidth + (n ^ k % 8 * kChunk));
  }
  __device__ static std::uint32_t after(std::uint32_t first, int steps) {
    return moved(first, offset(16 * steps, 0));
  }
};

template <DType Type, bool ColumnMajorB>
class WarpMma<Type, 16, ColumnMajorB> : public WarpSums<Type, StageOfB<ColumnMajorB>> {
  static_assert(WarpMma::kWidth == kPortableTileWidth && WarpMma::kSteps * 16 == kDepth);

 public:
  __device__ WarpMma() { this->clear(); }

  __device__ __forceinline__ void multiply(const Stage& stage, std::uint32_t strips) {
    this->start(cute::cast_smem_ptr_to_uint(stage.b), cute::cast_smem_ptr_to_uint(stage.pieces),
                strips);
  }
};

template <DType Type, int Edge, bool ColumnMajorB>
__global__ __launch_bounds__(kThreads, ctas_for(Edge)) void spmm_portable(
    const __grid_constant__ Params params) {
  extern __shared__ __align__(128) unsigned char memory[];
  constexpr int kStages = stages_for(Edge);
  Stage* const stages = pinned_shared<Stage>(memory);
  const TileOrder::Tile tile = params.order[blockIdx.x];
  const Group& group = params.a.groups[__shfl_sync(~0U, tile.row, 0)];
  const int left = static_cast<int>(tile.column) * kWidth;
  __shared__ int seats[kMaxStrips];  // No register is free to keep the way to them.
  if (threadIdx.x < kMaxStrips) seats[threadIdx.x] = group.strips[threadIdx.x];

  Loader<Edge, ColumnMajorB> loader(params, group, left);
  WarpMma<Type, Edge, ColumnMajorB> mma;
  std::uint32_t strips[kStages];  // Of the stages in flight, oldest first.
#pragma unroll
  for (int i = 0; i < kStages - 1; ++i) strips[i] = loader.fill(stages[i]);
  for (int due = 0, free = kStages - 1; strips[0] != 0; free = due, due = (due + 1) % kStages) {
    cute::cp_async_wait<kStages - 2>();
    __syncthreads();
    strips[kStages - 1] = loader.fill(stages[free]);
    mma.multiply(stages[due], strips[0]);
#pragma unroll
    for (int i = 0; i < kStages - 1; ++i) strips[i] = strips[i + 1];
  }
  __syncthreads();
  const int strip = seats[threadIdx.x % (kGroupRows / kPatchRows) * kPatchRows / Edge];
  mma.store(params.c, reinterpret_cast<PatchScratch*>(memory)[threadIdx.x / 32], strip, left);
}

int shared_bytes(const PackedView& a) { return stages_for(a.edge) * sizeof(Stage); }

using KernelPointer = void (*)(Params);

template <DType Type, bool ColumnMajorB>
KernelPointer select_edge(int edge) {
  if (edge == 16) return spmm_portable<Type, 16, ColumnMajorB>;
  return edge == 32 ? spmm_portable<Type, 32, ColumnMajorB> : spmm_portable<Type, 64, ColumnMajorB>;
}

const void* select_kernel(const PackedView& a, bool column_major_b) {
  const auto fp16 =
      column_major_b ? select_edge<DType::fp16, true> : select_edge<DType::fp16, false>;
  const auto bf16 =
      column_major_b ? select_edge<DType::bf16, true> : select_edge<DType::bf16, false>;
  return reinterpret_cast<const void*>((a.type == DType::fp16 ? fp16 : bf16)(a.edge));
}

}  // namespace

void prepare_portable(const PackedView& a) {
  for (const bool column_major_b : {false, true}) {
    gpu::load_kernel(select_kernel(a, column_major_b), shared_bytes(a));
  }
}

void launch_portable(const Product& product, const gpu::DeviceInfo& device) {
  Params params = {.a = product.a,
                   .b = input_of(product.b),
                   .c = product.output(),
                   .order = portable_tile_order(product, device.l2_bytes)};
  gpu::launch(select_kernel(product.a, params.b.lines.are_columns), params.order.tiles(), kThreads,
              shared_bytes(product.a), product.args.stream, &params);
}

}  // namespace ridgeline::bsr
