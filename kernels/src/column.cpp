#include <lanefold/column.hpp>

namespace lanefold {

Column Column::slice(std::size_t first, std::size_t rows) const {
  if (first > size || rows > size - first) throw Error("a slice passes the end of its column");
  Column part = *this;
  part.offset += first;
  part.size = rows;
  return part;
}

std::size_t Column::dictionary_index(std::size_t row) const {
  std::size_t index = 0;
  visit_width(index_bytes, [&]<class T>(T) { index = static_cast<std::size_t>(load<T>(values, offset + row)); });
  return index;
}

void Column::read_dictionary_indices(std::size_t first, std::size_t rows, std::uint32_t* out) const {
  visit_width(index_bytes, [&, indices = values, at = offset + first]<class T>(T) {
    for (std::size_t i = 0; i < rows; ++i) out[i] = static_cast<std::uint32_t>(load<T>(indices, at + i));
  });
  for (std::size_t i = 0; validity != nullptr && i < rows; ++i) {
    if (!has_validity_bit(first + i)) out[i] = static_cast<std::uint32_t>(children[0].size);
  }
}

Datum Column::dictionary_at(std::size_t row) const {
  return has_validity_bit(row) ? children[0].at(dictionary_index(row)) : Datum{};
}

std::string_view Column::view_at(std::size_t row) const {
  const char* view = static_cast<const char*>(values) + kViewBytes * (offset + row);
  const auto length = load<std::uint32_t>(view, 0);
  if (length <= kInlineViewBytes) return {view + 4, length};
  return {static_cast<const char*>(view_buffers[load<std::uint32_t>(view, 2)]) + load<std::uint32_t>(view, 3), length};
}

std::string_view opaque_bytes(const Cell& cell) {
  const auto size = static_cast<std::size_t>(cell.column->type.precision);
  return {static_cast<const char*>(cell.column->values) + (cell.column->offset + cell.row) * size, size};
}

}  // namespace lanefold
