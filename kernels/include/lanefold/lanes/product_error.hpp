#pragma once

#include <lanefold/lanes/pack.hpp>
#include <lanefold/lanes/target.hpp>

namespace lanefold::lanes {

/// Exactly a * b - rounded, where nothing overflows or underflows. Compiled for each ISA.
template <Lanes<double> V>
V product_error(V a, V b, V rounded) {
  if constexpr (kHasFusedMultiply) {
    return {V::Ops::fused_subtract(a.raw, b.raw, rounded.raw), {}};
  } else {
    // Dekker's way: halves of 26 bits multiply exactly.
    const auto upper_half = [](V x) { return x * 134217729.0 - (x * 134217729.0 - x); };
    const V a1 = upper_half(a);
    const V b1 = upper_half(b);
    return ((a1 * b1 - rounded) + a1 * (b - b1) + (a - a1) * b1) + (a - a1) * (b - b1);
  }
}

}  // namespace lanefold::lanes
