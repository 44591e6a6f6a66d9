#include "case.hpp"

#include <array>

#include "operations.hpp"

namespace ridgeline::test::soak {
namespace {

struct Operation {
  const char* name;
  std::unique_ptr<Case> (*make)(Dice&, Backend);
};

/// Those with more kernels come more often.
constexpr auto kOperations = std::to_array<Operation>({
    {"spmm", spmm_case},
    {"sddmm", sddmm_case},
    {"gemm", gemm_case},
    {"conv2d", conv2d_case},
    {"quantize", quantize_case},
    {"linear", linear_case},
    {"spmm", spmm_case},
    {"rms_norm", rms_norm_case},
    {"sum", sum_case},
    {"swiglu", swiglu_case},
    {"add_rms_norm", add_rms_norm_case},
    {"sddmm", sddmm_case},
    {"spmm", spmm_case},
    {"dequantize", dequantize_case},
    {"rms_norm_backward", rms_norm_backward_case},
    {"sum_rows", sum_rows_case},
    {"add", add_case},
});
static_assert(kOperations.size() % 2 == 1, "or some would never meet some scales");

const Operation& entry_of(std::int64_t seed) { return kOperations.at(seed % kOperations.size()); }

}  // namespace

Scale scale_of(std::int64_t seed) {
  if (seed % 4 == 0) return Scale::small;
  return seed % 64 == 63 ? Scale::large : Scale::medium;
}

const char* operation_of(std::int64_t seed) { return entry_of(seed).name; }

std::unique_ptr<Case> make_case(std::int64_t seed, Backend backend) {
  Dice dice(seed);
  return entry_of(seed).make(dice, backend);
}

}  // namespace ridgeline::test::soak
