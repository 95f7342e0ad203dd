/// Keyed windows on several threads, against one. windows_test.cpp holds that to a model.
#include <lanefold/builder.hpp>

#include "support/support.hpp"

namespace lanefold::test {
namespace {

struct Events {
  std::size_t size;
  std::uint64_t keys;
  std::uint64_t behind = 0;  ///< The share, in 1,000, of rows that are up to 200 ticks late.
  std::uint64_t rows_a_tick = 1;
  std::size_t batch = 20'000;
};

Table events_of(const Events& shape) {
  Random random(shape.keys + shape.behind);
  const Schema schema = schema_of("t BIGINT, k BIGINT, name STRING, v BIGINT");
  std::vector<Value::List> rows;
  for (std::size_t row = 0; row < shape.size; ++row) {
    const std::uint64_t lag = below(random, 1000) < shape.behind ? below(random, 200) : 0;
    const std::uint64_t key = below(random, shape.keys);
    rows.push_back({static_cast<std::int64_t>(row / shape.rows_a_tick - lag) - 1000, static_cast<std::int64_t>(key),
                    key % 7 == 0 ? kNull : Value("key " + std::to_string(key)),
                    static_cast<std::int64_t>(below(random, 1000))});
  }
  return in_batches({schema, {make_batch(schema, rows)}}, shape.batch);
}

/// A restored operator has its threads from the start.
Lines output_of(Job& job, const Table& input, const std::vector<Query>& queries, bool restores) {
  Operator op(catalog(), job, input.schema, queries);
  Table output{op.output_schema(), {}};
  const Sink keep = [&](Batch batch) { output.batches.push_back(std::move(batch)); };
  for (std::size_t i = 0; i < input.batches.size(); ++i) {
    if (restores && (i == 0 || i == input.batches.size() / 2)) op.restore(op.save({5}));
    op.push(input.batches[i], keep);
  }
  op.finish(keep);
  return lines(output);
}

bool is_in_any_order(const Query& query) {
  return std::holds_alternative<Window>(query) && std::get<Window>(query).time;
}

FastPathCounts agreeing_with_one(const Table& input, const std::vector<Query>& queries, bool restores = true) {
  Job alone;
  Job job{.threads = 3};
  Lines expected = output_of(alone, input, queries, false);
  Lines found = output_of(job, input, queries, restores);
  CHECK(!expected.empty());
  if (is_in_any_order(queries.back())) {
    std::ranges::sort(expected);
    std::ranges::sort(found);
  }
  const auto [one, other] = std::ranges::mismatch(found, expected);
  CHECK((one == found.end() ? "" : *one) == (other == expected.end() ? "" : *other));
  CHECK(job.counters["late_rows"] == alone.counters["late_rows"]);
  CHECK(job.counters["dropped_retractions"] == alone.counters["dropped_retractions"]);
  return job.fast_paths;
}

TEST_CASE("each thread's watermark follows the rows of all, row by row") {
  const std::vector<Expression> calls{"sum(v)", "first_value(v)"};
  for (const Events& shape : {Events{30'000, 40}, {30'000, 9, 0, 4}, {30'000, 700, 100, 2}, {900, 9, 200, 3, 7}}) {
    const Table input = events_of(shape);
    for (const std::optional<std::int64_t> delay : {std::optional<std::int64_t>(0), {20}, {}}) {
      const EventTime time{"t", delay};
      for (const Window& query : {Window{{"k"}, calls, time, 50}, Window{{"name"}, calls, time, 160, 40},
                                  Window{{"k", "name"}, calls, time, 0, 0, 3}}) {
        const bool was_shared = agreeing_with_one(input, {query})[FastPath::RoutedRows] > 0;
        CHECK(was_shared == (shape.batch > 10'000));
      }
    }
  }
}

TEST_CASE("threads add rows up in panes of their own, unless a row is behind the watermark or panes have few rows") {
  const std::vector<Expression> calls{"sum(v / 7.0e0)", "max(name)", "stddev_samp(v)"};
  const Table input = events_of({90'000, 30, 1});
  for (const std::int64_t slide : {0, 700}) {
    const auto paths = [&](std::int64_t size, std::optional<std::int64_t> delay) {
      return agreeing_with_one(input, {Window{{"name", "k"}, calls, EventTime{"t", delay}, size, slide}});
    };
    CHECK(paths(2100, 200)[FastPath::RoutedRows] == 0);
    CHECK(paths(2100, {})[FastPath::LocalTables] == input.batches.size());
    CHECK(paths(2100, 20)[FastPath::LocalTables] == 0);
    // Some rounds have a row this far behind, and some have none.
    FastPathCounts mixed = paths(2100, 188);
    CHECK(mixed[FastPath::LocalTables] * mixed[FastPath::RoutedRows] > 0);
  }
  const Window short_panes{{"k"}, calls, EventTime{"t", 200}, 30};
  CHECK(agreeing_with_one(input, {short_panes})[FastPath::LocalTables] == 2);  // One after each restore.
}

TEST_CASE("threads give timed windows in the order of their ends, and windows of rows as they fill") {
  const Table input = events_of({40'000, 3000, 20});
  agreeing_with_one(input, {Window{{"k"}, {"sum(v)", "max(name)"}, {}, 4, 2}});
  agreeing_with_one(input, {Window{{"k"}, {"count(DISTINCT v)"}, {}, 3, 1}});
  agreeing_with_one(input, {Window{{"name"}, {"top2(v)"}, {}, 5}});
  Job job{.threads = 3};
  const Lines ends =
      output_of(job, input, {Window{{"k"}, {"sum(v)"}, EventTime{"t", 0}, 400, 100}, Select{{"window_end"}}}, true);
  CHECK(ends.size() > 100'000);
  CHECK(std::ranges::is_sorted(ends, {}, [](const std::string& end) { return std::stoll(end); }));
}

TEST_CASE("windows on threads take retractions, and feed a later window") {
  Table input = events_of({30'000, 50, 50});
  const Window first{
      .keys = {"k"}, .calls = {"sum(v) AS s"}, .time = EventTime{"t", 5}, .size = 20, .gives_time = true};
  agreeing_with_one(input, {first, Window{{"k"}, {"max(s)"}, EventTime{"window_time"}, 100}});

  input.schema.updating = true;
  for (Batch& batch : input.batches) {
    ColumnBuilder kinds(TypeId::TinyInt);
    for (std::size_t row = 0; row < batch.size; ++row)
      kinds.append(static_cast<std::int8_t>(row % 5 == 4 ? RowKind::Delete : RowKind::Insert));
    batch.kinds = kinds.finish();
  }
  agreeing_with_one(input, {Window{{"k"}, {"sum(v)"}, EventTime{"t", 5}, 200, 100}});
  agreeing_with_one(input, {Window{{"k"}, {"sum(v)"}, EventTime{"t", 5}, 0, 0, 60}});
}

TEST_CASE("keyed windows start on one thread, and take their state along once the input proves large") {
  const Table input = events_of({300'000, 500, 20});
  const Table start{input.schema, {input.batches.begin(), input.batches.begin() + 2}};
  const EventTime time{"t", 50};
  for (const Query& query : {Query(Window{{"k"}, {"sum(v)"}, time, 30'000, 10'000}),
                             Query(Over{{"k"}, {"sum(v)", "max(v)"}, time, FrameUnit::Range, 2000})}) {
    const FastPath path = std::holds_alternative<Over>(query) ? FastPath::SharedFrames : FastPath::RoutedRows;
    CHECK(agreeing_with_one(start, {query}, false)[path] == 0);
    CHECK(agreeing_with_one(input, {query}, false)[path] > 0);
  }
  // This state cannot be saved, so it cannot move.
  const Window unsavable{{"k"}, {"bug_opaque(v + 100)"}, time, 30'000};
  CHECK(agreeing_with_one(input, {unsavable}, false)[FastPath::RoutedRows] == 0);
}

TEST_CASE("a bad row is named whichever thread owns it") {
  for (const Value& time : {kNull, Value(kMaxLong)}) {
    std::vector<Value::List> rows;
    for (std::int64_t row = 0; row < 20'000; ++row) rows.push_back({row == 15'000 ? time : Value(row), row % 9});
    for (const std::int64_t gap : {0, 5}) {
      Job job{.threads = 3};
      const Window query{{"k"}, {"count()"}, EventTime{"t", 0}, gap == 0 ? 10 : 0, 0, gap};
      CHECK(error_of([&] { output_of(job, table("t BIGINT, k BIGINT", rows), {query}, true); }) ==
            Mentions{"the time of row 15001"});
    }
  }
}

}  // namespace
}  // namespace lanefold::test
