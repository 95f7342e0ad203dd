#pragma once

#include <numbers>

#include <lanefold/function.hpp>

namespace lanefold::builtins {

struct Sqrt {
  static auto eval(Lanes<double> auto x) { return sqrt(x); }
};
struct Exp {
  static auto eval(Lanes<double> auto x) { return exp(x); }
};
struct Ln {
  static auto eval(Lanes<double> auto x) { return log(x); }
};
struct Log2 {
  static auto eval(Lanes<double> auto x) { return log2(x); }
};
struct Log10 {
  static auto eval(Lanes<double> auto x) { return log10(x); }
};
struct Log1p {
  static auto eval(Lanes<double> auto x) { return log1p(x); }
};
struct Expm1 {
  static auto eval(Lanes<double> auto x) { return expm1(x); }
};
struct Tanh {
  static auto eval(Lanes<double> auto x) { return tanh(x); }
};
struct Erf {
  static auto eval(Lanes<double> auto x) { return erf(x); }
};
struct Erfc {
  static auto eval(Lanes<double> auto x) { return erfc(x); }
};
struct Sign {
  static auto eval(Lanes auto x) { return sign(x); }
};
struct Sin {
  static auto eval(Lanes<double> auto x) { return sin(x); }
};
struct Cos {
  static auto eval(Lanes<double> auto x) { return cos(x); }
};
struct Tan {
  static auto eval(Lanes<double> auto x) { return tan(x); }
};
struct Asin {
  static auto eval(Lanes<double> auto x) { return asin(x); }
};
struct Acos {
  static auto eval(Lanes<double> auto x) { return acos(x); }
};
struct Atan {
  static auto eval(Lanes<double> auto x) { return atan(x); }
};
struct Atan2 {
  template <Lanes<double> V>
  static V eval(V y, V x) {
    return atan2(y, x);
  }
};
struct Power {
  template <Lanes<double> V>
  static V eval(V base, V exponent) {
    return pow(base, exponent);
  }
};

/// Kilometres along the Earth's surface between two points given in degrees.
struct Haversine {
  template <Lanes<double> V>
  static V eval(V latitude1, V longitude1, V latitude2, V longitude2) {
    constexpr double kEarthRadius = 6371;
    constexpr double kHalfRadians = std::numbers::pi / 360;
    const auto square = [](V x) { return x * x; };
    const V north = square(sin((latitude2 - latitude1) * kHalfRadians));
    const V east = square(sin((longitude2 - longitude1) * kHalfRadians));
    // The product of the latitudes' cosines, for the price of one cosine.
    const V cosines = square(cos((latitude2 + latitude1) * kHalfRadians)) - north;
    return 2 * kEarthRadius * asin(sqrt(min(abs(north + cosines * east), 1.0)));
  }
};

}  // namespace lanefold::builtins
