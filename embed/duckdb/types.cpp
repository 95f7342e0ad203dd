#include "duckdb/types.hpp"

#include <lanefold/error.hpp>

namespace lanefold::duckdb {
namespace {

LogicalType own_type(duckdb_logical_type type) { return own(type, duckdb_destroy_logical_type); }

const std::vector<std::pair<duckdb_type, Type>>& plain_types() {
  static const std::vector<std::pair<duckdb_type, Type>> types{
      {DUCKDB_TYPE_BOOLEAN, TypeId::Boolean},
      {DUCKDB_TYPE_TINYINT, TypeId::TinyInt},
      {DUCKDB_TYPE_SMALLINT, TypeId::SmallInt},
      {DUCKDB_TYPE_INTEGER, TypeId::Int},
      {DUCKDB_TYPE_BIGINT, TypeId::BigInt},
      {DUCKDB_TYPE_FLOAT, TypeId::Float},
      {DUCKDB_TYPE_DOUBLE, TypeId::Double},
      {DUCKDB_TYPE_VARCHAR, TypeId::String},
      {DUCKDB_TYPE_BLOB, TypeId::Bytes},
      {DUCKDB_TYPE_DATE, TypeId::Date},
      {DUCKDB_TYPE_TIMESTAMP_S, Type::timestamp(0)},
      {DUCKDB_TYPE_TIMESTAMP_MS, Type::timestamp(3)},
      {DUCKDB_TYPE_TIMESTAMP, Type::timestamp(6)},
      {DUCKDB_TYPE_TIMESTAMP_NS, Type::timestamp(9)},
      {DUCKDB_TYPE_TIMESTAMP_TZ, Type::timestamp(6, "UTC")},
      {DUCKDB_TYPE_SQLNULL, TypeId::Null},
      {DUCKDB_TYPE_ANY, TypeId::Any},
  };
  return types;
}

Type from_duckdb(const LogicalType& owned, int depth) {
  if (depth > kMaxNesting) throw Error("a type nests deeper than the limit of " + std::to_string(kMaxNesting));
  duckdb_logical_type type = owned.get();
  const duckdb_type id = duckdb_get_type_id(type);
  for (const auto& [theirs, ours] : plain_types()) {
    if (theirs == id) return ours;
  }
  if (id == DUCKDB_TYPE_DECIMAL) return Type::decimal(duckdb_decimal_width(type), duckdb_decimal_scale(type));
  if (id == DUCKDB_TYPE_LIST) return Type::array(from_duckdb(own_type(duckdb_list_type_child_type(type)), depth + 1));
  if (id != DUCKDB_TYPE_STRUCT) throw Error("an argument has a type that lanefold lacks. Cast it, say to VARCHAR.");
  std::vector<Field> fields;
  for (idx_t i = 0; i < duckdb_struct_type_child_count(type); ++i) {
    const std::unique_ptr<char, void (*)(void*)> name(duckdb_struct_type_child_name(type, i), duckdb_free);
    fields.push_back({name.get(), from_duckdb(own_type(duckdb_struct_type_child_type(type, i)), depth + 1)});
  }
  return Type::row(std::move(fields));
}

}  // namespace

LogicalType to_duckdb(const Type& type) {
  for (const auto& [theirs, ours] : plain_types()) {
    if (ours == type) return own_type(duckdb_create_logical_type(theirs));
  }
  if (type.id == TypeId::Decimal) {
    return own_type(
        duckdb_create_decimal_type(static_cast<std::uint8_t>(type.precision), static_cast<std::uint8_t>(type.scale)));
  }
  if (type.children.empty()) throw Error("DuckDB has no " + to_string(type));
  std::vector<LogicalType> owned;
  std::vector<duckdb_logical_type> children;
  std::vector<const char*> names;
  for (const Field& child : type.children) {
    children.push_back(owned.emplace_back(to_duckdb(child.type)).get());
    names.push_back(child.name.c_str());
  }
  return own_type(type.id == TypeId::Array ? duckdb_create_list_type(children[0])
                                           : duckdb_create_struct_type(children.data(), names.data(), names.size()));
}

Type type_of(duckdb_vector vector) { return from_duckdb(own_type(duckdb_vector_get_column_type(vector)), 1); }

}  // namespace lanefold::duckdb
