/// DISTINCT on inserts alone, against sets from the standard library.
#include <map>
#include <set>

#include <lanefold/builder.hpp>

#include "support/support.hpp"

namespace lanefold::test {
namespace {

struct Drawn {
  Table input;
  Lines expected;  ///< For each key: how many values differ, and their sum.
};

/// Half of the rows have one value, and a few have none.
Drawn drawn(std::uint64_t seed, std::size_t rows, std::uint64_t keys, std::uint64_t range) {
  Random random(seed);
  ColumnBuilder k(TypeId::BigInt);
  ColumnBuilder v(TypeId::BigInt);
  std::map<std::int64_t, std::vector<std::int64_t>> values;
  for (std::size_t row = 0; row < rows; ++row) {
    const auto key = static_cast<std::int64_t>(below(random, keys));
    const std::int64_t value = (row % 2 == 0 ? 0 : static_cast<std::int64_t>(below(random, range))) * 4096 - 70'000;
    k.append(key);
    std::vector<std::int64_t>& own = values[key];
    row % 37 == 5 ? v.append_null() : v.append(own.emplace_back(value));
  }
  Drawn result{{schema_of("k BIGINT, v BIGINT"), {Batch{rows, {k.finish(), v.finish()}}}}};
  for (const auto& [key, all] : values) {
    const std::set<std::int64_t> different(all.begin(), all.end());
    std::int64_t sum = 0;
    for (const std::int64_t value : different) sum += value;
    result.expected.push_back(std::to_string(key) + "|" + std::to_string(different.size()) + "|" +
                              (all.empty() ? "NULL" : std::to_string(sum)));
  }
  result.expected = sorted(result.expected);
  return result;
}

const Aggregate& count_and_sum() {
  static const Aggregate query{{"k"}, {"count(DISTINCT v)", "sum(DISTINCT v)"}};
  return query;
}

TEST_CASE("DISTINCT finds each value once, whether values are few or nearly all differ") {
  for (const auto& [keys, range] : {std::pair(1U, 3U), {40U, 600U}, {3U, 1U << 30}, {30'000U, 1U << 30}}) {
    INFO(keys, " keys, values below ", range);
    const Drawn data = drawn(keys, 130'000, keys, range);
    for (const std::size_t threads : {1U, 3U}) {
      Job job{.threads = threads};
      CHECK(sorted(lines(run(job, data.input, {count_and_sum()}))) == data.expected);
      CHECK(job.fast_paths[FastPath::DistinctLog] > 0);
      CHECK((job.fast_paths[FastPath::LocalTables] > 0) == (threads > 1 && keys < 1000));
    }
  }
}

TEST_CASE("DISTINCT holds memory for the values that differ, however often they come") {
  const Drawn data = drawn(1, 100'000, 50, 1000);
  Job job;
  Operator op(catalog(), job, data.input.schema, {Aggregate{{"k"}, {"count(DISTINCT v)"}}});
  for (int round = 0; round < 25; ++round) {
    op.push(data.input.batches[0], nullptr);
    CHECK(op.bytes() < 4 << 20);
  }
  Lines counts = data.expected;
  for (std::string& line : counts) line.erase(line.rfind('|'));
  CHECK(sorted(lines({op.output_schema(), lanefold::run(op, {})})) == sorted(counts));
}

TEST_CASE("DISTINCT saves the same bytes on any engine, goes on after saving, and restores") {
  const Drawn data = drawn(2, 200'000, 70, 900);
  const Batch& all = data.input.batches[0];
  std::vector<std::string> first;
  for (Job job : {Job{Backend::Row}, Job{}, Job{.threads = 2}}) {
    Operator op(catalog(), job, data.input.schema, {count_and_sum()});
    op.push(all.slice(0, 100'000), nullptr);
    const std::vector<std::string> parts = op.save({4});
    if (first.empty()) first = parts;
    if (job.threads == 1) CHECK((parts == first));  // Threads save their keys in any order.
    Operator restored(catalog(), job, data.input.schema, {count_and_sum()});
    restored.restore(parts);
    for (Operator* each : {&op, &restored})
      CHECK(sorted(lines({op.output_schema(), lanefold::run(*each, std::array{all.slice(100'000, 100'000)})})) ==
            data.expected);
  }
}

TEST_CASE("threads combine DISTINCT values that repeat at first and are all new at the end") {
  ColumnBuilder k(TypeId::BigInt);
  ColumnBuilder v(TypeId::BigInt);
  constexpr std::int64_t kRepeating = 140 * kBlockRows;
  constexpr std::int64_t kRows = kRepeating + 19 * kBlockRows;
  for (std::int64_t row = 0; row < kRows; ++row) {
    k.append(row % 2);
    v.append(row < kRepeating ? row % 30'000 : row);
  }
  const Table input =
      in_batches({schema_of("k BIGINT, v BIGINT"), {Batch{kRows, {k.finish(), v.finish()}}}}, kBlockRows);
  Job job{.threads = 2};
  Operator op(catalog(), job, input.schema, {Aggregate{{"k"}, {"count(DISTINCT v)"}}});
  // Restored keys have owners, so the later rows must be combined into those.
  op.push(input.batches[0], nullptr);
  op.restore(op.save({1}));
  CHECK(sorted(lines({op.output_schema(), lanefold::run(op, input.batches)})) == Lines{"0|24728", "1|24728"});
}

TEST_CASE("DISTINCT takes values of every width, with all NaNs as one and both zeros as one") {
  std::vector<Value::List> rows;
  for (std::int64_t row = 0; row < 60'000; ++row) {
    const std::int64_t n = row * 7 % 250 - 125;
    const double x = n == 1 ? -0.0 : n == 2 ? kNaN : n == 3 ? -kNaN : static_cast<double>(n) / 4;
    rows.push_back(
        {n > 0, n, x, Int128{n} << 70, n == 9 ? kNull : Value(std::string(row % 2 * 30, 'a') + std::to_string(n))});
  }
  const Table input = table("b BOOLEAN, t TINYINT, x DOUBLE, d DECIMAL(38,0), s STRING", rows);
  const Aggregate query{{},
                        {"count(DISTINCT b)", "sum(DISTINCT CAST(t AS INT))", "min(DISTINCT t)", "count(DISTINCT x)",
                         "count(DISTINCT CAST(x AS FLOAT))", "count(DISTINCT d)", "count(DISTINCT s)",
                         "weighted_avg(DISTINCT CAST(t AS INT), 2) FILTER (WHERE t > 100)"}};
  for (const std::size_t threads : {1U, 2U}) {
    Job job{.threads = threads};
    CHECK(lines(run(job, input, {query})) == Lines{"2|-125|-125|248|248|250|249|112"});
  }
}

}  // namespace
}  // namespace lanefold::test
