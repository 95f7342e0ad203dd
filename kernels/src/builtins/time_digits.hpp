/// What reading and writing a time by steps has in common with doing so by a fixed layout.
#pragma once

#include <chrono>

#include <lanefold/builtins/calendar.hpp>

namespace lanefold::builtins {

inline constexpr auto kDigitPairs = [] {
  std::array<std::array<char, 2>, 100> pairs{};
  for (std::size_t i = 0; i < pairs.size(); ++i)
    pairs[i] = {static_cast<char>('0' + i / 10), static_cast<char>('0' + i % 10)};
  return pairs;
}();

inline std::int64_t power_of_ten(std::size_t digits) { return static_cast<std::int64_t>(kPowersOfTen[digits]); }

/// Rounds down. Some CPUs take a hundred cycles to divide by a variable.
[[gnu::always_inline]] inline std::int64_t seconds_of(std::int64_t instant, std::int64_t per_second) {
  if (per_second == 1'000'000) return floor_divide(instant, std::int64_t{1'000'000});
  if (per_second == 1000) return floor_divide(instant, std::int64_t{1000});
  return per_second == 1 ? instant : floor_divide(instant, std::int64_t{1'000'000'000});
}

/// So many digits of the fraction of a second.
inline std::int64_t fraction_of(std::int64_t instant, std::int64_t per_second, std::size_t digits) {
  const auto ticks = static_cast<std::int64_t>(instant - Int128{seconds_of(instant, per_second)} * per_second);
  return seconds_of(ticks * power_of_ten(digits), per_second);
}

/// Nothing if there is no such day.
[[gnu::always_inline]] inline std::optional<std::int64_t> ticks_of(std::array<int, 3> date, std::int64_t second,
                                                                   std::int64_t nanosecond, std::int64_t per_second) {
  const std::chrono::year_month_day day = std::chrono::year(date[0]) / date[1] / date[2];
  if (!day.ok()) return std::nullopt;
  second += std::chrono::sys_days(day).time_since_epoch().count() * kSecondsPerDay;
  return narrow<std::int64_t>(Int128{second} * per_second + nanosecond * per_second / 1'000'000'000);
}

}  // namespace lanefold::builtins
