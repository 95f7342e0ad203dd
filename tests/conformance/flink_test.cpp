#include <nlohmann/json.hpp>

#include <filesystem>
#include <fstream>

#include <lanefold/builtins/cast.hpp>

#include "support/support.hpp"

namespace lanefold::test {
namespace {

using Json = nlohmann::json;

Value recorded_value(const Json& json, const Type& type) {
  if (json.is_null()) return {};
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_string()) return builtins::cast_value(json.get<std::string>(), TypeId::String, type);
  return type.id == TypeId::Double ? Value(json.get<double>()) : Value(json.get<std::int64_t>());
}

Table recorded_table(const Json& fields, const Json& rows, bool has_kinds) {
  Schema schema;
  for (const Json& field : fields) schema.fields.push_back({field[0], parse_type(field[1].get<std::string>())});
  std::vector<Value::List> data;
  std::vector<RowKind> kinds;
  for (const Json& row : rows) {
    kinds.push_back(has_kinds ? parse_row_kind(row[0].get<std::string>()) : RowKind::Insert);
    schema.updating = schema.updating || kinds.back() != RowKind::Insert;
    data.emplace_back();
    for (const Field& field : schema.fields)
      data.back().push_back(recorded_value(row[data.back().size() + (has_kinds ? 1 : 0)], field.type));
  }
  return {schema, {make_batch(schema, data, kinds)}};
}

Expression recorded_call(const Json& json) {
  Expression call = Expression::call(json["fn"], {});
  for (const Json& argument : json["args"]) {
    call.children.push_back(argument.is_string() ? Expression::column(argument)
                                                 : Expression::literal(argument.get<int>(), TypeId::Int));
  }
  call.distinct = json["distinct"];
  call.aliases = json["as"].is_array() ? json["as"].get<Lines>() : Lines{json["as"]};
  return call;
}

Query recorded_query(const Json& json, Emission emission) {
  const std::string op = json["op"];
  std::vector<Expression> keys;
  std::vector<Expression> calls;
  for (const Json& key : json["keys"]) keys.push_back(Expression::column(key));
  for (const Json& call : json["calls"]) calls.push_back(recorded_call(call));
  if (op == "lateral" || op == "left_lateral") return Lateral{calls[0], op == "left_lateral"};
  if (op == "select") {
    keys.insert(keys.end(), calls.begin(), calls.end());
    return Select{keys};
  }
  if (!json.contains("time")) return Aggregate{keys, calls, emission};
  const EventTime time{json["time"]};
  if (op != "over")
    return Window{keys, calls, time, json.value("size_ms", 0), json.value("slide_ms", 0), json.value("gap_ms", 0)};
  const Json& frame = json["preceding"];
  if (frame.is_string()) return Over{keys, calls, time};
  return Over{keys, calls, time, frame.contains("rows") ? FrameUnit::Rows : FrameUnit::Range,
              frame.front().get<std::int64_t>()};
}

std::vector<Query> recorded_chain(const Json& json, Emission emission) {
  std::vector<Query> chain{recorded_query(json, emission)};
  if (json.contains("then")) chain.push_back(recorded_query(json["then"], emission));
  return chain;
}

/// The recorded job sent a watermark of the highest time so far, less the delay, after each row.
Table run_with_watermarks(Job& job, const Table& input, const Json& query) {
  Operator op(catalog(), job, input.schema, recorded_chain(query, Emission::PerRow));
  Table output{op.output_schema(), {}};
  const Sink keep = [&](Batch batch) { output.batches.push_back(std::move(batch)); };
  const std::size_t time = input.schema.index_of(query["time"].get<std::string>());
  for (const Batch& row : in_batches(input, 1).batches) {
    op.push(row, keep);
    op.advance_watermark(row.columns[time].at(0).as<std::int64_t>() - query["watermark_delay_ms"].get<std::int64_t>(),
                         keep);
  }
  op.finish(keep);
  return output;
}

/// Stable, so that each key's rows stay in order.
Lines by_first_column(Lines text) {
  std::ranges::stable_sort(text, {}, [](const std::string& line) { return line.substr(0, line.find('|')); });
  return text;
}

void check_case(const Json& recorded, Job& job, double tolerance) {
  const Json& query = recorded["query"];
  job.parameters = query.value("job_parameters", ByName<std::string>());
  const Table input = recorded_table(recorded["schema"], recorded["input"], true);
  const Table changes = recorded_table(recorded["output_schema"], recorded["changelog"], true);
  const Table last = recorded_table(recorded["output_schema"], recorded["final"], false);
  for (const std::size_t size : {1U, 2U, 3U, 1000U}) {
    INFO("in batches of ", size);
    const Table output = query.contains("watermark_delay_ms")
                             ? run_with_watermarks(job, input, query)
                             : run(job, in_batches(input, size), recorded_chain(query, Emission::PerRow));
    CHECK(to_string(Type::row(output.schema.fields)) == to_string(Type::row(changes.schema.fields)));
    if (query.contains("time")) {
      CHECK(by_first_column(lines(output)) == by_first_column(lines(changes)));
      continue;
    }
    CHECK(first_difference(changes, output, {true, tolerance}, "Flink", "lanefold").value_or("") == "");
    const Table at_end = run(job, in_batches(input, size), recorded_chain(query, Emission::AtEnd));
    const Table per_batch = run(job, in_batches(input, size), recorded_chain(query, Emission::PerBatch));
    CHECK(final_lines(per_batch) == final_lines(output));
    if (tolerance == 0) CHECK(final_lines(output) == sorted(lines(last)));
    // At the end, an aggregate with no keys gives a row even if its input is empty.
    if (last.rows() > 0 || query["op"] != "group_aggregate") CHECK(final_lines(at_end) == final_lines(output));
  }
}

TEST_CASE("every recorded query gives Flink's changelog, and its final table in the other emission modes") {
  int cases = 0;
  for (const auto& file : std::filesystem::directory_iterator(LANEFOLD_TESTS "/conformance/flink")) {
    INFO(file.path().filename().string());
    const Json recorded = Json::parse(std::ifstream(file.path()));
    for_each_mode([&](Job& job) { check_case(recorded, job, file.path().stem() == "group_variance" ? 1e-9 : 0); });
    ++cases;
  }
  CHECK(cases == 61);
}

}  // namespace
}  // namespace lanefold::test
