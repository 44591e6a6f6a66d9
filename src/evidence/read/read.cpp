#include "evidence/read/read.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "evidence/read/formats.hpp"
#include "evidence/read/json_text.hpp"
#include "evidence/read/source.hpp"
#include "evidence/read/text.hpp"
#include "evidence/read/trace/manifest.hpp"

namespace ridgeline::evidence {
namespace {

using namespace std::string_view_literals;

bool is_binary(std::string_view head) {
  constexpr std::array kMagics = {"\177ELF"sv, "!<arch>\n"sv, "\x50\xED\x55\xBA"sv};
  return std::ranges::any_of(kMagics, [&](auto magic) { return head.starts_with(magic); });
}

/// Refuses the files that are most often taken for something that can be read.
void refuse_near_misses(std::string_view head) {
  struct NearMiss {
    std::string_view magic;
    std::string_view what;
    std::size_t offset = 0;
  };
  constexpr auto kOtherCompression = "compressed, and only gzip and zstd are read; unpack it"sv;
  constexpr auto kTwice = "compressed twice; unpack it once"sv;
  constexpr auto kTar = "a tar archive; unpack it"sv;
  constexpr auto kNearMisses = std::to_array<NearMiss>({
      {"NVIDIA Tegra Profiler Report",
       "Nsight Systems' own report, whose format is not published; give what `nsys export --type "
       "sqlite` makes of it"},
      {"PK\3\4", "a zip archive or a workbook; unpack it, or save the sheet as CSV"},
      {"MZ\x90", "a Windows program; give its cubins, from `cuobjdump -xelf all`"},
      {"version https://git-lfs.", "only a pointer to a file; fetch that with `git lfs pull`"},
      {"\3757zXZ", kOtherCompression},
      {"1AY&SY", kOtherCompression, 4},
      {"\x1F\x8B", kTwice},
      {"\x28\xB5\x2F\xFD", kTwice},
      {"ustar\0"sv, kTar, 257},
      {"ustar  \0"sv, kTar, 257},
  });
  for (const auto& [magic, what, offset] : kNearMisses) {
    if (offset < head.size() && head.substr(offset).starts_with(magic)) {
      io::refuse("this is {}", what);
    }
  }
}

bool holds_anything(const Profile& profile) {
  return !profile.kernels.empty() || !profile.code.empty() || !profile.transfers.empty();
}

[[noreturn]] void refuse_as_empty(const Profile& profile) {
  io::refuse("it holds no kernel{}{}", profile.warnings.empty() ? "" : ": ",
             fmt::join(profile.warnings, "; "));
}

std::vector<Profile> read_text(std::string_view text) {
  if (trim(text).empty()) io::refuse("the file is empty but for white space");
  std::vector<Profile> profiles;
  if (trace::is_trace(text)) {
    const trace::Trace trace = trace::parse(text);
    profiles.push_back(trace::timeline_of({&trace, 1}));
    if (!holds_anything(profiles.front())) refuse_as_empty(profiles.front());
    return profiles;
  }
  std::vector<Error> refusals;
  for (const auto read : {read_ncu_output, read_nsys_output, read_nvprof_output, read_ptxas_output,
                          read_cuobjdump_output}) {
    try {
      for (Profile& profile : read(text)) profiles.push_back(std::move(profile));
    } catch (const Error& error) {
      refusals.push_back(error);
    }
  }
  if (profiles.empty() && !refusals.empty()) throw Error(refusals.front());
  if (profiles.empty()) {
    if (is_json(text)) io::refuse("this JSON is UTF-16, and a trace must be saved as UTF-8");
    refuse_text_above_json(text);
    io::refuse(
        "this is not a known format: it holds no output of ncu, nsys, nvprof or `ptxas -v`, and is "
        "no PyTorch trace or CUDA binary");
  }
  // One tool's failure does not spoil what another left in the same log.
  for (const Error& refusal : refusals) {
    profiles.front().warnings.emplace_back(refusal.what());
    profiles.front().incomplete = true;
  }
  return profiles;
}

std::vector<Profile> read_any(Source& source, const std::filesystem::path& path) {
  const std::string_view head = source.head();
  refuse_near_misses(head);
  const bool database = head.starts_with("SQLite format 3\0"sv);
  if ((database || is_binary(head)) && !source.is_plain_file()) {
    io::refuse("a {} cannot be read compressed or through a pipe",
               database ? "database" : "binary");
  }
  std::vector<Profile> profiles;
  if (head.starts_with("NVR\0"sv)) {
    profiles.push_back(read_ncu_report(source));
  } else if (database) {
    profiles.push_back(read_nsys_sqlite(path));
  } else if (is_binary(head)) {
    profiles.push_back(read_binary(path));
  } else if (is_json(head)) {
    profiles.push_back(read_torch_trace(source));
  } else {
    profiles = read_text(source.text());
  }
  if (std::ranges::none_of(profiles, holds_anything)) io::refuse("it holds no kernel");
  return profiles;
}

/// The timeline first. A file that is lost or damaged does not spoil the others.
std::vector<Profile> read_folder(const std::filesystem::path& folder) {
  const trace::Manifest manifest = trace::read_manifest(folder);
  Profile timeline = trace::timeline_of(trace::read_traces(folder, manifest));
  std::vector<std::string>& warnings = timeline.warnings;
  warnings.insert(warnings.begin(), manifest.missing.begin(), manifest.missing.end());
  timeline.incomplete |= !manifest.finished;
  if (timeline.incomplete && warnings.empty()) warnings.emplace_back("the command did not finish");
  if (timeline.kernels.empty()) refuse_as_empty(timeline);

  std::vector<Profile> profiles(1);
  for (const std::string& name : manifest.captures) {
    try {
      Source source(folder / name);
      for (Profile& capture : read_profiles(source, folder / name)) {
        profiles.push_back(std::move(capture));
      }
    } catch (const Error& error) {
      warnings.push_back(fmt::format("the counters are missing: {}: {}", name, error.what()));
    }
  }
  timeline.file = folder.native();
  profiles.front() = std::move(timeline);
  return profiles;
}

}  // namespace

std::vector<Profile> read_profiles(Source& source, const std::filesystem::path& path) {
  std::vector<Profile> profiles = read_any(source, path);
  for (Profile& profile : profiles) profile.file = path.native();
  return profiles;
}

std::vector<Profile> read_profiles(const std::filesystem::path& path) {
  return io::at_place(path.native(), [&] {
    std::error_code ignored;  // Opening it will say what is wrong.
    if (std::filesystem::is_directory(path, ignored)) return read_folder(path);
    Source source(path);
    return read_profiles(source, path);
  });
}

}  // namespace ridgeline::evidence
