#pragma once

#include <string>
#include <vector>

#include <lanefold/context.hpp>

#include "groups/key_bytes.hpp"

namespace lanefold {

/// DISTINCT values, with a column for each argument, on their way between a table, blocks and saved state.
class ValueColumns {
 public:
  explicit ValueColumns(std::span<const Argument> arguments) : readers_(arguments.size()), blocks_(arguments.size()) {
    for (const Argument& argument : arguments) columns_.emplace_back(types_.emplace_back(argument.type));
  }

  const std::vector<Type>& types() const { return types_; }
  std::span<ColumnBuilder> cleared() {
    for (ColumnBuilder& column : columns_) column.clear();
    return columns_;
  }

  /// They last until the next call.
  std::span<const Block> read(std::size_t first, std::size_t rows) {
    for (std::size_t i = 0; i < blocks_.size(); ++i) blocks_[i] = readers_[i].read(columns_[i].view(), first, rows);
    return blocks_;
  }

  /// Each row's saved form, with one copy.
  std::vector<std::pair<std::string, std::int64_t>> encoded() {
    std::vector<const Column*> views;
    for (ColumnBuilder& column : columns_) views.push_back(&column.view());
    std::vector<std::pair<std::string, std::int64_t>> rows;
    std::vector<Datum> value(views.size());
    for (std::size_t row = 0; row < views[0]->size; ++row) {
      std::ranges::transform(views, value.begin(), [&](const Column* column) { return column->at(row); });
      rows.emplace_back(encoder_.encode_row(value, types_), 1);
    }
    return rows;
  }

  /// Gives the copies of each.
  std::vector<std::int64_t> read_saved(Reader& reader) {
    const std::span<ColumnBuilder> columns = cleared();
    std::vector<std::int64_t> copies;
    for (std::size_t left = reader.read_size(); left > 0; --left) {
      decode_key(reader.read_text(), columns);
      copies.push_back(reader.read_signed());
    }
    return copies;
  }

 private:
  std::vector<Type> types_;
  std::vector<ColumnBuilder> columns_;
  std::vector<BlockReader> readers_;
  std::vector<Block> blocks_;
  KeyEncoder encoder_;
};

}  // namespace lanefold
