#pragma once

#include <lanefold/accumulator.hpp>

namespace lanefold {

/// Finds words with no branch at all, while they are few enough for 16-bit tags: each is in one of two places, as in a
/// cuckoo table. A word for which no place is found is simply left out.
///
/// As in SlotTable, a tag is an id plus 1, and indexes the array of keys.
class WordCache {
 public:
  static constexpr std::size_t kMostTags = 0xFFFF;

  std::size_t bytes() const { return capacity_bytes(places_); }
  void clear() { places_ = PageVector<std::uint16_t>(); }

  /// Starts empty again if the places are too few for so many keys.
  void make_room(std::size_t keys, std::uint64_t seed) {
    if (3 * keys < places_.size()) return;
    places_.assign(std::bit_ceil(std::max<std::size_t>(3 * keys + 1, std::min<std::size_t>(16 * keys + 16, 4096))), 0);
    hash_ = {seed, 64 - std::countr_zero(places_.size()), places_.size() - 1};
  }

  /// Whether every word was found. If not, `is_found` tells which were.
  [[gnu::noinline]] bool look_up(const void* words, std::size_t rows, const std::uint64_t* keys,
                                 GroupId* __restrict out) const {
    const std::uint16_t* const places = places_.data();
    const Hash hash = hash_;
    std::uint64_t differing = 0;
    GroupId ids = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      __builtin_prefetch(static_cast<const std::uint64_t*>(words) + row + kWordsAhead);
      const auto word = load<std::uint64_t>(words, row);
      const auto [first, second] = hash(word);
      const std::uint32_t one = places[first];
      const std::uint32_t other = places[second];
      std::uint32_t in_first = keys[one] == word ? ~0U : 0;
      asm("" : "+r"(in_first));  // Keeps the compiler from a branch, which could not be foreseen.
      const std::uint32_t tag = other ^ ((one ^ other) & in_first);
      differing |= keys[tag] ^ word;
      ids |= out[row] = tag - 1;
    }
    return differing == 0 && ids <= kMostTags;
  }
  static bool is_found(GroupId id, std::uint64_t word, const std::uint64_t* keys) {
    return (id <= kMostTags) & (keys[id + 1] == word);
  }

  void insert(std::uint32_t tag, const std::uint64_t* keys) {
    const auto [first, second] = hash_(keys[tag]);
    if (places_[first] == 0 || places_[first] == tag) return static_cast<void>(places_[first] = tag);
    if (places_[second] == tag) return;
    for (std::size_t place = second, moves = 0; moves < kMostMoves; ++moves) {
      tag = std::exchange(places_[place], tag);
      if (tag == 0) return;
      const auto [a, b] = hash_(keys[tag]);
      place ^= a ^ b;
    }
  }
  void erase(std::uint32_t tag, const std::uint64_t* keys) {
    if (places_.empty()) return;
    for (const std::size_t place : hash_(keys[tag])) places_[place] = places_[place] == tag ? 0 : places_[place];
  }

  /// Keys stream from memory, and the hardware's own prefetching stops at each page.
  static constexpr std::size_t kWordsAhead = 512;

 private:
  static constexpr std::size_t kMostMoves = 16;

  struct Hash {
    std::uint64_t seed;
    int shift;
    std::size_t mask;

    std::array<std::size_t, 2> operator()(std::uint64_t word) const {
      const UInt128 product = UInt128{word ^ seed} * 0x9E3779B97F4A7C15;
      const std::uint64_t bits = static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
      return {bits >> shift, bits & mask};
    }
  };

  PageVector<std::uint16_t> places_;
  Hash hash_{};
};

}  // namespace lanefold
