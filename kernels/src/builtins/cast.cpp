#include <lanefold/builtins/cast.hpp>

#include <unicode/utf8.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <ctime>

#include <lanefold/builtins/rounding.hpp>
#include <lanefold/opaque.hpp>
#include <lanefold/tokens.hpp>

#include "text_words.hpp"

namespace lanefold::builtins {
namespace {

bool is_time(const Type& type) { return type.id == TypeId::Date || type.id == TypeId::Timestamp; }

std::string_view trimmed(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

/// Between the instant of a TIMESTAMP with a zone and its local time.
Value shifted(const Value& time, const Type& type, const TimeZone& zone, bool to_local) {
  const std::int64_t ticks = time.get<std::int64_t>();
  const std::int64_t seconds = floor_divide(ticks, ticks_per_second(type));
  const Int128 offset = to_local ? zone.offset_at(seconds) : -zone.offset_of_local(seconds);
  return narrow<std::int64_t>(ticks + offset * ticks_per_second(type));
}

/// Seconds since 1970, as a decimal.
Value seconds_to_time(Decimal seconds, const Type& to) {
  if (to.id == TypeId::Timestamp) return narrow<std::int64_t>(rescale(seconds, to.precision, Rounding::Down));
  return floor_divide(narrow<std::int64_t>(rescale(seconds, 0, Rounding::Down)), kSecondsPerDay);
}

Value parse_time(const std::string& text, const Type& to) {
  std::tm parts{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%d", &parts);
  const bool has_time = rest != nullptr && (*rest == ' ' || *rest == 'T');
  if (has_time) rest = strptime(rest + 1, "%H:%M:%S", &parts);
  if (rest == nullptr || text.find('-') != 4) refuse_text(text, to);
  const std::chrono::year_month_day date{std::chrono::year(parts.tm_year + 1900),
                                         std::chrono::month(static_cast<unsigned>(parts.tm_mon + 1)),
                                         std::chrono::day(static_cast<unsigned>(parts.tm_mday))};
  const std::string_view fraction(rest, text.data() + text.size());
  const bool has_fraction = has_time && fraction.size() > 1 && fraction[0] == '.' &&
                            fraction.find_first_not_of("0123456789", 1) == std::string_view::npos;
  if (!date.ok() || !(fraction.empty() || has_fraction)) refuse_text(text, to);
  const Int128 nanoseconds = has_fraction ? parse_decimal(fraction.substr(0, 10), 9) : 0;
  return seconds_to_time({timegm(&parts) * kPowersOfTen[9] + nanoseconds, 9}, to);
}

void require_utf8(std::string_view bytes) {
  const std::ptrdiff_t size = std::ssize(bytes);
  for (std::ptrdiff_t at = 0; at < size;) {
    const std::ptrdiff_t start = at;
    UChar32 code_point = 0;
    U8_NEXT(bytes.data(), at, size, code_point);
    if (code_point < 0) throw Error("the bytes are not UTF-8, from byte " + std::to_string(start + 1));
  }
}

Value from_text(const std::string& whole, const Type& to) {
  if (to.storage() == Storage::Text) return whole;
  const std::string text(trimmed(whole));
  if (is_time(to)) return parse_time(text, to);
  if (to.id == TypeId::Float) return FromText<float>::eval(text);
  if (to.id == TypeId::Double) return FromText<double>::eval(text);
  if (to.id == TypeId::Decimal) return parse_decimal(text, to.scale);
  if (to.id == TypeId::Boolean) {
    const std::string lower = ascii_lower(text);
    if (lower != "true" && lower != "false") refuse_text(text, to);
    return lower == "true";
  }
  const std::optional<std::int64_t> number = parse_number<std::int64_t>(text);
  if (!number) refuse_text(text, to);
  return *number;
}

Value from_float(const Value& value, const Type& from, const Type& to) {
  const double number = value.get<double>();
  if (to.id == TypeId::Decimal)
    return from.id == TypeId::Float ? float_to_decimal(static_cast<float>(number), to.scale)
                                    : float_to_decimal(number, to.scale);
  return visit_storage(to.storage(), [&]<class T>(T) -> Value {
    if constexpr (MachineNumber<T>) return Convert<T>::eval(Single<double>(number)).raw;
    return {};
  });
}

Value from_exact(Decimal number, const Type& to) {
  switch (to.id) {
    case TypeId::Boolean: return number.unscaled != 0;
    case TypeId::Decimal: return rescale(number, to.scale);
    case TypeId::Double: return decimal_to_double(number);
    case TypeId::Float: return decimal_to_float(number);
    default: return narrow<std::int64_t>(rescale(number, 0, Rounding::TowardZero));
  }
}

}  // namespace

void refuse_number(const Value& number, TypeId from, TypeId to) {
  throw Error("overflow: " + to_string(number, from) + " does not fit " + (to == TypeId::Int ? "an " : "a ") +
              to_string(Type(to)));
}

void refuse_text(std::string_view text, const Type& to) {
  const std::string_view bare = trimmed(text);
  const std::string_view digits = bare.substr(bare.starts_with('+') || bare.starts_with('-') ? 1 : 0);
  const bool is_too_large =
      to.is_integer() && !digits.empty() && digits.find_first_not_of("0123456789") == std::string_view::npos;
  throw Error((is_too_large ? "overflow: " : "") + quote(bare) + " is not a " + to_string(to));
}

template <class T>
std::optional<T> parse_number(std::string_view text) {
  if constexpr (std::integral<T>) {
    if (const std::int64_t number =
            text.empty() || text.size() > 8 ? -1 : few_digits(short_word(text.data(), text.size()), text.size());
        number >= 0 && std::in_range<T>(number))
      return static_cast<T>(number);
  }
  text = trimmed(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  return parsed.ec == std::errc{} && parsed.ptr == text.data() + text.size() ? std::optional(number) : std::nullopt;
}
template std::optional<std::int8_t> parse_number(std::string_view);
template std::optional<std::int16_t> parse_number(std::string_view);
template std::optional<std::int32_t> parse_number(std::string_view);
template std::optional<std::int64_t> parse_number(std::string_view);
template std::optional<float> parse_number(std::string_view);
template std::optional<double> parse_number(std::string_view);

Int128 float_to_decimal(double value, int scale) {
  if (scale <= kMostQuickPlaces) {
    const auto power = static_cast<double>(static_cast<std::int64_t>(kPowersOfTen[static_cast<std::size_t>(scale)]));
    if (is_quickly_rounded(Single<double>(value), power).raw)
      return static_cast<std::int64_t>(scaled_and_rounded(Single<double>(value), power).raw);
  }
  return parse_decimal(to_string(value, TypeId::Double), scale);
}

Int128 float_to_decimal(float value, int scale) {
  // A FLOAT's shortest form has at most nine digits, so it is also that of the DOUBLE nearest to it.
  std::array<char, 24> digits{};
  const char* const end = std::to_chars(digits.begin(), digits.end(), value, std::chars_format::scientific).ptr;
  return float_to_decimal(FromText<double>::eval({digits.data(), end}), scale);
}

float decimal_to_float(Decimal value) {
  // Rounding twice errs only where the DOUBLE lies just between two FLOATs.
  const double near = decimal_to_double(value);
  const bool is_clear = (std::bit_cast<std::uint64_t>(near) & 0x1FFFFFFF) != 0x10000000 && std::abs(near) > 1e-37;
  return is_clear || near == 0 ? static_cast<float>(near)
                               : FromText<float>::eval(decimal_text(value.unscaled, value.scale));
}

bool can_cast(const Type& from, const Type& to) {
  if (from.id == TypeId::Null || from == to) return true;
  if (const std::optional<Type> plain = plain_type(from)) return can_cast(*plain, to);
  if (from.id == TypeId::Opaque || to.id == TypeId::Opaque || to.id == TypeId::Null) return false;
  if (to.id == TypeId::String) return true;
  if (!from.children.empty() || !to.children.empty()) {
    return from.id == to.id && std::ranges::equal(from.children, to.children, can_cast, &Field::type, &Field::type);
  }
  const auto counts = [](const Type& type) { return type.is_number() || type.id == TypeId::Boolean; };
  return from.id == TypeId::String || (counts(from) && counts(to)) || (is_time(from) && is_time(to));
}

Value cast_value(const Value& value, const Type& from, const Type& to, const TimeZone* zone) {
  if (value.is_null() || from == to) return value;
  if (zone != nullptr && is_zoned(from) != is_zoned(to)) {
    return is_zoned(from) ? cast_value(shifted(value, from, *zone, true), from, to)
                          : shifted(cast_value(value, from, to), to, *zone, false);
  }
  if (const std::optional<Type> plain = plain_type(from))
    return cast_value(plain_value(value.get<std::string>(), from), *plain, to);
  if (from.id == TypeId::Bytes && to.id == TypeId::String) require_utf8(value.get<std::string>());
  if (from.storage() == Storage::Text) return from_text(value.get<std::string>(), to);
  if (to.id == TypeId::String) return to_string(value, from);
  switch (from.id) {
    case TypeId::Boolean: return from_exact({value.get<bool>() ? 1 : 0, 0}, to);
    case TypeId::Decimal: return from_exact({value.get<Int128>(), from.scale}, to);
    case TypeId::Float:
    case TypeId::Double: return from_float(value, from, to);
    case TypeId::Date: return seconds_to_time({Int128{value.get<std::int64_t>()} * kSecondsPerDay, 0}, to);
    case TypeId::Timestamp: return seconds_to_time({value.get<std::int64_t>(), from.precision}, to);
    case TypeId::Array:
    case TypeId::Row: break;
    default: return from_exact({value.get<std::int64_t>(), 0}, to);
  }
  Value::List items;
  for (const Value& item : value.get<Value::List>()) {
    const std::size_t child = from.id == TypeId::Array ? 0 : items.size();
    items.push_back(cast_value(item, from.children[child].type, to.children[child].type, zone));
  }
  return items;
}

}  // namespace lanefold::builtins
