#include "dice.hpp"

#include <algorithm>
#include <cmath>

#include "routes/fixture.hpp"

namespace ridgeline::test::soak {
namespace {

using std::int64_t;

constexpr int64_t kDeepest = 4096;

Budget budget_of(Scale scale) {
  if (scale == Scale::small) return {1, 1 << 13, 1 << 18};
  if (scale == Scale::medium) return {1 << 13, 1 << 20, 1 << 27};
  return {4'500'000, 6'000'000, 1 << 29};
}

bool repeats(Layout layout) {
  return layout == Layout::same_rows || layout == Layout::same_columns;
}

}  // namespace

Dice::Dice(int64_t seed) : random(seed), scale(scale_of(seed)), budget(budget_of(scale)) {}

int64_t Dice::spread(int64_t low, int64_t high) {
  const double power = std::uniform_real_distribution(std::log(low), std::log(high + 1))(random);
  return std::clamp(static_cast<int64_t>(std::exp(power)), low, high);
}

int64_t Dice::side_near(int64_t size) {
  const int tile = 8 << between(random, 0, 5);
  if (size < tile || one_in(2)) return std::max<int64_t>(size, 1);
  return size / tile * tile + pick({-1, 0, 0, 1});
}

Shape Dice::product(double density) {
  const int64_t area = spread(budget.least_elements, budget.most_elements);
  const auto side = static_cast<int64_t>(std::sqrt(area));
  const int64_t rows = side_near(spread(side / 4 + 1, side * 4));
  const int64_t cols = one_in(5) ? spread(1, 40) : side_near(area / rows);
  const auto stored = static_cast<int64_t>(std::ceil(density * static_cast<double>(rows)));
  const int64_t most = std::min({budget.multiplications / (stored * cols),
                                 budget.most_elements / std::max(stored, cols), kDeepest});
  return {rows, cols, side_near(between(random, 0, static_cast<int>(most)))};
}

Shape Dice::matrix() {
  const int64_t area = spread(budget.least_elements, budget.most_elements) / 2 + 1;
  const int64_t cols = side_near(spread(area / 100'000 + 1, area));
  return {std::max<int64_t>(area / cols, 1), one_in(2) ? cols : ceil_div(cols, 8) * 8};
}

DType Dice::factor_type() { return any_of(random, kFactorTypes); }

DType Dice::result_type() { return any_of(random, kResultTypes); }

std::optional<DType> Dice::bias_type() {
  return one_in(2) ? std::nullopt : std::optional(result_type());
}

std::array<Layout, 2> Dice::input_layouts() {
  if (!one_in(4)) return {any_of(random, kAlignedLayouts), any_of(random, kAlignedLayouts)};
  const auto any = [&] {
    if (!one_in(4)) return any_of(random, kInputLayouts);
    return pick({Layout::packed_rows, Layout::packed_columns, Layout::shifted_rows});
  };
  std::array layouts = {any(), any()};
  // Or a sum's terms could all be equal, and their roundings add up past what the tolerance allows.
  while (repeats(layouts[0]) && repeats(layouts[1])) layouts[1] = any();
  return layouts;
}

Layout Dice::output_layout() {
  if (one_in(2)) return any_of(random, kOutputLayouts);
  return pick({Layout::rows, Layout::rows, Layout::columns, Layout::packed_rows});
}

}  // namespace ridgeline::test::soak
