// `ridgeline profile`: runs any CUDA program, and judges it.
#include "measure/profile/profile.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <filesystem>
#include <memory>

#include "cli/commands.hpp"
#include "cli/number_option.hpp"
#include "cli/report_output.hpp"
#include "core/fail.hpp"
#include "evidence/judge/judge.hpp"
#include "evidence/read/read.hpp"
#include "evidence/report/analysis_report.hpp"

namespace ridgeline::cli {
namespace {

namespace fs = std::filesystem;

/// As in `analyze`.
constexpr std::int64_t kSections = 5;

struct ProfileFlags {
  measure::ProfileRequest request;
  std::optional<std::string> folder;
  std::optional<std::int64_t> top;
  std::string program;
  std::string ncu;
  bool all_evidence = false;
  ReportOutput output;
};

void tell(std::string_view message) {
  std::fputs(fmt::format("ridgeline: {}\n", message).c_str(), stderr);
}

/// The profile's folder, made early since the report may go into it. If we made it and it stays
/// empty, it is removed.
class Folder {
 public:
  explicit Folder(const std::optional<std::string>& named) {
    std::error_code error;
    if (named) {
      path_ = *named;
      made_ = fs::create_directories(path_, error);  // `profile` says what is wrong.
      return;
    }
    for (int number = 1; !made_ && (!error || error == std::errc::file_exists); ++number) {
      path_ = number == 1 ? "ridgeline-profile" : fmt::format("ridgeline-profile-{}", number);
      made_ = fs::create_directory(path_, error);
    }
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code not_empty;
    if (made_) fs::remove(path_, not_empty);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  bool made_ = false;
};

void write_report(const ProfileFlags& options, const fs::path& folder) {
  std::vector<std::string> files;
  for (const auto& entry : fs::directory_iterator(folder)) files.push_back(entry.path());
  options.output.check(files);
  const evidence::Analysis analysis = evidence::judge(evidence::read_profiles(folder));
  const report::Detail detail{static_cast<std::size_t>(options.top.value_or(kSections)),
                              options.all_evidence};
  options.output.write([&] { return report::analysis_json(analysis); },
                       [&] { return report::analysis_document(analysis, detail); });
}

void profile(const ProfileFlags& options, const std::vector<std::string>& remaining) {
  measure::ProfileRequest request = options.request;
  request.command.arguments = {options.program};
  if (!remaining.empty()) {
    request.command.arguments.insert(request.command.arguments.end(), remaining.begin() + 1,
                                     remaining.end());
  }
  const std::string named = options.folder.value_or("");
  require(ReportOutput::format_of(named) == report::Format::text,
          "-o names the profile's folder; for a report, use --report ", named);
  const Folder folder(options.folder);
  options.output.check(request.command.arguments);
  request.folder = folder.path();
  request.top = options.top.value_or(request.top);
  request.ncu = options.ncu;
  request.command.output_to_stderr = options.output.is_stdout();
  request.progress = tell;

  const measure::ProfileOutcome outcome = measure::profile(request);
  if (outcome.has_kernels) write_report(options, request.folder);
  std::fflush(stdout);
  for (const std::string& missing : outcome.missing) tell(missing);
  tell(fmt::format("the profile is kept in {}", request.folder.native()));
  if (outcome.missing.empty()) return;
  throw CLI::RuntimeError(outcome.all_left_out && outcome.exit.ok() ? kUnusable : kCannotTell);
}

}  // namespace

void add_profile_command(CLI::App& app) {
  const auto options = std::make_shared<ProfileFlags>();
  measure::ProfileRequest& request = options->request;
  CLI::App& command = *app.add_subcommand(
      "profile", "Run any CUDA program twice, traced and then under ncu, and judge its kernels");
  const auto add_text = [&](const char* name, std::optional<std::string>& target, const char* type,
                            const char* help) {
    command
        .add_option_function<std::string>(
            name, [&target](const std::string& text) { target = text; }, help)
        ->type_name(type);
  };
  // Its arguments are what remains: as a list of ours, CLI11 would split one such as [a,b].
  command.add_option("command", options->program, "The program and its arguments, after --")
      ->type_name("COMMAND...")
      ->required()
      ->each([&command](const std::string&) {
        const std::vector<std::string> remaining = command.remaining();
        if (remaining.empty()) return;
        require(remaining.front() == "--", remaining.front(),
                " is not an option; the command goes last, after --");
      });
  command.prefix_command();
  add_text("-o,--folder", options->folder, "DIR",
           "A new or empty folder for the profile (default ridgeline-profile, numbered)");
  command.add_flag("--trace-only", request.trace_only, "Run once, and collect no counters");
  add_text("--kernel", request.kernel, "REGEX",
           "Only the kernels with this anywhere in their name");
  add_text("--nvtx", request.nvtx, "RANGE",
           "Only what is launched inside this NVTX range: NAME or DOMAIN@NAME");
  add_number<std::int64_t>(command, "--skip", request.skip,
                           "Leave out so many first launches of each kernel and shape");
  add_number<std::int64_t>(command, "--top", options->top,
                           "How many kernels get counters (default 12) and a section (default 5)");
  command.add_option("--ncu", options->ncu, "Nsight Compute's program (default: from the PATH)")
      ->type_name("PATH");
  command.add_flag("--all-evidence", options->all_evidence,
                   "Cite every metric behind a verdict, and not only the first");
  options->output.add_options(command, "--report");
  command.callback([options, &command] { profile(*options, command.remaining()); });
}

}  // namespace ridgeline::cli
