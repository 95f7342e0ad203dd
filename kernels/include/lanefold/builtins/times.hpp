/// The parts of dates and times, and arithmetic on them. A TIMESTAMP with a zone is read in the job's.
#pragma once

#include <lanefold/builtins/calendar.hpp>

namespace lanefold::builtins {

/// Those from `Week` down have a fixed length. Those after `Nanosecond` can only be extracted.
enum class TimeUnit : std::uint8_t {
  Year,
  Quarter,
  Month,
  Week,
  Day,
  Hour,
  Minute,
  Second,
  Millisecond,
  Microsecond,
  Nanosecond,
  Dow,
  IsoDow,
  Doy,
  IsoYear,
  Epoch,
};

/// A unit, as a call's literal names it, measured on a clock.
struct TimeSpan {
  TimeUnit unit = TimeUnit::Day;
  std::int64_t months = 0;
  std::int64_t ticks = 0;     ///< 0 for months, and for less than a tick.
  std::int64_t per_tick = 1;  ///< For less than a tick.

  TimeSpan() = default;
  TimeSpan(const Argument& name, const Clock& clock, TimeUnit last = TimeUnit::Nanosecond);
};

/// (unit, time)
class Extract {
 public:
  void open(const Context& context);

  template <IntegerLanes V>
  auto eval(Literal /*unit*/, V time) const {
    const auto instant = to<std::int64_t>(time);
    if (span_.unit == TimeUnit::Epoch)
      return clock_.per_second == 0 ? instant * kSecondsPerDay : floor_divide(instant, clock_.per_second);
    const DayAndTime local(clock_.local_of(instant), clock_.per_day);
    if (cycle_ == 0) return to<std::int64_t>(of_day(to<double>(local.days)));
    const auto within = whole_remainder(to<double>(local.ticks), static_cast<double>(cycle_));
    return to<std::int64_t>(whole_quotient(within, static_cast<double>(std::max<std::int64_t>(span_.ticks, 1))) *
                            span_.per_tick);
  }

 private:
  template <class V>
  V of_day(V days) const {
    using enum TimeUnit;
    const V since_monday = whole_remainder(days + 3, 7);
    if (span_.unit == IsoDow) return since_monday + 1;
    if (span_.unit == Dow) return whole_remainder(days + 4, 7) + 1;
    // A week belongs to the year of its Thursday.
    if (span_.unit == Week || span_.unit == IsoYear) days += 3 - since_monday;
    const CalendarDay date(days);
    if (span_.unit == Day) return date.day + 1;
    const V year = date.year();
    if (span_.unit == Year || span_.unit == IsoYear) return year;
    if (span_.months > 0) return whole_quotient(date.month - year * 12, static_cast<double>(span_.months)) + 1;
    return whole_quotient(days - first_day_of(year * 12), span_.unit == Week ? 7 : 1) + 1;
  }

  Clock clock_;
  TimeSpan span_;
  std::int64_t cycle_ = 0;  ///< For a part of the time of day: the ticks after which it repeats.
};

/// (time, unit). Weeks start on Sunday.
template <bool Up>
class RoundTime {
 public:
  void open(const Context& context) {
    clock_ = Clock(context.arguments[0].type, *context.job);
    span_ = TimeSpan(context.arguments[1], clock_);
  }

  template <IntegerLanes V>
  auto eval(V time, Literal /*unit*/) const {
    const auto instant = to<std::int64_t>(time);
    if (span_.months == 0 && span_.ticks == 0) return instant;
    const auto local = clock_.local_of(instant);
    if (span_.unit > TimeUnit::Day) {
      // The row's own offset keeps the two passes of a repeated hour apart.
      const auto past = DayAndTime(local, span_.ticks).ticks;
      return Up ? if_else(past == 0, instant, instant + (span_.ticks - past)) : instant - past;
    }
    const DayAndTime parts(local, clock_.per_day);
    const auto days = to<double>(Up ? parts.days - to<std::int64_t>(parts.ticks == 0) : parts.days);
    const auto rounded = clock_.instant_of(to<std::int64_t>(start_of(days)) * clock_.per_day);
    return Up ? max(rounded, instant) : rounded;
  }

 private:
  /// Of the day's own unit, or of the next.
  template <class V>
  V start_of(V days) const {
    if (span_.unit == TimeUnit::Day) return days + int{Up};
    if (span_.unit == TimeUnit::Week) return days - whole_remainder(days + 4, 7) + 7 * int{Up};
    const auto months = static_cast<double>(span_.months);
    return first_day_of((whole_quotient(CalendarDay(days).month, months) + int{Up}) * months);
  }

  Clock clock_;
  TimeSpan span_;
};

using FloorTime = RoundTime<false>;
using CeilTime = RoundTime<true>;

/// (unit, count, time). Months go by the local calendar, and shorter units by the time that passes.
class TimestampAdd {
 public:
  void open(const Context& context);

  template <IntegerLanes V>
  auto eval(Literal /*unit*/, Lanes<std::int64_t> auto count, V time) const {
    const auto instant = to<std::int64_t>(time);
    if (span_.months == 0) return instant + count * span_.ticks;
    const DayAndTime local(clock_.local_of(instant), clock_.per_day);
    const auto months = to<double>(count * span_.months);
    const auto days = CalendarDay(to<double>(local.days)).moved_by(overflow_where(abs(months) > 0x1p43, months));
    return if_else(count == 0, instant, clock_.instant_of(to<std::int64_t>(days) * clock_.per_day + local.ticks));
  }

 private:
  Clock clock_;
  TimeSpan span_;
};

/// Between DATEs and TIMESTAMPs of any precision, with or without a zone.
class CastTime {
 public:
  void open(const Context& context) { open(context.arguments[0].type, context.result, *context.job); }
  void open(const Type& from, const Type& to, const Job& job) {
    from_ = Clock(from, job);
    to_ = Clock(to, job);
    if (from_.zone == to_.zone) from_.zone = to_.zone = nullptr;
  }

  template <IntegerLanes V>
  auto eval(V time) const {
    const auto local = from_.local_of(to<std::int64_t>(time));
    return to_.instant_of(to_.per_day < from_.per_day ? floor_divide(local, from_.per_day / to_.per_day)
                                                      : local * (to_.per_day / from_.per_day));
  }

 private:
  Clock from_;
  Clock to_;
};

/// (unit, start, end): how many whole units `timestamp_add` can add to the earlier without passing the later.
class TimestampDiff {
 public:
  void open(const Context& context);

  template <Lanes<std::int64_t> V>
  V eval(Literal /*unit*/, V start, V end) const {
    if (differ_) {
      start = casts_[0].eval(start);
      end = casts_[1].eval(end);
    }
    if (span_.months == 0) return span_.ticks == 0 ? (end - start) * span_.per_tick : (end - start) / span_.ticks;
    const DayAndTime first(min(start, end), per_day_);
    const DayAndTime last(max(start, end), per_day_);
    const CalendarDay from(to<double>(first.days));
    const auto last_day = to<double>(last.days);
    const auto months = CalendarDay(last_day).month - from.month;
    const auto reached = from.moved_by(months);
    const auto is_past = reached > last_day || (reached == last_day && first.ticks > last.ticks);
    const auto whole = whole_quotient(months - to<double>(is_past), static_cast<double>(span_.months));
    return to<std::int64_t>(if_else(end < start, -whole, whole));
  }

 private:
  std::array<CastTime, 2> casts_;
  bool differ_ = false;  ///< From the type in which they are compared.
  std::int64_t per_day_ = 1;
  TimeSpan span_;
};

}  // namespace lanefold::builtins
