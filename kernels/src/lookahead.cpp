#include <lanefold/lookahead.hpp>

#include <algorithm>

namespace lanefold {

void Lookahead::add(const Column& column, std::size_t first, std::size_t rows) {
  if (first >= column.size || rows == 0) return;
  rows = std::min(rows, column.size - first);
  const std::size_t start = column.offset + first;
  if (column.validity != nullptr) {
    const auto* const bits = static_cast<const char*>(column.validity);
    for (std::size_t at = start / 8; at < (start + rows) / 8; at += 64) __builtin_prefetch(bits + at);
    __builtin_prefetch(bits + (start + rows - 1) / 8);
  }
  if (const std::size_t bytes = column.value_bytes(); bytes > 0)
    add(static_cast<const char*>(column.values) + start * bytes, rows * bytes);
  if (column.text == nullptr || first == 0) return;
  // The next rows' own offsets are not here yet, so their strings are taken to be as long as those before.
  const std::size_t before = std::min(first, kBlockRows);
  const std::size_t from = column.start_of(first);
  const std::size_t guess = (from - column.start_of(first - before)) * rows / before;
  const std::size_t end = column.start_of(column.size);
  if (from < end) add(column.text + from, std::min(guess, end - from));
}

}  // namespace lanefold
