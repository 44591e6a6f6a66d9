// Python's objects, through its stable ABI. All of this needs the interpreter's lock.
#pragma once

#include <Python.h>

#include <cstdint>
#include <exception>
#include <utility>

namespace ridgeline::bindings {

class Object {
 public:
  Object() = default;
  Object(const Object& other) : Object(borrow(other.get())) {}
  Object(Object&& other) noexcept : pointer_(other.release()) {}
  Object& operator=(Object other) noexcept {
    std::swap(pointer_, other.pointer_);
    return *this;
  }
  ~Object() { Py_XDECREF(pointer_); }

  /// Takes what a function of Python's has returned, or throws its `PythonError`.
  static Object take(PyObject* returned);
  static Object borrow(PyObject* pointer) { return Object(Py_XNewRef(pointer)); }
  static Object none() { return borrow(Py_None); }
  static Object of(std::int64_t value) { return take(PyLong_FromLongLong(value)); }
  static Object of(const void* address) { return of(reinterpret_cast<std::int64_t>(address)); }
  static Object of(Object object) { return object; }
  static Object name(const char* text) { return take(PyUnicode_InternFromString(text)); }

  template <class... Items>
  static Object tuple(const Items&... items) {
    return take(PyTuple_Pack(sizeof...(Items), of(items).get()...));
  }

  [[nodiscard]] PyObject* get() const { return pointer_; }
  PyObject* release() { return std::exchange(pointer_, nullptr); }

  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] bool is(const Object& other) const { return pointer_ == other.pointer_; }
  [[nodiscard]] bool is_true() const { return pointer_ == Py_True; }
  /// Of a tuple.
  [[nodiscard]] std::int64_t size() const { return PyTuple_Size(pointer_); }
  [[nodiscard]] Object item(std::int64_t index) const {
    return take(Py_XNewRef(PyTuple_GetItem(pointer_, index)));
  }

  /// An attribute.
  Object operator[](const Object& name) const { return take(PyObject_GetAttr(get(), name.get())); }
  Object operator[](const char* name) const { return take(PyObject_GetAttrString(get(), name)); }

  template <class... Arguments>
  Object operator()(const Arguments&... arguments) const {
    return take(PyObject_CallFunctionObjArgs(get(), of(arguments).get()..., nullptr));
  }
  template <class... Arguments>
  Object call(const Object& method, const Arguments&... arguments) const {
    return take(PyObject_CallMethodObjArgs(get(), method.get(), of(arguments).get()..., nullptr));
  }
  /// Calls this with a tuple.
  Object apply(const Object& arguments) const { return apply(arguments, Object()); }
  /// And with a dict, unless that object is empty.
  Object apply(const Object& arguments, const Object& keywords) const {
    return take(PyObject_Call(get(), arguments.get(), keywords.get()));
  }

 private:
  friend class PythonError;
  explicit Object(PyObject* owned) : pointer_(owned) {}

  PyObject* pointer_ = nullptr;
};

/// Holds the raised exception, so that destructors can call Python on its way.
class PythonError : public std::exception {
 public:
  PythonError() { PyErr_Fetch(&type_.pointer_, &value_.pointer_, &traceback_.pointer_); }

  [[nodiscard]] bool is_a(PyObject* kind) const {
    return PyErr_GivenExceptionMatches(type_.get(), kind) != 0;
  }
  void raise() { PyErr_Restore(type_.release(), value_.release(), traceback_.release()); }

 private:
  Object type_;
  Object value_;
  Object traceback_;
};

inline Object Object::take(PyObject* returned) {
  if (returned == nullptr) throw PythonError();
  return Object(returned);
}

inline std::int64_t Object::integer() const {
  const std::int64_t value = PyLong_AsLongLong(pointer_);
  if (value == -1 && PyErr_Occurred() != nullptr) throw PythonError();
  return value;
}

/// Lets other Python threads run during `work`, which touches no object.
template <class Work>
void unlocked(const Work& work) {
  PyThreadState* const state = PyEval_SaveThread();
  try {
    work();
  } catch (...) {
    PyEval_RestoreThread(state);
    throw;
  }
  PyEval_RestoreThread(state);
}

}  // namespace ridgeline::bindings
