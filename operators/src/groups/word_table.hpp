#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <lanefold/context.hpp>

#include "groups/key_loops.hpp"

namespace lanefold {

/// Finds the ids of keys that are made of integers, their parts, and keeps those in the groups' rows.
///
/// While the parts' ranges are small, a key's offsets index a table of ids directly. Otherwise it is hashed.
class WordTable {
 public:
  using PartId = std::size_t;

  WordTable(Job& job, GroupTable& table, IdPool& ids);

  const KeyLoops& loops() const { return loops_; }

  /// A narrow part has 32 bits, and any other 64. It is 0 in the keys that are there already.
  PartId add_part(bool narrow);
  /// Each part must be given its values before each lookup.
  void give(PartId part, const void* values) { parts_[part].values = values; }
  /// See KeyRows for the mask.
  void look_up(std::size_t rows, const std::uint64_t* mask, Lookahead* ahead, GroupId* out);

  /// `T` is as wide as the part. After a change, call `reindex`.
  template <class T>
  Strided<T> stored(PartId part) const {
    return {table_.data() + parts_[part].offset, table_.stride()};
  }
  /// Leaves the id to the caller.
  void erase(GroupId group);
  void reindex() { rebuild(0, 0); }
  std::size_t bytes() const { return capacity_bytes(slots_); }

 private:
  struct Part {
    bool narrow;
    std::size_t offset;
    const void* values = nullptr;
    KeyRange range;
  };
  struct Word {
    PartId low;
    std::optional<PartId> high;
    std::uint64_t seed;
  };
  struct Bounds {
    std::int64_t lowest = std::numeric_limits<std::int64_t>::max();
    std::int64_t highest = std::numeric_limits<std::int64_t>::min();
  };

  /// Each is false if the table must be rebuilt first.
  bool look_up_directly(std::size_t rows, const std::uint64_t* mask, Lookahead* ahead, GroupId* out);
  bool look_up_runs(std::size_t rows, const std::uint64_t* mask, Lookahead* ahead, GroupId* out);
  bool look_up_hashed(std::size_t rows, const std::uint64_t* mask, Lookahead* ahead, GroupId* out);

  void find_or_add_directly(const std::uint32_t* codes, std::span<const std::uint32_t> rows, GroupId* found);
  void pack_words(std::size_t rows);
  /// Reads stored keys as a block: their codes, or their words.
  void code_stored(std::span<const GroupId> groups, std::uint32_t* codes) const;
  void read_stored(std::span<const GroupId> groups);
  Buckets buckets() { return {slots_.data(), std::countr_zero(slots_.size())}; }

  /// Makes room for the keys held, for the values of the block's `rows`, and for `more` keys.
  void rebuild(std::size_t rows, std::size_t more);
  void spread_to(std::size_t slots);
  void index_directly(std::span<const GroupId> groups);
  void index_hashed(std::span<const GroupId> groups);
  /// In blocks.
  void for_each_stored(const std::function<void(std::span<const GroupId>)>& visit) const;
  /// Gives the size of a direct table, or 0 if that would be too large.
  std::size_t choose_ranges(std::size_t rows);
  std::size_t fit_ranges(const std::vector<Bounds>& bounds, std::uint64_t growth, std::size_t limit);

  const KeyLoops& loops_;
  FastPathCounts& paths_;
  GroupTable& table_;
  IdPool& ids_;
  std::vector<Part> parts_;
  std::vector<Word> words_;
  std::vector<KeyWord> block_;
  Buffer packed_;

  enum class Mode : std::uint8_t { Stale, Direct, Hashed };
  Mode mode_ = Mode::Stale;
  PageVector<std::uint32_t> slots_;  ///< The buckets. If direct: by code, an id plus 1, or 0.
  std::size_t vacated_ = 0;
  std::size_t wanted_ = 0;  ///< The new keys that the last lookup had no room for.
};

/// Differs from call to call, so that no pattern of keys, and no other table's order, can crowd the slots.
std::uint64_t fresh_seed();

}  // namespace lanefold
