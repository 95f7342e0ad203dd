#include <lanefold/builtins/cast.hpp>

#include <unicode/utf8.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <ctime>

#include <lanefold/opaque.hpp>
#include <lanefold/tokens.hpp>

namespace lanefold::builtins {
namespace {

bool is_time(const Type& type) { return type.id == TypeId::Date || type.id == TypeId::Timestamp; }
bool is_float(const Type& type) { return type.id == TypeId::Float || type.id == TypeId::Double; }

[[noreturn]] void refuse_text(std::string_view text, const Type& to) {
  throw Error(quote(text) + " is not a " + to_string(to));
}

template <class T>
T parse_float(std::string_view text, const Type& to) {
  const std::string_view digits = text.substr(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
  T number = 0;
  const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (parsed.ec != std::errc{} || parsed.ptr != digits.data() + digits.size()) refuse_text(text, to);
  return number;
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
  const std::size_t first = std::min(whole.find_first_not_of(" \t\r\n"), whole.size());
  const std::string text = whole.substr(first, whole.find_last_not_of(" \t\r\n") + 1 - first);
  if (is_time(to)) return parse_time(text, to);
  if (to.id == TypeId::Float) return parse_float<float>(text, to);
  if (to.id == TypeId::Double) return parse_float<double>(text, to);
  if (to.id == TypeId::Decimal) return parse_decimal(text, to.scale);
  if (to.id == TypeId::Boolean) {
    const std::string lower = ascii_lower(text);
    if (lower != "true" && lower != "false") refuse_text(text, to);
    return lower == "true";
  }
  if (text.find_first_of(".eE") != std::string::npos) refuse_text(text, to);
  return narrow<std::int64_t>(parse_decimal(text, 0));
}

Value from_float(const Value& value, const Type& from, const Type& to) {
  const double number = value.get<double>();
  if (to.id == TypeId::Float && std::isfinite(number) && std::isinf(static_cast<float>(number)))
    throw Error("overflow: " + to_string(value, from) + " does not fit a FLOAT");
  if (is_float(to)) return value;
  if (to.id == TypeId::Boolean) return number != 0;
  if (to.id == TypeId::Decimal) return parse_decimal(to_string(value, from), to.scale);
  if (!(number >= -0x1p63 && number < 0x1p63))
    throw Error("overflow: " + to_string(value, from) + " is no integer in range");
  return static_cast<std::int64_t>(number);
}

Value from_exact(Decimal number, const Type& to) {
  switch (to.id) {
    case TypeId::Boolean: return number.unscaled != 0;
    case TypeId::Decimal: return rescale(number, to.scale);
    case TypeId::Double: return decimal_to_double(number);
    case TypeId::Float: return parse_float<float>(decimal_text(number.unscaled, number.scale), to);
    default: return narrow<std::int64_t>(rescale(number, 0, Rounding::TowardZero));
  }
}

}  // namespace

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

Value cast_value(const Value& value, const Type& from, const Type& to) {
  if (value.is_null() || from == to) return value;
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
    items.push_back(cast_value(item, from.children[child].type, to.children[child].type));
  }
  return items;
}

}  // namespace lanefold::builtins
