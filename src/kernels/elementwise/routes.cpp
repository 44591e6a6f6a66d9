#include "kernels/elementwise/calls.hpp"
#include "kernels/streaming/spreads.hpp"
#include "kernels/streaming/views.hpp"

namespace ridgeline::elementwise {

Routes gpu_routes(const Add& call, const gpu::DeviceInfo& /*device*/) {
  using namespace streaming;
  const bool aligned =
      rows_are_aligned(call.x) && rows_are_aligned(call.y) && rows_are_aligned(call.z);
  const std::int64_t row_packs = ceil_div(call.z.cols, pack_size(call.z.type));
  // Small tiles keep the addresses that are under way close together, and the last wave short.
  constexpr int kThreads = 256;
  const Spread plain = {.method = Spread::Method::plain, .lanes = kThreads, .packs = 1};
  const Spread tiles = filling(kThreads, 1, row_packs, aligned);
  return {{.kind = Route::Kind::streaming, .spread = aligned && call.z.rows == 1 ? plain : tiles}};
}

}  // namespace ridgeline::elementwise
