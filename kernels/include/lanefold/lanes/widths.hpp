/// All packs of one body have as many lanes, so a wide number may take two registers, and a narrow one a part of one.
#pragma once

#include <cmath>
#include <cstddef>

#include <lanefold/lanes/registers.hpp>

namespace lanefold::lanes {

/// Two registers, or two masks, that go through each operation together.
template <class T>
struct Twins {
  T low;
  T high;

  Twins(T first, T second) : low(first), high(second) {}
  // Written out, since the compiler's own copy goes through memory in pieces narrower than a register.
  Twins(const Twins& other) : low(other.low), high(other.high) {}  // NOLINT(modernize-use-equals-default)
  Twins& operator=(const Twins& other) {                           // NOLINT(modernize-use-equals-default)
    low = other.low;
    high = other.high;
    return *this;
  }
  ~Twins() = default;

#define LANEFOLD_ON_BOTH_TWINS(op) \
  friend auto operator op(const Twins& a, const Twins& b) { return lanes::Twins(a.low op b.low, a.high op b.high); }
  LANEFOLD_ON_BOTH_TWINS(*)
  LANEFOLD_ON_BOTH_TWINS(&)
  LANEFOLD_ON_BOTH_TWINS(|)
  LANEFOLD_ON_BOTH_TWINS(^)
  LANEFOLD_ON_BOTH_TWINS(==)
  LANEFOLD_ON_BOTH_TWINS(<)
  LANEFOLD_ON_BOTH_TWINS(<=)
#undef LANEFOLD_ON_BOTH_TWINS
};
template <class T>
Twins(T, T) -> Twins<T>;

/// An adapter that is twice as wide as `Native`.
///
/// A transcendental is one long chain of dependent steps, longer than the processor can look ahead. Taking each step
/// for two registers in turn also gives it independent work to overlap.
template <class Native>
struct Doubled {
  using Half = Native;
  using Element = typename Half::Element;
  using Register = Twins<typename Half::Register>;
  using Mask = Twins<typename Half::Mask>;
  static constexpr std::size_t kSize = 2 * Half::kSize;
  template <class U>
  using With = typename Half::template With<U, kSize>;

  static Register splat(Element value) { return {Half::splat(value), Half::splat(value)}; }
  static Register load(const void* memory, std::size_t index) {
    return {Half::load(memory, index), Half::load(memory, index + Half::kSize)};
  }
  static void store(void* memory, std::size_t index, const Register& value) {
    Half::store(memory, index, value.low);
    Half::store(memory, index + Half::kSize, value.high);
  }
  static bool any(const Mask& mask) { return Half::any(Half::either(mask.low, mask.high)); }

#define LANEFOLD_ON_BOTH_HALVES(name) \
  static auto name(const auto&... twins) { return Twins(Half::name(twins.low...), Half::name(twins.high...)); }
  LANEFOLD_EXACT_OPERATIONS(LANEFOLD_ON_BOTH_HALVES)
  LANEFOLD_TRANSCENDENTALS(LANEFOLD_ON_BOTH_HALVES)
#undef LANEFOLD_ON_BOTH_HALVES
};

template <template <class> class Library, class T, std::size_t N>
struct Partial;

/// The adapter with `N` lanes of `T`.
template <template <class> class Library, class T, std::size_t N>
using Sized = std::conditional_t<(N * sizeof(T) < kRegisterBytes), Partial<Library, T, N>,
                                 std::conditional_t<(N * sizeof(T) > kRegisterBytes), Doubled<Library<T>>, Library<T>>>;

/// An adapter for less than a register, which xsimd does not have. The compiler's own vectors serve both libraries.
template <template <class> class Library, class T, std::size_t N>
struct Partial {
  using Element = T;
  using Register = Vector<T, N>;
  using Mask = decltype(Register{} == Register{});
  static constexpr std::size_t kSize = N;
  template <class U>
  using With = Sized<Library, U, N>;

  static Register splat(T value) { return value - Register{}; }
  static Register load(const void* memory, std::size_t index) {
    return lanefold::load<Register>(static_cast<const T*>(memory) + index);
  }
  static void store(void* memory, std::size_t index, Register value) {
    lanefold::store(static_cast<T*>(memory) + index, 0, value);
  }

  static Register add(Register a, Register b) { return Register(Wrapping(a) + Wrapping(b)); }
  static Register subtract(Register a, Register b) { return Register(Wrapping(a) - Wrapping(b)); }

  static Register select(Mask mask, Register yes, Register no) { return mask ? yes : no; }
  static Mask both(Mask a, Mask b) { return a & b; }
  static Mask either(Mask a, Mask b) { return a | b; }
  static Mask invert(Mask mask) { return ~mask; }
  static bool any(Mask mask) {
    using Word = UnsignedOfSize<std::min<std::size_t>(sizeof(Mask), 8)>;
    Word all = 0;
    for (const Word word : std::bit_cast<std::array<Word, sizeof(Mask) / sizeof(Word)>>(mask)) all |= word;
    return all != 0;
  }

  static Register negate(Register x) { return -x; }
  static Register divide(Register a, Register b) { return a / b; }
  static Register abs(Register x) { return each(x, std::fabs); }
  static Register sqrt(Register x) { return each(x, std::sqrt); }
  static Register floor(Register x) { return each(x, std::floor); }
  static Register ceil(Register x) { return each(x, std::ceil); }
  static Register trunc(Register x) { return each(x, std::trunc); }
  static auto bits(Register x) { return Vector<BitsOf<T>, N>(x); }

 private:
  using Wrapping = Vector<std::conditional_t<std::floating_point<T>, T, UnsignedOfSize<sizeof(T)>>, N>;

  [[gnu::always_inline]] static Register each(Register x, float (*function)(float)) {
    for (std::size_t lane = 0; lane < N; ++lane) x[lane] = function(x[lane]);
    return x;
  }
};

}  // namespace lanefold::lanes
