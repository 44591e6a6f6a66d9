// Runs cases in rounds: all are built, then launched from several threads at once, then checked.
// Allocating, freeing and fetching wait for the whole GPU, so none of that lies between launches.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "case.hpp"
#include "crew.hpp"
#include "streams.hpp"

namespace ridgeline::test::soak {

struct Tally {
  std::int64_t right = 0;
  std::int64_t failed = 0;
  int rounds = 0;
  int rounds_held = 0;  ///< Those that were queued whole, on all streams, before any case ran.
  std::map<std::string, std::map<std::string, int>> kernels;  ///< Right cases, by operation.
};

struct MemoryInUse {
  std::int64_t host = 0;
  std::int64_t device = 0;
};

class Soak {
 public:
  explicit Soak(Backend backend);

  /// A case that fails is a failure of the current test, and after too many the rest are left out.
  /// If a round hangs, its unfinished cases are named and the process ends.
  void run(std::span<const std::int64_t> seeds);

  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] const Tally& tally() const { return tally_; }
  [[nodiscard]] MemoryInUse memory_in_use() const;

 private:
  struct Slot {
    std::int64_t seed = 0;
    std::unique_ptr<Case> made = nullptr;
    bool failed = false;
  };
  enum class Sharing { first_come, by_stream };
  using Step = std::function<void(Slot&, int thread, int number)>;

  void run_round(Crew& crew, std::span<const std::int64_t> seeds);
  /// Takes each case that has not failed through a step, which throws if it fails.
  void take_step(Crew& crew, const char* doing, Sharing sharing, const Step& step);
  [[nodiscard]] std::string rerun(std::int64_t seed, std::int64_t cases) const;

  Backend backend_;
  int threads_;
  std::unique_ptr<Streams> streams_;
  std::vector<Slot> slots_;

  std::mutex mutex_;  ///< Of what follows.
  std::vector<std::string> activities_;
  Tally tally_;
};

}  // namespace ridgeline::test::soak
