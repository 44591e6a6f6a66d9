// Block-sparse products. A plan holds no values, so that one serves every tensor with its pattern,
// and making one touches no stream.
#include <array>
#include <memory>
#include <variant>

#include "bindings/entry.hpp"
#include "kernels/spmm/plan.hpp"
#include "ridgeline/sddmm.hpp"

namespace ridgeline::bindings {
namespace {

/// What Python owns through a pointer, and gives to `release`.
using Held = std::variant<bsr::Plan, SddmmPlan, gpu::Buffer>;

using std::int64_t;
using Maybe = std::optional<Tensor>;

/// From (rows, cols, height, width, blocks, crow's address, col's). Those are int32, on the host.
BsrView pattern_of(const Object& numbers) {
  const auto at = [&](int index) { return numbers.item(index).integer(); };
  return {at(0),
          at(1),
          static_cast<int>(at(2)),
          static_cast<int>(at(3)),
          at(4),
          argument_as<const void*>(numbers.item(5).get()),
          argument_as<const void*>(numbers.item(6).get()),
          IndexType::int32,
          nullptr,
          DType::fp32};
}

/// Made on the device of `x`. `describe` gives what Python gets with the pointer.
template <class Make, class Describe>
Object hold(const Object& x, const Make& make, const Describe& describe) {
  const Place at(x);
  const OutsideCapture outside(at);
  std::unique_ptr<Held> held;
  unlocked([&] { held = std::make_unique<Held>(make(at.backend())); });
  Object described = describe(held.get());
  std::ignore = held.release();
  return described;
}

/// For x's type. It returns the plan, the bytes of its packed values, and its `unpacked_tokens`.
Object call_spmm_plan(const Tensor& x, const Object& numbers, bool transpose) {
  check_factor(x);
  const BsrView pattern = pattern_of(numbers);
  const auto make = [&](Backend backend) {
    return bsr::Plan(pattern, {.backend = backend, .type = x.type(), .transpose = transpose},
                     bsr::Plan::Holder::caller);
  };
  return hold(x.object(), make, [](const Held* held) {
    const auto& plan = std::get<bsr::Plan>(*held);
    return Object::tuple(held, static_cast<int64_t>(plan.piece_bytes()), plan.unpacked_tokens());
  });
}

void call_spmm_pack(const Held* plan, Tensor& values, std::uint16_t* pieces) {
  const Place at(values.object());
  const VectorView blocks = values.vector();
  unlocked([&] { std::get<bsr::Plan>(*plan).set_values(blocks, at.stream(), pieces); });
}

/// With `values`, it first packs them into `pieces`. If that is null, it reads them as they are, or
/// else packs them into scratch memory.
Object call_spmm(const Held* held, std::uint16_t* pieces, Maybe& values, Tensor& x, Maybe& bias,
                 int64_t outputs, bool linear) {
  check_factor(x);
  require(linear || x.dims() == 2, "x is a matrix");
  const auto& plan = std::get<bsr::Plan>(*held);
  const Place at(x.object());
  const Result y = linear ? x.new_rows(at, outputs) : x.new_result(at, 0, {outputs, x.cols()});
  const MatrixView b = linear ? x.matrix().transposed() : x.matrix();
  const VectorView blocks = values ? values->vector() : VectorView{};
  const bool packed = pieces != nullptr || !plan.takes_unpacked(blocks, b);
  if (!packed) pieces = static_cast<std::uint16_t*>(blocks.data);
  const std::size_t own = pieces == nullptr ? plan.piece_bytes() : 0;
  const Scratch scratch(at, own + plan.workspace_bytes());
  auto* const memory = static_cast<std::byte*>(scratch.workspace().data);
  if (pieces == nullptr) pieces = reinterpret_cast<std::uint16_t*>(memory);
  const SpmmArgs args = {.stream = at.stream(),
                         .workspace = {memory + own, plan.workspace_bytes()},
                         .bias = vector_of(bias)};
  unlocked([&] {
    if (values && packed) plan.set_values(blocks, at.stream(), pieces);
    bsr::check_and_multiply(plan, {pieces, packed}, b, linear ? y.view.transposed() : y.view, args);
  });
  return y.object;
}

Object call_sddmm_plan(const Object& x, const Object& numbers) {
  const BsrView pattern = pattern_of(numbers);
  const auto make = [&](Backend backend) { return SddmmPlan(pattern, {.backend = backend}); };
  return hold(x, make, [](const Held* held) { return Object::of(held); });
}

Object call_sddmm(const Held* plan, Tensor& x, Tensor& y, const Object& shape,
                  const Object& dtype) {
  const Place at(x.object());
  const auto size = [&](int dim) { return shape.item(dim).integer(); };
  const Result values = x.new_result(at, 0, {size(0), size(1), size(2)}, dtype);
  const auto [left, right] = std::array{x.matrix(), y.matrix()};
  unlocked([&] {
    sddmm(std::get<SddmmPlan>(*plan), left, right, values.vector(), {.stream = at.stream()});
  });
  return values.object;
}

/// On x's GPU. It returns the buffer, and its address.
Object call_allocate(const Object& x, std::size_t bytes) {
  const auto make = [&](Backend) { return gpu::Buffer(bytes); };
  return hold(x, make, [](const Held* held) {
    return Object::tuple(held, std::get<gpu::Buffer>(*held).data());
  });
}

void call_release(const Held* held) {
  unlocked([&] { delete held; });
}

/// The nanoseconds of a linear layer on an H100, which need not be there.
int64_t call_predict(const Object& numbers, int64_t tokens) {
  const BsrView pattern = pattern_of(numbers);
  const gpu::DeviceInfo h100 = {0, "H100", 90, 132, 50 << 20};
  const int64_t rows = pattern.rows;
  const int64_t cols = pattern.cols;
  const bsr::Source source(pattern);
  const bsr::Layout layout = bsr::lay_out(bsr::choose_pattern(source, {}, h100), rows, cols);
  const auto candidates = bsr::candidates_for(layout, rows, h100, false, [](const bsr::Bands&) {});
  const ConstMatrixView x = {nullptr, DType::bf16, cols, tokens, 1, cols};
  return static_cast<int64_t>(1000 * bsr::fastest(candidates, x, h100).microseconds);
}

}  // namespace

Entries sparse_entries() {
  return {entry<call_spmm_plan>("spmm_plan"), entry<call_spmm_pack>("spmm_pack"),
          entry<call_spmm>("spmm"),           entry<call_sddmm_plan>("sddmm_plan"),
          entry<call_sddmm>("sddmm"),         entry<call_allocate>("allocate"),
          entry<call_release>("release"),     entry<call_predict>("predict")};
}

}  // namespace ridgeline::bindings
