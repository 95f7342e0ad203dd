/// The order of DISTINCT values, and retractions of values that were never there.
#include "support/support.hpp"

namespace lanefold::test {
namespace {

Value taken_back(Value value) { return Value::List{std::move(value)}; }

/// Each batch is a partial state of its own.
Lines in_two_phases(const Table& input, const std::vector<Expression>& calls, Emission emission = Emission::AtEnd) {
  Job job;
  return lines(
      run(job, input,
          {Aggregate{{}, calls, Emission::PerBatch, Phase::Partial}, Aggregate{{}, calls, emission, Phase::Merge}}));
}

TEST_CASE("DISTINCT values keep their order wherever states merge or are saved") {
  const std::vector<Expression> ends{"first_value(DISTINCT v)", "last_value(DISTINCT v)"};
  const Table input = table("t BIGINT, v INT", {{1, 9}, {2, 1}, {3, 5}, {4, 1}, {12, 9}});
  CHECK(aggregate(input, ends) == "9|5");
  for (const std::size_t size : {1U, 2U, 5U}) CHECK(in_two_phases(in_batches(input, size), ends) == Lines{"9|5"});
  const Window sliding{{}, ends, EventTime{"t"}, 20, 10};
  const Lines windows{"-10|10|9|5", "0|20|9|5", "10|30|9|9"};
  CHECK(everywhere(input, {sliding}) == windows);
  for_both_engines([&](Job& job) {
    Operator op(catalog(), job, input.schema, {sliding});
    op.push(input.batches[0], nullptr);
    op.restore(op.save());
    CHECK(sorted(lines({op.output_schema(), run(op, {})})) == windows);
  });
  CHECK(everywhere(table("t BIGINT, v INT", {{0, 9}, {1, 1}, {20, 7}, {10, 3}}),
                   {Window{{}, {ends[0]}, EventTime{"t"}, 0, 0, 10}}) == Lines{"0|30|9"});
}

TEST_CASE("under retraction, DISTINCT values are in the order of the rows that remain") {
  const std::vector<Expression> ends{"first_value(DISTINCT v)", "last_value(DISTINCT v)"};
  CHECK(everywhere(table("t BIGINT, v INT", {{1, 9}, {2, 1}, {3, 9}, {4, 5}}),
                   {Over{{}, {ends[0]}, EventTime{"t"}, FrameUnit::Rows, 2}}) ==
        Lines{"1|9|9", "2|1|9", "3|9|9", "4|5|1"});
  Random random(4);
  for (int trial = 0; trial < 60; ++trial) {
    Value::List changes{7};
    Value::List remaining{7};
    while (changes.size() < 14) {
      const Value value = below(random, 4);
      const auto oldest = std::ranges::find(remaining, value);
      const bool retracts = oldest != remaining.end() && below(random, 2) == 0;
      changes.push_back(retracts ? taken_back(value) : value);
      retracts ? static_cast<void>(remaining.erase(oldest)) : remaining.push_back(value);
    }
    changes.push_back(taken_back(7));
    remaining.erase(remaining.begin());
    if (remaining.empty()) continue;
    Value::List distinct;
    for (const Value& value : remaining) {
      if (std::ranges::count(distinct, value) == 0) distinct.push_back(value);
    }
    const Lines expected{to_string(distinct[0], TypeId::Int) + "|" + to_string(distinct.back(), TypeId::Int)};
    const Table input = values("INT", changes);
    Job job;
    CHECK(final_lines(run(job, input, {Aggregate{{}, ends, Emission::PerRow}})) == expected);
    for (const std::size_t size : {1U, 3U, 20U}) CHECK(in_two_phases(in_batches(input, size), ends) == expected);
  }
}

TEST_CASE("a state that no rows could give is an error that names the key") {
  const auto outcome = [](const char* type, const Value::List& changes, const char* call, Emission emission) {
    return everywhere(values(type, changes), {Aggregate{{"1"}, {call}, emission}}).back();
  };
  const Mentions refusal{"key (1): a value was retracted that the group does not hold"};
  for (const Emission emission : {Emission::AtEnd, Emission::PerBatch, Emission::PerRow}) {
    for (const char* call : {"var_pop(v)", "var_samp(v)", "stddev_pop(v)", "stddev_samp(v)"}) {
      CHECK(outcome("BIGINT", {5, 7, taken_back(900)}, call, emission) == refusal);
      CHECK(outcome("DOUBLE", {5.0, 7.0, 8.0, taken_back(900.0)}, call, emission) == refusal);
      CHECK(outcome("BIGINT", {5, 7, taken_back(6)}, call, emission) == refusal);
    }
    for (const char* call : {"count(v)", "sum(v)", "avg(v)"})
      CHECK(outcome("INT", {kNull, kNull, taken_back(5)}, call, emission) == refusal);
    CHECK(outcome("DOUBLE", {kNull, 4.0, taken_back(5.0)}, "sum(v)", emission) == refusal);
    CHECK(outcome("DOUBLE", {1.0, 4.0, taken_back(kInf)}, "sum(v)", emission) == refusal);
  }
  for (const char* call : {"max(v)", "top2(v)", "top_n(v, 3)", "first_value(v)", "count(DISTINCT v)"}) {
    CHECK(outcome("INT", {5, 7, taken_back(900)}, call, Emission::AtEnd) == refusal);
    // Until the end, its row may yet come.
    CHECK(outcome("INT", {5, 7, taken_back(900), 900}, call, Emission::PerRow) != refusal);
  }
}

TEST_CASE("a merged state may be overdrawn until the partial state with the row comes") {
  const Table input = in_batches(values("BIGINT", {5, 7, taken_back(900), 900}), 3);
  CHECK(in_two_phases(input, {"var_pop(v)"}, Emission::PerBatch) == Lines{"+I NULL", "-U NULL", "+U 1.0"});
}

TEST_CASE("first_value and last_value follow a list of the live rows, however long it is and however values repeat") {
  for (const std::uint64_t range : {3U, 400U, 100'000U}) {
    Random random(range);
    std::vector<std::int64_t> live;
    std::vector<Value::List> rows;
    Lines expected;
    for (int i = 0; i < 9000; ++i) {
      if (live.size() > 1 && below(random, 100) < (i < 4000 ? 30U : 65U)) {
        const std::int64_t value = i % 4 == 0 ? live.back() : live[i % 4 == 1 ? 0 : below(random, live.size())];
        live.erase(std::ranges::find(live, value));
        rows.push_back({"-D", value});
      } else {
        rows.push_back({"+I", live.emplace_back(static_cast<std::int64_t>(below(random, range)))});
      }
      const std::string ends = std::to_string(live.front()) + "|" + std::to_string(live.back());
      if (expected.empty() || expected.back() != ends) expected.push_back(ends);
    }
    for (const std::string value : {"v", "CAST(v AS STRING)"}) {
      Job job;
      const Aggregate query{{}, {"first_value(" + value + ")", "last_value(" + value + ")"}, Emission::PerRow};
      Lines shown;
      for (const std::string& line : lines(run(job, changelog("v BIGINT", rows), {query}))) {
        if (line[0] == '+') shown.push_back(line.substr(3));
      }
      CHECK(shown == expected);
    }
  }
}

}  // namespace
}  // namespace lanefold::test
