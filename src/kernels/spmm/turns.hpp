// The narrow kernel's index: each strip's pieces, found with no search.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "kernels/spmm/gather.hpp"
#include "kernels/spmm/layout.hpp"

namespace ridgeline::bsr {

struct alignas(8) Turn {
  std::uint32_t column = 0;
  std::uint32_t position = 0;
};

struct StripTurns {
  std::uint32_t strip = 0;
  std::uint32_t first = 0;
  std::uint32_t count = 0;
};

struct TurnsView {
  const StripTurns* strips = nullptr;  ///< Longest first.
  const Turn* turns = nullptr;
  int pitch = 0;  ///< Of the caller's values, for `unpacked_turns_of`. It is 0 for packed pieces.
};

inline std::vector<Turn> turns_of(const Layout& layout) {
  std::vector<Turn> turns(layout.positions.size());
  for (std::size_t i = 0; i < turns.size(); ++i) {
    turns[i] = {static_cast<std::uint32_t>(layout.strips.columns[i]), layout.positions[i]};
  }
  return turns;
}

/// For pieces that are read from the caller's values: each starts `position` edges into them. There
/// are none if its rows do not lie along those of the values, or reach past A's last column, where
/// the values may hold anything.
inline std::vector<Turn> unpacked_turns_of(const Layout& layout, const Gather& gather,
                                           std::span<const Origin> origins) {
  if (gather.transposed || gather.last_cols != gather.edge ||
      gather.block_width > std::numeric_limits<int>::max() / kMaxEdge ||
      gather.values.size / gather.edge > std::numeric_limits<std::uint32_t>::max()) {
    return {};
  }
  std::vector<Turn> turns = turns_of(layout);
  for (Turn& turn : turns) {
    turn.position =
        static_cast<std::uint32_t>(gather.index(origins[turn.position], 0, 0) / gather.edge);
  }
  return turns;
}

inline std::vector<StripTurns> strip_turns_of(const Layout& layout) {
  std::vector<StripTurns> strips(layout.strips.rows());
  for (std::uint32_t i = 0; i < strips.size(); ++i) {
    strips[i] = {i, static_cast<std::uint32_t>(layout.strips.offsets[i]),
                 static_cast<std::uint32_t>(layout.strips.row(i).size())};
  }
  std::ranges::stable_sort(strips, std::greater{}, &StripTurns::count);
  return strips;
}

}  // namespace ridgeline::bsr
