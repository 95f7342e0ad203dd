#include <array>
#include <charconv>
#include <cmath>
#include <ctime>

#include <lanefold/decimal.hpp>
#include <lanefold/opaque.hpp>
#include <lanefold/tokens.hpp>
#include <lanefold/value.hpp>

namespace lanefold {
namespace {

template <class T, class... Form>
std::string digits_of(T number, Form... form) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number, form...).ptr};
}

/// As in Java, and so in Flink: the shortest digits that read back, but two at least, and an exponent only far from 1.
template <class T>
std::string float_text(T number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  if (number == 0 || (std::abs(number) >= T{1} / 1000 && std::abs(number) < T{1e7})) {
    const std::string text = digits_of(number, std::chars_format::fixed);
    return text.find('.') == std::string::npos ? text + ".0" : text;
  }
  std::string text = digits_of(number, std::chars_format::scientific);
  if (text.find('.') == std::string::npos) text = digits_of(number, std::chars_format::scientific, 1);
  const std::size_t mark = text.find('e');
  return text.substr(0, mark) + "E" + std::to_string(std::stoi(text.substr(mark + 1)));
}

std::string calendar_text(std::time_t seconds, const char* format) {
  std::tm parts{};
  if (gmtime_r(&seconds, &parts) == nullptr) return std::to_string(seconds) + " seconds";
  std::array<char, 48> text{};
  std::string year = std::to_string(std::int64_t{parts.tm_year} + 1900);
  if (year[0] != '-' && year.size() < 4) year.insert(0, 4 - year.size(), '0');
  return year + std::string(text.data(), std::strftime(text.data(), text.size(), format, &parts));
}

std::string timestamp_text(std::int64_t ticks, int precision) {
  const auto per_second = static_cast<std::int64_t>(kPowersOfTen[static_cast<std::size_t>(precision)]);
  const std::int64_t fraction = (ticks % per_second + per_second) % per_second;
  const std::string text = calendar_text(floor_divide(ticks, per_second), "-%m-%d %H:%M:%S");
  return precision == 0 ? text : text + decimal_text(fraction, precision).substr(1);
}

std::string list_text(const Value::List& items, const Type& type) {
  const bool array = type.id == TypeId::Array;
  std::string text = array ? "[" : "(";
  for (std::size_t i = 0; i < items.size(); ++i) {
    text += (i > 0 ? ", " : "") + to_string(items[i], type.children[array ? 0 : i].type);
  }
  return text + (array ? "]" : ")");
}

std::string hex_text(const std::string& bytes) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string text = "x'";
  for (const char byte : bytes) text += {kHex[(byte >> 4) & 15], kHex[byte & 15]};
  return text + "'";
}

}  // namespace

std::string to_string(const Value& value, const Type& type) {
  if (value.is_null()) return "NULL";
  if (const std::optional<Type> plain = plain_type(type))
    return to_string(plain_value(value.get<std::string>(), type), *plain);
  switch (type.id) {
    case TypeId::Boolean: return value.get<bool>() ? "TRUE" : "FALSE";
    case TypeId::Decimal: return decimal_text(value.get<Int128>(), type.scale);
    case TypeId::Float: return float_text(static_cast<float>(value.get<double>()));
    case TypeId::Double: return float_text(value.get<double>());
    case TypeId::String: return value.get<std::string>();
    case TypeId::Bytes:
    case TypeId::Opaque: return hex_text(value.get<std::string>());
    case TypeId::Date: return calendar_text(value.get<std::int64_t>() * kSecondsPerDay, "-%m-%d");
    case TypeId::Timestamp: return timestamp_text(value.get<std::int64_t>(), type.precision);
    case TypeId::Array:
    case TypeId::Row: return list_text(value.get<Value::List>(), type);
    default: return std::to_string(value.get<std::int64_t>());
  }
}

std::string describe(const Value& value, const Type& type) {
  std::string text = to_string(value, type);
  return !value.is_null() && (type.id == TypeId::String || !type.children.empty()) ? quote(text) : text;
}

}  // namespace lanefold
