#include "sweeps.hpp"

#include <algorithm>

#include <lanefold/builder.hpp>

namespace lanefold::bench {
namespace {

constexpr std::size_t kKeyedRows = 500'000;

Table in_batches(const Batch& rows, const Schema& schema, std::size_t batch_rows, std::size_t total) {
  Table table{schema, {}};
  for (std::size_t done = 0; done < total; done += batch_rows)
    table.batches.push_back(rows.slice(done % rows.size, std::min(batch_rows, total - done)));
  return table;
}

/// The sample's rows over and over, in one batch.
Batch tiled(const Batch& sample, std::size_t rows) {
  Batch batch{rows};
  std::vector<std::uint32_t> picks(rows);
  for (std::size_t row = 0; row < rows; ++row) picks[row] = static_cast<std::uint32_t>(row % sample.size);
  for (const Column& column : sample.columns) {
    ColumnBuilder builder(column.type);
    builder.append_rows(column, picks);
    batch.columns.push_back(builder.finish());
  }
  return batch;
}

/// In the first column.
Table with_nulls(Table table, std::uint64_t percent) {
  Random random(3);
  Batch& batch = table.batches[0];
  ColumnBuilder column(batch.columns[0].type);
  for (std::size_t row = 0; row < batch.size; ++row)
    column.append(below(random, 100) < percent ? Datum() : batch.columns[0].at(row));
  batch.columns[0] = column.finish();
  std::fill(table.batches.begin() + 1, table.batches.end(), batch);
  return table;
}

class Sweeps {
 public:
  explicit Sweeps(const Catalog& catalog) {
    for (const std::string& name : Catalog().names()) {
      if (name == "cast") continue;
      const auto overload = usual_overloads(catalog, name)[0];
      add_samples(name, sample_workload(catalog, *overload));
      if (overload->info.kind >= FunctionKind::Aggregate && !overload->info.over_window_only)
        add_keyed(name, usual_call(name, name == "weighted_avg" ? "v" : "x"));
    }
    add_input_sizes();
    add_emissions();
  }

  std::vector<Workload> all;

 private:
  Workload& add(const std::string& dimension, const std::string& call, const std::string& setting,
                std::function<Table()> input, const Query& query) {
    return all.emplace_back(
        Workload{"sweep: " + dimension, call + " | " + setting, std::move(input), query, Ways::Default});
  }

  void add_samples(const std::string& name, const SampleWorkload& sample) {
    for (const std::size_t rows : {std::size_t{64}, kBlockRows, std::size_t{1} << 16, std::size_t{1} << 20}) {
      const auto input = [sample, rows] {
        return in_batches(tiled(sample.input.batches[0], std::max(rows, 8 * kBlockRows)), sample.input.schema, rows,
                          std::max<std::size_t>(rows, 1 << 16));
      };
      Workload& workload = add("batch size", name, std::to_string(rows), input, sample.query);
      if (std::holds_alternative<Select>(sample.query) || std::holds_alternative<Aggregate>(sample.query))
        workload.rivals.push_back({.name = "through C", .task = Task::RunThroughC});
    }
    for (const std::uint64_t percent : {0U, 10U, 50U, 90U})
      add(
          "NULL share", name, std::to_string(percent) + "%",
          [sample, percent] { return with_nulls(sample.input, percent); }, sample.query);
  }

  void add_keyed(const std::string& name, const std::string& call) {
    const auto add_shape = [&](const char* dimension, const std::string& setting, Shape shape) {
      shape.rows = kKeyedRows;
      add(dimension, name, setting, [shape] { return keyed_rows(shape); }, Aggregate{{"k"}, {call}});
    };
    for (const std::size_t keys : {2U, 100U, 10'000U, 100'000U})
      add_shape("key count", std::to_string(keys), {.keys = keys});
    add_shape("order of 10k keys", "Zipf", {.keys = 10'000, .spread = Keys::Zipf});
    add_shape("order of 10k keys", "sorted", {.keys = 10'000, .spread = Keys::Sorted});
    if (!Catalog().overloads(name)[0]->implementation.retracts) return;
    for (const int percent : {10, 45})
      add_shape("retraction share", std::to_string(percent) + "%", {.keys = 10'000, .retract_percent = percent});
  }

  void add_input_sizes() {
    const std::vector<std::pair<std::string, Query>> queries{{"weighted_avg", Aggregate{{"k"}, {"weighted_avg(v, w)"}}},
                                                             {"top2", Aggregate{{"k"}, {"top2(v)"}}},
                                                             {"sum of add", Aggregate{{}, {"sum(add(x, x))"}}}};
    for (const std::size_t rows : {10'000U, 1'000'000U, 100'000'000U}) {
      const auto input = [rows] {
        const Table some = keyed_rows({.rows = std::min<std::size_t>(rows, 10'000'000), .keys = 1000});
        return in_batches(some.batches[0], some.schema, 1'000'000, rows);
      };
      for (const auto& [name, query] : queries) add("input size", name, std::to_string(rows), input, query);
    }
  }

  void add_emissions() {
    const auto input = [] { return keyed_rows({.rows = 10'000, .keys = 4, .retract_percent = 25}); };
    for (const int n : {2, 10, 100}) {
      for (const std::string function : {"whole_top_n", "top_n"})
        add("N, emitting each change", function, std::to_string(n), input,
            Aggregate{{"k"}, {function + "(i, " + std::to_string(n) + ")"}, Emission::PerRow});
    }
  }
};

}  // namespace

std::vector<Workload> sweeps(const Catalog& catalog) { return Sweeps(catalog).all; }

}  // namespace lanefold::bench
