#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <tuple>
#include <type_traits>

#include <lanefold/error.hpp>

namespace lanefold {

/// The unscaled value of a DECIMAL, in Arrow's layout.
__extension__ using Int128 = __int128;
__extension__ using UInt128 = unsigned __int128;

/// A number that fits a register. Some compilers and dialects call Int128 arithmetic too.
template <class T>
concept MachineNumber = std::is_arithmetic_v<T> && !std::same_as<T, Int128>;

template <class T>
concept Integer = std::signed_integral<T> || std::same_as<T, Int128>;

template <std::size_t Bytes>
using UnsignedOfSize =
    std::tuple_element_t<std::countr_zero(Bytes),
                         std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, UInt128>>;

inline constexpr int kMaxDecimalDigits = 38;
inline constexpr std::int64_t kSecondsPerDay = 86400;

inline constexpr auto kPowersOfTen = [] {
  std::array<Int128, kMaxDecimalDigits + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

/// `value` as a `To`, or an overflow error.
template <Integer To, Integer From>
To narrow(From value) {
  if (static_cast<To>(value) != value) fail("overflow: the result does not fit its type");
  return static_cast<To>(value);
}

/// Rounds down, so that times before 1970 are ordinary times. `divisor` is positive.
inline std::int64_t floor_divide(std::int64_t value, std::int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

/// One bit pattern for every NaN.
template <std::floating_point T>
T canonical_nan(T value) {
  return value == value ? value : std::numeric_limits<T>::quiet_NaN();  // NOLINT(misc-redundant-expression)
}

template <std::floating_point T>
using BitsOf = std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>;

/// Reverses the order of negative bit patterns. It is its own inverse.
template <std::signed_integral Bits>
Bits flip_negative(Bits bits) {
  return bits ^ ((bits >> std::numeric_limits<Bits>::digits) & std::numeric_limits<Bits>::max());
}

/// An integer that orders as the float does, with -0.0 below 0.0 and NaN above all.
template <std::floating_point T>
BitsOf<T> ordered_bits(T value) {
  return flip_negative(std::bit_cast<BitsOf<T>>(canonical_nan(value)));
}

/// Element `index` of a buffer that need not be aligned: Arrow promises decimals only 8 of their 16 bytes.
template <class T>
[[gnu::always_inline]] inline T load(const void* buffer, std::size_t index = 0) {
  T value;
  std::memcpy(&value, static_cast<const char*>(buffer) + index * sizeof(T), sizeof(T));
  return value;
}

template <class T>
[[gnu::always_inline]] inline void store(void* buffer, std::size_t index, const T& value) {
  std::memcpy(static_cast<char*>(buffer) + index * sizeof(T), &value, sizeof(T));
}

template <class T, template <class...> class Template>
inline constexpr bool kIsInstance = false;
template <template <class...> class Template, class... Ts>
inline constexpr bool kIsInstance<Template<Ts...>, Template> = true;

}  // namespace lanefold
