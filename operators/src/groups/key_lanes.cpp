/// The loops over keys, compiled for each ISA.
#include <algorithm>
#include <bit>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include <lanefold/isa_entry.hpp>

#include "groups/key_loops.hpp"

namespace lanefold {
namespace {

template <class T, bool First>
bool add_codes_of(const void* values, std::size_t rows, KeyRange range, std::uint32_t* __restrict codes) {
  T furthest = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    const T offset = load<T>(values, row) - static_cast<T>(range.base);
    // Before AVX-512 there is no unsigned maximum of 64 bits, but the sign of a difference tells as much.
    furthest |= offset | (T{range.size} - 1 - offset);
    codes[row] = (First ? 0 : codes[row]) + static_cast<std::uint32_t>(offset) * (First ? 1 : range.factor);
  }
  return furthest >> (8 * sizeof(T) - 1) == 0;
}

bool add_codes(const void* values, bool narrow, std::size_t rows, KeyRange range, bool first, std::uint32_t* codes) {
  const auto of = [&]<class T>(T) {
    return first ? add_codes_of<T, true>(values, rows, range, codes)
                 : add_codes_of<T, false>(values, rows, range, codes);
  };
  return narrow ? of(std::uint32_t{}) : of(std::uint64_t{});
}

void pack(const void* low, const void* high, std::size_t rows, std::uint64_t* __restrict words) {
  for (std::size_t row = 0; high == nullptr && row < rows; ++row) words[row] = load<std::uint32_t>(low, row);
  for (std::size_t row = 0; high != nullptr && row < rows; ++row)
    words[row] = load<std::uint32_t>(low, row) | std::uint64_t{load<std::uint32_t>(high, row)} << 32;
}

/// Each half of a word times its own half of the seed. Compilers do not find the instructions for that by themselves.
void add_products(const KeyWord& word, std::size_t rows, bool first, std::uint64_t* __restrict sums) {
  const std::uint64_t low = static_cast<std::uint32_t>(word.seed) | 1U;
  const std::uint64_t high = word.seed >> 32 | 1U;
  const void* const values = word.values;
  std::size_t row = 0;
#if defined(__AVX2__) && !defined(LANEFOLD_PORTABLE)
  using Words = std::uint64_t __attribute__((vector_size(lanes::kRegisterBytes)));
  const auto times = [](Words a, std::uint64_t b) {
#if defined(__AVX512DQ__)
    return Words(_mm512_maskz_mul_epu32(0xFF, __m512i(a), __m512i(Words{} + b)));
#else
    return Words(_mm256_mul_epu32(__m256i(a), __m256i(Words{} + b)));
#endif
  };
  for (constexpr std::size_t kLanes = sizeof(Words) / 8; row + kLanes <= rows; row += kLanes) {
    Words value;
    Words sum{};
    std::memcpy(&value, static_cast<const char*>(values) + 8 * row, sizeof(value));
    if (!first) std::memcpy(&sum, sums + row, sizeof(sum));
    sum += times(value, low) + times(value >> 32, high);
    std::memcpy(sums + row, &sum, sizeof(sum));
  }
#endif
  for (; row < rows; ++row) {
    const auto value = load<std::uint64_t>(values, row);
    sums[row] = (first ? 0 : sums[row]) + static_cast<std::uint32_t>(value) * low + (value >> 32) * high;
  }
}

std::uint32_t home_of(std::uint32_t hash, int bits) { return hash >> (32 - bits); }
std::uint32_t tag_of(std::uint32_t hash, int bits, std::uint32_t ids) {
  return (hash << (bits - 3) | (ids + 1)) & ~ids;
}

void hash(Search& search) {
  alignas(64) std::array<std::uint64_t, kBlockRows> sums;
  const std::size_t rows = search.rows;
  for (const KeyWord& word : search.words) add_products(word, rows, &word == search.words.data(), sums.data());
  const int bits = search.buckets.bits;
  const std::uint32_t ids = search.buckets.id_mask();
  for (std::size_t row = 0; row < rows; ++row) {
    auto mixed = static_cast<std::uint32_t>(sums[row] ^ sums[row] >> 32) * 0x9E3779B1U;
    mixed = (mixed ^ mixed >> 15) * 0x85EBCA6BU;
    search.places.homes[row] = home_of(mixed, bits);
    search.places.tags[row] = tag_of(mixed, bits, ids);
  }
  const bool is_distant = sizeof(std::uint32_t) << bits >= kPrefetchFromBytes;
#pragma GCC unroll 8
  for (const std::uint32_t home : std::span(search.places.homes).first(is_distant ? rows : 0))
    __builtin_prefetch(search.buckets.slots + home, 1, 2);
}

/// A bit for each slot that is `wanted` in the bits of `mask`.
unsigned matching(const std::uint32_t* bucket, std::uint32_t mask, std::uint32_t wanted) {
#if defined(__AVX2__) && !defined(LANEFOLD_PORTABLE)
  using Slots = std::uint32_t __attribute__((vector_size(32)));
  Slots slots;
  std::memcpy(&slots, bucket, sizeof(slots));
  return static_cast<unsigned>(_mm256_movemask_ps(__m256((slots & mask) == wanted)));
#elif defined(__x86_64__) && !defined(LANEFOLD_PORTABLE)
  using Slots = std::uint32_t __attribute__((vector_size(16)));
  const auto half = [&](std::size_t first) {
    Slots slots;
    std::memcpy(&slots, bucket + first, sizeof(slots));
    return static_cast<unsigned>(_mm_movemask_ps(__m128((slots & mask) == wanted))) << first;
  };
  return half(0) | half(4);
#else
  unsigned bits = 0;
  for (unsigned i = 0; i < Buckets::kSlots; ++i) bits |= unsigned{(bucket[i] & mask) == wanted} << i;
  return bits;
#endif
}

/// The keys of a block and of the table, where the compiler knows that no store moves them. 0 is any number of words.
template <std::size_t Words>
class Keys {
 public:
  Keys(std::span<const KeyWord> words, const GroupTable& table) : words_(words), rows_{table.data(), table.stride()} {
    for (std::size_t i = 0; i < Words; ++i) copies_[i] = words_[i];
  }

  std::uint64_t difference(GroupId group, std::size_t row) const {
    std::uint64_t bits = 0;
    for (const KeyWord& word : words())
      bits |= load<std::uint64_t>(&rows_[group] + word.offset) ^ load<std::uint64_t>(word.values, row);
    return bits;
  }
  void write(GroupId group, std::size_t row) const {
    for (const KeyWord& word : words()) store(&rows_[group] + word.offset, 0, load<std::uint64_t>(word.values, row));
  }

 private:
  std::span<const KeyWord> words() const { return Words == 0 ? words_ : std::span<const KeyWord>(copies_); }

  std::span<const KeyWord> words_;
  std::array<KeyWord, Words> copies_;
  Strided<char> rows_;
};

template <class Visit>
auto with_keys(std::span<const KeyWord> words, const GroupTable& table, Visit visit) {
  switch (words.size()) {
    case 1: return visit(Keys<1>(words, table));
    case 2: return visit(Keys<2>(words, table));
    case 3: return visit(Keys<3>(words, table));
    case 4: return visit(Keys<4>(words, table));
    default: return visit(Keys<0>(words, table));
  }
}

/// No branch depends on the data, and no store's address. Several short loops overlap more rows than a long one would.
[[gnu::flatten]] std::size_t find(const Search& search, GroupId* __restrict ids, std::uint32_t* __restrict misses) {
  const std::uint32_t* const slots = search.buckets.slots;
  const std::uint32_t id_mask = search.buckets.id_mask();
  const Places& places = search.places;
  const std::size_t rows = search.rows;
  std::array<std::uint32_t, kBlockRows> found;
  alignas(64) std::array<std::uint8_t, kBlockRows> missed;
  const auto mark_other_tags = [&] {
    std::uint8_t any = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      const std::uint32_t id = found[row] ^ places.tags[row];
      ids[row] = id <= id_mask ? id : 0;
      any |= missed[row] = id > id_mask ? 1 : 0;
    }
    return any != 0;
  };
  for_each_with_lookahead(rows, search.ahead, [&](std::size_t row) { found[row] = slots[places.homes[row]]; });
  bool has_misses = mark_other_tags();
  if (has_misses) {
    for_each_with_lookahead(list_marked(missed, rows, misses), search.ahead, [&](std::size_t i) {
      const std::uint32_t* const bucket = slots + Buckets::start_of(places.homes[misses[i]]);
      // With no match this is the first slot, whose tag is then wrong.
      found[misses[i]] = bucket[std::countr_zero(matching(bucket, ~id_mask, places.tags[misses[i]])) % Buckets::kSlots];
    });
    has_misses = mark_other_tags();
  }
  search.table.prefetch({ids, rows});
  // As many words as there are registers for.
  for (std::size_t first = 0; first < search.words.size(); first += 4) {
    const auto words = search.words.subspan(first, std::min<std::size_t>(4, search.words.size() - first));
    with_keys(words, search.table, [&](const auto keys) {
      std::uint64_t differences = 0;
      if (!has_misses) {
        for_each_with_lookahead(rows, search.ahead,
                                [&](std::size_t row) { differences |= keys.difference(ids[row], row); });
        if (differences == 0) return;
      }
      has_misses = true;
      for_each_with_lookahead(rows, search.ahead,
                              [&](std::size_t row) { missed[row] |= keys.difference(ids[row], row) != 0 ? 1 : 0; });
    });
  }
  return has_misses ? list_marked(missed, rows, misses) : 0;
}

/// Its own if that is empty.
unsigned slot_for(std::uint32_t home, unsigned empty) {
  return (home +
          static_cast<unsigned>(std::countr_zero((empty | empty << Buckets::kSlots) >> home % Buckets::kSlots))) %
         Buckets::kSlots;
}

[[gnu::flatten]] void find_or_add(const Search& search, std::span<const std::uint32_t> rows, IdPool& pool,
                                  GroupId* ids) {
  const Buckets buckets = search.buckets;
  const std::uint32_t id_mask = buckets.id_mask();
  with_keys(search.words, search.table, [&](const auto keys) {
    const auto settle = [&](std::size_t row) {
      const std::uint32_t tag = search.places.tags[row];
      const std::uint32_t home = search.places.homes[row];
      for (std::uint32_t at = Buckets::start_of(home);; at = buckets.next(at)) {
        std::uint32_t* const bucket = buckets.slots + at;
        for (unsigned left = matching(bucket, ~id_mask, tag); left != 0; left &= left - 1) {
          const GroupId id = bucket[std::countr_zero(left)] & id_mask;
          if (keys.difference(id, row) == 0) return id;
        }
        if (const unsigned empty = matching(bucket, ~0U, 0); empty != 0) {
          const GroupId id = pool.take();
          bucket[slot_for(home, empty)] = tag | id;
          keys.write(id, row);
          return id;
        }
      }
    };
    for (const std::uint32_t row : rows) ids[row] = settle(row);
  });
}

[[gnu::always_inline]] inline void add_absent(Buckets buckets, std::uint32_t home, std::uint32_t slot) {
  std::uint32_t at = Buckets::start_of(home);
  unsigned empty = 0;
  while ((empty = matching(buckets.slots + at, ~0U, 0)) == 0) at = buckets.next(at);
  buckets.slots[at + slot_for(home, empty)] = slot;
}

void add(const Search& search, const GroupId* ids) {
  const Buckets buckets = search.buckets;
  for (std::size_t row = 0; row < search.rows; ++row)
    add_absent(buckets, search.places.homes[row], search.places.tags[row] | ids[row]);
}

/// Both tables are gone through from front to back.
std::size_t spread(Buckets from, std::size_t first, std::size_t count, Buckets to, GroupId* strays) {
  const std::uint32_t* const slots = from.slots + first;
  const std::uint32_t ids = from.id_mask();
  std::array<std::uint8_t, kBlockRows> is_settled;
  for (std::size_t i = 0; i < count; ++i) is_settled[i] = slots[i] > ids ? 1 : 0;
  std::size_t strayed = 0;
  for (std::size_t at = 0; at < count; at += Buckets::kSlots) {
    if (matching(from.slots + ((first + at - Buckets::kSlots) & (2 * ids + 1)), ~0U, 0) != 0) continue;
    for (std::size_t i = at; i < at + Buckets::kSlots; ++i) {
      strays[strayed] = slots[i] & ids;
      strayed += std::exchange(is_settled[i], 0);
    }
  }
  std::array<std::uint32_t, kBlockRows> listed;
  const std::size_t settled = list_marked(is_settled, count, listed.data());
  Places places;
  for (std::size_t i = 0; i < settled; ++i) {
    const auto bucket = static_cast<std::uint32_t>((first + listed[i]) / Buckets::kSlots);
    const auto high = static_cast<std::uint32_t>(std::uint64_t{bucket} << (35 - from.bits));
    const std::uint32_t hash = high | slots[listed[i]] >> from.bits << 3;
    places.homes[i] = home_of(hash, to.bits);
    places.tags[i] = tag_of(hash, to.bits, to.id_mask()) | (slots[listed[i]] & ids);
  }
  // Neighbours share a bucket, and reading one that was just written would wait for that store.
  constexpr std::size_t kStride = 16;
  for (std::size_t start = 0; start < kStride; ++start) {
    for (std::size_t i = start; i < settled; i += kStride) add_absent(to, places.homes[i], places.tags[i]);
  }
  return strayed;
}

void mark_changes(std::span<const KeyWord> words, std::size_t rows, std::uint8_t* __restrict changes) {
  std::fill_n(changes, rows, 0);
  changes[0] = 1;
  for (const KeyWord& word : words) {
    const void* const values = word.values;
    for (std::size_t row = 1; row < rows; ++row)
      changes[row] |= load<std::uint64_t>(values, row) != load<std::uint64_t>(values, row - 1) ? 1 : 0;
  }
}

TextSizes text_sizes(const PaddedTexts& texts, std::size_t rows) {
  const auto bounds = [&]<class T>(T shortest, auto size_of) {
    T longest = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      shortest = std::min(shortest, size_of(row));
      longest = std::max(longest, size_of(row));
    }
    return TextSizes{shortest, longest};
  };
  if (texts.offsets == nullptr)
    return bounds(~std::size_t{0}, [&](std::size_t row) { return texts.views[row].size(); });
  return bounds(~0U, [offsets = texts.offsets](std::size_t row) {
    return load<std::uint32_t>(offsets, row + 1) - load<std::uint32_t>(offsets, row);
  });
}

/// For each word and each size, the bytes of the word that belong to the string.
constexpr auto kTextMasks = [] {
  std::array<std::array<std::uint64_t, kLongestInlineText + 1>, kMostTextWords> masks{};
  for (std::size_t size = 0; size <= kLongestInlineText; ++size) {
    for (std::size_t byte = 0; byte < size; ++byte)
      masks[(byte + 1) / 8][size] |= std::uint64_t{0xFF} << 8 * (byte < 7 ? byte : (byte + 1) % 8);
  }
  return masks;
}();

template <std::size_t Words>
[[gnu::flatten, gnu::noinline]] void write_text_words(const PaddedTexts texts, std::size_t rows,
                                                      std::span<std::uint64_t* const> out, Lookahead* ahead) {
  std::array<std::uint64_t*, Words> words;
  std::copy_n(out.begin(), Words, words.begin());
  const auto write = [&](std::size_t row, std::string_view text, bool keeps_near) {
    const std::size_t size = text.size() % (kLongestInlineText + 1);
    words[0][row] = (load<std::uint64_t>(text.data()) & kTextMasks[0][size]) | size << 56;
#pragma GCC unroll 8
    for (std::size_t i = 1; i < Words; ++i) {
      const std::size_t at = keeps_near && i >= 3 ? std::min(8 * i - 1, size) : 8 * i - 1;
      words[i][row] = load<std::uint64_t>(text.data() + at) & kTextMasks[i][size];
    }
  };
  if (texts.offsets == nullptr)
    return for_each_with_lookahead(rows, ahead, [&](std::size_t row) { write(row, texts.views[row], true); });
  std::size_t start = load<std::uint32_t>(texts.offsets);
  for_each_with_lookahead(rows, ahead, [&](std::size_t row) {
    const std::size_t end = load<std::uint32_t>(texts.offsets, row + 1);
    write(row, {texts.bytes + start, end - start}, false);
    start = end;
  });
}

void text_words(const PaddedTexts& texts, std::size_t rows, std::span<std::uint64_t* const> words, Lookahead* ahead) {
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    ((words.size() == I + 1 ? write_text_words<I + 1>(texts, rows, words, ahead) : void()), ...);
  }(std::make_index_sequence<kMostTextWords>());
}

}  // namespace

extern "C" const KeyLoops* LANEFOLD_ISA_ENTRY(lanefold_keys, LANEFOLD_ISA)() {
  static constexpr KeyLoops kLoops{add_codes, pack,   hash,         find,       find_or_add,
                                   add,       spread, mark_changes, text_sizes, text_words};
  return &kLoops;
}

}  // namespace lanefold
