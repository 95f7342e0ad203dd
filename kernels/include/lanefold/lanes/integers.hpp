/// Division, bits and hashing on packs of integers.
#pragma once

#include <lanefold/lanes/exact.hpp>

namespace lanefold {
namespace lanes {

template <class A, class B>
concept IntegerOperands = IntegerLanes<Common<A, B>>;

/// A plain unsigned number stands for its bits.
template <class V, class Operand>
V as_bits(Operand operand) {
  if constexpr (std::unsigned_integral<Operand> && sizeof(Operand) == sizeof(typename V::Element)) {
    return static_cast<typename V::Element>(operand);
  } else {
    return operand;
  }
}

template <class A, class B, class Operation, class V = Common<A, B>>
V bitwise(A a, B b, Operation operation) {
  const V x = as_bits<V>(a);
  const V y = as_bits<V>(b);
  return {on_bits<typename V::Ops>(operation, x.raw, y.raw), x.overflow | y.overflow};
}

/// `operation` gets the bits as `As`, and a count that is within their width.
template <class As, class V, class Count, class Operation>
V shifted(V x, Count count, Operation operation) {
  constexpr int kWidth = 8 * sizeof(typename V::Element);
  if constexpr (Lanes<Count>) {
    const auto is_wrong = count < 0 || count >= kWidth;
    const V safe = to<typename V::Element>(if_else(is_wrong, 0, count));
    return overflow_where(is_wrong, V(on_bits<typename V::Ops, As>(operation, x.raw, safe.raw), x.overflow));
  } else {
    const bool is_wrong = std::cmp_less(count, 0) || std::cmp_greater_equal(count, kWidth);
    const auto by_count = [&, safe = is_wrong ? 0 : static_cast<int>(count)](auto bits) {
      return operation(bits, safe);
    };
    return {on_bits<typename V::Ops, As>(by_count, x.raw),
            x.overflow | Overflow<typename V::Ops>{V(int{is_wrong}).raw}};
  }
}

}  // namespace lanes

template <class A, lanes::IntegerOperands<A> B>
auto operator&(A a, B b) {
  return lanes::bitwise(a, b, [](auto x, auto y) { return x & y; });
}
template <class A, lanes::IntegerOperands<A> B>
auto operator|(A a, B b) {
  return lanes::bitwise(a, b, [](auto x, auto y) { return x | y; });
}
template <class A, lanes::IntegerOperands<A> B>
auto operator^(A a, B b) {
  return lanes::bitwise(a, b, [](auto x, auto y) { return x ^ y; });
}
template <IntegerLanes V>
V operator~(V x) {
  return x ^ -1;
}
template <class A, lanes::IntegerOperands<A> B>
auto wrapping_add(A a, B b) {
  return lanes::bitwise(a, b, [](auto x, auto y) { return x + y; });
}
template <class A, lanes::IntegerOperands<A> B>
auto wrapping_subtract(A a, B b) {
  return lanes::bitwise(a, b, [](auto x, auto y) { return x - y; });
}
template <class A, lanes::IntegerOperands<A> B>
auto wrapping_multiply(A a, B b) {
  return lanes::bitwise(a, b, [](auto x, auto y) { return x * y; });
}

/// Bits that are shifted out are lost. A count outside the type's width is an error.
template <class A, lanes::IntegerOperands<A> B, class V = std::conditional_t<Lanes<A>, A, B>>
V operator<<(A x, B count) {
  using Bits = UnsignedOfSize<sizeof(typename V::Element)>;
  return lanes::shifted<Bits>(V(x), count, [](auto bits, auto by) { return bits << by; });
}
template <class A, lanes::IntegerOperands<A> B, class V = std::conditional_t<Lanes<A>, A, B>>
V operator>>(A x, B count) {
  return lanes::shifted<typename V::Element>(V(x), count, [](auto bits, auto by) { return bits >> by; });
}
/// Shifts zeros in, whatever the sign.
template <IntegerLanes V, class Count>
V shift_right_unsigned(V x, Count count) {
  using Bits = UnsignedOfSize<sizeof(typename V::Element)>;
  return lanes::shifted<Bits>(x, count, [](auto bits, auto by) { return bits >> by; });
}

/// A BIGINT of which each bit depends on every bit of the number: the last step of SplitMix64, which can be undone.
/// Equal numbers of a kind hash alike, whatever their width, and so do 0.0 and -0.0, and all NaNs.
template <NumberLanes V>
auto hash64(V x) {
  using Bits = PackOf<std::int64_t, V>;
  Bits bits = 0;
  if constexpr (V::kFloating) {
    const auto wide = if_else(is_nan(x), std::numeric_limits<double>::quiet_NaN(), to<double>(x) + 0.0);
    bits = {decltype(wide)::Ops::bits(wide.raw), {wide.overflow.marks}};
  } else {
    bits = to<std::int64_t>(x);
  }
  bits = wrapping_multiply(bits ^ shift_right_unsigned(bits, 30), 0xBF58476D1CE4E5B9);
  bits = wrapping_multiply(bits ^ shift_right_unsigned(bits, 27), 0x94D049BB133111EB);
  return bits ^ shift_right_unsigned(bits, 31);
}

namespace lanes {

/// No CPU divides integers on lanes, so they are multiplied by a reciprocal, which a constant has computed once.
/// The divisor is neither 0 nor -1.
template <class V>
V quotient(V a, V b) {
  using Ops = typename V::Ops;
  using T = typename V::Element;
  if constexpr (Ops::kSize == 1) {
    return static_cast<T>(a.raw / b.raw);
  } else {
    using Doubles = PackOf<double, V>;
    const auto whole = [](Doubles x) { return V(convert<Ops, typename Doubles::Ops>(trunc(x).raw), {}); };
    const Doubles reciprocal = 1.0 / to<double>(b);
    V rough = 0;
    if constexpr (sizeof(T) == 8) {
      if (any_lane(abs(to<double>(a)) >= 0x1p50)) {
        if (any_lane(abs(reciprocal) <= 0x1p-49)) return each_lane([](T x, T y) { return x / y; }, a, b);
        rough = whole(to<double>(a) * (reciprocal * (1 - 0x1p-50)));  // Too small, by a rest that is below 2^50.
        a = wrapping_subtract(a, wrapping_multiply(rough, b));
      }
    }
    // With the half, the quotient is further from a whole number than rounding can move it.
    const Doubles rest = to<double>(a);
    return wrapping_add(rough, whole((rest + copysign(0.5, rest)) * reciprocal));
  }
}

template <class V>
struct Division {
  V divisor;
  V truncated;  ///< By 1, where the divisor is 0 or -1.
  typename V::Overflow marks;

  Division(V a, V b)
      : divisor(if_else(b == 0 || b == -1, 1, b).raw, {}),
        truncated(quotient(V(a.raw, {}), divisor).raw, {}),
        marks(a.overflow | b.overflow | V::Overflow::where((b == 0).raw, kByZero)) {}
};

}  // namespace lanes

/// As in C++ and SQL, a quotient is cut toward zero, and a remainder has the sign of the dividend.
template <class A, lanes::IntegerOperands<A> B, class V = lanes::Common<A, B>>
V operator/(A a, B b) {
  const lanes::Division<V> division(a, b);
  const V result = if_else(V(b) == -1, -division.truncated, division.truncated);
  return {result.raw, result.overflow | division.marks};
}
template <class A, lanes::IntegerOperands<A> B, class V = lanes::Common<A, B>>
V operator%(A a, B b) {
  const lanes::Division<V> division(a, b);
  return {wrapping_subtract(V(a), wrapping_multiply(division.truncated, division.divisor)).raw, division.marks};
}

/// Rounds down, so that times before 1970 are ordinary times. `divisor` is positive.
template <IntegerLanes V>
V floor_divide(V value, std::type_identity_t<V> divisor) {
  // The complement of a negative number is not negative, and so is cut downward.
  const V signs(lanes::mask_as_bits<typename V::Ops>((value < 0).raw), {});
  return ((value ^ signs) / divisor) ^ signs;
}

}  // namespace lanefold
