// The CUDA runtime as host code sees it, without CUDA's headers. In a build with no toolkit,
// `unavailable_reason` says so and everything else throws `no_device`.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "ridgeline/device.hpp"

namespace ridgeline::gpu {

/// Why the current device cannot run our kernels; nothing if it can.
std::optional<std::string> unavailable_reason();

struct DeviceInfo {
  int ordinal = 0;
  std::string name;
  int compute_capability = 0;  ///< 90 for sm_90.
  int multiprocessors = 0;
  std::size_t l2_bytes = 0;
  std::size_t memory_bytes = 0;
  std::size_t shared_bytes = 0;  ///< The most that a CTA can have.
};

/// Throws `no_device`, with the reason, where there is no usable GPU. It is cheap enough for
/// every launch, and the reference stays valid.
const DeviceInfo& current_device();

/// Refuses a launch unless device `ordinal`, which holds `name`, is the current one.
void require_current(int ordinal, const char* name);

/// Refuses the argument `name` unless device `ordinal` can address it in a launch on `stream`.
void require_on_device(const void* pointer, int ordinal, Stream stream, const char* name);

/// While this is set, the thread's caller knows where its arrays lie, so the driver is not asked.
inline thread_local bool pointers_vouched_for = false;

/// Whether the pointer is to a GPU's own memory or to managed memory.
bool is_device_memory(const void* pointer);

void wait_for(Stream stream);

/// Copies to the host after the work that is queued on `stream`, and waits for that.
void download(void* host, const void* device, std::size_t bytes, Stream stream);

/// Memory on the current device, aligned to 256 bytes.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t bytes);
  /// A copy of host memory, complete on return.
  Buffer(const void* host, std::size_t bytes);

  [[nodiscard]] void* data() const { return data_.get(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  /// Fills the whole buffer, and returns when that is done.
  void upload(const void* host);
  /// Waits for all work on the device, then copies the whole buffer out.
  void download(void* host) const;

 private:
  struct Free {
    void operator()(void* pointer) const;
  };
  std::unique_ptr<void, Free> data_;
  std::size_t bytes_ = 0;
};

}  // namespace ridgeline::gpu
