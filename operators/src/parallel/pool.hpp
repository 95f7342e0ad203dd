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

  explicit Pool(std::size_t workers) : seats_(workers) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() {
    stop();
    for (std::thread& thread : threads_) thread.join();
  }

  void start_threads() {
    while (threads_.size() + 1 < seats_.size())
      threads_.emplace_back([this, worker = threads_.size() + 1] { serve(worker); });
  }
  void start(const Task& task) {
    start_threads();
    const std::lock_guard lock(mutex_);
    task_ = &task;
    busy_ = threads_.size();
    for (std::size_t worker = 1; worker < seats_.size(); ++worker) seats_[worker].is_due = true;
    announced_.notify_all();
  }
  /// Does the tasks of threads that have not woken yet. Gives the failure of the first worker that had one.
  std::exception_ptr finish() {
    for (std::size_t worker = seats_.size(); --worker > 0;) work_if_due(worker);
    wait_until(finished_, [&] { return busy_ == 0; });
    std::exception_ptr first;
    for (Seat& seat : seats_) {
      const std::exception_ptr own = std::exchange(seat.failure, nullptr);
      if (!first) first = own;
    }
    return first;
  }
  /// Lets the threads end, with no wait.
  void stop() {
    const std::lock_guard lock(mutex_);
    has_stopped_ = true;
    announced_.notify_all();
  }

 private:
  struct Seat {
    std::atomic<bool> is_due = false;
    std::exception_ptr failure;
  };

  /// Rounds follow each other closely, and falling asleep takes longer than most waits do.
  template <class Condition>
  void wait_until(std::condition_variable& signal, Condition holds) {
    const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(500);
    while (!holds() && std::chrono::steady_clock::now() < patience) std::this_thread::yield();
    if (holds()) return;
    std::unique_lock lock(mutex_);
    signal.wait(lock, holds);
  }

  void work_if_due(std::size_t worker) {
    if (!seats_[worker].is_due.exchange(false)) return;
    try {
      (*task_)(worker);
    } catch (...) {
      seats_[worker].failure = std::current_exception();
    }
    if (--busy_ > 0) return;
    const std::lock_guard lock(mutex_);
    finished_.notify_one();
  }

  void serve(std::size_t worker) {
    while (!has_stopped_) {
      wait_until(announced_, [&] { return seats_[worker].is_due || has_stopped_; });
      work_if_due(worker);
    }
  }

  std::mutex mutex_;
  std::condition_variable announced_;
  std::condition_variable finished_;
  const Task* task_ = nullptr;
  std::atomic<std::size_t> busy_ = 0;
  std::atomic<bool> has_stopped_ = false;
  std::vector<Seat> seats_;
  std::vector<std::thread> threads_;
};

}  // namespace lanefold
