#include "core/cuda_check.hpp"
#include "kernels/rmsnorm/backward_launch.hpp"
#include "kernels/streaming/packs.cuh"
#include "kernels/streaming/spreads.hpp"

namespace ridgeline::rmsnorm {
namespace {

using namespace streaming;

constexpr Spread kFinish = {.lanes = 32, .teams = 16};

struct PartialRows {
  const float* data;
  void* dweight;
  int rows;
  int cols;
};

/// A lane has a column, and the warps split its rows. `sum_rows` could do this, but its longer code
/// takes a small call a microsecond more.
template <class T>
__global__ __launch_bounds__(32 * kFinish.teams) void finish_dweight(const PartialRows p) {
  constexpr int kWarps = kFinish.teams;
  constexpr int kLoads = 9;  // Two turns cover the 264 rows of an H100.
  __shared__ float totals[kWarps][32];
  const int col = blockIdx.x * 32 + threadIdx.x;
  const int rows = col < p.cols ? p.rows : 0;
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
  float total = 0;
#pragma unroll 1
  for (int top = threadIdx.y; top < rows; top += kWarps * kLoads) {
    float terms[kLoads];
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      const int row = top + i * kWarps;
      terms[i] = __ldcg(p.data + col + std::int64_t{row < rows ? row : top} * p.cols);
    }
#pragma unroll
    for (int i = 0; i < kLoads; ++i) total += top + i * kWarps < rows ? terms[i] : 0;
  }
  totals[threadIdx.y][threadIdx.x] = total;
  __syncthreads();
  if (threadIdx.y != 0 || col >= p.cols) return;
#pragma unroll
  for (int warp = 1; warp < kWarps; ++warp) total += totals[warp][threadIdx.x];
  static_cast<T*>(p.dweight)[col] = T(total);
}

}  // namespace

BackwardLaunch::BackwardLaunch(const void* kernel, void* parameters, const Backward& call,
                               const Spread& spread, const gpu::DeviceInfo& device)
    : call_(call),
      rows_{kernel, parameters, spread, call.args.stream},
      overlaps_(device.compute_capability >= 90) {
  const ConstMatrixView& x = call.x;
  if (spread.method == Spread::Method::direct || spread.method == Spread::Method::plain) {
    // Always the same limit, as other threads may be launching this kernel with other sizes.
    gpu::load_kernel(kernel, 64 << 10);
    rows_.shared_bytes = sizeof(float) * spread.teams * span_of(spread, x.type);
  }
  const int resident =
      spread.cluster > 1 ? rows_.resident_clusters() : spread.ctas_per_sm * device.multiprocessors;
  clusters_ =
      static_cast<int>(std::min<std::int64_t>({resident, ceil_div(x.rows, spread.teams),
                                               workspace_floats(x.rows, x.cols, device) / x.cols}));
}

void BackwardLaunch::queue_rows() const {
  if (clusters_ > 0) rows_.queue(clusters_);
}

void BackwardLaunch::queue_finish() const {
  if (!call_.dweight) return;
  PartialRows parameters = {static_cast<const float*>(call_.args.workspace.data),
                            call_.dweight->data, clusters_, static_cast<int>(call_.x.cols)};
  const void* const kernel = kernel_for(call_.dweight->type, []<class T>(T) {
    return reinterpret_cast<const void*>(finish_dweight<T>);
  });
  Launch{kernel, &parameters, kFinish, call_.args.stream, clusters_ > 0 && overlaps_}.queue(
      ceil_div(call_.x.cols, kFinish.lanes));
}

}  // namespace ridgeline::rmsnorm
