// A B of few columns, on sm_80 and later. A CTA computes one *slab*, which is up to 32 rows of a
// strip, by 16 columns.
//
// The time goes in reading A once, so its fragments come straight from global memory, many at a
// time. The warps take turns at the strip's pieces. The one
// barrier guards the warps' partial sums, which are then added in the order of the warps.
//
// A product does not care about the order of its terms. So a lane takes neighbouring elements of A
// and of B in one access each, and mma.sync sees the same shuffled depth in both.
//
// Nothing here needs the swizzle, so the kernel can also read the caller's blocks as they are.
#include "core/cuda_check.hpp"
#include "kernels/common/elements.cuh"
#include "kernels/common/warp_mma.cuh"
#include "kernels/spmm/heuristics.hpp"
#include "kernels/spmm/launch.hpp"

namespace ridgeline::bsr {
namespace {

constexpr int kWidth = kNarrowTileWidth;

struct Params {
  PackedView a;
  ConstMatrixView b;
  Output c;
  TurnsView turns;
  std::uint32_t head_start;  ///< Bytes of A that each CTA asks L2 for before it knows its own.
  std::uint32_t turn_share;  ///< And how many turns: an even number.
};

template <int Edge>
struct alignas(16) WarpStorage {
  float sums[kWidth][narrow_slab_rows(Edge) + 4];  ///< Padded against bank conflicts.
};

/// Starts a multiple of 16 bytes on their way to L2, where the GPU has an instruction for that.
__device__ void prefetch([[maybe_unused]] const void* from, [[maybe_unused]] std::uint32_t bytes) {
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from), "r"(bytes));
#endif
}

enum class Reading {
  any,       ///< A is packed.
  runs,      ///< Also, B's columns are contiguous, aligned, and a whole number of runs long.
  unpacked,  ///< Such a B, and the caller's blocks.
};

template <DType Type, int Edge, Reading How>
class SlabSums {
  static constexpr int kRows = narrow_slab_rows(Edge);
  static constexpr int kRun = Edge == 16 ? 4 : 8;  ///< Elements in one access.
  static constexpr int kRuns = Edge / (4 * kRun);  ///< Of a lane in a row of a piece.
  static constexpr int kInFlight = Edge == 16 ? 6 : Edge == 32 ? 3 : 1;  ///< As registers allow.

  struct alignas(2 * kRun) Run {
    std::uint32_t pairs[kRun / 2];
  };
  struct Fragments {
    Run a[kRuns][kRows / 8];
    Run b[kRuns][kWidth / 8];
  };

 public:
  __device__ SlabSums(const Params& params, int first_row, int left)
      : params_(params), first_row_(first_row) {
#pragma unroll
    for (int i = 0; i < kWidth / 8; ++i) {
      const int col = left + i * 8 + threadIdx.x % 32 / 4;
      columns_[i] = static_cast<const std::uint16_t*>(params.b.data) + col * params.b.col_stride;
      depths_[i] = col < params.b.cols ? static_cast<int>(params.b.rows) : 0;
    }
  }

  /// Lane i holds turn i.
  __device__ __forceinline__ void add(Turn own, int count) {
    for (int first = 0; first < count; first += kInFlight) {
      Fragments fragments[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        const Turn turn = {__shfl_sync(~0U, own.column, first + i),
                           __shfl_sync(~0U, own.position, first + i)};
        if (first + i < count) load(turn, fragments[i]);
      }
      // With no branch in between, ptxas would put half of the loads off to save registers.
      if constexpr (kInFlight == 1) __threadfence_block();
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        if (first + i < count) multiply(fragments[i]);
      }
    }
  }

  __device__ __forceinline__ void stash(WarpStorage<Edge>& storage) const {
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < kRows / 8 * 4; ++i) {
      storage.sums[lane / 4 + i / 2 % 2 * 8][i / 4 * 8 + lane % 4 * 2 + i % 2] = sums_[i];
    }
  }

 private:
  /// The lane's run at depth `k`, in the slab's rows from `row` on.
  __device__ __forceinline__ const std::uint16_t* run_of_a(Turn turn, int row, int k) const {
    const int line = threadIdx.x % 32 / 4;
    if constexpr (How == Reading::unpacked) {
      return params_.a.pieces + std::size_t{turn.position} * Edge +
             (first_row_ + row + line) * params_.turns.pitch + k;
    } else {
      return params_.a.pieces + std::size_t{turn.position} * Edge * Edge + first_row_ * Edge +
             swizzled(Edge, line, k) + row * Edge;
    }
  }

  __device__ __forceinline__ void load(Turn turn, Fragments& to) const {
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int run = 0; run < kRuns; ++run) {
      const int k = (run * 4 + lane % 4) * kRun;
#pragma unroll
      for (int i = 0; i < kRows / 8; ++i) to.a[run][i] = read(run_of_a(turn, i * 8, k));
#pragma unroll
      for (int i = 0; i < kWidth / 8; ++i) {
        to.b[run][i] = run_of_b(turn.column * Edge + k, i);
      }
    }
  }

  __device__ __forceinline__ static Run read(const std::uint16_t* from) {
    const auto words =
        __ldca(reinterpret_cast<const std::conditional_t<kRun == 8, uint4, uint2>*>(from));
    Run run;
    memcpy(&run, &words, sizeof(run));
    return run;
  }

  /// Zeros outside B.
  __device__ __forceinline__ Run run_of_b(int row, int which) const {
    const ConstMatrixView& b = params_.b;
    const std::uint16_t* from = columns_[which];
    const int inside = depths_[which] - row;
    if constexpr (How != Reading::any) return inside > 0 ? read(from + row) : Run{};
    from += row * b.row_stride;
    std::uint16_t elements[kRun];
#pragma unroll
    for (int i = 0; i < kRun; ++i, from += b.row_stride) elements[i] = i < inside ? __ldg(from) : 0;
    Run run;
    memcpy(&run, elements, sizeof(run));
    return run;
  }

  /// Computes the transpose, so that A's runs are fragments as they come.
  __device__ __forceinline__ void multiply(const Fragments& from) {
#pragma unroll
    for (int run = 0; run < kRuns; ++run) {
#pragma unroll
      for (int pair = 0; pair < kRun / 2; pair += 2) {
        const Run* b = from.b[run];
        const std::uint32_t dense[] = {b[0].pairs[pair], b[1].pairs[pair], b[0].pairs[pair + 1],
                                       b[1].pairs[pair + 1]};
#pragma unroll
        for (int i = 0; i < kRows / 8; ++i) {
          warp_mma<Type>(&sums_[i * 4], dense, &from.a[run][i].pairs[pair]);
        }
      }
    }
  }

  const Params& params_;
  int first_row_;
  const std::uint16_t* columns_[kWidth / 8];  ///< The lane's, in B.
  int depths_[kWidth / 8];
  float sums_[kRows / 8 * 4] = {};
};

/// Adds up the warps' sums. A thread takes four neighbours in a column.
template <int Edge>
__device__ void store_slab(const Output& out, const WarpStorage<Edge>* warps, int top, int left) {
  constexpr int kFours = narrow_slab_rows(Edge) / 4;
  const Lines& lines = out.lines;
  const int down = threadIdx.x % kFours * 4;
  const int across = threadIdx.x / kFours;
  const int row = top + down;
  const int col = left + across;
  const int rows = static_cast<int>(lines.are_columns ? lines.length : lines.count);
  const bool writes = across < kWidth && col < (lines.are_columns ? lines.count : lines.length);
  const std::int64_t row_stride = lines.are_columns ? lines.stride : lines.pitch;
  const std::int64_t first =
      row * row_stride + col * (lines.are_columns ? lines.pitch : lines.stride);
  float bias[4] = {};
  if (out.bias.size != 0) {
#pragma unroll
    for (int i = 0; i < 4; ++i) bias[i] = element_or_zero(out.bias, row + i);
  }
  __syncthreads();
  if (!writes) return;
  float sums[4] = {};
#pragma unroll 1
  for (unsigned warp = 0; warp < blockDim.x / 32; warp += kLeastNarrowWarps) {
#pragma unroll
    for (int i = 0; i < 4 * kLeastNarrowWarps; ++i)
      sums[i % 4] += warps[warp + i / 4].sums[across][down + i % 4];
  }
  with_element_type(out.type, [&]<class T>(T) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      T& element = static_cast<T*>(out.data)[first + i * row_stride];
      const float old = row + i < rows && out.beta != 0 ? float(element) : 0;
      if (row + i < rows) element = T(fmaf(out.beta, old, fmaf(out.alpha, sums[i], bias[i])));
    }
  });
}

/// The grid is slabs by column tiles.
template <DType Type, int Edge, Reading How>
__global__ __launch_bounds__(kMostNarrowWarps *
                             32) void spmm_narrow(const __grid_constant__ Params params) {
  extern __shared__ __align__(16) unsigned char memory[];
  constexpr int kRows = narrow_slab_rows(Edge);
  const StripTurns& listed = params.turns.strips[blockIdx.x / (Edge / kRows)];
  const StripTurns strip = {__ldg(&listed.strip), __ldg(&listed.first), __ldg(&listed.count)};
  // DRAM would idle while the indices come. The turns are few enough to be asked for all at once.
  if (threadIdx.x == 0 && blockIdx.y == 0 && params.head_start != 0) {
    const std::uint32_t first = blockIdx.x * params.turn_share;
    if (first + 1 < params.a.piece_count) {
      prefetch(params.turns.turns + first,
               min(params.turn_share, params.a.piece_count - first) / 2 * 16);
    }
    prefetch(params.a.pieces + blockIdx.x * (params.head_start / 2), params.head_start);
  }

  const int first_row = blockIdx.x % (Edge / kRows) * kRows;
  const int left = blockIdx.y * kWidth;
  const std::uint32_t warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
  const std::uint32_t shift = __ffs(blockDim.x / 32) - 1;
  SlabSums<Type, Edge, How> sums(params, first_row, left);
  for (std::uint32_t first = warp; first < strip.count; first += blockDim.x) {
    const std::uint32_t own = min(first + (threadIdx.x % 32 << shift), strip.count - 1);
    const uint2 turn =
        __ldg(reinterpret_cast<const uint2*>(params.turns.turns + strip.first + own));
    sums.add({turn.x, turn.y}, min(((strip.count - first - 1) >> shift) + 1, 32U));
  }
  auto* const storage = reinterpret_cast<WarpStorage<Edge>*>(memory);
  sums.stash(storage[warp]);
  store_slab(params.c, storage, strip.strip * Edge + first_row, left);
}

struct Variant {
  void (*kernel)(Params);
  std::size_t warp_bytes;
};

template <DType Type, Reading How>
Variant select_edge(int edge) {
  if (edge == 16) return {spmm_narrow<Type, 16, How>, sizeof(WarpStorage<16>)};
  if (edge == 32) return {spmm_narrow<Type, 32, How>, sizeof(WarpStorage<32>)};
  return {spmm_narrow<Type, 64, How>, sizeof(WarpStorage<64>)};
}

template <Reading How>
Variant select_type(const PackedView& a) {
  return a.type == DType::fp16 ? select_edge<DType::fp16, How>(a.edge)
                               : select_edge<DType::bf16, How>(a.edge);
}

}  // namespace

void prepare_narrow(const PackedView& a) {
  for (const Variant& variant : {select_type<Reading::any>(a), select_type<Reading::runs>(a),
                                 select_type<Reading::unpacked>(a)}) {
    gpu::load_kernel(reinterpret_cast<const void*>(variant.kernel),
                     kMostNarrowWarps * variant.warp_bytes);
  }
}

void launch_narrow(const Product& product, const TurnsView& turns, const gpu::DeviceInfo& device) {
  const NarrowSchedule schedule = narrow_schedule(product.a, product.b, device);
  Params params = {.a = product.a,
                   .b = product.b,
                   .c = product.output(),
                   .turns = turns,
                   .head_start = schedule.head_start,
                   .turn_share = schedule.turn_share};
  const Variant variant = turns.pitch != 0        ? select_type<Reading::unpacked>(product.a)
                          : reads_runs(product.b) ? select_type<Reading::runs>(product.a)
                                                  : select_type<Reading::any>(product.a);
  gpu::launch(reinterpret_cast<const void*>(variant.kernel),
              dim3(schedule.slabs, schedule.column_tiles), schedule.warps * 32,
              schedule.warps * variant.warp_bytes, product.args.stream, &params);
}

}  // namespace ridgeline::bsr
