// A call of `sum` or `sum_rows`, and the back ends that compute it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/gpu.hpp"
#include "kernels/common/route.hpp"
#include "ridgeline/sum.hpp"

namespace ridgeline::reduce {

struct Sum {
  ConstMatrixView x;
  VectorView result;
  SumArgs args;
  bool by_rows = false;

  /// The rows of x that go into one element of the result.
  [[nodiscard]] std::int64_t rows_in_each() const { return by_rows ? 1 : x.rows; }
};

// These check the call. The public functions pass a null `route`, which means the first.
Routes routes(const Sum& call);
void run(const Sum& call, const Route* route);

// The rest take checked calls that have a result. In a whole sum, x has as few and as long rows as
// its strides allow, and at least one.
void sum_on_cpu(const Sum& call);

/// Host code only.
Routes gpu_routes(const Sum& call, const gpu::DeviceInfo& device);

/// The packs that a thread has on their way at once.
constexpr int kPacks = 4;
/// The most totals that the CTAs of a launch hand on. Each has 16 bytes of the workspace.
constexpr int kMaxParts = 16384;
constexpr std::size_t kWorkspaceBytes = std::size_t{16} * kMaxParts;
constexpr Spread kAcross = {.method = Spread::Method::across, .lanes = 32, .teams = 32};
/// The columns that such a CTA takes at once.
constexpr int kAcrossColumns = 256;

/// How many CTAs share each sum, unless the method is `direct`.
int parts_of(const Sum& call, const Spread& spread, const gpu::DeviceInfo& device);

// In builds with CUDA.
void launch(const Sum& call, const Route& route, const gpu::DeviceInfo& device);

}  // namespace ridgeline::reduce
