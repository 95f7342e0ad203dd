#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace lanefold {

/// The threads of the workers after the first. Once they run, handing out a task allocates nothing, and so cannot fail
/// half way.
class Pool {
 public:
  using Task = std::function<void(std::size_t)>;

  explicit Pool(std::size_t workers) { failures_.resize(workers); }
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() {
    announce(nullptr);
    for (std::thread& thread : threads_) thread.join();
  }

  void start(const Task& task) {
    while (threads_.size() + 1 < failures_.size())
      threads_.emplace_back([this, worker = threads_.size() + 1, seen = round_.load()] { serve(worker, seen); });
    announce(&task);
  }
  /// Gives the failure of the first worker that had one.
  std::exception_ptr wait() {
    wait_until(finished_, [&] { return busy_ == 0; });
    std::exception_ptr first;
    for (std::exception_ptr& failure : failures_) {
      const std::exception_ptr own = std::exchange(failure, nullptr);
      if (!first) first = own;
    }
    return first;
  }

 private:
  /// No task ends the threads.
  void announce(const Task* task) {
    const std::lock_guard lock(mutex_);
    task_ = task;
    busy_ = threads_.size();
    ++round_;
    announced_.notify_all();
  }

  /// Rounds follow each other closely, and falling asleep takes longer than most waits do.
  template <class Condition>
  void wait_until(std::condition_variable& signal, Condition holds) {
    const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
    while (!holds() && std::chrono::steady_clock::now() < patience) std::this_thread::yield();
    if (holds()) return;
    std::unique_lock lock(mutex_);
    signal.wait(lock, holds);
  }

  void serve(std::size_t worker, std::uint64_t seen) {
    for (;; ++seen) {
      wait_until(announced_, [&] { return round_ != seen; });
      if (task_ == nullptr) return;
      try {
        (*task_)(worker);
      } catch (...) {
        failures_[worker] = std::current_exception();
      }
      if (--busy_ > 0) continue;
      const std::lock_guard lock(mutex_);
      finished_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable announced_;
  std::condition_variable finished_;
  const Task* task_ = nullptr;
  std::atomic<std::uint64_t> round_ = 0;
  std::atomic<std::size_t> busy_ = 0;
  std::vector<std::exception_ptr> failures_;
  std::vector<std::thread> threads_;
};

}  // namespace lanefold
