// Plans from arrays on the back end, and replacing a plan's values.
#include <limits>

#include "core/dtype.hpp"
#include "kernels/spmm/plan.hpp"
#include "refusal.hpp"
#include "spmm/fixture.hpp"

namespace ridgeline::test {
namespace {

class Values : public OnEngine {
 protected:
  /// A's values, which are first rounded to `type`, as one column.
  static Dense values_of(Sparse& a, DType type, Layout layout = Layout::odd_columns) {
    for (double& value : a.values) value = round_to(type, value);
    return {type, std::ssize(a.values), 1, layout,
            [&](std::int64_t i, std::int64_t) { return a.values[i]; }};
  }

  static ConstVectorView vector_on_backend(Dense& values) {
    return {values.on(backend()).data, values.shape().type, values.shape().rows};
  }

  /// The view with all three arrays on the back end.
  BsrView view_on_backend(const Sparse& a, Dense& values) {
    BsrView view = a.view();
    view.values = values.on(backend()).data;
    view.value_type = values.shape().type;
    if (backend() == Backend::cpu) return view;
    view.row_offsets = indices_.emplace_back(a.offsets.data(), a.offsets.size() * 8).data();
    view.columns = indices_.emplace_back(a.columns.data(), a.columns.size() * 8).data();
    return view;
  }

  testing::AssertionResult holds(const SpmmPlan& planned, const Sparse& a) {
    Dense b(planned.type(), a.cols, 24, Layout::rows, normal_values(random));
    Dense c(DType::fp32, a.rows, 24, Layout::rows, poison, true);
    multiply(planned, b, c);
    return is_product(c, a, b, c, {});
  }

  /// NaN wherever an edge block reaches past the matrix.
  static void poison_excess(Sparse& a) {
    for (std::int64_t row = 0; row + 1 < std::ssize(a.offsets); ++row) {
      const std::int64_t area = std::int64_t{a.height} * a.width;
      for (std::int64_t i = a.offsets[row] * area; i < a.offsets[row + 1] * area; ++i) {
        if (row * a.height + i % area / a.width >= a.rows ||
            a.columns[i / area] * a.width + i % a.width >= a.cols) {
          a.values[i] = std::numeric_limits<double>::quiet_NaN();
        }
      }
    }
  }

 private:
  std::vector<gpu::Buffer> indices_;
};

TEST_P(Values, ArePlannedAndReplacedFromEveryType) {
  for (const auto& [height, width] :
       {std::pair{16, 16}, {32, 32}, {64, 64}, {128, 128}, {64, 96}}) {
    for (const DType given : {DType::fp16, DType::bf16, DType::fp32, DType::fp64}) {
      for (const bool transpose : {false, true}) {
        const DType type = any_of(random, std::array{DType::fp16, DType::bf16});
        Sparse a = random_sparse(random, 203, 331, height, width, 0.6);
        poison_excess(a);
        Dense first = values_of(a, given);
        const SpmmPlan planned =
            plan(view_on_backend(a, first), {.type = type, .transpose = transpose});
        ASSERT_TRUE(holds(planned, transpose ? a.transposed() : a));

        for (double& value : a.values) value = 1 - 3 * value;
        Dense second = values_of(a, given);
        SpmmPlan(planned).set_values(vector_on_backend(second));
        ASSERT_TRUE(holds(planned, transpose ? a.transposed() : a));
      }
    }
  }
}

TEST_P(Values, OfUnsortedBlocksAreReplacedInTheirOwnOrder) {
  Sparse a{64, 160, 32, 32};
  a.add_row(random, {4, 0, 2});
  a.add_row(random, {3, 1});
  SpmmPlan planned = plan(a.view());
  for (double& value : a.values) value += 1;
  Dense values = values_of(a, DType::fp32);
  planned.set_values(vector_on_backend(values));
  EXPECT_TRUE(holds(planned, a));
}

TEST_P(Values, WithDuplicatesOrPaddingArePlannedButNotReplaced) {
  Sparse twice{16, 32, 16, 16};
  twice.add_row(random, {1, 0, 1});
  Sparse quarter{128, 128, 64, 64};
  quarter.add_row(random, {1});
  quarter.add_row(random, {});
  for (auto [a, block] :
       {std::pair{twice, 0}, {quarter, 128}, {random_sparse(random, 90, 70, 1, 1, 0.1), 0}}) {
    Dense values = values_of(a, DType::fp32);
    SpmmPlan planned = plan(view_on_backend(a, values), {.block = block});
    EXPECT_TRUE(holds(planned, a));
    EXPECT_THAT([&] { planned.set_values(vector_on_backend(values)); },
                refuses(a.height == 16 ? "a has duplicate blocks" : "not multiples of"));
  }
}

TEST_P(Values, AreCheckedWhereverTheyLie) {
  Sparse a = random_sparse(random, 32, 48, 16, 16, 1);
  a.values[256 + 16 + 2] = 1e12;
  Dense values = values_of(a, DType::fp64);
  for (const bool transpose : {false, true}) {
    EXPECT_THAT([&] { return plan(view_on_backend(a, values), {.transpose = transpose}); },
                refuses("1e+12 at row 1, column 18", ErrorCode::overflow));
  }
  SpmmPlan planned = plan(a.view(), {.type = DType::bf16});
  const ConstVectorView right = vector_on_backend(values);
  const auto replacing = [&](const ConstVectorView& view) {
    return [&, view] { planned.set_values(view); };
  };
  EXPECT_THAT(replacing({right.data, right.type, 5}),
              refuses("values.size is 5, and must be 1536"));
  EXPECT_THAT(replacing({right.data, {}, right.size}), refuses("values.type is not set"));
  EXPECT_THAT(replacing({nullptr, right.type, right.size}), refuses("values.data is null"));
  if (backend() == Backend::cuda) {
    EXPECT_THAT(replacing({a.values.data(), right.type, right.size}),
                refuses("values.data is in host"));
  }
  a.columns[2] = 3;
  EXPECT_THAT([&] { return plan(view_on_backend(a, values)); }, refuses("a.columns[2] is 3"));
}

TEST_P(Values, ComeWithFewIndices) {
  for (const int block : {16, 32, 64, 128}) {
    const Sparse a = random_sparse(random, 4096, 4096, block, block, 0.05);
    EXPECT_LE(plan(a.view()).bytes(), a.values.size() * 2 * 11 / 10);
  }
}

class CallersValues : public Values {};

TEST_P(CallersValues, AreReadUnpackedWithTheSameBits) {
  for (const auto& [height, width] :
       {std::pair{16, 16}, {32, 32}, {64, 64}, {128, 128}, {64, 96}, {16, 48}, {256, 32}}) {
    for (const DType type : {DType::fp16, DType::bf16}) {
      Sparse a = random_sparse(random, 331, 4800, height, width, 0.6);
      poison_excess(a);
      Dense values = values_of(a, type, Layout::columns);
      const ConstVectorView given = vector_on_backend(values);
      const bsr::Plan held(a.view(), {.backend = backend(), .type = type},
                           bsr::Plan::Holder::caller);
      ASSERT_GE(held.unpacked_tokens(), 16);
      const int tokens = between(random, 1, static_cast<int>(held.unpacked_tokens()));
      Dense b(type, a.cols, tokens, Layout::columns, normal_values(random));
      Dense packed(DType::fp32, a.rows, tokens, Layout::columns, poison, true);
      const SpmmPlan planned = plan(a.view(), {.type = type});
      multiply(planned, b, packed);

      Dense c(DType::fp32, a.rows, tokens, Layout::columns, poison, true);
      const MatrixView x = b.on(backend());
      ASSERT_TRUE(held.takes_unpacked(given, x));
      const auto* const first = static_cast<const std::uint16_t*>(given.data);
      EXPECT_FALSE(held.takes_unpacked({first + 4, type, given.size}, x));
      EXPECT_FALSE(held.takes_unpacked({first, type, given.size - 1}, x));
      EXPECT_FALSE(held.takes_unpacked({first, DType::fp32, given.size}, x));
      bsr::check_and_multiply(held, {first, false}, x, c.on(backend()),
                              {.workspace = workspace_for(planned, tokens)});
      c.fetch();
      ASSERT_TRUE(is_product(c, a, b, c, {})) << height << " x " << width;
      ASSERT_EQ(c.bytes(), packed.bytes());
    }
  }
}

// Packing does not depend on the kernel.
INSTANTIATE_TEST_SUITE_P(Spmm, Values, testing::Values(Engine::cpu, Engine::narrow), engine_name);
INSTANTIATE_TEST_SUITE_P(Spmm, CallersValues, testing::Values(Engine::narrow), engine_name);

}  // namespace
}  // namespace ridgeline::test
