// Three ways to share out sums: each to a team, each to several CTAs, or each to a lane of many
// warps. No thread waits for another until it has read all its terms.
#include "kernels/common/elements.cuh"
#include "kernels/reduce/mailbox.cuh"
#include "kernels/reduce/tiles.cuh"
#include "kernels/streaming/launch.hpp"

namespace ridgeline::reduce {
namespace {

using namespace streaming;

__device__ __forceinline__ void store_total(const VectorView& result, std::int64_t index,
                                            double total) {
  with_element_type(result.type,
                    [&]<class T>(T) { static_cast<T*>(result.data)[index] = T(total); });
}

struct Rows {
  ConstMatrixView x;
  VectorView result;
};

template <class T, bool Contiguous>
__global__ __launch_bounds__(kMaxThreads) void sum_by_teams(const Rows p) {
  __shared__ TeamSum<double>::Storage storage;
  const std::int64_t row = std::int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
  double total = 0;
#pragma unroll 1
  for (std::int64_t start = 0; row < p.x.rows && start < p.x.cols; start += span_of_team<T>()) {
    total += sum_of_span<T, Contiguous>(p.x, row, start);
  }
  total = TeamSum<double>(storage, blockDim.x, threadIdx.y)(total);
  if (threadIdx.x == 0 && row < p.x.rows) store_total(p.result, row, total);
}

struct SplitRows {
  Split split;
  VectorView result;
  Mailbox mailbox;
};

template <class T, bool Contiguous>
__global__ __launch_bounds__(kMaxThreads) void sum_split(const SplitRows p) {
  __shared__ TeamSum<double>::Storage storage;
  const int threads = blockDim.x * blockDim.y;
  const int parts = p.split.parts;
  const int sum = p.result.size == 1 ? 0 : blockIdx.x / parts;
  const int part = blockIdx.x - sum * parts;
  const bool is_last = part == parts - 1;
  double total = p.split.read<T, Contiguous>(sum, part);
  if (is_last) {
#pragma unroll 1
    for (int other = thread_in_cta(); other < part; other += threads) {
      total += p.mailbox.take(sum * parts + other);
    }
  }
  total = TeamSum<double>(storage, threads, 0)(total);
  if (thread_in_cta() != 0) return;
  if (is_last) return store_total(p.result, sum, total);
  p.mailbox.post(blockIdx.x, total);
}

struct AcrossRows {
  ConstMatrixView x;
  VectorView result;
  int parts;
  Mailbox mailbox;
};

/// Neighbouring rows are neighbours in memory. A lane has a row, and the warps of `parts` CTAs
/// split its columns.
template <class T>
__global__ __launch_bounds__(kMaxThreads) void sum_across(const AcrossRows p) {
  constexpr int kSide = 32;
  constexpr int kLoads = kAcrossColumns / kSide;
  static_assert(kAcross.lanes == kSide && kAcross.teams == kSide);
  __shared__ double totals[kSide][kSide + 1];
  const int part = blockIdx.x % p.parts;
  const bool is_last = part == p.parts - 1;
  const std::int64_t top = std::int64_t{blockIdx.x / p.parts} * kSide;
  const std::int64_t cols = top + threadIdx.x < p.x.rows ? p.x.cols : 0;
  double total = 0;
#pragma unroll 1
  for (std::int64_t col = part * kAcrossColumns + threadIdx.y; col < cols;
       col += p.parts * kAcrossColumns) {
    const int left = static_cast<int>(min(cols - col, std::int64_t{kAcrossColumns}));
    const T* from = row_of<const T>(p.x, top + threadIdx.x, col).data;
    float terms[kLoads];
#pragma unroll
    for (int i = 0; i < kLoads; ++i, from += kSide * p.x.col_stride) {
      terms[i] = static_cast<float>(i * kSide < left ? *from : T{});
    }
    total += pairwise<kLoads>(terms);
  }
#pragma unroll 1
  for (int other = threadIdx.y; is_last && other < part; other += kSide) {
    total += p.mailbox.take((blockIdx.x - part + other) * kSide + threadIdx.x);
  }
  totals[threadIdx.x][threadIdx.y] = total;
  __syncthreads();
  total = sum_over_lanes(totals[threadIdx.y][threadIdx.x], kSide);
  if (threadIdx.x != 0) return;
  if (!is_last) return p.mailbox.post(blockIdx.x * kSide + threadIdx.y, total);
  if (top + threadIdx.y < p.x.rows) store_total(p.result, top + threadIdx.y, total);
}

}  // namespace

void launch(const Sum& call, const Route& route, const gpu::DeviceInfo& device) {
  const Spread& spread = route.spread;
  const ConstMatrixView& x = call.x;
  const Stream stream = call.args.stream;
  if (spread.method == Spread::Method::direct) {
    Rows parameters = {x, call.result};
    const void* const kernel = kernel_for(x.type, [&]<class T>(T) {
      return reinterpret_cast<const void*>(spread.aligned ? sum_by_teams<T, true>
                                                          : sum_by_teams<T, false>);
    });
    return Launch{kernel, &parameters, spread, stream}.queue(ceil_div(x.rows, spread.teams));
  }
  const int parts = parts_of(call, spread, device);
  const Mailbox mailbox(call.args.workspace.data);
  if (spread.method == Spread::Method::across) {
    AcrossRows parameters = {x, call.result, parts, mailbox};
    const void* const kernel =
        kernel_for(x.type, []<class T>(T) { return reinterpret_cast<const void*>(sum_across<T>); });
    return Launch{kernel, &parameters, spread, stream}.queue(ceil_div(x.rows, spread.lanes) *
                                                             parts);
  }
  SplitRows parameters = {Split::of(call, spread, parts), call.result, mailbox};
  const void* const kernel = kernel_for(x.type, [&]<class T>(T) {
    return reinterpret_cast<const void*>(spread.aligned ? sum_split<T, true> : sum_split<T, false>);
  });
  Launch{kernel, &parameters, spread, stream}.queue(call.result.size * parts);
}

}  // namespace ridgeline::reduce
