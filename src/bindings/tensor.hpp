// Tensors as the library's views, and new tensors for its results.
#pragma once

#include <initializer_list>
#include <optional>

#include "bindings/place.hpp"
#include "ridgeline/conv2d.hpp"

namespace ridgeline::bindings {

/// A new tensor without gaps. It has a row for each index of its leading dimensions.
struct Result {
  Object object;
  MatrixView view;

  [[nodiscard]] VectorView vector() const { return {view.data, view.type, view.rows * view.cols}; }
};

/// A dense tensor. Where its strides do not fit a view that is asked for, it becomes a copy.
class Tensor {
 public:
  explicit Tensor(Object object);

  [[nodiscard]] const Object& object() const { return object_; }
  [[nodiscard]] DType type() const { return view_.type; }
  [[nodiscard]] std::int64_t dims() const { return shape_.size(); }
  [[nodiscard]] std::int64_t size(std::int64_t dim) const { return shape_.item(dim).integer(); }
  [[nodiscard]] std::int64_t cols() const { return view_.cols; }
  [[nodiscard]] bool is_contiguous() const;
  [[nodiscard]] bool has_shape_of(const Tensor& other) const;
  [[nodiscard]] bool has_strides_of(const Tensor& other) const;
  [[nodiscard]] bool is_channels_last() const;
  /// Whether `matrix` needs no copy.
  [[nodiscard]] bool is_matrix() const { return is_matrix_; }

  /// With a row for each index of the leading dimensions.
  MatrixView matrix();
  /// All the elements.
  VectorView vector();
  NhwcView nhwc();
  /// One without gaps, as one row in the order of its memory.
  [[nodiscard]] MatrixView memory() const;

  /// The first `kept` of this one's sizes, and then `more`. The type is this one's, unless given.
  [[nodiscard]] Result new_result(const Place& at, std::int64_t kept,
                                  std::initializer_list<std::int64_t> more,
                                  const Object& dtype = {}) const;
  [[nodiscard]] Result new_alike(const Place& at) const { return new_result(at, dims(), {}); }
  [[nodiscard]] Result new_rows(const Place& at, std::int64_t width,
                                const Object& dtype = {}) const {
    return new_result(at, dims() - 1, {width}, dtype);
  }
  /// Of this one's type, and `channels_last`. Its view has a row for each pixel.
  [[nodiscard]] Result new_images(const Place& at, std::int64_t count, std::int64_t channels,
                                  Size2d size) const;

 private:
  Object object_;
  Object dtype_;
  Object shape_;
  Object strides_;
  MatrixView view_;
  bool is_matrix_ = true;
};

/// One that must have one dimension, as a weight or a bias.
std::optional<ConstVectorView> vector_of(std::optional<Tensor>& tensor);

/// Refuses what cannot be the 16-bit input of a product.
void check_factor(const Tensor& tensor);

}  // namespace ridgeline::bindings
