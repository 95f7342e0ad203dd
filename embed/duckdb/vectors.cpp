#include "duckdb/vectors.hpp"

namespace lanefold::duckdb {
namespace {

bool has_same_layout(const Type& type) {
  if (type.id == TypeId::Decimal) return type.precision > 18;
  return type.storage() >= Storage::Int8 && type.storage() <= Storage::Double;
}

Block block_in_place(duckdb_vector vector, const Type& type, std::size_t first, std::size_t rows) {
  const std::uint64_t* validity = duckdb_vector_get_validity(vector);
  return {&type, static_cast<const char*>(duckdb_vector_get_data(vector)) + first * width(type.storage()),
          validity == nullptr || all_rows(validity + first / 64, rows) ? nullptr : validity + first / 64};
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

ChunkReader::ChunkReader(std::span<const Argument> arguments, std::span<const Type> parameters)
    : blocks_(arguments.size()) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const bool keeps_type = i < parameters.size() && !parameters[i].is_open() && parameters[i].children.empty();
    inputs_.push_back({ColumnBuilder(arguments[i].type), keeps_type, {}, false, {}, {}, {}});
  }
}

Block ChunkReader::read(Input& input, duckdb_vector vector, std::size_t first, std::size_t rows) {
  const Type& type = input.column.type();
  if (input.keeps_type && input.in_place) return block_in_place(vector, type, first, rows);
  input.keeps_type&& input.source ? input.source->move_to(vector) : static_cast<void>(input.source.emplace(vector));
  const Source& source = *input.source;
  input.in_place = has_same_layout(type) && source.is(type);
  if (input.in_place) return block_in_place(vector, type, first, rows);
  std::string repeated = source.repeated_number(first, rows);
  if (repeated.empty() || repeated != input.repeated || rows > input.column.size()) {
    input.repeated.clear();
    input.column.clear();
    source.append(first, rows, input.column);
    input.block = input.reader.read(input.column.view(), 0, rows);
    input.repeated = std::move(repeated);
  }
  return input.block;
}

std::span<const Block> ChunkReader::read(duckdb_data_chunk chunk, std::size_t first, std::size_t rows) {
  for (std::size_t i = 0; i < inputs_.size(); ++i)
    blocks_[i] = read(inputs_[i], duckdb_data_chunk_get_vector(chunk, i), first, rows);
  return blocks_;
}

std::optional<Value> constant_of(duckdb_vector vector, const Type& type, std::size_t rows) {
  ColumnBuilder builder(type);
  Source(vector).append(0, rows, builder);
  const Column& column = builder.view();
  Value first(column.at(0));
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
      // DuckDB's only answer to a VARCHAR that it cannot hold is to make the row NULL.
      duckdb_vector_assign_string_element_len(vector, to + i, text.data(), text.size());
      if (!has_row(duckdb_vector_get_validity(vector), to + i)) throw Error("a STRING result is not valid UTF-8");
    }
  } else if (type.id == TypeId::Array) {
    write_lists(column, first, rows, vector, to);
  } else {
    for (std::size_t i = 0; i < column.children.size(); ++i)
      write_rows(column.children[i], from, rows, duckdb_struct_vector_get_child(vector, i), to);
  }
}

}  // namespace lanefold::duckdb
