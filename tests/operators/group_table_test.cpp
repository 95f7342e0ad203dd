/// The group table's keys, shared sums and threads, against the row engine, which has none of their fast paths. Each
/// test also shows that the path it is about was taken.
#include <lanefold/builder.hpp>

#include "support/support.hpp"

namespace lanefold::test {
namespace {

using Row = Value::List;

Table generated(const std::string& fields, std::int64_t size, const std::function<Row(std::int64_t)>& row_at) {
  std::vector<Row> rows;
  rows.reserve(static_cast<std::size_t>(size));
  for (std::int64_t row = 0; row < size; ++row) rows.push_back(row_at(row));
  return table(fields, rows);
}

/// Runs on each ISA. Gives the fast paths of the last.
FastPathCounts agreeing(const Table& input, const std::vector<Query>& queries, std::size_t threads = 1) {
  Job by_row{Backend::Row};
  const Lines expected = sorted(lines(run(by_row, input, queries)));
  FastPathCounts paths;
  for_each_mode([&](Job& job) {
    if (job.backend != Backend::Loop) return;
    job.threads = threads;
    CHECK(sorted(lines(run(job, input, queries))) == expected);
    paths = job.fast_paths;
  });
  return paths;
}

std::int64_t scrambled(std::int64_t row, std::int64_t range) { return row * 2654435761 % 1'000'003 % range; }

TEST_CASE("keys of a small range are not hashed, until one leaves the range") {
  const auto keys = [](std::int64_t last) {
    return generated("a INT, b BIGINT, v BIGINT", 6000, [&](std::int64_t row) {
      const Value b = row == 4000 ? last : row % 11 == 0 ? kNull : Value(scrambled(row, 9) - row / 500);
      return Row{scrambled(row, 40) + row / 100, b, row};
    });
  };
  const Aggregate query{{"a", "b"}, {"sum(v)"}};
  CHECK(agreeing(keys(0), {query})[FastPath::DirectKeys] == 6);
  for (const std::int64_t far : {kMaxLong, kMinLong, std::int64_t{1} << 32})
    CHECK(agreeing(keys(far), {query})[FastPath::DirectKeys] == 3);
}

TEST_CASE("a hash table that grows from its own slots keeps every key, as others leave") {
  std::vector<Row> rows;
  const auto key = [](std::int64_t number) { return number * number * 1'000'003; };
  for (std::int64_t row = 0; row < 50'000; ++row) {
    rows.push_back({"+I", key(row), row});
    rows.push_back({"+I", key(row / 2 / 3 * 3), 1});
    if (row % 3 == 0 && row > 5000) rows.push_back({"-D", key(row - 5000), row - 5000});
  }
  CHECK(agreeing(changelog("k BIGINT, v BIGINT", rows), {Aggregate{{"k"}, {"sum(v)"}}})[FastPath::DirectKeys] == 0);
}

TEST_CASE("sorted keys are looked up and added a run at a time") {
  const Table input = generated("k BIGINT, v BIGINT, x DOUBLE", 20'000, [](std::int64_t row) {
    return Row{(row / 37) << 40, row % 7 == 0 ? kNull : Value(row), 0.1 * static_cast<double>(row)};
  });
  FastPathCounts paths = agreeing(input, {Aggregate{{"k"}, {"sum(v)", "avg(x)", "max(v)"}}});
  CHECK(paths[FastPath::KeyRuns] > 0);
  CHECK(paths[FastPath::SumRuns] > 0);

  const Table texts = generated("s STRING", 3000, [](std::int64_t row) {
    return Row{row % 100 == 99 ? kNull : Value(std::string(40 + row / 50 % 2 * 40, 'a') + std::to_string(row / 70))};
  });
  CHECK(agreeing(texts, {Aggregate{{"s"}, {"count()"}}})[FastPath::KeyRuns] > 0);
}

TEST_CASE("runs of any length give the sums of their rows") {
  for (const std::int64_t length : {15, 16, 70, 333, 5000}) {
    const Table input = generated("k INT, v BIGINT, x DOUBLE", 11'111, [&](std::int64_t row) {
      const std::int64_t key = row % 1700 == 1699 ? 0 : row / length;  // Now and then a stray row breaks a run.
      return Row{key, row % 7 == 0 ? kNull : Value(-row << 30), 0.1 * static_cast<double>(row)};
    });
    for (const std::vector<Expression>& calls :
         {std::vector<Expression>{"count()"}, {"sum(v)"}, {"sum(v)", "var_pop(x)"}})
      CHECK(agreeing(input, {Aggregate{{"k"}, calls}})[FastPath::SumRuns] > 0);
  }
}

TEST_CASE("few groups, and none, keep their totals apart from the table") {
  const Table input = generated("k INT, x DOUBLE", 5000, [](std::int64_t row) {
    return Row{scrambled(row, 3), 1 / static_cast<double>(row + 1)};
  });
  CHECK(agreeing(input, {Aggregate{{"k"}, {"sum(x)"}}})[FastPath::CopiedTotals] > 0);
  CHECK(agreeing(input, {Aggregate{{}, {"sum(x)"}}})[FastPath::ReducedSums] > 0);
}

TEST_CASE("text keys of every length stay apart, and from NULL") {
  const Table input = generated("s STRING, k INT", 9000, [](std::int64_t row) {
    std::string text(static_cast<std::size_t>(scrambled(row, 2 + row / 120)), row % 3 == 0 ? '\0' : 'a');
    if (!text.empty() && row % 5 == 0) text[static_cast<std::size_t>(row) % text.size()] = 'b';
    return Row{row > 2000 && row % 17 == 0 ? kNull : Value(text), row % 2};
  });
  for (const std::size_t threads : {1U, 2U}) {
    agreeing(input, {Aggregate{{"s"}, {"count()"}}}, threads);
    agreeing(input, {Aggregate{{"k", "s"}, {"count()"}, Emission::PerBatch}}, threads);
  }
}

TEST_CASE("keys of up to 63 bytes stay apart where they are held in words, beside longer ones") {
  const Table input = generated("s STRING, v INT", 9000, [](std::int64_t row) {
    std::string text(static_cast<std::size_t>(row < 1500 ? 24 + row % 9 : scrambled(row, 72)),
                     row % 3 == 0 ? '\0' : 'a');
    if (!text.empty() && row % 4 != 0) text[static_cast<std::size_t>(row) % text.size()] = 'b';
    return Row{row % 170 == 0 ? kNull : Value(text), row % 5};
  });
  agreeing(input, {Aggregate{{"s"}, {"count()"}}});
  agreeing(input, {Select{{"s", "v"}, "v > 2"}, Aggregate{{"s", "v"}, {"count()"}}});
  agreeing(input,
           {Aggregate{{"CASE WHEN v > 1 THEN s ELSE 'x' END", "concat(s, 'c')"}, {"count()"}, Emission::PerBatch}});
}

TEST_CASE("a sum of whole floats stays exact when fractions come later") {
  const Table input = generated("k INT, x DOUBLE", 200'000, [](std::int64_t row) {
    const auto whole = static_cast<double>(row % 1000);
    return Row{scrambled(row, 90), row % 11 == 0 ? kNull : Value(row > 150'000 && row % 7 == 0 ? whole / 3 : whole)};
  });
  for (const std::size_t threads : {1U, 2U}) agreeing(input, {Aggregate{{"k"}, {"sum(x)", "var_pop(x)"}}}, threads);
}

TEST_CASE("calls share sums and arguments, and part their counts once NULLs differ") {
  const Table input = generated("k INT, v BIGINT, w BIGINT", 6000, [](std::int64_t row) {
    const Value v = row > 2500 && row % 13 == 0 ? kNull : Value(row > 4500 ? row << 36 : row);
    return Row{scrambled(row, 700), v, row > 3500 && row % 7 == 0 ? kNull : Value(row % 5)};
  });
  FastPathCounts paths =
      agreeing(input, {Aggregate{{"k"},
                                 {"sum(v + 1)", "avg(v + 1)", "count()", "count(w)", "avg(w)", "weighted_avg(v, w)",
                                  "sum(v + 1) FILTER (WHERE w > 1)", "var_samp(w)"}}});
  CHECK(paths[FastPath::SharedTerms] > 0);
  CHECK(paths[FastPath::SharedValues] > 0);
}

TEST_CASE("a filter masks the blocks that mostly pass, and gathers the others") {
  const Table input = generated("k INT, v BIGINT", 8 * kBlockRows, [](std::int64_t row) {
    return Row{scrambled(row, 50), scrambled(row, row < 4096 ? 100 : 5)};
  });
  FastPathCounts paths = agreeing(input, {Select{{"k", "v"}, "v > 3"}, Aggregate{{"k"}, {"sum(v)"}}});
  CHECK(paths[FastPath::MaskedFilter] == 4);
  CHECK(paths[FastPath::GatheredFilter] == 1);
}

TEST_CASE("DISTINCT keeps all groups' values in one table") {
  const Table input = generated("k INT, v BIGINT, s STRING", 40'000, [](std::int64_t row) {
    const std::int64_t v = scrambled(row, 997);
    return Row{row % 31, v == 5 ? kNull : Value(v << 20), "a longer value " + std::to_string(v)};
  });
  const Aggregate query{{"k"}, {"count(DISTINCT v)", "sum(DISTINCT v)", "count(DISTINCT s)"}, Emission::PerBatch};
  for (const std::size_t threads : {1U, 2U}) CHECK(agreeing(input, {query}, threads)[FastPath::DistinctSet] > 0);
}

TEST_CASE("threads share out rows where calls merge exactly and keys repeat, and otherwise keys") {
  for (const std::int64_t groups : {100, 5000, 40'000}) {
    Random random(1);
    const Table input = generated("k BIGINT, v BIGINT, x DOUBLE", 90'000, [&](std::int64_t row) {
      // The threads meet floats of other sizes, and so cut them at other exponents.
      const auto key = static_cast<std::int64_t>(below(random, static_cast<std::uint64_t>(groups)));
      return Row{key * 7919, row, std::ldexp(static_cast<double>(row), row > 50'000 ? 200 : 0)};
    });
    FastPathCounts paths = agreeing(input, {Aggregate{{"k"}, {"sum(x)", "max(v)", "avg(v)"}}}, 2);
    CHECK((paths[FastPath::LocalTables] > 0) == (groups < 40'000));
    CHECK((paths[FastPath::RoutedRows] > 0) == (groups == 40'000));
    paths = agreeing(input, {Aggregate{{"k"}, {"last_value(v)"}}}, 2);
    CHECK(paths[FastPath::LocalTables] == 0);
    CHECK(paths[FastPath::RoutedRows] > 0);
  }
}

TEST_CASE("threads share out the DISTINCT values of few groups") {
  const Table input = generated("k INT, v BIGINT, s STRING", 150'000, [](std::int64_t row) {
    const std::int64_t v = scrambled(row, 60'000);
    // One key is met by a single thread.
    return Row{row == 149'999 ? 7 : row % 3, v % 50 == 0 ? kNull : Value(v), "a longer value " + std::to_string(v)};
  });
  for (const std::vector<Expression>& keys : {std::vector<Expression>{}, {"k"}}) {
    const Aggregate query{keys, {"count(DISTINCT v)", "sum(v)", "avg(DISTINCT v)", "count(DISTINCT s)"}};
    for (const std::size_t threads : {2U, 3U}) CHECK(agreeing(input, {query}, threads)[FastPath::ExchangedValues] == 1);
  }
}

TEST_CASE(
    "threads read each other's DISTINCT numbers where they lie, and send strings straight to their keys' owners") {
  const Table input = generated("k BIGINT, v BIGINT, s STRING", 170'000, [](std::int64_t row) {
    // Each thread meets the keys in another order, and the last key is met by one.
    const std::int64_t v = row / 2 % 20011;
    return Row{row == 169'999 ? 999 : scrambled(row, 500), v, std::to_string(v)};
  });
  for (const std::size_t threads : {2U, 3U}) {
    const Aggregate numbers{{"k"}, {"count(DISTINCT v)", "sum(DISTINCT v % 2)", "max(v)"}};
    CHECK(agreeing(input, {numbers}, threads)[FastPath::ExchangedValues] == 1);
  }
  FastPathCounts paths = agreeing(input, {Aggregate{{"k"}, {"count(DISTINCT s)"}}}, 2);
  CHECK(paths[FastPath::RoutedRows] > 0);
  CHECK(paths[FastPath::LocalTables] == 0);
}

TEST_CASE("a key expression runs once a row, on any number of threads") {
  constexpr std::int64_t kRows = 120'000;
  const Table input = generated("v BIGINT", kRows, [](std::int64_t row) { return Row{scrambled(row, 500)}; });
  for (const std::size_t threads : {1U, 2U, 3U}) {
    for (const Emission emission : {Emission::AtEnd, Emission::PerRow}) {
      Job job{.threads = threads};
      run(job, input, {Aggregate{{"watched(v)"}, {"count()"}, emission}});
      CHECK(job.counters["watched.calls"] == kRows);
      CHECK((job.fast_paths[FastPath::LocalTables] + job.fast_paths[FastPath::RoutedRows] > 0) == (threads > 1));
    }
  }
}

TEST_CASE("an operator says which columns it reads") {
  Job job;
  const Operator op(catalog(), job, schema_of("k INT, unused STRING, v INT, f INT"),
                    {Select{{"k", "unused", "v"}, "f > 0"}, Aggregate{{"k"}, {"sum(v)"}}});
  CHECK(op.columns_read() == std::vector{true, false, true, true});
}

}  // namespace
}  // namespace lanefold::test
