#include "core/gpu.hpp"

#include <map>
#include <mutex>

#include "core/cuda_check.hpp"
#include "core/fail.hpp"

namespace ridgeline::gpu {
namespace {

int current_ordinal() {
  int ordinal = 0;
  check(cudaGetDevice(&ordinal), "asking for the current device");
  return ordinal;
}

/// What is wrong with the driver cannot change while the process runs.
const std::optional<std::string>& driver_fault() {
  static const auto fault = []() -> std::optional<std::string> {
    int driver = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
      return "no NVIDIA driver was found";
    }
    int devices = 0;
    const cudaError_t status = cudaGetDeviceCount(&devices);
    if (status == cudaSuccess) return std::nullopt;
    cudaGetLastError();
    return cudaGetErrorString(status);
  }();
  return fault;
}

DeviceInfo query(int ordinal) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "querying the device");
  return {.ordinal = ordinal,
          .name = properties.name,
          .compute_capability = properties.major * 10 + properties.minor,
          .multiprocessors = properties.multiProcessorCount,
          .l2_bytes = static_cast<std::size_t>(properties.l2CacheSize),
          .memory_bytes = properties.totalGlobalMem,
          .shared_bytes = properties.sharedMemPerBlockOptin};
}

/// Every launch asks, so each device is queried once, and a thread that stays on one takes no lock.
const DeviceInfo& info_of(int ordinal) {
  thread_local const DeviceInfo* last = nullptr;
  if (last == nullptr || last->ordinal != ordinal) {
    static std::mutex mutex;
    static auto* const known = new std::map<int, DeviceInfo>;  // Outlives static objects' launches.
    const std::lock_guard lock(mutex);
    if (!known->contains(ordinal)) known->emplace(ordinal, query(ordinal));
    last = &known->at(ordinal);
  }
  return *last;
}

}  // namespace

std::optional<std::string> unavailable_reason() {
  if (driver_fault()) return driver_fault();
  if (const int capability = info_of(current_ordinal()).compute_capability; capability < 80) {
    return "the GPU is sm_" + std::to_string(capability) + ", and the kernels need sm_80 or later";
  }
  return std::nullopt;
}

const DeviceInfo& current_device() {
  if (const auto reason = unavailable_reason()) {
    fail(ErrorCode::no_device, "no usable GPU: ", *reason);
  }
  return info_of(current_ordinal());
}

void require_current(int ordinal, const char* name) {
  const int current = current_ordinal();
  require(current == ordinal, name, " is on CUDA device ", ordinal, ", but device ", current,
          " is current");
}

void require_on_device(const void* pointer, int ordinal, Stream stream, const char* name) {
  if (pointers_vouched_for) return;
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, pointer), name);
  if (attributes.type == cudaMemoryTypeUnregistered && attributes.devicePointer == nullptr) {
    // Memory that a graph allocates is not mapped until the graph runs.
    cudaStreamCaptureStatus capture{};
    check(cudaStreamIsCapturing(stream, &capture), "querying the stream");
    require(capture == cudaStreamCaptureStatusActive, name,
            " is in host memory, but the work runs on the GPU");
  }
  require(attributes.type != cudaMemoryTypeDevice || attributes.device == ordinal, name,
          " is on CUDA device ", attributes.device, ", but the work runs on device ", ordinal);
}

bool is_device_memory(const void* pointer) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, pointer), "asking where an array lies");
  return attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged;
}

void wait_for(Stream stream) { check(cudaStreamSynchronize(stream), "waiting for the GPU"); }

void download(void* host, const void* device, std::size_t bytes, Stream stream) {
  check(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDefault, stream), "copying from the GPU");
  check(cudaStreamSynchronize(stream), "copying from the GPU");
}

Buffer::Buffer(std::size_t bytes) : bytes_(bytes) {
  if (bytes == 0) return;
  void* pointer = nullptr;
  const std::string doing = "allocating " + std::to_string(bytes) + " bytes on the GPU";
  check(cudaMalloc(&pointer, bytes), doing.c_str());
  data_.reset(pointer);
}

Buffer::Buffer(const void* host, std::size_t bytes) : Buffer(bytes) { upload(host); }

void Buffer::upload(const void* host) {
  if (bytes_ == 0) return;
  // A plain cudaMemcpy from pageable memory may return before the bytes have reached the device.
  check(cudaMemcpyAsync(data(), host, bytes_, cudaMemcpyHostToDevice, cudaStreamPerThread),
        "copying to the GPU");
  check(cudaStreamSynchronize(cudaStreamPerThread), "copying to the GPU");
}

void Buffer::download(void* host) const {
  check(cudaDeviceSynchronize(), "waiting for the GPU");
  if (bytes_ != 0) gpu::download(host, data(), bytes_, cudaStreamPerThread);
}

void Buffer::Free::operator()(void* pointer) const { cudaFree(pointer); }

}  // namespace ridgeline::gpu

bool ridgeline::cuda_available() { return !gpu::unavailable_reason(); }
