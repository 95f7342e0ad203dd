#pragma once

#include <lanefold/lanes/registers.hpp>

namespace lanefold::lanes {

/// On one lane, the bit of a mark that tells a division by zero from an overflow.
inline constexpr int kByZero = 2;

/// Which lanes have gone wrong: those that are not zero. The mark travels with the value, so an overflow in the branch
/// that `if_else` does not take is forgotten.
///
/// A float has marks only if it came from an integer. They are handled with bits alone, so that compilers see that
/// they are zero, and drop them.
template <class Ops>
struct Overflow {
  using Ints = IntsOf<Ops>;
  using Marks = typename Ints::Register;

  Marks marks = Ints::splat(0);

  static Overflow where(const typename Ops::Mask& mask, int mark = 1) {
    return {static_cast<Marks>(mask_as_bits<Ops>(mask) & Ints::splat(static_cast<typename Ints::Element>(mark)))};
  }
  static Overflow select(const typename Ops::Mask& mask, const Overflow& yes, const Overflow& no) {
    const auto pick = [](auto bits, auto a, auto b) { return (bits & a) | (~bits & b); };
    return {on_bits<Ints>(pick, mask_as_bits<Ops>(mask), yes.marks, no.marks)};
  }
  Overflow operator|(const Overflow& other) const {
    return {on_bits<Ints>([](auto a, auto b) { return a | b; }, marks, other.marks)};
  }
  template <class To>
  Overflow<To> as() const {
    if constexpr (sizeof(typename To::Element) >= sizeof(typename Ops::Element)) {
      return {convert<IntsOf<To>, Ints>(marks)};
    } else {
      const auto shortened = [](auto all) { return (all & kByZero) | static_cast<decltype(all)>(all != 0); };
      return {convert<IntsOf<To>, Ints>(on_bits<Ints, typename Ints::Element>(shortened, marks))};
    }
  }

  bool any() const { return Ints::any(Ints::invert(marks == Ints::splat(0))); }
  /// For one lane.
  void fail_if_marked(const char* overflow) const {
    if (any()) [[unlikely]]
      fail((marks & kByZero) != 0 ? "division by zero" : overflow);
  }
};

}  // namespace lanefold::lanes
