#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstdint>

#include <lanefold/accumulator.hpp>

namespace lanefold {

/// The top bits are the good ones.
inline std::uint64_t mix(std::uint64_t bits) {
  bits *= 0x9E3779B97F4A7C15;
  return (bits ^ (bits >> 32)) * 0xD6E8FEB86659FD93;
}

/// A linearly probed table of ids. The keys lie in a dense array beside it, which keeps the table small enough to be
/// sparse, so that the first probe nearly always hits.
///
/// A slot holds a tag: an id plus 1, or 0 if it is empty. Key arrays are indexed by tag, so that an empty slot can be
/// compared like any other.
class SlotTable {
 public:
  SlotTable() { clear(0); }

  /// Differs from table to table, so that no pattern of keys, and no other table's order, can crowd the slots.
  std::uint64_t seed() const { return seed_; }
  std::size_t size() const { return slots_.size(); }
  std::size_t bytes() const { return capacity_bytes(slots_); }

  bool has_room_for(std::size_t keys) const { return slots_for(keys) <= slots_.size(); }
  void clear(std::size_t keys) {
    slots_ = PageVector<std::uint32_t>();
    slots_.resize(std::bit_ceil(slots_for(keys)));
    shift_ = 64 - std::countr_zero(slots_.size());
  }

  /// Adds the tags up to `last` that `wanted` accepts. Their keys must all differ.
  template <class Wanted, class HashOf>
  void fill(std::size_t last, Wanted wanted, HashOf hash_of) {
    for (std::uint32_t tag = 1; tag <= last; ++tag) {
      if (tag + kPrefetchDistance <= last) __builtin_prefetch(&slots_[home(hash_of(tag + kPrefetchDistance))], 1);
      if (!wanted(tag)) continue;
      std::size_t at = home(hash_of(tag));
      while (slots_[at] != 0) at = next(at);
      slots_[at] = tag;
    }
  }

  /// Finds each row's id. `same(tag, row)` compares keys, and `add(row)` stores a new key and returns its tag. New
  /// keys are added in row order. When `add` cannot do without a larger table it returns 0, and so does this.
  template <class Hash, class Same, class Add>
  bool look_up(std::size_t rows, Hash hash, Same same, Add add, GroupId* __restrict out) {
    std::array<std::uint32_t, kBlockRows> places;
    std::array<std::uint16_t, kBlockRows> misses;
    std::uint32_t* const slots = slots_.data();
    const int shift = shift_;
    const auto mask = static_cast<std::uint32_t>(slots_.size() - 1);

    // Short loops with no branch on the data, so that the processor overlaps their cache misses.
    for (std::size_t row = 0; row < rows; ++row) {
      places[row] = static_cast<std::uint32_t>(hash(row) >> shift);
      out[row] = slots[places[row]] - 1;
    }
    std::size_t missed = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      const std::uint32_t tag = out[row] + 1;
      misses[missed] = static_cast<std::uint16_t>(row);
      missed += static_cast<std::size_t>(!same(tag, row)) | static_cast<std::size_t>(tag == 0);
    }
    for (int round = 0; round < kBranchFreeRounds; ++round) {
      const std::size_t count = std::exchange(missed, 0);
      for (std::size_t i = 0; i < count; ++i) {
        const std::size_t row = misses[i];
        places[row] = (places[row] + (out[row] + 1 != 0 ? 1 : 0)) & mask;
        const std::uint32_t tag = slots[places[row]];
        out[row] = tag - 1;
        misses[missed] = static_cast<std::uint16_t>(row);
        missed += static_cast<std::size_t>(!same(tag, row)) | static_cast<std::size_t>(tag == 0);
      }
    }
    for (std::size_t i = 0; i < missed; ++i) {
      const std::size_t row = misses[i];
      std::uint32_t at = places[row];
      while (slots[at] != 0 && !same(slots[at], row)) at = (at + 1) & mask;
      if (slots[at] == 0 && (slots[at] = add(row)) == 0) return false;
      out[row] = slots[at] - 1;
    }
    return true;
  }

  /// Closes the gap by moving later tags back, so that no tombstones build up.
  template <class HashOf>
  void erase(std::uint32_t tag, HashOf hash_of) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t gap = home(hash_of(tag));
    while (slots_[gap] != tag) gap = next(gap);
    for (std::size_t at = next(gap); slots_[at] != 0; at = next(at)) {
      if (((at - home(hash_of(slots_[at]))) & mask) >= ((at - gap) & mask)) slots_[std::exchange(gap, at)] = slots_[at];
    }
    slots_[gap] = 0;
  }

 private:
  static constexpr int kBranchFreeRounds = 2;

  /// Sparse while that is cheap, and half full at most once the table outgrows the caches.
  static std::size_t slots_for(std::size_t keys) {
    return std::max({std::min<std::size_t>(16 * keys + 16, 1 << 13), std::min<std::size_t>(4 * keys, 1 << 20), 2 * keys});
  }
  std::size_t home(std::uint64_t hash) const { return hash >> shift_; }
  std::size_t next(std::size_t at) const { return (at + 1) & (slots_.size() - 1); }

  PageVector<std::uint32_t> slots_;
  int shift_ = 0;
  std::uint64_t seed_ = mix(reinterpret_cast<std::uintptr_t>(this) ^
                            static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count()));
};

}  // namespace lanefold
