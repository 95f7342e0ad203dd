/// A key of any columns as bytes, equal exactly when the keys are. Saved state holds keys in this form.
///
/// A fixed-width column is a byte, 0 for NULL or else 1, and then the value, or zeros. Any other column is its size
/// plus 1 as a count, or 0 for NULL, and then its bytes: a string's own, or a nested value's as a Writer gives them.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include <lanefold/archive.hpp>

namespace lanefold {

/// Gives nested values as strings that are equal exactly when the values are, as keys.
class Flattener {
 public:
  /// The block lasts until the next call.
  Block flatten(const Block& nested, std::size_t rows);

 private:
  std::unique_ptr<ColumnBuilder> texts_;
  BlockReader reader_;
};

class KeyEncoder {
 public:
  /// A padded block of strings, which lasts until the next call.
  Block encode(std::span<const Block> keys, std::size_t rows);
  std::string_view encode_row(std::span<const Datum> key, std::span<const Type> types);

 private:
  std::vector<std::string_view> encoded_;
  Buffer bytes_;
  Writer row_;
  Writer nested_;
  std::vector<Block> flat_;
  std::vector<Flattener> flatteners_;
};

/// Appends one key to a builder for each column.
void decode_key(std::string_view key, std::span<ColumnBuilder> out);

}  // namespace lanefold
