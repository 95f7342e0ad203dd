#pragma once

#include <lanefold/type.hpp>

#include "duckdb/api.hpp"

namespace lanefold::duckdb {

using LogicalType = Owned<duckdb_logical_type>;

inline LogicalType own_type(duckdb_logical_type type) { return own(type, duckdb_destroy_logical_type); }

/// Stands for a type that only DuckDB has, such as HUGEINT.
Type foreign(duckdb_type id);
/// The type in which lanefold holds the values of a foreign one. Any other type is its own.
Type native(const Type& type);

/// Each refuses a type that the other side lacks.
LogicalType to_duckdb(const Type& type);
/// For a type with no children.
Type from_duckdb(duckdb_logical_type type);

}  // namespace lanefold::duckdb
