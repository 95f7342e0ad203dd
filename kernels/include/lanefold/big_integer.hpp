/// Boost's integers, for the rare paths that pass 128 bits. Slow to compile: keep it out of other headers.
#pragma once

#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wstringop-overread"  // It misfires where Boost copies limbs.
#endif
#include <boost/multiprecision/cpp_int.hpp>
#pragma GCC diagnostic pop

#include <lanefold/decimal.hpp>

namespace lanefold {

/// Unbounded, and without an allocation up to 512 bits.
using BigInteger =
    boost::multiprecision::number<boost::multiprecision::cpp_int_backend<
                                      512, 0, boost::multiprecision::signed_magnitude, boost::multiprecision::unchecked,
                                      std::allocator<boost::multiprecision::limb_type>>,
                                  boost::multiprecision::et_off>;

BigInteger to_big(Int128 value);
/// Or an overflow error.
Int128 to_int128(const BigInteger& value);
BigInteger big_power_of_ten(int exponent);

template <class T>
T divide_rounded(const T& dividend, const T& divisor, Rounding rounding) {
  if (divisor == 0) fail("division by zero");
  T quotient = dividend / divisor;
  const T remainder = dividend - quotient * divisor;
  if (remainder == 0 || rounding == Rounding::TowardZero) return quotient;
  const bool negative = (dividend < 0) != (divisor < 0);
  const T left = remainder < 0 ? T(-remainder) : remainder;
  const T whole = divisor < 0 ? T(-divisor) : divisor;
  const bool away =
      rounding == Rounding::HalfAwayFromZero ? left >= whole - left : negative == (rounding == Rounding::Down);
  return away ? T(quotient + (negative ? -1 : 1)) : quotient;
}

}  // namespace lanefold
