#pragma once

#include <lanefold/time_zone.hpp>

#include "windows/event_clock.hpp"

namespace lanefold {

/// Where panes start: at multiples of their length since 1970. For a time with a zone, panes of an hour or more go by
/// the local clock, so a day may have 23 hours or 25.
class PaneGrid {
 public:
  PaneGrid(std::int64_t length, const Type& time, const Job& job) : length_(length) {
    if (!is_zoned(time) || length / ticks_per_second(time) < 3600) return;
    zone_ = TimeZone::named(job.time_zone);
    per_second_ = ticks_per_second(time);
    if (is_local() && length % per_second_ != 0) throw Error("a window on a local clock must be of whole seconds");
  }

  bool is_local() const { return zone_ != nullptr; }

  std::int64_t pane_of(std::int64_t time) const {
    if (!is_local() || is_far(time)) [[likely]]
      return floor_divide(time, length_);
    std::int64_t pane = floor_divide(time + zone_->offset_at(floor_divide(time, per_second_)) * per_second_, length_);
    // Where the clock is set back, the later pane has begun already.
    while (start_of(pane + 1) <= time) ++pane;
    return pane;
  }

  Int128 start_of(std::int64_t pane) const {
    const Int128 start = Int128{pane} * length_;
    if (!is_local() || is_far(start)) [[likely]]
      return start;
    return Int128{zone_->first_instant_from(static_cast<std::int64_t>(start) / per_second_)} * per_second_;
  }

  /// No row's pane is further from 0.
  std::int64_t furthest() const { return kMaxTime / length_ + (is_local() ? 25 : 1); }

 private:
  /// Only a watermark is.
  static bool is_far(Int128 time) { return time > kMaxTime + kMaxTime / 2 || time < -kMaxTime - kMaxTime / 2; }

  std::int64_t length_;
  const TimeZone* zone_ = nullptr;
  std::int64_t per_second_ = 1;
};

}  // namespace lanefold
