#pragma once

#include <limits>

#include <lanefold/tokens.hpp>

#include "stage.hpp"

namespace lanefold {

/// Times and durations stay below this, so that no sum of two overflows. In nanoseconds it is the year 2116.
inline constexpr std::int64_t kMaxTime = (std::int64_t{1} << 62) - 1;
inline constexpr std::int64_t kBeforeAllTimes = std::numeric_limits<std::int64_t>::min() + 1;

inline void check_duration(const char* name, std::int64_t duration, std::int64_t lowest) {
  if (duration < lowest || duration > kMaxTime)
    throw Error(std::string(name) + " must be from " + std::to_string(lowest) + " to 2^62 - 1");
}

/// Reads the rows' times, and keeps the watermark.
class EventClock {
 public:
  EventClock(const Schema& schema, const EventTime& time)
      : column_(schema.index_of(time.column)), type_(schema.fields[column_].type), delay_(time.watermark_delay) {
    if (type_.id != TypeId::Timestamp && type_.id != TypeId::BigInt) {
      throw Error("the time column " + quote(time.column) + " must be a TIMESTAMP or a BIGINT, but is " +
                  to_string(type_));
    }
    if (delay_) check_duration("watermark_delay", *delay_, 0);
  }

  const Type& type() const { return type_; }
  std::size_t column() const { return column_; }
  std::int64_t watermark() const { return watermark_; }

  /// Refuses a NULL. The times are not yet `checked`.
  const void* read(const Slice& slice) {
    const Block times = reader_.read(slice.input.batch.columns[column_], slice.first, slice.size);
    for (std::size_t row = 0; times.validity != nullptr && row < slice.size; ++row) {
      if (!has_row(times.validity, row)) refuse(slice.input, slice.first + row, "is NULL");
    }
    return times.values;
  }
  std::int64_t read_row(const Input& input, std::size_t row) const {
    const Datum time = input.batch.columns[column_].at(row);
    if (time.is_null()) refuse(input, row, "is NULL");
    return checked(time.as<std::int64_t>(), input, row);
  }
  static std::int64_t checked(std::int64_t time, const Input& input, std::size_t row) {
    if (time > kMaxTime || time < -kMaxTime) [[unlikely]]
      refuse(input, row, "passes the limit of 2^62");
    return time;
  }

  /// Lets the watermark follow a row. Returns whether it moved. A row exactly the delay behind is still to be awaited.
  bool observe(std::int64_t time) { return delay_ && advance(time - *delay_ - 1); }
  bool advance(std::int64_t watermark) {
    if (watermark <= watermark_) return false;
    watermark_ = std::min(watermark, std::numeric_limits<std::int64_t>::max() - 1);
    return true;
  }
  /// The lowest time whose row would take the watermark to `watermark`.
  std::int64_t time_reaching(std::int64_t watermark) const {
    std::int64_t time = 0;
    return delay_ && !__builtin_add_overflow(watermark, *delay_ + 1, &time) ? time
                                                                            : std::numeric_limits<std::int64_t>::max();
  }

 private:
  [[noreturn]] static void refuse(const Input& input, std::size_t row, const char* fault) {
    throw Error("the time of " + input.describe(row) + " " + fault);
  }

  std::size_t column_;
  Type type_;
  std::optional<std::int64_t> delay_;
  std::int64_t watermark_ = kBeforeAllTimes;
  BlockReader reader_;
};

}  // namespace lanefold
