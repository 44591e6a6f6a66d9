#include "routes/fixture.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>

#include "watchdog.hpp"

namespace ridgeline::test {
namespace {

constexpr int kFailuresShown = 2;  ///< Of each route in each test.

bool is_left_out(const std::string& name) {
  const char* const pattern = std::getenv("RIDGELINE_SKIP_ROUTES");
  return pattern != nullptr && *pattern != 0 &&
         testing::Value(name, testing::ContainsRegex(pattern));
}

}  // namespace

void RouteTest::TearDown() {
  std::string summary;
  for (const auto& [name, tally] : tallies_) {
    if (tally.failures > 0) summary += text("\n  ", name, ": ", tally.failures, " of ", tally.runs);
  }
  if (!summary.empty())
    ADD_FAILURE() << "failures, of " << tallies_.size() << " routes:" << summary;
}

void RouteTest::for_each_route(const std::string& description, const Routes& routes,
                               const Attempt& attempt) {
  if (routes.empty()) return;
  const std::int64_t step = std::clamp<std::int64_t>(
      number_in_environment("RIDGELINE_ROUTE_STEP").value_or(1), 1, std::ssize(routes));
  // Many tests have few calls, so each starts at a route of its own.
  const int turn = calls_++ + testing::UnitTest::GetInstance()->current_test_info()->line();
  // The portable route comes first, as the least likely to leave the GPU unusable.
  for (auto route = routes.rbegin(); route != routes.rend(); ++route) {
    const std::string name = name_of(*route);
    if (is_left_out(name) || (route - routes.rbegin() + turn) % step != 0) continue;
    const std::string what = text("[", name, "] ", description);
    std::optional<Watchdog> watchdog;
    if (backend == Backend::cuda) watchdog.emplace(10, [&] { return what + ": hangs"; });
    std::string fault;
    try {
      fault = attempt(*route);
    } catch (const Error& error) {
      fault = error.what();
    }
    Tally& tally = tallies_[name];
    ++tally.runs;
    if (fault.empty()) continue;
    if (++tally.failures <= kFailuresShown) ADD_FAILURE() << what << ": " << fault;
    if (backend == Backend::cuda) {
      try {
        gpu::wait_for(nullptr);
      } catch (const Error& error) {
        throw Error(error.code(), text(what, " left the GPU unusable: ", error.what()));
      }
    }
  }
}

void RouteTest::check(const Trial& trial) {
  Outcome outcome(trial);
  const Routes routes = trial.routes(outcome.to);
  ASSERT_EQ(routes.empty(), trial.expected.items.empty()) << trial.description;
  if (routes.empty()) {
    EXPECT_NO_THROW(trial.run(nullptr, outcome.to)) << trial.description;
    return;
  }
  for_each_route(trial.description, routes, [&](const Route& route) -> std::string {
    outcome.reset();
    trial.run(&route, outcome.to);
    std::string fault = outcome.fault();
    if (!fault.empty() || &route != &routes.front()) return fault;
    const std::vector<std::uint8_t> first = outcome.fetch();
    outcome.reset();
    trial.run(nullptr, outcome.to);
    return outcome.fetch() == first ? "" : "the public function gives other bits";
  });
}

void OnGpu::SetUp() {
  if (const auto reason = gpu::unavailable_reason()) GTEST_SKIP() << "needs a GPU: " << *reason;
}

void OnBackend::SetUp() {
  backend = GetParam();
  if (backend == Backend::cuda) OnGpu::SetUp();
}

std::int64_t OnBackend::random_size(int most) {
  const int size = between(random, 1, between(random, 1, most));
  if (between(random, 0, 1) == 0) return size;
  const int side = 8 << between(random, 0, 4);
  return std::max<std::int64_t>(ceil_div(size, side) * side + between(random, -1, 1), 1);
}

std::optional<DType> OnBackend::random_bias() {
  if (between(random, 0, 1) == 0) return std::nullopt;
  return any_of(random, kResultTypes);
}

std::string backend_name(const testing::TestParamInfo<Backend>& info) {
  return info.param == Backend::cpu ? "cpu" : "gpu";
}

}  // namespace ridgeline::test
