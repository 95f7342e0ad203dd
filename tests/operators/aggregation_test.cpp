#include <map>

#include <lanefold/builder.hpp>

#include "support/model.hpp"

namespace lanefold::test {
namespace {

using KeyColumns = std::vector<ModelColumn>;

/// Flink's emit rules, on results recomputed from scratch.
class Model {
 public:
  Model(KeyColumns keys, std::vector<ModelCall> calls, bool is_table)
      : keys_(std::move(keys)), calls_(std::move(calls)), is_table_(is_table) {}

  Lines changelog(const ModelRows& changes, std::size_t batch_size, bool per_row) {
    Lines out;
    for (std::size_t first = 0; first < changes.size(); first += batch_size) {
      std::vector<std::pair<std::string, Lines>> touched;
      for (const Value::List& change :
           std::span(changes).subspan(first, std::min(batch_size, changes.size() - first))) {
        const std::string key = key_of(change);
        if (std::ranges::count(touched, key, &std::pair<std::string, Lines>::first) == 0)
          touched.emplace_back(key, result(key));
        apply(key, change);
      }
      for (const auto& [key, before] : touched) report(before, result(key), per_row, out);
    }
    return out;
  }

  Lines final_rows() {
    Lines all;
    for (const auto& [key, rows] : groups_) std::ranges::move(result(key), std::back_inserter(all));
    return sorted(all);
  }

 private:
  std::string key_of(const Value::List& change) const {
    static const Schema schema = schema_of(kModelFields);
    std::string text;
    for (const ModelColumn column : keys_)
      text += (text.empty() ? "" : "|") + to_string(change[column + 1U], schema.fields[column].type);
    return text;
  }
  void apply(const std::string& key, const Value::List& change) {
    ModelRows& rows = groups_[key];
    const Value::List row(change.begin() + 1, change.end());
    retracts(parse_row_kind(change[0].get<std::string>())) ? static_cast<void>(std::erase(rows, row))
                                                           : rows.push_back(row);
  }
  Lines result(const std::string& key) {
    return groups_[key].empty() ? Lines() : model_lines(key, calls_, groups_[key]);
  }

  void report(const Lines& before, const Lines& after, bool per_row, Lines& out) const {
    if (before == after && !(is_table_ && per_row)) return;
    for (const std::string& line : before) out.push_back((is_table_ || after.empty() ? "-D " : "-U ") + line);
    for (const std::string& line : after) out.push_back((is_table_ || before.empty() ? "+I " : "+U ") + line);
  }

  KeyColumns keys_;
  std::vector<ModelCall> calls_;
  bool is_table_;
  std::map<std::string, ModelRows> groups_;
};

void check_against_model(const ModelRows& changes, bool updating, const KeyColumns& key_columns,
                         const std::vector<ModelCall>& calls, bool every_mode) {
  Table input = changelog(kModelFields, changes);
  input.schema.updating = updating;
  std::vector<Expression> keys;
  for (const ModelColumn column : key_columns) keys.push_back(Expression::column(input.schema.fields[column].name));
  const std::vector<Expression> expressions = expressions_of(calls);
  const bool is_table = calls.size() == 1;
  const bool incremental = is_table && calls[0].text != "top2(v)";
  Model model(key_columns, calls, is_table);
  const Lines per_row = model.changelog(changes, 1, true);
  const Lines per_batch = Model(key_columns, calls, is_table).changelog(changes, 37, false);
  const Lines last = model.final_rows();
  REQUIRE(!last.empty());
  (every_mode ? for_each_mode : for_both_engines)([&](Job& job) {
    const auto output = [&](std::size_t size, Emission emission) {
      return run(job, in_batches(input, size), {Aggregate{keys, expressions, emission}});
    };
    CHECK(sorted(lines(output(5000, Emission::AtEnd))) == last);
    CHECK(final_lines(output(5000, Emission::PerBatch)) == last);
    CHECK((incremental ? final_lines(output(37, Emission::PerBatch)) == last
                       : lines(output(37, Emission::PerBatch)) == per_batch));
    CHECK((incremental ? final_lines(output(1100, Emission::PerRow)) == last
                       : lines(output(1100, Emission::PerRow)) == per_row));
    CHECK(final_lines(run(job, in_batches(input, 29),
                          {Aggregate{keys, expressions, Emission::PerBatch, Phase::Partial},
                           Aggregate{keys, expressions, Emission::PerBatch, Phase::Merge}})) == last);
  });
}

TEST_CASE("random changelogs through every accumulator, backend and emission mode match recomputation") {
  Random random(1);
  struct Shape {
    KeyColumns keys;
    std::size_t rows;
    std::uint64_t key_count;
    std::uint64_t retract_percent;
  };
  const std::vector<Shape> shapes{
      {{kKey}, 1300, 200, 45}, {{kName}, 200, 5, 47}, {{kName, kKey}, 200, 20, 0}, {{kKey, kW}, 200, 9, 30}};
  for (const Shape& shape : shapes) {
    const ModelRows changes = random_changelog(random, shape.rows, shape.key_count, shape.retract_percent);
    INFO(shape.rows, " rows, ", shape.key_count, " keys, ", shape.retract_percent, "% retractions");
    check_against_model(changes, shape.retract_percent > 0, shape.keys, model_aggregates(), true);
    check_against_model(changes, shape.retract_percent > 0, shape.keys, {}, false);
    for (const ModelCall& call : model_table_aggregates()) {
      INFO(call.text);
      check_against_model(changes, shape.retract_percent > 0, shape.keys, {call}, false);
    }
  }
  ModelRows unkeyed = random_changelog(random, 150, 3, 40);
  std::erase_if(unkeyed, [](const Value::List& change) { return change[kKey + 1] == Value(-1); });
  check_against_model(unkeyed, true, {}, model_aggregates(), true);
}

TEST_CASE("each kind of key index agrees with the row engine as keys come, drift and go") {
  for (const char* keys : {"a TINYINT, b SMALLINT, c BOOLEAN", "a BIGINT", "a FLOAT, b SMALLINT", "a STRING",
                           "a DECIMAL(30,2), b STRING, c DATE"}) {
    INFO(keys);
    const Schema schema = schema_of(keys, true);
    Random random(3);
    std::vector<Value::List> rows;
    for (std::int64_t i = 0; i < 24000; ++i) {
      Value::List& row = rows.emplace_back(Value::List{"+I"});
      // Dense and drifting first, then scattered, then edge values.
      const Variety variety = i < 6000 ? Variety::Ordinary : i < 23000 ? Variety::Wide : Variety::Edges;
      for (const Field& field : schema.fields)
        row.push_back(below(random, 30) == 0 ? kNull : sample_value(field.type, variety, random));
      if (i < 6000 && schema.fields[0].type.id == TypeId::BigInt) row[1] = i * (i % 2 == 0 ? 2 : -2);
    }
    for (std::size_t i = 0; i < 24000; ++i) {
      if (i % 50 != 0) rows.emplace_back(Value::List(rows[i]))[0] = "-D";
    }
    for (std::size_t i = 0; i < 3000; ++i) rows.push_back(Value::List(rows[i * 7]));
    Aggregate query{{}, {"count(*)"}, Emission::PerBatch};
    for (const Field& field : schema.fields) query.keys.push_back(Expression::column(field.name));
    const Table input = in_batches(changelog(keys, rows), 2500);
    Job by_row{Backend::Row};
    Job by_block;
    CHECK(
        first_difference(run(by_row, input, {query}), run(by_block, input, {query}), {}, "row", "block").value_or("") ==
        "");
  }
}

TEST_CASE("a group that empties starts afresh, at any batch size") {
  const Table input =
      changelog("k INT, v INT", {{"+I", 1, 5}, {"-D", 1, 100}, {"+I", 1, 7}, {"+I", 2, 1}, {"-D", 2, 9}});
  CHECK(everywhere(input, {Aggregate{{"k"}, {"sum(v)", "min(v)"}}}) == Lines{"1|7|7"});
  CHECK(everywhere(input, {Aggregate{{"k"}, {"top2_incremental(v)"}, Emission::PerRow}}) ==
        Lines{"+I 1|5|1", "-D 1|5|1", "+I 1|7|1", "+I 2|1|1", "-D 2|1|1"});
  for_both_engines([&](Job& job) {
    CHECK(final_lines(run(job, in_batches(input, 2), {Aggregate{{"k"}, {"census(v)"}, Emission::PerBatch}})) ==
          Lines{"1|1"});
  });
}

TEST_CASE("an unchanged NaN emits nothing") {
  CHECK(everywhere(values("DOUBLE", {kNaN, 1.0}), {Aggregate{{}, {"sum(v)"}, Emission::PerRow}}) == Lines{"+I NaN"});
}

TEST_CASE("first_value follows a retraction of an older copy across partial states") {
  const Table input = changelog("v INT", {{"+I", 1}, {"+I", 2}, {"+I", 1}, {"-D", 1}});
  Job job;
  const std::vector<Expression> calls{"first_value(v)", "last_value(v)"};
  CHECK(lines(run(job, in_batches(input, 2),
                  {Aggregate{{}, calls, Emission::PerBatch, Phase::Partial},
                   Aggregate{{}, calls, Emission::AtEnd, Phase::Merge}})) == Lines{"2|1"});
}

TEST_CASE("a query that needs a missing method is refused when it is bound") {
  Job job;
  const auto refusal = [&](bool updating, const Query& query) {
    return error_of([&] { static_cast<void>(Operator(catalog(), job, schema_of("v BIGINT", updating), {query})); });
  };
  CHECK(refusal(true, Aggregate{{}, {"collect(v)"}}) ==
        "collect(BIGINT) -> ARRAY<BIGINT> has no retract, which input with retractions needs");
  CHECK(refusal(false, Aggregate{{}, {"bug_opaque(v)"}, Emission::AtEnd, Phase::Partial}) ==
        Mentions{"has no merge, which two-phase aggregation needs"});
  CHECK(refusal(false, Window{{}, {"bug_opaque(v)"}, EventTime{"v"}, 4, 2}) ==
        Mentions{"has no merge, which a sliding window needs"});
  CHECK(refusal(false, Window{{}, {"bug_opaque(v)"}, EventTime{"v"}, 0, 0, 2}) ==
        Mentions{"has no merge, which a session window needs"});
  CHECK(refusal(false, Over{{}, {"bug_opaque(v)"}, {"v"}, FrameUnit::Rows, 2}) ==
        Mentions{"has no retract, which a bounded frame without merge needs"});
  CHECK(refusal(false, Aggregate{{}, {"frame_list(v)"}}) == "frame_list can be used only over an OVER window");
  CHECK(refusal(false, Aggregate{{}, {"top2(v)", "sum(v)"}}) == Mentions{"must be the only call"});
  CHECK(refusal(false, Aggregate{{}, {"top_n(v, 0)"}}) == Mentions{"N must be a literal from 1 to 10000"});
  CHECK(refusal(false, Aggregate{{}, {"abs(v)"}}) == Mentions{"an aggregate is needed here"});
}

TEST_CASE("an aggregate that throws is named with its row and key") {
  CHECK(everywhere(table("k STRING, v BIGINT", {{"a", 1}, {"b", 13}}), {Aggregate{{"k"}, {"bug_opaque(v)"}}}) ==
        Lines{"error: bug_opaque failed at row 2, key ('b'): unlucky"});
  CHECK(aggregate(table("a BIGINT, b BIGINT", {{1, 5}, {kMinLong, 5}}), {"sum_of_gains(a, b)"}) ==
        Mentions{"sum_of_gains failed at row 2: overflow"});
}

TEST_CASE("another query's partial state is refused") {
  Job job;
  const Table partials = run(job, values("INT", {1}), {Aggregate{{}, {"sum(v)"}, Emission::AtEnd, Phase::Partial}});
  Operator merging(catalog(), job, schema_of("v INT"), {Aggregate{{}, {"avg(v)"}, Emission::AtEnd, Phase::Merge}});
  CHECK(error_of([&] { run(merging, partials.batches); }) == Mentions{"comes from another query"});
}

Batch scattered_keys(std::size_t count, RowKind kind) {
  std::array<ColumnBuilder, 3> columns{ColumnBuilder(TypeId::BigInt), ColumnBuilder(TypeId::Int),
                                       ColumnBuilder(TypeId::TinyInt)};
  Random random(1);
  for (std::size_t i = 0; i < count; ++i) {
    columns[0].append(static_cast<std::int64_t>(random()));
    columns[1].append(static_cast<std::int32_t>(i % 1000));
    columns[2].append(static_cast<std::int8_t>(kind));
  }
  return {count, {columns[0].finish(), columns[1].finish()}, columns[2].finish()};
}

TEST_CASE("a million groups of weighted_avg take at most 80 bytes each, and give them back when they empty") {
  constexpr std::size_t kGroups = 1'000'000;
  Job job;
  Operator op(catalog(), job, schema_of("k BIGINT, v INT", true), {Aggregate{{"k"}, {"weighted_avg(v, v)"}}});
  op.push(scattered_keys(kGroups, RowKind::Insert), nullptr);
  CHECK(op.bytes() <= 80 * kGroups);
  CHECK(op.bytes() >= 32 * kGroups);
  op.push(scattered_keys(kGroups - 100, RowKind::Delete), nullptr);
  CHECK(op.bytes() < 100'000);
  CHECK(Table{{}, run(op, {})}.rows() == 100);
}

TEST_CASE("insert-only input gets the cheaper state") {
  const auto bytes = [](bool updating) {
    Job job;
    Operator op(catalog(), job, schema_of("k BIGINT, v INT", updating), {Aggregate{{}, {"top2(v)"}}});
    op.push(scattered_keys(50000, RowKind::Insert), nullptr);
    return op.bytes();
  };
  CHECK(bytes(false) < 2000);
  CHECK(bytes(true) > 200000);
}

TEST_CASE("top_n emits what changed, not N rows") {
  Value::List items;
  for (int i = 1000; i > 0; --i) items.emplace_back(2 * i);
  items.insert(items.end(), {0, 3});
  Job job;
  const Lines changes = lines(run(job, values("INT", items), {Aggregate{{}, {"top_n(v, 1000)"}, Emission::PerRow}}));
  CHECK(Lines(changes.begin() + 999, changes.end()) == Lines{"+I 2|1000", "-D 2|1000", "+I 3|1000"});
}

TEST_CASE("an integer mean is truncated, just below a whole number too, whatever the size of its sum") {
  for (const int bits : {30, 51, 52, 53, 54, 62}) {
    for (const std::int64_t sign : {1, -1}) {
      const std::int64_t third = (std::int64_t{1} << bits) / 3;
      const Table input = values("BIGINT", {sign * third, sign * third, sign * (third - 1)});
      CHECK(aggregate(input, {"avg(v)"}) == std::to_string(sign * (third - 1)));
    }
  }
}

}  // namespace
}  // namespace lanefold::test
