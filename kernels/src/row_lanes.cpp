/// The loops of row_loops.hpp, compiled for each ISA.
#include <algorithm>

#include <lanefold/bits.hpp>
#include <lanefold/datum.hpp>
#include <lanefold/isa_entry.hpp>
#include <lanefold/row_loops.hpp>

#if !defined(LANEFOLD_PORTABLE)
#include <hwy/highway.h>
#endif

namespace lanefold {
namespace {

#if !defined(LANEFOLD_PORTABLE)
namespace hn = hwy::HWY_NAMESPACE;
using Bytes = hn::ScalableTag<std::uint8_t>;
#endif

constexpr std::uint64_t kLowBitOfEachByte = 0x0101010101010101;

void pack(const void* bytes, std::size_t rows, std::uint64_t* out) {
  // The multiplication moves the low bit of byte i to bit 56 + i.
  constexpr std::uint64_t kGather = 0x0102040810204080;
  std::size_t row = 0;
#if !defined(LANEFOLD_PORTABLE)
  for (; row + lanes::kRegisterBytes <= rows; row += lanes::kRegisterBytes) {
    const auto marks = hn::LoadU(Bytes(), static_cast<const std::uint8_t*>(bytes) + row);
    hn::StoreMaskBits(Bytes(), hn::TestBit(marks, hn::Set(Bytes(), 1)), reinterpret_cast<std::uint8_t*>(out) + row / 8);
  }
#endif
  for (std::size_t i = row / 8; i < (rows + 7) / 8; ++i)
    store(out, i, static_cast<std::uint8_t>(((load<std::uint64_t>(bytes, i) & kLowBitOfEachByte) * kGather) >> 56));
}

void unpack(const std::uint64_t* bits, std::size_t rows, void* bytes) {
  constexpr std::uint64_t kOwnBitOfEachByte = 0x8040201008040201;
  std::size_t row = 0;
#if !defined(LANEFOLD_PORTABLE)
  for (; row + lanes::kRegisterBytes <= rows; row += lanes::kRegisterBytes) {
    const auto set = hn::LoadMaskBits(Bytes(), reinterpret_cast<const std::uint8_t*>(bits) + row / 8);
    hn::StoreU(hn::IfThenElseZero(set, hn::Set(Bytes(), 1)), Bytes(), static_cast<std::uint8_t*>(bytes) + row);
  }
#endif
  for (std::size_t i = row / 8; i < (rows + 7) / 8; ++i) {
    const std::uint64_t own = (load<std::uint8_t>(bits, i) * kLowBitOfEachByte) & kOwnBitOfEachByte;
    store(bytes, i, ((own + 0x7F * kLowBitOfEachByte) >> 7) & kLowBitOfEachByte);
  }
}

/// For each byte, the places of the bits that are set, and then their number.
struct SetBits {
  std::array<std::array<std::uint32_t, 8>, 256> places{};
  std::array<std::uint8_t, 256> counts{};
};
[[maybe_unused]] constexpr auto kSetBits = [] {
  SetBits table;
  for (std::uint32_t bits = 0; bits < 256; ++bits) {
    for (std::uint32_t left = bits; left != 0; left &= left - 1)
      table.places[bits][table.counts[bits]++] = static_cast<std::uint32_t>(std::countr_zero(left));
  }
  return table;
}();

std::uint32_t* list_word(std::uint64_t bits, std::uint32_t base, std::uint32_t* out) {
#if defined(__AVX512DQ__) && !defined(LANEFOLD_PORTABLE)
  using Rows = hn::ScalableTag<std::uint32_t>;
  auto rows = hn::Add(hn::Iota(Rows(), 0), hn::Set(Rows(), base));
#pragma GCC unroll 4
  for (int part = 0; part < 4; ++part, bits >>= 16, rows = hn::Add(rows, hn::Set(Rows(), 16))) {
    const std::uint64_t own = bits & 0xFFFF;
    hn::StoreU(hn::CompressBits(rows, reinterpret_cast<const std::uint8_t*>(&own)), Rows(), out);
    out += std::popcount(own);
  }
#else
  using Rows = std::uint32_t __attribute__((vector_size(lanes::kRegisterBytes)));
  Rows first = Rows{} + base;
#pragma GCC unroll 8
  for (int byte = 0; byte < 8; ++byte, bits >>= 8, first += 8) {
    for (std::size_t i = 0; i < 32 / sizeof(Rows); ++i)
      store(out, i, load<Rows>(kSetBits.places[bits & 0xFF].data(), i) + first);
    out += kSetBits.counts[bits & 0xFF];
  }
#endif
  return out;
}

std::size_t list(const std::uint64_t* bits, std::size_t rows, std::uint32_t* out, std::uint32_t base) {
  std::uint32_t* end = out;
  for (std::size_t word = 0; word < words_for(rows); ++word, base += 64)
    end = list_word(word_of(bits, word, rows), base, end);
  return static_cast<std::size_t>(end - out);
}

std::size_t count(const std::uint64_t* bits, std::size_t rows) {
  std::size_t total = 0;
  for (std::size_t word = 0; word < words_for(rows); ++word)
    total += static_cast<std::size_t>(std::popcount(word_of(bits, word, rows)));
  return total;
}

template <class T>
std::uint64_t largest_of(const void* numbers, std::size_t size) {
  T most = 0;
  for (std::size_t i = 0; i < size; ++i) most = std::max(most, load<T>(numbers, i));
  return most;
}

std::uint64_t largest(const void* numbers, std::size_t bytes, std::size_t size) {
  switch (bytes) {
    case 1: return largest_of<std::uint8_t>(numbers, size);
    case 2: return largest_of<std::uint16_t>(numbers, size);
    case 4: return largest_of<std::uint32_t>(numbers, size);
    default: return largest_of<std::uint64_t>(numbers, size);
  }
}

template <class T>
bool ascend_as(const void* offsets, std::size_t rows) {
  T signs = load<T>(offsets, rows);  // Of any offset, or any length.
  for (std::size_t i = 0; i < rows; ++i) signs |= load<T>(offsets, i) | (load<T>(offsets, i + 1) - load<T>(offsets, i));
  return signs >> (8 * sizeof(T) - 1) == 0;
}

bool ascend(const void* offsets, std::size_t bytes, std::size_t rows) {
  return bytes == 4 ? ascend_as<std::uint32_t>(offsets, rows) : ascend_as<std::uint64_t>(offsets, rows);
}

bool never_fall(const std::int64_t* numbers, std::size_t rows) {
  std::int64_t falls = 0;
  for (std::size_t i = 0; i < rows; ++i)
    falls |= load<std::int64_t>(numbers, i + 1) < load<std::int64_t>(numbers, i) ? -1 : 0;
  return falls == 0;
}

std::array<std::int64_t, 2> extremes(const void* numbers, std::size_t count) {
  if (never_fall(static_cast<const std::int64_t*>(numbers), count - 1))
    return {load<std::int64_t>(numbers), load<std::int64_t>(numbers, count - 1)};
  auto lowest = load<std::int64_t>(numbers);
  auto highest = lowest;
  for (std::size_t i = 0; i < count; ++i) {
    lowest = std::min(lowest, load<std::int64_t>(numbers, i));
    highest = std::max(highest, load<std::int64_t>(numbers, i));
  }
  return {lowest, highest};
}

void cut_texts(const void* offsets, std::size_t bytes, std::size_t rows, const char* text,
               std::string_view* __restrict out) {
  const auto cut = [=]<class Offset>(Offset) {
    const auto first = load<Offset>(offsets);
    for (std::size_t i = 0; i < rows; ++i) {
      const auto start = load<Offset>(offsets, i);
      out[i] = {text + (start - first), load<Offset>(offsets, i + 1) - start};
    }
  };
  bytes == 4 ? cut(std::uint32_t{}) : cut(std::uint64_t{});
}

void mark_ends(const char* text, std::size_t places, std::string_view part, std::uint64_t* out) {
  const char first = part.front();
  const char last = part.back();
  const char* const ends = text + part.size() - 1;
  alignas(64) std::array<std::uint8_t, kBlockRows + 8> marks;
  for (std::size_t i = 0; i < places; ++i)
    marks[i] = static_cast<std::uint8_t>(int{text[i] == first} & int{ends[i] == last});
  store(&marks[places], 0, std::uint64_t{0});
  pack(marks.data(), places, out);
}

// Four items at a time, since narrowing the marks to bytes costs more than comparing does.
void mark_listed(const void* numbers, std::size_t bytes, std::size_t rows, const void* items, std::size_t count,
                 std::uint8_t* __restrict out) {
  std::fill_n(out, rows, 0);
  visit_width(bytes, [=]<class T>(T) {
    for (std::size_t first = 0; first < count; first += 4) {
      std::array<T, 4> four{};
      for (std::size_t i = 0; i < 4; ++i) four[i] = load<T>(items, std::min(first + i, count - 1));
      for (std::size_t row = 0; row < rows; ++row) {
        const T x = load<T>(numbers, row);
        out[row] |=
            static_cast<std::uint8_t>(int{x == four[0]} | int{x == four[1]} | int{x == four[2]} | int{x == four[3]});
      }
    }
  });
}

}  // namespace

extern "C" const RowLoops* LANEFOLD_ISA_ENTRY(lanefold_rows, LANEFOLD_ISA)() {
  static constexpr RowLoops kLoops{pack,       unpack,   list,      count,     largest,    ascend,
                                   never_fall, extremes, cut_texts, mark_ends, mark_listed};
  return &kLoops;
}

}  // namespace lanefold
