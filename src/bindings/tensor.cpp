#include "bindings/tensor.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace ridgeline::bindings {
namespace {

using std::int64_t;

void* data_of(const Object& tensor) {
  return PyLong_AsVoidPtr(tensor.call(torch().data_ptr).get());
}

/// The stride of the dimension before one with this stride and size, as PyTorch works it out.
int64_t next_stride(int64_t stride, int64_t size) {
  if (__builtin_mul_overflow(stride, std::max<int64_t>(size, 1), &stride)) {
    fail(ErrorCode::too_large, "the result has too many elements");
  }
  return stride;
}

}  // namespace

Tensor::Tensor(Object object) : object_(std::move(object)) {
  require(object_.get() != Py_None, "a tensor is None");
  try {
    dtype_ = object_[torch().dtype];
    shape_ = object_[torch().shape];
    strides_ = object_.call(torch().stride);
    view_ = {data_of(object_), torch().type_of(dtype_), 1, 1, 1, 1};
  } catch (PythonError& error) {
    if (!error.is_a(PyExc_RuntimeError)) throw;
    fail(ErrorCode::invalid_argument, "a tensor is sparse or nested, or has no memory");
  }
  // Autograd's tensors of zeros have no memory.
  if (view_.data == nullptr && object_["_is_zerotensor"]().is_true()) {
    object_ = object_["clone"]();
    strides_ = object_.call(torch().stride);
    view_.data = data_of(object_);
  }
  const int64_t last = dims() - 1;
  if (last < 0) return;
  view_.cols = view_.row_stride = size(last);
  if (last == 1 || view_.cols > 1) view_.col_stride = strides_.item(last).integer();
  for (int64_t dim = last - 1; dim >= 0; --dim) {
    const int64_t count = size(dim);
    if (count == 1 && last > 1) continue;
    const int64_t stride = strides_.item(dim).integer();
    if (view_.rows == 1) view_.row_stride = stride;
    is_matrix_ = is_matrix_ && stride == view_.row_stride * view_.rows;
    view_.rows *= count;
  }
  if (view_.rows * view_.cols == 0) {
    view_ = row_major(view_.data, view_.type, view_.rows, view_.cols);
    is_matrix_ = true;
  }
}

bool Tensor::is_contiguous() const {
  return is_matrix_ && (view_.cols == 1 || view_.col_stride == 1) &&
         (view_.rows == 1 || view_.row_stride == view_.cols);
}

bool Tensor::has_shape_of(const Tensor& other) const {
  return PyObject_RichCompareBool(shape_.get(), other.shape_.get(), Py_EQ) == 1;
}

bool Tensor::has_strides_of(const Tensor& other) const {
  return PyObject_RichCompareBool(strides_.get(), other.strides_.get(), Py_EQ) == 1;
}

bool Tensor::is_channels_last() const {
  if (dims() != 4) return false;
  int64_t expected = 1;
  for (const int dim : {1, 3, 2, 0}) {
    if (size(dim) != 1 && strides_.item(dim).integer() != expected) return false;
    expected *= size(dim);
  }
  return true;
}

MatrixView Tensor::matrix() {
  if (!is_matrix_) *this = Tensor(object_.call(torch().contiguous));
  return view_;
}

VectorView Tensor::vector() {
  if (!is_contiguous()) *this = Tensor(object_.call(torch().contiguous));
  return {view_.data, view_.type, view_.rows * view_.cols};
}

NhwcView Tensor::nhwc() {
  require(dims() == 4, "images and filters have 4 dimensions");
  if (!is_channels_last()) {
    const Object keywords = Object::take(
        Py_BuildValue("{OO}", torch().memory_format.get(), torch().channels_last.get()));
    *this = Tensor(object_[torch().contiguous].apply(Object::tuple(), keywords));
  }
  return {view_.data, view_.type, size(0), size(2), size(3), size(1)};
}

MatrixView Tensor::memory() const {
  return row_major(view_.data, view_.type, 1, view_.rows * view_.cols);
}

Result Tensor::new_result(const Place& at, int64_t kept, std::initializer_list<int64_t> more,
                          const Object& dtype) const {
  const int64_t count = kept + std::ssize(more);
  const Object sizes = Object::take(PyTuple_New(count));
  const Object strides = Object::take(PyTuple_New(count));
  int64_t stride = 1;
  int64_t rows = 1;
  int64_t cols = 1;
  for (int64_t dim = count - 1; dim >= 0; --dim) {
    const int64_t extent = dim < kept ? size(dim) : std::data(more)[dim - kept];
    PyTuple_SetItem(sizes.get(), dim, Object::of(extent).release());
    PyTuple_SetItem(strides.get(), dim, Object::of(stride).release());
    stride = next_stride(stride, extent);
    (dim == count - 1 ? cols : rows) *= extent;
  }
  const Object& type = dtype.get() == nullptr ? dtype_ : dtype;
  Object made = at.empty(sizes, strides, type);
  const MatrixView view = row_major(data_of(made), torch().type_of(type), rows, cols);
  return {std::move(made), view};
}

Result Tensor::new_images(const Place& at, int64_t count, int64_t channels, Size2d size) const {
  const int64_t line = next_stride(channels, size.width);
  const Object strides = Object::tuple(next_stride(line, size.height), int64_t{1}, line, channels);
  Object made = at.empty(Object::tuple(count, channels, size.height, size.width), strides, dtype_);
  const MatrixView view =
      row_major(data_of(made), type(), count * size.height * size.width, channels);
  return {std::move(made), view};
}

std::optional<ConstVectorView> vector_of(std::optional<Tensor>& tensor) {
  if (!tensor) return std::nullopt;
  require(tensor->dims() == 1, "a weight or a bias has one dimension");
  return tensor->vector();
}

void check_factor(const Tensor& tensor) {
  require(tensor.dims() > 0 && (tensor.type() == DType::fp16 || tensor.type() == DType::bf16),
          "the input of a product has a dimension, and is float16 or bfloat16");
}

}  // namespace ridgeline::bindings
