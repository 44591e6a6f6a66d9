// Damaged files give a sound result or an `Error`: never a crash, a hang or another exception.
// docs/formats.md says how to run a longer campaign.
#include <rapidjson/reader.h>
#include <unistd.h>

#include <chrono>
#include <cmath>
#include <functional>
#include <set>

#include "evidence/code/made_up.hpp"
#include "evidence/compare/report.hpp"
#include "evidence/gate/gate.hpp"
#include "evidence/gate/record.hpp"
#include "evidence/judge/judge.hpp"
#include "evidence/read/code/images.hpp"
#include "evidence/read/code/sass.hpp"
#include "evidence/read/read.hpp"
#include "evidence/read/source.hpp"
#include "evidence/read/text.hpp"
#include "evidence/report/analysis_report.hpp"
#include "evidence/suite/report.hpp"
#include "evidence/suite/store.hpp"
#include "io/scratch.hpp"
#include "mutate.hpp"

namespace ridgeline::evidence {
namespace {

namespace fs = std::filesystem;
using Samples = std::vector<std::string>;

constexpr unsigned kSecondsOfAHang = 30;
constexpr std::size_t kLargestSample = 400'000;

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* const value = std::getenv(name);
  return value != nullptr ? std::stoull(value) : otherwise;
}

bool is_amount(double value) { return std::isfinite(value) && value >= 0; }

void expect_sound(const Timing& timing) {
  EXPECT_GE(timing.count, std::max<std::int64_t>(1, std::ssize(timing.each_ns)));
  for (const double ns : timing.each_ns) EXPECT_PRED1(is_amount, ns);
  EXPECT_PRED1(is_amount, timing.total_ns.value_or(0));
  EXPECT_PRED1(is_amount, timing.median_ns.value_or(0));
}

/// What profile.hpp promises to the judge.
void expect_sound(const Profile& profile) {
  EXPECT_FALSE(profile.incomplete && profile.warnings.empty());
  for (const KernelRun& run : profile.kernels) {
    EXPECT_NE(run.id.name, "");
    expect_sound(run.timing);
    for (const auto& shape : {run.id.grid, run.id.block}) {
      for (const std::int64_t size : shape.value_or(Dim3{1, 1, 1})) {
        EXPECT_TRUE(size >= 1 && size <= INT32_MAX) << size;
      }
    }
    for (const Counters& counters : run.counters) {
      for (const auto& [name, value] : counters.metrics) EXPECT_TRUE(std::isfinite(value)) << *name;
      for (const auto& [opcode, count] : counters.executed) EXPECT_PRED1(is_amount, count);
    }
  }
  for (const KernelCode& code : profile.code) EXPECT_NE(code.name, "");
  for (const Transfers& transfers : profile.transfers) {
    expect_sound(transfers.timing);
    EXPECT_PRED1(is_amount, transfers.bytes.value_or(0));
  }
  for (const Span& span : profile.spans) EXPECT_PRED1(is_amount, span.end_ns - span.start_ns);
}

bool is_json(const std::string& text) {
  rapidjson::StringStream stream(text.c_str());
  rapidjson::BaseReaderHandler<> ignore;
  constexpr unsigned kFlags = rapidjson::kParseValidateEncodingFlag;
  return !rapidjson::Reader().Parse<kFlags>(stream, ignore).IsError();
}

void expect_written(const std::string& json, const report::Document& document) {
  EXPECT_TRUE(is_json(json));
  for (const auto format : {report::Format::text, report::Format::markdown, report::Format::html}) {
    const std::string text = report::write(document, format);
    EXPECT_NE(text, "");
    EXPECT_EQ(text.find('\x1B'), std::string::npos) << "a file's bytes can steer the terminal";
  }
}

void expect_reports(std::span<const Profile> profiles) {
  const Analysis analysis = judge(profiles);
  expect_written(report::analysis_json(analysis),
                 report::analysis_document(analysis, {.top = 3, .all_evidence = true}));
}

void compare_both_ways(const Recording& sound, const fs::path& path) {
  const Recording damaged = read_recording(path);
  for (const Comparison& comparison :
       {compare(sound, damaged, {.force = true}), compare(damaged, sound, {.force = true})}) {
    expect_written(report::comparison_json(comparison), report::comparison_document(comparison));
  }
}

void analyze(const fs::path& path) {
  const std::vector<Profile> profiles = read_profiles(path);
  for (const Profile& profile : profiles) expect_sound(profile);
  expect_reports(profiles);
}

bool is_binary(std::string_view bytes) {
  return bytes.starts_with(ELFMAG) || bytes.starts_with("!<arch>") ||
         bytes.starts_with("\x50\xED\x55\xBA");
}

/// The files under `folder` that are binaries, or those that are not. Decompressed.
Samples samples_in(const fs::path& folder, bool binaries = false) {
  Samples samples;
  for (const fs::path& path : std::set<fs::path>(fs::recursive_directory_iterator(folder), {})) {
    if (!fs::is_regular_file(path) || fs::is_empty(path) || path.extension() == ".md") continue;
    std::string bytes = Source(path).take(kLargestSample);
    if (is_binary(bytes) == binaries) samples.push_back(std::move(bytes));
  }
  return samples;
}

Samples fixtures(const char* folder) { return samples_in(fs::path(RIDGELINE_FIXTURES) / folder); }

Samples corpus(bool binaries) {
  const char* const folder = std::getenv("RIDGELINE_CORPUS");
  return folder != nullptr ? samples_in(fs::path(folder) / "captures", binaries) : Samples();
}

class Fuzz : public io::ScratchTest {
 protected:
  /// Gives `use` a file for each case, until one fails. That file is kept, even after a crash.
  void run(const Samples& samples, std::uint64_t cases, bool may_pack,
           const std::function<void(const fs::path&)>& use) {
    using Clock = std::chrono::steady_clock;
    const std::chrono::seconds duration(setting("RIDGELINE_FUZZ_SECONDS", 0));
    const Clock::time_point end = Clock::now() + duration;
    const std::uint64_t first = setting("RIDGELINE_FUZZ_SEED", 0) << 32;
    std::cout << "Each case is written to " << directory_ / "input" << std::endl;
    std::uint64_t done = 0;
    std::uint64_t accepted = 0;
    for (; done < cases || Clock::now() < end; ++done) {
      const fs::path path = save(mutate(samples, first + done, may_pack));
      ::alarm(kSecondsOfAHang);
      EXPECT_NO_THROW(accepted += io::error_of([&] { use(path); }) == "no error" ? 1 : 0);
      ::alarm(0);
      if (HasFailure()) {
        const fs::path kept = directory_.native() + "-failed";
        fs::rename(path, kept);
        FAIL() << "case " << done << " is kept as " << kept;
      }
    }
    std::cout << done << " cases, of which " << accepted << " were accepted\n";
    EXPECT_GT(accepted, done / 20) << "too few cases get past the first checks";
  }
};

TEST_F(Fuzz, NsightCompute) { run(fixtures("ncu"), 400, true, analyze); }

TEST_F(Fuzz, Timelines) { run(fixtures("timeline"), 400, true, analyze); }

TEST_F(Fuzz, CompilerLogs) { run(fixtures("code"), 200, true, analyze); }

fs::path stored_run() { return RIDGELINE_STORED_RUN; }

TEST_F(Fuzz, Traces) {
  run({load(stored_run() / "rows/0001/profile/process-1.trace")}, 200, true, analyze);
}

TEST_F(Fuzz, Results) {
  const Samples samples = {
      R"({"schema": 1, "gpu": "H100", "results": [
  {"name": "mine", "samples_ns": [412, 411, 413, 412, 415, 412], "flops": 1.7e10, "bytes": 2.5e7},
  {"name": "other", "wrong": "it differs"},
  {"name": "theirs", "peer": true, "samples_ns": [461, 460]}]})",
      report::analysis_json(judge(read_profiles(stored_run() / "rows/0001/profile")))};
  for (const std::string& sample : samples) {
    const Recording sound = read_recording(save(sample));
    run({sample}, 200, false, [&](const fs::path& path) { compare_both_ways(sound, path); });
  }
}

TEST_F(Fuzz, Suites) {
  run({load_run(stored_run()).suite.text}, 1000, false,
      [](const fs::path& path) { EXPECT_FALSE(parse_suite(load(path)).rows.empty()); });
}

TEST_F(Fuzz, RunFolders) {
  const Recording sound = read_recording(stored_run());
  const fs::path folder = directory_ / "run";
  for (const char* name :
       {"run.json", "rows/0001/row.json", "rows/0002/row.json", "rows/0001/profile/profile.json"}) {
    fs::copy(stored_run(), folder,
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
    run({load(folder / name)}, 100, false, [&](const fs::path& path) {
      fs::copy_file(path, folder / name, fs::copy_options::overwrite_existing);
      evidence::Run stored = load_run(folder);
      judge_captures(folder, stored);
      const Conclusion conclusion = conclude(stored);
      expect_written(report::run_json(stored, conclusion),
                     report::run_document(stored, conclusion));
      compare_both_ways(sound, folder);
    });
  }
}

TEST_F(Fuzz, LogsOfSeveralTools) {
  Samples samples;
  for (const char* folder : {"code", "ncu", "timeline"}) {
    std::ranges::copy(fixtures(folder), std::back_inserter(samples));
  }
  std::erase_if(samples, [](const std::string& bytes) {
    return bytes.find('\0') != std::string::npos || bytes.find("\"ph\"") != std::string::npos;
  });
  Samples joined;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const auto later = [&](std::size_t thirds) {
      return samples[(i + thirds * samples.size() / 3) % samples.size()];
    };
    joined.push_back(later(0) + later(1) + later(2));
  }
  run(joined, 100, false, analyze);
}

TEST_F(Fuzz, RealFiles) {
  const Samples samples = corpus(false);
  if (samples.empty()) GTEST_SKIP() << "RIDGELINE_CORPUS is not set";
  run(samples, 30, true, analyze);
}

/// All that we read of a binary ourselves. Its disassembly is whatever text follows it.
void read_without_tools(std::string_view bytes) {
  if (!is_cubin(bytes)) {
    for (const std::string_view fatbin : find_fatbins(bytes)) {
      EXPECT_TRUE(fatbin.begin() >= bytes.begin() && fatbin.end() <= bytes.end());
    }
    return;
  }
  Module module = read_cubin(bytes);
  Disassembly disassembly(module);
  for (Lines lines(bytes); const auto line = lines.next();) disassembly.read_line(trim(*line));
  Profile profile;
  profile.kind = Profile::Kind::code;
  profile.code = kernels_of(module);
  drop_repeats(profile.code);
  expect_reports({&profile, 1});
}

TEST_F(Fuzz, Binaries) {
  using namespace made_up;
  const std::string disassembly = R"(
.target sm_90a
.section .text.k,"ax",@progbits
//## File "k.cu", line 7
/*0000*/ @!P0 STL.64 [R1+0x10], R24 ;
/*0010*/ HMMA.16816.F32 R4, R8, R12, R4 ;
/*0020*/ CALL.ABS.NOINC `(callee) ;
$k$copy:
/*0030*/ IADD3 R1, R1, -0x8, RZ ;
)";
  Samples samples = corpus(true);
  samples.insert(samples.end(),
                 {cubin() + disassembly, cubin(125), fatbin(cubin()),
                  "!<arch>\n" + member(fatbin("a")) + member(fatbin("bc")),
                  elf(EM_X86_64, {{"__nv_relfatbin", fatbin("a")}, {".nv_fatbin", fatbin("b")}})});
  run(samples, 1000, false, [](const fs::path& path) { read_without_tools(load(path)); });
}

TEST_F(Fuzz, Policies) {
  const Analysis analysis = judge(read_profiles(fs::path(RIDGELINE_FIXTURES) / "ncu/details.txt"));
  const std::string by_hand = R"(schema = 1
[[rule]]
kernel = '^(gemm|scale).*'
arch = "sm_90a"
grid = [132, 1, 1]
require = ["tensor-cores", "no-spills"]
instructions = ["HGMMA"]
bound = ["tensor", "dram"]
[[rule]]
kernel = 'e'
max_registers = 168
min_utilization = 0.6
min_occupancy = 0.25
least_bytes = "39MB"
max_dram_excess = 1.2
max_duration = "12.5us"
[[waiver]]
name = "scale"
checks = ["max_registers"]
reason = "Not yet tuned"
)";
  run({by_hand, record_policy(analysis).toml}, 1000, false, [&](const fs::path& path) {
    const Policy policy = parse_policy(load(path));
    const Gate gate = apply_policy(policy, analysis);
    EXPECT_EQ(gate.kernels.size() + gate.unchecked.size(), analysis.kernels.size());
  });
}

}  // namespace
}  // namespace ridgeline::evidence
