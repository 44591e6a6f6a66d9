// RMSNorm, sum and add.
#include <utility>

#include "operations.hpp"
#include "streaming/trial.hpp"
#include "trial_case.hpp"

namespace ridgeline::test::soak {
namespace {

/// Half of them can take the fast path.
StreamingCall random_call(Dice& dice) {
  const Shape shape = dice.matrix();
  StreamingCall call = {.rows = shape.rows,
                        .cols = shape.cols,
                        .type = dice.result_type(),
                        .result = dice.result_type(),
                        .eps = dice.pick({1e-6F, 1e-5F, 0.5F})};
  call.weight = dice.pick<std::optional<DType>>({call.type, call.type, DType::fp32, std::nullopt});
  if (dice.one_in(2)) {
    call.first = call.second = call.out = dice.pick({Layout::rows, Layout::packed_rows});
    return call;
  }
  const auto [first, second] = dice.input_layouts();
  call.first = first;
  call.second = second;
  call.out = dice.output_layout();
  call.weight_layout = dice.pick({Layout::rows, Layout::shifted_rows});
  return call;
}

/// `inputs` is how many of the inputs the output may replace.
StreamingCall norm_call(Dice& dice, bool fused, int inputs) {
  StreamingCall call = random_call(dice);
  call.fused = fused;
  call.in_place = dice.one_in(2) ? 0 : between(dice.random, 0, inputs);
  // The roundings of many equal squares add up past what the tolerance allows.
  if (call.first == Layout::same_columns && call.cols > 1024) call.first = Layout::strided;
  return call;
}

/// Shows the output that a trial does not check itself.
class OpenNormTrial : public NormTrial {
 public:
  using NormTrial::NormTrial;
  Dense& other_output() { return operands_.back(); }
};

/// A call with two outputs. A twin of its trial, with the same inputs, knows the second.
class TwoOutputCase : public TrialCase {
 public:
  TwoOutputCase(Backend backend, Random random, Random twins_random, const StreamingCall& call,
                NormOutput first, NormOutput second)
      : TrialCase(std::make_unique<OpenNormTrial>(backend, random, call, first)),
        second_(std::move(NormTrial(Backend::cpu, twins_random, call, second).expected)) {}

  std::string fault() override {
    if (std::string found = TrialCase::fault(); !found.empty()) return found;
    Dense& output = static_cast<OpenNormTrial&>(*trial_).other_output();
    output.fetch();
    const std::string found = fault_in(output, second_);
    return found.empty() ? "" : "in the other output, " + found;
  }

 private:
  Expected second_;
};

std::unique_ptr<Case> any_sum_case(Dice& dice, Backend backend, bool by_rows) {
  StreamingCall call = random_call(dice);
  if (dice.one_in(2)) call.values = whole_numbers(dice.random);
  return case_of<SumTrial>(backend, dice.random, call, by_rows);
}

}  // namespace

std::unique_ptr<Case> rms_norm_case(Dice& dice, Backend backend) {
  return case_of<NormTrial>(backend, dice.random, norm_call(dice, false, 1), NormOutput::y);
}

std::unique_ptr<Case> add_rms_norm_case(Dice& dice, Backend backend) {
  const StreamingCall call = norm_call(dice, true, 2);
  std::array outputs = {NormOutput::y, NormOutput::sum};
  if (dice.one_in(2)) std::swap(outputs[0], outputs[1]);
  return std::make_unique<TwoOutputCase>(backend, dice.random, dice.random, call, outputs[0],
                                         outputs[1]);
}

std::unique_ptr<Case> rms_norm_backward_case(Dice& dice, Backend backend) {
  const bool fused = dice.one_in(2);
  if (dice.one_in(3)) {
    return case_of<NormTrial>(backend, dice.random, norm_call(dice, fused, 2), NormOutput::dx);
  }
  const StreamingCall call = norm_call(dice, fused, 0);
  return std::make_unique<TwoOutputCase>(backend, dice.random, dice.random, call,
                                         NormOutput::dweight, NormOutput::dx);
}

std::unique_ptr<Case> sum_case(Dice& dice, Backend backend) {
  return any_sum_case(dice, backend, false);
}

std::unique_ptr<Case> sum_rows_case(Dice& dice, Backend backend) {
  return any_sum_case(dice, backend, true);
}

std::unique_ptr<Case> add_case(Dice& dice, Backend backend) {
  StreamingCall call = random_call(dice);
  call.in_place = dice.pick({0, 0, 1, 2});
  return case_of<AddTrial>(backend, dice.random, call);
}

}  // namespace ridgeline::test::soak
