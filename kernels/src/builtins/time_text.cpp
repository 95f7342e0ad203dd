#include <lanefold/builtins/time_text.hpp>

#include <charconv>
#include <chrono>

#include <lanefold/tokens.hpp>

#include "time_digits.hpp"

namespace lanefold::builtins {
namespace {

constexpr std::array<std::string_view, 12> kMonths{"January",   "February", "March",    "April",
                                                   "May",       "June",     "July",     "August",
                                                   "September", "October",  "November", "December"};
constexpr std::array<std::string_view, 7> kWeekdays{"Sunday",   "Monday", "Tuesday", "Wednesday",
                                                    "Thursday", "Friday", "Saturday"};
constexpr std::array<std::string_view, 2> kHalves{"AM", "PM"};

/// Each letter, as often as it may be repeated.
constexpr std::string_view kLetters = "yyyy MMMM dd DDD Q EEEE HH hh a mm ss SSSSSSSSS XXX Z";
constexpr std::string_view kOnlyWritten = "DQEXZ";

std::string_view shortened(std::string_view name, std::size_t count) { return count < 4 ? name.substr(0, 3) : name; }

/// With at least so many digits.
[[gnu::always_inline]] inline char* put_number(char* out, std::int64_t number, std::size_t digits) {
  auto rest = static_cast<std::uint64_t>(std::abs(number));
  if (digits == 2 && rest < 100) [[likely]] {
    store(out, 0, kDigitPairs[rest]);
    return out + 2;
  }
  if (number < 0) *out++ = '-';
  while (rest >= kPowersOfTen[digits]) ++digits;
  char* const end = out + digits;
  for (; digits >= 2; digits -= 2, rest /= 100) store(out + digits - 2, 0, kDigitPairs[rest % 100]);
  if (digits == 1) *out = static_cast<char>('0' + rest);
  return end;
}

char* put_offset(char* out, std::int64_t seconds, char letter, std::size_t count) {
  if (seconds == 0 && letter == 'X') return copy_text(out, "Z");
  const std::int64_t minutes = std::abs(seconds) / 60;
  out = put_number(copy_text(out, seconds < 0 ? "-" : "+"), minutes / 60, 2);
  if (letter == 'X' && count == 1 && minutes % 60 == 0) return out;
  return put_number(copy_text(out, count == 3 ? ":" : ""), minutes % 60, 2);
}

/// Text that is being read. Once it does not fit, it stays so.
struct Cursor {
  std::string_view rest;
  bool fits = true;

  void skip(std::string_view text) {
    fits = fits && (text.size() == 1 ? rest.starts_with(text[0]) : rest.starts_with(text));
    rest.remove_prefix(fits ? text.size() : 0);
  }
  int number(std::size_t fewest, std::size_t most, int lowest, int highest) {
    int value = 0;
    std::size_t size = 0;
    for (; size < std::min(most, rest.size()) && static_cast<unsigned char>(rest[size] - '0') < 10; ++size)
      value = value * 10 + (rest[size] - '0');
    rest.remove_prefix(size);
    fits = fits && size >= fewest && value >= lowest && value <= highest;
    return value;
  }
  int name(std::span<const std::string_view> names, std::size_t count) {
    const auto found =
        std::ranges::find_if(names, [&](std::string_view one) { return rest.starts_with(shortened(one, count)); });
    fits = fits && found != names.end();
    if (fits) skip(shortened(*found, count));
    return static_cast<int>(found - names.begin());
  }
};

}  // namespace

TimePattern::TimePattern(std::string_view pattern) {
  bool is_quoted = false;
  for (std::size_t at = 0; at < pattern.size();) {
    const char c = pattern[at];
    const std::size_t count = std::min(pattern.find_first_not_of(c, at), pattern.size()) - at;
    if (c == '\'') {
      count > 1 ? add_text(c) : static_cast<void>(is_quoted = !is_quoted);
      at += std::min<std::size_t>(count, 2);
    } else if (is_quoted || (static_cast<unsigned char>((c | 32) - 'a') >= 26 && c != '[' && c != ']')) {
      for (const std::size_t end = at + count; at < end; ++at) add_text(c);
    } else if (c == ']') {
      if ((at += count) < pattern.size())
        throw Error("the pattern " + quote(pattern) + " may have optional parts only at its end");
    } else {
      add_letters(c, count);
      at += count;
    }
  }
  if (is_quoted) throw Error("the pattern " + quote(pattern) + " has a quote that is not closed");
}

void TimePattern::add_letters(char letter, std::size_t count) {
  const std::string letters(count, letter);
  if (letter != '[' && !kLetters.contains(letters))
    throw Error("a pattern cannot have " + quote(letters) +
                ". Put text in single quotes, and use up to: " + std::string(kLetters));
  steps_.push_back({letter, count, {}});
  most_bytes_ += 16;
}

void TimePattern::add_text(char c) {
  if (steps_.empty() || steps_.back().letter != 0) steps_.push_back({});
  steps_.back().text += c;
  ++most_bytes_;
}

void TimePattern::require_readable() const {
  const auto has = [&](char letter) { return std::ranges::count(steps_, letter, &Step::letter) > 0; };
  for (const char letter : kOnlyWritten) {
    if (has(letter)) throw Error("a pattern for reading cannot have " + quote({&letter, 1}));
  }
  if (has('h') != has('a')) throw Error("a pattern for reading needs both 'h' and 'a', or 'H' alone");
}

int TimePattern::fraction_digits() const {
  const auto fraction = std::ranges::find(steps_, 'S', &Step::letter);
  return fraction == steps_.end() ? 0 : static_cast<int>(fraction->count);
}

std::string_view TimePattern::write(std::int64_t instant, const Clock& clock, std::string& buffer) const {
  using namespace std::chrono;
  constexpr std::int64_t kFurthest = std::int64_t{30000} * 365 * kSecondsPerDay;
  const std::int64_t since_1970 = seconds_of(instant, clock.per_second);
  if (since_1970 > kFurthest || since_1970 < -kFurthest) fail("the time is more than 30,000 years away");
  const std::int64_t offset = clock.zone == nullptr ? 0 : clock.zone->offset_at(since_1970);
  const sys_days today{days(floor_divide(since_1970 + offset, kSecondsPerDay))};
  const year_month_day date(today);
  const std::int64_t second = since_1970 + offset - today.time_since_epoch().count() * kSecondsPerDay;
  const std::int64_t of_year = unsigned{date.month()} - 1;
  if (buffer.size() < most_bytes_) buffer.resize(most_bytes_);
  char* out = buffer.data();
  for (const auto& [letter, count, text] : steps_) {
    std::int64_t number = 0;
    switch (letter) {
      case 'y': number = count == 2 ? std::abs(int{date.year()}) % 100 : int{date.year()}; break;
      case 'd': number = unsigned{date.day()}; break;
      case 'D': number = (today - sys_days(date.year() / January / 0)).count(); break;
      case 'Q': number = of_year / 3 + 1; break;
      case 'H': number = second / 3600; break;
      case 'h': number = (second / 3600 + 11) % 12 + 1; break;
      case 'm': number = second / 60 % 60; break;
      case 's': number = second % 60; break;
      case 'S': number = fraction_of(instant, clock.per_second, count); break;
      case 'M':
        number = of_year + 1;
        if (count < 3) break;
        out = copy_text(out, shortened(kMonths[static_cast<std::size_t>(of_year)], count));
        continue;
      case 'E': out = copy_text(out, shortened(kWeekdays[weekday(today).c_encoding()], count)); continue;
      case 'a': out = copy_text(out, kHalves[second < kSecondsPerDay / 2 ? 0 : 1]); continue;
      case 'X':
      case 'Z': out = put_offset(out, offset, letter, count); continue;
      default: out = copy_text(out, text); continue;
    }
    out = put_number(out, number, count);
  }
  return {buffer.data(), out};
}

std::optional<std::int64_t> TimePattern::read(std::string_view text, std::int64_t per_second) const {
  Cursor in{text};
  std::array date{1970, 1, 1};
  std::int64_t second = 0;
  std::int64_t nanosecond = 0;
  for (const auto& [letter, count, fixed] : steps_) {
    if (letter == '[' && in.rest.empty()) break;
    switch (letter) {
      case 'y': date[0] = count == 2 ? 2000 + in.number(2, 2, 0, 99) : in.number(count, 4, 0, 9999); break;
      case 'M': date[1] = count < 3 ? in.number(count, 2, 1, 12) : in.name(kMonths, count) + 1; break;
      case 'd': date[2] = in.number(count, 2, 1, 31); break;
      case 'H': second += std::int64_t{3600} * in.number(count, 2, 0, 23); break;
      case 'h': second += std::int64_t{3600} * (in.number(count, 2, 1, 12) % 12); break;
      case 'a': second += kSecondsPerDay / 2 * in.name(kHalves, count); break;
      case 'm': second += std::int64_t{60} * in.number(count, 2, 0, 59); break;
      case 's': second += in.number(count, 2, 0, 59); break;
      case 'S': {
        const std::size_t before = in.rest.size();
        nanosecond = in.number(1, 9, 0, 999'999'999);
        nanosecond *= power_of_ten(9 - (before - in.rest.size()));
        break;
      }
      default: in.skip(fixed);
    }
  }
  return in.fits && in.rest.empty() ? ticks_of(date, second, nanosecond, per_second) : std::nullopt;
}

Type ToTimestamp::result_type(std::span<const Argument> arguments) {
  const Value pattern = arguments.size() > 1 ? arguments[1].literal.value_or(Value()) : Value();
  return Type::timestamp(
      std::max(3, pattern.is_null() ? 0 : TimePattern(pattern.get<std::string>()).fraction_digits()));
}

void ToTimestamp::open(const Context& context) {
  per_second_ = ticks_per_second(context.result);
  pattern_.open(context.arguments.size() > 1 ? context.arguments[1] : Argument{TypeId::String, kUsual});
}

}  // namespace lanefold::builtins
