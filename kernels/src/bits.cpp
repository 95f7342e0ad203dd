#include <lanefold/bits.hpp>

#include <algorithm>
#include <cstring>

#include <lanefold/numbers.hpp>
#include <lanefold/overload.hpp>
#include <lanefold/row_loops.hpp>

LANEFOLD_DECLARE_ISA_ENTRIES(lanefold::RowLoops, lanefold_rows);

namespace lanefold {

const RowLoops& row_loops(Isa isa) { return code_for<RowLoops>(isa, LANEFOLD_ISA_ENTRIES(lanefold_rows)); }

const RowLoops& row_loops() {
  static const RowLoops& loops = row_loops(default_isa());
  return loops;
}

const RowLoops& narrow_row_loops() {
  static const RowLoops& loops = row_loops(default_isa() == Isa::Avx512 ? Isa::Avx2 : default_isa());
  return loops;
}

std::size_t list_rows(const std::uint64_t* bits, std::size_t rows, std::uint32_t* out, std::uint32_t base) {
  return row_loops().list_rows(bits, rows, out, base);
}

std::size_t list_marked(const std::array<std::uint8_t, kBlockRows>& marks, std::size_t rows, std::uint32_t* out) {
  RowBits bits{};
  pack_bits(marks.data(), rows, bits.data());
  return list_rows(bits.data(), rows, out);
}

std::size_t count_rows(const std::uint64_t* bits, std::size_t rows) { return row_loops().count_rows(bits, rows); }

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
  if (shift == 0 && rows == kBlockRows) return static_cast<void>(std::memcpy(out, bytes, sizeof(RowBits)));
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

void pack_bits(const void* bytes, std::size_t rows, std::uint64_t* out) { row_loops().pack_bits(bytes, rows, out); }

void unpack_bits(const std::uint64_t* bits, std::size_t rows, void* bytes) {
  row_loops().unpack_bits(bits, rows, bytes);
}

}  // namespace lanefold
