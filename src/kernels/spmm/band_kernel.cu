// Every block size on Hopper. A tile is one band by 128 columns.
//
// The scheduler warp looks up the next tile's band (TileQueue). Three producer warps take turns
// at the band's loads, as one cannot issue so many small copies in time. A turn fills one stage
// (StageRing) by TMA: the rows of B under up to four steps, and each group's pieces in those steps.
// A tile's first stage has a header. Each consumer warpgroup owns a group or half of one, and reads
// the loads too, ahead of the stages.
//
// The CTAs of a cluster take neighbouring tiles of one band, and share its pieces by multicast.
#include <cutlass/arch/reg_reconfig.h>

#include "kernels/sm90/persistent_launch.hpp"
#include "kernels/sm90/stage_ring.cuh"
#include "kernels/sm90/tile_queue.cuh"
#include "kernels/sm90/tma.cuh"
#include "kernels/sm90/warpgroup_mma.cuh"
#include "kernels/spmm/band_mma.cuh"
#include "kernels/spmm/heuristics.hpp"
#include "kernels/spmm/launch.hpp"

namespace ridgeline::bsr {
namespace {

using sm90::kWarpgroupThreads;

constexpr int kProducers = 3;
/// How many loads before a tile's end the next is asked for, to hide the three reads that takes.
constexpr int kLoadsOfNotice = 6;

constexpr int threads_for(int groups) {
  return kWarpgroupThreads + 32 * band_consumer_warps(groups);
}

struct Params {
  CUtensorMap b;
  Output c;
  PackedView a;
  BandsView bands;
  TileOrder order;
  std::uint32_t* counter;
  int cluster_size;
};

/// A job's first word holds the band's words and then these, one in each lane. Its second word, a
/// *batch*, holds the words of four loads.
enum Field { kFirstLoad, kLoads, kFirstPieces, kGroups = 5, kColumn = 8, kIsTile };
static_assert(offsetof(Band, groups) == 4 * kGroups && sizeof(Band) == 4 * kColumn);
constexpr int kLoadWords = sizeof(Load) / 4;
constexpr int kBatchLoads = 32 / kLoadWords;

/// A job's first word, with the CTA's first column of C in place of the cluster's tile.
struct Header {
  std::uint32_t words[kIsTile + 1];
};

template <class Sums>
using Ring = sm90::StageRing<kMaxBandStages, Sums::kReading>;
template <class Sums>
using Cursor = typename Ring<Sums>::Cursor;
/// Whether the producers, rather than all consumers' lanes, tell the cluster that a stage is free.
template <class Sums>
constexpr bool kRelays = Sums::kReading == sm90::Reading::by_lanes;
using Queue = sm90::TileQueue<2, kProducers>;

/// The stages follow it, and the warps' `PatchScratch` follows them.
template <class Sums>
struct alignas(1024) Shared {
  Header headers[kMaxBandStages];
  Ring<Sums> ring;
  Queue queue;
  sm90::StageRelay<kMaxBandStages> relay;

  __device__ void release(const Params& params, Cursor<Sums> at) {
    kRelays<Sums> ? ring.release(at) : ring.release(at, params.cluster_size);
  }

  __device__ unsigned char* stage(const Params& params, int number) {
    return reinterpret_cast<unsigned char*>(this + 1) + number * params.bands.stage_bytes;
  }
};
constexpr int kSharedBytes = 227 * 1024;

__device__ std::uint32_t field(const Queue::Job& job, int which) {
  return __shfl_sync(~0U, job.words[0], which);
}

/// Zeros past the band's end.
__device__ std::uint32_t read_batch(const Params& params, const Queue::Job& job,
                                    std::uint32_t first) {
  const int lane = threadIdx.x % 32;
  const auto* words =
      reinterpret_cast<const std::uint32_t*>(params.bands.loads + field(job, kFirstLoad) + first);
  return first + lane / kLoadWords < field(job, kLoads) ? __ldg(words + lane) : 0;
}

__device__ Queue::Job describe(const Params& params, std::uint32_t ticket) {
  Queue::Job job = {};
  if (ticket >= params.order.tiles()) return job;
  const TileOrder::Tile tile = params.order[ticket];
  const int lane = threadIdx.x % 32;
  const auto* band = reinterpret_cast<const std::uint32_t*>(params.bands.bands + tile.row);
  job.words[0] = lane < kColumn ? __ldg(band + lane) : lane == kColumn ? tile.column : 1;
  job.words[1] = read_batch(params, job, 0);
  return job;
}

__device__ Load load_in(std::uint32_t batch, int number) {
  std::uint32_t words[kLoadWords];
#pragma unroll
  for (int i = 0; i < kLoadWords; ++i) words[i] = __shfl_sync(~0U, batch, number * kLoadWords + i);
  Load load;
  memcpy(&load, words, sizeof(load));
  return load;
}

/// `job` has the load's first pieces in place of the band's.
template <class Sums>
__device__ void fill_stage(const Params& params, Shared<Sums>& shared, Cursor<Sums> at,
                           const Load& load, const Queue::Job& job, bool starts_tile) {
  constexpr int kEdge = Sums::kEdge;
  constexpr int kPieceBytes = kEdge * kEdge * 2;
  constexpr int kStepBytes = kEdge * kBandWidth * 2;
  const int col =
      (field(job, kColumn) * params.cluster_size + cute::block_rank_in_cluster()) * kBandWidth;
  std::uint32_t first_pieces[Sums::kGroups];
#pragma unroll
  for (int i = 0; i < Sums::kGroups; ++i) first_pieces[i] = field(job, kFirstPieces + i);
  shared.ring.acquire(at);
  if (kRelays<Sums>) shared.relay.meet(at.stage, at.lap, params.cluster_size);
  // Only the lane that signals a barrier touches a header, so that racecheck can see the order.
  if (starts_tile) {
#pragma unroll
    for (int i = 0; i <= kIsTile; ++i) {
      const std::uint32_t word = i == kColumn ? col : field(job, i);
      if (cute::elect_one_sync()) shared.headers[at.stage].words[i] = word;
    }
  }
  if (cute::elect_one_sync()) {
    unsigned char* const stage = shared.stage(params, at.stage);
    std::uint32_t starts[Sums::kGroups + 1] = {kLoadBytesOfB};
#pragma unroll
    for (int i = 0; i < Sums::kGroups; ++i) {
      starts[i + 1] = starts[i] + __popc(load.strips[i]) * kPieceBytes;
    }
    std::uint64_t* const barrier =
        shared.ring.announce(at, load.steps * kStepBytes + starts[Sums::kGroups] - starts[0]);
#pragma unroll
    for (int i = 0; i < Sums::kGroups; ++i) {
      if (load.strips[i] == 0) continue;
      sm90::multicast_bytes(params.a.pieces + std::size_t{first_pieces[i]} * kEdge * kEdge,
                            starts[i + 1] - starts[i], stage + starts[i], barrier,
                            params.cluster_size, sm90::Eviction::EVICT_NORMAL);
    }
#pragma unroll
    for (unsigned step = 0; step < kLoadDepth / kEdge; ++step) {
      if (step >= load.steps) break;
      sm90::load_operand<kBandWidth, Sums::kColumnMajorB, kEdge>(
          params.b, load.columns[step] * kEdge, col,
          reinterpret_cast<std::uint16_t*>(stage + step * kStepBytes), barrier);
    }
  }
  __syncwarp();
}

template <class Sums>
__device__ void produce(const Params& params, Shared<Sums>& shared, int until_turn) {
  const int lane = threadIdx.x % 32;
  const bool holds_piece = lane >= kFirstPieces && lane < kGroups;
  Cursor<Sums> at;
  std::uint32_t lap = 0;
  for (Queue::Job job = shared.queue.take(lap); field(job, kIsTile); job = shared.queue.take(lap)) {
    // An empty band still takes a stage, whose header has its zeros written.
    const int loads = max(static_cast<int>(field(job, kLoads)), 1);
    const int ask_at = max(loads - kLoadsOfNotice, 0);
    std::uint32_t batch = job.words[1];
    for (int first = 0; first < loads; first += kBatchLoads) {
      const std::uint32_t next_batch = read_batch(params, job, first + kBatchLoads);
#pragma unroll 1
      for (int i = first; i < min(first + kBatchLoads, loads); ++i) {
        if (i == ask_at) shared.queue.ask_for_next();
        if (until_turn-- == 0) {
          fill_stage<Sums>(params, shared, at, load_in(batch, i - first), job, i == 0);
          until_turn = kProducers - 1;
        }
        const int word =
            (i - first) * kLoadWords + offsetof(Load, strips) / 4 + lane - kFirstPieces;
        const int pieces = __popc(__shfl_sync(~0U, batch, word));
        if (holds_piece) job.words[0] += pieces;
        at.advance(params.bands.stages);
      }
      batch = next_batch;
    }
  }
  if (until_turn != 0) return;
  fill_stage<Sums>(params, shared, at, Load{}, {}, true);
  at.advance(params.bands.stages);
  shared.ring.close(at, params.bands.stages);
}

/// Adds a tile's loads to `sums`. Its first stage has landed.
template <class Sums>
__device__ __forceinline__ void multiply_tile(const Params& params, Shared<Sums>& shared,
                                              Cursor<Sums>& at, const Load* loads, int count,
                                              int seat, Sums& sums) {
  const int lane = threadIdx.x % 32;
  const std::uint32_t stages = cute::cast_smem_ptr_to_uint(shared.stage(params, 0));
  bool landed = true;
  for (int left = count; true; left -= 32, loads += 32) {
    // Each lane looks up one load: the group's strips, and where in the stage its pieces start.
    const uint4 all =
        lane < left ? __ldg(reinterpret_cast<const uint4*>(loads[lane].strips)) : uint4{};
    const std::uint32_t strips = seat == 0 ? all.x : seat == 1 ? all.y : all.z;
    const int before = (seat > 0 ? __popc(all.x) : 0) + (seat > 1 ? __popc(all.y) : 0);
    const std::uint32_t start = kLoadBytesOfB + before * (Sums::kEdge * Sums::kEdge * 2);
    const int last = min(left, 32);
    int i = 0;
    std::uint32_t own_strips = 0;
    std::uint32_t own_start = 0;
    const auto look_up = [&] {
      own_strips = __shfl_sync(~0U, strips, i);
      own_start = __shfl_sync(~0U, start, i);
    };
    if (Sums::kLooksAhead) look_up();
#pragma unroll 1
    do {
      const Cursor<Sums> due = at;
      const std::uint32_t stage = stages + due.stage * params.bands.stage_bytes;
      if (!Sums::kLooksAhead) look_up();
      if (!Sums::kLooksAhead || !landed) shared.ring.wait(due);
      sums.start(stage, stage + own_start, own_strips);
      at.advance(params.bands.stages);
      ++i;
      if constexpr (Sums::kLooksAhead) {
        landed = shared.ring.has_landed(at);
        look_up();
        sums.finish();
      }
      shared.release(params, due);
    } while (i < last);
    if (left <= 32) return;
  }
}

__device__ int strip_of(const Params& params, int group) {
  return group == kNoGroup ? kNoStrip
                           : __ldg(&params.a.groups[group].strips[fresh_lane() % kMaxStrips]);
}

template <class Sums>
__device__ void consume(const Params& params, Shared<Sums>& shared, int warp) {
  const int seat = Sums::kGroups == 1 ? 0 : warp / 4;
  auto* const scratch = reinterpret_cast<PatchScratch*>(shared.stage(params, params.bands.stages));
  Cursor<Sums> at;
  Sums sums;
  int group = kNoGroup;
  int col = 0;
  while (true) {
    // The first call stores nothing. It fetches the epilogue's code while the first stage comes.
    sums.store(params.c, scratch[warp], strip_of(params, group), col);
    sums.clear();
    shared.ring.wait(at);
    const Header& header = shared.headers[at.stage];
    const auto word = [&](int which) {
      return __shfl_sync(~0U, threadIdx.x % 32 == 0 ? header.words[which] : 0, 0);
    };
    if (word(kIsTile) == 0) return shared.release(params, at);
    group = static_cast<int>(word(kGroups + seat));
    col = static_cast<int>(word(kColumn));
    if (group != kNoGroup)
      asm volatile("prefetch.global.L1 [%0];" ::"l"(params.a.groups[group].strips +
                                                    fresh_lane() % kMaxStrips));
    multiply_tile(params, shared, at, params.bands.loads + word(kFirstLoad),
                  static_cast<int>(word(kLoads)), seat, sums);
  }
}

template <class Sums>
__global__ __launch_bounds__(threads_for(Sums::kGroups),
                             1) void spmm_band(const __grid_constant__ Params params) {
  static_assert(sizeof(Shared<Sums>) + band_ring_bytes(1) + 8 * sizeof(PatchScratch) ==
                kSharedBytes);
  extern __shared__ __align__(1024) unsigned char memory[];
  Shared<Sums>& shared = *pinned_shared<Shared<Sums>>(memory);
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
  if (threadIdx.x == 0) {
    cute::prefetch_tma_descriptor(&params.b);
    shared.ring.init(band_consumer_warps(Sums::kGroups), kRelays<Sums> ? 1 : params.cluster_size);
    if (kRelays<Sums>) shared.relay.init(params.cluster_size);
    shared.queue.init(params.cluster_size);
    cutlass::arch::fence_barrier_init();
  }
  // The first tile is looked up while the cluster synchronises.
  cute::cluster_arrive_relaxed();
  const bool schedules = warp == kProducers && cute::block_rank_in_cluster() == 0;
  const Queue::Job first =
      schedules ? describe(params, Queue::first_ticket(params.cluster_size)) : Queue::Job{};
  cute::cluster_wait();

  if (warp < 4) {
    cutlass::arch::warpgroup_reg_dealloc<Sums::kGroups == 3 ? 32 : 40>();
    if (warp < kProducers) {
      produce<Sums>(params, shared, warp);
    } else if (schedules) {
      shared.queue.serve(first, params.order.tiles(), params.counter, params.cluster_size,
                         [&](std::uint32_t ticket) { return describe(params, ticket); });
    }
  } else {
    cutlass::arch::warpgroup_reg_alloc<Sums::kGroups == 3 ? 160 : 232>();
    consume<Sums>(params, shared, warp - 4);
  }
}

template <DType Type, bool ColumnMajorB, int Groups>
auto select_edge(int edge) {
  if (edge == 16) return spmm_band<WarpgroupSums<Type, 16, ColumnMajorB, Groups>>;
  if (edge == 32) return spmm_band<WarpgroupSums<Type, 32, ColumnMajorB, Groups>>;
  return spmm_band<WarpgroupSums<Type, 64, ColumnMajorB, Groups>>;
}

template <DType Type, bool ColumnMajorB>
auto select_sums(int edge, int groups) {
  if (groups == 1) return select_edge<Type, ColumnMajorB, 1>(edge);
  if (groups == 2) return select_edge<Type, ColumnMajorB, 2>(edge);
  return spmm_band<BandWarpSums<Type, ColumnMajorB>>;
}

const void* select_kernel(const PackedView& a, int groups, bool column_major_b) {
  const auto fp16 =
      column_major_b ? select_sums<DType::fp16, true> : select_sums<DType::fp16, false>;
  const auto bf16 =
      column_major_b ? select_sums<DType::bf16, true> : select_sums<DType::bf16, false>;
  return reinterpret_cast<const void*>((a.type == DType::fp16 ? fp16 : bf16)(a.edge, groups));
}

}  // namespace

void prepare_band(const PackedView& a, const BandsView& bands) {
  for (const bool column_major_b : {false, true}) {
    sm90::prepare_persistent(select_kernel(a, bands.groups, column_major_b), kSharedBytes);
  }
}

void launch_band(const Product& product, const BandsView& bands, const gpu::DeviceInfo& device) {
  const Lines b = lines_of(product.b);
  const int edge = product.a.edge;
  const Sm90Schedule schedule = band_schedule(product, bands, device.l2_bytes);
  Params params = {.b = sm90::tensor_map(product.b.data, product.b.type, b,
                                         sm90::operand_box_lines(kBandWidth, b.are_columns, edge),
                                         b.are_columns ? 2 * edge : sm90::kBoxLineBytes),
                   .c = product.output(),
                   .a = product.a,
                   .bands = bands,
                   .order = schedule.order,
                   .counter = static_cast<std::uint32_t*>(product.args.workspace.data),
                   .cluster_size = schedule.cluster_size};
  sm90::launch_persistent({.kernel = select_kernel(product.a, bands.groups, b.are_columns),
                           .parameters = &params,
                           .threads = threads_for(bands.groups),
                           .shared_bytes = kSharedBytes,
                           .cluster_size = schedule.cluster_size,
                           .tiles = params.order.tiles(),
                           .counter = params.counter,
                           .stream = product.args.stream},
                          device);
}

}  // namespace ridgeline::bsr
