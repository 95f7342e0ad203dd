/// The entry point: reads the settings, and registers the catalog.
#include <set>

#include <lanefold/settings.hpp>
#include <lanefold/tokens.hpp>

#include "duckdb/functions.hpp"

namespace lanefold::duckdb {
namespace {

using TextRows = std::vector<std::vector<std::string>>;

/// Every column must be a VARCHAR with no NULL.
TextRows query(duckdb_connection connection, const char* sql) {
  duckdb_result result;
  const duckdb_state state = duckdb_query(connection, sql, &result);
  const std::unique_ptr<duckdb_result, void (*)(duckdb_result*)> owned(&result, duckdb_destroy_result);
  if (state == DuckDBError) throw Error(duckdb_result_error(&result));
  ChunkReader reader(std::vector(duckdb_column_count(&result), Argument{TypeId::String}));
  TextRows rows;
  while (const auto chunk = own(duckdb_fetch_chunk(result), duckdb_destroy_data_chunk)) {
    const std::size_t size = duckdb_data_chunk_get_size(chunk.get());
    for (std::size_t first = 0; first < size; first += kBlockRows) {
      const std::size_t count = std::min(kBlockRows, size - first);
      const auto blocks = reader.read(chunk.get(), first, count);
      for (std::size_t row = 0; row < count; ++row) {
        rows.emplace_back();
        for (const Block& block : blocks) rows.back().emplace_back(block.get<std::string_view>(row));
      }
    }
  }
  return rows;
}

Type nested_type(const std::string& text) {
  Type type = parse_type(text);
  if (type.children.empty() || type.is_open()) throw Error(quote(text) + " is not a ROW or an ARRAY of whole types");
  if (has_part(type, [](const Type& part) { return part.id == TypeId::Decimal; }))
    throw Error(quote(text) +
                " cannot hold a DECIMAL, since DuckDB would round others to fit it. Use a VARCHAR or a DOUBLE.");
  return type;
}

/// Their result's type comes from SQL's own syntax, which DuckDB has.
bool is_syntax(const Catalog& catalog, const Catalog& builtins, const std::string& name) {
  return std::ranges::contains(std::array{"array", "cast", "in", "row", "try_cast"}, name) &&
         catalog.overloads(name)[0] == builtins.overloads(name)[0];
}

/// Only a database in memory counts, so that opening someone's file can never load their code.
void read_settings(duckdb_connection connection, Catalog& catalog, Job& job, std::vector<Type>& nested) {
  if (query(connection,
            "SELECT database_name FROM system.main.duckdb_databases() WHERE database_name = "
            "'lanefold_setup' AND path IS NULL AND type = 'duckdb'")
          .empty())
    return;
  for (const auto& row : query(connection, "SELECT name::VARCHAR, value::VARCHAR FROM lanefold_setup.main.settings")) {
    if (row[0] == "plugin") {
      catalog.load_plugin(row[1]);
    } else if (row[0] == "nested_type") {
      nested.push_back(nested_type(row[1]));
    } else {
      apply_setting(job, row[0], row[1]);
    }
  }
}

void register_catalog(duckdb_connection connection) {
  const Catalog builtins;
  const auto shared = std::make_shared<Catalog>(builtins);
  Catalog& catalog = *shared;
  Job job;
  std::vector<Type> nested;
  read_settings(connection, catalog, job, nested);
  std::set<std::string> taken;
  for (const auto& row : query(connection,
                               "SELECT lower(function_name) FROM system.main.duckdb_functions() UNION "
                               "SELECT keyword_name FROM system.main.duckdb_keywords() "
                               "WHERE keyword_category <> 'unreserved'"))
    taken.insert(row[0]);
  for (const std::string& name : catalog.names()) taken.insert("lf_" + name);

  const std::string version = duckdb_library_version();
  for (const std::string& name : catalog.names()) {
    if (is_syntax(catalog, builtins, name)) continue;
    if (catalog.overloads(name)[0]->info.ignores_frame) continue;  // DuckDB would give it its frame.
    const std::vector<Variant> variants = variants_of(shared, builtins, name, job, nested);
    const FunctionKind kind = catalog.overloads(name)[0]->info.kind;
    const bool aggregate = kind == FunctionKind::Aggregate || kind == FunctionKind::TableAggregate;
    for (const std::string& spelling : {"lf_" + name, name}) {
      if (spelling == name && taken.contains(name)) continue;
      if (aggregate && version.starts_with("v1.")) {
        register_refusal(connection, spelling,
                         name + " needs DuckDB 2.0 or later: in " + version +
                             ", an extension's aggregate crashes DuckDB under OVER () and ORDER BY");
      } else if (std::ranges::all_of(variants,
                                     [&](const Variant& one) { return aggregate && one.arguments.empty(); })) {
        register_refusal(connection, spelling, name + " has no signature that DuckDB's C API can express");
      } else {
        (aggregate ? register_aggregates : register_scalars)(connection, spelling, variants);
      }
    }
  }
}

}  // namespace
}  // namespace lanefold::duckdb

DUCKDB_EXTENSION_ENTRYPOINT(duckdb_connection connection, duckdb_extension_info info, duckdb_extension_access* access) {
  bool loaded = false;
  lanefold::duckdb::guard(access->set_error, info, [&] {
    lanefold::duckdb::register_catalog(connection);
    loaded = true;
  });
  return loaded;
}
