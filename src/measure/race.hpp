// Checks, tunes and times the implementations of one operation. It knows nothing of the operation.
#pragma once

#include <algorithm>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "measure/timer.hpp"

namespace ridgeline::measure {

/// Poisons the output, calls `run`, and says what is wrong with the output, if anything.
using Check = std::function<std::optional<std::string>(const std::function<void()>& run)>;

/// One way to call an implementation: a layout and an algorithm.
struct Variant {
  std::string name;
  std::function<Launch()> prepare;  ///< The work that is not timed.
  Check check;
};

struct Entrant {
  std::string name;
  double flops = 0;
  std::string counted;  ///< What `flops` counts, where entrants differ in that.
  std::function<std::vector<Variant>()> variants;
  double bytes = 0;  ///< The least that it moves to and from memory; 0 if not counted.
};

enum class Status {
  ok,
  wrong,    ///< No variant passed the check.
  skipped,  ///< Its library is missing, it does not support the case, or it does not fit.
};

struct Score {
  Timing timing;
  double flops_per_second = 0;
  double bytes_per_second = 0;
  double ratio = 0;  ///< Its time over the first entrant's; NaN if that was not timed.
};

struct Result {
  std::string name;
  double flops = 0;
  double bytes = 0;
  std::string counted = {};
  Status status = Status::skipped;
  std::string variant = {};  ///< The one that was timed.
  std::string reason = {};   ///< Why the status is not `ok`.
  std::optional<Score> burst = {};
  std::optional<Score> sustained = {};

  /// The median, or infinity if it was not timed.
  [[nodiscard]] double burst_ns() const {
    return burst ? burst->timing.median_ns : std::numeric_limits<double>::infinity();
  }

  /// Whether both were timed, and their medians differ by less than their mean spread.
  [[nodiscard]] bool is_close_to(const Result& other) const {
    if (!burst || !other.burst) return false;
    const double ratio = burst_ns() / other.burst_ns();
    return std::max(ratio, 1 / ratio) - 1 < (burst->timing.spread + other.burst->timing.spread) / 2;
  }
};

enum class IfOursIsWrong {
  stop,  ///< Its result is the only one.
  go_on,
};

/// Times the fastest right variant of each entrant, interleaved.
///
/// The first entrant is ours: its errors propagate. Another's error becomes its `reason`, unless
/// the device itself has failed.
std::vector<Result> race(Clock& clock, const std::vector<Entrant>& entrants, bool sustained,
                         IfOursIsWrong if_wrong = IfOursIsWrong::stop);

}  // namespace ridgeline::measure
