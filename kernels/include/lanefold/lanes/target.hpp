/// The ISA that this translation unit is compiled for, from the compiler's own macros.
#pragma once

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

}  // namespace lanefold::lanes
