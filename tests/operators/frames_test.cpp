/// OVER windows at sizes that reach their fast paths, against the row engine. windows_test.cpp holds that to a model.
#include <lanefold/builder.hpp>

#include "support/support.hpp"

namespace lanefold::test {
namespace {

struct Readings {
  std::size_t size;
  std::uint64_t keys;
  std::uint64_t trouble;  ///< The share, in 1,000, of rows that are behind, and of those that no limb can hold.
  std::uint64_t ties = 0;
};

Table table_of(const Readings& shape) {
  Random random(shape.keys + shape.trouble);
  std::vector<Value::List> rows;
  std::int64_t time = -500;
  for (std::size_t i = 0; i < shape.size; ++i) {
    const auto with = [&](std::uint64_t share) { return below(random, 1000) < share; };
    time += with(shape.ties) ? 0 : i % 5000 == 4999 ? 3000 : 1;
    const double x =
        with(shape.trouble) ? std::array{kNaN, kInf, 1e-200, 1e200}[below(random, 4)] : 1000 * fraction(random) - 300;
    const auto v = static_cast<std::int64_t>(below(random, with(shape.trouble) ? 1ULL << 54 : 1000));
    const bool is_null = i / 1500 % 3 == 2 && with(300);
    // Keys drift, so that old ones are freed.
    const auto key = static_cast<std::int64_t>(below(random, shape.keys) + (shape.keys > 100 ? i / 3 : 0));
    rows.push_back({time - (with(shape.trouble) ? static_cast<std::int64_t>(below(random, 90)) : 0), key,
                    is_null ? kNull : Value(v), is_null ? kNull : Value(x),
                    is_null ? kNull : Value(std::to_string(v))});
  }
  return table("t BIGINT, k BIGINT, v BIGINT, x DOUBLE, s STRING", rows);
}

/// The output, with a restore early and one half way, and then the state that was last saved. A restored job has
/// threads.
Lines history(Job& job, const Table& input, const Over& query) {
  Operator op(catalog(), job, input.schema, {query});
  Table output{op.output_schema(), {}};
  const Sink keep = [&](Batch batch) { output.batches.push_back(std::move(batch)); };
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < input.batches.size(); ++i) {
    op.push(input.batches[i], keep);
    if (i == 0 || i == input.batches.size() / 2) op.restore(parts = op.save({3}));
  }
  op.finish(keep);
  Lines told = lines(output);
  for (const std::string& part : parts) told.push_back(std::to_string(part.size()));
  told.push_back(std::to_string(job.counters["late_rows"]));
  return told;
}

FastPathCounts agreeing(const Table& input, const Over& query, std::size_t threads = 1) {
  Job by_row{Backend::Row};
  Job job{.threads = threads};
  const Lines expected = history(by_row, input, query);
  const Lines found = history(job, input, query);
  const auto [one, other] = std::ranges::mismatch(found, expected);
  CHECK((one == found.end() ? "" : *one) == (other == expected.end() ? "" : *other));
  return job.fast_paths;
}

TEST_CASE("frames of every kind are the row engine's, with any keys, ties, NULLs and rows behind") {
  const std::vector<Expression> calls{
      "sum(x)", "max(x)", "avg(v)",    "stddev_samp(x)",       "min(v) FILTER (WHERE x > 0)",
      "max(s)", "sum(t)", "lag(s, 2)", "count(DISTINCT v % 7)"};
  for (const Readings& shape : {Readings{7000, 1, 0, 500}, {7000, 7, 4, 300}, {7000, 900, 100}, {7000, 40, 0}}) {
    const Table input = in_batches(table_of(shape), shape.trouble == 4 ? 300 : 1700);
    for (const FrameUnit unit : {FrameUnit::Rows, FrameUnit::Range}) {
      for (const std::int64_t preceding : {3, 1500}) {
        INFO(shape.keys, " keys, preceding ", preceding, ", rows ", unit == FrameUnit::Rows);
        const std::vector<Expression> keys(shape.keys == 1 ? 0 : 1, "k");
        Over query{keys, calls, {"t", shape.trouble == 0 ? 0 : 30}, unit, preceding};
        if (shape.keys == 900) query.calls.erase(query.calls.end() - 2);  // With lag, no key is freed.
        FastPathCounts paths = agreeing(input, query);
        CHECK(paths[FastPath::SlidSums] > 0);
        CHECK(paths[FastPath::StackedStates] > 0);
        if (shape.trouble == 0) CHECK(paths[FastPath::OrderedRows] == input.batches.size() - 1);
      }
    }
  }
}

TEST_CASE("threads share out the keys of frames") {
  for (const Readings& shape : {Readings{30'000, 5, 0, 300}, {30'000, 900, 2}}) {
    const Table input = in_batches(table_of(shape), 14'000);
    for (const FrameUnit unit : {FrameUnit::Rows, FrameUnit::Range}) {
      const Over query{{"k"}, {"sum(x)", "max(v)", "last_value(s)"}, {"t", 100}, unit, 40};
      CHECK(agreeing(input, query, unit == FrameUnit::Rows ? 2 : 3)[FastPath::SharedFrames] > 0);
    }
  }
}

TEST_CASE("one long frame is the row engine's as its ring wraps") {
  const Table input = in_batches(table_of({12'000, 1, 0}), 2500);
  for (const std::int64_t preceding : {32, 255, 256, 1300})
    agreeing(input, {{}, {"max(t % 1009)", "min(x)", "sum(x)", "avg(v)"}, {"t", 0}, FrameUnit::Rows, preceding});
}

TEST_CASE("a frame's sums are fast again once an odd value has left") {
  std::vector<Value::List> rows;
  for (std::int64_t t = 0; t < 40'000; ++t) rows.push_back({t, t == 2000 ? kNaN : 0.1 * static_cast<double>(t % 97)});
  const Over query{{}, {"sum(x)"}, {"t", 0}, FrameUnit::Rows, 9};
  CHECK(agreeing(table("t BIGINT, x DOUBLE", rows), query)[FastPath::SlidSums] > 45);
}

TEST_CASE("results that are guessed on lanes have the bits of the exact ones") {
  Random random(1);
  std::vector<Value::List> rows;
  for (std::int64_t t = 0; t < 12'000; ++t) {
    // Ties in rounding, cancelling sums, equal values, and a large mean beside a small spread.
    const double fine = fraction(random);
    const std::array xs{std::ldexp(1.0, -static_cast<int>(below(random, 56))), t % 2 == 0 ? fine : -fine, 0.1,
                        1e8 + fine};
    rows.push_back({t, xs[static_cast<std::size_t>(t / 3000)], static_cast<std::int64_t>(below(random, 1 << 25))});
  }
  for (const Batch& quarter : in_batches(table("t BIGINT, x DOUBLE, v BIGINT", rows), 3000).batches) {
    const Table input{schema_of("t BIGINT, x DOUBLE, v BIGINT"), {quarter}};
    for (const std::int64_t preceding : {2, 2900}) {
      const Over query{{},
                       {"sum(x)", "avg(x)", "var_pop(x)", "stddev_samp(x)", "var_samp(v)"},
                       {"t", 0},
                       FrameUnit::Rows,
                       preceding};
      Job by_row{Backend::Row};
      const Lines expected = lines(run(by_row, input, {query}));
      for_each_mode([&](Job& job) {
        if (job.backend != Backend::Loop) return;
        CHECK((lines(run(job, input, {query})) == expected));
        CHECK(job.fast_paths[FastPath::GuessedValues] > 0);
      });
    }
  }
}

TEST_CASE("lag and row_number go by a key's rows, whatever the frame") {
  const Table input =
      table("t BIGINT, k STRING, x DOUBLE", {{1, "a", 1.5}, {1, "a", kNull}, {1, "b", 7.0}, {9, "a", 4.0}});
  const std::vector<Expression> calls{"row_number()", "lag(x)", "lag(x, 2, 0)", "lag(k, 0)", "count(*)"};
  CHECK(everywhere(input, {Over{{"k"}, calls, {"t", 0}, FrameUnit::Range, 1}}) ==
        Lines{"1|a|1.5|1|NULL|0.0|a|2", "1|a|NULL|2|1.5|0.0|a|2", "1|b|7.0|1|NULL|0.0|b|1", "9|a|4.0|3|NULL|1.5|a|1"});
  const auto refusal = [&](const char* call) { return everywhere(input, {Over{{}, {call}, {"t"}}})[0]; };
  CHECK(refusal("lag(x, -1)") == Mentions{"not negative"});
  CHECK(refusal("lag(t, 1, 2.5)") == Mentions{"the default must be a BIGINT"});
  CHECK(aggregate(input, {"lag(x)"}) == Mentions{"only over an OVER window"});
}

TEST_CASE("a range never gives a row too small a frame, though it forgets keys") {
  const Table input = table("t BIGINT, k STRING", {{0, "a"}, {15, "b"}, {5, "a"}, {40, "b"}, {12, "a"}, {31, "a"}});
  CHECK(everywhere(input, {Over{{"k"}, {"count(*)"}, {"t", 0}, FrameUnit::Range, 10}}) ==
        Lines{"0|a|1", "5|a|2", "15|b|1", "31|a|1", "40|b|1"});
}

TEST_CASE("a window on another's time gets its watermark") {
  Window seconds{{"v % 2"}, {"count(*) AS n"}, EventTime{"v"}, 10};
  seconds.gives_time = true;
  const std::vector<Query> chain{seconds, Select{{"n", "window_time AS at"}},
                                 Window{{}, {"sum(n)"}, EventTime{"at"}, 30}};
  Job job;
  Operator op(catalog(), job, schema_of("v BIGINT"), chain);
  Table output{op.output_schema(), {}};
  const Sink keep = [&](Batch batch) { output.batches.push_back(std::move(batch)); };
  op.push(values("BIGINT", {1, 2, 12, 29, 30}).batches[0], keep);
  op.advance_watermark(28, keep);
  CHECK(output.rows() == 0);
  op.advance_watermark(29, keep);
  CHECK(lines(output) == Lines{"0|30|4"});
  CHECK(everywhere(values("BIGINT", {3}), {seconds}) == Lines{"1|0|10|9|1"});
}

}  // namespace
}  // namespace lanefold::test
