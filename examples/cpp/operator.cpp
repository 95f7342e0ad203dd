// Depth 3: a whole operator, stopped and resumed from its saved state.
#include <iostream>

#include <lanefold/compare.hpp>

int main() {
  namespace lf = lanefold;
  const lf::Catalog catalog;
  lf::Job job;
  const lf::Schema schema{{{"drink", lf::TypeId::String}, {"price", lf::TypeId::Int}}, /*updating=*/true};
  const lf::Aggregate query{.keys = {"drink"}, .calls = {"max(price)"}, .emission = lf::Emission::PerRow};

  lf::Operator first(catalog, job, schema, {query});
  const lf::Sink print = [&](const lf::Batch& batch) {
    for (std::size_t row = 0; row < batch.size; ++row) {
      std::cout << to_string(batch.kind(row)) << lf::describe_row(batch.row(row), first.output_schema()) << '\n';
    }
  };
  first.push(lf::make_batch(schema, {{"tea", 3}, {"tea", 5}}), print);

  lf::Operator second(catalog, job, schema, {query});
  second.restore(first.save());
  second.push(lf::make_batch(schema, {{"tea", 5}}, {lf::RowKind::Delete}), print);
  second.finish(print);
}
