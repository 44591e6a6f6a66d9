#include "bindings/place.hpp"

#if RIDGELINE_CUDA
#include "core/cuda_check.hpp"
#endif

namespace ridgeline::bindings {
namespace {

/// For destructors. Python prints a failure.
void call_core(const Object& name, PyObject* argument) noexcept {
  PyObject* const result =
      PyObject_CallMethodObjArgs(torch().core.get(), name.get(), argument, nullptr);
  if (result == nullptr) PyErr_WriteUnraisable(name.get());
  Py_XDECREF(result);
}

Stream stream_on(std::int64_t device) {
  if (device < 0) return nullptr;
  return static_cast<Stream>(
      PyLong_AsVoidPtr(torch().core.call(torch().current_stream, device).get()));
}

bool is_captured([[maybe_unused]] const Place& at) {
#if RIDGELINE_CUDA
  cudaStreamCaptureStatus status = {};
  gpu::check(cudaStreamIsCapturing(at.stream(), &status), "querying the stream");
  return status != cudaStreamCaptureStatusNone;
#else
  return false;
#endif
}

}  // namespace

std::int64_t device_of(const Object& tensor) {
  if (tensor[torch().is_cuda].is_true()) return tensor.call(torch().get_device).integer();
  return tensor[torch().is_cpu].is_true() ? kHost : kOtherDevice;
}

Object site_of(const Object& tensor) {
  const std::int64_t device = device_of(tensor);
  Stream stream = stream_on(device);
  const bool captured = stream != nullptr && is_captured(Place(tensor));  // The default never is.
  return Object::tuple(device, stream, Object::borrow(captured ? Py_True : Py_False));
}

Place::Place(const Object& tensor) : device_(device_of(tensor)) {
  if (device_ == kHost) return;
  require(device_ != kOtherDevice, "x is on a device other than cuda and cpu");
  stream_ = stream_on(device_);
  Object before = torch().core.call(torch().exchange_device, device_);
  if (before.integer() != device_) before_ = std::move(before);
#if RIDGELINE_CUDA
  // One of autograd's threads may not have bound the device's context yet.
  thread_local std::int64_t bound = kHost;
  if (bound != device_)
    gpu::check(cudaSetDevice(static_cast<int>(device_)), "selecting the device");
  bound = device_;
#endif
  gpu::pointers_vouched_for = true;
}

Object Place::empty(const Object& sizes, const Object& strides, const Object& dtype) const {
  const Object& allocate = device_ == kHost ? torch().empty_on_host : torch().empty_on_gpu;
  Object made = allocate(sizes, strides, dtype);
  // As `torch.empty` does. The tests rely on it to see an element that is not written.
  if (torch().is_deterministic().is_true() && torch().fills_new_memory().is_true()) {
    made["fill_"](torch().root["nan"]);
  }
  return made;
}

Place::~Place() {
  gpu::pointers_vouched_for = false;
  if (before_.get() != nullptr) call_core(torch().restore_device, before_.get());
}

Scratch::Scratch(const Place& at, std::size_t bytes) {
  if (bytes == 0) return;
  if (at.backend() == Backend::cpu) {
    on_host_.resize(bytes);
    workspace_ = {on_host_.data(), bytes};
    return;
  }
  // The allocator's raw form spares the time to make a tensor.
  on_device_ = torch().core.call(torch().raw_alloc, static_cast<std::int64_t>(bytes), at.stream());
  workspace_ = {PyLong_AsVoidPtr(on_device_.get()), bytes};
}

Scratch::~Scratch() {
  if (on_device_.get() != nullptr) call_core(torch().raw_delete, on_device_.get());
}

#if RIDGELINE_CUDA
OutsideCapture::OutsideCapture(const Place& at) {
  if (at.backend() != Backend::cuda) return;
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  gpu::check(cudaThreadExchangeStreamCaptureMode(&mode), "planning");
  mode_ = mode;
}

OutsideCapture::~OutsideCapture() {
  if (!mode_) return;
  auto mode = static_cast<cudaStreamCaptureMode>(*mode_);
  cudaThreadExchangeStreamCaptureMode(&mode);
}
#else
OutsideCapture::OutsideCapture(const Place& /*at*/) {}
OutsideCapture::~OutsideCapture() { mode_.reset(); }
#endif

}  // namespace ridgeline::bindings
