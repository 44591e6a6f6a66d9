// The weight of RMSNorm, which has the type of x, is fp32, or is absent.
#pragma once

#include <optional>

#include "kernels/streaming/packs.cuh"

namespace ridgeline::rmsnorm {

using streaming::Pack;
using streaming::Share;
using streaming::Widened;

struct Weight {
  const void* data;  ///< Null means ones.
  bool wide;         ///< It is fp32.

  static Weight of(const std::optional<ConstVectorView>& view) {
    return view ? Weight{view->data, view->type == DType::fp32} : Weight{nullptr, false};
  }

  /// Requests the first 16 bytes of what goes with pack `k`. A kernel can do that early, and keep
  /// only these four registers.
  template <class T, bool Aligned>
  __device__ __forceinline__ Pack begin(const Share<T, Aligned>& share, int k) const {
    if (!Aligned || data == nullptr || !share.has(k)) return {};
    return __ldg(address<T>(share.column(k)));
  }

  /// The values. Past the end of the row they are finite.
  template <class T, bool Aligned>
  __device__ __forceinline__ Widened<T> finish(const Share<T, Aligned>& share, int k,
                                               Pack begun) const {
    Widened<T> values;
    if (data == nullptr) {
#pragma unroll
      for (float& value : values.items) value = 1;
    } else if (sizeof(T) == 4 || !wide) {
      if (!Aligned) begun = share.load({static_cast<const T*>(data), 1}, k);
      values = streaming::widened<T>(begun);
    } else if constexpr (Aligned && sizeof(T) == 2) {
      const auto low = streaming::widened<float>(begun);
      const auto high =
          streaming::widened<float>(share.has(k) ? __ldg(address<T>(share.column(k)) + 1) : Pack{});
      values = {low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]};
    } else {
#pragma unroll
      for (int j = 0; j < share.kSize; ++j) {
        values[j] = share.has(k, j) ? static_cast<const float*>(data)[share.column(k, j)] : 0;
      }
    }
    return values;
  }

  template <class T, bool Aligned>
  __device__ __forceinline__ Widened<T> load(const Share<T, Aligned>& share, int k) const {
    return finish(share, k, begin(share, k));
  }

 private:
  template <class T>
  __device__ const Pack* address(int column) const {
    const int bytes = column * (wide ? 4 : static_cast<int>(sizeof(T)));
    return reinterpret_cast<const Pack*>(static_cast<const char*>(data) + bytes);
  }
};

}  // namespace ridgeline::rmsnorm
