// The barriers of a ring of shared-memory stages, filled by TMA and read by consumer warps.
//
// full[s] completes when the CTA's producer has announced stage s and all its bytes have landed.
// empty[s] completes when every consumer warp of the whole cluster is done with stage s, because a
// producer's multicast writes that stage in every CTA. With a StageRelay, it is for its own CTA
// alone.
#pragma once

#include <cutlass/arch/barrier.h>

#include <cstdint>
#include <cute/arch/cluster_sm90.hpp>

namespace ridgeline::sm90 {

/// How consumers read a stage. racecheck takes a lane's loads to race with the next bulk copy
/// unless that very lane arrives, in spite of `__syncwarp`. Only one lane arrives in a peer's CTA,
/// so lanes that read a multicast of bytes need a StageRelay. racecheck does not report WGMMA's
/// reads, nor copies by a tensor map.
enum class Reading { by_warps, by_lanes };

/// A ring that uses fewer than its `Stages` gives that `depth` to `advance` and `close`.
template <int Stages, Reading How = Reading::by_warps>
class StageRing {
 public:
  /// A place in the ring. The producer and each consumer keep their own.
  struct Cursor {
    int stage = 0;
    std::uint32_t lap = 0;

    __device__ void advance(int depth = Stages) {
      if (++stage == depth) {
        stage = 0;
        lap ^= 1;
      }
    }

    /// The same as `count` advances, of at most `depth`.
    __device__ void skip(int count, int depth) {
      stage += count;
      if (stage >= depth) {
        stage -= depth;
        lap ^= 1;
      }
    }
  };

  /// For one thread, before the cluster, whose size is a power of two, first synchronises.
  __device__ void init(int consumer_warps, int cluster_size) {
    for (int stage = 0; stage < Stages; ++stage) {
      full_[stage].init(1);
      empty_[stage].init(consumer_warps * (kOwnLanes + cluster_size - 1));
    }
  }

  /// The same for one thread of each warp, as a barrier takes a warp about 30 ns. Stage s is ready
  /// for warp s at once, and for the others when they have synchronised.
  __device__ void init_share(int warp, int depth, int consumer_warps, int cluster_size) {
#pragma unroll 1
    for (int stage = warp; stage < depth; stage += static_cast<int>(blockDim.x) / 32) {
      full_[stage].init(1);
      empty_[stage].init(consumer_warps * (kOwnLanes + cluster_size - 1));
    }
    cutlass::arch::fence_barrier_init();
  }

  /// Producer: waits until the stage may be overwritten.
  __device__ void acquire(Cursor at) { empty_[at.stage].wait(at.lap ^ 1); }

  /// Producer, one thread: publishes what it has stored in the stage, and says how many bytes will
  /// land there, its peers' multicasts included. Returns the barrier that the copies must signal.
  __device__ std::uint64_t* announce(Cursor at, std::uint32_t bytes) {
    full_[at.stage].arrive_and_expect_tx(bytes);
    return barrier(at);
  }

  __device__ std::uint64_t* barrier(Cursor at) {
    return reinterpret_cast<std::uint64_t*>(&full_[at.stage]);
  }

  /// Producer, after its last stage: waits for every release that is still due. The CTA must not
  /// exit before, as a peer's arrival on the barrier of a CTA that is gone faults the launch.
  __device__ void close(Cursor next, int depth = Stages) {
    for (int i = 0; i < depth; ++i, next.advance(depth)) acquire(next);
  }

  /// Consumer: waits until the stage can be read.
  __device__ void wait(Cursor at) { full_[at.stage].wait(at.lap); }

  /// Consumer: whether it can be read already. If so, there is no need to `wait`.
  __device__ bool has_landed(Cursor at) { return full_[at.stage].test_wait(at.lap); }

  /// Consumer, the whole warp: gives the stage back to its own CTA's producer.
  __device__ void release(Cursor at) {
    __syncwarp();
    if (How == Reading::by_lanes || threadIdx.x % 32 == 0) empty_[at.stage].arrive();
  }

  /// The same for every producer of the cluster.
  __device__ void release(Cursor at, int cluster_size) {
    release(at);  // By the local instruction, which racecheck can follow.
    const int lane = threadIdx.x % 32;
    empty_[at.stage].arrive(cute::block_rank_in_cluster() ^ lane, lane > 0 && lane < cluster_size);
  }

 private:
  /// How many of a warp arrive in their own CTA. One does in each other CTA of the cluster.
  static constexpr int kOwnLanes = How == Reading::by_lanes ? 32 : 1;

  cutlass::arch::ClusterTransactionBarrier full_[Stages];
  cutlass::arch::ClusterBarrier empty_[Stages];
};

/// For a ring whose consumers release a stage in their own CTA alone: each producer passes that on
/// to the cluster, and waits for the others' word before it multicasts. That takes one arrival in a
/// peer for each stage, and not one for each consumer warp. A producer arrives in its own CTA too,
/// so that a peer cannot get a lap ahead through stages that have no multicast.
///
/// The ring itself is initialised for a cluster of 1. Each arrival from a peer is awaited by a
/// `meet`, so none comes after the CTA has exited.
template <int Stages>
class StageRelay {
 public:
  /// For one thread, before the cluster first synchronises.
  __device__ void init(int cluster_size) {
    for (auto& barrier : free_) barrier.init(cluster_size);
  }

  /// Producer, the whole warp, when it has acquired the stage: waits until all producers have.
  __device__ void meet(int stage, std::uint32_t lap, int cluster_size) {
    const int lane = threadIdx.x % 32;
    free_[stage].arrive(lane, lane < cluster_size);
    free_[stage].wait(lap);
  }

 private:
  cutlass::arch::ClusterBarrier free_[Stages];
};

}  // namespace ridgeline::sm90
