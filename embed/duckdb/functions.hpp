#pragma once

#include <string>

#include "duckdb/variant.hpp"

namespace lanefold::duckdb {

/// Scalar and table functions.
void register_scalars(duckdb_connection connection, const std::string& name, const std::vector<Variant>& variants);
/// Aggregates and table aggregates.
void register_aggregates(duckdb_connection connection, const std::string& name, const std::vector<Variant>& variants);
/// A function that takes anything, and fails with `reason`.
void register_refusal(duckdb_connection connection, const std::string& name, const std::string& reason);

template <class T>
void delete_as(void* object) {
  delete static_cast<T*>(object);
}

inline void check_registered(duckdb_state state, const std::string& name) {
  if (state == DuckDBError) throw Error("DuckDB refused to register " + name);
}

}  // namespace lanefold::duckdb
