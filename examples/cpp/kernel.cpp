// Depth 1: one kernel on the engine's own buffers.
#include <array>
#include <cstdio>

#include <lanefold/catalog.hpp>
#include <lanefold/scalar_kernel.hpp>

int main() {
  namespace lf = lanefold;
  const lf::Catalog catalog;
  lf::Job job;
  const lf::Type real = lf::TypeId::Double;
  lf::Resolution call = catalog.resolve("times", {{real}, {real}});
  call.context.job = &job;
  const auto kernel = lf::open_as<lf::ScalarKernel>(call);

  // A block is up to 1,024 plain values, with an optional bitmap of those that are not NULL.
  const std::array prices{10.0, 20.0, 30.0};
  const std::array counts{1.5, 2.0, 0.5};
  const std::array arguments{lf::Block{&real, prices.data()}, lf::Block{&real, counts.data()}};
  lf::ColumnBuilder results(call.context.result);
  kernel->evaluate(arguments, prices.size(), nullptr, results);

  const lf::Column totals = results.finish();
  for (std::size_t row = 0; row < totals.size; ++row) std::printf("%g\n", totals.at(row).as<double>());
}
