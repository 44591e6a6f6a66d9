// Where the soak's threads launch. On the CPU a launch is done when it returns.
#pragma once

#include <cstdint>
#include <memory>

#include "ridgeline/device.hpp"

namespace ridgeline::test::soak {

class Streams {
 public:
  virtual ~Streams() = default;

  [[nodiscard]] virtual Stream of(int /*thread*/) const { return nullptr; }

  /// What is queued between these two starts together. Else each short kernel would be done before
  /// the next was launched.
  virtual void hold() {}
  /// Says whether the streams were still held: they go on by themselves if a launch waits for them.
  virtual bool release() { return false; }

  /// Notes the end of what the thread has queued so far, as mark `number`.
  virtual void mark(int /*thread*/, int /*number*/) {}
  virtual void wait_for_mark(int /*number*/) {}

  /// By all processes.
  [[nodiscard]] virtual std::int64_t device_bytes_in_use() const { return 0; }
};

/// A non-blocking stream for each thread. Only builds with CUDA have it.
std::unique_ptr<Streams> gpu_streams(int threads, int marks);

}  // namespace ridgeline::test::soak
