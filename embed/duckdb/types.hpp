#pragma once

#include <lanefold/type.hpp>

#include "duckdb/api.hpp"

namespace lanefold::duckdb {

using LogicalType = Owned<duckdb_logical_type>;

/// Each refuses a type that the other side lacks.
LogicalType to_duckdb(const Type& type);
Type type_of(duckdb_vector vector);

}  // namespace lanefold::duckdb
