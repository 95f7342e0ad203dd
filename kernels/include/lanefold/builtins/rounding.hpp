#pragma once

#include <algorithm>

#include <lanefold/function.hpp>

namespace lanefold::builtins {

struct Floor {
  static auto eval(Lanes auto x) { return floor(x); }
};

struct Ceil {
  static auto eval(Lanes auto x) { return ceil(x); }
};

inline constexpr int kMostQuickPlaces = 15;

template <Lanes<double> V>
auto is_quickly_rounded(V x, double power) {
  return abs(x) * power < 1e14;
}

/// x * power as a whole number, where `is_quickly_rounded`. Halves are judged on the shortest decimal form of `x`.
template <Lanes<double> V>
V scaled_and_rounded(V x, double power) {
  const V scaled = abs(x) * power;
  const V half = floor(scaled) + 0.5;
  auto goes_up = scaled >= half;
  // The half has at most 15 digits, so it is the shortest form of the double nearest to it, and comparing with that
  // double is comparing the shortest forms.
  if (any_lane(abs(scaled - half) <= half * 0x1p-50)) goes_up = abs(x) >= half / power;
  return copysign(if_else(goes_up, half + 0.5, half - 0.5), x) + 0.0;
}

/// Halves go away from zero, judged on the shortest decimal form of `x`: 2.675 gives 2.68.
double round_shortest(double x, std::int32_t places);
float round_shortest(float x, std::int32_t places);
Int128 round_decimal(Decimal x, std::int32_t places, int scale);

class RoundDouble {
 public:
  void open(const Context& context) {
    const Value places = context.arguments.size() > 1 ? context.arguments[1].literal.value_or(Value()) : Value(0);
    if (!places.is_null() && places.get<std::int64_t>() >= 0 && places.get<std::int64_t>() <= kMostQuickPlaces)
      power_ = static_cast<double>(kPowersOfTen[static_cast<std::size_t>(places.get<std::int64_t>())]);
  }

  template <Lanes<double> V>
  V eval(V x) const {
    return eval(x, PackOf<std::int32_t, V>(0));
  }
  template <Lanes<double> V>
  V eval(V x, Lanes<std::int32_t> auto places) const {
    if (!any_lane(!is_quickly_rounded(x, power_))) return scaled_and_rounded(x, power_) / power_;
    return each_lane([](double one, std::int32_t count) { return round_shortest(one, count); }, x, places);
  }

 private:
  double power_ = std::numeric_limits<double>::quiet_NaN();  ///< Unless the places are a literal that suits.
};

template <class T>
struct Round {
  static T eval(T x, std::int32_t places = 0) {
    if constexpr (Integer<T>) {
      return places >= 0 ? x : narrow<T>(round_decimal({x, 0}, places, 0));
    } else {
      return round_shortest(x, places);
    }
  }
};

}  // namespace lanefold::builtins
