// NVFP4. Packed weights are a tensor of bytes: their sheets, and then a tail with the global scale.
#include "bindings/entry.hpp"
#include "kernels/nvfp4/view.hpp"
#include "kernels/nvfp4/weights.hpp"

namespace ridgeline::bindings {
namespace {

using std::int64_t;
using Maybe = std::optional<Tensor>;

constexpr int64_t kTailBytes = 16;

/// Codes that are not aligned become a copy.
nvfp4::View view_of(Tensor& codes, Tensor& scales, const Tensor& global_scale) {
  if (!is_aligned(codes.vector().data, 8)) codes = Tensor(codes.object()["clone"]());
  const MatrixView bytes = codes.matrix();
  return {bytes.data, scales.vector().data, static_cast<float*>(global_scale.memory().data),
          bytes.rows, 2 * bytes.cols};
}

int64_t sheet_bytes(int64_t rows, int64_t cols) {
  return fp4::packed_shape(rows, cols).sheet_count() * int64_t{sizeof(fp4::Sheet)};
}

fp4::Sheet* sheets_of(const Tensor& packed, int64_t rows, int64_t cols) {
  const MatrixView bytes = packed.memory();
  require(packed.is_contiguous() && bytes.cols == sheet_bytes(rows, cols) + kTailBytes &&
              is_aligned(bytes.data, alignof(fp4::Sheet)),
          "the packed weights are not those of a ", rows, " x ", cols, " matrix");
  return static_cast<fp4::Sheet*>(bytes.data);
}

void call_quantize(Tensor& x, Tensor& codes, Tensor& scales, const Tensor& global_scale,
                   bool keep_global_scale) {
  const Place at(x.object());
  const MatrixView values = x.matrix();
  const nvfp4::View q = view_of(codes, scales, global_scale);
  unlocked([&] { nvfp4::quantize(values, q, {at.stream(), keep_global_scale, at.backend()}); });
}

Object call_dequantize(Tensor& codes, Tensor& scales, const Tensor& global_scale,
                       const Object& dtype) {
  const Place at(codes.object());
  const Result x = codes.new_rows(at, 2 * codes.cols(), dtype);
  const nvfp4::View q = view_of(codes, scales, global_scale);
  unlocked([&] { nvfp4::dequantize(q, x.view, {at.stream(), at.backend()}); });
  return x.object;
}

void call_pack(Tensor& codes, Tensor& scales, const Tensor& global_scale, const Tensor& packed) {
  const Place at(codes.object());
  const nvfp4::View w = view_of(codes, scales, global_scale);
  fp4::check_operand(w, "w", at.site(), {}, "");
  fp4::Sheet* const sheets = sheets_of(packed, w.rows, w.cols);
  unlocked([&] { fp4::pack_sheets(w, sheets, at.site()); });
}

/// On the host.
void call_unpack(Tensor& codes, Tensor& scales, const Tensor& global_scale, const Tensor& packed) {
  const nvfp4::View w = view_of(codes, scales, global_scale);
  const fp4::Sheet* const sheets = sheets_of(packed, w.rows, w.cols);
  unlocked([&] { fp4::unpack_sheets(sheets, w); });
}

/// With scales, x is their codes. With `up`, w is the gate.
Object call_product(Tensor& x, Maybe& scales, const Maybe& global_scale, const Tensor& w,
                    const Maybe& up, int64_t outputs, const Object& dtype) {
  const Place at(x.object());
  const auto multiply = [&](const auto& input, std::size_t scratch_bytes) {
    const auto borrow = [&](const Tensor& packed) {
      const fp4::Sheet* const sheets = sheets_of(packed, outputs, input.cols);
      const auto* const tail =
          reinterpret_cast<const std::byte*>(sheets) + sheet_bytes(outputs, input.cols);
      return fp4::Packed::borrow(at.backend(), outputs, input.cols, sheets,
                                 reinterpret_cast<const float*>(tail));
    };
    const auto first = borrow(w);
    const auto second = up ? std::optional(borrow(*up)) : std::nullopt;
    const Result y = x.new_rows(at, outputs, dtype);
    const Scratch scratch(at, scratch_bytes);
    const nvfp4::ProductArgs args = {at.stream(), scratch.workspace()};
    unlocked([&] {
      if (!second) return nvfp4::linear(input, first, y.view, args);
      nvfp4::swiglu(input, first, *second, y.view, args);
    });
    return y.object;
  };
  if (!scales || !global_scale) {
    check_factor(x);
    return multiply(ConstMatrixView(x.matrix()), 0);
  }
  const nvfp4::ConstView codes = view_of(x, *scales, *global_scale);
  // The GPU first decodes x to float16.
  return multiply(codes, at.backend() == Backend::cuda ? 2 * codes.rows * codes.cols : 0);
}

}  // namespace

Entries nvfp4_entries() {
  return {entry<call_quantize>("nvfp4_quantize"), entry<call_dequantize>("nvfp4_dequantize"),
          entry<call_pack>("nvfp4_pack"), entry<call_unpack>("nvfp4_unpack"),
          entry<call_product>("nvfp4_product")};
}

}  // namespace ridgeline::bindings
