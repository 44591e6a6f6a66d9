// The calls of RMSNorm, and the back ends that compute them.
#pragma once

#include <cstddef>
#include <optional>

#include "core/gpu.hpp"
#include "kernels/common/route.hpp"
#include "ridgeline/rms_norm.hpp"

namespace ridgeline::rmsnorm {

struct Forward {
  struct Fused {
    ConstMatrixView residual;
    MatrixView sum;
  };

  ConstMatrixView x;
  std::optional<ConstVectorView> weight;
  MatrixView y;
  RmsNormArgs args;
  std::optional<Fused> fused = std::nullopt;
};

struct Backward {
  ConstMatrixView x;
  std::optional<ConstVectorView> weight;
  ConstMatrixView dy;
  MatrixView dx;
  std::optional<VectorView> dweight;
  RmsNormBackwardArgs args;
};

// These check the call. The public functions pass a null `route`, which means the first.
Routes routes(const Forward& call);
Routes routes(const Backward& call);
void run(const Forward& call, const Route* route);
void run(const Backward& call, const Route* route);

// The rest take checked calls, of at least one column.
void forward_on_cpu(const Forward& call);
void backward_on_cpu(const Backward& call);

// Host code only. The last route is the looped one.
Routes gpu_routes(const Forward& call, const gpu::DeviceInfo& device);
Routes gpu_routes(const Backward& call, const gpu::DeviceInfo& device);

/// Gathered elements take a register each on their way, and an address. A thread has at most 32.
constexpr int most_forward_packs(int pack_size, bool aligned, bool fused) {
  if (!aligned) return 16 / pack_size;
  return fused ? 4 : 32 / pack_size;
}

/// The most threads of the plain kernel. Its teams are whole CTAs with 2 or 4 packs a thread, or
/// lie within a warp with 2.
constexpr int kPlainThreads = 512;
/// Or, unfused, a team within a warp has one pack a thread of each of several rows.
constexpr int plain_rows(int packs) { return packs == 1 ? 4 : 1; }

/// The backward kernels are compiled for CTAs of up to this many threads.
constexpr int kBackwardThreads = 512;
/// How many such CTAs leave each other enough registers on an SM. Code for sm_80 needs more.
constexpr int backward_ctas_per_sm(int packs, bool aligned, int compute_capability) {
  return packs == 2 && aligned && compute_capability >= 90 ? 2 : 1;
}

/// Each cluster leaves its part of `dweight` in a row of the workspace, which has this many floats.
/// It never shrinks as a size grows.
std::int64_t workspace_floats(std::int64_t rows, std::int64_t cols, const gpu::DeviceInfo& device);

// In builds with CUDA.
void launch(const Forward& call, const Route& route, const gpu::DeviceInfo& device);
void launch_plain(const Forward& call, const Spread& spread);
void launch(const Backward& call, const Route& route, const gpu::DeviceInfo& device);
void launch_plain(const Backward& call, const Spread& spread, const gpu::DeviceInfo& device);

}  // namespace ridgeline::rmsnorm
