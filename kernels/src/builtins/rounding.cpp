#include <lanefold/builtins/rounding.hpp>

#include <array>
#include <charconv>
#include <cmath>

namespace lanefold::builtins {
namespace {

/// More places than these change nothing, and fewer leave zero.
constexpr int kMostPlaces = 400;

template <class T>
T round_through_text(T x, int places) {
  std::array<char, 48> buffer{};
  char* end = std::to_chars(buffer.data(), buffer.data() + buffer.size(), x, std::chars_format::scientific).ptr;
  const std::string_view text(buffer.data(), end);
  const int exponent = std::stoi(std::string(text.substr(text.find('e') + 1)));
  if (exponent + places >= std::numeric_limits<T>::max_digits10) return x;
  const std::string rounded = decimal_text(parse_decimal(text, places), 0) + "e" + std::to_string(-places);
  T result = std::copysign(std::numeric_limits<T>::infinity(), x);  // Stays if rounding passes the largest value.
  std::from_chars(rounded.data(), rounded.data() + rounded.size(), result);
  return result;
}

}  // namespace

double round_shortest(double x, std::int32_t places) {
  if (!std::isfinite(x)) return x;
  if (places >= 0 && places <= kMostQuickPlaces) {
    const auto power = static_cast<double>(static_cast<std::int64_t>(kPowersOfTen[static_cast<std::size_t>(places)]));
    if (is_quickly_rounded(Single<double>(x), power).raw)
      return scaled_and_rounded(Single<double>(x), power).raw / power;
  }
  return round_through_text(x, std::clamp(places, -kMostPlaces, kMostPlaces));
}

float round_shortest(float x, std::int32_t places) {
  return std::isfinite(x) ? round_through_text(x, std::clamp(places, -kMostPlaces, kMostPlaces)) : x;
}

Int128 round_decimal(Decimal x, std::int32_t places, int scale) {
  const int kept = std::clamp(places, -kMaxDecimalDigits - 1, x.scale);
  return rescale({rescale(x, kept), kept}, scale);
}

}  // namespace lanefold::builtins
