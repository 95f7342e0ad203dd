#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <lanefold/bits.hpp>
#include <lanefold/datum.hpp>
#include <lanefold/type.hpp>

namespace lanefold {

enum class Encoding : std::uint8_t {
  Plain,
  Large,       ///< Strings and arrays with 64-bit offsets.
  View,        ///< Strings as 16-byte views.
  Dictionary,  ///< Indices into `children[0]`.
};

/// A view is four words: the length, then either the bytes themselves or a prefix, a buffer and an offset.
inline constexpr std::size_t kViewBytes = 16;
inline constexpr std::size_t kInlineViewBytes = 12;

/// An immutable column in Arrow's layout. Copies share their buffers.
struct Column {
  Type type;
  std::size_t size = 0;
  std::size_t offset = 0;  ///< Of row 0 in `validity`, in `values` and in the fields of a ROW.
  Encoding encoding = Encoding::Plain;
  std::uint8_t index_bytes = 0;
  bool is_unchecked = false;  ///< Its offsets, views or indices need `check_rows` before use. Only operators see such.
  bool has_slack = false;     ///< Buffer::kSlack bytes past the last string may be read.
  std::int32_t view_buffer_count = 0;  ///< For `check_rows`. Their sizes follow them.
  const void* validity = nullptr;      ///< Null if no row is NULL.
  const void* values = nullptr;        ///< Values, bits, offsets, views or dictionary indices.
  const char* text = nullptr;          ///< What string offsets point into.
  const void* const* view_buffers = nullptr;
  std::vector<Column> children;
  std::shared_ptr<const void> owner;

  Column slice(std::size_t first, std::size_t rows) const;
  /// Refuses offsets, views or dictionary indices that point outside the column's data.
  void check_rows(std::size_t first, std::size_t rows) const;
  /// The part of that which takes no pass.
  void check_ends(std::size_t first, std::size_t rows) const;

  [[gnu::always_inline]] Datum at(std::size_t row) const {
    if (encoding == Encoding::Dictionary) [[unlikely]]
      return dictionary_at(row);
    if (!has_validity_bit(row)) return {};
    if (type.id == TypeId::BigInt || type.id == TypeId::Double) return {type, plain_at<std::uint64_t>(row)};
    return visit_storage(type.storage(), [&]<class T>(T) { return Datum(type, plain_at<T>(row)); });
  }

  bool has_validity_bit(std::size_t row) const { return validity == nullptr || arrow_bit(validity, offset + row); }

  /// Where the bytes of a string, or the items of an ARRAY, start.
  std::size_t start_of(std::size_t row) const {
    return encoding == Encoding::Large ? load<std::uint64_t>(values, offset + row)
                                       : load<std::uint32_t>(values, offset + row);
  }

  /// The bytes of the strings in these rows, plus `per_item` for each item of an ARRAY, whatever the encoding.
  std::size_t variable_bytes(std::size_t first, std::size_t rows, std::size_t per_item) const;

  /// The bytes that each row has in `values`, or 0 if they are bits or there are none.
  std::size_t value_bytes() const;

  std::size_t dictionary_index(std::size_t row) const;
  /// For at most kBlockRows. A NULL row gives the dictionary's size.
  void read_dictionary_indices(std::size_t first, std::size_t rows, std::uint32_t* out) const;
  std::string_view view_at(std::size_t row) const;

 private:
  Datum dictionary_at(std::size_t row) const;

  template <class T>
  T plain_at(std::size_t row) const {
    if constexpr (std::is_same_v<T, bool>) {
      return arrow_bit(values, offset + row);
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      if (encoding == Encoding::View) return view_at(row);
      return {text + start_of(row), start_of(row + 1) - start_of(row)};
    } else if constexpr (std::is_same_v<T, Cell>) {
      return {this, row};
    } else {
      return load<T>(values, offset + row);
    }
  }
};

void require_valid_arrow(bool holds, const char* fault);

/// The bytes of an opaque value.
std::string_view opaque_bytes(const Cell& cell);

}  // namespace lanefold
