#pragma once

#include <optional>

#include <lanefold/builder.hpp>
#include <lanefold/row_loops.hpp>

#include "windows/event_clock.hpp"

namespace lanefold {

/// What the times of a run of rows do to a watermark that follows them.
struct RunTimes {
  static constexpr std::int64_t kNone = -kMaxTime - 1;

  std::int64_t lowest = kMaxTime;
  std::int64_t highest = kNone;
  /// The furthest that a row is behind an earlier one.
  std::uint64_t lag = 0;
  /// For each row, unless none is behind and ties are not minded.
  PageVector<std::int64_t> highest_before;

  /// A time that is NULL or out of range is left for a window to refuse.
  void read(const Column& given, bool minds_ties) {
    lowest = kMaxTime;
    highest = kNone;
    lag = 0;
    highest_before.clear();
    if (given.size == 0) return;
    const Column column = given.encoding == Encoding::Plain ? given : to_plain(given);
    const auto* const times = static_cast<const std::int64_t*>(column.values) + column.offset;
    if (row_loops().never_fall(times, column.size - 1) && !(minds_ties && has_ties(times, column.size))) {
      lowest = load<std::int64_t>(times);
      highest = std::max(kNone, load<std::int64_t>(times, column.size - 1));
      return;
    }
    lowest = row_loops().extremes(times, column.size)[0];
    highest_before.resize(column.size);
    std::int64_t so_far = kNone;  // Copies, which no store can change.
    std::uint64_t furthest = 0;
    for (std::size_t row = 0; std::int64_t& before : highest_before) {
      const auto time = load<std::int64_t>(times, row++);
      so_far = std::max(before = so_far, time);
      furthest = std::max(furthest, static_cast<std::uint64_t>(so_far) - static_cast<std::uint64_t>(time));
    }
    highest = so_far;
    lag = furthest;
  }

  /// The watermark after a row of this time, if there is one.
  static std::int64_t watermark_after(std::int64_t time, std::optional<std::int64_t> delay) {
    return delay && time > kNone ? time - *delay - 1 : kBeforeAllTimes;
  }

 private:
  static bool has_ties(const std::int64_t* times, std::size_t rows) {
    for (std::size_t row = 1; row < rows; ++row) {
      if (load<std::int64_t>(times, row) == load<std::int64_t>(times, row - 1)) return true;
    }
    return false;
  }
};

}  // namespace lanefold
