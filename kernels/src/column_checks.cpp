/// The checks of an imported column that take a pass over its rows.
#include <lanefold/column.hpp>
#include <lanefold/row_loops.hpp>

namespace lanefold {

void require_valid_arrow(bool holds, const char* fault) {
  if (!holds) throw Error(std::string("an Arrow array is not valid: ") + fault);
}

void Column::check_ends(std::size_t first, std::size_t rows) const {
  if (encoding == Encoding::Dictionary) return;
  const std::size_t limit = std::size_t{1} << (encoding == Encoding::Large ? 63 : 31);
  require_valid_arrow(
      start_of(first) <= start_of(first + rows) && start_of(first + rows) <= start_of(size) && start_of(size) < limit,
      "its offsets are negative or go backwards");
}

void Column::check_rows(std::size_t first, std::size_t rows) const {
  const std::size_t bytes = encoding == Encoding::Dictionary ? index_bytes : encoding == Encoding::Large ? 8 : 4;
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
