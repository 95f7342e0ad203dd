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

struct FloatDivide {
  template <FloatLanes V>
  static V eval(V a, V b) {
    return a / b;
  }
};

template <Integer T>
struct IntegerDivide {
  static T eval(T a, T b) {
    if (b == 0) fail("division by zero");
    return b == -1 ? narrow<T>(-Int128{a}) : static_cast<T>(a / b);
  }
};

/// Has the sign of the dividend and the type of the divisor.
template <class T>
struct Mod {
  using Dividend = std::conditional_t<Integer<T>, std::int64_t, T>;  // GCC 16 crashes on it as a parameter.

  static T eval(Dividend a, T b) {
    if constexpr (Integer<T>) {
      if (b == 0) fail("division by zero");
      return b == -1 ? T{0} : static_cast<T>(a % b);  // The hardware traps on the lowest value % -1.
    } else {
      return std::fmod(a, b);
    }
  }
};

/// Takes `rate` off prices of at least `threshold`.
struct BulkDiscount {
  template <Lanes<double> V>
  static V eval(V price, V threshold, V rate) {
    return if_else(price >= threshold, price - price * rate, price);
  }
};

}  // namespace lanefold::builtins
