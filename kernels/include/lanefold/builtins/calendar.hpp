/// The calendar and the local clock, on lanes. Days and months are whole DOUBLEs, which every ISA multiplies quickly.
#pragma once

#include <lanefold/function.hpp>
#include <lanefold/time_zone.hpp>

namespace lanefold::builtins {

/// Rounds down. The number is whole, and within 2^50.
template <Lanes<double> V>
V whole_quotient(V number, double divisor) {
  return floor((number + 0.5) * (1 / divisor));
}
template <Lanes<double> V>
V whole_remainder(V number, double divisor) {
  return number - whole_quotient(number, divisor) * divisor;
}

/// Years are counted from March here, which puts the leap day last.
inline constexpr double kDaysBefore1970 = 719468;

/// The first day of a month, which is counted from January of the year 0.
template <Lanes<double> V>
V first_day_of(V month) {
  const V year = whole_quotient(month - 2, 12);
  const V century = whole_quotient(year, 100);
  return year * 365 + floor(year * 0.25) - century + floor(century * 0.25) +
         whole_quotient((month - 2 - year * 12) * 153 + 2, 5) - kDaysBefore1970;
}

template <Lanes<double> V>
struct CalendarDay {
  V month = 0;  ///< From January of the year 0.
  V day = 0;    ///< From 0.

  explicit CalendarDay(V days) {
    // In quarters of days, all centuries have one length, and so do all years within one.
    const V quarters = (days + kDaysBefore1970) * 4 + 3;
    const V century = whole_quotient(quarters, 146097);
    const V of_century = floor((quarters - century * 146097) * 0.25) * 4 + 3;
    const V year = whole_quotient(of_century, 1461);
    const V of_year = floor((of_century - year * 1461) * 0.25);
    const V from_march = whole_quotient(of_year * 5 + 2, 153);
    month = (century * 100 + year) * 12 + from_march + 2;
    day = of_year - whole_quotient(from_march * 153 + 2, 5);
  }

  V year() const { return whole_quotient(month, 12); }
  /// The same day of another month, or its last.
  V moved_by(V months) const { return min(first_day_of(month + months) + day, first_day_of(month + months + 1) - 1); }
};

/// What the integers of a DATE or a TIMESTAMP count, and the zone in which they are read.
struct Clock {
  std::int64_t per_second = 0;  ///< 0 for a DATE.
  std::int64_t per_day = 1;
  const TimeZone* zone = nullptr;

  Clock() = default;
  Clock(const Type& type, const Job& job) : zone(is_zoned(type) ? TimeZone::named(job.time_zone) : nullptr) {
    if (type.id != TypeId::Timestamp) return;
    per_second = ticks_per_second(type);
    per_day = per_second * kSecondsPerDay;
  }

  template <Lanes<std::int64_t> V>
  V local_of(V instant) const {
    return zone == nullptr ? instant : instant + offsets<&TimeZone::offset_at>(instant);
  }
  template <Lanes<std::int64_t> V>
  V instant_of(V local) const {
    return zone == nullptr ? local : local - offsets<&TimeZone::offset_of_local>(local);
  }

 private:
  template <auto Offset, class V>
  V offsets(V ticks) const {
    return each_lane([this](std::int64_t seconds) { return (zone->*Offset)(seconds)*per_second; },
                     floor_divide(ticks, per_second));
  }
};

/// A time as its day and the ticks since that began.
template <Lanes<std::int64_t> V>
struct DayAndTime {
  V days;
  V ticks;

  DayAndTime(V time, std::int64_t per_day)
      : days(floor_divide(time, per_day)), ticks(wrapping_subtract(time, wrapping_multiply(days, per_day))) {}
};

}  // namespace lanefold::builtins
