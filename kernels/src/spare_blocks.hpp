#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <mutex>
#include <thread>
#include <tuple>

#include <lanefold/memory.hpp>

#include "system_memory.hpp"

namespace lanefold {

/// Freed blocks, for the next request of their size. The C library would give them back to the system, and touching a
/// fresh page costs more than a query's work on it.
///
/// Up to kMostSpareBytes stay for good. If that is allowed, others linger: the system may take their pages whenever it
/// wants them, and a thread frees them when their time is up.
class SpareBlocks {
 public:
  /// Four sizes for each power of two, and whole huge pages from where those pay.
  static std::size_t rounded(std::size_t bytes) {
    const std::size_t step = std::max(std::bit_floor(bytes) / 4, bytes > kHugePage / 4 ? kHugePage : 0);
    return (bytes + step - 1) / step * step;
  }

  void let_linger(std::chrono::milliseconds time) { lingering_time_ = time; }

  void* take(std::size_t size) {
    const std::unique_lock lock = lock_soon();
    if (!lock) return nullptr;
    if (void* memory = staying_.take(size)) return memory;
    if (void* memory = lingering_.take(size)) return memory;
    // What lingers makes way, so that it adds nothing to the peak.
    for (std::size_t freed = 0; size >= kHugePage && freed < size && lingering_.count > 0;) {
      const Block oldest = lingering_.remove(0);
      give_to_system(oldest.memory, oldest.size);
      freed += oldest.size;
    }
    return nullptr;
  }

  void keep(void* memory, std::size_t size) {
    const std::unique_lock lock = lock_soon();
    if (!lock || kIsSanitized) return give_to_system(memory, size);
    if (size > kMostSpareBytes / 4) return let_go({memory, size});
    while (staying_.is_full() || staying_.bytes + size > kMostSpareBytes) let_go(staying_.remove(0));
    staying_.add({memory, size});
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Block {
    void* memory = nullptr;
    std::size_t size = 0;
    Clock::time_point until;
  };
  struct Blocks {
    std::array<Block, 1024> blocks{};  ///< Oldest first.
    std::size_t count = 0;
    std::size_t bytes = 0;

    bool is_full() const { return count == blocks.size(); }
    void add(const Block& block) {
      blocks[count++] = block;
      bytes += block.size;
    }
    Block remove(std::size_t index) {
      const Block block = blocks[index];
      std::copy(blocks.begin() + index + 1, blocks.begin() + count--, blocks.begin() + index);
      bytes -= block.size;
      return block;
    }
    void* take(std::size_t size) {
      for (std::size_t i = count; i-- > 0;) {
        if (blocks[i].size == size) return remove(i).memory;
      }
      return nullptr;
    }
  };

  /// A forked child may find it locked for good. So it gives up after less time than a fresh block would cost, and at
  /// once if it did so last time.
  std::unique_lock<std::mutex> lock_soon() {
    constexpr int kMostTries = 500;
    std::unique_lock lock(mutex_, std::try_to_lock);
    for (int tries = gave_up_ ? kMostTries : 0; !lock && tries < kMostTries; ++tries) {
      std::this_thread::yield();
      std::ignore = lock.try_lock();
    }
    gave_up_.store(!lock, std::memory_order_relaxed);
    return lock;
  }

  void let_go(Block block) {
    const std::chrono::milliseconds time = lingering_time_;
    if (time.count() == 0 || block.size < kHugePage || lingering_.is_full() || !has_reaper() ||
        madvise(block.memory, block.size, MADV_FREE) != 0)
      return give_to_system(block.memory, block.size);
    block.until = Clock::now() + time;
    lingering_.add(block);
  }

  /// Starts one if need be. A forked child does not have its parent's.
  bool has_reaper() {
    if (reaped_in_ == getpid()) return true;
    try {
      std::thread([this] { reap(); }).detach();
    } catch (const std::exception&) {
      return false;
    }
    reaped_in_ = getpid();
    return true;
  }

  void reap() {
    std::unique_lock lock(mutex_);
    while (lingering_.count > 0) {
      const Clock::time_point until = lingering_.blocks[0].until;
      const Block expired = until <= Clock::now() ? lingering_.remove(0) : Block();
      lock.unlock();
      give_to_system(expired.memory, expired.size);
      std::this_thread::sleep_until(until);
      lock.lock();
    }
    reaped_in_ = 0;
  }

  std::mutex mutex_;
  std::atomic<bool> gave_up_ = false;
  Blocks staying_;
  Blocks lingering_;
  std::atomic<std::chrono::milliseconds> lingering_time_;
  pid_t reaped_in_ = 0;  ///< The process in which that thread runs, if it does.
};

}  // namespace lanefold
