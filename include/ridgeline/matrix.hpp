#pragma once

#include <cstdint>
#include <string>

#include "ridgeline/error.hpp"

namespace ridgeline {

/// 0 is no type, so that a view whose type was left out is refused.
enum class DType { fp16 = 1, bf16, fp32, fp64 };

/// A dense matrix that someone else owns. Element (i, j) is `i * row_stride + j * col_stride`
/// elements past `data`. Every field must be given; `row_major` and `col_major` do that.
template <class Void>
struct BasicMatrixView {
  Void* data = nullptr;
  DType type = {};
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t row_stride = -1;
  std::int64_t col_stride = -1;

  /// The same memory, read as the transpose.
  [[nodiscard]] BasicMatrixView transposed() const {
    return {data, type, cols, rows, col_stride, row_stride};
  }

  /// Any view can be passed where a read-only one is wanted.
  template <class To = const void>
  operator BasicMatrixView<const To>() const {
    return {data, type, rows, cols, row_stride, col_stride};
  }
};

using MatrixView = BasicMatrixView<void>;
using ConstMatrixView = BasicMatrixView<const void>;

/// `size` neighbouring elements that someone else owns. Every field must be given.
template <class Void>
struct BasicVectorView {
  Void* data = nullptr;
  DType type = {};
  std::int64_t size = 0;

  template <class To = const void>
  operator BasicVectorView<const To>() const {
    return {data, type, size};
  }
};

using VectorView = BasicVectorView<void>;
using ConstVectorView = BasicVectorView<const void>;

/// Nothing in here is for callers, and any release may change it.
namespace detail {

struct Access;

inline std::int64_t pitch(std::int64_t leading, std::int64_t length) {
  if (leading == 0) return length;
  if (leading >= length) return leading;
  throw Error(ErrorCode::invalid_argument, "leading is " + std::to_string(leading) +
                                               ", less than the " + std::to_string(length) +
                                               " elements that it must span");
}

}  // namespace detail

/// Rows start `leading` elements apart; 0 means that they are packed.
inline MatrixView row_major(void* data, DType type, std::int64_t rows, std::int64_t cols,
                            std::int64_t leading = 0) {
  return {data, type, rows, cols, detail::pitch(leading, cols), 1};
}
inline ConstMatrixView row_major(const void* data, DType type, std::int64_t rows, std::int64_t cols,
                                 std::int64_t leading = 0) {
  return {data, type, rows, cols, detail::pitch(leading, cols), 1};
}

/// Columns start `leading` elements apart; 0 means that they are packed.
inline MatrixView col_major(void* data, DType type, std::int64_t rows, std::int64_t cols,
                            std::int64_t leading = 0) {
  return {data, type, rows, cols, 1, detail::pitch(leading, rows)};
}
inline ConstMatrixView col_major(const void* data, DType type, std::int64_t rows, std::int64_t cols,
                                 std::int64_t leading = 0) {
  return {data, type, rows, cols, 1, detail::pitch(leading, rows)};
}

}  // namespace ridgeline
