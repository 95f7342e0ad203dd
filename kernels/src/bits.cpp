#include <lanefold/bits.hpp>

#include <algorithm>
#include <cstring>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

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

/// For each byte, the places of the bits that are set, and then their number.
struct SetBits {
  std::array<std::array<std::uint32_t, 8>, 256> places{};
  std::array<std::uint8_t, 256> counts{};
};
constexpr auto kSetBits = [] {
  SetBits table;
  for (std::uint32_t bits = 0; bits < 256; ++bits) {
    for (std::uint32_t left = bits; left != 0; left &= left - 1)
      table.places[bits][table.counts[bits]++] = static_cast<std::uint32_t>(std::countr_zero(left));
  }
  return table;
}();

}  // namespace

std::size_t list_rows(const std::uint64_t* bits, std::size_t rows, std::uint32_t* out, std::uint32_t base) {
  std::size_t count = 0;
  using Four = std::uint32_t __attribute__((vector_size(16)));
  for (std::size_t word = 0; word < words_for(rows); ++word, base += 64) {
    std::uint64_t left = word_of(bits, word, rows);
    if (left == 0) continue;
    Four first = Four{} + base;
#pragma GCC unroll 8
    for (int byte = 0; byte < 8; ++byte, left >>= 8, first += 8) {
      const std::uint32_t* const places = kSetBits.places[left & 0xFF].data();
      store(out + count, 0, load<Four>(places, 0) + first);
      store(out + count, 1, load<Four>(places, 1) + first);
      count += kSetBits.counts[left & 0xFF];
    }
  }
  return count;
}

std::size_t list_marked(const std::array<std::uint8_t, kBlockRows>& marks, std::size_t rows, std::uint32_t* out) {
  RowBits bits{};
  pack_bits(marks.data(), rows, bits.data());
  return list_rows(bits.data(), rows, out);
}

std::size_t count_rows(const std::uint64_t* bits, std::size_t rows) {
  std::size_t count = 0;
  for (std::size_t word = 0; word < words_for(rows); ++word)
    count += static_cast<std::size_t>(std::popcount(word_of(bits, word, rows)));
  return count;
}

RowBits complement(const std::uint64_t* bits, std::size_t rows) {
  RowBits others{};
  for (std::size_t word = 0; bits != nullptr && word < words_for(rows); ++word) others[word] = ~bits[word];
  return others;
}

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
  std::size_t i = 0;
#if defined(__SSE2__)
  for (; i + 2 <= rows / 8; i += 2)
    store(out, i / 2,
          static_cast<std::uint16_t>(
              _mm_movemask_epi8(_mm_slli_epi64(_mm_loadu_si128(static_cast<const __m128i*>(bytes) + i / 2), 7))));
#endif
  for (; i < (rows + 7) / 8; ++i) {
    store(out, i, static_cast<std::uint8_t>(((load<std::uint64_t>(bytes, i) & kLowBitOfEachByte) * kGather) >> 56));
  }
}

void unpack_bits(const std::uint64_t* bits, std::size_t rows, void* bytes) {
  for (std::size_t i = 0; i < (rows + 7) / 8; ++i) store(bytes, i, kBytesOfBits[load<std::uint8_t>(bits, i)]);
}

}  // namespace lanefold
