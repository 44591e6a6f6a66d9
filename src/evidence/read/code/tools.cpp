#include "evidence/read/code/tools.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

#include "evidence/read/text.hpp"
#include "io/input.hpp"

namespace ridgeline::evidence {
namespace {

namespace fs = std::filesystem;

constexpr const char* kErrorFile = "errors.txt";

std::string reason(int error) { return std::generic_category().message(error); }

/// A running program, whose output is read through a pipe.
class Child {
 public:
  Child(std::vector<std::string> command, const fs::path& directory) {
    std::vector<char*> argv;
    argv.reserve(command.size() + 1);
    for (std::string& word : command) argv.push_back(word.data());
    argv.push_back(nullptr);

    std::array<int, 2> pipe{};
    if (::pipe2(pipe.data(), O_CLOEXEC) != 0) io::refuse("cannot make a pipe: {}", reason(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, directory.c_str());
    posix_spawn_file_actions_adddup2(&actions, pipe[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, kErrorFile,
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    const int error = ::posix_spawn(&id_, argv[0], &actions, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    ::close(pipe[1]);
    if (error != 0) {
      ::close(pipe[0]);
      io::refuse("cannot run {}: {}", command[0], reason(error));
    }
    output_ = ::fdopen(pipe[0], "r");
  }

  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  ~Child() {
    if (output_ != nullptr) finish();
    std::free(line_);
  }

  std::optional<std::string_view> next_line() {
    // NOLINTNEXTLINE(clang-analyzer-unix.Stream): `finish` closes it.
    const ssize_t length = ::getline(&line_, &capacity_, output_);
    if (length < 0) return std::nullopt;
    return trim({line_, static_cast<std::size_t>(length)});
  }

  /// Its wait status. Closing the pipe ends a program that has more to write.
  int finish() {
    std::fclose(std::exchange(output_, nullptr));
    int status = 0;
    while (::waitpid(id_, &status, 0) < 0 && errno == EINTR) {
    }
    return status;
  }

 private:
  pid_t id_ = 0;
  std::FILE* output_ = nullptr;
  char* line_ = nullptr;
  std::size_t capacity_ = 0;
};

}  // namespace

fs::path find_cuda_tool(std::string_view name) {
  std::vector<fs::path> folders;
  if (const char* path = std::getenv("PATH")) {
    std::istringstream parts(path);
    for (std::string part; std::getline(parts, part, ':');) {
      if (!part.empty()) folders.emplace_back(part);
    }
  }
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const char* root = std::getenv(variable);
    if (root != nullptr && *root != '\0') folders.push_back(fs::path(root) / "bin");
  }
  folders.emplace_back("/usr/local/cuda/bin");
  for (const fs::path& folder : folders) {
    const fs::path tool = folder / name;
    std::error_code ignored;
    if (::access(tool.c_str(), X_OK) == 0 && fs::is_regular_file(tool, ignored)) {
      return fs::absolute(tool);
    }
  }
  io::refuse(
      "reading it takes {0}, which is not on PATH or under CUDA_HOME, CUDA_PATH or "
      "/usr/local/cuda; it is the CUDA toolkit's package cuda-{0}, and a binary needs both "
      "cuobjdump and nvdisasm",
      name);
}

std::optional<std::string> run_tool(const fs::path& tool, std::vector<std::string> arguments,
                                    const fs::path& directory,
                                    const std::function<void(std::string_view)>& on_line) {
  arguments.insert(arguments.begin(), tool.native());
  Child child(std::move(arguments), directory);
  while (const auto line = child.next_line()) on_line(*line);
  const int status = child.finish();
  if (status == 0) return std::nullopt;

  const std::string name = tool.filename();
  if (WIFSIGNALED(status)) return fmt::format("{} ended on signal {}", name, WTERMSIG(status));
  std::string last;
  std::ifstream errors(directory / kErrorFile);
  for (std::string line; std::getline(errors, line);) {
    if (!trim(line).empty()) last = line;
  }
  if (last.empty()) return fmt::format("{} ended with status {}", name, WEXITSTATUS(status));
  // The tools start a message with "nvdisasm fatal   : ".
  if (last.starts_with(name)) last.erase(0, last.find(':') + 1);
  return fmt::format("{} says {:?}", name, trim(last).substr(0, 200));
}

ScratchFolder::ScratchFolder() {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  if (error) io::refuse("TMPDIR names no usable folder: {}", error.message());
  std::string pattern = fs::absolute(parent / "ridgeline-XXXXXX");
  if (::mkdtemp(pattern.data()) == nullptr) {
    io::refuse("cannot make a folder in {}: {}", parent.native(), reason(errno));
  }
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace ridgeline::evidence
