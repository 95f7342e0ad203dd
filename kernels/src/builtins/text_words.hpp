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

/// As std::popcount, which is a library call where the ISA is not known.
inline std::uint32_t count_bits(std::uint64_t word) {
  word -= word >> 1 & 0x55 * kEachByte;
  word = (word & 0x33 * kEachByte) + (word >> 2 & 0x33 * kEachByte);
  return static_cast<std::uint32_t>(((word + (word >> 4)) & 0x0F * kEachByte) * kEachByte >> 56);
}

/// One to eight bytes, with zeros after them.
inline std::uint64_t short_word(const char* bytes, std::size_t size) {
  if (size >= 4)
    return load<std::uint32_t>(bytes) | std::uint64_t{load<std::uint32_t>(bytes + size - 4)} << 8 * (size - 4);
  const auto byte = [&](std::size_t at) { return std::uint64_t{load<std::uint8_t>(bytes + at)} << 8 * at; };
  return byte(0) | byte(size / 2) | byte(size - 1);
}

/// The number that the first one to eight bytes of a word spell, or -1 if they are not all digits.
inline std::int64_t few_digits(std::uint64_t word, std::size_t size) {
  word = (word ^ '0' * kEachByte) << 8 * (8 - size);  // The shift puts zeros before the number.
  if (((word | (word + 0x76 * kEachByte)) & 0x80 * kEachByte) != 0) return -1;
  word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
  word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
  return static_cast<std::uint32_t>(word * 10000 + (word >> 32));
}

}  // namespace lanefold::builtins
