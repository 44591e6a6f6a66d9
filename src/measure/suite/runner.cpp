#include "measure/suite/runner.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "core/fail.hpp"
#include "core/gpu.hpp"
#include "evidence/read/text.hpp"
#include "evidence/suite/report.hpp"
#include "evidence/suite/store.hpp"
#include "io/input.hpp"
#include "io/output_file.hpp"
#include "measure/device/watch.hpp"
#include "measure/profile/process.hpp"
#include "measure/suite/batch.hpp"
#include "measure/suite/row.hpp"

namespace ridgeline::measure {
namespace {

namespace fs = std::filesystem;
using evidence::Run;
using evidence::RunHeader;

/// Keeps a second process out of a folder. Commands inherit it: one that outlives a killed run
/// would spoil the times and the files of the run that resumes.
class FolderLock {
 public:
  explicit FolderLock(const fs::path& folder)
      : descriptor_(::open(folder.c_str(), O_RDONLY | O_DIRECTORY)) {
    if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
    ::close(descriptor_);
    fail(ErrorCode::invalid_argument, folder.native(),
         " is being written by another ridgeline, or by a command that one started");
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() { ::close(descriptor_); }

 private:
  int descriptor_;
};

std::string now() { return fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))); }

std::optional<std::string> commit_of(const fs::path& suite_file) {
  constexpr std::size_t kHashLength = 40;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> output(std::tmpfile(), std::fclose);
  if (!output) return std::nullopt;
  const std::string log = fmt::format("/proc/{}/fd/{}", ::getpid(), ::fileno(output.get()));
  try {
    const Exit exit = run_process(
        {.arguments = {"git", "describe", "--always", "--dirty", "--abbrev=64", "--exclude=*"},
         .directory = suite_file.parent_path(),
         .log = log});
    if (!exit.ok()) return std::nullopt;
    const std::string text = io::InputFile(log).take(1 << 16);
    const auto words = evidence::words(text);  // Warnings come first.
    if (!words.empty() && words.back().size() >= kHashLength) return std::string(words.back());
  } catch (const Error&) {
    return std::nullopt;  // There is no git.
  }
  return std::nullopt;
}

bool is_done(const std::optional<evidence::RowRecord>& record) {
  return record && !record->failure;
}

/// Rows of one run have to be of one experiment.
void check_same(const Run& stored, const Run& wanted, const fs::path& folder) {
  const RunHeader& was = stored.header;
  const RunHeader& is = wanted.header;
  require(!was.finished, folder.native(),
          " holds a finished run, which is never overwritten: choose another --run-id, or show it "
          "with `ridgeline run ",
          folder.native(), "`");
  const auto same = [&](bool holds, const char* what) {
    require(holds, folder.native(), " holds a run that was started with ", what,
            ", so it cannot go on: choose another --run-id");
  };
  const auto gpu = [](const RunHeader& header) {
    return header.gpu ? header.gpu->name + header.gpu->driver.value_or("") : "";
  };
  same(stored.suite.text == wanted.suite.text, "another text of the suite");
  same(was.with_profiling == is.with_profiling,
       was.with_profiling ? "--with-profiling" : "no profiling");
  // Where no row has results, none can be mixed with another machine's or another commit's.
  if (std::ranges::none_of(stored.records, is_done)) return;
  same(gpu(was) == gpu(is), "another GPU or driver");
  same(was.commit == is.commit, "another commit");
  same(was.version == is.version, "another version of ridgeline");
}

Run open_run(const evidence::Suite& suite, const RunRequest& request) {
  Run run{{.id = request.id,
           .version = request.version,
           .suite_file = request.suite_file.filename(),
           .with_profiling = request.with_profiling,
           .gpu = identify_gpu(),
           .commit = commit_of(request.suite_file),
           .started = now()},
          suite,
          std::vector<std::optional<evidence::RowRecord>>(suite.rows.size())};
  if (evidence::is_run_folder(request.folder)) {
    Run stored = evidence::load_run(request.folder);
    check_same(stored, run, request.folder);
    run.header.started = stored.header.started;
    run.records = std::move(stored.records);
  } else {
    require(fs::is_empty(request.folder), request.folder.native(),
            " holds other files than a run's");
  }
  save_header(request.folder, run.header, suite);
  return run;
}

/// Empties the folders of the rows that one process times, from `first` on, and lists them.
std::vector<std::size_t> prepare_rows(const Run& run, std::size_t first, const fs::path& folder) {
  const std::size_t case_index = run.suite.rows[first].case_index;
  const std::size_t end = run.suite.cases[case_index].batch ? run.records.size() : first + 1;
  std::vector<std::size_t> rows;
  for (std::size_t r = first; r < end && run.suite.rows[r].case_index == case_index; ++r) {
    if (is_done(run.records[r])) continue;
    fs::remove_all(evidence::row_folder(folder, r));
    fs::create_directories(evidence::row_folder(folder, r));
    rows.push_back(r);
  }
  return rows;
}

void run_rows(Run& run, const RunRequest& request) {
  const auto is_operation = [](const auto& spec) { return !spec.op.empty(); };
  if (std::ranges::any_of(run.suite.cases, is_operation) && !run.header.gpu &&
      gpu::unavailable_reason()) {
    request.progress("no usable GPU: operations run on the CPU, far more slowly and without peers");
  }
  const Interrupts interrupts;
  std::vector<std::size_t> prepared;
  std::optional<evidence::GpuConditions> batch;
  for (std::size_t r = 0; r < run.records.size() && !interrupts.seen(); ++r) {
    std::optional<evidence::RowRecord>& record = run.records[r];
    request.progress(fmt::format("[{}/{}] {}{}", r + 1, run.records.size(), run.suite.rows[r].label,
                                 is_done(record) ? ": kept from before" : ""));
    if (is_done(record)) continue;
    if (prepared.empty() || r > prepared.back()) {
      prepared = prepare_rows(run, r, request.folder);
      batch.reset();
      if (prepared.size() > 1) batch = run_batch(run.suite, prepared, request);
    }
    record = run_row(run.suite, r, request, batch);
    if (!record) return;
    save_row(request.folder, r, *record);
    if (record->failure) request.progress("  failed: " + *record->failure);
  }
}

}  // namespace

Run run_suite(const evidence::Suite& suite, const RunRequest& request) {
  std::error_code error;
  fs::create_directories(request.folder, error);
  require(!error, "cannot make ", request.folder.native(), ": ", error.message());
  const FolderLock lock(request.folder);
  Run run = open_run(suite, request);
  run_rows(run, request);
  judge_captures(request.folder, run);

  if (std::ranges::all_of(run.records, is_done)) run.header.finished = now();
  const evidence::Conclusion conclusion = conclude(run);
  io::OutputFile(request.folder / "report.json").write(report::run_json(run, conclusion));
  io::OutputFile(request.folder / "report.html")
      .write(report::write(report::run_document(run, conclusion), report::Format::html));
  save_header(request.folder, run.header, suite);  // Last, as it says that all else is there.
  return run;
}

}  // namespace ridgeline::measure
