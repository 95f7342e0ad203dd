#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <lanefold/column.hpp>

namespace lanefold {

/// Asks for the next block of the input a little at a time, from inside the loops that are bound by other work. A lone
/// core that only reads memory when it needs it gets a fraction of the bandwidth.
class Lookahead {
 public:
  /// Loops call `step` once for this many rows.
  static constexpr std::size_t kStepRows = 16;

  void clear() { next_ = end_ = 0, taken_ = count_ = 0; }
  /// Those of the rows that the column has.
  void add(const Column& column, std::size_t first, std::size_t rows);
  void add(const void* start, std::size_t bytes) {
    const auto address = reinterpret_cast<std::uintptr_t>(start);
    if (count_ < ranges_.size()) ranges_[count_++] = {address, address + bytes};
  }

  [[gnu::always_inline]] void step() {
    if (next_ >= end_) [[unlikely]] {
      if (taken_ == count_) return;
      next_ = ranges_[taken_][0];
      end_ = ranges_[taken_++][1];
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie past the column, where no pointer may point
    const auto* lines = reinterpret_cast<const char*>(next_);
    for (std::size_t line = 0; line < kStepLines; ++line) __builtin_prefetch(lines + 64 * line, 0, 2);
    next_ += 64 * kStepLines;
  }

 private:
  static constexpr std::size_t kStepLines = 4;

  std::uintptr_t next_ = 0;
  std::uintptr_t end_ = 0;
  std::size_t taken_ = 0;
  std::size_t count_ = 0;
  std::array<std::array<std::uintptr_t, 2>, 16> ranges_{};
};

}  // namespace lanefold
