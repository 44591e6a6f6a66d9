// NVFP4's conversions and products.
#include "core/dtype.hpp"
#include "nvfp4/trial.hpp"
#include "operations.hpp"
#include "trial_case.hpp"

namespace ridgeline::test::soak {
namespace {

constexpr int kShift = 8;  ///< The least alignment that codes may have.

ScaleLayout scale_layout(Dice& dice) {
  return dice.pick({ScaleLayout::row_major, ScaleLayout::swizzled});
}

Shape whole_blocks(Dice& dice) {
  const Shape shape = dice.matrix();
  const std::int64_t cols = ceil_div(shape.cols, 16) * 16;
  return {ceil_div(shape.rows * shape.cols, cols), cols};
}

std::string text_of(const char* name, const Dense& x, Layout layout, ScaleLayout scales) {
  return text(name, " ", x.shape().rows, " x ", x.shape().cols, " ", name_of(x.shape().type), " ",
              layout, scales == ScaleLayout::swizzled ? ", swizzled" : "");
}

class QuantizeCase : public Case {
 public:
  QuantizeCase(Dice& dice, Backend backend, const Shape& shape, Layout layout)
      : x_(dice.result_type(), shape.rows, shape.cols, layout, noise(dice.random)),
        view_(x_.on(backend)),
        args_{.keep_global_scale = dice.one_in(4), .backend = backend} {
    const ScaleLayout scales = scale_layout(dice);
    const Grid<float> values = values_of(x_);
    Quantized rubbish = random_quantized(dice.random, shape.rows, shape.cols);
    std::optional<float> global;
    if (args_.keep_global_scale) {
      global = rubbish.global_scale = 0.003F;
    } else if (!dice.one_in(4)) {
      global = derived_global_scale(values);
      rubbish.global_scale = 1e30F;
    }
    got_.emplace(rubbish, scales, backend, kShift);
    right_.emplace(quantized(values, global), scales, Backend::cpu, kShift, 0);
    description = text_of("quantize", x_, layout, scales);
  }

  void launch(Stream stream) override {
    args_.stream = stream;
    nvfp4::quantize(view_, got_->view, args_);
  }

  std::string fault() override { return got_->difference_from(*right_); }

 private:
  Dense x_;
  MatrixView view_;
  nvfp4::QuantizeArgs args_;
  std::optional<Stored> got_;
  std::optional<Stored> right_;
};

class DequantizeCase : public Case {
 public:
  DequantizeCase(Dice& dice, Backend backend, const Shape& shape, Layout layout)
      : backend_(backend),
        q_(random_quantized(dice.random, shape.rows, shape.cols)),
        x_(dice.result_type(), shape.rows, shape.cols, layout, poison, true),
        view_(x_.on(backend)) {
    if (!dice.one_in(4)) q_.global_scale = dice.pick({0.0123F, 7.7F});
    stored_.emplace(q_, scale_layout(dice), backend, kShift);
    description = text_of("dequantize", x_, layout, stored_->view.scale_layout);
  }

  void launch(Stream stream) override {
    nvfp4::dequantize(stored_->view, view_, {.stream = stream, .backend = backend_});
  }

  std::string fault() override {
    x_.fetch();
    return fault_in(x_, q_.dequantized());
  }

 private:
  Backend backend_;
  Quantized q_;
  Dense x_;
  MatrixView view_;
  std::optional<Stored> stored_;
};

std::unique_ptr<Case> product_case(Dice& dice, Backend backend, bool dual) {
  const auto [outputs, tokens, depth] = dice.product();
  return case_of<Fp4Trial>(backend, dice.random,
                           Fp4Call{.tokens = tokens,
                                   .outputs = dual ? ceil_div(outputs, 2) : outputs,
                                   .depth = ceil_div(depth, 16) * 16,
                                   .dual = dual,
                                   .type = dice.pick({DType::fp16, DType::bf16, kNvfp4}),
                                   .out = dice.result_type(),
                                   .x = dice.one_in(3) ? dice.input_layouts()[0] : Layout::rows,
                                   .y = dice.output_layout(),
                                   .scales = scale_layout(dice),
                                   .source = dice.pick({backend, Backend::cpu})});
}

}  // namespace

std::unique_ptr<Case> quantize_case(Dice& dice, Backend backend) {
  const Shape shape = whole_blocks(dice);
  return std::make_unique<QuantizeCase>(dice, backend, shape, dice.input_layouts()[0]);
}

std::unique_ptr<Case> dequantize_case(Dice& dice, Backend backend) {
  const Shape shape = whole_blocks(dice);
  return std::make_unique<DequantizeCase>(dice, backend, shape, dice.output_layout());
}

std::unique_ptr<Case> linear_case(Dice& dice, Backend backend) {
  return product_case(dice, backend, false);
}

std::unique_ptr<Case> swiglu_case(Dice& dice, Backend backend) {
  return product_case(dice, backend, true);
}

}  // namespace ridgeline::test::soak
