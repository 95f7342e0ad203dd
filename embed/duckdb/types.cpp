#include "duckdb/types.hpp"

#include <map>

#include <lanefold/numbers.hpp>

namespace lanefold::duckdb {
namespace {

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
      {DUCKDB_TYPE_TIMESTAMP_TZ_NS, Type::timestamp(9, "UTC")},
      {DUCKDB_TYPE_SQLNULL, TypeId::Null},
      {DUCKDB_TYPE_ANY, TypeId::Any},
  };
  return types;
}

/// The message for a type that lanefold cannot hold.
std::string lacking(duckdb_type id) {
  static const std::map<duckdb_type, std::string> names{
      {DUCKDB_TYPE_TIME, "TIME"},   {DUCKDB_TYPE_TIME_NS, "TIME_NS"},   {DUCKDB_TYPE_TIME_TZ, "TIMETZ"},
      {DUCKDB_TYPE_UUID, "UUID"},   {DUCKDB_TYPE_INTERVAL, "INTERVAL"}, {DUCKDB_TYPE_BIT, "BIT"},
      {DUCKDB_TYPE_UNION, "UNION"}, {DUCKDB_TYPE_GEOMETRY, "GEOMETRY"}, {DUCKDB_TYPE_VARIANT, "VARIANT"},
  };
  const auto found = names.find(id);
  return "an argument has a type that lanefold lacks" + (found == names.end() ? "" : ", " + found->second) +
         ". Cast it, say to VARCHAR.";
}

LogicalType plain_type(duckdb_type id) {
  LogicalType type = own_type(duckdb_create_logical_type(id));
  if (duckdb_get_type_id(type.get()) != id) throw Error("this DuckDB is too old for one of the types");
  return type;
}

}  // namespace

Type foreign(duckdb_type id) {
  Type type(TypeId::Opaque);
  type.precision = id;
  return type;
}

Type native(const Type& type) {
  if (type.id != TypeId::Opaque) return type;
  switch (type.precision) {
    case DUCKDB_TYPE_UTINYINT:
    case DUCKDB_TYPE_USMALLINT:
    case DUCKDB_TYPE_UINTEGER: return TypeId::BigInt;
    case DUCKDB_TYPE_UBIGINT:
    case DUCKDB_TYPE_HUGEINT:
    case DUCKDB_TYPE_UHUGEINT:
    case DUCKDB_TYPE_BIGNUM: return Type::decimal(kMaxDecimalDigits, 0);
    case DUCKDB_TYPE_ENUM: return TypeId::String;
    default: throw Error(lacking(static_cast<duckdb_type>(type.precision)));
  }
}

Type from_duckdb(duckdb_logical_type type) {
  const duckdb_type id = duckdb_get_type_id(type);
  for (const auto& [theirs, ours] : plain_types()) {
    if (theirs == id) return ours;
  }
  return id == DUCKDB_TYPE_DECIMAL ? Type::decimal(duckdb_decimal_width(type), duckdb_decimal_scale(type))
                                   : native(foreign(id));
}

LogicalType to_duckdb(const Type& type) {
  if (type.id == TypeId::Opaque) return plain_type(static_cast<duckdb_type>(type.precision));
  for (const auto& [theirs, ours] : plain_types()) {
    if (ours == type) return plain_type(theirs);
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

}  // namespace lanefold::duckdb
