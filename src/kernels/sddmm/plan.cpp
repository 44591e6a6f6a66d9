// The public entry points: they check their arguments and pick a back end.
#include <utility>

#include "core/arithmetic.hpp"
#include "core/fail.hpp"
#include "kernels/common/access.hpp"
#include "kernels/common/operands.hpp"
#include "kernels/common/plan_memory.hpp"
#include "kernels/sddmm/product.hpp"

namespace ridgeline {
namespace sampled {

class Plan {
 public:
  Plan(const BsrView& a, const SddmmPlanOptions& options);

  void check(const ConstMatrixView& x, const ConstMatrixView& y) const;
  [[nodiscard]] bool uses_tma(const ConstMatrixView& x, const ConstMatrixView& y) const {
    return on_hopper_ && tma_can_address(lines_of(x)) && tma_can_address(lines_of(y));
  }
  [[nodiscard]] bool has_sm90_tiles() const { return sm90_.count != 0; }
  void multiply(const ConstMatrixView& x, const ConstMatrixView& y, const VectorView& values,
                const SddmmArgs& args) const;

  PlanMemory memory;

 private:
  void plan_for_gpu(const bsr::Source& source, const gpu::DeviceInfo& device, bool only_portable);
  void launch(const Product& product) const;

  std::int64_t rows_;
  std::int64_t cols_;
  int pitch_;
  std::int64_t value_count_ = 0;
  bool on_hopper_ = false;
  std::span<const Piece> cpu_pieces_;
  RegionsView regions_;
  Sm90View sm90_;
};

Plan::Plan(const BsrView& a, const SddmmPlanOptions& options)
    : memory(options.backend), rows_(a.rows), cols_(a.cols), pitch_(a.block_width) {
  HostCopies copies(memory, options.stream);
  const bsr::Source source(copies.of_indices(a));
  require(a.block_height % kLeastEdge == 0 && a.block_width % kLeastEdge == 0, "a's blocks are ",
          a.block_height, " x ", a.block_width, ", and their sides must be multiples of ",
          kLeastEdge);
  check_extent(a.block_height, "a", ".block_height");
  check_extent(a.block_width, "a", ".block_width");
  value_count_ = source.value_count();
  if (const auto& device = memory.device()) {
    plan_for_gpu(source, *device, options.force_portable);
  } else {
    std::vector<Piece> pieces = pieces_of(source, kLeastEdge);
    const std::size_t count = pieces.size();
    cpu_pieces_ = {memory.keep(std::move(pieces)), count};
  }
}

void Plan::plan_for_gpu(const bsr::Source& source, const gpu::DeviceInfo& device,
                        bool only_portable) {
  const BsrView& a = source.view();
  const auto divides = [&](int edge) {
    return a.block_height % edge == 0 && a.block_width % edge == 0;
  };
  regions_.edge = divides(32) ? 32 : 16;
  if constexpr (RIDGELINE_CUDA) regions_.most_panels = prepare_regions(regions_.edge, device);
  std::vector<Piece> pieces = pieces_of(source, regions_.edge);
  Regions regions = regions_of(pieces, regions_.edge, regions_.most_panels, device.multiprocessors);
  regions_.count = static_cast<std::uint32_t>(regions.regions.size());
  regions_.pieces = memory.keep(std::move(pieces));
  regions_.regions = memory.keep(std::move(regions.regions));
  regions_.slots = memory.keep(std::move(regions.slots));
  regions_.panels = memory.keep(std::move(regions.panels));
  on_hopper_ = !only_portable && device.compute_capability == 90;
  if (!on_hopper_ || !divides(kSm90Edge)) return;

  if constexpr (RIDGELINE_CUDA) prepare_sm90();
  pieces = pieces_of(source, kSm90Edge);
  std::vector<Sm90Tile> tiles =
      sm90_tiles(pieces, a.block_height % (2 * kSm90Edge) == 0, device.multiprocessors);
  sm90_.count = static_cast<std::uint32_t>(tiles.size());
  sm90_.pieces = memory.keep(std::move(pieces));
  sm90_.tiles = memory.keep(std::move(tiles));
}

void Plan::check(const ConstMatrixView& x, const ConstMatrixView& y) const {
  check_factor_type(x.type, "x");
  require(y.type == x.type, "y.type is ", name_of(y.type), ", but x.type is ", name_of(x.type));
  check_input(x, "x");
  check_input(y, "y");
  require(x.rows == rows_, "x.rows is ", x.rows, ", but a has ", rows_, " rows");
  require(y.rows == cols_, "y.rows is ", y.rows, ", but a has ", cols_, " columns");
  require(y.cols == x.cols, "y.cols is ", y.cols, ", but x.cols is ", x.cols);
}

void Plan::multiply(const ConstMatrixView& x, const ConstMatrixView& y, const VectorView& values,
                    const SddmmArgs& args) const {
  check(x, y);
  check_result_type(values.type, "values");
  check_vector(values, value_count_, "values");
  if (values.size == 0) return;
  require(is_aligned(values.data, 8), "values.data is not aligned to 8 bytes");
  require(!overlap(x, as_column(values)) && !overlap(y, as_column(values)),
          "values overlaps x or y");
  memory.require_reachable(values.data, args.stream, "values.data");
  if (x.cols > 0) {
    memory.require_reachable(x.data, args.stream, "x.data");
    memory.require_reachable(y.data, args.stream, "y.data");
  }
  const Product product = {x, y, {values, pitch_, args.alpha, args.beta}, args.stream};
  if (memory.device()) return launch(product);
  with_resources("multiplying", [&] { multiply_on_cpu(product, cpu_pieces_); });
}

void Plan::launch([[maybe_unused]] const Product& product) const {
  if constexpr (RIDGELINE_CUDA) {
    const bool by_tma = uses_tma(product.x, product.y);
    if (by_tma && has_sm90_tiles()) return launch_sm90(product, sm90_);
    launch_regions(product, regions_, by_tma);
  }
}

}  // namespace sampled

struct detail::SddmmState : sampled::Plan {
  using Plan::Plan;
};

SddmmPlan::SddmmPlan(const BsrView& a, const SddmmPlanOptions& options)
    : state_(with_resources(
          "planning a", [&] { return std::make_shared<const detail::SddmmState>(a, options); })) {}

Backend SddmmPlan::backend() const { return state_->memory.backend(); }
std::size_t SddmmPlan::bytes() const { return state_->memory.bytes(); }

std::string_view SddmmPlan::kernel(const ConstMatrixView& x, const ConstMatrixView& y) const {
  state_->check(x, y);
  if (backend() == Backend::cpu) return "cpu";
  if (!state_->uses_tma(x, y)) return "portable";
  return state_->has_sm90_tiles() ? "sm90" : "portable-tma";
}

void sddmm(const SddmmPlan& a, const ConstMatrixView& x, const ConstMatrixView& y,
           const VectorView& values, const SddmmArgs& args) {
  detail::Access::state(a)->multiply(x, y, values, args);
}

}  // namespace ridgeline
