// The block-sparse product and the sampled product.
#include <algorithm>

#include "kernels/spmm/plan.hpp"
#include "operations.hpp"
#include "ridgeline/sddmm.hpp"
#include "routes/reference.hpp"
#include "spmm/fixture.hpp"

namespace ridgeline::test::soak {
namespace {

using std::int64_t;

/// Its blocks' sides are multiples of 16, unless it is `ragged`.
Sparse random_matrix(Dice& dice, int64_t rows, int64_t cols, double density, bool ragged) {
  const auto side = [&] { return ragged ? between(dice.random, 1, 40) : 16 << dice.random() % 4; };
  const int height = side();
  const int width = ragged || dice.one_in(5) ? side() : height;
  const auto places = static_cast<double>(ceil_div(rows, height) * ceil_div(cols, width));
  if (!dice.one_in(8)) density = std::min(std::max(density, 3 / places), 1.0);  // Seldom empty.
  return random_sparse(dice.random, rows, cols, height, width, density);
}

/// A large one is deep enough for the planner to choose a Hopper kernel.
Shape spmm_shape(Dice& dice, double density) {
  if (dice.scale != Scale::large) return dice.product(std::min(2 * density, 1.0));
  const int64_t rows = dice.spread(1000, 3000);
  const auto depth = static_cast<double>(dice.spread(160, 280)) / density;
  return {rows, dice.spread(2'400'000, 3'600'000) / rows, static_cast<int64_t>(depth)};
}

/// In smaller products the planner mostly takes the narrow kernel. So most are pinned to another.
std::optional<bsr::Kernel> pinned_kernel(Dice& dice, int block) {
  if (dice.scale == Scale::large || dice.one_in(4)) return std::nullopt;
  if (block >= 64 && dice.one_in(3)) return bsr::Kernel::sm90;
  for (;;) {
    const bsr::Kernel kernel = any_of(dice.random, bsr::kGpuKernels);
    if (kernel != bsr::Kernel::narrow && takes_edge(kernel, std::min(block, 64))) return kernel;
  }
}

std::string text_of(const Sparse& a) {
  return text(a.rows, " x ", a.cols, " with ", a.columns.size(), " blocks of ", a.height, " x ",
              a.width);
}

Dense::Values output_values(Dice& dice, float beta) {
  return beta == 0 ? poison : noise(dice.random, 4);
}

class SpmmCase : public Case {
 public:
  SpmmCase(Dice& dice, Backend backend) : args_{.alpha = dice.alpha(), .beta = dice.beta()} {
    const double density = dice.pick({0.03, 0.1, 0.2, 0.3, 0.5, 1.0});
    const auto [rows, width, depth] = spmm_shape(dice, density);
    const bool ragged = dice.scale != Scale::large && dice.one_in(8);
    a_ = random_matrix(dice, rows, depth, density, ragged);
    description = text("spmm ", text_of(a_), ", width ", width);
    make_plan(dice, backend, !ragged && dice.one_in(3));

    const Layout b_layout = dice.input_layouts()[0];
    const Layout c_layout = dice.output_layout();
    const DType out = dice.result_type();
    const Dense::Values before = output_values(dice, args_.beta);
    b_view_ = b_.emplace(plan_->type(), depth, width, b_layout, noise(dice.random)).on(backend);
    c_view_ = c_.emplace(out, rows, width, c_layout, before, true).on(backend);
    old_.emplace(out, args_.beta == 0 ? 0 : rows, width, Layout::packed_rows, before);
    description += text(", ", name_of(plan_->type()), " to ", name_of(out), ", b ", b_layout, " c ",
                        c_layout, ", alpha ", args_.alpha, " beta ", args_.beta);
    if (const std::optional<DType> type = dice.bias_type()) {
      bias_.emplace(*type, rows, 1, Layout::shifted_rows, noise(dice.random));
      args_.bias = {bias_->on(backend).data, *type, rows};
      description += text(", ", name_of(*type), " bias");
    }
    if (const std::size_t bytes = plan_->workspace_bytes(width); bytes > 0) {
      workspace_ = gpu::Buffer(std::vector<std::uint8_t>(bytes, 0x5A).data(), bytes);
      args_.workspace = {workspace_.data(), bytes};
    }
    // This is drawn last, as the back ends may choose different blocks.
    if (const auto pinned = pinned_kernel(dice, plan_->block())) {
      plan_ = bsr::Plan::pinned(*plan_, *pinned);
      description += text(", pinned to ", name_of(*pinned));
    }
    kernel = plan_->kernel(b_view_);
  }

  void launch(Stream stream) override {
    if (values_) plan_->set_values(values_view_, stream);
    args_.stream = stream;
    spmm(*plan_, b_view_, c_view_, args_);
  }

  std::string fault() override {
    c_->fetch();
    return is_product(*c_, a_, *b_, *old_, args_, bias_ ? &*bias_ : nullptr).message();
  }

 private:
  /// If the values are `replaced`, it gets wrong ones, and the right ones only with the launch.
  void make_plan(Dice& dice, Backend backend, bool replaced) {
    const SpmmPlanOptions options = {
        .backend = backend, .type = dice.factor_type(), .transpose = dice.one_in(3)};
    const DType type = replaced && !dice.one_in(4) ? dice.result_type() : DType::fp64;
    for (double& value : a_.values) value = round_to(type, value);
    Sparse given = options.transpose ? a_.transposed() : a_;
    if (options.transpose) description += ", transposed";
    if (replaced) {
      const int64_t count = std::ssize(given.values);
      values_.emplace(type, count, 1, dice.pick({Layout::packed_rows, Layout::shifted_rows}),
                      [&](int64_t i, int64_t) { return given.values[i]; });
      values_view_ = {values_->on(backend).data, type, count};
      std::ranges::fill(given.values, 1000);
      description += text(", set_values from ", name_of(type));
    }
    plan_.emplace(given.view(), options);
  }

  SpmmArgs args_;
  Sparse a_;
  std::optional<SpmmPlan> plan_;
  std::optional<Dense> values_;
  std::optional<Dense> b_;
  std::optional<Dense> c_;
  std::optional<Dense> old_;
  std::optional<Dense> bias_;
  ConstVectorView values_view_;
  MatrixView b_view_;
  MatrixView c_view_;
  gpu::Buffer workspace_;
};

class SddmmCase : public Case {
 public:
  SddmmCase(Dice& dice, Backend backend, const Shape& shape)
      : args_{.alpha = dice.alpha(), .beta = dice.beta()},
        a_(random_matrix(dice, shape.rows, shape.cols, dice.pick({0.1, 0.3, 0.6, 1.0}), false)),
        plan_(a_.view(), {.backend = backend}),
        before_(output_values(dice, args_.beta)),
        values_(dice.result_type(), std::ssize(a_.values), 1, Layout::packed_rows, before_, true),
        values_view_{values_.on(backend).data, values_.shape().type, values_.shape().rows} {
    const DType type = dice.factor_type();
    const auto [x, y] = dice.input_layouts();
    x_view_ = x_.emplace(type, a_.rows, shape.depth, x, noise(dice.random)).on(backend);
    y_view_ = y_.emplace(type, a_.cols, shape.depth, y, noise(dice.random)).on(backend);
    description = text("sddmm ", text_of(a_), ", depth ", shape.depth, ", ", name_of(type), " to ",
                       name_of(values_view_.type), ", x ", x, " y ", y, ", alpha ", args_.alpha,
                       " beta ", args_.beta);
    kernel = plan_.kernel(x_view_, y_view_);
  }

  void launch(Stream stream) override {
    args_.stream = stream;
    sddmm(plan_, x_view_, y_view_, values_view_, args_);
  }

  /// The values are compared with their places in the whole product.
  std::string fault() override {
    const Expected whole = product_of(values_of(*x_), values_of(*y_));
    Expected expected(values_view_.size, 1);
    const int64_t area = int64_t{a_.height} * a_.width;
    for (int64_t block_row = 0; block_row + 1 < std::ssize(a_.offsets); ++block_row) {
      for (auto i = a_.offsets[block_row] * area; i < a_.offsets[block_row + 1] * area; ++i) {
        const int64_t row = block_row * a_.height + i % area / a_.width;
        const int64_t col = a_.columns[i / area] * a_.width + i % a_.width;
        Estimate& value = expected.at(i, 0);
        if (row < a_.rows && col < a_.cols) value = whole.at(row, col);
        value.scale(args_.alpha);
        if (args_.beta != 0) value.add(args_.beta * round_to(values_view_.type, before_(i, 0)));
      }
    }
    values_.fetch();
    return fault_in(values_, expected);
  }

 private:
  SddmmArgs args_;
  Sparse a_;
  SddmmPlan plan_;
  Dense::Values before_;
  Dense values_;
  VectorView values_view_;
  std::optional<Dense> x_;
  std::optional<Dense> y_;
  MatrixView x_view_;
  MatrixView y_view_;
};

}  // namespace

std::unique_ptr<Case> spmm_case(Dice& dice, Backend backend) {
  return std::make_unique<SpmmCase>(dice, backend);
}

std::unique_ptr<Case> sddmm_case(Dice& dice, Backend backend) {
  return std::make_unique<SddmmCase>(dice, backend, dice.product());
}

}  // namespace ridgeline::test::soak
