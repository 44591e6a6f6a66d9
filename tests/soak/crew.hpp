#pragma once

#include <sched.h>

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace ridgeline::test::soak {

/// Threads that stay, and do one job after another together.
class Crew {
 public:
  using Job = std::function<void(int thread)>;

  /// A thread that is `pinned` has one core, so that its `parallel_for` starts no further threads.
  Crew(int size, bool pinned) {
    for (int thread = 0; thread < size; ++thread) {
      threads_.emplace_back([=, this](const std::stop_token& stop) {
        if (pinned) keep_one_core(thread);
        serve(thread, stop);
      });
    }
  }

  /// Returns when every thread has done the job, which must not throw.
  void run(const Job& job) {
    std::unique_lock lock(mutex_);
    job_ = &job;
    busy_ = threads_.size();
    ++jobs_;
    changed_.notify_all();
    changed_.wait(lock, [&] { return busy_ == 0; });
  }

 private:
  static void keep_one_core(int thread) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof(cores), &cores) != 0) return;
    int before = thread % CPU_COUNT(&cores);
    for (int core = 0; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &cores) && before-- != 0) CPU_CLR(core, &cores);
    }
    sched_setaffinity(0, sizeof(cores), &cores);
  }

  void serve(int thread, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    for (std::int64_t done = 0; changed_.wait(lock, stop, [&] { return jobs_ > done; }); ++done) {
      lock.unlock();
      (*job_)(thread);
      lock.lock();
      if (--busy_ == 0) changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  const Job* job_ = nullptr;
  std::int64_t jobs_ = 0;
  std::size_t busy_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace ridgeline::test::soak
