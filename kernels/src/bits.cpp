#include <lanefold/bits.hpp>

#include <algorithm>
#include <cstring>

#include <lanefold/numbers.hpp>

namespace lanefold {
namespace {

constexpr std::uint64_t kLowBitOfEachByte = 0x0101010101010101;

constexpr auto kBytesOfBits = [] {
  std::array<std::uint64_t, 256> table{};
  for (std::uint64_t bits = 0; bits < table.size(); ++bits) {
    for (unsigned bit = 0; bit < 8; ++bit) table[bits] |= ((bits >> bit) & 1) << (8 * bit);
  }
  return table;
}();

}  // namespace

bool all_rows(const std::uint64_t* bits, std::size_t rows) {
  for (std::size_t word = 0; bits != nullptr && word < words_for(rows); ++word) {
    if (word_of(bits, word, rows) != word_of(nullptr, word, rows)) return false;
  }
  return true;
}

bool any_row(const std::uint64_t* bits, std::size_t rows) {
  for (std::size_t word = 0; word < words_for(rows); ++word) {
    if (word_of(bits, word, rows) != 0) return true;
  }
  return false;
}

const std::uint64_t* intersect(const std::uint64_t* a, const std::uint64_t* b, std::size_t rows, RowBits& scratch) {
  if (a == nullptr || b == nullptr) return a == nullptr ? b : a;
  for (std::size_t word = 0; word < words_for(rows); ++word) scratch[word] = a[word] & b[word];
  return scratch.data();
}

void copy_bits(const void* bitmap, std::size_t offset, std::size_t rows, std::uint64_t* out) {
  const auto* bytes = static_cast<const std::uint8_t*>(bitmap) + offset / 8;
  const std::size_t shift = offset % 8;
  const std::size_t size = (shift + rows + 7) / 8;
  for (std::size_t word = 0; word < words_for(rows); ++word) {
    UInt128 window = 0;
    if (const std::size_t left = size - word * 8; left >= sizeof(window)) {
      window = load<UInt128>(bytes + word * 8);
    } else {
      std::memcpy(&window, bytes + word * 8, left);
    }
    out[word] = static_cast<std::uint64_t>(window >> shift);
  }
}

void pack_bits(const void* bytes, std::size_t rows, std::uint64_t* out) {
  // The multiplication moves the low bit of byte i to bit 56 + i.
  constexpr std::uint64_t kGather = 0x0102040810204080;
  for (std::size_t i = 0; i < (rows + 7) / 8; ++i) {
    store(out, i, static_cast<std::uint8_t>(((load<std::uint64_t>(bytes, i) & kLowBitOfEachByte) * kGather) >> 56));
  }
}

void unpack_bits(const std::uint64_t* bits, std::size_t rows, void* bytes) {
  for (std::size_t i = 0; i < (rows + 7) / 8; ++i) store(bytes, i, kBytesOfBits[load<std::uint8_t>(bits, i)]);
}

}  // namespace lanefold
