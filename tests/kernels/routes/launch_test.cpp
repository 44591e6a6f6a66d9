// How a dense operation's launch behaves on the GPU: streams, graphs, threads and devices.
#include <future>
#include <memory>
#include <utility>

#include "conv2d/trial.hpp"
#include "cuda_calls.hpp"
#include "gemm/trial.hpp"
#include "nvfp4/trial.hpp"
#include "refusal.hpp"
#include "routes/fixture.hpp"
#include "streaming/trial.hpp"

namespace ridgeline::test {
namespace {

struct Launchable {
  const char* name;
  std::unique_ptr<Trial> (*make)(Random&);
};

template <class Kind, class Call>
std::unique_ptr<Trial> on_gpu(Random& random, const Call& call) {
  return std::make_unique<Kind>(Backend::cuda, random, call);
}

std::unique_ptr<Trial> new_gemm(Random& random) {
  return on_gpu<GemmTrial, GemmCall>(
      random, {.m = 700, .n = 900, .k = 520, .a = Layout::packed_rows, .bias = DType::fp16});
}

std::unique_ptr<Trial> new_conv2d(Random& random) {
  return on_gpu<ConvTrial, ConvCall>(random, {.count = 30, .filters = 136, .bias = DType::fp16});
}

std::unique_ptr<Trial> new_linear(Random& random) {
  return on_gpu<Fp4Trial, Fp4Call>(
      random, {.tokens = 24, .outputs = 3000, .depth = 1040, .x = Layout::packed_rows});
}

std::unique_ptr<Trial> new_swiglu(Random& random) {
  return on_gpu<Fp4Trial, Fp4Call>(
      random, {.tokens = 300, .outputs = 2000, .depth = 656, .dual = true, .type = kNvfp4});
}

template <NormOutput Checked, int Rows, int Cols>
std::unique_ptr<Trial> new_norm(Random& random) {
  return std::make_unique<NormTrial>(Backend::cuda, random,
                                     StreamingCall{.rows = Rows, .cols = Cols}, Checked);
}

template <bool ByRows>
std::unique_ptr<Trial> new_sum(Random& random) {
  return std::make_unique<SumTrial>(Backend::cuda, random,
                                    StreamingCall{.rows = 3, .cols = 1000003}, ByRows);
}

std::unique_ptr<Trial> new_add(Random& random) {
  return on_gpu<AddTrial, StreamingCall>(random, {.rows = 300, .cols = 1001});
}

class DenseLaunch : public OnGpu, public testing::WithParamInterface<Launchable> {
 protected:
  std::unique_ptr<Trial> new_trial() { return GetParam().make(random); }

  /// `attempt` finds the outcome reset, and with a stream of its own.
  void for_each_launch(const Trial& trial,
                       const std::function<std::string(const Route&, Outcome&)>& attempt) {
    const OwnedStream stream = new_stream();
    Outcome outcome(trial);
    outcome.to.stream = stream.get();
    for_each_route(trial.description, trial.routes(outcome.to), [&](const Route& route) {
      outcome.reset();
      return attempt(route, outcome);
    });
  }
};

TEST_P(DenseLaunch, IsCapturedInAGraphAndReplayed) {
  const auto trial = new_trial();
  for_each_launch(*trial, [&](const Route& route, Outcome& outcome) -> std::string {
    const Graph graph = captured(outcome.to.stream, [&] { trial->run(&route, outcome.to); });
    if (!outcome.is_untouched()) return "the launch ran outside the graph";
    std::string fault;
    for (int round = 0; round < 2 && fault.empty(); ++round) {
      outcome.reset();
      ok(cudaGraphLaunch(graph.get(), outcome.to.stream));
      fault = outcome.fault();
    }
    return fault;
  });
}

TEST_P(DenseLaunch, ManyShortLaunchesGiveTheSameBits) {
  const auto trial = new_trial();
  for_each_launch(*trial, [&](const Route& route, Outcome& outcome) -> std::string {
    trial->run(&route, outcome.to);
    const std::vector<std::uint8_t> first = outcome.fetch();
    for (int round = 0; round < 4; ++round) {
      outcome.reset();
      for (int launch = 0; launch < 25; ++launch) trial->run(&route, outcome.to);
      if (outcome.fetch() != first) return "the bits changed";
    }
    return outcome.fault();
  });
}

TEST_P(DenseLaunch, ThreadsShareOperandsOnTheirOwnStreams) {
  const auto trial = new_trial();
  std::vector<OwnedStream> streams;
  std::vector<Outcome> outcomes;
  for (int i = 0; i < 4; ++i) {
    outcomes.emplace_back(*trial).to.stream = streams.emplace_back(new_stream()).get();
  }
  for_each_route(trial->description, trial->routes(outcomes[0].to), [&](const Route& route) {
    for (Outcome& outcome : outcomes) outcome.reset();
    std::vector<std::future<void>> threads;
    threads.reserve(outcomes.size());
    for (const Outcome& outcome : outcomes) {
      threads.push_back(std::async(std::launch::async, [&] {
        for (int round = 0; round < 5; ++round) trial->run(&route, outcome.to);
      }));
    }
    for (auto& thread : threads) thread.get();
    for (Outcome& outcome : outcomes) {
      if (std::string fault = outcome.fault(); !fault.empty()) return fault;
    }
    return std::string();
  });
}

class ProductLaunch : public DenseLaunch {};

TEST_P(ProductLaunch, ForcesThePortableKernel) {
  const auto trial = new_trial();
  Outcome outcome(*trial);
  outcome.to.force_portable = true;
  const Routes routes = trial->routes(outcome.to);
  ASSERT_EQ(routes.size(), 1);
  EXPECT_EQ(routes[0].kind, Route::Kind::portable);
  trial->run(nullptr, outcome.to);
  EXPECT_EQ(outcome.fault(), "");
}

TEST_P(DenseLaunch, RefusesHostMemory) {
  const auto trial = new_trial();
  Outcome outcome(*trial);
  Dense host(trial->out_type, outcome.to.out.rows, outcome.to.out.cols, trial->out_layout, poison);
  outcome.to.out = host.on(Backend::cpu);
  EXPECT_THAT([&] { trial->run(nullptr, outcome.to); }, refuses(".data is in host memory"));
}

TEST_P(DenseLaunch, RunsOnASecondGpu) {
  int devices = 0;
  ok(cudaGetDeviceCount(&devices));
  if (devices < 2) GTEST_SKIP() << "needs two GPUs";
  const auto on_first = new_trial();
  check(*on_first);
  ok(cudaSetDevice(1));
  check(*new_trial());
  const Outcome outcome(*on_first);
  EXPECT_THAT([&] { on_first->run(nullptr, outcome.to); }, refuses("is on CUDA device 0"));
  ok(cudaSetDevice(0));
}

const auto kProducts =
    testing::Values(Launchable{"gemm", new_gemm}, Launchable{"conv2d", new_conv2d},
                    Launchable{"linear", new_linear}, Launchable{"swiglu", new_swiglu});
const auto kStreaming =
    testing::Values(Launchable{"rms_norm", new_norm<NormOutput::y, 70, 8192>},
                    Launchable{"weight_gradient", new_norm<NormOutput::dweight, 300, 4096>},
                    Launchable{"sum", new_sum<false>}, Launchable{"sum_rows", new_sum<true>},
                    Launchable{"add", new_add});
const auto kName = [](const auto& test) { return test.param.name; };

INSTANTIATE_TEST_SUITE_P(, ProductLaunch, kProducts, kName);
INSTANTIATE_TEST_SUITE_P(, DenseLaunch, kProducts, kName);
INSTANTIATE_TEST_SUITE_P(Streaming, DenseLaunch, kStreaming, kName);

using StreamingLaunch = OnGpu;

TEST_F(StreamingLaunch, RefusesBadWorkspaces) {
  for (const auto make : {new_sum<false>, new_norm<NormOutput::dweight, 30, 4096>}) {
    const auto trial = make(random);
    const Outcome outcome(*trial);
    const auto with = [&](Workspace workspace) {
      return [&, workspace] { trial->run(nullptr, {outcome.to.out, workspace}); };
    };
    const auto [data, bytes] = outcome.to.workspace;
    std::vector<std::uint8_t> host(bytes);
    EXPECT_THAT(with({}), refuses("args.workspace has 0 bytes"));
    EXPECT_THAT(with({data, bytes - 1}), refuses(text("needs ", bytes)));
    EXPECT_THAT(with({host.data(), bytes}), refuses("args.workspace.data is in host memory"));
    EXPECT_THAT(with({trial->input.data, bytes}), refuses("args.workspace overlaps x"));
  }
}

// A replay has the same tag as the launch before it, and must not take that one's totals.
TEST_F(StreamingLaunch, AReplayedSumSeesNewTermsInAnUntouchedWorkspace) {
  const auto trial = new_sum<false>(random);
  const MatrixView x = trial->input;
  const OwnedStream stream = new_stream();
  Outcome outcome(*trial);
  outcome.to.stream = stream.get();
  const Graph graph = captured(stream.get(), [&] { trial->run(nullptr, outcome.to); });
  std::vector<std::uint8_t> last;
  for (int round = 0; round < 8; ++round) {
    ok(cudaGraphLaunch(graph.get(), stream.get()));
    const std::vector<std::uint8_t> before = std::exchange(last, outcome.fetch());
    EXPECT_NE(last, before) << "in round " << round;
    EXPECT_EQ(outcome.fault(), "") << "in round " << round;
    add(x, x, x, {.stream = stream.get()});
    trial->expected.at(0, 0).scale(2);
  }
}

using DenseChain = OnGpu;

// A product with the identity writes each input just before it is read.
TEST_F(DenseChain, SeesTheResultOfTheLaunchBeforeIt) {
  const OwnedStream stream = new_stream();
  for (const auto make : {new_gemm, new_conv2d, new_linear}) {
    const auto trial = make(random);
    const MatrixView input = trial->input;
    const gpu::Buffer saved(input.rows * input.cols * 2);
    ok(cudaMemcpyAsync(saved.data(), input.data, saved.bytes(), cudaMemcpyDefault, stream.get()));
    Dense ones(input.type, input.cols, input.cols, Layout::rows,
               [](auto row, auto col) { return row == col ? 1.0 : 0.0; });
    const MatrixView ones_view = ones.on(backend);
    Outcome outcome(*trial);
    outcome.to.stream = stream.get();
    for_each_route(trial->description, trial->routes(outcome.to), [&](const Route& route) {
      outcome.reset();
      ok(cudaMemsetAsync(input.data, 0xFF, saved.bytes(), stream.get()));
      gemm(row_major(saved.data(), input.type, input.rows, input.cols), ones_view, input,
           {.stream = stream.get()});
      trial->run(&route, outcome.to);
      return outcome.fault();
    });
  }
}

using Nvfp4Launch = OnGpu;

TEST_F(Nvfp4Launch, ConversionsAreCapturedInAGraphAndReplayed) {
  Dense x(DType::bf16, 130, 272, Layout::rows, noise(random));
  Dense y(DType::fp32, 130, 272, Layout::rows, poison);
  const Grid<float> values = values_of(x);
  const Quantized right = quantized(values, derived_global_scale(values));
  Quantized rubbish = random_quantized(random, 130, 272);
  rubbish.global_scale = 1e30F;
  Stored q(rubbish, ScaleLayout::swizzled, backend);
  const MatrixView x_view = x.on(backend);
  const MatrixView y_view = y.on(backend);
  const OwnedStream stream = new_stream();
  const Graph graph = captured(stream.get(), [&] {
    nvfp4::quantize(x_view, q.view, {.stream = stream.get()});
    nvfp4::dequantize(q.view, y_view, {.stream = stream.get()});
  });
  EXPECT_EQ(q.difference_from({rubbish, ScaleLayout::swizzled, Backend::cpu}), "");
  for (int round = 0; round < 2; ++round) ok(cudaGraphLaunch(graph.get(), stream.get()));
  EXPECT_EQ(q.difference_from({right, ScaleLayout::swizzled, Backend::cpu, 0, 0}), "");
  y.fetch();
  EXPECT_EQ(fault_in(y, right.dequantized()), "");
}

TEST_F(Nvfp4Launch, RefusesBadWorkspacesAndMixedBackEnds) {
  Fp4Trial trial(backend, random, {.dual = true, .type = kNvfp4});
  const Outcome outcome(trial);
  const auto with = [&](Workspace workspace) {
    return [&, workspace] { trial.run(nullptr, {outcome.to.out, workspace}); };
  };
  const auto [data, bytes] = outcome.to.workspace;
  std::vector<std::uint8_t> host(bytes);
  EXPECT_THAT(with({data, bytes - 1}), refuses(text("args.workspace has ", bytes - 1, " bytes")));
  EXPECT_THAT(with({static_cast<char*>(data) + 8, bytes}), refuses("not aligned to 16 bytes"));
  EXPECT_THAT(with({host.data(), bytes}), refuses("args.workspace.data is in host memory"));
  EXPECT_THAT(with({outcome.to.out.data, bytes}), refuses("args.workspace overlaps y"));

  const Fp4Trial on_cpu(Backend::cpu, random, {.type = kNvfp4});
  trial.x_quantized = on_cpu.x_quantized;
  EXPECT_THAT(with({data, bytes}), refuses("x.codes is in host memory"));
  trial.weights[1] = on_cpu.weights[0];
  EXPECT_THAT(with({data, bytes}), refuses("up and gate are on different back ends"));
}

}  // namespace
}  // namespace ridgeline::test
