#include <lanefold/time_zone.hpp>

#include <unicode/basictz.h>
#include <unicode/tztrans.h>

#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <ranges>

#include <lanefold/tokens.hpp>

namespace lanefold {
namespace {

/// ICU spells an offset as GMT+05:30.
std::string icu_name(std::string_view name) {
  const std::string lower = ascii_lower(name);
  if (lower == "z") return "GMT";
  if (lower.starts_with("etc/gmt") || lower.starts_with("etc/utc")) return "Etc/GMT" + lower.substr(7);
  if (lower.starts_with("gmt") || lower.starts_with("utc")) return "GMT" + lower.substr(3);
  return (name.starts_with('+') || name.starts_with('-') ? "GMT" : "") + std::string(name);
}

}  // namespace

TimeZone::TimeZone(std::string_view name) {
  const std::unique_ptr<icu::TimeZone> found(
      icu::TimeZone::createTimeZone(icu::UnicodeString::fromUTF8(icu_name(name))));
  if (found == nullptr) throw std::bad_alloc();
  if (*found == icu::TimeZone::getUnknown())
    throw Error("there is no time zone " + quote(name) +
                ". Name one such as 'Europe/Paris', or an offset such as '+05:30'.");
  const auto& zone = dynamic_cast<const icu::BasicTimeZone&>(*found);
  for (std::int64_t start = kTableStart; start < kTableEnd;) {
    const UDate milliseconds = 1000 * static_cast<double>(start);
    std::int32_t standard = 0;
    std::int32_t summer = 0;
    UErrorCode status = U_ZERO_ERROR;
    zone.getOffset(milliseconds, 0, standard, summer, status);
    if (U_FAILURE(status) != 0) throw Error("the time zone " + quote(name) + " cannot be read: " + u_errorName(status));
    icu::TimeZoneTransition next;
    start = zone.getNextTransition(milliseconds, 0, next) != 0 ? static_cast<std::int64_t>(next.getTime() / 1000)
                                                               : std::numeric_limits<std::int64_t>::max();
    periods_.push_back({start, (standard + summer) / 1000});
  }
  for (std::int64_t start = kTableStart; start < kTableEnd; start += 1 << kBucketBits) {
    const auto period = std::ranges::upper_bound(periods_, start, {}, &Period::end);
    first_periods_.push_back(static_cast<std::uint16_t>(period - periods_.begin()));
  }
}

const TimeZone* TimeZone::named(std::string_view name) {
  if (name == "UTC") return nullptr;
  static std::mutex mutex;
  static auto& zones = *new std::map<std::string, TimeZone, std::less<>>;  // Threads may outlive static objects.
  const std::lock_guard lock(mutex);
  auto known = zones.find(name);
  if (known == zones.end()) known = zones.emplace(name, TimeZone(name)).first;
  const std::vector<Period>& periods = known->second.periods_;
  return periods.size() == 1 && periods[0].offset == 0 ? nullptr : &known->second;
}

std::int64_t TimeZone::first_instant_from(std::int64_t local) const {
  const std::int64_t instant = local - offset_of_local(local);
  const std::int64_t skipped = instant + offset_at(instant) - local;
  if (skipped <= 0) return instant;
  return *std::ranges::partition_point(std::views::iota(instant - skipped, instant + 1),
                                       [&](std::int64_t at) { return at + offset_at(at) < local; });
}

}  // namespace lanefold
