/// What the loops over keys take. key_lanes.cpp has them, for each ISA.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include <lanefold/isa.hpp>
#include <lanefold/lookahead.hpp>

#include "groups/id_pool.hpp"

namespace lanefold {

/// Values from `base` on, `size` of them, each of which moves a key's place in a direct table by `factor`.
struct KeyRange {
  std::int64_t base = 0;
  std::uint32_t size = 0;
  std::uint32_t factor = 0;
};

/// One 64-bit word of a key: its values in a block, and its place in a group's row.
struct KeyWord {
  const void* values;
  std::size_t offset;
  std::uint64_t seed;
};

/// Between columns of words. A little more than their length, so that the words of one row do not compete for one cache
/// set.
inline std::size_t stride_for(std::size_t rows) { return rows + 40; }

/// A hash table of ids. Most keys lie in their home slot. For the others its bucket is compared at once, which nearly
/// always settles them, at half full too.
///
/// A slot holds an id in its low bits and a tag, which is never 0, above. 0 is empty, and 1 was once in use.
struct Buckets {
  static constexpr std::size_t kSlots = 8;
  static constexpr std::uint32_t kVacated = 1;
  /// A bucket's number and a tag together hold a hash's high bits: so many of its 32.
  static constexpr int kKnownBits = 29;

  std::uint32_t* slots;
  int bits;  ///< Of the number of slots.

  std::uint32_t id_mask() const { return (std::uint32_t{1} << (bits - 1)) - 1; }
  /// A bucket goes by its first slot.
  static std::uint32_t start_of(std::uint32_t slot) { return slot & ~std::uint32_t{kSlots - 1}; }
  std::uint32_t next(std::uint32_t bucket) const { return (bucket + std::uint32_t{kSlots}) & (2 * id_mask() + 1); }
};

/// Where a block of keys belong.
struct Places {
  std::array<std::uint32_t, kBlockRows> homes;
  std::array<std::uint32_t, kBlockRows> tags;
};

/// A block of keys, on its way into a hash table.
struct Search {
  // Written out, so that the places are not filled with zeros.
  Search(std::span<const KeyWord> keys, std::size_t count, Buckets slots, GroupTable& groups, Lookahead* next)
      : words(keys), rows(count), buckets(slots), table(groups), ahead(next) {}

  std::span<const KeyWord> words;
  std::size_t rows;
  Buckets buckets;
  GroupTable& table;
  Lookahead* ahead;
  Places places;
};

/// Strings at 32-bit offsets into `bytes`, from whose starts 64 bytes may be read. Or else views: 24 bytes may be read
/// from their starts and, if they take more than three words, 8 from their ends.
struct PaddedTexts {
  const char* bytes;
  const void* offsets;
  const std::string_view* views;

  std::string_view operator[](std::size_t row) const {
    if (offsets == nullptr) return views[row];
    return {bytes + load<std::uint32_t>(offsets, row), bytes + load<std::uint32_t>(offsets, row + 1)};
  }
};

/// A string up to this long is held in words: seven bytes and its size, and then eight to each.
inline constexpr std::size_t kLongestInlineText = 63;
inline constexpr std::size_t kMostTextWords = 8;

struct TextSizes {
  std::size_t shortest;
  std::size_t longest;
};

struct KeyLoops {
  /// Adds each value's share to `codes`, or starts them if it is the `first`. False if one is out of range.
  bool (*add_codes)(const void* values, bool narrow, std::size_t rows, KeyRange range, bool first,
                    std::uint32_t* codes);
  /// `high` may be null.
  void (*pack)(const void* low, const void* high, std::size_t rows, std::uint64_t* words);
  /// Fills the search's places, and asks for their buckets.
  void (*hash)(Search& search);
  /// Settles the rows whose key is where it belongs, and lists the others. Returns how many those are.
  std::size_t (*find)(const Search& search, GroupId* ids, std::uint32_t* misses);
  /// The table must have rows ready for them all.
  void (*find_or_add)(const Search& search, std::span<const std::uint32_t> rows, IdPool& pool, GroupId* ids);
  /// For keys that are known to be absent.
  void (*add)(const Search& search, const GroupId* ids);
  /// Copies the ids in `count` slots from `first` on, at most a block's, to a larger table. It reads no key, and so
  /// lists the ids that may have overflowed from another bucket instead. Returns how many those are.
  std::size_t (*spread)(Buckets from, std::size_t first, std::size_t count, Buckets to, GroupId* strays);
  /// Marks each row whose key differs from the one before, and the first.
  void (*mark_changes)(std::span<const KeyWord> words, std::size_t rows, std::uint8_t* changes);
  TextSizes (*text_sizes)(const PaddedTexts& texts, std::size_t rows);
  /// A string that is too long gives words that mean nothing.
  void (*text_words)(const PaddedTexts& texts, std::size_t rows, std::span<std::uint64_t* const> words,
                     Lookahead* ahead);
};

const KeyLoops& key_loops(Isa isa);

}  // namespace lanefold
