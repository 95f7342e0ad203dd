#pragma once

#include <memory>
#include <vector>

#include "expressions/node.hpp"
#include "keys/key_index.hpp"

namespace lanefold {

/// A shortcut past the key index, for key columns that each have few values: dictionaries, short strings, and several
/// numbers. Each column gives a small code, and the codes together index a table of ids.
class KeyCache {
 public:
  /// Null if a key is computed, or if its index is as fast alone.
  static std::unique_ptr<KeyCache> for_keys(const NodeList& keys);

  /// False if the rows are left to the index. Keys that are new to the cache are looked up there. Rows
  /// outside `mask` add no key, and get any id in use.
  bool look_up(const Slice& slice, const std::uint64_t* mask, KeyIndex& index, GroupId* out);
  /// Call when the next slice is of another batch, unless it is that batch's first.
  void begin_batch() {
    for (Coder& coder : coders_) coder.knows_batch = false;
  }
  /// Call when an id loses its key.
  void forget() { stale_ = true; }
  std::size_t bytes() const;

 private:
  struct Coder {
    std::size_t column;
    ColumnBuilder missed;
    BlockReader reader;
    int bits = 0;
    std::unique_ptr<KeyIndex> values;  ///< Numbers the values of a column that is no dictionary.
    Column dictionary;                 ///< Only to know it again: it owns nothing.
    std::weak_ptr<const void> owner;
    bool knows_batch = false;
  };

  /// Each gives the number of codes in use, or 0 if there are too many.
  std::size_t code_entries(Coder& coder, const Slice& slice, std::uint32_t* codes);
  std::size_t code_values(Coder& coder, const Slice& slice, std::uint32_t* codes);
  bool try_clear(int bits, const Slice& slice);
  void look_up_missed(const Slice& slice, const std::uint64_t* mask, const std::uint32_t* codes, KeyIndex& index,
                      GroupId* out);

  std::vector<Coder> coders_;
  PageVector<std::uint32_t> tags_;  ///< By code: an id plus 1, or 0.
  bool stale_ = true;
  bool given_up_ = false;
  std::int64_t credit_ = 0;  ///< Rows seen, less what clearing has cost.
};

}  // namespace lanefold
