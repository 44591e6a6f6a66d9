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
  Candidates candidates;
  for (const int threads : {128, 256, 512}) {
    Spread spread = filling(threads, 1, row_packs, aligned);
    if (aligned && call.z.rows == 1) {
      spread = {.method = Spread::Method::plain, .lanes = threads, .packs = 1};
    }
    candidates.offer(spread, octaves(threads, 256));
  }
  return candidates.routes();
}

}  // namespace ridgeline::elementwise
