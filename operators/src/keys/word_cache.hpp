#pragma once

#include <lanefold/accumulator.hpp>

namespace lanefold {

/// Finds words with no branch at all, while they are few enough for 16-bit tags. It is a perfect hash: a word's bucket
/// holds a factor, chosen so that each of the bucket's words gets a place of its own. A word for which no factor is
/// found is simply left out.
///
/// As in SlotTable, a tag is an id plus 1, and indexes the array of keys.
class WordCache {
 public:
  static constexpr std::size_t kMostTags = 0xFFFF;
  /// Keys stream from memory, and the hardware's own prefetching stops at each page.
  static constexpr std::size_t kWordsAhead = 512;

  std::size_t bytes() const {
    return capacity_bytes(places_) + capacity_bytes(factors_) + capacity_bytes(firsts_) + capacity_bytes(nexts_);
  }
  void clear() { *this = {}; }

  /// Starts empty again if the places are too few for so many keys.
  void make_room(std::size_t keys, std::uint64_t seed) {
    if (3 * keys < 2 * places_.size()) return;
    const std::size_t places = std::bit_ceil(std::max(3 * keys / 2 + 1, std::min<std::size_t>(8 * keys + 16, 2048)));
    places_.assign(places, 0);
    factors_.assign(places / 2, 1);
    firsts_.assign(places / 2, 0);
    hash_ = {seed, 65 - std::countr_zero(places), 32 - std::countr_zero(places)};
  }

  /// Whether every word was found. If not, `is_found` tells which were.
  [[gnu::noinline]] bool look_up(const void* words, std::size_t rows, const std::uint64_t* keys,
                                 GroupId* __restrict out) const {
    const std::uint16_t* const places = places_.data();
    const std::uint16_t* const factors = factors_.data();
    const Hash hash = hash_;
    std::uint64_t differing = 0;
    GroupId ids = 0;
    // Two short chains of loads keep more rows in flight than one long one.
    for (std::size_t row = 0; row < rows; ++row) {
      __builtin_prefetch(static_cast<const std::uint64_t*>(words) + row + kWordsAhead);
      const std::uint64_t bits = hash(load<std::uint64_t>(words, row));
      ids |= out[row] = GroupId{places[hash.place(bits, factors[hash.bucket(bits)])]} - 1;
    }
#pragma GCC unroll 4
    for (std::size_t row = 0; row < rows; ++row) differing |= keys[out[row] + 1] ^ load<std::uint64_t>(words, row);
    return differing == 0 && ids <= kMostTags;
  }
  static bool is_found(GroupId id, std::uint64_t word, const std::uint64_t* keys) {
    return (id <= kMostTags) & (keys[id + 1] == word);
  }

  void insert(std::uint32_t tag, const std::uint64_t* keys) {
    const std::size_t bucket = hash_.bucket(hash_(keys[tag]));
    const std::uint16_t factor = factors_[bucket];
    if (place_of(keys[tag], factor) == tag) return;
    grow_to(nexts_, std::size_t{tag} + 1);
    const std::uint16_t others = nexts_[tag] = firsts_[bucket];
    lift(others, 0, factor, keys);
    for (std::uint32_t tried = 0; tried < kMostTries; ++tried) {
      const auto next = static_cast<std::uint16_t>(factor + tried * kFactorStep);
      if (!put(tag, next, keys)) continue;
      factors_[bucket] = next;
      firsts_[bucket] = static_cast<std::uint16_t>(tag);
      return;
    }
    put(others, factor, keys);
  }
  void erase(std::uint32_t tag, const std::uint64_t* keys) {
    if (places_.empty()) return;
    const std::size_t bucket = hash_.bucket(hash_(keys[tag]));
    std::uint16_t& place = place_of(keys[tag], factors_[bucket]);
    if (place != tag) return;
    place = 0;
    std::uint16_t* link = &firsts_[bucket];
    while (*link != tag) link = &nexts_[*link];
    *link = nexts_[tag];
  }

 private:
  static constexpr std::uint32_t kMostTries = 256;
  static constexpr std::uint32_t kFactorStep = 0x9E36;  ///< Even, so that factors stay odd.

  struct Hash {
    std::uint64_t seed;
    int bucket_shift;
    int place_shift;

    std::uint64_t operator()(std::uint64_t word) const {
      const UInt128 product = UInt128{word ^ seed} * 0x9E3779B97F4A7C15;
      return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
    }
    std::size_t bucket(std::uint64_t bits) const { return bits >> bucket_shift; }
    std::size_t place(std::uint64_t bits, std::uint32_t factor) const {
      return static_cast<std::uint32_t>(bits) * factor >> place_shift;
    }
  };

  std::uint16_t& place_of(std::uint64_t word, std::uint16_t factor) {
    return places_[hash_.place(hash_(word), factor)];
  }

  /// Empties the places of a bucket's tags, from `first` to just before `end`.
  void lift(std::uint32_t first, std::uint32_t end, std::uint16_t factor, const std::uint64_t* keys) {
    for (std::uint32_t tag = first; tag != end; tag = nexts_[tag]) place_of(keys[tag], factor) = 0;
  }
  /// Places all of a bucket's tags from `first` on, or none.
  bool put(std::uint32_t first, std::uint16_t factor, const std::uint64_t* keys) {
    for (std::uint32_t tag = first; tag != 0; tag = nexts_[tag]) {
      std::uint16_t& place = place_of(keys[tag], factor);
      if (place != 0) {
        lift(first, tag, factor, keys);
        return false;
      }
      place = static_cast<std::uint16_t>(tag);
    }
    return true;
  }

  PageVector<std::uint16_t> places_;
  PageVector<std::uint16_t> factors_;  ///< By bucket.
  PageVector<std::uint16_t> firsts_;   ///< By bucket: the head of the list of its tags.
  PageVector<std::uint16_t> nexts_;    ///< By tag.
  Hash hash_{};
};

}  // namespace lanefold
