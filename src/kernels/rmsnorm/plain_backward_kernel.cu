// The backward pass of the usual call: rows of whole packs, and a weight of their type or none,
// which stays in registers. An SM has little time to spare between its rows, and this takes half
// the instructions of the general kernel. backward.cuh has the scheme.
#include "kernels/rmsnorm/backward.cuh"
#include "kernels/rmsnorm/plain.cuh"

namespace ridgeline::rmsnorm {
namespace {

using namespace streaming;

struct Parameters {
  const Pack* x;
  const Pack* dy;
  const Pack* weight;
  int x_stride;
  int dy_stride;
  int rows;
  int packs;
  int cluster_shift;
  int dx_stride;
  Pack* dx;
  const Pack* dsum;
  int dsum_stride;
  float eps;
  float inverse_cols;
  float* partial_rows;  ///< Null if dweight is not wanted.
  Pack* dweight;        ///< Null unless one cluster has every row, and finishes it.
};

/// Writes pack `k` of the part of dweight that cluster `number` has added up.
template <class T>
__device__ __forceinline__ void store_part(const Parameters& p, PlainShare columns, int number,
                                           int k, const Widened<T>& part) {
  if (!columns.has(k)) return;
  if (p.dweight != nullptr) return columns.store(p.dweight, 0, 0, k, rounded<T>(part));
  auto* const parts = reinterpret_cast<Widened<T>*>(p.partial_rows);
  store_floats(columns.at(parts, p.packs, number, k)->items, part);
}

template <class T, int Packs, bool Fused>
__global__ __launch_bounds__(kBackwardThreads, kCtasPerSm<Packs, true>) void rmsnorm_backward_plain(
    const Parameters p) {
  __shared__ TeamSum<Pair>::Storage storage;
  const int cluster = 1 << p.cluster_shift;
  const int first = (blockIdx.x & (cluster - 1)) * blockDim.x * Packs + threadIdx.x;
  const int number = blockIdx.x >> p.cluster_shift;
  const int step = (gridDim.x >> p.cluster_shift) * blockDim.y;
  const PlainShare columns = {first, p.packs};
  Pack weight[Packs];
#pragma unroll
  for (int k = 0; k < Packs; ++k) weight[k] = columns.load_weight<T>(p.weight, k);
  let_finish_start();
  TeamSum<Pair> team_sum(storage, blockDim.x, threadIdx.y, cluster);
  const Parts<T, Packs> parts;

#pragma unroll 1
  for (int top = number * blockDim.y; top < p.rows; top += step) {
    const int row = top + threadIdx.y;
    const PlainShare share = {first, row < p.rows ? p.packs : 0};
    Pack x[Packs];
    Pack dy[Packs];
    Pack dsum[Packs];
#pragma unroll
    for (int k = 0; k < Packs; ++k) {
      x[k] = share.load(p.x, p.x_stride, row, k);
      dy[k] = share.load(p.dy, p.dy_stride, row, k);
      if (Fused) dsum[k] = share.load(p.dsum, p.dsum_stride, row, k);
    }
    // Were the weight the same in each turn, the compiler would wait to widen it before the loop.
    const auto weight_of = [&](int k) {
      return widened<T>(sizeof(T) == 2 ? after(top, weight[k]) : weight[k]);
    };
    Pair moments = {0, 0};
#pragma unroll
    for (int k = 0; k < Packs; ++k) moments = moments + moments_of<T>(x[k], dy[k], weight_of(k));
    const Factors factors(team_sum(moments), p.inverse_cols, p.eps);
    if (row >= p.rows) continue;  // With an eps of 0, its scale is infinite.
#pragma unroll
    for (int k = 0; k < Packs; ++k) {
      Widened<T> dweight = parts.get(k);
      const Widened<T> more = Fused ? widened<T>(dsum[k]) : Widened<T>{};
      const Widened<T> dx = gradient_of<T>(x[k], dy[k], weight_of(k), more, factors, dweight);
      share.store(p.dx, p.dx_stride, row, k, rounded<T>(dx));
      parts.put(k, dweight);
    }
  }
  if (p.partial_rows == nullptr) return;
  parts.for_each_total(
      [&](int k, const Widened<T>& total) { store_part<T>(p, columns, number, k, total); });
}

/// For so few rows that each has a CTA. That needs no loop, and no parts in shared memory, whose
/// instructions a short call would wait for.
template <class T, bool Fused>
__global__ __launch_bounds__(kPlainThreads) void rmsnorm_backward_brief(const Parameters p) {
  constexpr int kPacks = 2;
  const int row = blockIdx.x;
  const PlainShare share = {static_cast<int>(threadIdx.x), p.packs};
  Pack x[kPacks];
  Pack dy[kPacks];
  Pack weight[kPacks];
  Pack dsum[kPacks];
#pragma unroll
  for (int k = 0; k < kPacks; ++k) {
    x[k] = share.load(p.x, p.x_stride, row, k);
    dy[k] = share.load(p.dy, p.dy_stride, row, k);
    weight[k] = share.load_weight<T>(p.weight, k);
    if (Fused) dsum[k] = share.load(p.dsum, p.dsum_stride, row, k);
  }
  let_finish_start();
  const Pair moments = moments_of<T>(x[0], dy[0], widened<T>(weight[0])) +
                       moments_of<T>(x[1], dy[1], widened<T>(weight[1]));
  const Factors factors(sum_over_cta(moments), p.inverse_cols, p.eps);
#pragma unroll
  for (int k = 0; k < kPacks; ++k) {
    Widened<T> dweight = {};
    const Widened<T> more = Fused ? widened<T>(dsum[k]) : Widened<T>{};
    const Widened<T> dx =
        gradient_of<T>(x[k], dy[k], widened<T>(weight[k]), more, factors, dweight);
    share.store(p.dx, p.dx_stride, row, k, rounded<T>(dx));
    if (p.partial_rows != nullptr) store_part<T>(p, share, row, k, dweight);
  }
}

template <class T, bool Fused>
auto kernel_of(const Spread& spread) {
  if (spread.method == Spread::Method::brief) return rmsnorm_backward_brief<T, Fused>;
  return spread.packs == 2 ? rmsnorm_backward_plain<T, 2, Fused>
                           : rmsnorm_backward_plain<T, 4, Fused>;
}

}  // namespace

void launch_plain(const Backward& call, const Spread& spread, const gpu::DeviceInfo& device) {
  const auto& [x, weight, dy, dx, dweight, args] = call;
  const ConstMatrixView dsum = args.dsum.value_or(ConstMatrixView{});
  Parameters parameters = {
      .x = static_cast<const Pack*>(x.data),
      .dy = static_cast<const Pack*>(dy.data),
      .weight = packs_of(weight),
      .x_stride = packs_in(x.row_stride, x.type),
      .dy_stride = packs_in(dy.row_stride, x.type),
      .rows = static_cast<int>(x.rows),
      .packs = packs_in(x.cols, x.type),
      .cluster_shift = std::countr_zero<unsigned>(spread.cluster),
      .dx_stride = packs_in(dx.row_stride, x.type),
      .dx = static_cast<Pack*>(dx.data),
      .dsum = static_cast<const Pack*>(dsum.data),
      .dsum_stride = packs_in(dsum.row_stride, x.type),
      .eps = args.eps,
      .inverse_cols = 1.0F / static_cast<float>(x.cols),
      .partial_rows = dweight ? static_cast<float*>(args.workspace.data) : nullptr,
      .dweight = nullptr};
  const bool fused = args.dsum.has_value();
  const void* const kernel = kernel_for(x.type, [&]<class T>(T) {
    return reinterpret_cast<const void*>(fused ? kernel_of<T, true>(spread)
                                               : kernel_of<T, false>(spread));
  });
  const BackwardLaunch launch(kernel, &parameters, call, spread, device);
  const bool finishes = launch.clusters() == 1 && dweight && dweight->type == x.type &&
                        is_aligned(dweight->data, kPackBytes);
  if (finishes) parameters.dweight = static_cast<Pack*>(dweight->data);
  launch.queue_rows();
  if (!finishes) launch.queue_finish();
}

}  // namespace ridgeline::rmsnorm
