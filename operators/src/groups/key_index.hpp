#pragma once

#include <memory>
#include <span>
#include <vector>

#include <lanefold/accumulator.hpp>
#include <lanefold/builder.hpp>

#include "groups/id_pool.hpp"

namespace lanefold {

/// One column of a block of keys: rows of an input column, in whatever encoding it has, or else a computed block.
struct KeyColumn {
  const Column* column = nullptr;
  std::size_t first = 0;
  Block block;

  Block read(BlockReader& reader, std::size_t rows) const {
    return column == nullptr ? block : reader.read(*column, first, rows);
  }
  bool is_dictionary() const { return column != nullptr && column->encoding == Encoding::Dictionary; }
};

struct KeyRows {
  std::span<const KeyColumn> columns;
  std::size_t size = 0;
  const std::uint64_t* mask = nullptr;  ///< A row outside it adds no key, and gets 0 or some id in use.
  Lookahead* ahead = nullptr;
};

/// Gives each distinct key a dense id. NULL is a key, all NaNs are one, and so are -0.0 and 0.0.
/// Ids follow from the order of the rows alone, never from a hash.
class KeyIndex {
 public:
  KeyIndex() = default;
  KeyIndex(const KeyIndex&) = delete;
  KeyIndex& operator=(const KeyIndex&) = delete;
  virtual ~KeyIndex() = default;

  const IdPool& ids() const { return ids_; }

  /// Finds each row's id, adding the keys that are new, and asks for the groups' rows.
  virtual void look_up(const KeyRows& rows, GroupId* out) = 0;
  /// Only the row engine's index has this.
  virtual GroupId look_up_row(std::span<const Datum> /*key*/) { fail("this key index takes only blocks"); }
  /// Appends the keys to one builder for each key column, or for each of the first few.
  virtual void write_keys(std::span<const GroupId> groups, std::span<ColumnBuilder> out) const = 0;
  /// Without the table.
  virtual std::size_t bytes() const = 0;

  virtual void erase(GroupId group) = 0;
  /// Keeps only these keys, renumbered from 0 in this order. The table must have been renumbered so already.
  virtual void keep(std::span<const GroupId> groups) = 0;

 protected:
  IdPool ids_;
};

/// Keeps the keys in the rows of `table`.
std::unique_ptr<KeyIndex> make_key_table(const std::vector<Type>& types, Job& job, GroupTable& table);
/// The row engine's: a general-purpose hash map.
std::unique_ptr<KeyIndex> make_row_index(const std::vector<Type>& types);

/// A fixed-width key as an integer, equal for equal keys.
template <FixedWidth T>
auto key_bits(T value) {
  if constexpr (std::floating_point<T>) {
    return std::bit_cast<BitsOf<T>>(canonical_nan<T>(value + 0));
  } else {
    return value;
  }
}

}  // namespace lanefold
