#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

#include "ridgeline/device.hpp"
#include "ridgeline/error.hpp"
#include "ridgeline/matrix.hpp"

namespace ridgeline {

namespace detail {
struct WeightsState;
}

namespace nvfp4 {

enum class ScaleLayout {
  row_major,  ///< As checkpoints store them.
  swizzled,   ///< As cuBLAS takes them: padded to, and shuffled within, tiles of 128 x 4.
};

/// An NVFP4 matrix that someone else owns. Element (i, j) is its E2M1 code, times the E4M3 scale of
/// its 16 neighbours in the row, times the global scale.
template <class Void>
struct BasicView {
  Void* codes = nullptr;   ///< rows * cols / 2 bytes, row by row. An even j is the low nibble.
  Void* scales = nullptr;  ///< `scale_bytes(rows, cols, scale_layout)` bytes.
  /// One number, in the same memory as the rest. Null means 1.
  std::conditional_t<std::is_const_v<Void>, const float, float>* global_scale = nullptr;
  std::int64_t rows = 0;
  std::int64_t cols = 0;  ///< A multiple of 16.
  ScaleLayout scale_layout = ScaleLayout::row_major;

  template <class To = const void>
  operator BasicView<const To>() const {
    return {codes, scales, global_scale, rows, cols, scale_layout};
  }
};

using View = BasicView<void>;
using ConstView = BasicView<const void>;

[[nodiscard]] std::size_t scale_bytes(std::int64_t rows, std::int64_t cols, ScaleLayout layout);

struct QuantizeArgs {
  Stream stream = nullptr;
  /// Read `*q.global_scale`, as from a calibration, and do not derive it from x.
  bool keep_global_scale = false;
  Backend backend = Backend::automatic;
};

/// Rounds x, which is fp16, bf16 or fp32, to the nearest codes. The global scale becomes
/// max |x| / (6 * 448), unless it is null or kept. Both back ends give the same bits.
///
/// This and all that follows queue their work as `gemm` does.
void quantize(const ConstMatrixView& x, const View& q, const QuantizeArgs& args = {});

struct DequantizeArgs {
  Stream stream = nullptr;
  Backend backend = Backend::automatic;
};

/// x = (code * scale) * global scale in fp32, rounded to x's type: fp16, bf16 or fp32.
void dequantize(const ConstView& q, const MatrixView& x, const DequantizeArgs& args = {});

struct WeightsOptions {
  Backend backend = Backend::automatic;
  /// Arrays on the GPU are read after the work that is queued on this stream.
  Stream stream = nullptr;
};

/// A layer's weights, with a row for each output, repacked for the products below.
///
/// They never change, so threads and streams may share them. They belong to the CUDA device that
/// was current when they were built. Keep a copy alive until the launches that use them are done.
class Weights {
 public:
  /// Copies w, which is in the host's memory or, for weights on the GPU, that GPU's.
  explicit Weights(const ConstView& w, const WeightsOptions& options = {});
  // A move copies, so that no weights are ever empty.
  Weights(const Weights&) = default;
  Weights& operator=(const Weights&) = default;

  [[nodiscard]] std::int64_t rows() const;
  [[nodiscard]] std::int64_t cols() const;
  [[nodiscard]] Backend backend() const;    ///< `cuda` or `cpu`.
  [[nodiscard]] std::size_t bytes() const;  ///< Memory that they hold on their back end.

  /// Scratch memory that a product with an NVFP4 x of `tokens` rows needs. A 16-bit x needs none.
  [[nodiscard]] std::size_t workspace_bytes(std::int64_t tokens) const;

 private:
  friend struct detail::Access;
  explicit Weights(std::shared_ptr<const detail::WeightsState> state);

  std::shared_ptr<const detail::WeightsState> state_;
};

struct ProductArgs {
  Stream stream = nullptr;
  Workspace workspace = {};  ///< For an NVFP4 x, at least `Weights::workspace_bytes(x.rows)`.
  /// Run the portable kernel even where another would be faster.
  bool force_portable = false;
};

/// y = x * transpose(w). The weights are decoded exactly, and the sums and the global scales are
/// fp32. It gives the same bits on every run.
///
/// x is NVFP4, or fp16 or bf16 with any strides that are not negative. y is fp16, bf16 or fp32, and
/// overlaps neither itself nor the inputs.
void linear(const ConstMatrixView& x, const Weights& w, const MatrixView& y,
            const ProductArgs& args = {});
void linear(const ConstView& x, const Weights& w, const MatrixView& y,
            const ProductArgs& args = {});

/// The dual product: y = silu(x * transpose(gate)) * (x * transpose(up)), element by element, with
/// nothing rounded below fp32 before y. The two weights have one shape. The rest is as in `linear`.
void swiglu(const ConstMatrixView& x, const Weights& gate, const Weights& up, const MatrixView& y,
            const ProductArgs& args = {});
void swiglu(const ConstView& x, const Weights& gate, const Weights& up, const MatrixView& y,
            const ProductArgs& args = {});

}  // namespace nvfp4
}  // namespace ridgeline
