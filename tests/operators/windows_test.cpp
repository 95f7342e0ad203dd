#include <algorithm>
#include <map>

#include "support/model.hpp"

namespace lanefold::test {
namespace {

std::int64_t time_of(const Value::List& row) { return row[kTime].get<std::int64_t>(); }
std::string key_of(const Value::List& row) { return to_string(row[kKey], TypeId::Int); }

/// Times drift upward from before 1970, with some rows far behind.
ModelRows random_stream(Random& random, std::size_t size, std::uint64_t keys) {
  ModelRows rows;
  for (std::int64_t now = -200; rows.size() < size;
       now += static_cast<std::int64_t>(below(random, 40) == 0 ? 60 : below(random, 3))) {
    rows.push_back(random_model_row(random, keys));
    rows.back()[kTime] = now - static_cast<std::int64_t>(below(random, below(random, 6) == 0 ? 80 : 6));
  }
  return rows;
}

std::vector<ModelCall> order_free_calls() {
  std::vector<ModelCall> calls = model_aggregates();
  std::erase_if(calls, [](const ModelCall& call) { return call.order_dependent; });
  return calls;
}

/// The calls whose states have a fixed size, for which sliding windows merge in constant time.
std::vector<ModelCall> compact_calls() {
  std::vector<ModelCall> calls = model_aggregates();
  std::erase_if(calls, [](const ModelCall& call) {
    return call.text != "sum(x)" && call.text != "count(*)" && call.text != "max(v)";
  });
  return calls;
}

struct Stream {
  ModelRows rows;
  std::vector<bool> retracted;
  std::optional<std::int64_t> delay;

  /// The watermark that each row meets.
  std::vector<std::int64_t> watermarks() const {
    std::vector<std::int64_t> marks{kMinLong};
    for (const Value::List& row : rows)
      marks.push_back(delay ? std::max(marks.back(), time_of(row) - *delay - 1) : kMinLong);
    return marks;
  }
  Table input() const {
    ModelRows changes = rows;
    for (std::size_t i = 0; i < rows.size(); ++i) changes[i].insert(changes[i].begin(), retracted[i] ? "-D" : "+I");
    Table result = changelog(kModelFields, changes);
    result.schema.updating = std::ranges::count(retracted, true) > 0;
    return result;
  }
};

Stream make_stream(Random& random, std::size_t size, std::uint64_t keys, std::optional<std::int64_t> delay,
                   bool retracting) {
  Stream stream{{}, {}, delay};
  ModelRows live;
  for (const Value::List& row : random_stream(random, size, keys)) {
    stream.rows.push_back(live.emplace_back(row));
    stream.retracted.push_back(false);
    if (!retracting || below(random, 3) != 0) continue;
    const auto gone =
        live.end() - 1 - static_cast<std::ptrdiff_t>(below(random, std::min<std::size_t>(live.size(), 12)));
    stream.rows.push_back(*gone);
    stream.retracted.push_back(true);
    live.erase(gone);
  }
  return stream;
}

void add_window(Lines& out, const std::string& key, std::int64_t start, std::int64_t end,
                const std::vector<ModelCall>& calls, const ModelRows& rows) {
  if (!rows.empty())
    std::ranges::move(model_lines(key + "|" + std::to_string(start) + "|" + std::to_string(end), calls, rows),
                      std::back_inserter(out));
}

Lines model_sliding(const Stream& stream, const std::vector<ModelCall>& calls, std::int64_t size, std::int64_t slide,
                    std::int64_t& late) {
  std::map<std::pair<std::string, std::int64_t>, ModelRows> windows;
  const auto marks = stream.watermarks();
  for (std::size_t i = 0; i < stream.rows.size(); ++i) {
    const Value::List& row = stream.rows[i];
    bool counted = false;
    for (std::int64_t start = floor_divide(time_of(row), slide) * slide;
         start + size > time_of(row) && start + size - 1 > marks[i]; start -= slide) {
      ModelRows& rows = windows[{key_of(row), start}];
      stream.retracted[i] ? static_cast<void>(rows.erase(std::ranges::find(rows, row))) : rows.push_back(row);
      counted = true;
    }
    late += counted ? 0 : 1;
  }
  Lines out;
  for (const auto& [window, rows] : windows)
    add_window(out, window.first, window.second, window.second + size, calls, rows);
  return sorted(out);
}

Lines model_sessions(const Stream& stream, const std::vector<ModelCall>& calls, std::int64_t gap) {
  struct Session {
    std::string key;
    std::int64_t start;
    std::int64_t end;
    ModelRows rows;
  };
  std::vector<Session> sessions;
  const auto marks = stream.watermarks();
  for (std::size_t i = 0; i < stream.rows.size(); ++i) {
    const Value::List& row = stream.rows[i];
    Session joined{key_of(row), time_of(row), time_of(row) + gap, {row}};
    std::erase_if(sessions, [&](const Session& other) {
      if (other.key != joined.key || other.end - 1 <= marks[i] || other.end < time_of(row) ||
          other.start > time_of(row) + gap)
        return false;
      joined.start = std::min(joined.start, other.start);
      joined.end = std::max(joined.end, other.end);
      joined.rows.insert(joined.rows.end(), other.rows.begin(), other.rows.end());
      return true;
    });
    if (joined.end - 1 > marks[i]) sessions.push_back(joined);
  }
  Lines out;
  for (const Session& session : sessions) add_window(out, session.key, session.start, session.end, calls, session.rows);
  return sorted(out);
}

Lines model_over(const Stream& stream, const std::vector<ModelCall>& calls, FrameUnit unit,
                 std::optional<std::int64_t> preceding) {
  std::map<std::string, ModelRows> emitted;
  ModelRows waiting;
  Lines out;
  const auto release = [&](std::int64_t watermark) {
    std::ranges::stable_sort(waiting, {}, time_of);
    for (; !waiting.empty() && time_of(waiting[0]) <= watermark; waiting.erase(waiting.begin())) {
      const Value::List& row = waiting[0];
      emitted[key_of(row)].push_back(row);
      ModelRows frame = emitted[key_of(row)];
      if (unit == FrameUnit::Range) {
        std::copy_if(waiting.begin() + 1, waiting.end(), std::back_inserter(frame), [&](const Value::List& tie) {
          return key_of(tie) == key_of(row) && time_of(tie) == time_of(row);
        });
        if (preceding)
          std::erase_if(frame, [&](const Value::List& old) { return time_of(old) < time_of(row) - *preceding; });
      } else if (preceding && std::ssize(frame) > *preceding) {
        frame.erase(frame.begin(), frame.end() - *preceding - 1);
      }
      out.push_back(model_lines(lines(table(kModelFields, {row}))[0], calls, frame)[0]);
    }
  };
  const auto marks = stream.watermarks();
  for (std::size_t i = 0; i < stream.rows.size(); ++i) {
    const ModelRows& before = emitted[key_of(stream.rows[i])];
    std::int64_t limit = !preceding ? marks[i] : before.empty() ? kMinLong : time_of(before.back());
    if (preceding && unit == FrameUnit::Range && limit + 2 * *preceding < marks[i]) limit = marks[i] - *preceding - 1;
    if (time_of(stream.rows[i]) > limit) waiting.push_back(stream.rows[i]);
    if (marks[i + 1] > marks[i]) release(marks[i + 1]);
  }
  release(kMaxLong);
  return out;
}

/// At several batch sizes, and with a save and a restore after every batch.
void check_runs(const Table& input, const Query& query, const Lines& expected,
                std::optional<std::int64_t> late = std::nullopt) {
  const auto arrange = std::holds_alternative<Over>(query) ? +[](Lines text) { return text; } : sorted;
  REQUIRE(!expected.empty());
  for_both_engines([&](Job& job) {
    for (const std::size_t size : {1U, 5000U}) {
      job.counters.clear();
      CHECK(arrange(lines(run(job, in_batches(input, size), {query}))) == expected);
      if (late) CHECK(job.counters["late_rows"] == *late);
    }
    Operator op(catalog(), job, input.schema, {query});
    Table output{op.output_schema(), {}};
    const Sink keep = [&](Batch batch) { output.batches.push_back(std::move(batch)); };
    for (const Batch& batch : in_batches(input, input.rows() / 9 + 1).batches) {
      op.push(batch, keep);
      op.restore(op.save({4}));
    }
    op.finish(keep);
    CHECK(arrange(lines(output)) == expected);
  });
}

const std::vector<std::optional<std::int64_t>> kDelays{std::nullopt, 0, 15};

TEST_CASE("tumbling and sliding windows match a model on out-of-order streams with retractions") {
  Random random(1);
  for (const auto& delay : kDelays) {
    for (const auto& [size, slide] : {std::pair(10, 10), std::pair(21, 7), std::pair(40, 4), std::pair(1, 1)}) {
      for (const bool retracting : {false, true}) {
        INFO("size ", size, ", slide ", slide, ", delay ", delay.value_or(-1), ", retracting ", retracting);
        const Stream stream = make_stream(random, size == 40 ? 1100 : 150, 4, delay, retracting);
        std::vector<ModelCall> calls = size == 40  ? compact_calls()
                                       : size == 1 ? std::vector{model_table_aggregates()[retracting ? 1 : 0]}
                                                   : order_free_calls();
        if (size == 40 && retracting) calls.pop_back();
        std::int64_t late = 0;
        const Lines expected = model_sliding(stream, calls, size, slide, late);
        check_runs(stream.input(), Window{{"k"}, expressions_of(calls), EventTime{"t", delay}, size, slide}, expected,
                   late);
      }
    }
  }
}

TEST_CASE("a sliding window's first and last values are those of its panes that are not retracted") {
  const Table input = changelog("t BIGINT, s STRING", {{"+I", 1, "a"},
                                                       {"+I", 2, "b"},
                                                       {"+I", 11, "c"},
                                                       {"+I", 12, "d"},
                                                       {"+I", 21, kNull},
                                                       {"-D", 1, "a"},
                                                       {"-D", 12, "d"},
                                                       {"+I", 31, "e"}});
  CHECK(everywhere(input, {Window{{}, {"first_value(s)", "last_value(s)"}, EventTime{"t"}, 30, 10}}) ==
        Lines{"-10|20|b|c", "-20|10|b|b", "0|30|b|c", "10|40|c|e", "20|50|e|e", "30|60|e|e"});
}

TEST_CASE("windows stay right as a burst of keys comes and goes") {
  Random random(5);
  std::vector<ModelCall> calls = order_free_calls();
  std::erase_if(calls, [](const ModelCall& call) {
    return call.text != "max(s)" && call.text != "sum(x)" && !call.text.starts_with("count(DISTINCT");
  });
  for (const bool retracting : {false, true}) {
    Stream stream = make_stream(random, 1500, 40, 3, retracting);
    const std::int64_t now = time_of(stream.rows[300]);
    ModelRows burst(6000, stream.rows[300]);
    for (std::size_t i = 0; i < burst.size(); ++i) {
      burst[i][kKey] = static_cast<std::int64_t>(100 + i);
      burst[i][kTime] = now + 80;
    }
    stream.rows.insert(stream.rows.begin() + 300, burst.begin(), burst.end());
    stream.retracted.insert(stream.retracted.begin() + 300, burst.size(), false);
    for (const std::int64_t size : {30, 150}) {
      std::int64_t late = 0;
      const Lines expected = model_sliding(stream, calls, size, 30, late);
      const Window query{{"k"}, expressions_of(calls), EventTime{"t", 3}, size, 30};
      for_both_engines(
          [&](Job& job) { CHECK((sorted(lines(run(job, in_batches(stream.input(), 20), {query}))) == expected)); });
    }
  }
}

TEST_CASE("parts that were saved under different watermarks fire each window once") {
  const Window query{{"k"}, {"count(DISTINCT t)", "max(t)"}, EventTime{"t"}, 30, 10};
  Job job;
  Table output;
  const Sink keep = [&](Batch batch) { output.batches.push_back(std::move(batch)); };
  std::vector<std::string> parts;
  for (const auto& [key, watermark] : {std::pair(0, 9), std::pair(1, 29)}) {
    Operator op(catalog(), job, schema_of("k INT, t BIGINT"), {query});
    op.push(table("k INT, t BIGINT", {{key, 1}, {key, 12}}).batches[0], keep);
    op.advance_watermark(watermark, keep);
    parts.push_back(op.save({1})[0]);
  }
  Operator joined(catalog(), job, schema_of("k INT, t BIGINT"), {query});
  joined.restore(parts);
  joined.restore(joined.save());
  joined.finish(keep);
  output.schema = joined.output_schema();
  CHECK(sorted(lines(output)) == Lines{"0|-10|20|2|12", "0|-20|10|1|1", "0|0|30|2|12", "0|10|40|1|12", "1|-10|20|2|12",
                                       "1|-20|10|1|1", "1|0|30|2|12", "1|10|40|1|12"});
}

TEST_CASE("session windows match a model on out-of-order streams") {
  Random random(2);
  for (const auto& delay : kDelays) {
    for (const std::int64_t gap : {1, 5}) {
      INFO("gap ", gap, ", delay ", delay.value_or(-1));
      const Stream stream = make_stream(random, gap == 1 ? 1100 : 300, 3, delay, false);
      const std::vector<ModelCall> calls = gap == 1 ? std::vector{model_table_aggregates()[2]} : order_free_calls();
      check_runs(stream.input(), Window{{"k"}, expressions_of(calls), EventTime{"t", delay}, 0, 0, gap},
                 model_sessions(stream, calls, gap));
    }
  }
}

TEST_CASE("a session takes retractions until it fires, and keeps its bounds") {
  const Table input =
      changelog("t BIGINT", {{"+I", 0}, {"+I", 18}, {"+I", 9}, {"-D", 9}, {"-D", 50}, {"+I", 70}, {"-D", 70}});
  CHECK(everywhere(input, {Window{{}, {"sum(t)"}, EventTime{"t"}, 0, 0, 10}}) == Lines{"0|28|18"});
}

TEST_CASE("windows of rows fire when they are full") {
  Random random(3);
  const ModelRows rows = random_stream(random, 400, 5);
  for (const auto& [size, slide] : {std::pair<std::size_t, std::size_t>(3, 3), {6, 2}, {8, 1}}) {
    const std::vector<ModelCall> calls = size == 8 ? compact_calls() : model_aggregates();
    std::map<std::string, ModelRows> seen;
    Lines expected;
    for (const Value::List& row : rows) {
      ModelRows& own = seen[key_of(row)];
      own.push_back(row);
      if (own.size() >= size && own.size() % slide == 0)
        expected.push_back(
            model_lines(key_of(row), calls, {own.end() - static_cast<std::ptrdiff_t>(size), own.end()})[0]);
    }
    check_runs(table(kModelFields, rows),
               Window{{"k"},
                      expressions_of(calls),
                      std::nullopt,
                      static_cast<std::int64_t>(size),
                      static_cast<std::int64_t>(slide)},
               sorted(expected));
  }
}

TEST_CASE("OVER matches a model for every kind of frame") {
  Random random(4);
  std::vector<ModelCall> calls = model_aggregates();
  calls.push_back({"frame_list(t)", [](const ModelRows& rows) {
                     Value::List times;
                     for (const Value::List& row : rows) times.push_back(row[kTime]);
                     return Lines{to_string(times, Type::array(TypeId::BigInt))};
                   }});
  for (const auto& delay : kDelays) {
    for (const FrameUnit unit : {FrameUnit::Rows, FrameUnit::Range}) {
      for (const std::optional<std::int64_t>& preceding : {std::optional<std::int64_t>(), {0}, {7}}) {
        INFO("preceding ", preceding.value_or(-1), ", rows ", unit == FrameUnit::Rows, ", delay ", delay.value_or(-1));
        const Stream stream = make_stream(random, 100, 3, delay, false);
        check_runs(stream.input(), Over{{"k"}, expressions_of(calls), {"t", delay}, unit, preceding},
                   model_over(stream, calls, unit, preceding));
      }
    }
  }
}

TEST_CASE("a long moving frame stays right as its rows are swept from the store") {
  std::vector<Value::List> rows;
  Lines expected;
  const auto value = [](std::int64_t t) { return t * 7919 % 1000; };
  for (std::int64_t t = 0; t < 30000; ++t) {
    rows.push_back({t, value(t)});
    std::int64_t sum = 0;
    std::int64_t highest = 0;
    for (std::int64_t u = t; u >= std::max<std::int64_t>(t - 20, 0); u -= 2)
      std::tie(sum, highest) = std::pair(sum + value(u), std::max(highest, value(u)));
    expected.push_back(std::to_string(t) + "|" + std::to_string(value(t)) + "|" + std::to_string(sum) + "|" +
                       std::to_string(highest));
  }
  check_runs(table("t BIGINT, v BIGINT", rows), Over{{"t % 2"}, {"sum(v)", "max(v)"}, {"t", 3}, FrameUnit::Rows, 10},
             expected);
}

TEST_CASE("a row no further behind than the delay is on time") {
  const Table seconds = values("BIGINT", {0, 59, 59, 59, 60});
  const EventTime in_order{"v", 0};
  CHECK(everywhere(seconds, {Window{{}, {"count(*)"}, in_order, 60}}) == Lines{"0|60|4", "60|120|1"});
  CHECK(everywhere(seconds, {Window{{}, {"count(*)"}, in_order, 0, 0, 1}}) == Lines{"0|1|1", "59|61|4"});
  CHECK(everywhere(seconds, {Over{{}, {"count(*)"}, in_order}}) == Lines{"0|1", "59|4", "59|4", "59|4", "60|5"});
  CHECK(everywhere(seconds, {Over{{}, {"sum(v)"}, in_order, FrameUnit::Rows, 1}}) ==
        Lines{"0|0", "59|59", "59|118", "59|118", "60|119"});
  CHECK(everywhere(values("BIGINT", {64, 59, 65, 59}), {Window{{}, {"count(*)"}, EventTime{"v", 5}, 60}}) ==
        Lines{"0|60|1", "60|120|2"});
}

TEST_CASE("a host's watermark fires windows, and a bad window is refused") {
  Job job;
  Operator op(catalog(), job, schema_of("v BIGINT"), {Window{{}, {"count(*)"}, EventTime{"v"}, 10}});
  Table output{op.output_schema(), {}};
  const Sink keep = [&](Batch batch) { output.batches.push_back(std::move(batch)); };
  op.push(values("BIGINT", {1, 12}).batches[0], keep);
  op.advance_watermark(8, keep);
  CHECK(output.rows() == 0);
  op.advance_watermark(9, keep);
  op.push(values("BIGINT", {2}).batches[0], keep);
  CHECK(lines(output) == Lines{"0|10|1"});
  CHECK(job.counters["late_rows"] == 1);

  const auto refusal = [](const Table& input, const Query& query) { return everywhere(input, {query})[0]; };
  CHECK(refusal(values("BIGINT", {1, kNull}), Window{{}, {"count(*)"}, EventTime{"v"}, 10}) ==
        "error: the time of row 2 is NULL");
  CHECK(refusal(values("BIGINT", {1, kMaxLong}), Window{{}, {"count(*)"}, EventTime{"v"}, 10}) ==
        Mentions{"passes the limit"});
  CHECK(refusal(values("BIGINT", {1}), Window{{}, {"count(*)"}, EventTime{"v"}, 10, 3}) ==
        Mentions{"multiple of its slide"});
  CHECK(refusal(values("BIGINT", {1}), Window{{}, {"count(*)"}, EventTime{"v"}, 10'000'000, 1}) ==
        Mentions{"windows for each row"});
  CHECK(refusal(values("STRING", {"a"}), Window{{}, {"count(*)"}, EventTime{"v"}, 10}) ==
        Mentions{"must be a TIMESTAMP or a BIGINT"});
  CHECK(refusal(changelog("v BIGINT", {}), Over{{}, {"count(*)"}, {"v"}}) ==
        Mentions{"cannot take input with retractions"});
}

}  // namespace
}  // namespace lanefold::test
