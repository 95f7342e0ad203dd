#include "duckdb/functions.hpp"
#include "duckdb/types.hpp"

namespace lanefold::duckdb {
namespace {

using Scalars = Instances<sql::RowValues>;

/// A product has the places of both its factors, and must not lose one that counts.
void require_exact_products(std::span<const Block> factors, std::size_t rows) {
  const int excess = factors[0].type->scale + factors[1].type->scale - kWideScale;
  if (excess <= 0) return;
  const Int128 unit = kPowersOfTen[static_cast<std::size_t>(excess)];
  for (std::size_t row = 0; row < rows; ++row) {
    if (!has_row(factors[0].validity, row) || !has_row(factors[1].validity, row)) continue;
    if (factors[0].get<Int128>(row) % unit * (factors[1].get<Int128>(row) % unit) % unit == 0) continue;
    throw Error("a product has more than the " + std::to_string(kWideScale) +
                " places that lanefold's DECIMAL has in DuckDB. Round the factors, or cast them to DOUBLE.");
  }
}

void evaluate(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector result) {
  guard(duckdb_scalar_function_set_error, info, [&] {
    const std::size_t size = duckdb_data_chunk_get_size(chunk);
    if (size == 0) return;
    auto& scalars = *static_cast<Scalars*>(duckdb_scalar_function_get_extra_info(info));
    auto& instance = scalars.of_this_thread(chunk);
    const bool multiplies = scalars.variant().keeps_wide_scale && scalars.variant().overload->info.name == "times";
    const std::lock_guard lock(instance.mutex);
    for (std::size_t first = 0; first < size; first += kBlockRows) {
      const std::size_t rows = std::min(kBlockRows, size - first);
      const auto arguments = instance.reader.read(chunk, first, rows);
      if (multiplies) require_exact_products(arguments, rows);
      write_rows(instance.values.evaluate(arguments, rows), 0, rows, result, first);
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
    const auto function = make_function(name, variant.declared_result(), evaluate);
    for (const Type& type : variant.declared_parameters())
      duckdb_scalar_function_add_parameter(function.get(), to_duckdb(type).get());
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
