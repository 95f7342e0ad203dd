#pragma once

#include <hwy/highway.h>
// Needs the header above.
#include <hwy/contrib/math/math-inl.h>

#include <lanefold/lanes/widths.hpp>

namespace lanefold::lanes {

namespace hn = hwy::HWY_NAMESPACE;

// Without the right flags Highway silently falls back to a narrower target.
static_assert(HWY_MAX_BYTES == kRegisterBytes && (kTarget != Isa::Sse42 || HWY_TARGET == HWY_SSE4));

/// Highway's vectors under the vocabulary that Plain describes.
template <class T>
struct Highway {
  using Tag = hn::ScalableTag<T>;
  using Element = T;
  using Register = hn::Vec<Tag>;
  using Mask = hn::Mask<Tag>;
  static constexpr std::size_t kSize = kRegisterBytes / sizeof(T);
  template <class U, std::size_t Lanes = kSize>
  using With = Sized<lanes::Highway, U, Lanes>;

  static Register splat(T value) { return hn::Set(Tag(), value); }
  static Register load(const void* memory, std::size_t index) {
    return hn::LoadU(Tag(), static_cast<const T*>(memory) + index);
  }
  static void store(void* memory, std::size_t index, Register value) {
    hn::StoreU(value, Tag(), static_cast<T*>(memory) + index);
  }

  static Register add(Register a, Register b) { return a + b; }
  static Register subtract(Register a, Register b) { return a - b; }
  static Register multiply_low_halves(Register a, Register b) {
    const hn::Repartition<std::int32_t, Tag> halves;
    return hn::MulEven(hn::BitCast(halves, a), hn::BitCast(halves, b));
  }

  static Register select(Mask mask, Register yes, Register no) { return hn::IfThenElse(mask, yes, no); }
  static Mask both(Mask a, Mask b) { return hn::And(a, b); }
  static Mask either(Mask a, Mask b) { return hn::Or(a, b); }
  static Mask invert(Mask mask) { return hn::Not(mask); }
  static bool any(Mask mask) { return !hn::AllFalse(Tag(), mask); }

  static Register negate(Register x) { return hn::Neg(x); }
  static Register abs(Register x) { return hn::Abs(x); }
  static Register divide(Register a, Register b) { return a / b; }
  static Register sqrt(Register x) { return hn::Sqrt(x); }
  static Register floor(Register x) { return hn::Floor(x); }
  static Register ceil(Register x) { return hn::Ceil(x); }
  static Register trunc(Register x) { return hn::Trunc(x); }
  static Register fused_subtract(Register a, Register b, Register c) { return hn::MulSub(a, b, c); }
  static auto bits(Register x) { return hn::BitCast(hn::RebindToSigned<Tag>(), x); }

  static Register sin(Register x) { return hn::Sin(Tag(), x); }
  static Register cos(Register x) { return hn::Cos(Tag(), x); }
  static Register asin(Register x) { return hn::Asin(Tag(), x); }
  static Register acos(Register x) { return hn::Acos(Tag(), x); }
  static Register atan(Register x) { return hn::Atan(Tag(), x); }
  static Register exp(Register x) { return hn::Exp(Tag(), x); }
  static Register log(Register x) { return hn::Log(Tag(), x); }
  static Register expm1(Register x) { return hn::Expm1(Tag(), x); }
  static Register log1p(Register x) { return hn::Log1p(Tag(), x); }
  static Register tanh(Register x) { return hn::Tanh(Tag(), x); }
};

}  // namespace lanefold::lanes
