#pragma once

#include <xsimd/xsimd.hpp>

#include <lanefold/lanes/math.hpp>
#include <lanefold/lanes/widths.hpp>

namespace lanefold::lanes {

/// xsimd's batches under the vocabulary that Plain describes.
template <class T>
struct Xsimd {
#if defined(__AVX512DQ__)
  using Arch = xsimd::avx512dq;  // xsimd 8.1's avx512bw does not compile without optimization.
#else
  using Arch = xsimd::default_arch;
#endif
  using Element = T;
  using Register = xsimd::batch<T, Arch>;
  using Mask = xsimd::batch_bool<T, Arch>;
  static constexpr std::size_t kSize = Register::size;
  template <class U, std::size_t Lanes = kSize>
  using With = Sized<lanes::Xsimd, U, Lanes>;
  static_assert(kSize * sizeof(T) == kRegisterBytes);

  static Register splat(T value) { return Register(value); }
  static Register load(const void* memory, std::size_t index) {
    return Register::load_unaligned(static_cast<const T*>(memory) + index);
  }
  static void store(void* memory, std::size_t index, Register value) {
    value.store_unaligned(static_cast<T*>(memory) + index);
  }

  static Register add(Register a, Register b) { return a + b; }
  static Register subtract(Register a, Register b) { return a - b; }
  /// xsimd has no widening multiplication.
  static Register multiply_low_halves(Register a, Register b) {
#if defined(__AVX512DQ__)
    return _mm512_mul_epi32(a, b);
#elif defined(__AVX2__)
    return _mm256_mul_epi32(a, b);
#elif defined(__SSE4_2__)
    return _mm_mul_epi32(a, b);
#else
    return vmull_s32(vmovn_s64(a), vmovn_s64(b));
#endif
  }

  static Register select(Mask mask, Register yes, Register no) { return xsimd::select(mask, yes, no); }
  static Mask both(Mask a, Mask b) { return a & b; }
  static Mask either(Mask a, Mask b) { return a | b; }
  static Mask invert(Mask mask) { return ~mask; }
  static bool any(Mask mask) { return xsimd::any(mask); }

  static Register negate(Register x) { return x ^ splat(-0.0); }
  static Register abs(Register x) { return xsimd::abs(x); }
  // On NEON xsimd only estimates the quotient and the root of a float.
  static Register divide(Register a, Register b) {
#if defined(__aarch64__)
    if constexpr (std::is_same_v<T, float>) return vdivq_f32(a, b);
#endif
    return a / b;
  }
  static Register sqrt(Register x) {
#if defined(__aarch64__)
    if constexpr (std::is_same_v<T, float>) return vsqrtq_f32(x);
#endif
    return xsimd::sqrt(x);
  }
  // On NEON xsimd's rounding loses the sign of a zero.
  static Register floor(Register x) { return xsimd::floor(x) | (x & splat(-0.0)); }
  static Register ceil(Register x) { return xsimd::ceil(x) | (x & splat(-0.0)); }
  static Register trunc(Register x) { return xsimd::trunc(x) | (x & splat(-0.0)); }
  /// xsimd's `fms` rounds twice wherever xsimd has no kernel for it, as on AVX-512, and does not say so.
  static Register fused_subtract([[maybe_unused]] Register a, [[maybe_unused]] Register b, [[maybe_unused]] Register c)
    requires(kHasFusedMultiply && std::is_same_v<T, double>)
  {
#if defined(__AVX512DQ__)
    return _mm512_fmsub_pd(a, b, c);
#elif defined(__AVX2__)
    return _mm256_fmsub_pd(a, b, c);
#elif defined(__aarch64__)
    return vfmaq_f64(vnegq_f64(c), a, b);
#else
    __builtin_unreachable();
#endif
  }
  // The signature of xsimd's own cast differs between versions.
  static auto bits(Register x) { return same_bits<xsimd::batch<BitsOf<T>, Arch>>(x); }

  static Register sin(Register x) { return wave(x, 0); }
  static Register cos(Register x) { return wave(x, 1); }
  static Register asin(Register x) { return xsimd::asin(x); }
  static Register acos(Register x) { return xsimd::acos(x); }
  static Register atan(Register x) { return xsimd::atan(x); }
  // xsimd converts the exponent to an integer, which is undefined for a huge one.
  static Register exp(Register x) { return xsimd::exp(xsimd::select(abs(x) < splat(700), x, splat(0))); }
  static Register log(Register x) { return xsimd::log(x); }
  static Register expm1(Register x) { return xsimd::expm1(x); }
  static Register log1p(Register x) { return xsimd::log1p(x); }
  static Register tanh(Register x) { return xsimd::tanh(x); }

 private:
  /// sin(x + shift * pi/2), or NaN where it cannot tell. xsimd picks its way of reducing angles by the largest lane,
  /// which would tie a row's result to its neighbours, so it is given only angles that need no reducing.
  [[gnu::always_inline]] static Register wave(Register x, double shift) {
    using V = Pack<Xsimd>;
    const QuarterTurns<V> reduced(V(x, {}));
    const auto small = lanefold::abs(reduced.rest) <= std::numbers::pi / 4;
    const auto [sine, cosine] = xsimd::sincos(if_else(small, reduced.rest, 0.0).raw);
    const V magnitude = if_else(reduced.has_bit(1, shift), V(cosine, {}), V(sine, {}));
    const V result = if_else(reduced.has_bit(2, shift), -magnitude, magnitude);
    return if_else(small, result, std::numeric_limits<double>::quiet_NaN()).raw;
  }
};

}  // namespace lanefold::lanes
