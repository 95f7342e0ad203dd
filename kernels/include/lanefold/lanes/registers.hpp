/// What is done to the registers of every adapter in one way, through the compiler's own vectors.
#pragma once

#include <algorithm>
#include <cstring>
#include <utility>

#include <lanefold/lanes/target.hpp>

// What an adapter does to registers, apart from loading, storing and their own operators.
// clang-format off
#define LANEFOLD_EXACT_OPERATIONS(X)                                                                   \
  X(add) X(subtract) X(multiply_low_halves) X(select) X(both) X(either) X(invert) X(negate) X(abs)     \
  X(divide) X(sqrt) X(floor) X(ceil) X(trunc) X(fused_subtract) X(bits)
#define LANEFOLD_TRANSCENDENTALS(X) \
  X(sin) X(cos) X(asin) X(acos) X(atan) X(exp) X(log) X(expm1) X(log1p) X(tanh)
// clang-format on

namespace lanefold::lanes {

template <class T, std::size_t N>
struct VectorOf {
  typedef T Type __attribute__((vector_size(N * sizeof(T))));  // NOLINT(modernize-use-using): an alias would lose it
};
template <class T, std::size_t N>
using Vector = typename VectorOf<T, N>::Type;

template <class Ops>
concept IsTraced = requires { Ops::kTraces; };
template <class Ops>
concept IsDoubled = requires { typename Ops::Half; };

/// The adapter for integers of the same size.
template <class Ops>
struct IntsFor {
  using Type = Ops;
};
template <class Ops>
  requires std::floating_point<typename Ops::Element>
struct IntsFor<Ops> {
  using Type = typename Ops::template With<BitsOf<typename Ops::Element>>;
};
template <class Ops>
using IntsOf = typename IntsFor<Ops>::Type;

template <class To, class From>
To same_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(static_cast<void*>(&to), &from, sizeof(To));
  return to;
}

/// Calls `operation` on the registers' bits as `As`: on plain numbers for one lane, and otherwise on vectors.
template <class Ops, class As = UnsignedOfSize<sizeof(typename Ops::Element)>, class Operation, class... Registers>
typename Ops::Register on_bits(Operation operation, const Registers&... registers) {
  using Register = typename Ops::Register;
  if constexpr (IsTraced<Ops>) {
    return Register::of(registers...);
  } else if constexpr (IsDoubled<Ops>) {
    return {on_bits<typename Ops::Half, As>(operation, registers.low...),
            on_bits<typename Ops::Half, As>(operation, registers.high...)};
  } else if constexpr (Ops::kSize == 1) {
    // Left to itself, a short unsigned number would become a signed one.
    using Wide = std::conditional_t<std::is_unsigned_v<As> && sizeof(As) < sizeof(unsigned), unsigned, As>;
    return std::bit_cast<Register>(static_cast<As>(operation(Wide{std::bit_cast<As>(registers)}...)));
  } else {
    return same_bits<Register>(operation(same_bits<Vector<As, Ops::kSize>>(registers)...));
  }
}

/// All bits set in the lanes of the mask, and none in the others.
template <class Ops>
typename IntsOf<Ops>::Register mask_as_bits(const typename Ops::Mask& mask) {
  using T = typename Ops::Element;
  if constexpr (std::floating_point<T>) {
    return Ops::bits(Ops::select(mask, Ops::splat(std::bit_cast<T>(BitsOf<T>{-1})), Ops::splat(0)));
  } else {
    return Ops::select(mask, Ops::splat(-1), Ops::splat(0));
  }
}

template <class To, class From, std::size_t N>
Vector<To, N> convert_vector(Vector<From, N> x) {
  using Words = Vector<std::uint64_t, N>;
  using Doubles = Vector<double, N>;
  constexpr bool kLacksLongs = kTarget == Isa::Sse42 || kTarget == Isa::Avx2;
  constexpr bool kHasInt32 = std::is_same_v<From, std::int32_t> || std::is_same_v<To, std::int32_t>;
  if constexpr ((sizeof(From) < 4) != (sizeof(To) < 4) && !kHasInt32) {
    return convert_vector<To, std::int32_t, N>(convert_vector<std::int32_t, From, N>(x));
  } else if constexpr (kLacksLongs && std::is_same_v<From, std::int64_t> && std::is_same_v<To, double>) {
    // Each half becomes the low bits of a double of its own, and only their sum is rounded.
    const Words biased = Words(x) ^ std::uint64_t{1} << 63;
    const auto high = Doubles(biased >> 32 | std::bit_cast<std::uint64_t>(0x1p84));
    const auto low = Doubles((biased & 0xFFFFFFFF) | std::bit_cast<std::uint64_t>(0x1p52));
    return (high - (0x1p84 + 0x1p63 + 0x1p52)) + low;
  } else if constexpr (kLacksLongs && std::floating_point<From> && std::is_same_v<To, std::int64_t>) {
    constexpr double kRounder = 0x1.8p52;
    const Doubles whole = __builtin_convertvector(x, Doubles);
    const Doubles high = whole * 0x1p-32 + kRounder;
    const Doubles low = (whole - (high - kRounder) * 0x1p32) + kRounder;
    return Vector<To, N>((Words(high) << 32) + (Words(low) - std::bit_cast<std::uint64_t>(kRounder)));
  } else {
    return __builtin_convertvector(x, Vector<To, N>);
  }
}

/// Between adapters with as many lanes. An integer is cut to fit. A float that becomes one must be whole, and fit.
template <class To, class From>
typename To::Register convert(const typename From::Register& x) {
  using Source = typename From::Element;
  using Target = typename To::Element;
  constexpr std::size_t kHalf = To::kSize / 2;
  if constexpr (std::is_same_v<To, From>) {
    return x;
  } else if constexpr (IsTraced<To>) {
    return To::Register::of(x);
  } else if constexpr (To::kSize == 1) {
    return static_cast<Target>(x);  // NOLINT(bugprone-signed-char-misuse): it is a number
  } else if constexpr (IsDoubled<To> && IsDoubled<From>) {
    return {convert<typename To::Half, typename From::Half>(x.low),
            convert<typename To::Half, typename From::Half>(x.high)};
  } else if constexpr (IsDoubled<To> && sizeof(Source) < 4) {
    using Middle = typename From::template With<std::int32_t>;
    return convert<To, Middle>(convert<Middle, From>(x));
  } else if constexpr (IsDoubled<From> && sizeof(Target) < 4) {
    using Middle = typename From::template With<std::int32_t>;
    return convert<To, Middle>(convert<Middle, From>(x));
  } else if constexpr (IsDoubled<To>) {
    return [whole = same_bits<Vector<Source, To::kSize>>(x)]<std::size_t... Lane>(std::index_sequence<Lane...>) {
      using Half = typename To::Half::Register;
      return typename To::Register(
          same_bits<Half>(convert_vector<Target, Source, kHalf>(__builtin_shufflevector(whole, whole, Lane...))),
          same_bits<Half>(
              convert_vector<Target, Source, kHalf>(__builtin_shufflevector(whole, whole, (kHalf + Lane)...))));
    }(std::make_index_sequence<kHalf>());
  } else if constexpr (IsDoubled<From>) {
    const auto low = convert_vector<Target, Source, kHalf>(same_bits<Vector<Source, kHalf>>(x.low));
    const auto high = convert_vector<Target, Source, kHalf>(same_bits<Vector<Source, kHalf>>(x.high));
    return [&]<std::size_t... Lane>(std::index_sequence<Lane...>) {
      return same_bits<typename To::Register>(__builtin_shufflevector(low, high, Lane...));
    }(std::make_index_sequence<To::kSize>());
  } else {
    return same_bits<typename To::Register>(
        convert_vector<Target, Source, To::kSize>(same_bits<Vector<Source, To::kSize>>(x)));
  }
}

template <class To, class From>
typename To::Mask convert_mask(const typename From::Mask& mask) {
  if constexpr (std::is_same_v<To, From> || To::kSize == 1) {
    return mask;
  } else if constexpr (std::floating_point<typename To::Element>) {
    // With all its bits set, a float is a NaN.
    const auto bits = convert<IntsOf<To>, IntsOf<From>>(mask_as_bits<From>(mask));
    const auto floats = on_bits<To>([](auto same) { return same; }, bits);
    return To::invert(floats == To::splat(0));
  } else {
    return convert<To, IntsOf<From>>(mask_as_bits<From>(mask)) < To::splat(0);
  }
}

}  // namespace lanefold::lanes
