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

  /// Finds each row's id. `same(tag, row)` compares a row with `keys[tag]`, and `add(row)` stores a new key and
  /// returns its tag. New keys are added in row order. When `add` cannot do without a larger table it returns 0, and
  /// so does this.
  template <class Key, class Hash, class Same, class Add>
  bool look_up(std::size_t rows, const Key* keys, Hash hash, Same same, Add add, GroupId* __restrict out) {
    std::uint32_t* const slots = slots_.data();
    const auto mask = static_cast<std::uint32_t>(slots_.size() - 1);
    const auto home_of = [&, shift = shift_](std::size_t row) {
      return static_cast<std::uint32_t>(hash(row) >> shift);
    };
    const auto probe = [&](std::size_t row, std::uint32_t at) {
      while (slots[at] != 0 && !same(slots[at], row)) at = (at + 1) & mask;
      if (slots[at] == 0) slots[at] = add(row);
      out[row] = slots[at] - 1;
      return slots[at] != 0;
    };

    if (slots_.size() <= kVerySparseSlots) {
      for (std::size_t row = 0; row < rows; ++row) {
        const std::uint32_t at = home_of(row);
        const std::uint32_t tag = slots[at];
        out[row] = tag - 1;
        if ((tag == 0 || !same(tag, row)) && !probe(row, at)) [[unlikely]]
          return false;
      }
      return true;
    }

    // Short passes with no branch on the data. Each asks for the memory that the next will read.
    std::array<std::uint32_t, kBlockRows> places;
    std::array<std::uint16_t, kBlockRows> misses;
    const auto is_miss = [&](std::size_t row) {
      return static_cast<std::size_t>(!same(out[row] + 1, row)) | static_cast<std::size_t>(out[row] + 1 == 0);
    };
    if (bytes() > kPrefetchFromBytes) {
      for (std::size_t row = 0; row < rows; ++row) __builtin_prefetch(slots + (places[row] = home_of(row)));
      for (std::size_t row = 0; row < rows; ++row) __builtin_prefetch(keys + ((out[row] = slots[places[row]] - 1) + 1));
    } else {
      for (std::size_t row = 0; row < rows; ++row) out[row] = slots[places[row] = home_of(row)] - 1;
    }
    std::size_t missed = 0;
    for (std::size_t first = 0; first < rows; first += 64) {
      std::uint64_t bits = 0;
      for (std::size_t row = std::min(first + 64, rows); row-- > first;) bits = 2 * bits + is_miss(row);
      for (; bits != 0; bits &= bits - 1)
        misses[missed++] = static_cast<std::uint16_t>(first + static_cast<std::size_t>(std::countr_zero(bits)));
    }
    for (int round = 0; round < kBranchFreeRounds; ++round) {
      const std::span again(misses.data(), std::exchange(missed, 0));
      for (const std::size_t row : again) {
        places[row] = (places[row] + (out[row] + 1 != 0 ? 1 : 0)) & mask;
        __builtin_prefetch(keys + ((out[row] = slots[places[row]] - 1) + 1));
      }
      for (const std::uint16_t row : again) {
        misses[missed] = row;
        missed += is_miss(row);
      }
    }
    return std::all_of(misses.begin(), misses.begin() + missed,
                       [&](std::size_t row) { return probe(row, places[row]); });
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
  static constexpr int kBranchFreeRounds = 3;
  /// Tables up to this size are so empty that a branch on the first probe is nearly always foreseen.
  static constexpr std::size_t kVerySparseSlots = 1 << 15;

  /// Sparse while that is cheap, and half full at most once the table outgrows the caches.
  static std::size_t slots_for(std::size_t keys) {
    return std::max({std::min(32 * keys + 16, kVerySparseSlots), std::min<std::size_t>(16 * keys, 2 * kVerySparseSlots),
                     std::min<std::size_t>(4 * keys, 1 << 20), 2 * keys});
  }
  std::size_t home(std::uint64_t hash) const { return hash >> shift_; }
  std::size_t next(std::size_t at) const { return (at + 1) & (slots_.size() - 1); }

  PageVector<std::uint32_t> slots_;
  int shift_ = 0;
  std::uint64_t seed_ = mix(reinterpret_cast<std::uintptr_t>(this) ^
                            static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count()));
};

}  // namespace lanefold
