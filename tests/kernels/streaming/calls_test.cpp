// What RMSNorm, sum and add refuse, and which routes each GPU is offered. It needs no GPU.
#include <limits>
#include <span>
#include <vector>

#include "core/dtype.hpp"
#include "refusal.hpp"
#include "routes/devices.hpp"
#include "streaming/trial.hpp"

namespace ridgeline::test {
namespace {

using std::int64_t;
using Method = Spread::Method;

/// Five matrices of 4 x 8 and two vectors, all apart.
struct Operands {
  std::vector<float> memory = std::vector<float>(256, 1);
  MatrixView x = matrix(0);
  MatrixView second = matrix(1);
  MatrixView third = matrix(2);
  MatrixView out = matrix(3);
  VectorView weight = {matrix(4).data, DType::fp32, 8};
  VectorView vector = {matrix(5).data, DType::fp32, 8};
  float eps = 1e-6F;

  MatrixView matrix(int64_t number) { return row_major(&memory[32 * number], DType::fp32, 4, 8); }
  static void shift(MatrixView& view, const MatrixView& onto) {
    view.data = static_cast<float*>(onto.data) + 1;
  }
};

struct Fused : Operands {
  void call() const {
    add_rms_norm(x, second, weight, third, out, {.eps = eps, .backend = Backend::cpu});
  }
};

struct Gradients : Operands {
  void call() const {
    rms_norm_backward(x, weight, second, out, vector,
                      {.eps = eps, .dsum = third, .backend = Backend::cpu});
  }
};

struct RowSums : Operands {
  RowSums() { vector.size = 4; }
  void call() const { sum_rows(x, vector, {.backend = Backend::cpu}); }
};

struct Addition : Operands {
  void call() const { add(x, second, out, {.backend = Backend::cpu}); }
};

TEST(StreamingCalls, RmsNormNamesWhatItRefuses) {
  expect_refusals<Fused>({
      {"x.type is fp64", [](Fused& a) { a.x.type = DType::fp64; }},
      {"x.data is null", [](Fused& a) { a.x.data = nullptr; }},
      {"x.row_stride is -8", [](Fused& a) { a.x.row_stride = -8; }},
      {"x.rows is 268435457", [](Fused& a) { a.x.rows = kMaxExtent + 1; }, ErrorCode::too_large},
      {"residual.type is fp16", [](Fused& a) { a.second.type = DType::fp16; }},
      {"y is 4 x 7, but x is 4 x 8", [](Fused& a) { a.out.cols = 7; }},
      {"weight.type is bf16", [](Fused& a) { a.weight.type = DType::bf16; }},
      {"weight.size is 7", [](Fused& a) { a.weight.size = 7; }},
      {"y overlaps itself", [](Fused& a) { a.out.row_stride = 0; }},
      {"sum overlaps x without", [](Fused& a) { Operands::shift(a.third, a.x); }},
      {"y overlaps sum", [](Fused& a) { a.out = a.third; }},
      {"y overlaps weight", [](Fused& a) { a.weight.data = a.out.data; }},
      {"args.eps is -1", [](Fused& a) { a.eps = -1; }},
      {"args.eps is inf", [](Fused& a) { a.eps = std::numeric_limits<float>::infinity(); }},
  });
  expect_refusals<Gradients>({
      {"dy is 3 x 8", [](Gradients& a) { a.second.rows = 3; }},
      {"args.dsum.type is bf16", [](Gradients& a) { a.third.type = DType::bf16; }},
      {"dx overlaps dy without", [](Gradients& a) { Operands::shift(a.out, a.second); }},
      {"dweight.size is 4", [](Gradients& a) { a.vector.size = 4; }},
      {"dweight.type is fp64", [](Gradients& a) { a.vector.type = DType::fp64; }},
      {"dweight overlaps weight", [](Gradients& a) { a.vector = a.weight; }},
      {"dweight overlaps dx", [](Gradients& a) { a.vector.data = a.out.data; }},
  });
  EXPECT_THAT([] { return rms_norm_backward_workspace_bytes(-1, 8); }, refuses("rows is -1"));
}

TEST(StreamingCalls, SumAndAddNameWhatTheyRefuse) {
  expect_refusals<RowSums>({
      {"x.type is not set", [](RowSums& a) { a.x.type = {}; }},
      {"result.size is 1", [](RowSums& a) { a.vector.size = 1; }},
      {"result.type is fp64", [](RowSums& a) { a.vector.type = DType::fp64; }},
      {"result overlaps x", [](RowSums& a) { a.vector.data = a.x.data; }},
      {"past the limit of 1099511627776 elements", [](RowSums& a) { a.x.cols = int64_t{1} << 39; },
       ErrorCode::too_large},
  });
  expect_refusals<Addition>({
      {"y is 8 x 4", [](Addition& a) { a.second = a.second.transposed(); }},
      {"z.type is fp16", [](Addition& a) { a.out.type = DType::fp16; }},
      {"y.col_stride is -1", [](Addition& a) { a.second.col_stride = -1; }},
      {"z overlaps itself", [](Addition& a) { a.out.col_stride = 0; }},
      {"z overlaps y without", [](Addition& a) { Operands::shift(a.out, a.second); }},
      {"z overlaps x without", [](Addition& a) { a.x = {a.out.data, DType::fp32, 4, 8, 0, 1}; }},
  });
}

// As a transformer layer calls it.
TEST(StreamingCalls, BothOutputsOfTheFusedNormMayReplaceItsInputs) {
  Fused a;
  a.third = a.second;
  a.out = a.x;
  a.eps = 12;
  a.call();
  EXPECT_THAT(std::span(a.memory).first(32), testing::Each(0.5F));
  EXPECT_THAT(std::span(a.memory).subspan(32, 32), testing::Each(2.0F));
}

/// No pointer is followed.
MatrixView unread(DType type, int64_t rows, int64_t cols) {
  return row_major(static_cast<void*>(nullptr), type, rows, cols);
}

Routes norm_routes(const MatrixView& x, bool backward, const gpu::DeviceInfo& device) {
  return backward ? gpu_routes(rmsnorm::Backward{x, {}, x, x, {}, {}}, device)
                  : gpu_routes(rmsnorm::Forward{x, {}, x, {}}, device);
}

bool can_launch(const Spread& spread, const gpu::DeviceInfo& device) {
  return spread.threads() % 32 == 0 && spread.threads() <= 1024 &&
         (spread.lanes % 32 == 0 || 32 % spread.lanes == 0) &&
         (spread.cluster == 1 || (spread.teams == 1 && device.compute_capability >= 90));
}

TEST(StreamingRoutes, EveryTeamHoldsItsRowAndHopperNeedsNoLoopUpTo131072) {
  Random random(7);
  for (int round = 0; round < 600; ++round) {
    const DType type = any_of(random, std::array{DType::fp16, DType::fp32});
    const int64_t unit = round % 2 == 0 ? 8 : 1;
    const int64_t cols =
        round < 40 ? 131072 - round % 2
                   : ceil_div(between(random, 1, 1 << between(random, 1, 17)), unit) * unit;
    const MatrixView x = unread(type, between(random, 1, 1 << between(random, 0, 16)), cols);
    const bool backward = between(random, 0, 1) == 0;
    for (const gpu::DeviceInfo& device : {h100(), a100(), b200()}) {
      const Routes routes = norm_routes(x, backward, device);
      SCOPED_TRACE(text(x.rows, " x ", cols, " ", name_of(type), " on ", device.name));
      ASSERT_TRUE(device.compute_capability < 90 || routes.front().spread.method != Method::looped);
      ASSERT_EQ(routes.back().spread.method, Method::looped);
      for (const Route& route : routes) {
        const Spread& spread = route.spread;
        const int64_t held = int64_t{16} * spread.packs * spread.lanes * spread.cluster;
        ASSERT_TRUE(can_launch(spread, device) &&
                    spread.aligned == (cols * size_of(type) % 16 == 0) &&
                    (spread.method == Method::looped || held >= cols * size_of(type)))
            << name_of(route);
      }
    }
  }
}

TEST(StreamingRoutes, NarrowRowsShareACtaAndWideOnesTakeACluster) {
  for (const bool backward : {false, true}) {
    const auto pick = [&](int64_t cols) {
      return norm_routes(unread(DType::fp16, 8192, cols), backward, h100()).front().spread;
    };
    EXPECT_GE(pick(128).teams, 16);
    EXPECT_EQ(pick(3584).cluster, 1);
    EXPECT_GT(pick(65536).cluster, 1);
  }
}

TEST(StreamingRoutes, ThePlainKernelsTakeOnlyWhatTheyCanAddress) {
  const auto offers_plain = [](const MatrixView& x, DType weight_type) {
    const ConstVectorView weight = {nullptr, weight_type, x.cols};
    const auto any = [](const Routes& routes) {
      return std::ranges::any_of(routes, [](auto r) { return r.spread.method == Method::plain; });
    };
    const bool forward = any(gpu_routes(rmsnorm::Forward{x, weight, x, {}}, h100()));
    EXPECT_EQ(forward, any(gpu_routes(rmsnorm::Backward{x, weight, x, x, {}, {}}, h100())));
    return forward;
  };
  MatrixView x = unread(DType::bf16, 2, 4096);
  EXPECT_TRUE(offers_plain(x, DType::bf16));
  EXPECT_FALSE(offers_plain(x, DType::fp32));
  EXPECT_FALSE(offers_plain(unread(DType::bf16, 2, 4095), DType::bf16));
  x.row_stride = int64_t{1} << 35;
  EXPECT_FALSE(offers_plain(x, DType::bf16));
}

TEST(StreamingRoutes, TheBriefBackwardPassHasACtaAndARowOfTheWorkspaceForEachRow) {
  for (const gpu::DeviceInfo& device : {h100(), a100()}) {
    const auto pick = [&](int64_t rows, int64_t cols) {
      return norm_routes(unread(DType::fp16, rows, cols), true, device).front().spread;
    };
    const int64_t most = device.multiprocessors;
    EXPECT_NE(pick(most + 1, 4096).method, Method::brief);
    if (device.compute_capability < 90) continue;  // It prefers four packs.
    for (const int64_t cols : {2048, 4096, 8192}) {
      const Spread spread = pick(most, cols);
      EXPECT_EQ(spread.method, Method::brief);
      EXPECT_EQ(spread.teams, 1);
      EXPECT_GE(spread.ctas_per_sm, 1);
      EXPECT_EQ(rmsnorm::workspace_floats(most, cols, device), most * cols);
    }
  }
}

TEST(StreamingRoutes, AWorkspaceForTheLargestShapeServesAllSmallerOnes) {
  for (const gpu::DeviceInfo& device : {h100(), a100()}) {
    for (const int64_t rows : {1, 100, 100000}) {
      int64_t before = 0;
      for (int64_t cols = 1; cols < 400000; cols += cols / 50 + 1) {
        const int64_t floats = rmsnorm::workspace_floats(rows, cols, device);
        ASSERT_GE(floats, std::max(before, cols)) << rows << " x " << cols;
        ASSERT_LE(floats, rmsnorm::workspace_floats(rows + 1, cols, device));
        before = floats;
      }
    }
  }
}

TEST(StreamingRoutes, TheColumnsOfATallMatrixFillTheGpuAndFitTheWorkspace) {
  for (const gpu::DeviceInfo& device : {h100(), b200()}) {
    for (const int64_t cols : {8, 128, 768, 4096}) {
      const reduce::Sum call = {
          unread(DType::fp16, 1 << 20, cols).transposed(), {nullptr, DType::fp32, cols}, {}, true};
      const Spread pick = gpu_routes(call, device).front().spread;
      ASSERT_EQ(pick.method, Method::across);
      const int64_t ctas = ceil_div(cols, 32) * parts_of(call, pick, device);
      EXPECT_GE(ctas, device.multiprocessors);
      EXPECT_LE(32 * ctas, reduce::kMaxParts);
    }
  }
}

TEST(StreamingRoutes, FewLongSumsFillTheGpuAndFitTheWorkspace) {
  for (const gpu::DeviceInfo& device : {h100(), a100(), b200()}) {
    for (const int64_t rows : {1, 3, 50}) {
      const reduce::Sum call = {
          unread(DType::fp32, rows, 1 << 24), {nullptr, DType::fp32, rows}, {}, true};
      const Routes routes = gpu_routes(call, device);
      const Spread& pick = routes.front().spread;
      ASSERT_EQ(pick.method, Method::split);
      EXPECT_GE(rows * parts_of(call, pick, device), device.multiprocessors);
      EXPECT_LE(rows * parts_of(call, pick, device), reduce::kMaxParts);
      for (const Route& route : routes) EXPECT_TRUE(can_launch(route.spread, device));
    }
  }
}

TEST(StreamingRoutes, ManySumsAreReadAlongMemory) {
  const MatrixView x = unread(DType::bf16, 4096, 4096);
  const auto method = [](const MatrixView& view) {
    const reduce::Sum call = {view, {nullptr, DType::fp32, view.rows}, {}, true};
    return gpu_routes(call, h100()).front().spread.method;
  };
  EXPECT_EQ(method(x), Method::direct);
  EXPECT_EQ(method(x.transposed()), Method::across);
}

}  // namespace
}  // namespace ridgeline::test
