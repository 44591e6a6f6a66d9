#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "ridgeline/device.hpp"
#include "ridgeline/error.hpp"
#include "ridgeline/matrix.hpp"

namespace ridgeline {

enum class IndexType { int32 = 1, int64 };

/// A sparse matrix in block compressed row form, in memory that someone else owns: the host's or,
/// for a plan on the GPU, that GPU's.
///
/// Blocks may have any shape; 1 x 1 is CSR. They may come in any order within a block row, and
/// duplicates are summed. Where edge blocks reach past `rows` or `cols`, the excess is ignored.
/// Every field must be given.
struct BsrView {
  std::int64_t rows = 0;  ///< In elements, not blocks.
  std::int64_t cols = 0;
  int block_height = 0;
  int block_width = 0;
  std::int64_t blocks = 0;  ///< How many are stored.
  const void* row_offsets =
      nullptr;                    ///< ceil(rows / block_height) + 1 indices, from 0 to `blocks`.
  const void* columns = nullptr;  ///< The block column of each stored block.
  IndexType index_type = {};
  const void* values = nullptr;  ///< The stored blocks one after another, each row-major.
  DType value_type = {};
};

struct SpmmPlanOptions {
  Backend backend = Backend::automatic;
  /// fp16 or bf16: what A is rounded to, and what B must be. Unset means A's own type if that is
  /// one of the two, else fp16.
  std::optional<DType> type = std::nullopt;
  /// 16, 32, 64 or 128. With 0 it is the largest of these that divides A's blocks or, if none
  /// does, the one predicted to be fastest.
  int block = 0;
  /// The number of columns that B is expected to have. It only informs the choice of block size:
  /// the kernel is chosen anew for each B.
  std::int64_t width_hint = 1024;
  /// Run the portable kernel even where another would be faster.
  bool force_portable = false;
  /// Plan the transpose of the matrix. `set_values` still takes values in the view's order.
  bool transpose = false;
  /// Arrays on the GPU are read after the work that is queued on this stream.
  Stream stream = nullptr;
};

struct SpmmArgs {
  float alpha = 1.0F;
  float beta = 0.0F;  ///< With 0, C is not read.
  Stream stream = nullptr;
  Workspace workspace = {};  ///< At least `SpmmPlan::workspace_bytes(b.cols)`.
  /// Element i is added to all of row i of C. It is fp16, bf16 or fp32, and is not scaled.
  std::optional<ConstVectorView> bias = std::nullopt;
};

namespace detail {
struct SpmmState;
}

/// A sparse matrix, validated, packed and scheduled for `spmm`.
///
/// A plan owns a copy of the matrix, on the CUDA device that was current when it was built. Only
/// `set_values` changes it, so threads and streams may share it. Copies of a plan share one matrix;
/// keep one alive until the launches and graphs that use it are done.
class SpmmPlan {
 public:
  explicit SpmmPlan(const BsrView& a, const SpmmPlanOptions& options = {});
  // A move copies, so that no plan is ever empty.
  SpmmPlan(const SpmmPlan&) = default;
  SpmmPlan& operator=(const SpmmPlan&) = default;

  [[nodiscard]] std::int64_t rows() const;
  [[nodiscard]] std::int64_t cols() const;
  [[nodiscard]] DType type() const;
  [[nodiscard]] Backend backend() const;  ///< `cuda` or `cpu`.
  [[nodiscard]] int block() const;
  [[nodiscard]] std::int64_t stored_blocks() const;
  [[nodiscard]] std::size_t bytes() const;  ///< Memory that the plan holds on its back end.

  /// Scratch memory that a product with a B of `width` columns needs. It may be 0.
  [[nodiscard]] std::size_t workspace_bytes(std::int64_t width) const;

  /// The name of the kernel that `spmm` runs for this B. Kernels may be added.
  [[nodiscard]] std::string_view kernel(const ConstMatrixView& b) const;

  /// Replaces the matrix's values, in this plan and its copies. `values` is on the plan's back end,
  /// has any type, and is laid out as `BsrView::values` was. A value too large for the plan's type
  /// becomes infinite. The view must have had no duplicates, and blocks that needed no padding.
  ///
  /// On the GPU this only queues work, as `spmm` does. Order it against products on other streams.
  void set_values(const ConstVectorView& values, Stream stream = nullptr);

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::SpmmState> state_;
};

/// C = alpha * A * B + beta * C + bias, accumulated in fp32, with the same bits on every run.
///
/// B has the plan's type and any strides that are not negative. C is fp16, bf16 or fp32, and
/// overlaps neither itself nor the inputs. For x * transpose(A), pass `x.transposed()` and
/// `y.transposed()`.
///
/// On the GPU this only queues work on `args.stream`: it allocates nothing, never waits, and can be
/// captured in a CUDA graph. On the CPU it returns when C is written.
void spmm(const SpmmPlan& a, const ConstMatrixView& b, const MatrixView& c,
          const SpmmArgs& args = {});

}  // namespace ridgeline
