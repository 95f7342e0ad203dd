#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include <lanefold/numbers.hpp>

namespace lanefold::lanes {

/// The adapter with one lane. It also lists what an adapter provides beyond its registers' own operators.
template <class T>
struct Plain {
  using Element = T;
  using Register = T;
  using Mask = bool;
  template <class U>
  using With = Plain<U>;
  static constexpr std::size_t kSize = 1;

  static T splat(T value) { return value; }
  static T load(const void* memory, std::size_t index) { return lanefold::load<T>(memory, index); }
  static void store(void* memory, std::size_t index, T value) { lanefold::store(memory, index, value); }

  /// Integers wrap.
  static T add(T a, T b) {
    if constexpr (Integer<T>) {
      return static_cast<T>(to_unsigned(a) + to_unsigned(b));
    } else {
      return a + b;
    }
  }
  static T subtract(T a, T b) {
    if constexpr (Integer<T>) {
      return static_cast<T>(to_unsigned(a) - to_unsigned(b));
    } else {
      return a - b;
    }
  }

  static T select(bool mask, T yes, T no) { return mask ? yes : no; }
  static bool both(bool a, bool b) { return static_cast<bool>(static_cast<int>(a) & static_cast<int>(b)); }
  static bool either(bool a, bool b) { return static_cast<bool>(static_cast<int>(a) | static_cast<int>(b)); }
  static bool invert(bool mask) { return !mask; }
  static bool any(bool mask) { return mask; }

  static T negate(T x) { return -x; }
  static T abs(T x) { return std::abs(x); }
  static T divide(T a, T b) { return a / b; }
  static T sqrt(T x) { return std::sqrt(x); }
  static T floor(T x) { return std::floor(x); }
  static T ceil(T x) { return std::ceil(x); }
  static T trunc(T x) { return std::trunc(x); }
  /// a * b - c, rounded once. Used only where the CPU has the instruction.
  static T fused_subtract(T a, T b, T c) { return std::fma(a, b, -c); }
  static auto bits(T x) { return std::bit_cast<BitsOf<T>>(x); }

 private:
  static auto to_unsigned(T value) { return static_cast<UnsignedOfSize<sizeof(T)>>(value); }
};

}  // namespace lanefold::lanes
