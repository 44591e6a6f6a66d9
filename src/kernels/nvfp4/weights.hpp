#pragma once

#include <cstdint>

#include "kernels/common/dispatch.hpp"
#include "kernels/common/plan_memory.hpp"
#include "kernels/nvfp4/packed.hpp"
#include "ridgeline/nvfp4.hpp"

namespace ridgeline::fp4 {

/// The counts of slabs and steps, without the pointers.
PackedView packed_shape(std::int64_t rows, std::int64_t cols);

/// Fills the sheets of w's shape. All is at `site`, and w's codes are aligned. The GPU only queues.
void pack_sheets(const nvfp4::ConstView& w, Sheet* sheets, const Site& site);

/// The inverse, on the host. Every element keeps its value, but a negative scale has given its
/// sign to the codes, and a block of zeros may have another scale.
void unpack_sheets(const Sheet* sheets, const nvfp4::View& w);

/// What `nvfp4::Weights` hold.
class Packed {
 public:
  Packed(const nvfp4::ConstView& w, const nvfp4::WeightsOptions& options);
  Packed(Backend backend, std::int64_t row_count, std::int64_t col_count);

  /// Weights whose sheets and global scale stay the caller's.
  static nvfp4::Weights borrow(Backend backend, std::int64_t rows, std::int64_t cols,
                               const Sheet* sheets, const float* global_scale);
  static const Packed& of(const nvfp4::Weights& weights);

  PlanMemory memory;
  std::int64_t rows;
  std::int64_t cols;
  PackedView view;
};

}  // namespace ridgeline::fp4

struct ridgeline::detail::WeightsState : fp4::Packed {
  using Packed::Packed;
};
