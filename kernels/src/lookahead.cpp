#include <lanefold/lookahead.hpp>

#include <algorithm>

namespace lanefold {

void Lookahead::add(const Column& column, std::size_t first, std::size_t rows) {
  const std::size_t bytes = column.value_bytes();
  if (first >= column.size || bytes == 0) return;
  rows = std::min(rows, column.size - first);
  add(static_cast<const char*>(column.values) + (column.offset + first) * bytes, rows * bytes);
  // The next block's own offsets are not here yet, so its strings are taken to be as long as those before.
  if (column.text != nullptr && first >= rows)
    add(column.text + column.start_of(first), column.start_of(first) - column.start_of(first - rows));
}

}  // namespace lanefold
