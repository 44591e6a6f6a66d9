// What every route of the dense product must compute, and what it refuses.
#include <cmath>
#include <limits>

#include "gemm/trial.hpp"
#include "refusal.hpp"
#include "routes/fixture.hpp"

namespace ridgeline::test {
namespace {

class Gemm : public OnBackend {
 protected:
  void multiplies(const GemmCall& call) { check(GemmTrial(backend, random, call)); }
};

TEST_P(Gemm, AlignedLayoutsAndTypes) {
  for (const DType type : kFactorTypes) {
    for (const Layout a : kAlignedLayouts) {
      for (const Layout b : kAlignedLayouts) {
        for (const Layout c : kAlignedLayouts) {
          multiplies({.type = type, .out = type, .a = a, .b = b, .c = c});
          multiplies({.m = 131,
                      .n = 77,
                      .k = 75,
                      .type = type,
                      .out = DType::fp32,
                      .a = a,
                      .b = b,
                      .c = c});
        }
      }
    }
  }
}

TEST_P(Gemm, AnyStrides) {
  for (const Layout a : kInputLayouts) {
    for (const Layout b : kInputLayouts) {
      multiplies(
          {.m = 70, .n = 135, .k = 77, .type = any_of(random, kFactorTypes), .a = a, .b = b});
    }
  }
}

TEST_P(Gemm, AlphaBetaAndBiasInEveryOutput) {
  for (const DType out : kResultTypes) {
    for (const Layout c : kOutputLayouts) {
      GemmCall call = {.m = 139, .n = 267, .k = 40, .out = out, .c = c, .alpha = -0.75F};
      multiplies(call);
      call.bias = any_of(random, kResultTypes);
      multiplies(call);
      call.beta = 1.5F;
      multiplies(call);
    }
  }
}

TEST_P(Gemm, BetaAppliesOnceToADeepProduct) {
  multiplies({.m = 9, .n = 70, .k = 9000, .out = DType::fp32, .beta = -30, .bias = DType::fp32});
  multiplies({.m = 70, .n = 9, .k = 9000, .out = DType::fp32, .beta = -30, .bias = DType::fp32});
}

// Rings have 4 to 16 stages of 64.
TEST_P(Gemm, DepthsAroundEveryRing) {
  for (const int k : {1, 8, 15, 16, 48, 63, 65}) multiplies({.m = 72, .n = 136, .k = k});
  for (std::int64_t steps = 1; steps <= 34; ++steps) {
    multiplies({.m = 72,
                .n = 40,
                .k = steps * 64 - steps % 3 * 20,
                .out = DType::fp32,
                .a = any_of(random, kAlignedLayouts),
                .b = any_of(random, kAlignedLayouts)});
  }
}

TEST_P(Gemm, SidesAroundEveryTile) {
  for (const int side :
       {1, 2, 7, 8, 9, 16, 33, 63, 64, 65, 128, 129, 192, 193, 256, 257, 513, 1025}) {
    multiplies({.m = side, .n = 72, .k = 72});
    multiplies({.m = 72, .n = side, .k = 72, .b = Layout::rows});
  }
  multiplies({.m = 1, .n = 1, .k = 1});
}

TEST_P(Gemm, NoDepthLeavesBetaAndBias) {
  multiplies({.k = 0});
  multiplies({.k = 0, .beta = 2, .bias = DType::bf16});
}

TEST_P(Gemm, EmptyOutput) {
  multiplies({.m = 0, .bias = DType::fp16});
  multiplies({.n = 0, .bias = DType::fp16});
}

TEST_P(Gemm, NanAndInfinityStayInTheirRowAndColumn) {
  const auto with = [&](double special, std::int64_t at_row, std::int64_t at_col) {
    return [=, rest = noise(random)](std::int64_t row, std::int64_t col) {
      return row == at_row && col == at_col ? special : rest(row, col);
    };
  };
  for (const Layout layout : {Layout::rows, Layout::columns, Layout::packed_rows}) {
    multiplies({.a = layout,
                .b = layout,
                .a_values = with(NAN, 65, 0),
                .b_values = with(INFINITY, 135, 130)});
  }
}

TEST_P(Gemm, SumsInFp32) {
  GemmCall call = {
      .out = DType::fp32, .a_values = noise(random, 8000), .b_values = noise(random, 8000)};
  multiplies(call);
  call.out = DType::fp16;
  multiplies(call);  // Most of it becomes infinite.
  call.alpha = 0x1p-24F;
  multiplies(call);
}

TEST_P(Gemm, RandomProducts) {
  for (int round = 0; round < rounds(); ++round) {
    const auto input = [&] {
      return round % 4 == 0 ? any_of(random, kInputLayouts) : any_of(random, kAlignedLayouts);
    };
    multiplies({.m = random_size(600),
                .n = random_size(600),
                .k = random_size(600),
                .type = any_of(random, kFactorTypes),
                .out = any_of(random, kResultTypes),
                .a = input(),
                .b = input(),
                .c = any_of(random, kOutputLayouts),
                .alpha = any_of(random, std::array{1.0F, 1.0F, -0.3F, 0.0F}),
                .beta = any_of(random, std::array{0.0F, 0.0F, 1.0F, -0.7F}),
                .bias = random_bias()});
  }
}

INSTANTIATE_TEST_SUITE_P(, Gemm, kBackends, backend_name);

using GemmOnGpu = OnGpu;

TEST_F(GemmOnGpu, SeveralWavesOfTiles) {
  check(GemmTrial(backend, random, {.m = 3100, .n = 3592, .k = 328, .bias = DType::fp16}));
  check(GemmTrial(backend, random,
                  {.m = 3333,
                   .n = 2700,
                   .k = 40,
                   .type = DType::bf16,
                   .out = DType::fp32,
                   .a = Layout::columns,
                   .b = Layout::rows,
                   .beta = 1}));
}

struct GemmArguments {
  alignas(16) std::array<std::uint16_t, 256> memory{};
  ConstMatrixView a = row_major(memory.data(), DType::fp16, 4, 8);
  ConstMatrixView b = row_major(&memory[64], DType::fp16, 8, 6);
  MatrixView c = row_major(&memory[128], DType::fp16, 4, 6);
  GemmArgs args = {.backend = Backend::cpu};

  void call() const { gemm(a, b, c, args); }
};

TEST(GemmArguments, AreRefusedByName) {
  expect_refusals<GemmArguments>({
      {"a.type is fp32", [](auto& g) { g.a.type = DType::fp32; }},
      {"b.type is bf16, but a.type is fp16", [](auto& g) { g.b.type = DType::bf16; }},
      {"c.type is not set", [](auto& g) { g.c.type = {}; }},
      {"a.rows is -1", [](auto& g) { g.a.rows = -1; }},
      {"b.cols is 268435457", [](auto& g) { g.b.cols = kMaxExtent + 1; }, ErrorCode::too_large},
      {"b.rows is 7, but a.cols is 8", [](auto& g) { g.b.rows = 7; }},
      {"c is 4 x 5, but the product is 4 x 6", [](auto& g) { g.c.cols = 5; }},
      {"a.row_stride is -8", [](auto& g) { g.a.row_stride = -8; }},
      {"b.col_stride", [](auto& g) { g.b.col_stride = std::numeric_limits<std::int64_t>::max(); }},
      {"b.data is null", [](auto& g) { g.b.data = nullptr; }},
      {"c.data is not aligned", [](auto& g) { g.c.data = static_cast<char*>(g.c.data) + 1; }},
      {"c overlaps itself", [](auto& g) { g.c.row_stride = 5; }},
      {"c overlaps a", [](auto& g) { g.c.data = &g.memory[31]; }},
      {"c overlaps b", [](auto& g) { g.c.data = &g.memory[41]; }},
      {"args.bias.size is 4",
       [](auto& g) {
         g.args.bias = {g.a.data, DType::fp16, 4};
       }},
      {"args.bias.type is fp64",
       [](auto& g) {
         g.args.bias = {g.a.data, DType::fp64, 6};
       }},
      {"c overlaps args.bias",
       [](auto& g) {
         g.args.bias = {g.c.data, DType::fp16, 6};
       }},
      {"args.backend is 3", [](auto& g) { g.args.backend = static_cast<Backend>(3); }},
  });
}

TEST(GemmArguments, WithoutAGpuAutomaticIsTheCpuAndCudaIsRefused) {
  if (cuda_available()) GTEST_SKIP() << "needs a machine without a GPU";
  GemmArguments arguments;
  arguments.memory[128] = 1;
  arguments.args.backend = Backend::automatic;
  arguments.call();
  EXPECT_EQ(arguments.memory[128], 0);
  arguments.args.backend = Backend::cuda;
  EXPECT_THAT([&] { arguments.call(); }, refuses("no usable GPU", ErrorCode::no_device));
}

}  // namespace
}  // namespace ridgeline::test
