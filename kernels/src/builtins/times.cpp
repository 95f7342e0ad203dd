#include <lanefold/builtins/times.hpp>

#include <ranges>

#include <lanefold/tokens.hpp>

namespace lanefold::builtins {
namespace {

constexpr std::int64_t kSecond = 1'000'000'000;
constexpr std::int64_t kDay = kSecondsPerDay * kSecond;

struct Unit {
  std::string_view name;
  std::int64_t months = 0;
  std::int64_t nanoseconds = 0;
};

/// In the order of TimeUnit.
constexpr std::array<Unit, 16> kUnits{{{"year", 12},
                                       {"quarter", 3},
                                       {"month", 1},
                                       {"week", 0, 7 * kDay},
                                       {"day", 0, kDay},
                                       {"hour", 0, 3600 * kSecond},
                                       {"minute", 0, 60 * kSecond},
                                       {"second", 0, kSecond},
                                       {"millisecond", 0, 1'000'000},
                                       {"microsecond", 0, 1000},
                                       {"nanosecond", 0, 1},
                                       {"dow"},
                                       {"isodow"},
                                       {"doy"},
                                       {"isoyear"},
                                       {"epoch"}}};

}  // namespace

TimeSpan::TimeSpan(const Argument& name, const Clock& clock, TimeUnit last) {
  const std::span known = std::span(kUnits).first(static_cast<std::size_t>(last) + 1);
  if (!name.literal || name.literal->is_null()) throw Error("the unit must be a literal, such as 'day'");
  const auto found = std::ranges::find(known, ascii_lower(name.literal->get<std::string>()), &Unit::name);
  if (found == known.end()) {
    std::string names;
    for (const Unit& one : known) names.append(names.empty() ? "" : ", ").append(one.name);
    throw Error("there is no unit " + quote(name.literal->get<std::string>()) + " here. The units are: " + names);
  }
  unit = static_cast<TimeUnit>(found - known.begin());
  months = found->months;
  const std::int64_t tick = kDay / clock.per_day;
  ticks = found->nanoseconds / tick;
  if (ticks == 0 && found->nanoseconds > 0) per_tick = tick / found->nanoseconds;
}

void Extract::open(const Context& context) {
  using enum TimeUnit;
  clock_ = Clock(context.arguments[1].type, *context.job);
  span_ = TimeSpan(context.arguments[0], clock_, Epoch);
  if (span_.unit < Hour || span_.unit > Nanosecond) return;
  const std::int64_t seconds = span_.unit == Hour     ? kSecondsPerDay
                               : span_.unit == Minute ? 3600
                               : span_.unit == Second ? 60
                                                      : 1;
  cycle_ = std::max<std::int64_t>(seconds * clock_.per_second, 1);
}

void TimestampAdd::open(const Context& context) {
  clock_ = Clock(context.result, *context.job);
  span_ = TimeSpan(context.arguments[0], clock_);
  if (span_.per_tick > 1)
    throw Error("a " + to_string(context.result) + " cannot hold that unit. Cast it to a finer TIMESTAMP.");
}

void TimestampDiff::open(const Context& context) {
  const Type& start = context.arguments[1].type;
  const Type& end = context.arguments[2].type;
  Type common = Type::timestamp(std::max(start.precision, end.precision));
  const Clock clock(common, *context.job);
  per_day_ = clock.per_day;
  span_ = TimeSpan(context.arguments[0], clock);
  if (span_.months == 0) common.detail = is_zoned(start) ? start.detail : end.detail;
  casts_[0].open(start, common, *context.job);
  casts_[1].open(end, common, *context.job);
  differ_ = start != common || end != common;
}

}  // namespace lanefold::builtins
