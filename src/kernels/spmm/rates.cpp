#include <algorithm>

#include "kernels/spmm/cost_model.hpp"

namespace ridgeline::bsr {
namespace {

struct RatesRow {
  Kernel kernel;
  int edge;
  Rates rates;
};

// The output of benchmarks/fit_cost_model.py, for the shapes that docs/benchmarks.md names.
// clang-format off
constexpr std::array kRows = {
  RatesRow{Kernel::portable, 16, {3.14, 1.61, 0.0846, 0.0117, 0.014, 6.07, 1.58, 0.2, 0.123, 0.348, 0.406}},
  RatesRow{Kernel::narrow, 16, {4.89, 0.106, 0.0388, 0.0058, 0.0126, 0.0085, 0.0006, 0.18, 0.167, 0.36, 0.0016}},
  RatesRow{Kernel::band128, 16, {5.81, 1.53, 0.0834, 0.018, 0.0079, 3.79, 0.402, 3.06, 0.0589, 0.275, 0.0559}},
  RatesRow{Kernel::band256, 16, {5.99, 2.5, 0.0968, 0.0005, 0.0088, 7.42, 0.193, 2.89, 0.0906, 0.26, 0.0769}},
  RatesRow{Kernel::band384, 16, {6.47, 2.69, 0.0559, 0.0262, 0.013, 3.95, 0.432, 0.708, 0.0873, 0.329, 0.195}},
  RatesRow{Kernel::portable, 32, {4.19, 1.12, 0.131, 0.0161, 0.0631, 4.96, 1.62, 0.277, 0.058, 0.303, 0.573}},
  RatesRow{Kernel::narrow, 32, {4.92, 0.0823, 0.037, 0.0441, 0.0007, 0.0046, 0.0162, 0.352, 0.196, 0.198, 0.0014}},
  RatesRow{Kernel::band128, 32, {6.24, 1.59, 0.0788, 0.0021, 0.0401, 3.34, 0.515, 1.13, 0.0474, 0.253, 0.0086}},
  RatesRow{Kernel::band256, 32, {6.14, 2.38, 0.076, 0.0036, 0.0345, 6.08, 0.438, 0.511, 0.0539, 0.3, 0.121}},
  RatesRow{Kernel::portable, 64, {3.81, 0.939, 0.282, 0.0679, 0.214, 5.71, 1.44, 0.483, 0.0533, 0.233, 1.68}},
  RatesRow{Kernel::narrow, 64, {4.75, 0.121, 0.0282, 0.124, 0.0518, 0.0845, 0.0578, 0.775, 0.374, 0.24, 0.0109}},
  RatesRow{Kernel::sm90, 64, {6.43, 2.02, 0.325, 0.0016, 0.127, 4.83, 0.72, 0.267, 0.0599, 0.194, 0}},
  RatesRow{Kernel::band128, 64, {5.61, 1.74, 0.154, 0.0123, 0.138, 3.54, 0.503, 0.883, 0.0233, 0.262, 0.168}},
  RatesRow{Kernel::band256, 64, {4.94, 2.95, 0.161, 0.0241, 0.129, 7.25, 0.338, 1.53, 0.0474, 0.216, 0.805}},
};
// clang-format on

}  // namespace

const Rates& rates_of(Kernel kernel, int edge) {
  return std::ranges::find_if(
             kRows, [&](const RatesRow& row) { return row.kernel == kernel && row.edge == edge; })
      ->rates;
}

}  // namespace ridgeline::bsr
