/// The types of a body that runs on lanes, and their arithmetic.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include <lanefold/lanes/overflow.hpp>
#include <lanefold/lanes/plain.hpp>

namespace lanefold {

/// A BOOLEAN for each lane, as comparing packs gives.
template <class Adapter>
struct Condition {
  using Ops = Adapter;
  using Element = bool;

  typename Ops::Mask raw;
  lanes::Overflow<Ops> overflow{};

  friend Condition operator!(Condition a) { return {Ops::invert(a.raw), a.overflow}; }

  template <class To>
  Condition<To> on() const {
    return {lanes::convert_mask<To, Ops>(raw), overflow.template as<To>()};
  }
  template <std::same_as<bool> Bool>
  explicit operator Bool() const {
    static_assert(false,
                  "a condition on lanes differs from row to row, so if, while and ?: cannot take it: write "
                  "lf::if_else(condition, yes, no), lf::while_any, lf::min or lf::max");
    return false;
  }
};

template <class Adapter>
struct Pack;

/// A pack of `T`, or of anything if `T` is left out. A condition is a pack of `bool`.
template <class V, class T = void>
concept Lanes =
    (kIsInstance<V, Pack> || kIsInstance<V, Condition>) && (std::is_void_v<T> || std::same_as<typename V::Element, T>);
template <class V>
concept NumberLanes = Lanes<V> && kIsInstance<V, Pack>;
template <class V>
concept FloatLanes = NumberLanes<V> && V::kFloating;
template <class V>
concept IntegerLanes = NumberLanes<V> && !V::kFloating;

/// The pack of `T` that has the lanes of `V`.
template <class T, Lanes V>
using PackOf = Pack<typename V::Ops::template With<T>>;

/// Converts each lane as `static_cast` does, but a number that an integer type cannot hold is an error.
template <class T, Lanes V>
auto to(V x);

namespace lanes {

template <class A, class B>
using Wider = std::conditional_t<Integer<A> && Integer<B>, std::conditional_t<(sizeof(A) < sizeof(B)), B, A>,
                                 decltype(A{} + B{})>;

template <class V>
V checked_product(V a, V b);

}  // namespace lanes

/// One number for each lane. Integer arithmetic is checked, and float arithmetic is never fused.
template <class Adapter>
struct Pack {
  using Ops = Adapter;
  using Element = typename Ops::Element;
  using Register = typename Ops::Register;
  using Overflow = lanes::Overflow<Ops>;
  static constexpr bool kFloating = std::floating_point<Element>;

  Register raw;
  Overflow overflow{};

  Pack(Register value, Overflow marks) : raw(value), overflow(marks) {}
  // NOLINTBEGIN(google-explicit-constructor): as between plain numbers
  /// The same number in every lane. A fraction does not convert to an integer pack.
  template <class Number>
    requires(Integer<Number> || std::unsigned_integral<Number> || (kFloating && std::floating_point<Number>))
  Pack(Number number) : raw(Ops::splat(static_cast<Element>(number))) {
    if constexpr (!kFloating) overflow.marks = Ops::splat(Int128{static_cast<Element>(number)} != number ? 1 : 0);
  }
  /// Widens.
  template <class Other>
    requires std::same_as<lanes::Wider<Element, typename Other::Element>, Element> &&
             std::same_as<typename Other::template With<Element>, Ops>
  Pack(Pack<Other> narrower) : Pack(to<Element>(narrower)) {}
  // NOLINTEND(google-explicit-constructor)

  friend Pack operator+(Pack a, Pack b) {
    const Register sum = Ops::add(a.raw, b.raw);
    if constexpr (kFloating) {
      return {sum, a.overflow | b.overflow};
    } else {
      return {sum, a.overflow | b.overflow | where_negative((a.raw ^ sum) & (b.raw ^ sum))};
    }
  }
  friend Pack operator-(Pack a, Pack b) {
    const Register difference = Ops::subtract(a.raw, b.raw);
    if constexpr (kFloating) {
      return {difference, a.overflow | b.overflow};
    } else {
      return {difference, a.overflow | b.overflow | where_negative((a.raw ^ b.raw) & (a.raw ^ difference))};
    }
  }
  friend Pack operator*(Pack a, Pack b) {
    if constexpr (kFloating) {
      return {a.raw * b.raw, a.overflow | b.overflow};
    } else {
      const Pack product = lanes::checked_product(a, b);
      return {product.raw, a.overflow | b.overflow | product.overflow};
    }
  }
  friend Pack operator/(Pack a, Pack b)
    requires kFloating
  {
    return {Ops::divide(a.raw, b.raw), a.overflow | b.overflow};
  }
  friend Pack operator-(Pack a) {
    if constexpr (kFloating) {
      return {Ops::negate(a.raw), a.overflow};
    } else {
      return Pack(0) - a;
    }
  }

#define LANEFOLD_ASSIGNING(op) \
  Pack& operator op## = (const auto& other) { return *this = *this op other; }
  LANEFOLD_ASSIGNING(+)
  LANEFOLD_ASSIGNING(-)
  LANEFOLD_ASSIGNING(*)
  LANEFOLD_ASSIGNING(/)
  LANEFOLD_ASSIGNING(%)
  LANEFOLD_ASSIGNING(&)
  LANEFOLD_ASSIGNING(|)
  LANEFOLD_ASSIGNING(^)
  LANEFOLD_ASSIGNING(<<)
  LANEFOLD_ASSIGNING(>>)
#undef LANEFOLD_ASSIGNING

  // As in C++, every comparison with NaN but != is false.
  friend Condition<Ops> operator==(Pack a, Pack b) { return {a.raw == b.raw, a.overflow | b.overflow}; }
  friend Condition<Ops> operator!=(Pack a, Pack b) { return !(a == b); }
  friend Condition<Ops> operator<(Pack a, Pack b) { return {a.raw < b.raw, a.overflow | b.overflow}; }
  friend Condition<Ops> operator>(Pack a, Pack b) { return b < a; }
  friend Condition<Ops> operator>=(Pack a, Pack b) { return b <= a; }
  friend Condition<Ops> operator<=(Pack a, Pack b) {
    if constexpr (kFloating) {
      return {a.raw <= b.raw, a.overflow | b.overflow};
    } else {
      return !(b < a);
    }
  }

  std::array<Element, Ops::kSize> to_array() const {
    std::array<Element, Ops::kSize> elements;
    Ops::store(elements.data(), 0, raw);
    return elements;
  }

 private:
  template <class Bits>
  static Overflow where_negative(Bits bits) {
    constexpr auto kSignBit = static_cast<Element>(UInt128{1} << (8 * sizeof(Element) - 1));
    return {static_cast<Register>(bits & Ops::splat(kSignBit))};
  }
};

/// One plain number as a pack: `lanefold::Single<double>(1.5)` calls a lane body directly, and `.raw` is its result.
template <class T>
using Single = Pack<lanes::Plain<T>>;

namespace lanes {

template <class T>
concept Scalar = MachineNumber<T> || std::same_as<T, Int128>;

template <class A, class B>
struct CommonOf;
template <NumberLanes A, NumberLanes B>
struct CommonOf<A, B> {
  using Type = PackOf<Wider<typename A::Element, typename B::Element>, A>;
};
template <NumberLanes A, Scalar B>
struct CommonOf<A, B> {
  using Type = PackOf<std::conditional_t<std::floating_point<B> && !A::kFloating, B, typename A::Element>, A>;
};
template <Scalar A, NumberLanes B>
struct CommonOf<A, B> : CommonOf<B, A> {};

/// The pack in which two operands meet. A plain number takes its partner's type, unless that would lose a fraction.
template <class A, class B>
using Common = typename CommonOf<A, B>::Type;

template <class A, class B>
concept MakeFractions = (IntegerLanes<A> && std::floating_point<B>) || (std::floating_point<A> && IntegerLanes<B>);

/// An integer as a DOUBLE, as the functions of <cmath> take it.
template <NumberLanes V>
auto as_float(V x) {
  return to<std::conditional_t<V::kFloating, typename V::Element, double>>(x);
}

/// Its marks are those of this product alone.
template <class V>
V checked_product(V a, V b) {
  using Ops = typename V::Ops;
  using T = typename V::Element;
  if constexpr (Ops::kSize == 1) {
    T product = 0;
    const bool overflowed = __builtin_mul_overflow(a.raw, b.raw, &product);
    return {product, {static_cast<T>(overflowed)}};
  } else if constexpr (sizeof(T) < 4) {
    const auto a_wide = to<std::int32_t>(V(a.raw, {}));
    const auto product = on_bits<typename decltype(a_wide)::Ops>([](auto x, auto y) { return x * y; }, a_wide.raw,
                                                                 to<std::int32_t>(b).raw);
    return to<T>(decltype(a_wide)(product, {}));
  } else {
    if constexpr (sizeof(T) == 8) {
      const auto excess = [](auto x, auto y) { return ((x + (1U << 31)) | (y + (1U << 31))) & ~0xFFFFFFFFULL; };
      if (!Overflow<Ops>{on_bits<Ops>(excess, a.raw, b.raw)}.any()) [[likely]]
        return {Ops::multiply_low_halves(a.raw, b.raw), {}};
    }
    // A wrapped product is a whole range away from the true one, and floats are far closer than that to both.
    using Float = std::conditional_t<sizeof(T) == 8, double, float>;
    const V product(on_bits<Ops>([](auto x, auto y) { return x * y; }, a.raw, b.raw), {});
    const auto distance = to<Float>(a) * to<Float>(b) - to<Float>(product);
    using Floats = typename decltype(distance)::Ops;
    const auto is_far = Floats::splat(sizeof(T) == 8 ? 0x1p62 : 0x1p30) < Floats::abs(distance.raw);
    return {product.raw, Overflow<Floats>::where(is_far).template as<Ops>()};
  }
}

}  // namespace lanes

#define LANEFOLD_WITH_FRACTION(op)                           \
  template <class A, lanes::MakeFractions<A> B>              \
  auto operator op(A a, B b) {                               \
    return lanes::Common<A, B>(a) op lanes::Common<A, B>(b); \
  }
LANEFOLD_WITH_FRACTION(+)
LANEFOLD_WITH_FRACTION(-)
LANEFOLD_WITH_FRACTION(*)
LANEFOLD_WITH_FRACTION(/)
LANEFOLD_WITH_FRACTION(==)
LANEFOLD_WITH_FRACTION(!=)
LANEFOLD_WITH_FRACTION(<)
LANEFOLD_WITH_FRACTION(<=)
LANEFOLD_WITH_FRACTION(>)
LANEFOLD_WITH_FRACTION(>=)
#undef LANEFOLD_WITH_FRACTION

/// `value`, which is an overflow error in the lanes where the condition holds.
template <class Ops, Lanes V>
V overflow_where(Condition<Ops> condition, V value) {
  const auto marks = lanes::Overflow<Ops>::where(condition.raw) | condition.overflow;
  return {value.raw, value.overflow | marks.template as<typename V::Ops>()};
}

template <class T, Lanes V>
auto to(V x) {
  using From = typename V::Ops;
  using Source = typename V::Element;
  if constexpr (std::is_same_v<T, Source>) {
    return x;
  } else if constexpr (std::is_same_v<T, bool>) {
    return x != 0;
  } else {
    using To = typename From::template With<T>;
    const lanes::Overflow<To> marks = x.overflow.template as<To>();
    if constexpr (std::is_same_v<Source, bool>) {
      using Ints = lanes::IntsOf<From>;
      return Pack<To>(lanes::convert<To, Ints>(lanes::Overflow<From>::where(x.raw).marks), marks);
    } else if constexpr (V::kFloating && Integer<T>) {
      constexpr auto kEnd = static_cast<Source>(UInt128{1} << (8 * sizeof(T) - 1));
      const V whole(From::trunc(x.raw), {});
      const auto fits = From::both((whole >= -kEnd).raw, (whole < kEnd).raw);
      const Pack<To> converted(lanes::convert<To, From>(From::select(fits, whole.raw, From::splat(0))), marks);
      return overflow_where(Condition<From>{From::invert(fits)}, converted);
    } else {
      const Pack<To> converted(lanes::convert<To, From>(x.raw), marks);
      if constexpr (Integer<T> && sizeof(T) < sizeof(Source)) {
        return overflow_where(V(lanes::convert<From, To>(converted.raw), {}) != V(x.raw, {}), converted);
      } else {
        return converted;
      }
    }
  }
}

}  // namespace lanefold
