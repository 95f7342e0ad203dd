/// The functions on packs that give the same bits on every backend.
#pragma once

#include <lanefold/lanes/choices.hpp>

namespace lanefold {

/// As std::min and std::max: `a`, unless `b` is strictly beyond it.
template <NumberLanes V>
V min(V a, V b) {
  return if_else(b < a, b, a);
}
template <NumberLanes V>
V max(V a, V b) {
  return if_else(a < b, b, a);
}
template <class A, class B, class V = lanes::Common<A, B>>
  requires(!std::same_as<A, B>)
V min(A a, B b) {
  return lanefold::min(V(a), V(b));
}
template <class A, class B, class V = lanes::Common<A, B>>
  requires(!std::same_as<A, B>)
V max(A a, B b) {
  return lanefold::max(V(a), V(b));
}

template <NumberLanes V>
V abs(V x) {
  if constexpr (V::kFloating) {
    return {V::Ops::abs(x.raw), x.overflow};
  } else {
    return if_else(x < 0, -x, x);
  }
}

/// -1 or 1. A zero or a NaN stays as it is.
template <NumberLanes V>
V sign(V x) {
  return if_else(x < 0, -1, if_else(x > 0, 1, x));
}

template <FloatLanes V>
V copysign(std::type_identity_t<V> magnitude, V sign) {
  constexpr auto kSign = std::bit_cast<UnsignedOfSize<sizeof(typename V::Element)>>(typename V::Element(-0.0));
  const auto join = [](auto rest, auto top) { return (rest & ~kSign) | (top & kSign); };
  return {lanes::on_bits<typename V::Ops>(join, magnitude.raw, sign.raw), magnitude.overflow | sign.overflow};
}

template <NumberLanes V>
auto is_nan(V x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

template <NumberLanes V>
auto sqrt(V value) {
  const auto x = lanes::as_float(value);
  return decltype(x)(decltype(x)::Ops::sqrt(x.raw), x.overflow);
}

template <NumberLanes V>
V floor(V x) {
  if constexpr (V::kFloating) x.raw = V::Ops::floor(x.raw);
  return x;
}
template <NumberLanes V>
V ceil(V x) {
  if constexpr (V::kFloating) x.raw = V::Ops::ceil(x.raw);
  return x;
}
template <NumberLanes V>
V trunc(V x) {
  if constexpr (V::kFloating) x.raw = V::Ops::trunc(x.raw);
  return x;
}
/// Halves go away from zero.
template <NumberLanes V>
V round(V x) {
  if constexpr (V::kFloating) {
    // A whole half would carry the number just below a half over.
    x = trunc(x + copysign(0.5 - std::numeric_limits<typename V::Element>::epsilon() / 4, x));
  }
  return x;
}

}  // namespace lanefold
