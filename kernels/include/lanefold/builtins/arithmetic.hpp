/// Arithmetic on integers and floats. An integer result that does not fit is an error.
#pragma once

#include <lanefold/function.hpp>

namespace lanefold::builtins {

struct Plus {
  template <Lanes V>
  static V eval(V a, V b) {
    return a + b;
  }
};

struct Minus {
  template <Lanes V>
  static V eval(V a, V b) {
    return a - b;
  }
};

struct Times {
  template <Lanes V>
  static V eval(V a, V b) {
    return a * b;
  }
};

struct Negate {
  template <Lanes V>
  static V eval(V x) {
    return -x;
  }
};

struct Abs {
  template <Lanes V>
  static V eval(V x) {
    return abs(x);
  }
};

struct Divide {
  template <Lanes V>
  static V eval(V a, V b) {
    return a / b;
  }
};

/// Has the sign of the dividend.
struct Mod {
  static auto eval(Lanes auto a, Lanes auto b) { return a % b; }
};

template <class T>
struct FloatMod {
  static T eval(T a, T b) { return std::fmod(a, b); }
};

/// Takes `rate` off prices of at least `threshold`.
struct BulkDiscount {
  template <Lanes<double> V>
  static V eval(V price, V threshold, V rate) {
    return if_else(price >= threshold, price - price * rate, price);
  }
};

}  // namespace lanefold::builtins
