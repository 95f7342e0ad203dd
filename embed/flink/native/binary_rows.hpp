/// Flink's BinaryRowData, which Flink reads in place. A run of rows has each row's size, as 4 bytes, before it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <lanefold/batch.hpp>
#include <lanefold/builder.hpp>

namespace lanefold::flink {

/// Takes the first row off a run.
std::string_view take_row(std::string_view& run);

/// Appends the row's first fields to `columns`. It has `arity` fields in all.
void read_row(std::string_view row, std::size_t arity, std::span<ColumnBuilder> columns);
inline RowKind kind_of(std::string_view row) { return static_cast<RowKind>(row[0]); }

/// Appends one row, with no size before it.
void write_row(std::span<const Column> columns, std::size_t row, RowKind kind, Buffer& out);
void write_run(const Batch& batch, Buffer& out);

std::vector<ColumnBuilder> builders_for(const std::vector<Field>& fields);
/// As Flink's LogicalTypeParser reads it.
std::string flink_spelling(const Type& type);

}  // namespace lanefold::flink
