/// Eight bytes of text at a time.
#pragma once

#include <lanefold/bits.hpp>
#include <lanefold/memory.hpp>

namespace lanefold::builtins {

inline constexpr std::uint64_t kEachByte = 0x0101010101010101;

/// The top bit of each byte that is zero.
inline std::uint64_t zero_bytes(std::uint64_t word) {
  constexpr std::uint64_t kLowBits = 0x7F * kEachByte;
  return ~(((word & kLowBits) + kLowBits) | word | kLowBits);
}

/// One to eight bytes, with zeros after them.
inline std::uint64_t short_word(const char* bytes, std::size_t size) {
  if (size >= 4)
    return load<std::uint32_t>(bytes) | std::uint64_t{load<std::uint32_t>(bytes + size - 4)} << 8 * (size - 4);
  const auto byte = [&](std::size_t at) { return std::uint64_t{load<std::uint8_t>(bytes + at)} << 8 * at; };
  return byte(0) | byte(size / 2) | byte(size - 1);
}

}  // namespace lanefold::builtins
