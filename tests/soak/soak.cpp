#include "soak.hpp"

#include <gtest/gtest.h>
#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <stdexcept>

#include "routes/reference.hpp"
#include "watchdog.hpp"

namespace ridgeline::test::soak {
namespace {

constexpr int kCasesPerStream = 16;  ///< In a round.
constexpr int kRoundSeconds = 60;
constexpr int kMostFailures = 20;

}  // namespace

Soak::Soak(Backend backend)
    : backend_(backend),
      threads_(backend == Backend::cpu ? 4 : std::clamp(usable_cores(), 4, 16)),
      streams_(std::make_unique<Streams>()),
      activities_(threads_) {
  if constexpr (RIDGELINE_CUDA) {
    if (backend == Backend::cuda) streams_ = gpu_streams(threads_, threads_ * kCasesPerStream);
  }
}

void Soak::run(std::span<const std::int64_t> seeds) {
  Crew crew(threads_, backend_ == Backend::cuda);
  while (!seeds.empty() && tally_.failed < kMostFailures) {
    const auto count =
        std::min<std::int64_t>(std::ssize(seeds), threads_ * std::int64_t{kCasesPerStream});
    const std::int64_t failed = tally_.failed;
    run_round(crew, seeds.first(count));
    if (tally_.failed > failed && count > 1) {
      ADD_FAILURE() << tally_.failed - failed << " failed in a round. A fault of the GPU fails all "
                    << "that run with it. The round: "
                    << rerun(seeds[0], seeds[count - 1] - seeds[0] + 1);
    }
    seeds = seeds.subspan(count);
  }
}

MemoryInUse Soak::memory_in_use() const {
  const std::int64_t device = streams_->device_bytes_in_use();
  const struct mallinfo2 heap = mallinfo2();
  return {static_cast<std::int64_t>(heap.uordblks + heap.hblkhd), device};
}

void Soak::run_round(Crew& crew, std::span<const std::int64_t> seeds) {
  const Watchdog watchdog(kRoundSeconds, [this] {
    const std::lock_guard lock(mutex_);
    std::string words = "The soak hangs. Unfinished:";
    for (const std::string& activity : activities_) {
      if (!activity.empty()) words += "\n" + activity;
    }
    return words;
  });
  for (const std::int64_t seed : seeds) slots_.push_back({seed});
  // The large cases go first, so that no thread is left with one at the end.
  std::ranges::stable_sort(slots_, std::greater(),
                           [](const Slot& slot) { return scale_of(slot.seed) == Scale::large; });

  take_step(crew, "building", Sharing::first_come,
            [&](Slot& slot, int, int) { slot.made = make_case(slot.seed, backend_); });
  streams_->hold();
  take_step(crew, "launching", Sharing::by_stream, [&](Slot& slot, int thread, int number) {
    slot.made->launch(streams_->of(thread));
    streams_->mark(thread, number);
  });
  tally_.rounds_held += streams_->release() ? 1 : 0;
  take_step(crew, "running", Sharing::by_stream,
            [&](Slot&, int, int number) { streams_->wait_for_mark(number); });
  take_step(crew, "checking", Sharing::first_come, [&](Slot& slot, int, int) {
    const std::unique_ptr<Case> done = std::move(slot.made);
    if (const std::string fault = done->fault(); !fault.empty()) throw std::range_error(fault);
    const std::lock_guard lock(mutex_);
    ++tally_.right;
    ++tally_.kernels[operation_of(slot.seed)][done->kernel];
  });
  ++tally_.rounds;
  slots_.clear();
}

void Soak::take_step(Crew& crew, const char* doing, Sharing sharing, const Step& step) {
  const auto attempt = [&](int thread, int number) {
    Slot& slot = slots_[number];
    if (slot.failed) return;
    const std::string activity =
        text(doing, " seed ", slot.seed, ": ",
             slot.made ? text("[", slot.made->kernel, "] ", slot.made->description)
                       : operation_of(slot.seed),
             "\n  Alone: ", rerun(slot.seed, 1));
    std::unique_lock lock(mutex_);
    activities_[thread] = activity;
    lock.unlock();
    try {
      step(slot, thread, number);
      lock.lock();
    } catch (const std::exception& error) {
      lock.lock();
      slot.failed = true;
      if (++tally_.failed <= kMostFailures) ADD_FAILURE() << error.what() << ", in " << activity;
    }
    activities_[thread].clear();
  };
  std::atomic<int> next = 0;
  crew.run([&](int thread) {
    const bool own = sharing == Sharing::by_stream;
    for (int i = own ? thread : next++; i < std::ssize(slots_); i = own ? i + threads_ : next++) {
      attempt(thread, i);
    }
  });
}

std::string Soak::rerun(std::int64_t seed, std::int64_t cases) const {
  return text("RIDGELINE_SOAK_SEED=", seed, " RIDGELINE_SOAK_CASES=", cases,
              " soak_test --gtest_filter=Soak.",
              backend_ == Backend::cpu ? "OnTheCpu" : "OnTheGpu");
}

}  // namespace ridgeline::test::soak
