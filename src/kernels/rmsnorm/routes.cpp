// Which teams can hold a row, and which of them to prefer.
#include <utility>

#include "kernels/rmsnorm/calls.hpp"
#include "kernels/streaming/spreads.hpp"
#include "kernels/streaming/views.hpp"

namespace ridgeline::rmsnorm {
namespace {

using namespace streaming;
using std::int64_t;

constexpr double kLastResort = 1e3;
constexpr int kMostBackwardElements = 32;  ///< Of a thread, so that a cluster holds 131,072.

int most_cluster(const gpu::DeviceInfo& device) {
  return device.compute_capability >= 90 ? kMaxCluster : 1;
}

int64_t bytes_per_sm(const ConstMatrixView& x, const gpu::DeviceInfo& device) {
  return x.rows * x.cols * size_of(x.type) / device.multiprocessors;
}

bool is_packed(const ConstMatrixView& x, const std::optional<ConstVectorView>& weight) {
  return x.cols % pack_size(x.type) == 0 && rows_are_aligned(x) &&
         (!weight || is_aligned(weight->data, kPackBytes));
}

/// What the plain kernels need beyond whole packs.
bool is_plain(const ConstMatrixView& x, const std::optional<ConstVectorView>& weight,
              std::initializer_list<ConstMatrixView> others) {
  const auto fits = [](const ConstMatrixView& view) { return std::in_range<int>(view.row_stride); };
  return (!weight || weight->type == x.type) && fits(x) && std::ranges::all_of(others, fits);
}

/// Calls `offer(spread, penalty)` for each team of up to `most_lanes` that holds a whole row. The
/// penalty counts idle registers, clusters, and teams that read less than a cache line at a time.
template <class Offer>
void for_each_team(const ConstMatrixView& x, bool aligned, int most_packs, int most_lanes,
                   const gpu::DeviceInfo& device, const Offer& offer) {
  constexpr int kLanesInALine = 8;
  constexpr int kLeastClusteredLanes = 128;
  const int64_t row_packs = ceil_div(x.cols, pack_size(x.type));
  for (int packs = 2; packs <= most_packs; packs *= 2) {
    for (int cluster = 1; cluster <= most_cluster(device); cluster *= 2) {
      const int lanes = lanes_for(ceil_div(row_packs, int64_t{packs} * cluster));
      if (lanes > most_lanes || (cluster > 1 && lanes < kLeastClusteredLanes)) continue;
      const double idle = 1 - static_cast<double>(row_packs) / (packs * cluster * lanes);
      offer(Spread{.aligned = aligned, .lanes = lanes, .packs = packs, .cluster = cluster},
            idle + 0.15 * octaves(cluster, 1) +
                0.3 * octaves(std::min(lanes, kLanesInALine), kLanesInALine));
    }
  }
}

int teams_in(int threads, const Spread& spread) {
  return spread.cluster > 1 ? 1 : std::max(threads / spread.lanes, 1);
}

}  // namespace

Routes gpu_routes(const Forward& call, const gpu::DeviceInfo& device) {
  const ConstMatrixView& x = call.x;
  const bool aligned = is_packed(x, call.weight) && rows_are_aligned(call.y) &&
                       (!call.fused || (rows_are_aligned(call.fused->residual) &&
                                        rows_are_aligned(call.fused->sum)));
  // Little work takes as long as one thread does. Much work needs several CTAs on an SM, so that
  // one loads while another adds up and stores.
  const bool little = bytes_per_sm(x, device) <= 64 << 10;
  const auto [residual, sum] = call.fused.value_or(Forward::Fused{});
  const bool plain = aligned && is_plain(x, call.weight, {call.y, residual, sum});
  Candidates candidates;
  const auto offer = [&](Spread spread, double penalty) {
    // Eight packs only serve to fit two CTAs on an SM, at the widest rows.
    if (spread.packs == 8 && (spread.cluster < kMaxCluster || spread.lanes <= 256)) return;
    penalty += 0.12 * octaves(spread.packs, little ? 2 : 4);
    if (!little && spread.lanes > 256) penalty += 0.2 * octaves(spread.lanes, 256);
    spread.teams = teams_in(128, spread);
    candidates.offer(spread, penalty);
    if (!plain || spread.cluster > 1 || spread.lanes > kPlainThreads) return;
    if (spread.lanes <= 32 && spread.packs > 2) return;
    spread.method = Spread::Method::plain;
    if (spread.lanes > 32) spread.teams = 1;
    candidates.offer(spread, penalty - 0.15);
  };
  for_each_team(x, aligned, most_forward_packs(pack_size(x.type), aligned, call.fused.has_value()),
                kMaxThreads, device, offer);
  if (const int64_t packs = x.cols / pack_size(x.type); plain && !call.fused && packs <= 32) {
    Spread spread = filling(128, 1, packs, true);
    spread.method = Spread::Method::plain;
    candidates.offer(spread, little ? 1 : -1);
  }
  candidates.offer(
      {.method = Spread::Method::looped, .aligned = aligned, .lanes = kMaxThreads, .packs = 2},
      kLastResort);
  return candidates.routes();
}

Routes gpu_routes(const Backward& call, const gpu::DeviceInfo& device) {
  const ConstMatrixView& x = call.x;
  const bool aligned = is_packed(x, call.weight) && rows_are_aligned(call.dy) &&
                       rows_are_aligned(call.dx) &&
                       (!call.args.dsum || rows_are_aligned(*call.args.dsum));
  const std::optional<ConstMatrixView>& dsum = call.args.dsum;
  const bool plain = aligned && is_plain(x, call.weight, {call.dy, call.dx, dsum.value_or(x)});
  const bool is_long = plain && x.cols >= 4096 && bytes_per_sm(x, device) > 512 << 10;
  Candidates candidates;
  const auto offer = [&](Spread spread, double penalty) {
    spread.teams = teams_in(kBackwardThreads, spread);
    const bool one_turn = spread.lanes >= 128 && x.rows <= device.multiprocessors;
    if (one_turn) spread.teams = 1;
    const int ctas = backward_ctas_per_sm(spread.packs, aligned, device.compute_capability);
    spread.ctas_per_sm = ctas * kBackwardThreads / spread.threads();
    // Four packs halve the rows of the workspace, but leave an SM one CTA, which needs many turns.
    const bool prefers_two = device.compute_capability >= 90 && !is_long;
    penalty += 0.12 * octaves(spread.packs, prefers_two ? 2 : 4);
    if (plain && spread.packs <= 4) {
      const bool brief = one_turn && spread.packs == 2 && spread.cluster == 1;
      spread.method = brief ? Spread::Method::brief : Spread::Method::plain;
      // While one CTA of an SM waits for a wide cluster, another can work.
      if (spread.cluster >= 4 && spread.ctas_per_sm == 1) penalty += 0.2;
      return candidates.offer(spread, penalty);
    }
    // Asking for the next row fills the gaps of a lone CTA, and of a wide cluster. Elsewhere DRAM
    // is busy as it is, and more requests at once only slow it.
    const bool has_gaps = spread.cluster >= 4 || (ctas == 1 && !dsum);
    candidates.offer(spread, penalty + (has_gaps ? 0.01 : 0));
    spread.prefetch = aligned;
    candidates.offer(spread, penalty + (has_gaps ? 0 : 0.01));
  };
  for_each_team(x, aligned, kMostBackwardElements / pack_size(x.type), kBackwardThreads, device,
                offer);
  candidates.offer({.method = Spread::Method::looped,
                    .aligned = aligned,
                    .lanes = kBackwardThreads,
                    .packs = 2,
                    .ctas_per_sm = 1},
                   kLastResort);
  return candidates.routes();
}

int64_t workspace_floats(int64_t rows, int64_t cols, const gpu::DeviceInfo& device) {
  constexpr int64_t kColumnsOnAnSm = int64_t{kBackwardThreads} * kMostBackwardElements;
  const bool looped = cols > kColumnsOnAnSm * most_cluster(device);
  const int64_t on_an_sm = looped ? cols : std::min(3 * cols, kColumnsOnAnSm);
  // There is room for a row even on a GPU with fewer SMs than a cluster.
  return std::min(rows * cols, std::max(device.multiprocessors * on_an_sm, cols));
}

}  // namespace ridgeline::rmsnorm
