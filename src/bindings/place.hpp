// Where a call runs: on a tensor's device, and on PyTorch's current stream there.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "bindings/torch.hpp"
#include "kernels/common/dispatch.hpp"

namespace ridgeline::bindings {

/// The tensor's CUDA device, or one of these.
std::int64_t device_of(const Object& tensor);
constexpr std::int64_t kHost = -1;
constexpr std::int64_t kOtherDevice = -2;

/// (device, stream, whether that is being captured).
Object site_of(const Object& tensor);

/// While it lives, the device is current. Its operator has checked that all tensors are there.
class Place {
 public:
  explicit Place(const Object& tensor);
  ~Place();
  Place(const Place&) = delete;
  Place& operator=(const Place&) = delete;

  [[nodiscard]] Backend backend() const { return device_ == kHost ? Backend::cpu : Backend::cuda; }
  [[nodiscard]] Stream stream() const { return stream_; }
  [[nodiscard]] Site site() const { return {device_for(backend(), "the device"), stream_}; }
  /// A new tensor there. The sizes and the strides are plain tuples.
  [[nodiscard]] Object empty(const Object& sizes, const Object& strides, const Object& dtype) const;

 private:
  std::int64_t device_;
  Object before_;  ///< The device that was current, if that was another.
  Stream stream_ = nullptr;
};

/// Memory for one call. PyTorch's allocator orders its reuse by stream, and gives each graph its
/// own.
class Scratch {
 public:
  Scratch(const Place& at, std::size_t bytes);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  [[nodiscard]] Workspace workspace() const { return workspace_; }

 private:
  Workspace workspace_ = {};
  Object on_device_;
  std::vector<std::byte> on_host_;
};

/// While it lives, this thread may allocate and upload although a stream is being captured.
class OutsideCapture {
 public:
  explicit OutsideCapture(const Place& at);
  ~OutsideCapture();
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;

 private:
  std::optional<int> mode_;  ///< The thread's `cudaStreamCaptureMode` before.
};

}  // namespace ridgeline::bindings
