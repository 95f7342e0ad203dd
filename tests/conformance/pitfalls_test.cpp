/// Faults that users of similar engines have reported. The ones that concern Arrow's layout are in
/// kernels/arrow_test.cpp.
#include <chrono>

#include <lanefold/builder.hpp>

#include "support/support.hpp"

namespace lanefold::test {
namespace {

Value gone(const Value& value) { return Value::List{value}; }

Lines over_two_rows(const char* call, const std::vector<double>& numbers) {
  std::vector<Value::List> rows;
  for (const double number : numbers) rows.push_back({rows.size(), number});
  return everywhere(table("t BIGINT, v DOUBLE", rows),
                    {Over{{}, {std::string(call) + " AS r"}, {"t"}, FrameUnit::Rows, 1}, Select{{"r"}}});
}

Table merged(Job& job, const Table& parts, const Expression& call) {
  return run(job, parts,
             {Aggregate{{}, {call}, Emission::PerBatch, Phase::Partial},
              Aggregate{{}, {call}, Emission::AtEnd, Phase::Merge}});
}

TEST_CASE("a value that leaves a moving sum leaves no residue") {
  CHECK(over_two_rows("sum(v)", {3e17, 1.25, 2.5, 4}) == Lines{"3.0E17", "3.0E17", "3.75", "6.5"});
}

TEST_CASE("an infinity leaves with its row") {
  CHECK(over_two_rows("sum(v)", {1, kInf, 2, 3}) == Lines{"1.0", "Infinity", "Infinity", "5.0"});
  CHECK(aggregate(values("DOUBLE", {1.0, kNaN, -kInf, gone(kNaN), gone(-kInf)}), {"sum(v)", "avg(v)", "var_pop(v)"}) ==
        "1.0|1.0|0.0");
}

TEST_CASE("variance neither collapses nor turns negative") {
  const Lines moving = over_two_rows("var_samp(v)", {7e9, 0.5, 0.25, 0.25});
  CHECK(Lines(moving.begin() + 2, moving.end()) == Lines{"0.03125", "0.0"});
  CHECK(aggregate(values("DOUBLE", {1e9 + 1, 1e9 + 2, 1e9 + 3}), {"var_samp(v)"}) == "1.0");
  CHECK(aggregate(values("DOUBLE", {0.1, 0.1, 0.1}), {"var_pop(v)", "stddev_samp(v)"}) == "0.0|0.0");
  CHECK(aggregate(values("INT", {100000, 300000}), {"var_pop(v)"}) == "1.0E10");
  CHECK(aggregate(values("INT", {1, 2}), {"var_pop(v)"}) == "0.25");
}

TEST_CASE("an aggregate of no values is NULL, not zero") {
  CHECK(aggregate(values("BIGINT", {kNull, 4, gone(4)}), {"sum(v)", "avg(v)", "min(v)", "count(v)", "count(*)"}) ==
        "NULL|NULL|NULL|0|1");
  CHECK(aggregate(values("BIGINT", {}), {"sum(v)", "count(*)"}) == "NULL|0");
}

TEST_CASE("an integer sum never wraps") {
  CHECK(aggregate(values("BIGINT", {kMaxLong, 5}), {"sum(v)"}) == Mentions{"sum failed at the only group: overflow"});
  CHECK(aggregate(values("BIGINT", {kMaxLong, 5, -7}), {"sum(v)"}) == std::to_string(kMaxLong - 2));
  CHECK(aggregate(values("BIGINT", {kMaxLong, kMaxLong}), {"avg(v)"}) == std::to_string(kMaxLong));
  CHECK(everywhere(table("k STRING, v INT", {{"a", 2147483647}, {"a", 1}}), {Aggregate{{"k"}, {"sum(v)"}}})[0] ==
        Mentions{"sum failed at key ('a'): overflow"});
}

TEST_CASE("a decimal total is wide, and checked at the end") {
  const Int128 unit = kPowersOfTen[37];
  CHECK(aggregate(values("DECIMAL(38,6)", {9 * unit, 9 * unit}), {"avg(v)"}) == "9" + std::string(31, '0') + ".000000");
  CHECK(aggregate(values("DECIMAL(38,0)", {9 * unit, 9 * unit}), {"avg(v)"}) == "9" + std::string(37, '0'));
  CHECK(aggregate(values("DECIMAL(38,0)", {6 * unit, 6 * unit}), {"sum(v)"}) == Mentions{"overflow"});
  CHECK(aggregate(values("DECIMAL(38,0)", {9 * unit, 9 * unit, 9 * unit, -9 * unit, -9 * unit}), {"sum(v)"}) ==
        "9" + std::string(37, '0'));
}

TEST_CASE("a weighted average works in a wide enough type") {
  CHECK(aggregate(table("v BIGINT, w INT", {{4'000'000'000'000'000'000, 3}, {2'000'000'000'000'000'000, 1}}),
                  {"weighted_avg(v, w)"}) == "3500000000000000000");
  CHECK(aggregate(table("v DOUBLE, w INT", {{0.75, 3}, {0.25, 1}}), {"weighted_avg(v, w)"}) == "0.625");
}

TEST_CASE("max is fresh after a retraction or a merge") {
  CHECK(aggregate(values("INT", {8, 8, 3, gone(8)}), {"max(v)"}) == "8");
  CHECK(aggregate(values("INT", {8, 8, 3, gone(8), gone(8)}), {"max(v)"}) == "3");
  for_each_mode([](Job& job) {
    Table parts = in_batches(values("INT", {8, 3, gone(8)}), 2);
    CHECK(lines(merged(job, parts, "max(v)")) == Lines{"3"});
    std::ranges::reverse(parts.batches);
    CHECK(lines(merged(job, parts, "max(v)")) == Lines{"3"});
    // After the second part the rows balance, yet the state is not empty.
    CHECK(lines(merged(job, in_batches(values("INT", {gone(8), 3, 8}), 1), "max(v)")) == Lines{"3"});
  });
}

TEST_CASE("incremental top2 retracts only the rank that changed") {
  const Lines changes =
      everywhere(values("INT", {5, 7, 6}), {Aggregate{{}, {"top2_incremental(v)"}, Emission::PerRow}});
  CHECK(changes == Lines{"+I 5|1", "-D 5|1", "+I 7|1", "+I 5|2", "-D 5|2", "+I 6|2"});
}

TEST_CASE("DISTINCT counts copies and skips NULL") {
  CHECK(aggregate(values("INT", {4, 4, kNull, 9, gone(4)}), {"count(DISTINCT v)", "sum(DISTINCT v)"}) == "2|13");
  CHECK(aggregate(values("DOUBLE", {0.0, -0.0, 5.0, gone(0.0), gone(-0.0)}), {"min(DISTINCT v)"}) == "5.0");
}

TEST_CASE("equal floats are one key") {
  const std::array<double, 4> keys{0.0, -0.0, kNaN, std::bit_cast<double>(~std::uint64_t{0})};
  Table input = values("DOUBLE", {0.0, 0.0, 0.0, 0.0});
  input.batches[0].columns[0].values = keys.data();
  CHECK(everywhere(input, {Aggregate{{"v"}, {"count(*)"}}}) == Lines{"0.0|2", "NaN|2"});
  CHECK(everywhere(input, {Aggregate{{"v", "'x'"}, {"count(*)"}}}) == Lines{"0.0|x|2", "NaN|x|2"});
}

TEST_CASE("NaN is above all, in any order") {
  Value::List items{2.0, kInf, kNaN};
  do {
    CHECK(aggregate(values("DOUBLE", items), {"max(v)", "min(v)"}) == "NaN|2.0");
  } while (std::next_permutation(items.begin(), items.end()));
}

TEST_CASE("an untaken branch does not raise") {
  const Table input = table("x BIGINT", {{3}, {std::int64_t{1} << 62}});
  CHECK(evaluate(input, "CASE WHEN x < 100 THEN x * 4 ELSE -1 END") == "12, -1");
  CHECK(evaluate(input, "quadruple_small(x)") == "12, -1");
  CHECK(evaluate(input, "x < 100 AND x * 4 > 0") == "TRUE, FALSE");
  CHECK(evaluate(input, "coalesce(x, 1 / 0)") == "3, 4611686018427387904");
  CHECK(everywhere(input, {Select{{"x * 4"}, "x < 100"}}) == Lines{"12"});
  CHECK(aggregate(input, {"sum(x * 4) FILTER (WHERE x < 100)"}) == "12");
}

TEST_CASE("neither order nor partitioning changes a sum") {
  Value::List items{-0x1p54, 1.0, 1.0, 0x1p54};
  do {
    CHECK(aggregate(values("DOUBLE", items), {"sum(v)"}) == "2.0");
    Job job;
    for (const std::size_t size : {1U, 2U, 3U})
      CHECK(lines(merged(job, in_batches(values("DOUBLE", items), size), "sum(v)")) == Lines{"2.0"});
  } while (std::next_permutation(items.begin(), items.end()));
}

TEST_CASE("a multiply and an add are never fused") {
  CHECK(evaluate(table("a DOUBLE, b DOUBLE", {{1 + 0x1p-30, 1 - 0x1p-30}}), "a * b - 1") == "0.0");
  CHECK(evaluate(table("a DOUBLE", {{1 + 0x1p-30}}), "affine(a, factor => 0.999999999068677425384521484375)") == "0.0");
}

TEST_CASE("a sum that ends in a short tail needs no instruction that the CPU lacks") {
  Value::List items;
  for (int i = 1; i <= 67; ++i) items.emplace_back(i);
  CHECK(aggregate(values("BIGINT", items), {"sum(v)"}) == "2278");
}

TEST_CASE("patterned keys, and one table's order merged into another, are about as fast as random keys") {
  static constexpr std::int64_t kKeys = 1'000'000;
  const auto seconds_for = [](auto key_of) {
    ColumnBuilder keys(TypeId::BigInt);
    for (std::int64_t i = 0; i < kKeys; ++i) keys.append(static_cast<std::int64_t>(key_of(i)));
    const Table input{schema_of("k BIGINT"), {Batch{kKeys, {keys.finish()}}}};
    Job job;
    const std::clock_t start = std::clock();
    CHECK(run(job, input,
              {Aggregate{{"k"}, {"count(*)"}, Emission::AtEnd, Phase::Partial},
               Aggregate{{"k"}, {"count(*)"}, Emission::AtEnd, Phase::Merge}})
              .rows() == kKeys);
    return static_cast<double>(std::clock() - start);
  };
  Random random(1);
  const double scattered = seconds_for([&](std::int64_t) { return random(); });
  CHECK(seconds_for([](std::int64_t i) { return i << 32; }) < 4 * scattered);
}

TEST_CASE("state does not outlive its window") {
  Job job;
  Operator op(catalog(), job, schema_of("t BIGINT"), {Window{{}, {"count(DISTINCT t)"}, EventTime{"t", 0}, 10}});
  std::int64_t windows = 0;
  const Sink count = [&](const Batch& batch) {
    for (std::size_t row = 0; row < batch.size; ++row)
      windows += batch.columns[2].at(row).as<std::int64_t>() == 1 ? 1 : 1'000'000;
  };
  std::size_t early_bytes = 0;
  for (std::int64_t round = 0; round < 100; ++round) {
    std::vector<Value::List> rows;
    for (std::int64_t i = 0; i < 1000; ++i) rows.push_back({10 * (round * 1000 + i)});
    op.push(make_batch(op.input_schema(), rows), count);
    if (round == 2) early_bytes = op.bytes();
  }
  CHECK(op.bytes() <= early_bytes);
  op.advance_watermark(kMaxLong, count);
  CHECK(windows == 100'000);
  Operator fresh(catalog(), job, op.input_schema(), {Window{{}, {"count(DISTINCT t)"}, EventTime{"t", 0}, 10}});
  CHECK(op.save({1})[0].size() == fresh.save({1})[0].size());
}

TEST_CASE("a stray retraction harms no other row") {
  const Table input = changelog("k STRING, v INT", {{"-D", "p", 1}, {"+I", "q", 2}});
  CHECK(everywhere(input, {Aggregate{{"k"}, {"sum(v)"}}}) == Lines{"q|2"});
  CHECK(everywhere(input, {Aggregate{{"k"}, {"sum(2 / (v - 1))"}, Emission::PerBatch}}) == Lines{"+I q|2"});
  CHECK(everywhere(changelog("k STRING, v INT", {{"-D", "p", 1}, {"+I", "p", 2}}), {Aggregate{{"k"}, {"top2(v)"}}}) ==
        Lines{"p|2|1"});
  for_both_engines([&](Job& job) {
    run(job, input, {Aggregate{{"k"}, {"sum(v)"}}});
    CHECK(job.counters["dropped_retractions"] == 1);
  });
}

TEST_CASE("window bounds round down, and a row joins two sessions") {
  CHECK(everywhere(values("BIGINT", {-1500}), {Window{{}, {"count(*)"}, EventTime{"v"}, 1000}}) ==
        Lines{"-2000|-1000|1"});
  CHECK(everywhere(values("BIGINT", {0, 18, 9}), {Window{{}, {"count(*)"}, EventTime{"v"}, 0, 0, 10}}) ==
        Lines{"0|28|3"});
}

}  // namespace
}  // namespace lanefold::test
