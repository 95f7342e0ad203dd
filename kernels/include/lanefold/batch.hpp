#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <lanefold/column.hpp>
#include <lanefold/value.hpp>

namespace lanefold {

/// Flink's byte codes. The odd ones take a row away.
enum class RowKind : std::uint8_t { Insert, UpdateBefore, UpdateAfter, Delete };

inline bool retracts(RowKind kind) { return (static_cast<std::uint8_t>(kind) & 1) != 0; }
/// "+I", "-U", "+U" or "-D".
std::string_view to_string(RowKind kind);
RowKind parse_row_kind(std::string_view text);

struct Schema {
  std::vector<Field> fields;
  bool updating = false;  ///< Rows may be retracted. If not, aggregates pick their cheaper state.

  /// An exact match, or else the only one that differs in letter case alone.
  std::size_t index_of(std::string_view name) const;
};

struct Batch {
  std::size_t size = 0;
  std::vector<Column> columns;
  /// Plain TINYINT codes, none NULL, or an unchecked column for `to_row_kinds`. Without it every row is an insert.
  std::optional<Column> kinds;

  /// Null if every row is an insert.
  const RowKind* kind_codes() const {
    return kinds ? static_cast<const RowKind*>(kinds->values) + kinds->offset : nullptr;
  }
  RowKind kind(std::size_t row) const { return kinds ? kind_codes()[row] : RowKind::Insert; }
  Batch slice(std::size_t first, std::size_t rows) const;
  /// For the columns that are unchecked.
  void check_rows(std::size_t first, std::size_t rows) const {
    for (const Column& column : columns) {
      if (column.is_unchecked) column.check_rows(first, rows);
    }
  }
  /// The bytes that these rows have in columns of strings with offsets.
  std::size_t text_bytes(std::size_t first, std::size_t rows) const;
  Value::List row(std::size_t index) const;
};

/// `kinds` is empty, or has one entry for each row.
Batch make_batch(const Schema& schema, const std::vector<Value::List>& rows, const std::vector<RowKind>& kinds = {});

/// Turns a column of "+I", "-U", "+U" and "-D", or of the codes 0 to 3, into `Batch::kinds`.
Column to_row_kinds(const Column& column);
/// The same for some of its rows.
void read_row_kinds(const Column& column, std::size_t first, std::size_t rows, RowKind* out);
bool holds_kind_codes(const Column& column);

/// Refuses a batch whose columns or row kinds are not what `schema` says.
void check_batch(const Batch& batch, const Schema& schema);
/// Its two parts. Only the second takes a pass over rows.
void check_layout(const Batch& batch, const Schema& schema);
void check_kinds(std::span<const RowKind> kinds, const Schema& schema);

}  // namespace lanefold
