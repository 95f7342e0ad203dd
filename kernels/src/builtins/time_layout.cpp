/// Blocks of times, for patterns in which each digit has a fixed place.
#include <lanefold/builtins/time_text.hpp>
#include <lanefold/row_loops.hpp>

#include "text_words.hpp"
#include "time_digits.hpp"

namespace lanefold::builtins {
namespace {

class TimeLayout {
 public:
  static std::optional<TimeLayout> of(std::span<const TimePattern::Step> steps) {
    TimeLayout layout;
    const bool fits = std::ranges::all_of(steps, [&](const TimePattern::Step& step) { return layout.add(step); });
    return fits && layout.size_ >= 8 ? std::optional(layout) : std::nullopt;
  }

  std::size_t size() const { return size_; }

  /// Of a text of that size. Nothing means only that the pattern's own steps must decide.
  [[gnu::always_inline]] std::optional<std::int64_t> read(const char* text, std::int64_t per_second) {
    std::uint64_t misfits = 0;
    for (std::size_t next = 0; next < size_; next += 8) {
      const std::size_t at = std::min(next, size_ - 8);
      const std::uint64_t word = load<std::uint64_t>(text + at) ^ load<std::uint64_t>(&blank_[at]);
      misfits |= word | (word + load<std::uint64_t>(&headroom_[at]));
      store(&digits_[at], 0, word);
    }
    const auto pair = [&](std::size_t at) { return digits_[at] * 10 + digits_[at + 1]; };
    const auto [year, month, day, hour, minute, second, fraction] = places_;
    if ((misfits & 0x80 * kEachByte) != 0 || pair(hour) > 23 || pair(minute) > 59 || pair(second) > 59)
      return std::nullopt;
    std::int64_t nanosecond = 0;
    for (std::size_t i = 0; i < fraction_digits_; ++i) nanosecond = nanosecond * 10 + digits_[fraction + i];
    return ticks_of({pair(year) * 100 + pair(year + 2), pair(month), pair(day)},
                    pair(hour) * 3600 + pair(minute) * 60 + pair(second),
                    nanosecond * power_of_ten(9 - fraction_digits_), per_second);
  }

  /// For a year of four digits. It scribbles on up to kRoom bytes.
  [[gnu::always_inline]] void write(std::int64_t instant, const Clock& clock, char* out) const {
    std::int64_t local = seconds_of(instant, clock.per_second);
    if (clock.zone != nullptr) local += clock.zone->offset_at(local);
    const std::int64_t days = floor_divide(local, kSecondsPerDay);
    const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
    const auto of_day = static_cast<unsigned>(local - days * kSecondsPerDay);
    const auto number = static_cast<unsigned>(int{date.year()});
    const auto [year, month, day, hour, minute, second, fraction] = places_;
    const auto put = [&](std::size_t at, unsigned pair) { store(out + at, 0, kDigitPairs[pair]); };
    std::memcpy(out, blank_.data(), kLongest);
    put(year, number / 100);
    put(year + 2, number % 100);
    put(month, unsigned{date.month()});
    put(day, unsigned{date.day()});
    put(hour, of_day / 3600);
    put(minute, of_day / 60 % 60);
    put(second, of_day % 60);
    if (fraction_digits_ == 0) return;
    std::int64_t rest = fraction_of(instant, clock.per_second, fraction_digits_);
    for (std::size_t i = fraction_digits_; i-- > 0; rest /= 10) out[fraction + i] = static_cast<char>('0' + rest % 10);
  }

 private:
  static constexpr std::size_t kLongest = 32;
  static constexpr std::size_t kRoom = kLongest + 8;
  static_assert(kRoom <= Buffer::kSlack);
  static constexpr std::string_view kLetters = "yMdHmsS";

  TimeLayout() { std::ranges::copy(std::array<std::uint8_t, 8>{1, 9, 7, 0, 0, 1, 0, 0}, &digits_[kLongest]); }

  bool add(const TimePattern::Step& step) {
    if (step.letter == '[') return true;
    const std::size_t size = step.letter == 0 ? step.text.size() : step.count;
    // A fraction is read for as long as there are digits, so it must come last.
    if (size_ + size > kLongest || fraction_digits_ > 0) return false;
    if (step.letter != 0) {
      const std::size_t field = kLetters.find(step.letter);
      if (field == std::string_view::npos || places_[field] < kLongest) return false;
      if (step.letter != 'S' && size != (step.letter == 'y' ? 4 : 2)) return false;
      places_[field] = size_;
      fraction_digits_ = step.letter == 'S' ? size : 0;
    }
    for (std::size_t i = 0; i < size; ++i, ++size_) {
      blank_[size_] = step.letter == 0 ? step.text[i] : '0';
      headroom_[size_] = step.letter == 0 ? 0x7F : 0x7F - 9;
    }
    return true;
  }

  std::size_t size_ = 0;
  std::size_t fraction_digits_ = 0;
  /// By kLetters. A field that the pattern lacks lies past the text, where `digits_` has its default.
  std::array<std::size_t, 7> places_{kLongest,     kLongest + 4, kLongest + 4, kLongest + 6,
                                     kLongest + 6, kLongest + 6, kLongest};
  std::array<char, kLongest> blank_{};
  std::array<std::uint8_t, kLongest> headroom_{};  ///< What a byte's difference from the blank may gain below 0x80.
  std::array<std::uint8_t, kRoom> digits_{};
};

}  // namespace

bool DateFormat::eval_block(const BlockCall& call) {
  // A day within the years 0 to 9999, for any zone.
  constexpr std::int64_t kEarliest = -719'527 * kSecondsPerDay;
  constexpr std::int64_t kLatest = 2'932'895 * kSecondsPerDay;
  if (pattern_.literal() == nullptr || call.rows == 0) return false;
  const std::optional<TimeLayout> found = TimeLayout::of(pattern_.literal()->steps());
  const auto [lowest, highest] = narrow_row_loops().extremes(call.arguments[0].values, call.rows);
  if (!found || lowest / clock_.per_second <= kEarliest || highest / clock_.per_second >= kLatest) return false;
  const TimeLayout layout = *found;  // No store can change these copies.
  const Clock clock = clock_;
  std::array<std::uint32_t, kBlockRows> ends;
  for (std::size_t row = 0; row < call.rows; ++row) ends[row] = static_cast<std::uint32_t>((row + 1) * layout.size());
  char* const out = call.out->extend_texts({ends.data(), call.rows});
  for (std::size_t row = 0; row < call.rows; ++row)
    layout.write(call.get<std::int64_t>(0, row), clock, out + row * layout.size());
  call.out->apply_validity(call.wanted, call.rows);
  return true;
}

bool ToTimestamp::eval_block(const BlockCall& call) {
  const TimePattern* const pattern = pattern_.literal();
  if (pattern == nullptr) return false;
  // A text may end before each optional part.
  std::vector<TimeLayout> layouts;
  const std::span steps = pattern->steps();
  for (std::size_t count = 1; count <= steps.size(); ++count) {
    if (count < steps.size() && steps[count].letter != '[') continue;
    if (const auto layout = TimeLayout::of(steps.first(count))) layouts.push_back(*layout);
  }
  if (layouts.empty()) return false;
  TimeLayout* last = layouts.data();
  // Rows that fit no layout are marked, and read afterwards.
  std::array<std::int64_t, kBlockRows> ticks;
  std::array<std::uint8_t, kBlockRows> is_read;
  for_each_position(call.rows, [&, per_second = per_second_](std::size_t row) {
    const auto text = call.get<std::string_view>(0, row);
    if (text.size() != last->size()) [[unlikely]] {
      const auto other = std::ranges::find(layouts, text.size(), &TimeLayout::size);
      if (other != layouts.end()) last = &*other;
    }
    is_read[row] = has_row(call.wanted, row) && text.size() == last->size() &&
                           unwrap(last->read(text.data(), per_second), ticks[row])
                       ? 1
                       : 0;
  });
  return call.write<std::int64_t>([&](std::size_t row) {
    return is_read[row] != 0 ? ticks[row] : pattern->read(call.get<std::string_view>(0, row), per_second_);
  });
}

}  // namespace lanefold::builtins
