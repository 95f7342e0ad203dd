/// The ISA that this translation unit is compiled for, from the compiler's own macros.
#pragma once

#include <array>
#include <cstddef>

#include <lanefold/isa.hpp>
#include <lanefold/numbers.hpp>

namespace lanefold::lanes {

#if defined(LANEFOLD_PORTABLE)
constexpr Isa kTarget = Isa::Portable;
#elif defined(__AVX512DQ__)
constexpr Isa kTarget = Isa::Avx512;
#elif defined(__AVX2__)
constexpr Isa kTarget = Isa::Avx2;
#elif defined(__SSE4_2__)
constexpr Isa kTarget = Isa::Sse42;
#elif defined(__ARM_NEON)
constexpr Isa kTarget = Isa::Neon;
#else
constexpr Isa kTarget = Isa::Portable;
#endif

constexpr std::size_t kRegisterBytes = kTarget == Isa::Avx512 ? 64 : kTarget == Isa::Avx2 ? 32 : 16;
constexpr bool kHasFusedMultiply = kTarget != Isa::Portable && kTarget != Isa::Sse42;

/// A widening load for which a library has no instruction.
template <class Ops, class From>
auto load_one_by_one(const void* memory, std::size_t index) {
  std::array<typename Ops::Element, Ops::kSize> wide;
  for (std::size_t i = 0; i < wide.size(); ++i) wide[i] = load<From>(memory, index + i);  // NOLINT(bugprone-signed-char-misuse)
  return Ops::load(wide.data(), 0);
}

}  // namespace lanefold::lanes
