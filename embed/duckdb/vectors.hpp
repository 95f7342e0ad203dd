/// Between DuckDB's flat vectors and lanefold's blocks and columns.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <lanefold/builder.hpp>
#include <lanefold/context.hpp>

#include "duckdb/source.hpp"

namespace lanefold::duckdb {

/// Cuts blocks from a chunk. Plain numbers are not copied.
class ChunkReader {
 public:
  /// `parameters` are the types that DuckDB was told of, if it was.
  explicit ChunkReader(std::span<const Argument> arguments, std::span<const Type> parameters = {});

  /// `first` is a multiple of 64. The blocks last until the next call.
  std::span<const Block> read(duckdb_data_chunk chunk, std::size_t first, std::size_t rows);

 private:
  struct Input {
    ColumnBuilder column;
    bool keeps_type;  ///< DuckDB gives one flat type in every call.
    std::optional<Source> source;
    bool in_place = false;  ///< The source has the layout of a block.
    BlockReader reader;
    Block block;
    std::string repeated;  ///< What the column holds copies of, so that a literal is converted only once.
  };

  static Block read(Input& input, duckdb_vector vector, std::size_t first, std::size_t rows);

  std::vector<Input> inputs_;
  std::vector<Block> blocks_;
};

/// The value that every row of a vector has, if there is one.
std::optional<Value> constant_of(duckdb_vector vector, const Type& type, std::size_t rows);

/// Copies `rows` rows of a plain column, from `first` on, to a vector from `to` on.
void write_rows(const Column& column, std::size_t first, std::size_t rows, duckdb_vector vector, std::size_t to);

}  // namespace lanefold::duckdb
