#include "duckdb/functions.hpp"
#include "duckdb/types.hpp"

namespace lanefold::duckdb {
namespace {

using Scalars = Instances<sql::RowValues>;

void evaluate(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector result) {
  guard(duckdb_scalar_function_set_error, info, [&] {
    const std::size_t size = duckdb_data_chunk_get_size(chunk);
    if (size == 0) return;
    auto& instance = static_cast<Scalars*>(duckdb_scalar_function_get_extra_info(info))->of_this_thread(chunk);
    const std::lock_guard lock(instance.mutex);
    for (std::size_t first = 0; first < size; first += kBlockRows) {
      const std::size_t rows = std::min(kBlockRows, size - first);
      write_rows(instance.values.evaluate(instance.reader.read(chunk, first, rows), rows), 0, rows, result, first);
    }
  });
}

void refuse(duckdb_function_info info, duckdb_data_chunk /*chunk*/, duckdb_vector /*result*/) {
  duckdb_scalar_function_set_error(info,
                                   static_cast<std::string*>(duckdb_scalar_function_get_extra_info(info))->c_str());
}

Owned<duckdb_scalar_function> make_function(const std::string& name, const Type& result,
                                            duckdb_scalar_function_t body) {
  auto function = own(duckdb_create_scalar_function(), duckdb_destroy_scalar_function);
  duckdb_scalar_function_set_name(function.get(), name.c_str());
  duckdb_scalar_function_set_return_type(function.get(), to_duckdb(result).get());
  duckdb_scalar_function_set_function(function.get(), body);
  duckdb_scalar_function_set_special_handling(function.get());  // The kernels know which parameters take NULL.
  return function;
}

}  // namespace

void register_scalars(duckdb_connection connection, const std::string& name, const std::vector<Variant>& variants) {
  const auto set = own(duckdb_create_scalar_function_set(name.c_str()), duckdb_destroy_scalar_function_set);
  for (const Variant& variant : variants) {
    const auto function = make_function(name, variant.result, evaluate);
    for (const Argument& argument : variant.arguments)
      duckdb_scalar_function_add_parameter(function.get(), to_duckdb(argument.type).get());
    if (!variant.overload->info.deterministic) duckdb_scalar_function_set_volatile(function.get());
    duckdb_scalar_function_set_extra_info(function.get(), new Scalars(variant), delete_as<Scalars>);
    check_registered(duckdb_add_scalar_function_to_set(set.get(), function.get()), name);
  }
  check_registered(duckdb_register_scalar_function_set(connection, set.get()), name);
}

void register_refusal(duckdb_connection connection, const std::string& name, const std::string& reason) {
  const auto function = make_function(name, TypeId::Int, refuse);
  duckdb_scalar_function_set_varargs(function.get(), to_duckdb(TypeId::Any).get());
  duckdb_scalar_function_set_extra_info(function.get(), new std::string(reason), delete_as<std::string>);
  check_registered(duckdb_register_scalar_function(connection, function.get()), name);
}

}  // namespace lanefold::duckdb
