// The random choices of a case: shapes within the budget of its scale, types and layouts.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>

#include "case.hpp"
#include "dense.hpp"

namespace ridgeline::test::soak {

/// What bounds the time of a case's fp64 reference.
struct Budget {
  std::int64_t least_elements;  ///< Of the output.
  std::int64_t most_elements;   ///< Of any operand, roughly.
  std::int64_t multiplications;
};

struct Shape {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t depth = 0;
};

class Dice {
 public:
  explicit Dice(std::int64_t seed);

  bool one_in(int count) { return between(random, 1, count) == 1; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random() % choices.size()];
  }
  /// From `low` to `high`, with each doubling as likely as any other.
  std::int64_t spread(std::int64_t low, std::int64_t high);

  /// A product's. Its sides are often next to a multiple of a tile's, and some have few columns.
  /// With a `density`, only that share of the rows x depth operand is stored.
  Shape product(double density = 1);
  /// A memory-bound operation's, with rows of any length.
  Shape matrix();

  DType factor_type();
  DType result_type();
  std::optional<DType> bias_type();
  float alpha() { return pick({1.0F, 1.0F, 1.0F, -0.3F, 2.5F}); }
  float beta() { return pick({0.0F, 0.0F, 0.0F, 1.0F, -0.7F}); }

  /// Of two inputs, which are mostly both such that TMA can address them.
  std::array<Layout, 2> input_layouts();
  Layout output_layout();

  Random random;
  const Scale scale;
  const Budget budget;

 private:
  std::int64_t side_near(std::int64_t size);
};

}  // namespace ridgeline::test::soak
