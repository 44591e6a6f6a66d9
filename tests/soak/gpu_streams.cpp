#include <chrono>
#include <condition_variable>
#include <mutex>
#include <vector>

#include "cuda_calls.hpp"
#include "streams.hpp"

namespace ridgeline::test::soak {
namespace {

using Event = std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)>;

Event new_event() {
  cudaEvent_t event = nullptr;
  ok(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return {event, cudaEventDestroy};
}

/// All streams wait for one more, the gate, on which a host function waits for `release`.
class GpuStreams : public Streams {
 public:
  GpuStreams(int threads, int marks) {
    while (std::ssize(streams_) < threads) streams_.push_back(new_stream());
    while (std::ssize(marks_) < marks) marks_.push_back(new_event());
  }

  ~GpuStreams() override { cudaStreamSynchronize(gate_.get()); }

  [[nodiscard]] Stream of(int thread) const override { return streams_.at(thread).get(); }

  void hold() override {
    ok(cudaStreamSynchronize(gate_.get()));
    set_held(true);
    ok(cudaLaunchHostFunc(gate_.get(), wait_for_release, this));
    ok(cudaEventRecord(opened_.get(), gate_.get()));
    for (const OwnedStream& stream : streams_) {
      ok(cudaStreamWaitEvent(stream.get(), opened_.get(), 0));
    }
  }

  bool release() override { return set_held(false); }

  void mark(int thread, int number) override {
    ok(cudaEventRecord(marks_.at(number).get(), of(thread)));
  }

  void wait_for_mark(int number) override { ok(cudaEventSynchronize(marks_.at(number).get())); }

  [[nodiscard]] std::int64_t device_bytes_in_use() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    ok(cudaDeviceSynchronize());
    ok(cudaMemGetInfo(&free, &total));
    return static_cast<std::int64_t>(total - free);
  }

 private:
  /// Loading a kernel may wait for the GPU, and so do launches under a sanitizer: hence the limit.
  static void wait_for_release(void* streams) {
    auto& self = *static_cast<GpuStreams*>(streams);
    std::unique_lock lock(self.mutex_);
    self.changed_.wait_for(lock, std::chrono::milliseconds(500), [&] { return !self.held_; });
    self.held_ = false;
  }

  /// Returns what it was before.
  bool set_held(bool held) {
    const std::lock_guard lock(mutex_);
    std::swap(held, held_);
    changed_.notify_all();
    return held;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  bool held_ = false;
  OwnedStream gate_ = new_stream();
  Event opened_ = new_event();
  std::vector<OwnedStream> streams_;
  std::vector<Event> marks_;
};

}  // namespace

std::unique_ptr<Streams> gpu_streams(int threads, int marks) {
  return std::make_unique<GpuStreams>(threads, marks);
}

}  // namespace ridgeline::test::soak
