// What every route of the convolution must compute, and what it refuses.
#include <cmath>

#include "conv2d/trial.hpp"
#include "refusal.hpp"
#include "routes/fixture.hpp"

namespace ridgeline::test {
namespace {

class Conv2d : public OnBackend {
 protected:
  void convolves(const ConvCall& call) { check(ConvTrial(backend, random, call)); }
};

TEST_P(Conv2d, TypesAndBias) {
  for (const DType type : kFactorTypes) {
    for (const DType out : kResultTypes) {
      convolves({.type = type, .out = out});
      convolves({.filters = 35, .type = type, .out = out, .bias = any_of(random, kResultTypes)});
    }
  }
}

TEST_P(Conv2d, Channels) {
  for (const int channels : {1, 3, 4, 8, 16, 24, 32, 63, 64, 72, 128, 136}) {
    convolves({.channels = channels});
  }
}

TEST_P(Conv2d, FilterCounts) {
  for (const int filters : {1, 3, 8, 63, 64, 65, 128, 136, 192, 200, 256, 264, 520}) {
    convolves({.channels = 16, .filters = filters, .bias = DType::fp16});
  }
}

TEST_P(Conv2d, FilterSizes) {
  for (const Size2d filter : {Size2d{1, 1}, {2, 2}, {1, 7}, {7, 1}, {5, 4}, {7, 7}, {11, 14}}) {
    convolves({.channels = 24, .filter = filter, .padding = {0, 0}});
    convolves({.channels = 8, .filter = filter, .padding = {filter.height / 2, filter.width / 2}});
  }
  convolves({.image = {2, 300}, .channels = 8, .filter = {1, 260}, .padding = {0, 0}});
  convolves({.image = {300, 2}, .channels = 8, .filter = {130, 1}, .padding = {0, 0}});
}

// TMA's im2col mode takes strides up to 8, and corners within 128 pixels of the image's.
TEST_P(Conv2d, Strides) {
  for (const Size2d stride :
       {Size2d{2, 2}, {1, 3}, {3, 1}, {4, 7}, {8, 8}, {9, 2}, {2, 9}, {100, 100}}) {
    convolves({.count = 3, .image = {32, 37}, .channels = 16, .stride = stride});
    convolves(
        {.count = 3, .image = {33, 24}, .filter = {1, 1}, .stride = stride, .padding = {0, 0}});
  }
  convolves(
      {.image = {40, 40}, .channels = 3, .filter = {7, 7}, .stride = {2, 2}, .padding = {3, 3}});
}

TEST_P(Conv2d, Paddings) {
  for (const Size2d padding : {Size2d{0, 0},
                               {0, 2},
                               {2, 0},
                               {3, 3},
                               {9, 5},
                               {127, 0},
                               {128, 1},
                               {129, 0},
                               {130, 0},
                               {0, 128},
                               {1, 129},
                               {0, 130},
                               {0, 300}}) {
    convolves(
        {.image = {4, 5}, .channels = 8, .filters = 24, .padding = padding, .bias = DType::fp32});
  }
  convolves({.filter = {1, 1}, .padding = {2, 1}});
}

TEST_P(Conv2d, Dilations) {
  for (const Size2d dilation :
       {Size2d{2, 2}, {1, 3}, {5, 1}, {64, 1}, {1, 65}, {128, 2}, {2, 129}}) {
    convolves({.channels = 16, .padding = dilation, .dilation = dilation});
    convolves({.image = {2 * dilation.height + 4, 2 * dilation.width + 5},
               .channels = 8,
               .stride = {2, 3},
               .padding = {0, 0},
               .dilation = dilation});
  }
  convolves({.filter = {1, 1}, .padding = {0, 0}, .dilation = {70000, 70000}});
}

TEST_P(Conv2d, TinyImages) {
  for (const Size2d image : {Size2d{1, 1}, {1, 2}, {2, 1}, {3, 3}, {7, 7}}) {
    convolves({.count = 1, .image = image});
    convolves({.count = 1, .image = image, .channels = 8, .filters = 8});
    convolves({.count = 300 / image.height, .image = image, .channels = 8});
  }
}

// Rings have 4 to 16 stages of 64.
TEST_P(Conv2d, DepthsAroundEveryRing) {
  for (std::int64_t steps = 1; steps <= 18; ++steps) {
    convolves({.image = {3, 21}, .filters = 40, .filter = {1, steps}, .padding = {0, 1}});
    convolves({.image = {5, 9},
               .channels = steps * 64 - steps % 3 * 24,
               .filters = 40,
               .filter = {1, 1},
               .padding = {0, 0},
               .out = DType::fp32});
  }
}

TEST_P(Conv2d, MisalignedOperands) {
  convolves({.x = Layout::shifted_rows});
  convolves({.w = Layout::shifted_rows});
  for (const DType out : kResultTypes) convolves({.out = out, .y = Layout::shifted_rows});
}

TEST_P(Conv2d, NoInputLeavesTheBias) {
  convolves({.channels = 0});
  convolves({.channels = 0, .bias = DType::fp32});
  convolves({.image = {0, 5}, .padding = {2, 1}, .bias = DType::fp16});
}

TEST_P(Conv2d, EmptyOutput) {
  convolves({.count = 0, .bias = DType::fp16});
  convolves({.filters = 0, .bias = DType::fp16});
}

// In memory these pixels follow the end of a row and the end of an image.
TEST_P(Conv2d, NanAndInfinityReachOnlyThePixelsThatSeeThem) {
  const auto x_values = [rest = noise(random)](std::int64_t pixel, std::int64_t channel) {
    if (channel == 0 && pixel == 70) return double{NAN};
    return channel == 0 && pixel == 154 ? double{INFINITY} : rest(pixel, channel);
  };
  const auto w_values = [rest = noise(random)](std::int64_t filter, std::int64_t k) {
    return filter == 9 && k == 0 ? double{NAN} : rest(filter, k);
  };
  for (const int channels : {3, 24, 64, 72}) {
    convolves({.channels = channels, .x_values = x_values});
    convolves({.channels = channels, .padding = {0, 0}, .w_values = w_values});
  }
}

TEST_P(Conv2d, SumsInFp32) {
  convolves({.out = DType::fp32, .x_values = noise(random, 8000), .w_values = noise(random, 8000)});
}

TEST_P(Conv2d, RandomConvolutions) {
  const auto pair = [&](int low, int high) {
    const auto one = [&] { return between(random, low, between(random, low, high)); };
    return Size2d{one(), one()};
  };
  for (int round = 0; round < rounds(); ++round) {
    ConvCall call = {
        .count = between(random, 1, 4),
        .image = pair(1, 30),
        .channels = round % 5 == 0 ? between(random, 1, 40) : 8 * between(random, 1, 12),
        .filters = random_size(260),
        .filter = pair(1, 5),
        .stride = pair(1, 4),
        .padding = pair(0, 6),
        .dilation = pair(1, 4),
        .type = any_of(random, kFactorTypes),
        .out = any_of(random, kResultTypes),
        .bias = random_bias()};
    for (const auto axis : {&Size2d::height, &Size2d::width}) {
      const std::int64_t reach = (call.filter.*axis - 1) * call.dilation.*axis;
      call.image.*axis += std::max<std::int64_t>(reach - 2 * call.padding.*axis, 0);
    }
    convolves(call);
  }
}

INSTANTIATE_TEST_SUITE_P(, Conv2d, kBackends, backend_name);

using Conv2dOnGpu = OnGpu;

TEST_F(Conv2dOnGpu, SeveralWavesOfTiles) {
  check(ConvTrial(backend, random,
                  {.count = 25, .image = {55, 57}, .filters = 64, .bias = DType::fp16}));
  check(ConvTrial(backend, random,
                  {.count = 150,
                   .image = {27, 29},
                   .channels = 24,
                   .filters = 264,
                   .stride = {2, 2},
                   .type = DType::bf16,
                   .out = DType::bf16}));
}

struct Conv2dArguments {
  alignas(16) std::array<std::uint16_t, 256> memory{};
  ConstNhwcView x = {memory.data(), DType::fp16, 1, 4, 5, 2};
  ConstNhwcView filters = {&memory[64], DType::fp16, 3, 3, 3, 2};
  NhwcView y = {&memory[128], DType::fp16, 1, 2, 3, 3};
  Conv2dArgs args = {.backend = Backend::cpu};

  void call() const { conv2d(x, filters, y, args); }
};

TEST(Conv2dArguments, AreRefusedByName) {
  constexpr auto kTooLarge = ErrorCode::too_large;
  expect_refusals<Conv2dArguments>({
      {"x.type is fp32", [](auto& c) { c.x.type = DType::fp32; }},
      {"filters.type is bf16", [](auto& c) { c.filters.type = DType::bf16; }},
      {"y.type is fp64", [](auto& c) { c.y.type = DType::fp64; }},
      {"x.count is -1", [](auto& c) { c.x.count = -1; }},
      {"filters.channels is 1, but x.channels is 2", [](auto& c) { c.filters.channels = 1; }},
      {"filters.width is 0", [](auto& c) { c.filters.width = 0; }},
      {"args.stride.height is 0", [](auto& c) { c.args.stride.height = 0; }},
      {"args.dilation.width is 0", [](auto& c) { c.args.dilation.width = 0; }},
      {"args.padding.width is -1", [](auto& c) { c.args.padding.width = -1; }},
      {"filters.height is 5, but with args.padding, x.height is only 4",
       [](auto& c) { c.args.dilation.height = 2; }},
      {"y is 1 x 3 x 3 x 3, but the result is 1 x 2 x 3 x 3", [](auto& c) { c.y.height = 3; }},
      {"x.data is null", [](auto& c) { c.x.data = nullptr; }},
      {"y.data is not aligned", [](auto& c) { c.y.data = static_cast<char*>(c.y.data) + 1; }},
      {"y overlaps x", [](auto& c) { c.y.data = &c.memory[39]; }},
      {"y overlaps filters", [](auto& c) { c.y.data = &c.memory[47]; }},
      {"args.bias.size is 2",
       [](auto& c) {
         c.args.bias = {c.x.data, DType::fp16, 2};
       }},
      {"y overlaps args.bias",
       [](auto& c) {
         c.args.bias = {c.y.data, DType::fp16, 3};
       }},
      {"args.backend is -1", [](auto& c) { c.args.backend = static_cast<Backend>(-1); }},
      {"args.stride.width", [](auto& c) { c.args.stride.width = INT64_MAX; }, kTooLarge},
      {"args.padding.height", [](auto& c) { c.args.padding.height = INT64_MAX; }, kTooLarge},
      {"with args.padding, x.width", [](auto& c) { c.args.padding.width = kMaxExtent; }, kTooLarge},
      {"y.count * y.height * y.width", [](auto& c) { c.x.count = c.y.count = kMaxExtent; },
       kTooLarge},
      {"filters.height * filters.width * filters.channels",
       [](auto& c) { c.x.channels = c.filters.channels = kMaxExtent; }, kTooLarge},
      {"the size of x",
       [](auto& c) {
         c.x.height = c.x.width = kMaxExtent;
         c.args.stride = {kMaxExtent / 2, kMaxExtent / 3};
       },
       kTooLarge},
  });
}

TEST(Conv2dArguments, TheOutputSizeNeedsNoData) {
  const Size2d size = conv2d_output_size({nullptr, {}, 1, 224, 100, 3}, {nullptr, {}, 64, 7, 3, 3},
                                         {.stride = {2, 3}, .padding = {3, 0}, .dilation = {1, 4}});
  EXPECT_EQ(size.height, 112);
  EXPECT_EQ(size.width, 31);
}

}  // namespace
}  // namespace ridgeline::test
