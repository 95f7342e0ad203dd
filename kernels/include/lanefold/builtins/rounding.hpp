#pragma once

#include <algorithm>

#include <lanefold/function.hpp>

namespace lanefold::builtins {

struct Floor {
  template <Lanes V>
  static V eval(V x) {
    if constexpr (V::kFloating) {
      return floor(x);
    } else {
      return x;
    }
  }
};

struct Ceil {
  template <Lanes V>
  static V eval(V x) {
    if constexpr (V::kFloating) {
      return ceil(x);
    } else {
      return x;
    }
  }
};

/// Halves go away from zero, judged on the shortest decimal form of `x`: 2.675 gives 2.68.
double round_shortest(double x, std::int32_t places);
float round_shortest(float x, std::int32_t places);
Int128 round_decimal(Decimal x, std::int32_t places, int scale);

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
