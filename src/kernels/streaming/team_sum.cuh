// Adds up a value from each thread of a team, in a fixed order, and gives all of them the total.
//
// A warp adds by shuffles. Larger teams then put each warp's total in a slot of shared memory, in
// every CTA of the cluster, and each warp adds up all the slots. In a cluster a transaction barrier
// completes when a CTA's slots are full. Unlike a cluster barrier, that does not wait for stores to
// global memory, and no CTA is written to after it may have ended.
//
// Calls take turns between two sets of slots. No warp can be two calls ahead of another, so one
// barrier to a call is enough.
#pragma once

#include <cutlass/arch/barrier.h>

#include <cute/arch/cluster_sm90.hpp>

#include "kernels/streaming/packs.cuh"
#include "kernels/streaming/spreads.hpp"

namespace ridgeline::streaming {

/// Two sums that are needed together.
struct alignas(8) Pair {
  float first;
  float second;

  __device__ Pair operator+(Pair other) const {
    return {first + other.first, second + other.second};
  }
};

__device__ __forceinline__ int thread_in_cta() {
  return static_cast<int>(threadIdx.y * blockDim.x + threadIdx.x);
}

template <class Value>
using BitsOf = std::conditional_t<sizeof(Value) == 4, unsigned, unsigned long long>;

/// Within each run of `lanes`, or of `Most`, in a warp. All of them get the same bits.
template <class Value, int Most = 32>
__device__ __forceinline__ Value sum_over_lanes(Value value, int lanes = Most) {
#pragma unroll
  for (int step = 1; step < Most; step *= 2) {
    const Value other = bits_as<Value>(__shfl_xor_sync(~0U, bits_as<BitsOf<Value>>(value), step));
    if (step < lanes) value = value + other;
  }
  return value;
}

/// `Value` is float, double or `Pair`. Every thread of the cluster makes one, and makes each call.
template <class Value>
class TeamSum {
  using Barrier = cutlass::arch::ClusterTransactionBarrier;

 public:
  struct Storage {
    Value slots[2][kMaxCluster * kMaxThreads / 32];
    Barrier::ValueType barriers[2];
  };

  /// For team number `team` of the CTA. In a cluster there must be at least one call.
  __device__ TeamSum(Storage& storage, int lanes, int team, int cluster = 1)
      : storage_(storage), lanes_(lanes), team_(team), cluster_(cluster) {
    if (!is_clustered()) return;
    if (threadIdx.x == 0) {
      for (auto& barrier : storage_.barriers) Barrier::init(&barrier, 1);
      cutlass::arch::fence_barrier_init();
    }
    __syncwarp();
    cute::cluster_arrive_relaxed();
  }

  __device__ __forceinline__ Value operator()(Value value) {
    value = sum_over_lanes(value, lanes_);
    if (lanes_ <= 32 && !is_clustered()) return value;
    const int warps = lanes_ / 32;
    const int lane = thread_in_cta() % 32;
    const int warp = thread_in_cta() / 32;
    Value* const slots = storage_.slots[calls_ % 2];
    if (is_clustered()) {
      exchange(value, slots + blockIdx.x % cluster_ * warps + warp, warps * cluster_);
    } else {
      if (lane == 0) slots[warp] = value;
      __syncthreads();
    }
    ++calls_;
    Value total = {};
#pragma unroll 1
    for (int i = lane; i < warps * cluster_; i += 32) total = total + slots[team_ * warps + i];
    return sum_over_lanes(total, 32);
  }

 private:
  __device__ bool is_clustered() const {
#if __CUDA_ARCH__ >= 900
    return cluster_ > 1;
#else
    return false;
#endif
  }

  /// Writes `slot` in every CTA, and waits until `count` slots of this one are written.
  __device__ void exchange(Value value, Value* slot, int count) {
    if (calls_ == 0) cute::cluster_wait();  // Until the other CTAs have their barriers.
    Barrier::ValueType* const barrier = &storage_.barriers[calls_ % 2];
    if (threadIdx.x == 0) Barrier::arrive_and_expect_tx(barrier, count * sizeof(Value));
    if (const int rank = static_cast<int>(threadIdx.x % 32); rank < cluster_) {
      const auto* const words = reinterpret_cast<const std::uint32_t*>(slot);
      const auto bits = static_cast<unsigned long long>(bits_as<BitsOf<Value>>(value));
#pragma unroll
      for (unsigned i = 0; i < sizeof(Value) / 4; ++i) {
        cute::store_shared_remote(static_cast<std::uint32_t>(bits >> 32 * i),
                                  cute::cast_smem_ptr_to_uint(words + i),
                                  cute::cast_smem_ptr_to_uint(barrier), rank);
      }
    }
    Barrier::wait(barrier, calls_ / 2 % 2);
    __syncwarp();  // Also keeps the compiler from reading the slots earlier.
  }

  Storage& storage_;
  int lanes_;
  int team_;
  int cluster_;
  unsigned calls_ = 0;
};

}  // namespace ridgeline::streaming
