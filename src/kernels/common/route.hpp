// Which kernel computes a dense operation, and how it cuts the work.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/common/host_device.hpp"

namespace ridgeline {

/// The rows of one WGMMA.
constexpr int kUnitRows = 64;

/// A consumer warpgroup sums one *unit* of 64 rows by `width` columns, and a CTA's tile is
/// `row_units` by `col_units` of them. A cluster is one CTA or a pair.
struct Tiling {
  enum class Pair {
    none,
    stacked,  ///< One tile lies under the other, and they share the loads of their columns.
    halved,   ///< They have one tile, and each half of its depth.
  };

  int width = 256;
  int row_units = 2;
  int col_units = 1;
  int splits = 1;  ///< How many warpgroups of a CTA share the depth of each unit.
  Pair pair = Pair::none;

  [[nodiscard]] RIDGELINE_HOST_DEVICE int rows() const { return row_units * kUnitRows; }
  [[nodiscard]] RIDGELINE_HOST_DEVICE int cols() const { return col_units * width; }
  [[nodiscard]] RIDGELINE_HOST_DEVICE int units() const { return row_units * col_units; }
  [[nodiscard]] RIDGELINE_HOST_DEVICE int stacked() const { return pair == Pair::stacked ? 2 : 1; }
  [[nodiscard]] RIDGELINE_HOST_DEVICE int halves() const { return pair == Pair::halved ? 2 : 1; }
  [[nodiscard]] RIDGELINE_HOST_DEVICE int cluster_size() const {
    return pair == Pair::none ? 1 : 2;
  }
};

/// A memory-bound kernel gives each row to a *team*: `lanes` threads in each CTA of a cluster. A
/// thread has `packs` of 16 bytes of the row at a time.
struct Spread {
  enum class Method {
    direct,
    plain,   ///< Short code for the usual call, as a small one waits mostly for its instructions.
    brief,   ///< Shorter still: RMSNorm's backward pass with a CTA for each row.
    looped,  ///< RMSNorm reads the row twice, as the team cannot hold it.
    split,   ///< Several CTAs share each sum.
    across,  ///< Neighbouring threads sum neighbouring rows.
  };

  Method method = Method::direct;
  bool aligned = true;  ///< A pack is one access. Or else it is gathered, element by element.
  int lanes = 256;      ///< A power of two, or a multiple of 32.
  int teams = 1;        ///< In a CTA, which is whole warps. It is 1 in a cluster.
  int packs = 2;
  int cluster = 1;
  int ctas_per_sm = 0;    ///< Of a kernel whose CTAs stay and take turns; else 0.
  bool prefetch = false;  ///< It asks L2 for a team's next row.

  [[nodiscard]] int threads() const { return lanes * teams; }
  bool operator==(const Spread&) const = default;
};

struct Route {
  enum class Kind { cpu, portable, sm90, streaming };

  Kind kind = Kind::cpu;
  Tiling tiling = {};       ///< With `sm90`.
  bool transposed = false;  ///< A GEMM's tiles are those of the transposed product.
  Spread spread = {};       ///< With `streaming`.
};

/// Every way to compute one product. The one predicted to be fastest comes first.
using Routes = std::vector<Route>;

/// Such as "cpu", "portable" or "sm90 128x256, stacked". Routes of one product differ in name.
std::string name_of(const Route& route);

struct CostedRoute {
  double ns;
  Route route;
};

/// The candidates from the fastest, and then the portable route.
Routes ranked(std::vector<CostedRoute> candidates);

/// How an output falls into the tiles of clusters, and those into waves.
struct Waves {
  std::int64_t down;
  std::int64_t across;
  std::int64_t count;
  int clusters;  ///< The fewest that need no more waves than all of them would.
};

Waves waves_of(const Tiling& tiling, std::int64_t rows, std::int64_t cols, int multiprocessors);

}  // namespace ridgeline
