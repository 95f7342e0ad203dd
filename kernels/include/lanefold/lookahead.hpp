#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include <lanefold/column.hpp>

namespace lanefold {

/// Asks for the next block of the input a little at a time, from inside the loops that are bound by other work. A lone
/// core that only reads memory when it needs it gets a fraction of the bandwidth.
///
/// It goes at the pace that would just have served the block before, so that memory is busy all the time, and never so
/// busy that the loops must wait.
class Lookahead {
 public:
  /// Loops call `step` once for this many rows.
  static constexpr std::size_t kStepRows = 16;

  /// Begins another block.
  void clear() {
    if (steps_ > 0) pace_ = std::min(bytes_ / steps_ + 8, kFastestPace);
    next_ = end_ = 0;
    taken_ = count_ = steps_ = bytes_ = 0;
  }
  /// Those of the rows that the column has.
  void add(const Column& column, std::size_t first, std::size_t rows);
  void add(const void* start, std::size_t bytes) {
    const auto address = reinterpret_cast<std::uintptr_t>(start);
    if (count_ < ranges_.size()) ranges_[count_++] = {address, address + bytes};
    bytes_ += bytes;
  }

  [[gnu::always_inline]] void step() {
    ++steps_;
    if (next_ >= end_) [[unlikely]] {
      if (taken_ == count_) return;
      next_ = ranges_[taken_][0];
      end_ = ranges_[taken_++][1];
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie past the column, where no pointer may point
    const auto* lines = reinterpret_cast<const char*>(next_);
    __builtin_prefetch(lines, 0, 2);
    __builtin_prefetch(lines + 64, 0, 2);
#pragma GCC unroll 1
    for (std::size_t at = 128; at < pace_; at += 64) __builtin_prefetch(lines + at, 0, 2);
    next_ += pace_;
  }

 private:
  static constexpr std::size_t kFastestPace = 640;

  std::uintptr_t next_ = 0;
  std::uintptr_t end_ = 0;
  std::size_t pace_ = 256;  ///< Bytes for each step.
  std::size_t steps_ = 0;
  std::size_t bytes_ = 0;
  std::size_t taken_ = 0;
  std::size_t count_ = 0;
  std::array<std::array<std::uintptr_t, 2>, 16> ranges_{};
};

template <class Visit>
[[gnu::always_inline]] inline void for_each_with_lookahead(std::size_t rows, Lookahead* ahead, Visit visit) {
  std::size_t row = 0;
  for (; row + Lookahead::kStepRows <= rows; row += Lookahead::kStepRows) {
    if (ahead != nullptr) ahead->step();
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Lookahead::kStepRows; ++i) visit(row + i);
  }
  for (; row < rows; ++row) visit(row);
}

}  // namespace lanefold
