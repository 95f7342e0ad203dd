/// The vectorized engine's shortcuts, against the row engine, which takes none of them.
#include <lanefold/builder.hpp>

#include "support/support.hpp"

namespace lanefold::test {
namespace {

/// Mostly in order. `trouble` is the share, in 1,000, of rows that come early or hold what no limb can.
Table readings(Random& random, std::size_t size, std::uint64_t trouble) {
  std::vector<Value::List> rows;
  std::int64_t time = -500;
  for (std::size_t i = 0; i < size; ++i) {
    const auto rarely = [&] { return below(random, 1000) < trouble; };
    time += rarely() ? 0 : 1 + static_cast<std::int64_t>(below(random, 3));
    const double x = rarely() ? std::array{kNaN, kInf, 1e-200, 1e200}[below(random, 4)] : 1000 * fraction(random) - 300;
    const std::int64_t v = rarely() ? kMaxLong / 3 : static_cast<std::int64_t>(below(random, 1000));
    const bool null = i / 1500 % 4 == 3 && below(random, 3) == 0;
    rows.push_back({rarely() ? time - 4 : time, null ? kNull : Value(v), null ? kNull : Value(x)});
  }
  return table("t BIGINT, v BIGINT, x DOUBLE", rows);
}

/// Each batch's output and then the saved state, if `saves` is a factor of the batch's number.
Lines history(Job job, const Table& input, const Query& query, std::size_t saves, bool sends_watermarks) {
  Operator op(catalog(), job, input.schema, {query});
  Table output{op.output_schema(), {}};
  const Sink keep = [&](Batch batch) { output.batches.push_back(std::move(batch)); };
  Lines told;
  for (const Batch& batch : input.batches) {
    op.push(batch, keep);
    if (sends_watermarks) op.advance_watermark(batch.columns[0].at(batch.size / 2).as<std::int64_t>(), keep);
    told.push_back(std::to_string(output.rows()));
    if (told.size() % saves != 0) continue;
    const auto parts = op.save({1});
    told.back() += " " + std::to_string(std::hash<std::string>()(parts[0]));
    if (told.size() % (2 * saves) == 0) op.restore(parts);
  }
  op.finish(keep);
  std::ranges::move(lines(output), std::back_inserter(told));
  return told;
}

TEST_CASE("a moving frame gives the same rows and state as it starts and stops sliding") {
  Random random(5);
  const std::vector<Expression> calls{
      "sum(x)", "max(x)", "avg(v)", "count(v)", "min(v) FILTER (WHERE x > 0)", "weighted_avg(x, x)"};
  for (const std::int64_t preceding : {0, 5, 1100}) {
    for (const std::optional<std::int64_t>& delay : {std::optional<std::int64_t>(), {0}, {40}}) {
      for (const auto& [trouble, batch_rows] : {std::pair(0U, 2100U), {0U, 330U}, {1U, 90U}}) {
        INFO("preceding ", preceding, ", delay ", delay.value_or(-1), ", trouble ", trouble, ", batches of ",
             batch_rows);
        const Table input = in_batches(readings(random, 6500, trouble), batch_rows);
        const Over query{{}, calls, {"t", delay}, FrameUnit::Rows, preceding};
        const bool sends = !delay && batch_rows < 2000;
        CHECK(history({}, input, query, 7, sends) == history({Backend::Row}, input, query, 7, sends));
      }
    }
  }
}

TEST_CASE("a moving sum is exact over a frame too long for its limbs' usual room") {
  Random random(6);
  const Table input = readings(random, 30'000, 0);
  const Over query{{}, {"sum(x + 900)"}, {"t", 0}, FrameUnit::Rows, 20'000};
  CHECK(history({}, input, query, 9, false) == history({Backend::Row}, input, query, 9, false));
}

TEST_CASE("a moving frame keeps no buffer that was only lent") {
  Job job;
  Operator op(catalog(), job, schema_of("v BIGINT"), {Over{{}, {"sum(v)"}, {"v"}, FrameUnit::Rows, 1}});
  std::array<std::int64_t, 3> lent{1, 2, 3};
  op.push({3, {Column{.type = TypeId::BigInt, .size = 3, .values = lent.data()}}}, nullptr);
  lent.fill(0);
  CHECK(lines({op.output_schema(), lanefold::run(op, {})}) == Lines{"1|1", "2|3", "3|5"});
}

/// The first column as a dictionary, in an order of its own for each batch.
Batch with_dictionary(Batch batch) {
  const auto indices = std::make_shared<std::vector<std::uint32_t>>();
  std::map<Value, std::uint32_t> places;
  ColumnBuilder entries(TypeId::String);
  for (std::size_t row = 0; row < batch.size; ++row) {
    const auto [place, added] = places.emplace(Value(batch.columns[0].at(row)), places.size());
    if (added) entries.append(place->first);
    indices->push_back(place->second);
  }
  batch.columns[0] = {.type = TypeId::String,
                      .size = batch.size,
                      .encoding = Encoding::Dictionary,
                      .index_bytes = 4,
                      .values = indices->data(),
                      .children = {entries.finish()},
                      .owner = indices};
  return batch;
}

TEST_CASE("cached keys stay right as dictionaries change, keys leave, and strings outgrow a word") {
  Random random(7);
  std::vector<Value::List> rows;
  std::vector<Value::List> live;
  for (std::uint64_t i = 0; i < 12'000; ++i) {
    if (!live.empty() && below(random, 100) < (i / 3000 == 2 ? 70U : 10U)) {
      rows.push_back(std::exchange(live[below(random, live.size())], live.back()));
      rows.back()[0] = "-D";
      live.pop_back();
      continue;
    }
    const std::string name =
        std::string(below(random, i < 11'000 ? 6 : 9), '\0') + std::to_string(below(random, 1 + i / 300));
    rows.push_back(live.emplace_back(Value::List{"+I", below(random, 50) == 0 ? kNull : Value(name),
                                                 static_cast<std::int64_t>(below(random, 1 + i / 100) << 40),
                                                 static_cast<std::int64_t>(i)}));
  }
  const Table plain = in_batches(changelog("s STRING, k BIGINT, v BIGINT", rows), 1500);
  Table mixed = plain;
  for (const std::size_t i : {0U, 1U, 3U, 4U, 5U}) mixed.batches[i] = with_dictionary(mixed.batches[i]);
  Job vectorized;
  Job by_row{Backend::Row};
  for (const std::vector<Expression>& keys : {std::vector<Expression>{"s"}, {"s", "k"}, {"k"}}) {
    for (const Emission emission : {Emission::PerRow, Emission::PerBatch}) {
      const Aggregate query{keys, {"sum(v)"}, emission};
      const Lines expected = lines(run(by_row, plain, {query}));
      CHECK(lines(run(vectorized, plain, {query})) == expected);
      CHECK(lines(run(vectorized, mixed, {query})) == expected);
    }
  }
  CHECK(vectorized.fast_paths[FastPath::DictionaryKeys] > 0);
}

TEST_CASE("dictionary entries that no row uses are not kept") {
  Job job;
  Operator op(catalog(), job, schema_of("s STRING"), {Aggregate{{"s"}, {"count()"}}});
  std::size_t early_bytes = 0;
  for (int batch = 0; batch < 100; ++batch) {
    std::vector<Value::List> rows(500, {"used"});
    for (int i = 0; i < 400; ++i) rows.push_back({std::to_string(batch) + " unused " + std::to_string(i)});
    op.push(with_dictionary(table("s STRING", rows).batches[0]).slice(0, 500), nullptr);
    if (batch == 9) early_bytes = op.bytes();
  }
  CHECK(op.bytes() == early_bytes);
  CHECK(lines({op.output_schema(), lanefold::run(op, {})}) == Lines{"used|50000"});
}

TEST_CASE("a filter inside an aggregate equals filtering first, however many rows pass") {
  Random random(8);
  std::vector<Value::List> rows;
  for (const std::uint64_t percent : {0, 95, 10, 0, 100, 95, 60, 0, 90, 1}) {
    for (int i = 0; i < 1024; ++i) {
      const bool passes = below(random, 100) < percent;
      // Some keys belong only to rows that fail, and so do the zeros.
      const auto key = static_cast<std::int64_t>(below(random, passes ? 20 : 30));
      const auto v = static_cast<std::int64_t>(passes ? 1 + rows.size() : 0);
      rows.push_back(
          {key == 3 ? kNull : Value(std::to_string(key)), key << 40, passes || i % 2 == 0 ? Value(v) : kNull});
    }
  }
  const Table plain = in_batches(table("s STRING, k BIGINT, v BIGINT", rows), 3 * 1024);
  Table coded = plain;
  for (Batch& batch : coded.batches) batch = with_dictionary(batch);
  const Select filter{{"s", "k", "v"}, "v > 0"};
  Job by_row{Backend::Row};
  const Table passed = run(by_row, plain, {filter});
  // A second thread wakes only for large batches, and once there have been many rows.
  Table many = table("s STRING, k BIGINT, v BIGINT", rows);
  many.batches.resize(18, many.batches[0]);
  const Table many_passed = run(by_row, many, {filter});
  for (const std::vector<Expression>& keys : {std::vector<Expression>{}, {"s"}, {"k"}, {"s", "k"}, {"s", "v"}}) {
    for (const std::vector<Expression>& calls :
         {std::vector<Expression>{"count()", "sum(99999 / v)"}, {"first_value(v)", "last_value(v)"}, {"top2(v)"}}) {
      const Aggregate query{keys, calls};
      const Lines expected = sorted(lines(run(by_row, passed, {query})));
      const Lines expected_of_many = sorted(lines(run(by_row, many_passed, {query})));
      for (Job job : {Job{}, Job{.threads = 2}, Job{Backend::Row}}) {
        CHECK(sorted(lines(run(job, in_batches(plain, 9000), {filter, query}))) == expected);
        CHECK(sorted(lines(run(job, coded, {filter, query}))) == expected);
        if (job.threads == 1 || keys.empty()) continue;
        CHECK(sorted(lines(run(job, many, {filter, query}))) == expected_of_many);
        CHECK(job.fast_paths[FastPath::LocalTables] + job.fast_paths[FastPath::RoutedRows] > 0);
      }
    }
  }
  const Select none{{"s", "k", "v"}, "v < 0"};
  CHECK(everywhere(plain, {none, Aggregate{{}, {"count()"}}}) == Lines{"0"});
  CHECK(everywhere(plain, {none, Aggregate{{}, {"top2(v)"}}}).empty());
  // An error names the row of the unfiltered input.
  for (const std::size_t near : {1500U, 2500U, 6500U}) {
    const auto row = std::find_if(rows.begin() + static_cast<int>(near), rows.end(),
                                  [](const auto& one) { return one[2] > Value(0); });
    const std::string number = std::to_string(row - rows.begin() + 1);
    CHECK(everywhere(plain, {filter, Aggregate{{"k"}, {Expression("sum(1 / (v - " + number + "))")}}})[0] ==
          Mentions{"at row " + number + ":"});
  }
}

TEST_CASE("a filter before an aggregate may skip a column, but not an error") {
  const Table input = table("k INT, v INT, s STRING", {{1, 4, "a"}, {1, 0, "b"}, {2, 2, "c"}});
  const Aggregate total{{"k"}, {"sum(v)"}};
  CHECK(everywhere(input, {Select{{"s", "k", "v"}, "s <> 'b'"}, total}) == Lines{"1|4", "2|2"});
  CHECK(everywhere(input, {Select{{"k", "v", "8 / v AS unused"}, "k = 1"}, total})[0] == Mentions{"division by zero"});
}

}  // namespace
}  // namespace lanefold::test
