// What an `SpmmPlan` holds.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "kernels/common/plan_memory.hpp"
#include "kernels/spmm/gather.hpp"
#include "kernels/spmm/planner.hpp"
#include "kernels/spmm/product.hpp"
#include "kernels/spmm/turns.hpp"

namespace ridgeline::bsr {

/// Where a product reads A's values.
struct Pieces {
  const std::uint16_t* data = nullptr;
  bool packed = true;  ///< Or else they are the caller's, which `takes_unpacked` has accepted.
};

class Plan {
 public:
  /// Who holds the packed values. The `caller` passes them to each product, and `a.values` is not
  /// read.
  enum class Holder { plan, caller };

  Plan(const BsrView& a, const SpmmPlanOptions& options, Holder holder = Holder::plan);

  static const Plan& of(const SpmmPlan& plan);

  /// For tests and benchmarks: the same matrix, run by `kernel` where it can, and else by the
  /// portable one.
  static SpmmPlan pinned(SpmmPlan plan, Kernel kernel);

  /// The fastest for this B, as predicted.
  [[nodiscard]] Kernel kernel_for(const ConstMatrixView& b) const;
  [[nodiscard]] std::size_t workspace_bytes() const;
  [[nodiscard]] std::size_t piece_bytes() const;

  /// Whether a product with this B can do without packing. Only the narrow kernel can, in a plan
  /// whose caller holds the values.
  [[nodiscard]] bool takes_unpacked(const ConstVectorView& values, const ConstMatrixView& b) const;
  /// Up to how many tokens that is to be expected of a linear layer.
  [[nodiscard]] std::int64_t unpacked_tokens() const;

  /// The arguments have been checked.
  void multiply(Pieces pieces, const ConstMatrixView& b, const MatrixView& c,
                const SpmmArgs& args) const;
  /// Fills `pieces`, which are aligned to 16 bytes, or if that is null the plan's own.
  void set_values(const ConstVectorView& values, Stream stream,
                  std::uint16_t* pieces = nullptr) const;

  PlanMemory memory;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  int block = 0;
  std::int64_t blocks = 0;
  PackedView packed;
  std::vector<Candidate> candidates;  ///< Empty on the CPU.

 private:
  void pack_values(Source& source, const Layout& layout, HostCopies& copies, Stream stream);
  void prepare_kernels() const;

  std::optional<Gather> gather_;  ///< Set if the values can be replaced.
  bool divides_blocks_ = false;
  std::array<BandsView, kMaxBandGroups> bands_;
  TurnsView turns_;
  TurnsView unpacked_turns_;
  std::optional<Kernel> pinned_;
};

/// `spmm`, with its checks, on the caller's pieces.
void check_and_multiply(const Plan& plan, Pieces pieces, const ConstMatrixView& b,
                        const MatrixView& c, const SpmmArgs& args);

}  // namespace ridgeline::bsr

struct ridgeline::detail::SpmmState : bsr::Plan {
  using Plan::Plan;
};
