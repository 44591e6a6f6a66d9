#pragma once

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <future>
#include <optional>
#include <string>
#include <thread>
#include <utility>

namespace ridgeline::test {

inline std::optional<std::int64_t> number_in_environment(const char* name) {
  const char* const value = std::getenv(name);
  if (value == nullptr || *value == 0) return std::nullopt;
  return std::stoll(value);
}

/// Ends the process unless it is destroyed in time: nothing else stops a kernel that deadlocks.
class Watchdog {
 public:
  /// `RIDGELINE_HANG_SECONDS` overrides `seconds`. `last_words` is called on another thread.
  Watchdog(int seconds, std::function<std::string()> last_words)
      : thread_([limit = number_in_environment("RIDGELINE_HANG_SECONDS").value_or(seconds),
                 words = std::move(last_words), done = done_.get_future()] {
          if (done.wait_for(std::chrono::seconds(limit)) == std::future_status::ready) return;
          std::puts(words().c_str());
          std::fflush(stdout);
          std::_Exit(1);
        }) {}
  ~Watchdog() { done_.set_value(); }

 private:
  std::promise<void> done_;
  std::jthread thread_;
};

}  // namespace ridgeline::test
