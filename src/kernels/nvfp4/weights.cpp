#include "kernels/nvfp4/weights.hpp"

#include <cstring>
#include <utility>
#include <vector>

#include "core/arithmetic.hpp"
#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "kernels/common/access.hpp"
#include "kernels/nvfp4/product.hpp"
#include "kernels/nvfp4/view.hpp"

namespace ridgeline {
namespace fp4 {
namespace {

gpu::Buffer pack_on_gpu(nvfp4::ConstView w, const Arrays& arrays, const PackedView& shape,
                        HostCopies& copies, const Site& site) {
  gpu::Buffer sheets(shape.sheet_count() * sizeof(Sheet));
  std::vector<gpu::Buffer> uploads;
  const auto on_gpu = [&](const Array& array, const char* name) -> const void* {
    if (!copies.on_gpu(array.data) || !is_aligned(array.data, array.alignment)) {
      return uploads.emplace_back(copies.of(array.data, array.size), array.size).data();
    }
    site.require_reachable(array.data, name);
    return array.data;
  };
  w.codes = on_gpu(arrays[0], "w.codes");
  w.scales = on_gpu(arrays[1], "w.scales");
  w.global_scale = nullptr;
  pack_sheets(w, static_cast<Sheet*>(sheets.data()), site);
  gpu::wait_for(site.stream);
  return sheets;
}

/// Calls `visit(number, r)` for each row of each sheet, on the host's threads.
template <class Visit>
void for_each_row(const PackedView& shape, const Visit& visit) {
  const std::int64_t per_slab = std::int64_t{shape.steps} * kSlabSheets;
  parallel_for(shape.slabs, [&](std::int64_t slab) {
    for (std::int64_t number = slab * per_slab; number < (slab + 1) * per_slab; ++number) {
      for (int r = 0; r < kSheetRows; ++r) visit(number, r);
    }
  });
}

}  // namespace

PackedView packed_shape(std::int64_t rows, std::int64_t cols) {
  return {.slabs = static_cast<int>(ceil_div(rows, kSlabRows)),
          .steps = static_cast<int>(ceil_div(cols, kStepDepth))};
}

void pack_sheets(const nvfp4::ConstView& w, Sheet* sheets, const Site& site) {
  const PackedView shape = packed_shape(w.rows, w.cols);
  if (shape.sheet_count() == 0) return;
  if (site.device == nullptr) {
    return for_each_row(shape, [&](std::int64_t number, int r) {
      pack_row(w, shape.steps, number, r, sheets[number]);
    });
  }
  if constexpr (RIDGELINE_CUDA) {
    launch_packing(w, shape.steps, sheets, shape.sheet_count(), site.stream);
  }
}

void unpack_sheets(const Sheet* sheets, const nvfp4::View& w) {
  const PackedView shape = packed_shape(w.rows, w.cols);
  for_each_row(shape, [&](std::int64_t number, int r) {
    const std::int64_t row =
        number / kSlabSheets / shape.steps * kSlabRows + number % kSlabSheets * kSheetRows + r;
    const std::int64_t first = number / kSlabSheets % shape.steps * kStepBlocks;
    const std::int64_t blocks = w.cols / kBlock;
    for (int b = 0; b < kStepBlocks && row < w.rows && first + b < blocks; ++b) {
      const Block block = unpack_block(sheets[number], r, b);
      std::memcpy(static_cast<std::uint64_t*>(w.codes) + row * blocks + first + b, &block.codes,
                  sizeof(block.codes));
      static_cast<std::uint8_t*>(w.scales)[scale_index(w, row, first + b)] = block.scale;
    }
  });
}

Packed::Packed(Backend backend, std::int64_t row_count, std::int64_t col_count)
    : memory(backend), rows(row_count), cols(col_count), view(packed_shape(rows, cols)) {}

nvfp4::Weights Packed::borrow(Backend backend, std::int64_t rows, std::int64_t cols,
                              const Sheet* sheets, const float* global_scale) {
  auto packed = std::make_shared<detail::WeightsState>(backend, rows, cols);
  packed->view.sheets = sheets;
  packed->view.global_scale = global_scale;
  return detail::Access::make<nvfp4::Weights>(std::move(packed));
}

const Packed& Packed::of(const nvfp4::Weights& weights) { return *detail::Access::state(weights); }

Packed::Packed(const nvfp4::ConstView& w, const nvfp4::WeightsOptions& options)
    : memory(options.backend), rows(w.rows), cols(w.cols) {
  const Arrays arrays = arrays_of(w, "w");
  view = packed_shape(rows, cols);
  HostCopies copies(memory, options.stream);
  const void* const global_scale = copies.of(w.global_scale, sizeof(float));
  view.global_scale = memory.keep(
      std::vector{global_scale != nullptr ? load_unaligned<float>(global_scale, 0) : 1.0F});
  if (view.sheet_count() == 0) return;
  if (const auto& device = memory.device()) {
    view.sheets = static_cast<const Sheet*>(
        memory.keep(pack_on_gpu(w, arrays, view, copies, {&*device, options.stream})));
  } else {
    std::vector<Sheet> sheets(view.sheet_count());
    pack_sheets(w, sheets.data(), {});
    view.sheets = memory.keep(std::move(sheets));
  }
}

}  // namespace fp4

namespace nvfp4 {

Weights::Weights(const ConstView& w, const WeightsOptions& options)
    : state_(with_resources(
          "packing w", [&] { return std::make_shared<const detail::WeightsState>(w, options); })) {}

Weights::Weights(std::shared_ptr<const detail::WeightsState> state) : state_(std::move(state)) {}

std::int64_t Weights::rows() const { return state_->rows; }
std::int64_t Weights::cols() const { return state_->cols; }
Backend Weights::backend() const { return state_->memory.backend(); }
std::size_t Weights::bytes() const { return state_->memory.bytes(); }

std::size_t Weights::workspace_bytes(std::int64_t tokens) const {
  check_extent(tokens, "tokens", "");
  return backend() == Backend::cuda ? tokens * cols() * size_of(DType::fp16) : 0;
}

}  // namespace nvfp4
}  // namespace ridgeline
