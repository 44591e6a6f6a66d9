// Conversions to and from NVFP4, bit for bit.
#include <cfloat>
#include <cmath>

#include "core/dtype.hpp"
#include "nvfp4/model.hpp"
#include "refusal.hpp"
#include "routes/fixture.hpp"

namespace ridgeline::test {
namespace {

constexpr std::array kScaleLayouts = {ScaleLayout::row_major, ScaleLayout::swizzled};

/// Where `quantize` gets its global scale.
struct Global {
  bool derived = true;
  std::optional<float> kept = std::nullopt;
};

constexpr Global kNone = {false};

std::string text_of(const Dense& x, ScaleLayout layout) {
  const MatrixView& shape = x.shape();
  return text(shape.rows, " x ", shape.cols, " ", name_of(shape.type), ", strides ",
              shape.row_stride, " and ", shape.col_stride,
              layout == ScaleLayout::swizzled ? ", swizzled" : "");
}

class Quantize : public OnBackend {
 protected:
  void quantizes(Dense x, Global global = {}, ScaleLayout layout = ScaleLayout::row_major) {
    const Grid<float> values = values_of(x);
    const Quantized right =
        quantized(values, global.derived ? derived_global_scale(values) : global.kept);
    Quantized rubbish = random_quantized(random, values.rows, values.cols);
    rubbish.global_scale = global.derived ? 1e30F : global.kept;
    Stored got(rubbish, layout, backend, 8);
    nvfp4::quantize(placed(x, backend), got.view,
                    {.keep_global_scale = global.kept.has_value(), .backend = backend});
    EXPECT_EQ(got.difference_from({right, layout, Backend::cpu, 8, 0}), "") << text_of(x, layout);
  }

  void dequantizes(const Quantized& q, DType type, Layout x_layout = Layout::rows,
                   ScaleLayout layout = ScaleLayout::row_major) {
    const Stored stored(q, layout, backend, 8);
    const Expected right = q.dequantized();
    Dense x(type, right.rows, right.cols, x_layout, poison, true);
    nvfp4::dequantize(stored.view, placed(x, backend), {.backend = backend});
    x.fetch();
    EXPECT_EQ(fault_in(x, right), "") << text_of(x, layout);
    const Grid<char> lost_sign(right.rows, right.cols, [&](auto row, auto col) {
      const double got = x.at(row, col);
      return got == 0 && std::signbit(got) != std::signbit(right.at(row, col).value);
    });
    EXPECT_EQ(std::ranges::count(lost_sign.items, 1), 0) << "zeros of " << text_of(x, layout);
  }

  /// Blocks of very different sizes.
  Dense::Values uneven() {
    return [sizes = noise(random, 4), values = noise(random)](std::int64_t row, std::int64_t col) {
      return values(row, col) * std::exp2(sizes(row, col / 16) - 6);
    };
  }
};

/// A row for each value: the value, its two neighbours and their negatives, then `rest`.
Dense around(const std::vector<float>& values, float rest) {
  return {DType::fp32, std::ssize(values) * 6, 16, Layout::rows, [&](auto row, auto col) {
            const float value = values[row / 6];
            const float near = std::nextafter(value, std::array{value, 0.0F, FLT_MAX}.at(row % 3));
            return col != row % 16 ? rest : row % 6 < 3 ? near : -near;
          }};
}

TEST_P(Quantize, EveryTypeAndLayout) {
  for (const DType type : kResultTypes) {
    for (const Layout layout : kInputLayouts) {
      for (const ScaleLayout scales : kScaleLayouts) {
        quantizes({type, 37, 80, layout, uneven()}, {}, scales);
      }
    }
  }
}

TEST_P(Quantize, CodesTieToEven) {
  std::vector<float> ties(7);
  for (int code = 0; code < 7; ++code) ties[code] = (e2m1(code) + e2m1(code + 1)) / 2;
  quantizes(around(ties, 6), kNone);
}

TEST_P(Quantize, ScalesTieToEven) {
  std::vector<float> largest;
  for (int byte = 0; byte < 126; ++byte) {
    largest.insert(largest.end(), {6 * e4m3(byte), 3 * (e4m3(byte) + e4m3(byte + 1))});
  }
  quantizes(around(largest, 0), kNone);
}

TEST_P(Quantize, Saturates) {
  const std::vector<float> large = {6 * 448, 6 * 464, 6 * 480, 1e6F, FLT_MAX};
  quantizes(around(large, 1000), kNone);
  quantizes(around(large, 1000), {false, 1e-30F});
  quantizes(around(large, 1e36F));
}

TEST_P(Quantize, TinyAndZeroBlocks) {
  const std::vector<float> tiny = {0, FLT_TRUE_MIN, FLT_MIN, 1e-36F, 1e-6F, 0x1p-11F, 0x1p-10F};
  quantizes(around(tiny, 0), kNone);
  quantizes(around(tiny, -0.0F));
  quantizes(around({1e-36F, 1e-38F}, 1e-40F));
  quantizes({DType::fp16, 3, 32, Layout::rows, [](auto, auto) { return 0.0; }});
  quantizes({DType::fp16, 3, 32, Layout::rows, noise(random, 1e-6)});
}

TEST_P(Quantize, NanAndInfinitySpoilOnlyTheirBlock) {
  const auto values = [rest = uneven()](std::int64_t row, std::int64_t col) {
    if (col != 21 || row % 2 == 0) return rest(row, col);
    return row == 1 ? double{NAN} : -double{INFINITY};
  };
  for (const DType type : kResultTypes) quantizes({type, 5, 64, Layout::rows, values});
}

TEST_P(Quantize, KeepsAGlobalScale) {
  for (const float kept : {0.37F, 1e-4F, 3e38F, 0.0F, -1.0F, INFINITY, NAN}) {
    quantizes({DType::bf16, 9, 48, Layout::rows, uneven()}, {false, kept});
  }
}

TEST_P(Quantize, FindsTheLargestValueAnywhere) {
  for (const std::int64_t at : {0, 77777, 300 * 528 - 1}) {
    quantizes({DType::fp16, 300, 528, Layout::rows, [at, rest = noise(random)](auto row, auto col) {
                 return row * 528 + col == at ? -999 : rest(row, col);
               }});
  }
}

TEST_P(Quantize, EmptyMatrices) {
  for (const ScaleLayout layout : kScaleLayouts) {
    quantizes({DType::fp16, 0, 32, Layout::rows, poison}, {}, layout);
    quantizes({DType::fp16, 5, 0, Layout::rows, poison}, {}, layout);
    dequantizes(random_quantized(random, 0, 32), DType::fp16, Layout::rows, layout);
  }
}

TEST_P(Quantize, DequantizesEveryCodeAndScale) {
  Quantized q = every_code_and_scale(48);
  for (const auto global : {std::optional<float>(), {0.0123F}, {77.7F}, {1e-38F}}) {
    q.global_scale = global;
    for (const DType type : kResultTypes) {
      for (const Layout layout : kOutputLayouts) dequantizes(q, type, layout);
    }
  }
}

TEST_P(Quantize, RandomMatrices) {
  for (int round = 0; round < rounds(); ++round) {
    const DType type = any_of(random, kResultTypes);
    const ScaleLayout scales = any_of(random, kScaleLayouts);
    Dense x(type, random_size(300), std::int64_t{16} * between(random, 1, 20),
            any_of(random, kInputLayouts), uneven());
    dequantizes(quantized(values_of(x), 0.01F), type, any_of(random, kOutputLayouts), scales);
    quantizes(std::move(x), any_of(random, std::array{Global{}, kNone, Global{false, 0.003F}}),
              scales);
  }
}

INSTANTIATE_TEST_SUITE_P(, Quantize, kBackends, backend_name);

struct QuantizeArguments {
  alignas(16) std::array<float, 256> memory{};
  MatrixView x = row_major(memory.data(), DType::fp32, 2, 32);
  nvfp4::View q = {&memory[128], &memory[160], &memory[192], 2, 32};
  Backend backend = Backend::cpu;

  void call() const {
    nvfp4::quantize(x, q, {.backend = backend});
    nvfp4::dequantize(q, x, {.backend = backend});
  }
};

TEST(QuantizeArguments, AreRefusedByName) {
  expect_refusals<QuantizeArguments>({
      {"x.type is fp64", [](auto& c) { c.x.type = DType::fp64; }},
      {"x.data is null", [](auto& c) { c.x.data = nullptr; }},
      {"x is 2 x 16, but q is 2 x 32", [](auto& c) { c.x.cols = 16; }},
      {"x overlaps itself", [](auto& c) { c.x.row_stride = 0; }},
      {"q.cols is 8", [](auto& c) { c.x.cols = c.q.cols = 8; }},
      {"q.scales is null", [](auto& c) { c.q.scales = nullptr; }},
      {"q.codes is not aligned to 8 bytes", [](auto& c) { c.q.codes = &c.memory[129]; }},
      {"x overlaps q.codes", [](auto& c) { c.q.codes = &c.memory[62]; }},
      {"x overlaps q.global_scale", [](auto& c) { c.q.global_scale = &c.memory[63]; }},
      {"q.codes overlaps q.scales", [](auto& c) { c.q.scales = &c.memory[135]; }},
      {"q.global_scale overlaps", [](auto& c) { c.q.global_scale = &c.memory[160]; }},
      {"args.backend is 3", [](auto& c) { c.backend = static_cast<Backend>(3); }},
  });
}

TEST(QuantizeArguments, ScaleBytesCountThePadding) {
  EXPECT_EQ(nvfp4::scale_bytes(129, 80, ScaleLayout::row_major), 129 * 5);
  EXPECT_EQ(nvfp4::scale_bytes(129, 80, ScaleLayout::swizzled), 256 * 8);
  EXPECT_THAT([] { return nvfp4::scale_bytes(1, 17, ScaleLayout::row_major); },
              refuses("cols is 17"));
}

}  // namespace
}  // namespace ridgeline::test
