#pragma once

#include <algorithm>
#include <cstddef>

#include <lanefold/lanes/pack.hpp>

namespace lanefold::lanes {

/// What is known of a value without computing it.
struct Trace {
  static constexpr int kComputed = -1;

  int argument = kComputed;  ///< The argument that it is, unchanged.
  bool approximate = false;  ///< It went through a transcendental, on which backends differ.

  template <class... Traces>
  static Trace of(Traces... operands) {
    return {kComputed, (operands.approximate || ...)};
  }
  friend Trace operator*(Trace a, Trace b) { return of(a, b); }
  friend Trace operator+(Trace a, Trace b) { return of(a, b); }
  friend Trace operator&(Trace a, Trace b) { return of(a, b); }
  friend Trace operator|(Trace a, Trace b) { return of(a, b); }
  friend Trace operator^(Trace a, Trace b) { return of(a, b); }
  friend Trace operator==(Trace a, Trace b) { return of(a, b); }
  friend Trace operator<(Trace a, Trace b) { return of(a, b); }
  friend Trace operator<=(Trace a, Trace b) { return of(a, b); }
};

/// An adapter that computes nothing. Both sides of every choice are taken, so one call of a body shows all it does.
template <class T>
struct Traced {
  using Element = T;
  using Register = Trace;
  using Mask = Trace;
  template <class U>
  using With = Traced<U>;
  static constexpr std::size_t kSize = 2;

  static Trace splat(T /*value*/) { return {}; }
  /// A value that passes through memory keeps its mark as a 1.
  static Trace load(const void* memory, std::size_t index) {
    return {Trace::kComputed, lanefold::load<T>(memory, index) == 1};
  }
  static void store(void* memory, std::size_t index, Trace value) {
    std::fill_n(static_cast<T*>(memory) + index, kSize, value.approximate ? 1 : 2);
  }
  static bool any(Trace /*mask*/) { return false; }

#define LANEFOLD_TRACE(name, is_approximate) \
  static Trace name(const auto&... operands) { return Trace::of(operands..., Trace{.approximate = is_approximate}); }
  LANEFOLD_TRACE(add, false)
  LANEFOLD_TRACE(subtract, false)
  LANEFOLD_TRACE(multiply_low_halves, false)
  LANEFOLD_TRACE(to_float, false)
  LANEFOLD_TRACE(bits, false)
  LANEFOLD_TRACE(select, false)
  LANEFOLD_TRACE(both, false)
  LANEFOLD_TRACE(either, false)
  LANEFOLD_TRACE(invert, false)
  LANEFOLD_TRACE(negate, false)
  LANEFOLD_TRACE(abs, false)
  LANEFOLD_TRACE(divide, false)
  LANEFOLD_TRACE(sqrt, false)
  LANEFOLD_TRACE(floor, false)
  LANEFOLD_TRACE(ceil, false)
  LANEFOLD_TRACE(sin, true)
  LANEFOLD_TRACE(cos, true)
  LANEFOLD_TRACE(asin, true)
  LANEFOLD_TRACE(acos, true)
  LANEFOLD_TRACE(atan, true)
  LANEFOLD_TRACE(exp, true)
  LANEFOLD_TRACE(log, true)
#undef LANEFOLD_TRACE
};

template <class T>
Pack<Traced<T>> traced_argument(std::size_t index) {
  const Overflow<Traced<T>> none;
  return {Trace{static_cast<int>(index)}, none};
}

}  // namespace lanefold::lanes
