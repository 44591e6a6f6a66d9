// Runs a product by every route that is offered for it.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <map>
#include <string>

#include "routes/trial.hpp"

namespace ridgeline::test {

inline constexpr std::array kFactorTypes = {DType::fp16, DType::bf16};
inline constexpr std::array kResultTypes = {DType::fp16, DType::bf16, DType::fp32};
inline constexpr std::array kAlignedLayouts = {Layout::rows, Layout::columns};
inline constexpr std::array kOutputLayouts = {Layout::rows, Layout::columns, Layout::odd_rows,
                                              Layout::odd_columns, Layout::strided};
inline constexpr std::array kInputLayouts = {
    Layout::rows,    Layout::columns,   Layout::odd_rows,    Layout::odd_columns,
    Layout::strided, Layout::same_rows, Layout::same_columns};

class RouteTest : public testing::Test {
 protected:
  /// Says what went wrong. Empty if nothing did.
  using Attempt = std::function<std::string(const Route&)>;

  /// Says how often each route that failed did so.
  void TearDown() override;

  /// A route that fails does not stop the others, unless it leaves the GPU unusable. One that hangs
  /// is named, and ends the process. Those that match `RIDGELINE_SKIP_ROUTES` are left out, and
  /// `RIDGELINE_ROUTE_STEP` thins them out.
  void for_each_route(const std::string& description, const Routes& routes, const Attempt& attempt);

  /// Every route must be right in every element, and the public function must give the first's
  /// bits.
  void check(const Trial& trial);

  Backend backend = Backend::cuda;
  Random random{20270104};

 private:
  struct Tally {
    int runs = 0;
    int failures = 0;
  };
  std::map<std::string, Tally> tallies_;
  int calls_ = 0;
};

/// Skips the test where there is no GPU.
class OnGpu : public RouteTest {
 protected:
  void SetUp() override;
};

class OnBackend : public OnGpu, public testing::WithParamInterface<Backend> {
 protected:
  void SetUp() override;

  /// For a property test. The CPU has one route, and runs in builds with sanitizers.
  [[nodiscard]] int rounds() const { return backend == Backend::cpu ? 25 : 100; }
  /// Mostly small, and often next to a multiple of a tile's side.
  std::int64_t random_size(int most);
  std::optional<DType> random_bias();
};

inline const auto kBackends = testing::Values(Backend::cpu, Backend::cuda);

std::string backend_name(const testing::TestParamInfo<Backend>& info);

}  // namespace ridgeline::test
