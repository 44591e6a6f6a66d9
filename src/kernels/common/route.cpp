#include "kernels/common/route.hpp"

#include <algorithm>
#include <array>

#include "core/arithmetic.hpp"

namespace ridgeline {
namespace {

std::string name_of(const Spread& spread) {
  constexpr std::array kMethods = {"", "plain, ", "brief, ", "looped, ", "split, ", "across, "};
  std::string name = kMethods.at(static_cast<int>(spread.method)) + std::to_string(spread.teams) +
                     "x" + std::to_string(spread.lanes) + " threads";
  if (spread.method == Spread::Method::across) return name;
  name += ", " + std::to_string(16 * spread.packs) + " bytes each";
  if (!spread.aligned) name += ", gathered";
  if (spread.cluster > 1) name += ", cluster of " + std::to_string(spread.cluster);
  if (spread.ctas_per_sm > 0) name += ", " + std::to_string(spread.ctas_per_sm) + " per SM";
  return spread.prefetch ? name + ", prefetching" : name;
}

}  // namespace

std::string name_of(const Route& route) {
  if (route.kind == Route::Kind::streaming) return name_of(route.spread);
  if (route.kind != Route::Kind::sm90) return route.kind == Route::Kind::cpu ? "cpu" : "portable";
  const Tiling& tiling = route.tiling;
  const auto by = [](int rows, int cols) {
    return std::to_string(rows) + "x" + std::to_string(cols);
  };
  std::string name = "sm90 " + by(tiling.rows(), tiling.cols());
  if (tiling.col_units > 1) name += " side by side";
  if (tiling.splits > 1) name += ", split " + std::to_string(tiling.splits);
  if (tiling.pair == Tiling::Pair::stacked) name += ", stacked";
  if (tiling.pair == Tiling::Pair::halved) name += ", halved";
  return route.transposed ? name + ", transposed" : name;
}

Routes ranked(std::vector<CostedRoute> candidates) {
  std::ranges::stable_sort(candidates, {}, &CostedRoute::ns);
  Routes routes;
  routes.reserve(candidates.size() + 1);
  for (const CostedRoute& candidate : candidates) routes.push_back(candidate.route);
  routes.push_back({.kind = Route::Kind::portable});
  return routes;
}

Waves waves_of(const Tiling& tiling, std::int64_t rows, std::int64_t cols, int multiprocessors) {
  const std::int64_t down = ceil_div(rows, std::int64_t{tiling.rows()} * tiling.stacked());
  const std::int64_t across = ceil_div(cols, tiling.cols());
  const std::int64_t room = std::max(multiprocessors / tiling.cluster_size(), 1);
  const std::int64_t count = ceil_div(down * across, room);
  return {down, across, count, static_cast<int>(ceil_div(down * across, count))};
}

}  // namespace ridgeline
