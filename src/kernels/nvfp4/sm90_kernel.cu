// The NVFP4 products on Hopper. The weights are decoded in registers, as WGMMA's A operand, and the
// tokens are its B.
//
// Producer warps take turns to fill a stage (StageRing) by TMA with one step: the units' sheets,
// and the tokens, which a stacked pair shares by multicast. Each consumer warpgroup sums one unit,
// and decodes half a step while the half before is multiplied.
//
// Where that leaves SMs or warps idle, the warpgroups of a CTA or the CTAs of a pair split the
// depth of one unit, and add up their sums through shared memory. Such a CTA has only one tile.
#include <cutlass/arch/reg_reconfig.h>

#include "kernels/common/pinned.cuh"
#include "kernels/nvfp4/decode.cuh"
#include "kernels/nvfp4/epilogue.cuh"
#include "kernels/nvfp4/partial_sums.cuh"
#include "kernels/sm90/persistent_launch.hpp"
#include "kernels/sm90/stage_ring.cuh"
#include "kernels/sm90/tiled.cuh"
#include "kernels/sm90/tma.cuh"
#include "kernels/sm90/warpgroup_mma.cuh"

namespace ridgeline::fp4 {
namespace {

using sm90::kBoxLength;
using sm90::kBoxLineBytes;
using sm90::kWarpgroupThreads;

constexpr int kMostStages = 16;  ///< More loads in flight only make the SMs finish less evenly.
constexpr int kBufferBytes = 225 << 10;
/// About what DRAM delivers until the producers are under way. More would hold the tokens up.
constexpr int kEarlySteps = 8;
constexpr int kHalfBlocks = kStepBlocks / 2;

struct Params {
  CUtensorMap x;
  Units units;
  Target target;
  Tiling tiling;
  EvenOrder order;
  unsigned clusters;
  int stages;
  int stage_bytes;  ///< That land in one.
  int producers;
  int early_steps;  ///< Their weights are asked for as the kernel starts.
  sm90::Eviction eviction;
};

using Ring = sm90::StageRing<kMostStages, sm90::Reading::by_lanes>;

/// Every stage's tokens follow it, then every stage's sheets, and then partial sums.
template <int Width>
struct alignas(1024) Shared {
  static constexpr int kHalfBytes = Width * kBoxLineBytes;

  Ring ring;
  SumsBarrier sums_landed[most_consumers(Width)];

  __device__ unsigned char* tokens(int stage) {
    return reinterpret_cast<unsigned char*>(this + 1) + stage * 2 * kHalfBytes;
  }
  __device__ Sheet* sheets(const Params& params, int stage, int unit) {
    return reinterpret_cast<Sheet*>(tokens(params.stages) +
                                    (stage * params.tiling.row_units + unit) * kUnitBytes);
  }
};

/// This CTA's part of the depth.
struct Steps {
  int first;
  int count;

  __device__ Steps(const Params& params, const sm90::ClusterSeat& seat) {
    const int all = params.units.first.steps;
    const bool halved = params.tiling.halves() == 2;
    first = halved ? seat.rank * (all / 2) : 0;
    count = halved && seat.rank == 0 ? all / 2 : all - first;
  }
};

template <int Width>
__device__ __forceinline__ void bring_weights(const Params& params, Shared<Width>& shared, int row,
                                              int step, Ring::Cursor to) {
  std::uint64_t* const barrier = shared.ring.announce(to, params.stage_bytes);
#pragma unroll
  for (int unit = 0; unit < most_consumers(Width); ++unit) {
    if (unit == params.tiling.row_units) break;
#pragma unroll
    for (int i = 0; i < kUnitSlabs; ++i) {
      sm90::load_bytes(params.units.slab(row / kUnitRows + unit, i) + step * kSlabSheets,
                       kSlabBytes, shared.sheets(params, to.stage, unit) + i * kSlabSheets, barrier,
                       params.eviction);
    }
  }
}

/// Readies the barriers. A warp that has readied an early stage asks for its weights at once.
template <int Width>
__device__ __forceinline__ void open(const Params& params, Shared<Width>& shared, int warp) {
  const Tiling& tiling = params.tiling;
  const sm90::ClusterSeat seat(tiling);
  const Steps steps(params, seat);
  if (cute::elect_one_sync()) {
    if (const int unit = static_cast<int>(blockDim.x) / 32 - 1 - warp; unit < tiling.row_units) {
      cute::prefetch_tma_descriptor(&params.x);
      PartialSums<Width>::init(tiling, shared.sums_landed[unit]);
    }
    shared.ring.init_share(warp, params.stages, tiling.row_units * 4, tiling.stacked());
    if (warp < min(params.early_steps, steps.count)) {
      const int row = seat.origin(tiling, params.order[seat.cluster]).row;
      bring_weights(params, shared, row, steps.first + warp, {warp, 0});
    }
  }
  __syncthreads();
  if (tiling.cluster_size() == 1) return;
  cute::cluster_arrive_relaxed();
  cute::cluster_wait();
}

/// One warp alone could not keep up: it competes with four busy ones for its scheduler.
template <int Width>
__device__ void produce(const Params& params, Shared<Width>& shared, int turn) {
  const Tiling& tiling = params.tiling;
  const sm90::ClusterSeat seat(tiling);
  const Steps steps(params, seat);
  Ring::Cursor at = {turn, 0};
  int step = turn;
  cudaGridDependencySynchronize();  // The grid before this one may be decoding the tokens.
  for (unsigned ticket = seat.cluster; ticket < params.order.tiles();
       ticket += params.clusters, step -= steps.count) {
    const PatchOrigin origin = seat.origin(tiling, params.order[ticket]);
    const int early = ticket == seat.cluster ? params.early_steps : 0;
#pragma unroll 1
    for (; step < steps.count; step += params.producers, at.skip(params.producers, params.stages)) {
      if (step >= early) {
        shared.ring.acquire(at);
        bring_weights(params, shared, origin.row, steps.first + step, at);
      }
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        if (seat.sharers != 0 && half != seat.level) continue;
        sm90::load_box(params.x, (steps.first + step) * kStepDepth + half * kBoxLength, origin.col,
                       shared.tokens(at.stage) + half * shared.kHalfBytes, shared.ring.barrier(at),
                       seat.sharers);
      }
    }
  }
  if (seat.sharers == 0) return;
  // As `close` does, for this warp's turns in one more lap.
  for (; step < params.stages; step += params.producers, at.skip(params.producers, params.stages)) {
    shared.ring.acquire(at);
  }
}

template <class Element, int Width>
__device__ void consume(const Params& params, Shared<Width>& shared, int consumer, int warp) {
  // Narrow tiles have warpgroups enough to cover each other's waits, and free a stage at once. They
  // are never stacked.
  constexpr bool kNarrow = Width <= 64;
  const Tiling& tiling = params.tiling;
  const int split = kNarrow ? consumer / tiling.row_units : 0;
  const int splits = kNarrow ? tiling.splits : 1;
  const int unit = consumer - split * tiling.row_units;
  const int steps = Steps(params, sm90::ClusterSeat(tiling)).count;
  constexpr DType kType = sm90::kTypeOf<Element>;
  const Sheet* const sheets = shared.sheets(params, 0, unit);
  const SheetPlace upper = SheetPlace::of(sheets[params.units.sheet(warp, 0)]).pinned();
  const SheetPlace lower = SheetPlace::of(sheets[params.units.sheet(warp, 1)]).pinned();
  const std::uint32_t stage_pitch = tiling.row_units * kUnitBytes;
  const Epilogue epilogue(params.units, params.target);
  sm90::RegisterMma<Element, Width> mma;
  Ring::Cursor at = {split, 0};
  for (unsigned ticket = sm90::ClusterSeat(tiling).cluster; ticket < params.order.tiles();
       ticket += params.clusters) {
    mma.clear();
    Ring::Cursor before;
#pragma unroll 1
    for (int step = split; step < steps; step += splits) {
      const std::uint32_t offset = at.stage * stage_pitch;
      shared.ring.wait(at);
      const WarpWeights<kType> weights = {{upper.plus(offset)}, {lower.plus(offset)}};
      std::uint32_t a[2][kHalfBlocks][4];
#pragma unroll
      for (int half = 0; half < 2; ++half) {
#pragma unroll
        for (int i = 0; i < kHalfBlocks; ++i) weights.decode(half * kHalfBlocks + i, a[half][i]);
        mma.start(a[half], shared.tokens(at.stage) + half * shared.kHalfBytes);
        if constexpr (!kNarrow) {
          cute::warpgroup_wait<1>();
          if (half == 0 && step > 0) shared.ring.release(before, tiling.stacked());
        }
      }
      if constexpr (kNarrow) {
        mma.finish();
        shared.ring.release(at);
      }
      before = at;
      at.skip(splits, params.stages);
    }
    if constexpr (!kNarrow) {
      mma.finish();
      shared.ring.release(before, tiling.stacked());
    }
    const sm90::ClusterSeat seat(tiling);
    const PartialSums<Width> partial(
        tiling, reinterpret_cast<float4*>(shared.sheets(params, params.stages, 0)),
        shared.sums_landed, seat.rank, unit, split);
    partial.gather(mma.sums());
    const PatchOrigin origin = seat.origin(tiling, params.order[ticket]);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (!partial.owns(half)) continue;
      epilogue.store<Width / 2>(mma.sums() + half * Width / 4, origin.row / kUnitRows + unit, warp,
                                origin.col + half * Width / 2);
    }
  }
}

template <class Element, int Width>
__global__ __launch_bounds__((1 + most_consumers(Width)) * kWarpgroupThreads,
                             1) void nvfp4_sm90(const __grid_constant__ Params params) {
  constexpr bool kTradesRegisters = Width > 64;
  extern __shared__ __align__(1024) unsigned char memory[];
  auto& shared = *pinned_shared<Shared<Width>>(memory);
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
  open(params, shared, warp);
  if (warp < 4) {
    if constexpr (kTradesRegisters) cutlass::arch::warpgroup_reg_dealloc<40>();
    if (warp < params.producers && cute::elect_one_sync()) produce(params, shared, warp);
  } else {
    if constexpr (kTradesRegisters) cutlass::arch::warpgroup_reg_alloc<Width == 256 ? 232 : 152>();
    consume<Element>(params, shared, warp / 4 - 1, warp % 4);
  }
}

}  // namespace

void launch_sm90(const Product& product, const Tiling& tiling, const gpu::DeviceInfo& device) {
  const Units units(product);
  const ConstMatrixView& x = product.x;
  const Waves waves =
      waves_of(tiling, std::int64_t{units.count()} * kUnitRows, x.rows, device.multiprocessors);
  const EvenOrder order = EvenOrder(waves.down, waves.across, tiling.cols());
  const int stage_bytes = tiling.row_units * kUnitBytes + 2 * tiling.width * kBoxLineBytes;
  // Each stage then belongs to one split, which sees every lap of its barrier.
  const int stages =
      std::min((kBufferBytes - partial_sums_bytes(tiling)) / stage_bytes, kMostStages) /
      tiling.splits * tiling.splits;
  // TMA is slow to make lines of zeros. Tokens that it leaves out only reach sums that are dropped.
  const auto box_tokens = static_cast<int>(std::min<std::int64_t>(tiling.width, x.rows));
  const bool one_tile = tiling.splits * tiling.halves() > 1;
  Params params = {
      .x = sm90::tensor_map(x.data, x.type, lines_of(x), box_tokens),
      .units = units,
      .target = Target(product),
      .tiling = tiling,
      .order = order,
      .clusters = one_tile ? order.tiles() : waves.clusters,
      .stages = stages,
      .stage_bytes = tiling.row_units * kUnitBytes + 2 * box_tokens * kBoxLineBytes,
      .producers = std::min(tiling.splits == 3 ? 3 : 4, stages),
      .early_steps = tiling.splits > 1 ? std::min(stages, kEarlySteps) : 1,
      .eviction = waves.across == 1 ? sm90::Eviction::EVICT_FIRST : sm90::Eviction::EVICT_NORMAL};
  sm90::load_and_launch({.kernel = sm90::select_kernel<16, 32, 64, 128, 256>(
                             x.type, tiling.width,
                             []<class Element, int Width>(Element, cute::Int<Width>) {
                               return nvfp4_sm90<Element, Width>;
                             }),
                         .parameters = &params,
                         .threads = (1 + tiling.row_units * tiling.splits) * kWarpgroupThreads,
                         .shared_bytes = sizeof(Shared<16>) + kBufferBytes,
                         .cluster_size = tiling.cluster_size(),
                         .stream = product.stream},
                        params.clusters, product.follows_decoding);
}

}  // namespace ridgeline::fp4
