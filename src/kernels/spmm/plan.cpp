#include "kernels/spmm/plan.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "core/arithmetic.hpp"
#include "core/fail.hpp"
#include "kernels/common/access.hpp"
#include "kernels/common/operands.hpp"
#include "kernels/spmm/cpu.hpp"
#include "kernels/spmm/heuristics.hpp"
#include "kernels/spmm/launch.hpp"
#include "kernels/spmm/pack.hpp"

namespace ridgeline::bsr {
namespace {

DType type_for(const BsrView& a, const SpmmPlanOptions& options) {
  require(a.value_type >= DType::fp16 && a.value_type <= DType::fp64, "a.value_type is not set");
  const DType type = options.type.value_or(is_16_bit(a.value_type) ? a.value_type : DType::fp16);
  require(is_16_bit(type), "options.type is ", name_of(type), ", and must be fp16 or bf16");
  return type;
}

/// Returns once the pieces are filled, with whether every value fits.
bool gather_checked(Gather gather, Stream stream) {
  int overflowed = 0;
  const gpu::Buffer flag(&overflowed, sizeof(overflowed));
  gather.overflowed = static_cast<int*>(flag.data());
  if constexpr (RIDGELINE_CUDA) launch_gather(gather, stream);
  gpu::download(&overflowed, flag.data(), sizeof(overflowed), stream);
  return overflowed == 0;
}

}  // namespace

Plan::Plan(const BsrView& a, const SpmmPlanOptions& options, Holder holder)
    : memory(options.backend) {
  const DType type = type_for(a, options);
  require(holder == Holder::caller || a.blocks <= 0 || a.values != nullptr, "a.values is null");
  HostCopies copies(memory, options.stream);
  Source source(copies.of_indices(a), options.transpose);
  rows = source.view().rows;
  cols = source.view().cols;
  const Pattern pattern = choose_pattern(source, options, memory.device());
  block = pattern.block;
  blocks = pattern.blocks();
  divides_blocks_ = a.block_height % block == 0 && a.block_width % block == 0;

  const Layout layout = lay_out(pattern, rows, cols);
  packed = layout.view(type);
  packed.groups = memory.keep(layout.groups);
  packed.steps = memory.keep(layout.steps);
  std::vector<Turn> unpacked;
  if (auto origins = origins_of(source, layout)) {
    gather_ = gather_for(source, layout, type);
    if (holder == Holder::caller && memory.device() && !options.force_portable) {
      unpacked = unpacked_turns_of(layout, *gather_, *origins);
    }
    gather_->origins = memory.keep(std::move(*origins));
  }
  if (holder == Holder::plan) pack_values(source, layout, copies, options.stream);
  if (const auto& device = memory.device()) {
    candidates = candidates_for(layout, rows, *device, options.force_portable, [&](Bands bands) {
      BandsView& view = bands_.at(bands.shape.groups - 1) = bands.shape;
      view.bands = memory.keep(std::move(bands.bands));
      view.loads = memory.keep(std::move(bands.loads));
    });
    if (!options.force_portable) {
      turns_ = {memory.keep(strip_turns_of(layout)), memory.keep(turns_of(layout))};
      if (!unpacked.empty()) {
        unpacked_turns_ = {turns_.strips, memory.keep(std::move(unpacked)), gather_->block_width};
      }
    }
    prepare_kernels();
  }
}

void Plan::pack_values(Source& source, const Layout& layout, HostCopies& copies, Stream stream) {
  const BsrView& a = source.view();
  if (gather_ && copies.on_gpu(a.values) && is_aligned(a.values, size_of(a.value_type))) {
    memory.require_reachable(a.values, stream, "a.values");
    gpu::Buffer pieces(piece_bytes());
    gather_->values.data = a.values;
    packed.pieces = gather_->pieces = static_cast<std::uint16_t*>(pieces.data());
    // After an overflow, packing on the host finds the value and refuses it.
    if (gather_checked(*gather_, stream)) {
      memory.keep(std::move(pieces));
      return;
    }
  }
  source.move_values(copies.of(a.values, source.value_count() * size_of(a.value_type)));
  std::uint16_t* const pieces = memory.keep(pack(source, layout, packed.type));
  packed.pieces = pieces;
  if (gather_) gather_->pieces = pieces;
}

void Plan::prepare_kernels() const {
  if constexpr (RIDGELINE_CUDA) {
    if (gather_) prepare_gather();
    for (const Candidate& candidate : candidates) {
      if (candidate.kernel == Kernel::portable) prepare_portable(packed);
      if (candidate.kernel == Kernel::narrow) prepare_narrow(packed);
      if (candidate.kernel == Kernel::sm90) prepare_sm90(packed);
      if (const int groups = band_groups(candidate.kernel)) {
        prepare_band(packed, bands_.at(groups - 1));
      }
    }
  }
}

const Plan& Plan::of(const SpmmPlan& plan) { return *detail::Access::state(plan); }

SpmmPlan Plan::pinned(SpmmPlan plan, Kernel kernel) {
  auto& state = detail::Access::state(plan);
  state = std::make_shared<detail::SpmmState>(*state);
  state->pinned_ = kernel;
  return plan;
}

Kernel Plan::kernel_for(const ConstMatrixView& b) const {
  const auto& device = memory.device();
  if (!device) return Kernel::cpu;
  if (!pinned_) return fastest(candidates, b, *device).kernel;
  const bool offered = std::ranges::count(candidates, *pinned_, &Candidate::kernel) > 0;
  return offered && can_run(*pinned_, b) ? *pinned_ : Kernel::portable;
}

std::size_t Plan::workspace_bytes() const {
  return std::ranges::any_of(candidates, needs_hopper, &Candidate::kernel) ? kSm90WorkspaceBytes
                                                                           : 0;
}

std::size_t Plan::piece_bytes() const {
  return std::size_t{packed.piece_count} * packed.edge * packed.edge * sizeof(*packed.pieces);
}

bool Plan::takes_unpacked(const ConstVectorView& values, const ConstMatrixView& b) const {
  return unpacked_turns_.pitch != 0 && values.type == packed.type &&
         values.size == gather_->values.size && is_aligned(values.data, 16) && reads_runs(b) &&
         kernel_for(b) == Kernel::narrow;
}

std::int64_t Plan::unpacked_tokens() const {
  constexpr std::int64_t kMostAsked = 256;
  const auto is_narrow = [&](std::int64_t tokens) {
    return kernel_for({nullptr, packed.type, cols, tokens, 1, cols}) == Kernel::narrow;
  };
  if (unpacked_turns_.pitch == 0) return 0;
  std::int64_t tokens = 0;
  while (tokens < kMostAsked && is_narrow(tokens + 1)) ++tokens;
  return tokens;
}

void Plan::multiply(Pieces pieces, const ConstMatrixView& b, const MatrixView& c,
                    const SpmmArgs& args) const {
  Product product{packed, b, c, args};
  product.a.pieces = pieces.data;
  const auto& device = memory.device();
  if (!device) return with_resources("multiplying", [&] { multiply_on_cpu(product); });
  if constexpr (RIDGELINE_CUDA) {
    if (!pieces.packed) return launch_narrow(product, unpacked_turns_, *device);
    const Kernel kernel = kernel_for(b);
    if (kernel == Kernel::portable) return launch_portable(product, *device);
    if (kernel == Kernel::narrow) return launch_narrow(product, turns_, *device);
    if (kernel == Kernel::sm90) return launch_sm90(product, *device);
    launch_band(product, bands_.at(band_groups(kernel) - 1), *device);
  }
}

void Plan::set_values(const ConstVectorView& values, Stream stream, std::uint16_t* pieces) const {
  if (!gather_) {
    fail(ErrorCode::invalid_argument, "this plan's values cannot be replaced: ",
         divides_blocks_ ? "a has duplicate blocks"
                         : "a's blocks have sides that are not multiples of " +
                               std::to_string(block) + ", the plan's block size");
  }
  Gather gather = *gather_;
  check_vector(values, gather.values.size, "values");
  if (values.size == 0) return;
  memory.require_reachable(values.data, stream, "values.data");
  gather.values = values;
  if (pieces != nullptr) gather.pieces = pieces;
  if (!memory.device()) return with_resources("packing", [&] { gather_on_cpu(gather); });
  if constexpr (RIDGELINE_CUDA) launch_gather(gather, stream);
}

}  // namespace ridgeline::bsr
