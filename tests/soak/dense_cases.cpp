// GEMM and convolution.
#include <algorithm>
#include <cmath>

#include "conv2d/trial.hpp"
#include "gemm/trial.hpp"
#include "operations.hpp"
#include "trial_case.hpp"

namespace ridgeline::test::soak {

std::unique_ptr<Case> gemm_case(Dice& dice, Backend backend) {
  const auto [rows, cols, depth] = dice.product();
  const auto [a, b] = dice.input_layouts();
  const bool wide = dice.one_in(2);
  return case_of<GemmTrial>(backend, dice.random,
                            GemmCall{.m = wide ? cols : rows,
                                     .n = wide ? rows : cols,
                                     .k = depth,
                                     .type = dice.factor_type(),
                                     .out = dice.result_type(),
                                     .a = a,
                                     .b = b,
                                     .c = dice.output_layout(),
                                     .alpha = dice.alpha(),
                                     .beta = dice.beta(),
                                     .bias = dice.bias_type()});
}

std::unique_ptr<Case> conv2d_case(Dice& dice, Backend backend) {
  const auto [pixels, filters, depth] = dice.product();
  const auto pair = [&](std::initializer_list<int> choices) {
    return Size2d{dice.pick(choices), dice.pick(choices)};
  };
  const auto layout = [&] { return dice.one_in(10) ? Layout::shifted_rows : Layout::packed_rows; };
  ConvCall call = {.count = dice.spread(1, std::min<std::int64_t>(pixels, 6)),
                   .filters = filters,
                   .filter = pair({1, 1, 2, 3, 3, 3, 5}),
                   .stride = pair({1, 1, 1, 2, 3}),
                   .padding = pair({0, 1, 1, 2, 4}),
                   .dilation = pair({1, 1, 1, 2, 3}),
                   .type = dice.factor_type(),
                   .out = dice.result_type(),
                   .bias = dice.bias_type(),
                   .x = layout(),
                   .w = layout(),
                   .y = layout()};
  call.channels = ceil_div(depth, call.filter.height * call.filter.width);
  if (!dice.one_in(6)) call.channels = ceil_div(call.channels, 8) * 8;

  // An image that gives about so many pixels of output.
  const std::int64_t area = pixels / call.count;
  const std::int64_t height = dice.spread(1, std::min(area, 2 * std::lround(std::sqrt(area))));
  const Size2d result = {height, area / height};
  for (const auto axis : {&Size2d::height, &Size2d::width}) {
    const std::int64_t reach = (call.filter.*axis - 1) * call.dilation.*axis;
    const std::int64_t padded =
        result.*axis * call.stride.*axis + reach - dice.spread(1, call.stride.*axis) + 1;
    call.image.*axis = std::max<std::int64_t>(padded - 2 * call.padding.*axis, 1);
  }
  return case_of<ConvTrial>(backend, dice.random, call);
}

}  // namespace ridgeline::test::soak
