#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "ridgeline/spmm.hpp"

namespace ridgeline {

struct SddmmPlanOptions {
  Backend backend = Backend::automatic;
  /// Run the portable kernel even where another would be faster.
  bool force_portable = false;
  /// Indices on the GPU are read after the work that is queued on this stream.
  Stream stream = nullptr;
};

struct SddmmArgs {
  float alpha = 1.0F;
  float beta = 0.0F;  ///< With 0, the old values are not read.
  Stream stream = nullptr;
};

namespace detail {
struct SddmmState;
}

/// Where a sparse matrix stores its blocks, scheduled for `sddmm`.
///
/// A plan never changes, so threads and streams may share it. It belongs to the CUDA device that
/// was current when it was built. Keep a copy alive until the launches and graphs that use it are
/// done.
class SddmmPlan {
 public:
  /// The blocks' sides must be multiples of 16. `values` and `value_type` are not read.
  explicit SddmmPlan(const BsrView& a, const SddmmPlanOptions& options = {});
  // A move copies, so that no plan is ever empty.
  SddmmPlan(const SddmmPlan&) = default;
  SddmmPlan& operator=(const SddmmPlan&) = default;

  [[nodiscard]] Backend backend() const;    ///< `cuda` or `cpu`.
  [[nodiscard]] std::size_t bytes() const;  ///< Memory that the plan holds on its back end.

  /// The name of the kernel that `sddmm` runs for these operands. Kernels may be added.
  [[nodiscard]] std::string_view kernel(const ConstMatrixView& x, const ConstMatrixView& y) const;

 private:
  friend struct detail::Access;
  std::shared_ptr<const detail::SddmmState> state_;
};

/// The sampled product: values = alpha * X * transpose(Y) + beta * values, in A's stored blocks
/// only, accumulated in fp32, with the same bits on every run. For C = A * B, the gradient of A's
/// values is this product of C's gradient and B.
///
/// X has a row for each row of A, and Y one for each column. They have one type, fp16 or bf16, and
/// any strides that are not negative. `values` is fp16, bf16 or fp32, is aligned to 8 bytes, and is
/// laid out as `BsrView::values` is. Where edge blocks reach past the matrix, X and Y count as 0.
///
/// It queues its work as `spmm` does, and needs no workspace.
void sddmm(const SddmmPlan& a, const ConstMatrixView& x, const ConstMatrixView& y,
           const VectorView& values, const SddmmArgs& args = {});

}  // namespace ridgeline
