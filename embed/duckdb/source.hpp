/// Reads a DuckDB vector of any type. A value arrives whole, or is refused.
#pragma once

#include <vector>

#include <lanefold/builder.hpp>
#include <lanefold/numbers.hpp>

#include "duckdb/types.hpp"

namespace lanefold::duckdb {

/// DuckDB keeps a DECIMAL in the narrowest integer that holds its precision.
template <class Visit>
void visit_decimal(const Type& type, Visit visit) {
  if (type.precision <= 4) return visit(std::int16_t{});
  if (type.precision <= 9) return visit(std::int32_t{});
  type.precision <= 18 ? visit(std::int64_t{}) : visit(Int128{});
}

class Source {
 public:
  explicit Source(duckdb_vector vector, int depth = 1);

  /// Goes on to another vector of the same type, which has no children.
  void move_to(duckdb_vector vector);

  /// The lanefold type that is nearest to the vector's.
  const Type& type() const { return type_; }
  /// Whether the vector has this very type, and not one that only DuckDB has.
  bool is(const Type& type) const;
  /// If the rows are copies of one number, as a literal's are, bytes that tell it from any other. Otherwise empty.
  std::string repeated_number(std::size_t first, std::size_t rows) const;
  /// Converts to the builder's type. Only a FLOAT or a DOUBLE may get a rounded value.
  void append(std::size_t first, std::size_t rows, ColumnBuilder& out) const;

 private:
  template <class Visit>
  void visit_number(Visit visit) const;
  void append_numbers(std::size_t first, std::size_t rows, ColumnBuilder& out) const;
  void append_one(std::size_t row, ColumnBuilder& out) const;
  const Source& field(const Type& row, std::size_t index) const;

  LogicalType logical_;
  duckdb_type id_;
  Type type_;
  const void* data_;
  const std::uint64_t* validity_;
  std::vector<Source> children_;
};

}  // namespace lanefold::duckdb
