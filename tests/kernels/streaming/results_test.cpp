// RMSNorm, sum and add, by every route, against fp64.
#include <cmath>
#include <limits>

#include "routes/fixture.hpp"
#include "streaming/trial.hpp"

namespace ridgeline::test {
namespace {

using std::int64_t;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

class Streaming : public OnBackend {
 protected:
  /// Half of them can take the fast path.
  StreamingCall random_call(int most_rows, int most_cols) {
    StreamingCall call = {.rows = random_size(most_rows),
                          .cols = random_size(most_cols),
                          .type = any_of(random, kResultTypes),
                          .result = any_of(random, kResultTypes),
                          .fused = between(random, 0, 1) == 0};
    call.weight = any_of(random, std::array<std::optional<DType>, 3>{call.type, DType::fp32, {}});
    if (between(random, 0, 1) == 0) {
      call.cols = ceil_div(call.cols, 8) * 8;
      call.first = any_of(random, std::array{Layout::rows, Layout::packed_rows, Layout::same_rows});
      return call;
    }
    call.first = any_of(random, kInputLayouts);
    call.second = any_of(random, kInputLayouts);
    call.out = any_of(random, kOutputLayouts);
    call.weight_layout = any_of(random, std::array{Layout::rows, Layout::shifted_rows});
    return call;
  }

  /// Each output that the call has. No input can be the weight's gradient.
  void check_norm(StreamingCall call) {
    if (call.fused || call.in_place < 2) check(NormTrial(backend, random, call, NormOutput::y));
    if (call.fused) check(NormTrial(backend, random, call, NormOutput::sum));
    check(NormTrial(backend, random, call, NormOutput::dx));
    call.in_place = 0;
    check(NormTrial(backend, random, call, NormOutput::dweight));
  }

  void check_sums(const StreamingCall& call) {
    for (const bool by_rows : {false, true}) check(SumTrial(backend, random, call, by_rows));
  }
};

TEST_P(Streaming, RmsNormOfRandomShapesAndLayouts) {
  for (int round = 0; round < rounds(); ++round) {
    StreamingCall call = round % 2 == 0 ? random_call(200, 200) : random_call(6, 6000);
    call.in_place = between(random, 0, 2);
    call.eps = any_of(random, std::array{0.0F, 1e-6F, 0.5F});
    check_norm(call);
  }
}

// On each side of the widths at which a row outgrows a warp, a CTA, and a cluster.
TEST_P(Streaming, RmsNormOfEveryKindOfWidth) {
  for (const int64_t cols : {1, 7, 8, 64, 128, 520, 3584, 4099, 8192, 12288, 16392, 32776, 65536,
                             65537, 131071, 131072, 131080, 270000}) {
    if (backend == Backend::cpu && cols > 4099) break;  // It has one way for all.
    for (const DType type : kResultTypes) {
      const bool fused = between(random, 0, 1) == 0;
      check_norm({.rows = 3, .cols = cols, .type = type, .weight = type, .fused = fused});
    }
  }
}

// One cluster then finishes the weight's gradient itself.
TEST_P(Streaming, RmsNormOfOneRow) {
  for (const int64_t cols : {64, 4096, 40000}) {
    for (const DType type : kResultTypes) {
      for (const bool fused : {false, true}) {
        check_norm({.rows = 1,
                    .cols = cols,
                    .type = type,
                    .result = type,
                    .weight = type,
                    .fused = fused});
      }
    }
  }
}

// Each team that stays gets several rows, and not all get equally many.
TEST_P(Streaming, RmsNormOfSeveralWaves) {
  check_norm({.rows = 1031, .cols = 72});
  if (backend == Backend::cpu) return;
  for (const bool plain : {false, true}) {
    const auto weight = [&](DType type) { return plain ? type : DType::fp32; };
    check_norm({.rows = 70001, .cols = 64, .type = DType::bf16, .weight = weight(DType::bf16)});
    check_norm({.rows = 2003, .cols = 2048, .weight = weight(DType::fp16), .fused = true});
  }
  check_norm({.rows = 401, .cols = 16384, .type = DType::fp32});
  check_norm({.rows = 301, .cols = 20001});
}

TEST_P(Streaming, RmsNormOfHalvesWhoseSquaresOverflowOrVanish) {
  for (const double deviation : {1e4, 1e-5}) {
    check_norm({.cols = 3584, .values = noise(random, deviation), .eps = 0});
  }
}

TEST_P(Streaming, RmsNormOfARowOfZerosIsZero) {
  const auto values = [normal = noise(random)](auto row, auto col) {
    return row == 2 ? 0 : normal(row, col);
  };
  check_norm({.values = values});
}

// Narrow rows share a warp, and wider ones a CTA.
TEST_P(Streaming, ANanOrAnInfinityStaysInItsRow) {
  for (const int64_t cols : {16, 128, 1024}) {
    const auto values = [normal = noise(random)](auto row, auto col) {
      if (col == 3 && row % 4 == 1) return row == 1 ? poison(row, col) : kInfinity;
      return normal(row, col);
    };
    const StreamingCall call = {.rows = 11, .cols = cols, .values = values};
    check(NormTrial(backend, random, call, NormOutput::y));
    check(AddTrial(backend, random, call));
    check_sums(call);
  }
}

TEST_P(Streaming, EmptyMatricesHaveSumsAndGradientsOfZero) {
  for (const auto& [rows, cols] : {std::pair(0, 40), {7, 0}, {0, 0}}) {
    const StreamingCall call = {.rows = rows, .cols = cols, .fused = true};
    check_norm(call);
    check_sums(call);
    check(AddTrial(backend, random, call));
  }
}

TEST_P(Streaming, SumsOfRandomShapesAndLayouts) {
  for (int round = 0; round < rounds(); ++round) {
    StreamingCall call = round % 2 == 0 ? random_call(300, 300) : random_call(3, 60000);
    if (round % 4 < 2) call.values = whole_numbers(random);
    if (round % 5 == 0)
      call.first = any_of(random, std::array{Layout::shifted_rows, Layout::packed_columns});
    check_sums(call);
  }
}

TEST_P(Streaming, SumsOfSeveralWavesAreExact) {
  const int64_t scale = backend == Backend::cpu ? 1 : 64;
  const Dense::Values values = whole_numbers(random);
  check_sums({.rows = 1, .cols = 150001 * scale, .first = Layout::shifted_rows, .values = values});
  check_sums({.rows = 3, .cols = 50001 * scale, .type = DType::fp32, .values = values});
  check_sums({.rows = 3001 * scale, .cols = 37, .type = DType::bf16, .values = values});
  check_sums({.rows = 9, .cols = 1501 * scale, .first = Layout::packed_columns, .values = values});
  check_sums({.rows = 70, .cols = 1501 * scale, .first = Layout::columns, .values = values});
}

// A running sum in fp32 is off by several percent here.
TEST_P(Streaming, ALongSumOfOneSignDoesNotDrift) {
  const float term = 0.1F;
  SumTrial trial(
      backend, random,
      {.rows = 1, .cols = 1024, .type = DType::fp32, .values = [&](auto, auto) { return term; }},
      false);
  trial.input.rows = 4096;
  trial.input.row_stride = 0;
  trial.expected.at(0, 0) = {4096.0 * 1024 * term, 0};
  check(trial);
}

TEST_P(Streaming, ASumOfHalvesMayPassTheirRangeOnTheWay) {
  const auto values = [](auto, auto col) { return col == 0 ? 3.0 : col <= 2000 ? 6e4 : -6e4; };
  check_sums({.rows = 2, .cols = 4001, .values = values, .result = DType::fp16});
}

TEST_P(Streaming, AddOfRandomShapesAndLayouts) {
  for (int round = 0; round < rounds(); ++round) {
    StreamingCall call = round % 2 == 0 ? random_call(200, 200) : random_call(3, 40000);
    call.in_place = between(random, 0, 2);
    if (round % 3 == 0) {
      call.first = call.second = call.out = any_of(
          random, std::array{Layout::packed_rows, Layout::packed_columns, Layout::shifted_rows});
    }
    check(AddTrial(backend, random, call));
  }
}

INSTANTIATE_TEST_SUITE_P(, Streaming, kBackends, backend_name);

}  // namespace
}  // namespace ridgeline::test
