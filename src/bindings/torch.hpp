// What is used of PyTorch. It is reached through its Python objects, so no version's ABI is built
// in.
#pragma once

#include <array>

#include "bindings/object.hpp"
#include "ridgeline/matrix.hpp"

namespace ridgeline::bindings {

struct Torch {
  static Object import(const char* name) { return Object::take(PyImport_ImportModule(name)); }

  Object root = import("torch");
  Object core = root["_C"];
  Object profiler = import("torch.autograd.profiler");
  Object forward_ad = import("torch.autograd.forward_ad");
  Object tensor = root["Tensor"];
  Object parameter = root["nn"]["Parameter"];
  // The allocations of compiled code, on the current device. They take half of `empty`'s time.
  Object empty_on_host = core["_dynamo"]["guards"]["_empty_strided_cpu"];
  Object empty_on_gpu = core["_dynamo"]["guards"]["_empty_strided_cuda"];
  Object is_deterministic = core["_get_deterministic_algorithms"];
  Object fills_new_memory = core["_get_deterministic_fill_uninitialized_memory"];
  Object empty_like = root["empty_like"];
  Object channels_last = root["channels_last"];
  std::array<std::pair<DType, Object>, 4> types = {{{DType::bf16, root["bfloat16"]},
                                                    {DType::fp16, root["float16"]},
                                                    {DType::fp32, root["float32"]},
                                                    {DType::fp64, root["float64"]}}};

  /// If one of these returns something true, the dispatcher must see the call.
  std::array<Object, 4> watchers = {core["_is_torch_function_mode_enabled"],
                                    core["_len_torch_dispatch_stack"],
                                    core["_are_functorch_transforms_active"], core["_is_tracing"]};
  Object is_grad_enabled = core["is_grad_enabled"];
  Object is_any_autocast_enabled = core["_is_any_autocast_enabled"];

  // Names of attributes. A build without CUDA lacks the functions of `core` among them.
  Object contiguous = Object::name("contiguous");
  Object current_level = Object::name("_current_level");
  Object current_stream = Object::name("_cuda_getCurrentRawStream");
  Object data_ptr = Object::name("data_ptr");
  Object dtype = Object::name("dtype");
  Object exchange_device = Object::name("_cuda_exchangeDevice");
  Object get_device = Object::name("get_device");
  Object is_cpu = Object::name("is_cpu");
  Object is_cuda = Object::name("is_cuda");
  Object is_neg = Object::name("is_neg");
  Object is_profiling = Object::name("_is_profiler_enabled");
  Object memory_format = Object::name("memory_format");
  Object raw_alloc = Object::name("_cuda_cudaCachingAllocator_raw_alloc");
  Object raw_delete = Object::name("_cuda_cudaCachingAllocator_raw_delete");
  Object requires_grad = Object::name("requires_grad");
  Object restore_device = Object::name("_cuda_maybeExchangeDevice");
  Object shape = Object::name("shape");
  Object stride = Object::name("stride");

  /// `DType{}`, which every operation refuses, for any other type.
  [[nodiscard]] DType type_of(const Object& object) const {
    for (const auto& [type, known] : types) {
      if (object.is(known)) return type;
    }
    return {};
  }
};

/// The module's import makes it. It is never destroyed, as Python ends first.
inline const Torch& torch() {
  static const Torch* const found = new Torch;
  return *found;
}

}  // namespace ridgeline::bindings
