// Depth 2: an accumulator on group ids that the engine computes itself.
#include <array>
#include <cstdio>

#include <lanefold/direct_calls.hpp>

int main() {
  namespace lf = lanefold;
  lf::Job job;
  const lf::Schema schema{{{"value", lf::TypeId::Double}}, /*updating=*/true};
  lf::GroupedCall sum(lf::Catalog(), job, schema, "sum");
  sum.grow(2);

  const lf::Batch rows = lf::make_batch(schema, {{1e16}, {1.0}, {7.0}, {1e16}});
  const std::array<lf::GroupId, 4> groups{0, 0, 1, 0};
  const std::array<std::int8_t, 4> signs{1, 1, 1, -1};  // The last row takes the first back.
  sum.update(rows, groups, signs);

  const lf::Batch results = sum.emit(std::array<lf::GroupId, 2>{0, 1});
  for (std::size_t row = 0; row < results.size; ++row) std::printf("%g\n", results.columns[2].at(row).as<double>());
}
