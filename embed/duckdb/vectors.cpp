#include "duckdb/vectors.hpp"

namespace lanefold::duckdb {
namespace {

/// DuckDB keeps a DECIMAL in the narrowest integer that holds its precision.
template <class Visit>
void visit_decimal(const Type& type, Visit visit) {
  if (type.precision <= 4) return visit(std::int16_t{});
  if (type.precision <= 9) return visit(std::int32_t{});
  type.precision <= 18 ? visit(std::int64_t{}) : visit(Int128{});
}

bool has_same_layout(const Type& type) {
  if (type.id == TypeId::Decimal) return type.precision > 18;
  return type.storage() >= Storage::Int8 && type.storage() <= Storage::Double;
}

std::string_view text_of(const duckdb_string_t& text) {
  const std::size_t size = text.value.inlined.length;
  return {size <= sizeof(text.value.inlined.inlined) ? text.value.inlined.inlined : text.value.pointer.ptr, size};
}

void append_rows(duckdb_vector vector, std::size_t first, std::size_t rows, ColumnBuilder& out) {
  const Type& type = out.type();
  const void* data = duckdb_vector_get_data(vector);
  const std::uint64_t* validity = duckdb_vector_get_validity(vector);
  for (std::size_t row = first; row < first + rows; ++row) {
    if (!has_row(validity, row) || type.id == TypeId::Null) {
      out.append_null();
    } else if (type.storage() == Storage::Text) {
      out.append(text_of(static_cast<const duckdb_string_t*>(data)[row]));
    } else if (type.id == TypeId::Decimal) {
      visit_decimal(type, [&]<class T>(T) { out.append(Int128{load<T>(data, row)}); });
    } else if (type.id == TypeId::Array) {
      const auto entry = load<duckdb_list_entry>(data, row);
      append_rows(duckdb_list_vector_get_child(vector), entry.offset, entry.length, out.child(0));
      out.end_nested();
    } else if (type.id == TypeId::Row) {
      for (std::size_t i = 0; i < type.children.size(); ++i)
        append_rows(duckdb_struct_vector_get_child(vector, i), row, 1, out.child(i));
      out.end_nested();
    } else {
      visit_width(width(type.storage()), [&]<class T>(T) { store(out.extend(1), 0, load<T>(data, row)); });
    }
  }
}

void write_lists(const Column& column, std::size_t first, std::size_t rows, duckdb_vector vector, std::size_t to) {
  const std::size_t base = duckdb_list_vector_get_size(vector);
  const std::size_t start = column.start_of(first);
  const std::size_t items = column.start_of(first + rows) - start;
  if (duckdb_list_vector_reserve(vector, base + items) == DuckDBError ||
      duckdb_list_vector_set_size(vector, base + items) == DuckDBError) {
    throw Error("DuckDB cannot hold a list of " + std::to_string(base + items) + " items");
  }
  for (std::size_t i = 0; i < rows; ++i) {
    const std::size_t own = column.start_of(first + i);
    store(duckdb_vector_get_data(vector), to + i,
          duckdb_list_entry{base + own - start, column.start_of(first + i + 1) - own});
  }
  write_rows(column.children[0], start, items, duckdb_list_vector_get_child(vector), base);
}

void write_validity(const Column& column, std::size_t first, std::size_t rows, duckdb_vector vector, std::size_t to) {
  if (column.validity != nullptr) duckdb_vector_ensure_validity_writable(vector);
  std::uint64_t* validity = duckdb_vector_get_validity(vector);
  for (std::size_t i = 0; validity != nullptr && i < rows; ++i) {
    const std::uint64_t bit = std::uint64_t{1} << ((to + i) % 64);
    std::uint64_t& word = validity[(to + i) / 64];
    word = (word & ~bit) | (column.has_validity_bit(first + i) ? bit : 0);
  }
}

}  // namespace

ChunkReader::ChunkReader(std::span<const Argument> arguments) : readers_(arguments.size()), blocks_(arguments.size()) {
  for (const Argument& argument : arguments) columns_.emplace_back(argument.type);
}

std::span<const Block> ChunkReader::read(duckdb_data_chunk chunk, std::size_t first, std::size_t rows) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, i);
    const Type& type = columns_[i].type();
    if (has_same_layout(type)) {
      const std::uint64_t* validity = duckdb_vector_get_validity(vector);
      blocks_[i] = {&type, static_cast<const char*>(duckdb_vector_get_data(vector)) + first * width(type.storage()),
                    validity == nullptr || all_rows(validity + first / 64, rows) ? nullptr : validity + first / 64};
    } else {
      columns_[i].clear();
      append_rows(vector, first, rows, columns_[i]);
      blocks_[i] = readers_[i].read(columns_[i].view(), 0, rows);
    }
  }
  return blocks_;
}

std::optional<Value> constant_of(duckdb_vector vector, const Type& type, std::size_t rows) {
  ColumnBuilder builder(type);
  append_rows(vector, 0, rows, builder);
  const Column& column = builder.view();
  const Value first(column.at(0));
  Value other;
  for (std::size_t row = 1; row < rows; ++row) {
    other.assign(column.at(row));
    if (other != first) return std::nullopt;
  }
  return first;
}

void write_rows(const Column& column, std::size_t first, std::size_t rows, duckdb_vector vector, std::size_t to) {
  if (rows == 0) return;
  const Type& type = column.type;
  void* data = duckdb_vector_get_data(vector);
  const std::size_t from = column.offset + first;
  write_validity(column, first, rows, vector, to);
  if (has_same_layout(type)) {
    const std::size_t bytes = width(type.storage());
    std::memcpy(static_cast<char*>(data) + to * bytes, static_cast<const char*>(column.values) + from * bytes,
                rows * bytes);
  } else if (type.id == TypeId::Decimal) {
    visit_decimal(type, [&]<class T>(T) {
      for (std::size_t i = 0; i < rows; ++i) store(data, to + i, static_cast<T>(load<Int128>(column.values, from + i)));
    });
  } else if (type.id == TypeId::Boolean) {
    for (std::size_t i = 0; i < rows; ++i) store(data, to + i, arrow_bit(column.values, from + i));
  } else if (type.storage() == Storage::Text) {
    for (std::size_t i = 0; i < rows; ++i) {
      if (!column.has_validity_bit(first + i)) continue;
      const auto text = column.at(first + i).as<std::string_view>();
      duckdb_vector_assign_string_element_len(vector, to + i, text.data(), text.size());
    }
  } else if (type.id == TypeId::Array) {
    write_lists(column, first, rows, vector, to);
  } else {
    for (std::size_t i = 0; i < column.children.size(); ++i)
      write_rows(column.children[i], from, rows, duckdb_struct_vector_get_child(vector, i), to);
  }
}

}  // namespace lanefold::duckdb
