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
  bool loops = false;        ///< It went through a loop, which might never end on what lies under a NULL.

  template <class... Traces>
  static Trace of(Traces... operands) {
    return {kComputed, (operands.approximate || ...), (operands.loops || ...)};
  }
  friend Trace operator*(Trace a, Trace b) { return of(a, b); }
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
  static constexpr bool kTraces = true;

  static Trace splat(T /*value*/) { return {}; }
  /// A value that passes through memory keeps its mark as a 1.
  static Trace load(const void* memory, std::size_t index) {
    return {Trace::kComputed, lanefold::load<T>(memory, index) == 1};
  }
  static void store(void* memory, std::size_t index, Trace value) {
    std::fill_n(static_cast<T*>(memory) + index, kSize, value.approximate ? 1 : 2);
  }
  static bool any(Trace /*mask*/) { return false; }

#define LANEFOLD_TRACE(name) \
  static Trace name(const auto&... operands) { return Trace::of(operands...); }
  LANEFOLD_EXACT_OPERATIONS(LANEFOLD_TRACE)
#undef LANEFOLD_TRACE
#define LANEFOLD_TRACE(name) \
  static Trace name(const auto&... operands) { return Trace::of(operands..., Trace{.approximate = true}); }
  LANEFOLD_TRANSCENDENTALS(LANEFOLD_TRACE)
#undef LANEFOLD_TRACE
};

/// `V` is a traced pack or condition.
template <class V>
V traced_argument(std::size_t index) {
  const Overflow<typename V::Ops> none;
  return {Trace{static_cast<int>(index)}, none};
}

}  // namespace lanefold::lanes
