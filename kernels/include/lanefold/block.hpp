#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include <lanefold/bits.hpp>
#include <lanefold/column.hpp>
#include <lanefold/memory.hpp>

namespace lanefold {

/// Bytes that may be read from the start of each string of a padded block, however short the string is.
inline constexpr std::size_t kTextPadding = 32;

/// Up to kBlockRows values of one column as a plain C++ array, so that kernels need know no Arrow encoding.
struct Block {
  const Type* type = nullptr;
  const void* values = nullptr;             ///< Of the type that `visit_storage` names. Arbitrary under a NULL.
  const std::uint64_t* validity = nullptr;  ///< Null if no row is NULL.
  bool contiguous = false;                  ///< Each string, or each Cell, follows the one before it.
  bool padded = false;                      ///< See kTextPadding.

  template <class T>
  T get(std::size_t row) const {
    return load<T>(values, row);
  }
  Datum at(std::size_t row) const {
    if (!has_row(validity, row)) return {};
    return visit_storage(type->storage(), [&]<class T>(T) { return Datum(*type, get<T>(row)); });
  }
};

/// Cuts blocks from columns. Plain numbers are not copied. A block lasts until the next call.
class BlockReader {
 public:
  Block read(const Column& column, std::size_t first, std::size_t rows);

 private:
  void* scratch(const Column& column, std::size_t rows);
  Block read_text(Block block, const Column& column, std::size_t first, std::size_t rows);
  Block read_views(Block block, const Column& column, std::size_t first, std::size_t rows);
  Block read_indirect(Block block, const Column& column, std::size_t first, std::size_t rows);

  static constexpr std::size_t kMostCopiedBytes = 64 * kBlockRows;

  Buffer values_;
  Buffer text_;
  RowBits validity_{};
};

/// All the bytes of a contiguous block of strings.
std::string_view whole_text(const Block& block, std::size_t rows);

bool is_ascii(std::string_view text);
/// Whether every string in the blocks is ASCII.
bool all_ascii(std::span<const Block> blocks, std::size_t rows);

}  // namespace lanefold
