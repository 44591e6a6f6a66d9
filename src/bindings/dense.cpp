// The operations that need no preparation. Each takes its operator's arguments. Valid ones that
// Python must first adapt give None, which costs far less than an exception.
#include <array>

#include "bindings/entry.hpp"
#include "ridgeline/add.hpp"
#include "ridgeline/gemm.hpp"
#include "ridgeline/rms_norm.hpp"
#include "ridgeline/sum.hpp"

namespace ridgeline::bindings {
namespace {

using std::int64_t;
using Maybe = std::optional<Tensor>;

Object call_matmul(Tensor& x, Tensor& w) {
  check_factor(x);
  require(w.dims() == 2 && w.size(0) == x.cols(), "w has a row for each of x's columns");
  const Place at(x.object());
  const Result y = x.new_rows(at, w.cols());
  const auto [a, b] = std::array{x.matrix(), w.matrix()};
  unlocked([&] { gemm(a, b, y.view, {.stream = at.stream(), .backend = at.backend()}); });
  return y.object;
}

Object call_conv2d(Tensor& x, Tensor& w, Maybe& bias, const Object& geometry) {
  check_factor(x);
  const Place at(x.object());
  const Object numbers = Object::take(PySequence_Tuple(geometry.get()));
  const auto pair = [&](int first) {
    return Size2d{numbers.item(first).integer(), numbers.item(first + 1).integer()};
  };
  const Conv2dArgs args = {pair(0), pair(2), pair(4), at.stream(), vector_of(bias), at.backend()};
  const auto [images, filters] = std::array{x.nhwc(), w.nhwc()};
  const Size2d size = conv2d_output_size(images, filters, args);
  const Result y = x.new_images(at, images.count, filters.count, size);
  const NhwcView result = {y.view.data, x.type(),   images.count,
                           size.height, size.width, filters.count};
  unlocked([&] { conv2d(images, filters, result, args); });
  return y.object;
}

bool suits_norm(const Tensor& x, const Maybe& weight, double eps) {
  return x.dims() > 0 && eps >= 0 && eps <= 3e38 &&
         (!weight || weight->type() == x.type() || weight->type() == DType::fp32);
}

Object call_rms_norm(Tensor& x, Maybe& weight, double eps) {
  if (!suits_norm(x, weight, eps)) return Object::none();
  const Place at(x.object());
  const Result y = x.new_alike(at);
  const MatrixView rows = x.matrix();
  const auto factors = vector_of(weight);
  unlocked([&] {
    rms_norm(rows, factors, y.view, {static_cast<float>(eps), at.stream(), at.backend()});
  });
  return y.object;
}

Object call_add_rms_norm(Tensor& x, Tensor& residual, Maybe& weight, double eps) {
  if (!suits_norm(x, weight, eps) || !residual.has_shape_of(x)) return Object::none();
  const Place at(x.object());
  const auto [total, y] = std::array{x.new_alike(at), x.new_alike(at)};
  const auto [rows, more] = std::array{x.matrix(), residual.matrix()};
  const auto factors = vector_of(weight);
  unlocked([&] {
    add_rms_norm(rows, more, factors, total.view, y.view,
                 {static_cast<float>(eps), at.stream(), at.backend()});
  });
  return Object::tuple(total.object, y.object);
}

Object call_rms_norm_backward(Tensor& x, Maybe& weight, Tensor& dy, Maybe& dsum, float eps,
                              bool for_weight) {
  const Place at(x.object());
  const Result dx = x.new_alike(at);
  const Result dweight = for_weight && weight ? weight->new_alike(at) : x.new_result(at, 0, {0});
  const auto [rows, given] = std::array{x.matrix(), dy.matrix()};
  const auto factors = vector_of(weight);
  const Scratch scratch(
      at, for_weight ? rms_norm_backward_workspace_bytes(rows.rows, rows.cols, at.backend()) : 0);
  RmsNormBackwardArgs args = {eps, at.stream(), scratch.workspace(), {}, at.backend()};
  if (dsum) args.dsum = dsum->matrix();
  const auto wanted = for_weight ? std::optional(dweight.vector()) : std::nullopt;
  unlocked([&] { rms_norm_backward(rows, factors, given, dx.view, wanted, args); });
  return Object::tuple(dx.object, dweight.object);
}

Object call_sum(Tensor& x, bool by_rows, const Object& dtype) {
  const Place at(x.object());
  const Result sums = x.new_result(at, by_rows ? x.dims() - 1 : 0, {}, dtype);
  const MatrixView terms = !by_rows && x.is_contiguous() ? x.memory() : x.matrix();
  const Scratch scratch(at, sum_workspace_bytes(at.backend()));
  const SumArgs args = {at.stream(), scratch.workspace(), at.backend()};
  unlocked([&] { (by_rows ? sum_rows : sum)(terms, sums.vector(), args); });
  return sums.object;
}

void call_add_into(Tensor& x, Tensor& y, Tensor& out) {
  const Place at(x.object());
  const auto write = [&](const MatrixView& left, const MatrixView& right, const MatrixView& to) {
    unlocked([&] { add(left, right, to, {at.stream(), at.backend()}); });
  };
  if (out.has_strides_of(x) && out.has_strides_of(y) &&
      (out.is_contiguous() || out.is_channels_last())) {
    return write(x.memory(), y.memory(), out.memory());
  }
  if (out.is_matrix()) return write(x.matrix(), y.matrix(), out.matrix());
  const Result sums = out.new_alike(at);
  write(x.matrix(), y.matrix(), sums.view);
  out.object()["copy_"](sums.object);
}

/// The result is laid out as x is, if that has no gaps.
Object call_add(Tensor& x, Tensor& y) {
  if (!y.has_shape_of(x)) return Object::none();
  if (x.is_contiguous() && y.is_contiguous()) {
    const Place at(x.object());
    const Result z = x.new_alike(at);
    const MatrixView sums = row_major(z.view.data, x.type(), 1, z.vector().size);
    unlocked([&] { add(x.memory(), y.memory(), sums, {at.stream(), at.backend()}); });
    return z.object;
  }
  Tensor out(torch().empty_like(x.object()));
  call_add_into(x, y, out);
  return out.object();
}

}  // namespace

Entries dense_entries() {
  return {entry<call_matmul>("matmul"),
          entry<call_conv2d>("conv2d"),
          entry<call_rms_norm>("rms_norm"),
          entry<call_add_rms_norm>("add_rms_norm"),
          entry<call_rms_norm_backward>("rms_norm_backward"),
          entry<call_sum>("sum"),
          entry<call_add>("add"),
          entry<call_add_into>("add_into")};
}

}  // namespace ridgeline::bindings
