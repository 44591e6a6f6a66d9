// A sum is one team's if there are enough sums to fill the GPU, and else that of several CTAs.
#include "kernels/reduce/calls.hpp"
#include "kernels/streaming/spreads.hpp"
#include "kernels/streaming/views.hpp"

namespace ridgeline::reduce {

using namespace streaming;
using std::int64_t;

int parts_of(const Sum& call, const Spread& spread, const gpu::DeviceInfo& device) {
  if (spread.method == Spread::Method::across) {
    const int64_t ctas = std::min(2 * device.multiprocessors, kMaxParts / kAcross.lanes);
    const int64_t parts = std::min(ctas / ceil_div(call.x.rows, kAcross.lanes),
                                   ceil_div(call.x.cols, kAcrossColumns));
    return static_cast<int>(std::max<int64_t>(parts, 1));
  }
  const int64_t span = span_of(spread, call.x.type);
  const int64_t tiles = ceil_div(call.rows_in_each(), spread.teams) * ceil_div(call.x.cols, span);
  const int64_t room = std::min(spread.ctas_per_sm * device.multiprocessors, kMaxParts);
  return static_cast<int>(std::max<int64_t>(std::min(room / call.result.size, tiles), 1));
}

Routes gpu_routes(const Sum& call, const gpu::DeviceInfo& device) {
  const ConstMatrixView& x = call.x;
  const bool contiguous = x.col_stride == 1;
  const int64_t row_packs = ceil_div(x.cols, pack_size(x.type));
  const bool one_row = call.rows_in_each() == 1;
  const auto split = [&](int threads, int ctas_per_sm) {
    Spread spread = filling(threads, kPacks, row_packs, contiguous);
    spread.method = Spread::Method::split;
    spread.ctas_per_sm = ctas_per_sm;
    return spread;
  };
  Candidates candidates;
  // An SM of any GPU holds 1,024 threads, whose loads cover the latency of DRAM.
  for (const auto& [threads, ctas_per_sm] : {std::pair(512, 2), {256, 4}}) {
    const Spread spread = split(threads, ctas_per_sm);
    if (!one_row || parts_of(call, spread, device) > 1) candidates.offer(spread, 1);
  }
  // More CTAs than run at once let the quicker SMs take more. That is for one sum only, so that
  // CTAs that wait can never fill the GPU.
  const bool is_long = x.rows * x.cols * size_of(x.type) >= int64_t{64} << 20;
  const Spread many = split(512, 8);
  if (call.result.size == 1 && parts_of(call, many, device) > 2 * device.multiprocessors) {
    candidates.offer(many, is_long ? 0.5 : 1.5);
  }
  if (!one_row) return candidates.routes();

  const bool few = call.result.size <= int64_t{2} * device.multiprocessors;
  for (const int threads : {128, 256, 512}) {
    candidates.offer(filling(threads, kPacks, row_packs, contiguous),
                     2 + octaves(threads, few ? 512 : 256));
  }
  // With fewer rows, most of its lanes are idle.
  constexpr int64_t kLeastRowsAcross = 8;
  if (x.row_stride == 1 && !contiguous && x.rows > 1) {
    candidates.offer(kAcross, x.rows >= kLeastRowsAcross ? 0 : 9);
  }
  return candidates.routes();
}

}  // namespace ridgeline::reduce
