// Seeded random cases of every operation give no wrong result, hang or leak. See docs/building.md.
#include "soak.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

#include "core/gpu.hpp"
#include "watchdog.hpp"

namespace ridgeline::test::soak {
namespace {

using std::int64_t;

constexpr int64_t kGpuCases = 10'000;
constexpr int64_t kCpuCases = 600;

/// Memory is measured after `warm_up` cases and at the end, and may grow by `bytes`.
struct Allowance {
  int64_t warm_up;
  int64_t bytes;
};

/// The driver keeps pools on both sides, and takes the GPU's memory 2 MiB at a time.
constexpr Allowance kGpuAllowance = {1024, 8 << 20};
constexpr Allowance kCpuAllowance = {64, 32 << 10};

/// Unless the environment says how many, there are `usual`, and those may be `only_small`.
std::vector<int64_t> chosen_seeds(int64_t usual, bool only_small) {
  const std::optional<int64_t> asked = number_in_environment("RIDGELINE_SOAK_CASES");
  std::vector<int64_t> seeds;
  for (int64_t seed = number_in_environment("RIDGELINE_SOAK_SEED").value_or(0);
       std::ssize(seeds) < asked.value_or(usual); ++seed) {
    if (asked || !only_small || scale_of(seed) == Scale::small) seeds.push_back(seed);
  }
  return seeds;
}

void expect_sound(Soak& soak, std::span<const int64_t> seeds, const Allowance& allowance) {
  ASSERT_FALSE(seeds.empty());
  const int64_t warm_up = std::min(allowance.warm_up, std::ssize(seeds));
  soak.run(seeds.first(warm_up));
  if (warm_up == std::ssize(seeds) || testing::Test::HasFailure()) {
    std::cout << "Leaks are not looked for: that takes over " << allowance.warm_up
              << " right cases.\n";
    soak.run(seeds.subspan(warm_up));
  } else {
    const MemoryInUse before = soak.memory_in_use();
    soak.run(seeds.subspan(warm_up));
    const MemoryInUse after = soak.memory_in_use();
    std::cout << "After the first " << warm_up << " cases, memory in use grew by "
              << after.host - before.host << " bytes on the host and "
              << after.device - before.device << " on the GPU.\n";
    EXPECT_LE(after.host - before.host, allowance.bytes) << "the host's memory leaks";
    EXPECT_LE(after.device - before.device, allowance.bytes)
        << "the GPU's memory leaks, or another process took some";
  }

  const Tally& tally = soak.tally();
  for (const auto& [operation, kernels] : tally.kernels) {
    std::cout << operation << ":";
    for (const auto& [name, count] : kernels) std::cout << "  " << count << " " << name;
    std::cout << "\n";
  }
  std::cout << tally.right << " of " << seeds.size() << " cases were right, on " << soak.threads()
            << " threads.\n";
  EXPECT_EQ(tally.right, std::ssize(seeds));
}

void expect_hopper_kernels_reached(Tally tally) {
  for (const char* operation : {"spmm", "sddmm", "gemm", "conv2d", "linear", "swiglu"}) {
    EXPECT_GT(tally.kernels[operation]["sm90"], 0) << operation;
  }
  for (const char* kernel : {"band-128", "band-256", "band-384"}) {
    EXPECT_GT(tally.kernels["spmm"][kernel], 0) << kernel;
  }
}

TEST(Soak, OnTheGpu) {
  const std::vector<int64_t> seeds = chosen_seeds(kGpuCases, false);
  // A kernel that is loaded at its first launch would look like a leak.
  if (std::ssize(seeds) > kGpuAllowance.warm_up) setenv("CUDA_MODULE_LOADING", "EAGER", 1);
  if (const auto reason = gpu::unavailable_reason()) GTEST_SKIP() << "needs a GPU: " << *reason;
  Soak soak(Backend::cuda);
  expect_sound(soak, seeds, kGpuAllowance);
  const Tally& tally = soak.tally();
  std::cout << "In " << tally.rounds_held << " of " << tally.rounds
            << " rounds, every stream was full before any began.\n";
  if (tally.right < kGpuCases) return;
  EXPECT_GT(tally.rounds_held, tally.rounds / 2) << "a launch waits for the GPU";
  if (gpu::current_device().compute_capability == 90) expect_hopper_kernels_reached(tally);
}

TEST(Soak, OnTheCpu) {
  Soak soak(Backend::cpu);
  expect_sound(soak, chosen_seeds(kCpuCases, true), kCpuAllowance);
}

}  // namespace
}  // namespace ridgeline::test::soak
