// The module ridgeline._C.
#include <array>
#include <exception>
#include <new>

#include "bindings/entry.hpp"

namespace ridgeline::bindings {
namespace {

Entries all_entries() {
  Entries all;
  for (const Entries& some : {dense_entries(), nvfp4_entries(), sparse_entries(), way_entries()}) {
    all.insert(all.end(), some.begin(), some.end());
  }
  all.push_back({});
  return all;
}

Object make_module() {
  torch();
  static Entries entries = all_entries();
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                                   "ridgeline._C",
                                   nullptr,
                                   -1,
                                   entries.data(),
                                   nullptr,
                                   nullptr,
                                   nullptr,
                                   nullptr};
  Object made = Object::take(PyModule_Create(&definition));
  if (PyModule_AddStringConstant(made.get(), "VERSION", RIDGELINE_VERSION) != 0)
    throw PythonError();
  return made;
}

}  // namespace

void raise_in_python() noexcept {
  try {
    throw;
  } catch (PythonError& error) {
    error.raise();
  } catch (const Error& error) {
    // In the order of `ErrorCode`.
    const std::array kinds = {PyExc_ValueError, PyExc_OverflowError, PyExc_MemoryError};
    const auto code = static_cast<std::size_t>(error.code());
    PyErr_SetString(code < kinds.size() ? kinds[code] : PyExc_RuntimeError, error.what());
  } catch (const std::bad_alloc&) {
    PyErr_SetString(PyExc_MemoryError, "ran out of host memory");
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

}  // namespace ridgeline::bindings

// Python looks for this name.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
PyMODINIT_FUNC PyInit__C() {
  try {
    return ridgeline::bindings::make_module().release();
  } catch (...) {
    ridgeline::bindings::raise_in_python();
    return nullptr;
  }
}
