#include "tables.hpp"

#include <lanefold/builder.hpp>

namespace plain {
namespace {

template <class T>
const T* values_of(const lanefold::Table& input, std::string_view name) {
  return static_cast<const T*>(input.batches[0].columns[input.schema.index_of(name)].values);
}

}  // namespace

Rows rows_of(const lanefold::Table& input) {
  return {input.rows(),
          reinterpret_cast<const std::int8_t*>(input.batches[0].kind_codes()),
          values_of<std::int64_t>(input, "k"),
          values_of<std::int64_t>(input, "v"),
          values_of<std::int32_t>(input, "w"),
          values_of<double>(input, "x")};
}

lanefold::Table output_of(Loop loop, const lanefold::Table& input, const lanefold::Schema& schema) {
  lanefold::ColumnBuilder kinds(lanefold::TypeId::TinyInt);
  lanefold::ColumnBuilder keys(schema.fields[0].type);
  lanefold::ColumnBuilder results(schema.fields[1].type);
  lanefold::Batch batch;
  run(loop, rows_of(input), [&](const Rows& rows) {
    for (std::size_t row = 0; row < rows.size; ++row) {
      kinds.append(rows.kinds[row]);
      keys.append(rows.k[row]);
      rows.x == nullptr ? results.append(rows.v[row]) : results.append(rows.x[row]);
    }
    batch.size += rows.size;
  });
  batch.columns = {keys.finish(), results.finish()};
  if (schema.updating) batch.kinds = kinds.finish();
  return {schema, {batch}};
}

}  // namespace plain
