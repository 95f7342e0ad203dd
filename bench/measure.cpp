#include "measure.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>

#include "plain/tables.hpp"
#include "through_c.hpp"

namespace lanefold::bench {
namespace {

constexpr double kLeastSeconds = 0.01;

template <class Action>
double seconds_of(Action action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Binding and freeing are left out. Allocating state and output is not.
double time_task(const Catalog& catalog, const Table& input, Rival& way) {
  if (way.plain) {
    const plain::Rows rows = plain::rows_of(input);
    return seconds_of([&] { plain::run(*way.plain, rows, [](const plain::Rows& /*output*/) {}); });
  }
  if (way.task == Task::RunThroughC) {
    ThroughC prepared(input, *way.query);
    return seconds_of([&] { prepared.run(nullptr); });
  }
  const Sink drop = [](Batch batch) { benchmark::DoNotOptimize(batch); };
  Operator op(catalog, way.job, input.schema, {*way.query});
  const double pushing = seconds_of([&] {
    for (const Batch& batch : input.batches) op.push(batch, drop);
  });
  if (way.task == Task::Run) return pushing + seconds_of([&] { op.finish(drop); });
  std::vector<std::string> parts;
  const double saving = seconds_of([&] { parts = op.save(); });
  if (way.task == Task::Save) return saving;
  Operator fresh(catalog, way.job, input.schema, {*way.query});
  return seconds_of([&] { fresh.restore(parts); });
}

/// Reads one word of each cache line of the columns, which no computation on them can beat.
double time_reading(const Table& input, const std::vector<std::string>& names, std::size_t prefetch_bytes) {
  constexpr std::size_t kRowsPerStep = 16;
  std::vector<std::pair<const char*, std::size_t>> columns;
  for (const std::string& name : names) {
    const Column& column = input.batches[0].columns[input.schema.index_of(name)];
    columns.emplace_back(static_cast<const char*>(column.values), width(column.type.storage()));
  }
  return seconds_of([&, rows = input.rows()] {
    std::uint64_t seen = 0;
    for (std::size_t row = 0; row + kRowsPerStep <= rows; row += kRowsPerStep) {
      for (const auto& [values, bytes] : columns) {
        for (std::size_t at = row * bytes; at < (row + kRowsPerStep) * bytes; at += 64) {
          if (prefetch_bytes > 0) __builtin_prefetch(values + at + prefetch_bytes);
          seen += load<std::uint64_t>(values + at);
        }
      }
    }
    benchmark::DoNotOptimize(seen);
  });
}

std::vector<Rival> ways_of(const Catalog& catalog, const Workload& workload, const Schema& schema) {
  std::vector<Rival> ways{{"row", {Backend::Row}}};
  std::vector<Isa> isas = workload.ways == Ways::BackendsOnEachIsa ? supported_isas() : std::vector{default_isa()};
  std::erase_if(isas, [](Isa isa) { return isa > default_isa(); });
  std::ranges::reverse(isas);
  if (workload.ways == Ways::Default) {
    isas.clear();
    ways.push_back({"default"});
  }
  for (const Isa isa : isas) {
    for (const Backend backend : {Backend::Loop, Backend::Xsimd, Backend::Highway}) {
      Rival way{std::string(to_string(backend)), {backend, isa}};
      // A body with no lanes runs the same loop on every backend.
      if (backend == Backend::Loop ||
          Operator(catalog, way.job, schema, {workload.query}).explain().find(" on " + way.name) != std::string::npos)
        ways.push_back(way);
    }
  }
  ways.insert(ways.end(), workload.rivals.begin(), workload.rivals.end());
  for (Rival& way : ways) way.query = way.query.value_or(workload.query);
  return ways;
}

void verify(const Catalog& catalog, const Table& input, std::vector<Rival>& ways, Outcome& outcome) {
  const Table expected = run_query(catalog, ways[0].job, input, {*ways[0].query});
  for (Rival& way : std::span(ways).subspan(1)) {
    Operator op(catalog, way.job, input.schema, {*way.query});
    Table found{op.output_schema(), {}};
    const Sink keep = [&](Batch batch) { found.batches.push_back(std::move(batch)); };
    for (const Batch& batch : input.batches) op.push(batch, keep);
    if (way.task >= Task::Save) op.restore(op.save());
    const std::size_t bytes = op.bytes();
    op.finish(keep);
    if (way.task == Task::RunThroughC) {
      found.batches.clear();
      ThroughC(input, *way.query).run(&found);
    }
    if (way.plain) found = plain::output_of(*way.plain, input, found.schema);
    Agreement agreement = agreement_for(catalog, *way.query);
    agreement.tolerance = std::max(agreement.tolerance, way.tolerance);
    outcome.mismatch =
        first_difference(expected, found, agreement, "row", way.name + " on " + std::string(to_string(way.job.isa)));
    if (outcome.mismatch) return;
    const auto* aggregate = std::get_if<Aggregate>(&*way.query);
    if (&way == &ways[1] && aggregate != nullptr && !aggregate->keys.empty() && outcome.group != "built-ins" &&
        way.name != "default") {
      outcome.bytes_per_group =
          static_cast<double>(bytes) /
          static_cast<double>(run_query(catalog, way.job, input, {Aggregate{aggregate->keys, {}}}).rows());
    }
  }
}

/// Keeps the seconds that each benchmark took for one iteration.
class Collector final : public benchmark::BenchmarkReporter {
 public:
  std::vector<double> seconds;

  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) seconds.push_back(run.real_accumulated_time / static_cast<double>(run.iterations));
  }
};

void add_benchmark(const std::string& name, const std::function<double()>& timed) {
  const auto body = [timed](benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(timed());
  };
  benchmark::RegisterBenchmark(name.c_str(), body)
      ->UseManualTime()
      ->MinTime(kLeastSeconds);  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks)
}

}  // namespace

double Measurement::median() const {
  std::vector<double> sorted = nanoseconds;
  std::ranges::sort(sorted);
  return sorted[sorted.size() / 2];
}

Outcome measure(const Catalog& catalog, const Workload& workload, int repetitions) {
  const Table input = workload.input();
  Outcome outcome{workload.group, workload.name, input.rows()};
  std::vector<Rival> ways = ways_of(catalog, workload, input.schema);
  verify(catalog, input, ways, outcome);
  if (outcome.mismatch) return outcome;

  benchmark::ClearRegisteredBenchmarks();
  for (Rival& way : ways) {
    outcome.measurements.push_back({way.name, std::string(to_string(way.job.isa))});
    add_benchmark(way.name, [&] { return time_task(catalog, input, way); });
  }
  for (const std::size_t prefetch_bytes : {0U, 1024U, 4096U}) {
    if (workload.streamed.empty()) break;
    outcome.measurements.push_back({"bandwidth", ""});
    add_benchmark("bandwidth", [&, prefetch_bytes] { return time_reading(input, workload.streamed, prefetch_bytes); });
  }
  for (int repetition = 0; repetition < repetitions; ++repetition) {
    Collector collector;
    benchmark::RunSpecifiedBenchmarks(&collector);
    for (std::size_t i = 0; i < outcome.measurements.size(); ++i) {
      outcome.measurements[i].nanoseconds.push_back(collector.seconds.at(i) * 1e9 / static_cast<double>(outcome.rows));
    }
  }
  // Of the ways to read, the fastest is the limit.
  std::ranges::sort(std::span(outcome.measurements).subspan(ways.size()), {}, &Measurement::median);
  outcome.measurements.resize(std::min(outcome.measurements.size(), ways.size() + 1));
  return outcome;
}

}  // namespace lanefold::bench
