// The schedules of the band and narrow kernels, walked as the GPU walks them.
#include "kernels/spmm/bands.hpp"

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <span>

#include "kernels/spmm/kernel.hpp"
#include "kernels/spmm/pack.hpp"
#include "kernels/spmm/planner.hpp"
#include "kernels/spmm/turns.hpp"
#include "spmm/fixture.hpp"
#include "spmm/patterns.hpp"

namespace ridgeline::test {
namespace {

/// The strip and column of the piece at each position.
using Places = std::vector<std::pair<std::int64_t, std::int64_t>>;

Places places_of(const bsr::Layout& layout) {
  Places places(layout.positions.size());
  for (std::int64_t strip = 0; strip < layout.strips.rows(); ++strip) {
    for (auto i = layout.strips.offsets[strip]; i < layout.strips.offsets[strip + 1]; ++i) {
      places[layout.positions[i]] = {strip, layout.strips.columns[i]};
    }
  }
  return places;
}

void walk(const bsr::Layout& layout, const bsr::Load& load, bsr::Band& band, Places& places) {
  for (int i = 0; i < bsr::kMaxBandGroups; ++i) {
    for (unsigned bit = 0; bit < 32; ++bit) {
      if ((load.strips[i] >> bit & 1U) == 0) continue;
      ASSERT_LT(bit / 8, load.steps);
      places.at(band.first_pieces[i]++) = {layout.groups.at(band.groups[i]).strips[bit % 8],
                                           load.columns[bit / 8]};
    }
  }
}

void check_bands(const bsr::Layout& layout, int groups) {
  const bsr::Bands bands = bsr::schedule_bands(layout, groups);
  EXPECT_LE(bands.shape.stages * bands.shape.stage_bytes, bsr::band_ring_bytes(groups));
  EXPECT_GE(bands.shape.stages, 3);  // Or a producer could be a lap ahead of the ring.
  Places places(layout.positions.size(), {-1, -1});
  std::vector<int> uses(layout.groups.size());
  for (bsr::Band band : bands.bands) {
    for (const std::int32_t group : band.groups) {
      if (group != bsr::kNoGroup) ++uses.at(group);
    }
    for (const bsr::Load& load : std::span(bands.loads).subspan(band.first_load, band.loads)) {
      int bytes = bsr::kLoadBytesOfB;
      for (const auto strips : load.strips)
        bytes += std::popcount(strips) * layout.edge * layout.edge * 2;
      EXPECT_LE(bytes, bands.shape.stage_bytes);
      EXPECT_LE(load.steps * layout.edge, bsr::kLoadDepth);
      walk(layout, load, band, places);
    }
  }
  EXPECT_EQ(places, places_of(layout));
  EXPECT_EQ(uses, std::vector<int>(uses.size(), 1));
}

TEST(Schedules, ReachEveryPieceOnceAndFitTheirStages) {
  Random random(3);
  for (int trial = 0; trial < 80; ++trial) {
    const int rows = between(random, 0, 3000);
    const int cols = between(random, 0, 2000);
    const double density = any_of(random, std::array{0.0, 0.02, 0.2, 0.6, 1.0});
    const bsr::Layout layout = random_layout(random, rows, cols, 16 << trial % 4, density, 37);
    for (const bsr::Kernel kernel : bsr::kGpuKernels) {
      if (band_groups(kernel) != 0 && takes_edge(kernel, layout.edge))
        check_bands(layout, band_groups(kernel));
    }
    const std::vector<bsr::Turn> turns = bsr::turns_of(layout);
    Places places(turns.size(), {-1, -1});
    for (const bsr::StripTurns& strip : bsr::strip_turns_of(layout)) {
      for (const bsr::Turn turn : std::span(turns).subspan(strip.first, strip.count)) {
        places.at(turn.position) = {strip.strip, turn.column};
      }
    }
    ASSERT_EQ(places, places_of(layout)) << "trial " << trial;
  }
}

std::vector<bsr::Turn> unpacked_turns_of(const bsr::Source& source, const bsr::Layout& layout) {
  return bsr::unpacked_turns_of(layout, bsr::gather_for(source, layout, DType::fp16),
                                bsr::origins_of(source, layout).value());
}

bsr::Layout layout_for(const bsr::Source& source) {
  return bsr::lay_out(bsr::choose_pattern(source, {}, std::nullopt), source.view().rows,
                      source.view().cols);
}

TEST(Schedules, UnpackedTurnsFindWhatPackingDoes) {
  Random random(5);
  for (const auto& [height, width] :
       {std::pair{16, 16}, {32, 32}, {64, 64}, {128, 128}, {64, 96}, {16, 48}, {256, 32}}) {
    const Sparse a = random_sparse(random, 331, 448, height, width, 0.7);
    const bsr::Source source(a.view());
    const bsr::Layout layout = layout_for(source);
    const std::vector<std::uint16_t> pieces = bsr::pack(source, layout, DType::fp16);
    const std::vector<bsr::Turn> turns = unpacked_turns_of(source, layout);
    ASSERT_EQ(turns.size(), layout.positions.size());
    const std::int64_t edge = layout.edge;
    for (const bsr::StripTurns& strip : bsr::strip_turns_of(layout)) {
      for (std::uint32_t i = strip.first; i < strip.first + strip.count; ++i) {
        for (int row = 0; row < std::min(edge, a.rows - strip.strip * edge); ++row) {
          for (int col = 0; col < edge; ++col) {
            const std::int64_t from = turns[i].position * edge + std::int64_t{row} * width + col;
            ASSERT_EQ(Fp16::encode(a.values.at(from)), pieces.at(layout.positions[i] * edge * edge +
                                                                 swizzled(layout.edge, row, col)));
          }
        }
      }
    }
  }
}

TEST(Schedules, NoTurnsAreUnpackedForATransposeOrARaggedLastColumn) {
  Random random(6);
  for (const auto& [cols, transpose] : {std::pair{64, true}, {56, false}}) {
    const Sparse a = random_sparse(random, 64, cols, 16, 16, 1);
    const bsr::Source source(a.view(), transpose);
    EXPECT_TRUE(unpacked_turns_of(source, layout_for(source)).empty());
  }
}

TEST(Schedules, FullRowsAreLongAndRandomOnesAreNot) {
  Random random(4);
  for (const int block : {16, 32, 64}) {
    const bsr::Layout even = random_layout(random, 8192, 8192, block, 0.05);
    EXPECT_EQ(even.workload.long_rows + bsr::schedule_bands(even, 2).shape.long_bands, 0);
    const bsr::Layout uneven = random_layout(random, 8192, 8192, block, 0.02, 50);
    EXPECT_GT(uneven.workload.long_rows, 0);
    EXPECT_GT(bsr::schedule_bands(uneven, 2).shape.long_bands, 0);
  }
}

}  // namespace
}  // namespace ridgeline::test
