#pragma once

#include <memory>

#include "groups/key_index.hpp"
#include "groups/word_table.hpp"

namespace lanefold {

/// Turns one key column into parts of a WordTable, and back. It adds a part only when the data first needs it.
class KeyCoder {
 public:
  KeyCoder() = default;
  KeyCoder(const KeyCoder&) = delete;
  KeyCoder& operator=(const KeyCoder&) = delete;
  virtual ~KeyCoder() = default;

  /// Gives the table the values of its parts.
  virtual void encode(const KeyColumn& column, const KeyRows& rows) = 0;
  /// For at most kBlockRows.
  virtual void decode(std::span<const GroupId> groups, ColumnBuilder& out) const = 0;

  /// What it holds beside the table.
  virtual std::size_t bytes() const { return 0; }
  /// Lets go of all that these groups do not need, which may change their parts.
  virtual void sweep(std::span<const GroupId> /*groups*/) {}
};

/// Null unless the type's values have at most 128 bits.
std::unique_ptr<KeyCoder> make_number_coder(const Type& type, WordTable& table);
std::unique_ptr<KeyCoder> make_text_coder(const Type& type, WordTable& table, Job& job);

}  // namespace lanefold
