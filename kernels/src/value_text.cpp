#include <array>
#include <charconv>
#include <cmath>
#include <ctime>

#include <lanefold/decimal.hpp>
#include <lanefold/tokens.hpp>
#include <lanefold/value.hpp>

namespace lanefold {
namespace {

template <class T>
std::string float_text(T number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  std::array<char, 32> digits{};
  std::string text(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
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
