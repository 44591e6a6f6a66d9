// What a benchmark's results say of routes, of block sizes and of other formats.
#include "measure/spmm/bench.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace ridgeline::measure {
namespace {

Result timed(std::string_view name, double ns) {
  return {
      .name = std::string(name), .status = Status::ok, .burst = Score{.timing = {.median_ns = ns}}};
}

SpmmReport report_with(double dense_ns, double csr_ns) {
  SpmmReport report;
  report.block_sizes = {32, 16, 64};
  report.results = {timed("ridgeline", 50),         timed("ridgeline-block-16", 40),
                    {.name = "ridgeline-block-64"}, timed(kDensePeer, dense_ns),
                    timed("cusparse-bsr", 1),       timed(kCsrPeer, csr_ns)};
  return report;
}

TEST(Results, AreCloseWithinTheirMeanSpread) {
  const auto result = [](double ns, double spread) {
    return Result{.name = "", .burst = Score{.timing = {.median_ns = ns, .spread = spread}}};
  };
  EXPECT_TRUE(result(100, 0.26).is_close_to(result(112, 0.3)));
  EXPECT_TRUE(result(112, 0.26).is_close_to(result(100, 0)));
  EXPECT_FALSE(result(100, 0.1).is_close_to(result(112, 0.1)));
  EXPECT_FALSE(result(100, 9).is_close_to(Result{.name = "untimed"}));
}

TEST(SpmmReport, TheFastestBlockIsOursAndWasTimed) {
  EXPECT_EQ(report_with(1, 1).fastest_block(), 1);
}

TEST(SpmmReport, AnotherFormatMustBeatEveryBlockSize) {
  EXPECT_EQ(report_with(45, 41).faster_format(), nullptr);
  const SpmmReport dense = report_with(30, 35);
  EXPECT_EQ(dense.faster_format(), &dense.results[3]);
  const SpmmReport csr = report_with(30, 20);
  EXPECT_EQ(csr.faster_format(), &csr.results[5]);
}

TEST(SpmmReport, AWrongBlockSizeFailsAndAWrongPeerDoesNot) {
  SpmmReport report = report_with(1, 1);
  report.results[3].status = Status::wrong;
  EXPECT_EQ(report.failure(), nullptr);
  report.results[2].status = Status::wrong;
  EXPECT_EQ(report.failure(), &report.results[2]);
}

/// Races three routes, of which that of `wrong_width` fails its check, and a peer.
BenchReport race_three(bool sweep, int wrong_width) {
  int last_width = 0;
  Ours ours = {.routes = {},
               .launch = [&](const Route& route, Stream) { last_width = route.tiling.width; },
               .check = [&](const std::function<void()>& run) -> std::optional<std::string> {
                 last_width = 0;
                 run();
                 return last_width == wrong_width ? std::optional("off") : std::nullopt;
               },
               .work = {.flops = 2, .bytes = 3}};
  for (const int width : {256, 128, 64}) {
    ours.routes.push_back({.kind = Route::Kind::sm90, .tiling = {.width = width}});
  }
  const Variant idle = {"idle", [] { return [](Stream) {}; }, ours.check};
  const BenchRequest request = {.backend = Backend::cpu, .sweep = sweep};
  BenchReport report = begin_report("op", request);
  race_routes(request, ours, {entrant_for("peer", {}, [&] { return std::vector{idle}; })}, report);
  return report;
}

TEST(Routes, OnlyThePickRacesWithoutASweep) {
  const BenchReport report = race_three(false, 128);
  ASSERT_EQ(report.results.size(), 2);
  EXPECT_EQ(report.kernel, name_of(Route{.kind = Route::Kind::sm90}));
  EXPECT_EQ(report.failure(), nullptr);
  EXPECT_EQ(report.fastest(), report.results.data());
  EXPECT_EQ(report.results[0].bytes, 3);
  EXPECT_EQ(race_three(false, 256).results.size(), 1);
}

TEST(Routes, AWrongOneFailsASweepAndTheOthersAreTimed) {
  for (const std::size_t wrong : {0, 1}) {
    const BenchReport report = race_three(true, 256 >> wrong);
    ASSERT_EQ(report.results.size(), 4);
    EXPECT_EQ(report.results[2].name,
              "ridgeline " + name_of(Route{.kind = Route::Kind::sm90, .tiling = {.width = 64}}));
    EXPECT_EQ(report.failure(), &report.results[wrong]);
    for (std::size_t i = 0; i < 4; ++i) EXPECT_EQ(report.results[i].burst.has_value(), i != wrong);
    if (wrong == 0) {
      EXPECT_TRUE(std::isnan(report.results[3].burst.value_or(Score{}).ratio));
    }
  }
}

}  // namespace
}  // namespace ridgeline::measure
