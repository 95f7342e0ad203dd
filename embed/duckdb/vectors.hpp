/// Between DuckDB's flat vectors and lanefold's blocks and columns.
#pragma once

#include <span>
#include <vector>

#include <lanefold/builder.hpp>
#include <lanefold/context.hpp>

#include "duckdb/api.hpp"

namespace lanefold::duckdb {

/// Cuts blocks from a chunk. Plain numbers are not copied.
class ChunkReader {
 public:
  explicit ChunkReader(std::span<const Argument> arguments);

  /// `first` is a multiple of 64. The blocks last until the next call.
  std::span<const Block> read(duckdb_data_chunk chunk, std::size_t first, std::size_t rows);

 private:
  std::vector<ColumnBuilder> columns_;
  std::vector<BlockReader> readers_;
  std::vector<Block> blocks_;
};

/// The value that every row of a vector has, if there is one.
std::optional<Value> constant_of(duckdb_vector vector, const Type& type, std::size_t rows);

/// Copies `rows` rows of a plain column, from `first` on, to a vector from `to` on.
void write_rows(const Column& column, std::size_t first, std::size_t rows, duckdb_vector vector, std::size_t to);

}  // namespace lanefold::duckdb
