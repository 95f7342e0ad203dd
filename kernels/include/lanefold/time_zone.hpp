#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include <lanefold/numbers.hpp>
#include <lanefold/type.hpp>

namespace lanefold {

/// A zone's offsets from UTC through time, as a table. All times are in seconds since 1970.
class TimeZone {
 public:
  /// Null for UTC. A zone lasts as long as the process. An unknown name is an error.
  static const TimeZone* named(std::string_view name);

  std::int64_t offset_at(std::int64_t instant) const {
    if (instant >= kTableEnd) [[unlikely]]
      instant = kTableEnd - kCycle + (instant - kTableEnd) % kCycle;
    std::size_t period =
        first_periods_[static_cast<std::size_t>(std::max(instant, kTableStart) - kTableStart) >> kBucketBits];
    period += instant >= periods_[period].end ? 1 : 0;
    while (instant >= periods_[period].end) ++period;
    return periods_[period].offset;
  }

  /// As in Java: a local time that comes twice is the first, and one that the clocks skip moves on with them.
  std::int64_t offset_of_local(std::int64_t local) const {
    local = std::clamp(local, -kFar, kFar);
    const std::int64_t before = offset_at(local - kSecondsPerDay);
    if (offset_at(local - before) == before) return before;
    const std::int64_t after = offset_at(local - before);
    return offset_at(local - after) == after ? after : before;
  }

  /// The first instant at which the local clock shows this time or a later one.
  std::int64_t first_instant_from(std::int64_t local) const;

 private:
  struct Period {
    std::int64_t end;
    std::int64_t offset;
  };

  /// The calendar, and so every rule, repeats after 400 years.
  static constexpr std::int64_t kCycle = 146097 * kSecondsPerDay;
  static constexpr std::int64_t kTableStart = -kCycle / 2;
  static constexpr std::int64_t kTableEnd = kCycle + kCycle / 2;
  static constexpr std::int64_t kFar = std::int64_t{1} << 62;
  static constexpr int kBucketBits = 23;

  explicit TimeZone(std::string_view name);

  std::vector<Period> periods_;
  std::vector<std::uint16_t> first_periods_;  ///< For each stretch of about three months.
};

inline bool is_zoned(const Type& type) { return type.id == TypeId::Timestamp && !type.detail.empty(); }

inline std::int64_t ticks_per_second(const Type& timestamp) {
  return static_cast<std::int64_t>(kPowersOfTen[static_cast<std::size_t>(timestamp.precision)]);
}

}  // namespace lanefold
