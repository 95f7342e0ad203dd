#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace lanefold {

static_assert(std::endian::native == std::endian::little, "bitmaps and keys are read a word at a time");

/// Rows that a kernel gets per call: enough to hide the call, few enough that its columns stay in the L1 cache.
inline constexpr std::size_t kBlockRows = 1024;

/// One bit for each row of a block. Where a pointer to such bits is taken, null means that all are set.
using RowBits = std::array<std::uint64_t, kBlockRows / 64>;

inline std::size_t words_for(std::size_t rows) { return (rows + 63) / 64; }

inline bool has_row(const std::uint64_t* bits, std::size_t row) {
  return bits == nullptr || ((bits[row / 64] >> (row % 64)) & 1) != 0;
}

inline bool arrow_bit(const void* bitmap, std::size_t index) {
  return ((static_cast<const std::uint8_t*>(bitmap)[index / 8] >> (index % 8)) & 1) != 0;
}

/// Word `word` of `bits`, with the rows from `rows` on cleared.
inline std::uint64_t word_of(const std::uint64_t* bits, std::size_t word, std::size_t rows) {
  const std::size_t left = rows - word * 64;
  const std::uint64_t inside = left >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << left) - 1;
  return bits == nullptr ? inside : bits[word] & inside;
}

template <class Visit>
[[gnu::always_inline]] inline void for_each_row(const std::uint64_t* bits, std::size_t rows, Visit&& visit) {
  for (std::size_t word = 0; word < words_for(rows); ++word) {
    for (std::uint64_t left = word_of(bits, word, rows); left != 0; left &= left - 1) {
      visit(word * 64 + static_cast<std::size_t>(std::countr_zero(left)));
    }
  }
}

/// Writes `base` plus the number of each row that is set, and returns how many are. `out` needs room for a whole
/// block, or else for 16 more than that.
std::size_t list_rows(const std::uint64_t* bits, std::size_t rows, std::uint32_t* out, std::uint32_t base = 0);
/// The same for a block of bytes that are 0 or 1. A loop that waits for memory should mark rows and not list them,
/// since a store whose place depends on an earlier row holds up all that follow.
std::size_t list_marked(const std::array<std::uint8_t, kBlockRows>& marks, std::size_t rows, std::uint32_t* out);
std::size_t count_rows(const std::uint64_t* bits, std::size_t rows);
/// The rows that are not set.
RowBits complement(const std::uint64_t* bits, std::size_t rows);

bool all_rows(const std::uint64_t* bits, std::size_t rows);
bool any_row(const std::uint64_t* bits, std::size_t rows);

/// The rows in both. Writes to `scratch`, which may hold either, only when neither is null.
const std::uint64_t* intersect(const std::uint64_t* a, const std::uint64_t* b, std::size_t rows, RowBits& scratch);

/// Copies bits from any offset of an Arrow bitmap, reading no byte past the last one needed.
void copy_bits(const void* bitmap, std::size_t offset, std::size_t rows, std::uint64_t* out);

/// Between bits and the low bits of bytes. The bytes must have room up to the next multiple of 8.
void pack_bits(const void* bytes, std::size_t rows, std::uint64_t* out);
void unpack_bits(const std::uint64_t* bits, std::size_t rows, void* bytes);

}  // namespace lanefold
