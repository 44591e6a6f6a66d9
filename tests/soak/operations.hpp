// A random case of each public operation.
#pragma once

#include <memory>

#include "case.hpp"
#include "dice.hpp"

namespace ridgeline::test::soak {

std::unique_ptr<Case> spmm_case(Dice& dice, Backend backend);
std::unique_ptr<Case> sddmm_case(Dice& dice, Backend backend);

std::unique_ptr<Case> gemm_case(Dice& dice, Backend backend);
std::unique_ptr<Case> conv2d_case(Dice& dice, Backend backend);

std::unique_ptr<Case> quantize_case(Dice& dice, Backend backend);
std::unique_ptr<Case> dequantize_case(Dice& dice, Backend backend);
std::unique_ptr<Case> linear_case(Dice& dice, Backend backend);
std::unique_ptr<Case> swiglu_case(Dice& dice, Backend backend);

std::unique_ptr<Case> rms_norm_case(Dice& dice, Backend backend);
std::unique_ptr<Case> add_rms_norm_case(Dice& dice, Backend backend);
std::unique_ptr<Case> rms_norm_backward_case(Dice& dice, Backend backend);
std::unique_ptr<Case> sum_case(Dice& dice, Backend backend);
std::unique_ptr<Case> sum_rows_case(Dice& dice, Backend backend);
std::unique_ptr<Case> add_case(Dice& dice, Backend backend);

}  // namespace ridgeline::test::soak
