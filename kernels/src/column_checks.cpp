/// The checks of an imported column that take a pass over its rows.
#include <array>

#include <lanefold/column.hpp>
#include <lanefold/row_loops.hpp>

namespace lanefold {
namespace {

bool has_offsets(const Column& column) {
  return (column.encoding == Encoding::Plain || column.encoding == Encoding::Large) &&
         (column.type.storage() == Storage::Text || column.type.id == TypeId::Array);
}

void check_views(const Column& column, std::size_t first, std::size_t rows) {
  std::uint32_t longer = 0;  // A loop with no branch settles the common case.
  for (std::size_t row = first; row < first + rows; ++row)
    longer |= load<std::uint32_t>(column.values, 4 * (column.offset + row)) > kInlineViewBytes ? 1 : 0;
  const std::int32_t count = column.view_buffer_count;
  for (std::size_t row = first; longer != 0 && row < first + rows; ++row) {
    const auto [length, prefix, buffer, start] = load<std::array<std::int32_t, 4>>(column.values, column.offset + row);
    if (!column.has_validity_bit(row) || (length >= 0 && length <= 12)) continue;
    require_valid_arrow(length > 0 && buffer >= 0 && buffer < count && start >= 0 &&
                            column.view_buffers[buffer] != nullptr &&
                            std::int64_t{start} + length <=
                                load<std::int64_t>(column.view_buffers[count], static_cast<std::size_t>(buffer)),
                        "a string view points outside its buffers");
  }
}

}  // namespace

void require_valid_arrow(bool holds, const char* fault) {
  if (!holds) throw Error(std::string("an Arrow array is not valid: ") + fault);
}

void Column::check_ends(std::size_t first, std::size_t rows) const {
  if (!has_offsets(*this)) return;
  const std::size_t limit = std::size_t{1} << (encoding == Encoding::Large ? 63 : 31);
  require_valid_arrow(
      start_of(first) <= start_of(first + rows) && start_of(first + rows) <= start_of(size) && start_of(size) < limit,
      "its offsets are negative or go backwards");
}

void Column::check_rows(std::size_t first, std::size_t rows) const {
  if (encoding == Encoding::View) return check_views(*this, first, rows);
  if (encoding != Encoding::Dictionary && !has_offsets(*this)) return;
  const std::size_t bytes = value_bytes();
  const char* const start = static_cast<const char*>(values) + (offset + first) * bytes;
  if (encoding != Encoding::Dictionary) {
    check_ends(first, rows);
    return require_valid_arrow(row_loops().ascend(start, bytes, rows), "its offsets are negative or go backwards");
  }
  if (row_loops().largest(start, bytes, rows) < children[0].size) return;
  for (std::size_t row = first; row < first + rows; ++row)
    require_valid_arrow(!has_validity_bit(row) || dictionary_index(row) < children[0].size,
                        "a dictionary index is out of range");
}

}  // namespace lanefold
