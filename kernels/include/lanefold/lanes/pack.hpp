/// The lane vocabulary: what a function body that is templated on its value type can use.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include <lanefold/lanes/plain.hpp>

namespace lanefold {
namespace lanes {

/// Which lanes hold an integer that overflowed: those that are not zero. The mark travels with the value, so an
/// overflow in the branch that `if_else` does not take is forgotten.
template <class Ops>
struct Overflow {
  typename Ops::Register marks = Ops::splat(0);

  Overflow operator|(Overflow other) const { return {static_cast<typename Ops::Register>(marks | other.marks)}; }
  static Overflow select(typename Ops::Mask mask, Overflow yes, Overflow no) {
    return {Ops::select(mask, yes.marks, no.marks)};
  }
  bool any() const { return Ops::any(Ops::invert(marks == Ops::splat(0))); }
};

template <class Ops>
  requires std::floating_point<typename Ops::Element>
struct Overflow<Ops> {
  Overflow operator|(Overflow /*other*/) const { return {}; }
  static Overflow select(typename Ops::Mask /*mask*/, Overflow /*yes*/, Overflow /*no*/) { return {}; }
  bool any() const { return false; }
};

}  // namespace lanes

/// The result of comparing packs. Both sides of `&&` and `||` are always computed.
template <class Ops>
struct Condition {
  typename Ops::Mask raw;
  [[no_unique_address]] lanes::Overflow<Ops> overflow{};

  friend Condition operator!(Condition a) { return {Ops::invert(a.raw), a.overflow}; }
  friend Condition operator&&(Condition a, Condition b) {
    return {Ops::both(a.raw, b.raw), a.overflow | lanes::Overflow<Ops>::select(a.raw, b.overflow, {})};
  }
  friend Condition operator||(Condition a, Condition b) {
    return {Ops::either(a.raw, b.raw), a.overflow | lanes::Overflow<Ops>::select(a.raw, {}, b.overflow)};
  }
};

/// One number for each lane. Integer arithmetic is checked, and float arithmetic is never fused.
template <class Adapter>
struct Pack {
  using Ops = Adapter;
  using Element = typename Ops::Element;
  using Register = typename Ops::Register;
  using Overflow = lanes::Overflow<Ops>;
  static constexpr bool kFloating = std::floating_point<Element>;

  Register raw;
  [[no_unique_address]] Overflow overflow{};

  Pack(Register value, Overflow marks) : raw(value), overflow(marks) {}
  /// The same number in every lane. A fraction does not convert to an integer pack.
  template <class Number>
    requires(Integer<Number> || (kFloating && std::floating_point<Number>))
  Pack(Number number) : raw(Ops::splat(static_cast<Element>(number))) {  // NOLINT(google-explicit-constructor)
    if constexpr (!kFloating) overflow.marks = Ops::splat(static_cast<Element>(number) != number ? 1 : 0);
  }

  friend Pack operator+(Pack a, Pack b) {
    const Register sum = Ops::add(a.raw, b.raw);
    if constexpr (kFloating) {
      return {sum, {}};
    } else {
      return {sum, a.overflow | b.overflow | where_negative((a.raw ^ sum) & (b.raw ^ sum))};
    }
  }
  friend Pack operator-(Pack a, Pack b) {
    const Register difference = Ops::subtract(a.raw, b.raw);
    if constexpr (kFloating) {
      return {difference, {}};
    } else {
      return {difference, a.overflow | b.overflow | where_negative((a.raw ^ b.raw) & (a.raw ^ difference))};
    }
  }
  friend Pack operator*(Pack a, Pack b) {
    if constexpr (kFloating) {
      return {a.raw * b.raw, {}};
    } else {
      const Pack product = multiply_integers(a.raw, b.raw);
      return {product.raw, a.overflow | b.overflow | product.overflow};
    }
  }
  friend Pack operator/(Pack a, Pack b)
    requires kFloating
  {
    return {Ops::divide(a.raw, b.raw), {}};
  }
  friend Pack operator-(Pack a) {
    if constexpr (kFloating) {
      return {Ops::negate(a.raw), {}};
    } else {
      return Pack(0) - a;
    }
  }
  Pack& operator+=(Pack other) { return *this = *this + other; }
  Pack& operator-=(Pack other) { return *this = *this - other; }
  Pack& operator*=(Pack other) { return *this = *this * other; }
  Pack& operator/=(Pack other) { return *this = *this / other; }

  // As in C++, every comparison with NaN but != is false.
  friend Condition<Ops> operator==(Pack a, Pack b) { return {a.raw == b.raw, a.overflow | b.overflow}; }
  friend Condition<Ops> operator!=(Pack a, Pack b) { return !(a == b); }
  friend Condition<Ops> operator<(Pack a, Pack b) { return {a.raw < b.raw, a.overflow | b.overflow}; }
  friend Condition<Ops> operator>(Pack a, Pack b) { return b < a; }
  friend Condition<Ops> operator>=(Pack a, Pack b) { return b <= a; }
  friend Condition<Ops> operator<=(Pack a, Pack b) {
    if constexpr (kFloating) {
      return {a.raw <= b.raw, {}};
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

  /// On several lanes the marks are cautious: the row is then done again on one lane, which decides.
  static Pack multiply_integers(Register a, Register b) {
    if constexpr (Ops::kSize == 1) {
      Element product = 0;
      const bool overflowed = __builtin_mul_overflow(a, b, &product);
      return {product, {static_cast<Element>(overflowed)}};
    } else if constexpr (sizeof(Element) == 8) {
      const Register half = Ops::splat(std::int64_t{1} << 31);
      return {Ops::multiply_low_halves(a, b), {((a + half) | (b + half)) & Ops::splat(-(std::int64_t{1} << 32))}};
    } else {
      // A wrapped product is at least 2^32 from the true one, and floats are far closer than that to both.
      using Floats = typename Ops::template With<float>;
      const Register product = a * b;
      const auto distance = Floats::abs(Ops::to_float(a) * Ops::to_float(b) - Ops::to_float(product));
      const auto far = Floats::select(Floats::splat(0x1p30F) < distance, Floats::splat(1), Floats::splat(0));
      return {product, {Floats::bits(far)}};
    }
  }
};

/// A pack of `T`, or of any number if `T` is left out.
template <class V, class T = void>
concept Lanes = kIsInstance<V, Pack> && (std::is_void_v<T> || std::same_as<typename V::Element, T>);

template <class V>
concept FloatLanes = Lanes<V> && V::kFloating;

template <class Ops>
Pack<Ops> if_else(Condition<Ops> condition, std::type_identity_t<Pack<Ops>> yes, std::type_identity_t<Pack<Ops>> no) {
  return {Ops::select(condition.raw, yes.raw, no.raw),
          condition.overflow | lanes::Overflow<Ops>::select(condition.raw, yes.overflow, no.overflow)};
}

/// As std::min and std::max: `a`, unless `b` is strictly beyond it.
template <Lanes V>
V min(V a, std::type_identity_t<V> b) {
  return if_else(b < a, b, a);
}
template <Lanes V>
V max(V a, std::type_identity_t<V> b) {
  return if_else(a < b, b, a);
}

template <Lanes V>
V abs(V x) {
  if constexpr (V::kFloating) {
    return {V::Ops::abs(x.raw), {}};
  } else {
    return if_else(x < 0, -x, x);
  }
}

template <Lanes V>
auto is_nan(V x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

template <FloatLanes V>
V sqrt(V x) {
  return {V::Ops::sqrt(x.raw), {}};
}
template <FloatLanes V>
V floor(V x) {
  return {V::Ops::floor(x.raw), {}};
}
template <FloatLanes V>
V ceil(V x) {
  return {V::Ops::ceil(x.raw), {}};
}

/// One plain number as a pack: `lanefold::Single<double>(1.5)` calls a lane body directly, and `.raw` is its result.
template <class T>
using Single = Pack<lanes::Plain<T>>;

}  // namespace lanefold
