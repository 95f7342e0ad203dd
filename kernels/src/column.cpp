#include <lanefold/column.hpp>

namespace lanefold {

Column Column::slice(std::size_t first, std::size_t rows) const {
  if (first > size || rows > size - first) throw Error("a slice passes the end of its column");
  if (is_unchecked) check_ends(first, rows);
  Column part = *this;
  part.offset += first;
  part.size = rows;
  return part;
}

std::size_t Column::variable_bytes(std::size_t first, std::size_t rows, std::size_t per_item) const {
  // A column that no query reads may have no buffers.
  if (children.empty() && (type.storage() != Storage::Text || values == nullptr)) return 0;
  if (type.storage() != Storage::Text && type.children.empty()) return 0;
  std::size_t total = 0;
  if (encoding == Encoding::Dictionary || encoding == Encoding::View) {
    for (std::size_t row = first; row < first + rows; ++row) {
      if (!has_validity_bit(row)) continue;
      total += encoding == Encoding::View ? view_at(row).size()
                                          : children[0].variable_bytes(dictionary_index(row), 1, per_item);
    }
  } else if (type.id == TypeId::Row) {
    for (const Column& field : children) total += field.variable_bytes(offset + first, rows, per_item);
  } else {
    const std::size_t count = start_of(first + rows) - start_of(first);
    total = children.empty() ? count : count * per_item + children[0].variable_bytes(start_of(first), count, per_item);
  }
  return total;
}

std::size_t Column::value_bytes() const {
  if (encoding == Encoding::Dictionary) return index_bytes;
  if (encoding == Encoding::View) return kViewBytes;
  if (type.storage() == Storage::Text || type.id == TypeId::Array) return encoding == Encoding::Large ? 8 : 4;
  if (type.id == TypeId::Opaque) return static_cast<std::size_t>(type.precision);
  return type.storage() == Storage::Cell || type.storage() == Storage::Bool ? 0 : width(type.storage());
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
  if (validity == nullptr) return;
  RowBits valid;
  copy_bits(validity, offset + first, rows, valid.data());
  const auto null = static_cast<std::uint32_t>(children[0].size);
  for_each_row(complement(valid.data(), rows).data(), rows, [&](std::size_t row) { out[row] = null; });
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
  if (size == 0) throw Error("the type " + to_string(cell.column->type) + " is not supported");
  return {static_cast<const char*>(cell.column->values) + (cell.column->offset + cell.row) * size, size};
}

}  // namespace lanefold
