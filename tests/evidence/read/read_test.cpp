// From a path to profiles: compression, encodings, limits, and telling the format.
#include "evidence/read/read.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "evidence/read/source.hpp"
#include "io/scratch.hpp"
#include "packing.hpp"

namespace ridgeline::evidence {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using io::error_of;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

/// A line for each profile, with its format, and for each of its kernels.
std::vector<std::string> outline(const std::vector<Profile>& profiles) {
  std::vector<std::string> lines;
  for (const Profile& profile : profiles) {
    lines.push_back(profile.format + (profile.incomplete ? ", incomplete" : ""));
    for (const KernelRun& run : profile.kernels) {
      lines.push_back(fmt::format("{} {} {} {}", run.id.name, run.timing.count, run.timing.each_ns,
                                  run.timing.total_ns.value_or(0)));
    }
    for (const KernelCode& code : profile.code) lines.push_back(code.name);
  }
  return lines;
}

class Read : public io::ScratchTest {
 protected:
  static std::string fixture(const char* name) { return load(fs::path(RIDGELINE_FIXTURES) / name); }

  std::vector<std::string> read(const std::string& bytes) {
    return outline(read_profiles(save(bytes)));
  }

  std::string error_for(const std::string& bytes) {
    return error_of([&] { read(bytes); });
  }

  /// `bytes` must fit the pipe's buffer.
  static std::vector<std::string> read_piped(const std::string& bytes) {
    std::array<int, 2> ends{};
    EXPECT_EQ(::pipe(ends.data()), 0);
    EXPECT_EQ(::write(ends[1], bytes.data(), bytes.size()), std::ssize(bytes));
    ::close(ends[1]);
    const std::unique_ptr<int, void (*)(int*)> open(ends.data(), [](int* end) { ::close(*end); });
    return outline(read_profiles(fmt::format("/dev/fd/{}", *open)));
  }
};

TEST_F(Read, TellsEachFormatFromItsContent) {
  for (const auto& [name, format] : {std::pair("ncu/report.ncu-rep", "ncu-report"),
                                     {"ncu/raw.csv", "ncu-csv"},
                                     {"ncu/details.txt", "ncu-text"},
                                     {"timeline/nsys.sqlite", "nsys-sqlite"},
                                     {"timeline/nsys_trace.csv", "nsys-csv"},
                                     {"timeline/nsys_summaries.txt", "nsys-text"},
                                     {"timeline/nvprof.nvvp", "nvprof-sqlite"},
                                     {"timeline/nvprof_trace.csv", "nvprof-csv"},
                                     {"timeline/nvprof_summary.txt", "nvprof-text"},
                                     {"timeline/nvprof_metrics.txt", "nvprof-metrics"},
                                     {"timeline/torch_trace.json", "torch-trace"},
                                     {"timeline/torch_trace_old.json", "torch-trace"},
                                     {"code/ptxas_whole.txt", "ptxas-log"},
                                     {"code/cuobjdump.txt", "cuobjdump-text"}}) {
    const fs::path path = save(fixture(name), "misnamed.json.gz");
    const std::vector<Profile> profiles = read_profiles(path);
    ASSERT_EQ(profiles.size(), 1U) << name;
    EXPECT_EQ(profiles[0].format, format);
    EXPECT_EQ(profiles[0].file, path);
    EXPECT_FALSE(profiles[0].incomplete) << name;
  }
}

TEST_F(Read, ALogGivesAProfileForEachTool) {
  const std::string build = "[1/8] Building\n" + fixture("code/ptxas_whole.txt");
  EXPECT_THAT(read(build + fixture("ncu/details.txt") + fixture("timeline/nsys_summaries.txt")),
              AllOf(Contains("ptxas-log"), Contains("ncu-text"), Contains("nsys-text")));

  const auto profiles = read_profiles(save(build + "==ERROR== ERR_NVGPUCTRPERM\n"));
  EXPECT_THAT(outline(profiles), Contains("ptxas-log, incomplete"));
  EXPECT_THAT(profiles.at(0).warnings, ElementsAre(HasSubstr("ERR_NVGPUCTRPERM")));
}

TEST_F(Read, CompressionAndPipesChangeNothing) {
  // pzstd puts a frame that is to be skipped before each of the others.
  const std::string skipped = "\x50\x2A\x4D\x18\4\0\0\0size"s;
  for (const char* name : {"ncu/report.ncu-rep", "ncu/details.csv", "timeline/torch_trace.json"}) {
    const std::string bytes = fixture(name);
    const std::vector<std::string> expected = read(bytes);
    const std::string start = bytes.substr(0, 2);
    const std::string rest = bytes.substr(2);
    for (const std::string& packed :
         {bytes, gzipped(bytes), gzipped(start) + gzipped(rest), zstd_frame(bytes),
          zstd_frame(start) + zstd_frame("") + zstd_frame(rest), skipped + zstd_frame(bytes),
          gzipped(zstd_frame(bytes))}) {
      EXPECT_EQ(read(packed), expected) << name;
      EXPECT_EQ(read_piped(packed), expected) << name;
    }
  }
}

TEST_F(Read, LongFilesArriveWhole) {
  std::string text;
  for (std::uint64_t i = 1; text.size() < 700'000; ++i) text += std::to_string(i * i * i * 7919);
  for (const std::string& packed : {text, gzipped(text), zstd_frame(text)}) {
    Source source(save(packed));
    EXPECT_TRUE(text.starts_with(source.head()));
    EXPECT_TRUE(source.text() == text);
  }
}

TEST_F(Read, EveryCutOfCompressedDataIsRefused) {
  for (const char* name : {"ncu/report.ncu-rep", "ncu/raw.csv", "timeline/torch_trace_old.json"}) {
    for (const std::string& packed : {gzipped(fixture(name)), zstd_frame(fixture(name))}) {
      for (std::size_t size = 4; size < packed.size(); ++size) {
        ASSERT_THAT(error_for(packed.substr(0, size)), HasSubstr("data is truncated")) << size;
      }
    }
  }
}

TEST_F(Read, DamagedCompressionIsRefused) {
  const std::string text = fixture("ncu/raw.csv");
  std::string wrong_sum = gzipped(text);
  wrong_sum[wrong_sum.size() - 6] ^= 1;
  EXPECT_THAT(error_for(wrong_sum), HasSubstr("the gzip data is damaged"));
  EXPECT_THAT(error_for(zstd_frame(text) + "more bytes"), HasSubstr("the zstd data is damaged"));
}

TEST_F(Read, DatabasesAndBinariesMustBePlainFiles) {
  const std::string database = fixture("timeline/nsys.sqlite");
  EXPECT_THAT(error_for(gzipped(database)), HasSubstr("a database cannot be read compressed"));
  EXPECT_THAT(error_for(zstd_frame("\177ELF")), HasSubstr("a binary cannot be read compressed"));
  EXPECT_THAT(error_of([&] { read_piped(database); }), HasSubstr("through a pipe"));
}

TEST_F(Read, TextBecomesUtf8WithoutAMark) {
  for (const std::string& bytes : {"\xEF\xBB\xBF\u00B5s\u2026"s, "\xFF\xFE\xB5\0s\0\x26\x20"s,
                                   "\xFE\xFF\0\xB5\0s\x20\x26"s, gzipped("\u00B5s\u2026")}) {
    EXPECT_EQ(Source(save(bytes)).text(), "\u00B5s\u2026");
  }
  const std::string log = fixture("ncu/details.txt");
  EXPECT_THAT(error_for(as_utf16(log) + 'x'), HasSubstr("UTF-16 text is truncated"));
}

TEST_F(Read, RefusalsNameTheFileAndTheCause) {
  for (const auto& [bytes, cause] :
       {std::pair(""s, "the file is empty"),
        {gzipped(""), "the file is empty"},
        {zstd_frame(""), "empty once decompressed"},
        {" \r\n", "empty but for white space"},
        {"\xEF\xBB\xBF", "empty but for white space"},
        {"name,age\nAda,36\n", "not a known format"},
        {"\x89PNG\r\n\x1A\n\0\0\0\rIHDR"s, "not a known format"},
        {R"({"name": "x"})", "no PyTorch profiler trace"},
        {"NVIDIA Tegra Profiler Report 2024", "nsys export --type sqlite"},
        {"PK\3\4", "zip archive"},
        {"\3757zXZ\0"s, "only gzip and zstd"},
        {"BZh91AY&SY", "only gzip and zstd"},
        {gzipped("a.csv" + std::string(252, 0) + "ustar  \0"s + fixture("ncu/raw.csv")), "tar"},
        {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
        {"MZ\x90", "Windows program"},
        {"==ERROR== ERR_NVGPUCTRPERM - The user does not have permission\n", "no permission"},
        {"==PROF== Report: run.ncu-rep\n", "the results are in the report run.ncu-rep"}}) {
    EXPECT_THAT(error_for(bytes), AllOf(StartsWith(directory_ / "input: "), HasSubstr(cause)));
  }
  EXPECT_THAT(error_of([&] { read_profiles(directory_); }), HasSubstr("has no profile.json"));
  EXPECT_THAT(error_of([&] { read_profiles(directory_ / "none"); }), HasSubstr("No such file"));
}

TEST_F(Read, AFilePastItsLimitIsRefusedUnread) {
  for (const auto& [start, limit, message] : {std::tuple("text"s, kMaxTextBytes, "more than 2 GiB"),
                                              {"NVR\0"s, kMaxFileBytes, "more than 16 GiB"}}) {
    const fs::path path = save(start);
    fs::resize_file(path, limit + 1);  // Which takes no room.
    EXPECT_THAT(error_of([&] { read_profiles(path); }), HasSubstr(message));
  }
}

TEST_F(Read, TheLimitIsOnDecompressedBytes) {
  std::string buffer(std::size_t{1} << 20, '\0');
  const std::string frame = zstd_frame(buffer);
  std::string frames;
  for (std::uint64_t i = 0; i <= kMaxFileBytes / buffer.size(); ++i) frames += frame;
  Source source(save(frames));
  std::uint64_t total = 0;
  const auto read_all = [&] {
    while (const std::size_t got = source.read(buffer.data(), buffer.size())) total += got;
  };
  EXPECT_THAT(error_of(read_all), HasSubstr("more than 16 GiB"));
  EXPECT_EQ(total, kMaxFileBytes);
}

TEST_F(Read, NestingIsLimited) {
  const auto nested = [](std::size_t levels) {
    return R"({"a": )" + std::string(levels - 1, '[') + std::string(levels - 1, ']') +
           R"(, "traceEvents": [{"cat": "kernel", "name": "k", "ts": 1, "dur": 2}]})";
  };
  EXPECT_THAT(read(nested(256)), ElementsAre("torch-trace", "k 1 [2000] 0"));
  EXPECT_THAT(error_for(nested(257)), HasSubstr("more than 256 levels"));
  EXPECT_THAT(error_for(gzipped(gzipped(nested(2)))), HasSubstr("compressed twice"));
}

}  // namespace
}  // namespace ridgeline::evidence
