// What every route of the NVFP4 products must compute, and what they refuse.
#include <cmath>

#include "nvfp4/trial.hpp"
#include "refusal.hpp"
#include "routes/fixture.hpp"

namespace ridgeline::test {
namespace {

constexpr std::array kTokenTypes = {DType::fp16, DType::bf16, kNvfp4};

class Nvfp4 : public OnBackend {
 protected:
  /// As `linear` and as `swiglu`.
  void multiplies(Fp4Call call) {
    for (const bool dual : {false, true}) {
      call.dual = dual;
      check(Fp4Trial(backend, random, call));
    }
  }

  void multiplies_exactly(Fp4Call call) {
    call.out = DType::fp32;
    Fp4Trial trial(backend, random, call);
    for (Estimate& element : trial.expected.items) element.slack = 0;
    check(trial);
  }

  /// A one-hot x makes y the transpose of w.
  void decodes_exactly(const Quantized& w) {
    const std::int64_t depth = w.codes.cols;
    const Quantized ones = identity(depth);
    for (const DType type : kTokenTypes) {
      multiplies_exactly({.tokens = depth,
                          .depth = depth,
                          .type = type,
                          .x_values = [](auto row, auto col) { return row == col ? 1.0 : 0.0; },
                          .x_quantized = &ones,
                          .w = &w});
    }
  }

  Quantized with_any_finite_scales(std::int64_t rows, std::int64_t cols) {
    ByteVector scales;
    for (int byte = 0; byte < 256; ++byte) {
      if (std::isfinite(e4m3(byte))) scales.push_back(byte);
    }
    return random_quantized(random, rows, cols, scales);
  }
};

TEST_P(Nvfp4, DecodesEveryCodeAndScaleOfTheWeightsExactly) {
  decodes_exactly(every_code_and_scale(128));
  decodes_exactly(every_code_and_scale(16));
  decodes_exactly(with_any_finite_scales(200, 272));
}

TEST_P(Nvfp4, DecodesEveryCodeAndScaleOfXExactly) {
  for (const Quantized& x : {every_code_and_scale(128), with_any_finite_scales(20, 272)}) {
    const Quantized ones = identity(x.codes.cols);
    multiplies_exactly({.type = kNvfp4, .x_quantized = &x, .w = &ones});
  }
}

TEST_P(Nvfp4, TakesTheFullRangeOfScalesInGateAndUp) {
  Quantized x = with_any_finite_scales(20, 272);
  Quantized gate = with_any_finite_scales(200, 272);
  const Quantized up = with_any_finite_scales(200, 272);
  x.global_scale = 0.003F;
  gate.global_scale = 0.0002F;
  for (const DType type : kTokenTypes) {
    multiplies({.type = type, .out = DType::fp32, .x_quantized = &x, .w = &gate, .up = &up});
  }
}

TEST_P(Nvfp4, TypesAndOutputLayouts) {
  for (const DType out : kResultTypes) {
    for (const Layout y : kOutputLayouts) {
      multiplies({.tokens = 37,
                  .outputs = 141,
                  .depth = 48,
                  .type = any_of(random, kTokenTypes),
                  .out = out,
                  .y = y});
    }
    for (const DType type : kTokenTypes) multiplies({.type = type, .out = out});
  }
}

TEST_P(Nvfp4, AnyStridesOfX) {
  for (const Layout x : kInputLayouts) multiplies({.type = any_of(random, kFactorTypes), .x = x});
}

TEST_P(Nvfp4, TokenCounts) {
  for (const int tokens :
       {1, 2, 7, 8, 9, 16, 17, 32, 33, 64, 65, 128, 129, 255, 256, 257, 512, 530}) {
    multiplies(
        {.tokens = tokens, .outputs = 136, .depth = 144, .type = any_of(random, kTokenTypes)});
  }
}

TEST_P(Nvfp4, OutputCounts) {
  for (const int outputs : {1, 7, 8, 9, 31, 32, 33, 64, 65, 96, 97, 128, 192, 193, 385, 777}) {
    multiplies({.tokens = any_of(random, std::array{3, 70}), .outputs = outputs, .depth = 144});
  }
}

// Rings have 4 to 16 stages of 128.
TEST_P(Nvfp4, DepthsAroundEveryRing) {
  for (const int depth : {16, 32, 48, 64, 80, 112}) multiplies({.depth = depth});
  for (std::int64_t steps = 1; steps <= 34; steps += steps < 18 ? 1 : 5) {
    multiplies({.tokens = any_of(random, std::array{5, 24, 70}),
                .outputs = 40,
                .depth = steps * 128 - steps % 3 * 48,
                .type = any_of(random, kTokenTypes),
                .out = DType::fp32});
  }
  multiplies({.tokens = 3, .outputs = 70, .depth = 14336, .out = DType::fp32});
}

TEST_P(Nvfp4, IgnoresThePaddingOfSwizzledScales) {
  for (const int rows : {1, 33, 128, 300}) {
    multiplies({.tokens = rows,
                .outputs = rows,
                .depth = rows == 128 ? 128 : 80,
                .type = kNvfp4,
                .scales = ScaleLayout::swizzled});
  }
}

TEST_P(Nvfp4, WeightsComeFromEitherMemoryAtAnyAlignment) {
  for (const Backend source : {Backend::cpu, backend}) {
    for (const int shift : {0, 3, 8}) multiplies({.source = source, .source_shift = shift});
  }
}

// The sums are far outside fp16's range, and the gate is about 1 only after its scales.
TEST_P(Nvfp4, GlobalScalesApplyInFp32BeforeTheActivation) {
  const ByteVector largest = {0x7D, 0x7E};
  Quantized x = random_quantized(random, 20, 272, largest);
  Quantized gate = random_quantized(random, 200, 272, largest);
  Quantized up = random_quantized(random, 200, 272, {1, 2});
  x.global_scale = 3e-9F;
  gate.global_scale = 11.0F;
  up.global_scale = 7e5F;
  multiplies({.type = kNvfp4, .x_quantized = &x, .w = &gate, .up = &up});
  gate.global_scale = 3e-9F;
  up.global_scale = 7e-4F;
  multiplies({.x_values = noise(random, 8000), .w = &gate, .up = &up});
}

TEST_P(Nvfp4, LargeGatesNeitherOverflowNorBecomeNan) {
  const Quantized gate = random_quantized(random, 200, 272);
  multiplies({.out = DType::fp32, .w = &gate});
  multiplies(
      {.type = DType::bf16, .out = DType::fp32, .x_values = noise(random, 1e12), .w = &gate});
}

TEST_P(Nvfp4, NanStaysInItsTokenOrItsOutput) {
  Quantized x = random_quantized(random, 20, 272);
  Quantized w = random_quantized(random, 200, 272);
  x.scales.at(9, 0) = w.scales.at(33, 0) = 0x7F;
  const auto x_values = [rest = noise(random)](std::int64_t row, std::int64_t col) {
    return row == 9 && col == 0 ? double{NAN} : rest(row, col);
  };
  for (const DType type : kTokenTypes) {
    multiplies({.type = type,
                .out = DType::fp32,
                .x = Layout::packed_rows,
                .x_values = x_values,
                .x_quantized = &x,
                .w = &w});
  }
}

TEST_P(Nvfp4, EmptySizes) {
  for (const DType type : {DType::fp16, kNvfp4}) {
    multiplies({.tokens = 0, .type = type});
    multiplies({.outputs = 0, .type = type});
    multiplies({.depth = 0, .type = type});
  }
}

TEST_P(Nvfp4, RandomProducts) {
  for (int round = 0; round < rounds(); ++round) {
    check(Fp4Trial(backend, random,
                   {.tokens = random_size(round % 2 == 0 ? 40 : 600),
                    .outputs = random_size(500),
                    .depth = std::int64_t{16} * between(random, 1, 50),
                    .dual = between(random, 0, 1) == 1,
                    .type = any_of(random, kTokenTypes),
                    .out = any_of(random, kResultTypes),
                    .x = round % 5 == 0 ? any_of(random, kInputLayouts) : Layout::rows,
                    .y = any_of(random, kOutputLayouts),
                    .scales = round % 3 == 0 ? ScaleLayout::swizzled : ScaleLayout::row_major}));
  }
}

TEST_P(Nvfp4, WeightsStayAtFourAndAHalfBitsAnElement) {
  const Stored source(random_quantized(random, 64, 256), ScaleLayout::row_major, Backend::cpu);
  const nvfp4::Weights weights(source.view, {.backend = backend});
  EXPECT_EQ(weights.rows(), 64);
  EXPECT_EQ(weights.cols(), 256);
  EXPECT_EQ(weights.backend(), backend);
  EXPECT_EQ(weights.bytes(), 64 * 256 * 9 / 16 + sizeof(float));
  EXPECT_EQ(weights.workspace_bytes(3), backend == Backend::cpu ? 0 : 3 * 256 * 2);
  EXPECT_THAT([&] { return weights.workspace_bytes(-1); }, refuses("tokens is -1"));
}

INSTANTIATE_TEST_SUITE_P(, Nvfp4, kBackends, backend_name);

using Nvfp4OnGpu = OnGpu;

TEST_F(Nvfp4OnGpu, SeveralWavesOfTiles) {
  check(Fp4Trial(backend, random, {.tokens = 1100, .outputs = 5000, .depth = 400, .dual = true}));
  check(Fp4Trial(backend, random, {.tokens = 1300, .outputs = 6000, .depth = 144, .type = kNvfp4}));
  check(Fp4Trial(backend, random,
                 {.tokens = 5, .outputs = 40000, .depth = 400, .dual = true, .type = DType::bf16}));
}

// GPU MODE's nvfp4_dual_gemm: codes within 1.5, and scales that are uniform in [0, 1).
TEST_F(Nvfp4OnGpu, MeetsTheToleranceOfTheGpuModeTask) {
  ByteVector scales(4096);
  for (std::size_t i = 0; i < scales.size(); ++i) {
    scales[i] = nearest_e4m3((static_cast<double>(i) + 0.5) / 4096);
  }
  const auto drawn = [&](std::int64_t rows, std::int64_t cols) {
    Quantized q = random_quantized(random, rows, cols, scales);
    for (std::uint8_t& code : q.codes.items) code &= 0b1011;
    return q;
  };
  for (const auto& [m, n, k] :
       {std::array{256, 4096, 7168}, {512, 4096, 7168}, {256, 3072, 4096}, {512, 3072, 7168}}) {
    const Quantized x = drawn(m, k);
    const Quantized gate = drawn(n, k);
    const Quantized up = drawn(n, k);
    Fp4Trial trial(backend, random,
                   {.dual = true,
                    .type = kNvfp4,
                    .y = Layout::packed_rows,
                    .scales = ScaleLayout::swizzled,
                    .x_quantized = &x,
                    .w = &gate,
                    .up = &up});
    // With the rounding to fp16 that follows, this is within rtol = atol = 1e-3.
    for (Estimate& y : trial.expected.items) y.slack = 0.999e-3 + 0.5e-3 * std::abs(y.value);
    check(trial);
  }
}

struct ProductArguments {
  alignas(16) std::array<std::uint8_t, 1024> memory{};
  nvfp4::ConstView w = {memory.data(), &memory[128], nullptr, 6, 32};
  nvfp4::ConstView up = w;
  nvfp4::WeightsOptions options = {.backend = Backend::cpu};
  ConstMatrixView x = row_major(&memory[256], DType::fp16, 2, 32);
  nvfp4::ConstView q = {&memory[512], &memory[640], nullptr, 2, 32};
  MatrixView y = row_major(&memory[768], DType::fp16, 2, 6);

  void call() const {
    const nvfp4::Weights weights(w, options);
    nvfp4::linear(x, weights, y);
    nvfp4::swiglu(q, weights, nvfp4::Weights(up, options), y);
  }
};

TEST(Nvfp4Arguments, AreRefusedByName) {
  expect_refusals<ProductArguments>({
      {"w.rows is -1", [](auto& p) { p.w.rows = -1; }},
      {"w.cols is 24, and must be a multiple of 16", [](auto& p) { p.w.cols = 24; }},
      {"w.cols", [](auto& p) { p.w.cols = kMaxExtent + 16; }, ErrorCode::too_large},
      {"w.codes is null", [](auto& p) { p.w.codes = nullptr; }},
      {"w.scales is null", [](auto& p) { p.w.scales = nullptr; }},
      {"w.scale_layout is 2", [](auto& p) { p.w.scale_layout = static_cast<ScaleLayout>(2); }},
      {"options.backend is 7", [](auto& p) { p.options.backend = static_cast<Backend>(7); }},
      {"up is 5 x 32, but gate is 6 x 32", [](auto& p) { p.up.rows = 5; }},
      {"x.type is fp32", [](auto& p) { p.x.type = DType::fp32; }},
      {"x.col_stride is -1", [](auto& p) { p.x.col_stride = -1; }},
      {"x.cols is 16, but w has 32 columns", [](auto& p) { p.x.cols = 16; }},
      {"x.cols is 16, but gate has 32 columns", [](auto& p) { p.q.cols = 16; }},
      {"x.codes is not aligned to 8 bytes", [](auto& p) { p.q.codes = &p.memory[516]; }},
      {"y.type is fp64", [](auto& p) { p.y.type = DType::fp64; }},
      {"y is 2 x 5, but the product is 2 x 6", [](auto& p) { p.y.cols = 5; }},
      {"y overlaps itself", [](auto& p) { p.y.row_stride = 0; }},
      {"y overlaps x,", [](auto& p) { p.y.data = &p.memory[382]; }},
      {"y overlaps x.codes", [](auto& p) { p.y.data = &p.memory[542]; }},
      {"y overlaps x.scales", [](auto& p) { p.q.scales = &p.memory[765]; }},
  });
}

}  // namespace
}  // namespace ridgeline::test
