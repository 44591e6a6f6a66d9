// Makes Python functions of C++ ones. python/ridgeline/_C.pyi has their types. They are private to
// the wheel.
#pragma once

#include <span>
#include <tuple>
#include <type_traits>

#include "bindings/place.hpp"
#include "bindings/tensor.hpp"

namespace ridgeline::bindings {

/// Makes the exception in flight Python's.
void raise_in_python() noexcept;

template <class T>
T argument_as(PyObject* borrowed) {
  Object object = Object::borrow(borrowed);
  if constexpr (std::is_same_v<T, Object> || std::is_same_v<T, Tensor>) {
    return T(std::move(object));
  } else if constexpr (std::is_same_v<T, std::optional<Tensor>>) {
    return borrowed == Py_None ? T() : T(std::move(object));
  } else if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<T>(object.integer());
  } else if constexpr (std::is_floating_point_v<T>) {
    const double value = PyFloat_AsDouble(borrowed);
    if (PyErr_Occurred() != nullptr) throw PythonError();
    return static_cast<T>(value);
  } else {
    return static_cast<T>(object.integer());
  }
}

template <class Returned, class... Parameters>
Object call(Returned (*function)(Parameters...), std::span<PyObject* const> given) {
  require(given.size() == sizeof...(Parameters), "the call has ", given.size(), " arguments");
  auto next = given.begin();
  std::tuple<std::remove_cvref_t<Parameters>...> arguments{
      argument_as<std::remove_cvref_t<Parameters>>(*next++)...};
  if constexpr (std::is_void_v<Returned>) {
    std::apply(function, arguments);
    return Object::none();
  } else {
    return Object::of(std::apply(function, arguments));
  }
}

template <auto Function>
PyObject* enter(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) noexcept {
  try {
    return call(Function, {arguments, static_cast<std::size_t>(count)}).release();
  } catch (...) {
    raise_in_python();
    return nullptr;
  }
}

template <auto Function>
PyMethodDef entry(const char* name) {
  const auto function = reinterpret_cast<void (*)()>(enter<Function>);
  return {name, reinterpret_cast<PyCFunction>(function), METH_FASTCALL, nullptr};
}

using Entries = std::vector<PyMethodDef>;

Entries dense_entries();
Entries nvfp4_entries();
Entries sparse_entries();
Entries way_entries();

}  // namespace ridgeline::bindings
