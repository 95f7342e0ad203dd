#pragma once

#include <cstddef>

namespace lanefold::lanes {

/// Two registers, or two masks, that go through each operation together.
template <class T>
struct Twins {
  T low;
  T high;

  Twins(T first, T second) : low(first), high(second) {}
  // Written out, since the compiler's own copy goes through memory in pieces narrower than a register.
  Twins(const Twins& other) : low(other.low), high(other.high) {}  // NOLINT(modernize-use-equals-default)
  Twins& operator=(const Twins& other) {                           // NOLINT(modernize-use-equals-default)
    low = other.low;
    high = other.high;
    return *this;
  }
  ~Twins() = default;

  friend auto operator*(const Twins& a, const Twins& b) { return lanes::Twins(a.low * b.low, a.high * b.high); }
  friend auto operator==(const Twins& a, const Twins& b) { return lanes::Twins(a.low == b.low, a.high == b.high); }
  friend auto operator<(const Twins& a, const Twins& b) { return lanes::Twins(a.low < b.low, a.high < b.high); }
  friend auto operator<=(const Twins& a, const Twins& b) { return lanes::Twins(a.low <= b.low, a.high <= b.high); }
};
template <class T>
Twins(T, T) -> Twins<T>;

/// An adapter for floats that is twice as wide as `Half`.
///
/// A transcendental is one long chain of dependent steps, longer than the processor can look ahead. Taking each step
/// for several registers in turn gives it independent work to overlap.
template <class Half>
struct Doubled {
  using Element = typename Half::Element;
  using Register = Twins<typename Half::Register>;
  using Mask = Twins<typename Half::Mask>;
  static constexpr std::size_t kSize = 2 * Half::kSize;

  static Register splat(Element value) { return {Half::splat(value), Half::splat(value)}; }
  static Register load(const void* memory, std::size_t index) {
    return {Half::load(memory, index), Half::load(memory, index + Half::kSize)};
  }
  static void store(void* memory, std::size_t index, const Register& value) {
    Half::store(memory, index, value.low);
    Half::store(memory, index + Half::kSize, value.high);
  }
  static bool any(const Mask& mask) { return Half::any(Half::either(mask.low, mask.high)); }

#define LANEFOLD_ON_BOTH_HALVES(name) \
  static auto name(const auto&... twins) { return Twins(Half::name(twins.low...), Half::name(twins.high...)); }
  LANEFOLD_ON_BOTH_HALVES(add)
  LANEFOLD_ON_BOTH_HALVES(subtract)
  LANEFOLD_ON_BOTH_HALVES(select)
  LANEFOLD_ON_BOTH_HALVES(both)
  LANEFOLD_ON_BOTH_HALVES(either)
  LANEFOLD_ON_BOTH_HALVES(invert)
  LANEFOLD_ON_BOTH_HALVES(negate)
  LANEFOLD_ON_BOTH_HALVES(abs)
  LANEFOLD_ON_BOTH_HALVES(divide)
  LANEFOLD_ON_BOTH_HALVES(sqrt)
  LANEFOLD_ON_BOTH_HALVES(floor)
  LANEFOLD_ON_BOTH_HALVES(ceil)
  LANEFOLD_ON_BOTH_HALVES(sin)
  LANEFOLD_ON_BOTH_HALVES(cos)
  LANEFOLD_ON_BOTH_HALVES(asin)
  LANEFOLD_ON_BOTH_HALVES(acos)
  LANEFOLD_ON_BOTH_HALVES(atan)
  LANEFOLD_ON_BOTH_HALVES(exp)
  LANEFOLD_ON_BOTH_HALVES(log)
#undef LANEFOLD_ON_BOTH_HALVES
};

}  // namespace lanefold::lanes
