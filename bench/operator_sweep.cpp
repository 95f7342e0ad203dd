#include "operator_sweep.hpp"

#include <lanefold/builder.hpp>

namespace lanefold::bench {
namespace {

constexpr std::size_t kKeys = 100;
/// The rows of one key in a frame, a window or a session's gap.
constexpr std::int64_t kRowsOfKey = 50;
constexpr std::int64_t kTicks = kRowsOfKey * kKeys;

/// With s, which is v as text.
Table rows_with_text(int retract_percent) {
  Table table = keyed_rows({.rows = 100'000, .keys = kKeys, .retract_percent = retract_percent});
  Batch& batch = table.batches[0];
  ColumnBuilder text(TypeId::String);
  for (std::size_t row = 0; row < batch.size; ++row)
    text.append(std::string_view(std::to_string(batch.columns[1].at(row).as<std::int64_t>())));
  batch.columns.push_back(text.finish());
  table.schema.fields.push_back({"s", TypeId::String});
  return table;
}

std::vector<std::pair<std::string, Query>> operators_for(const Expression& call, const FunctionInfo& info) {
  const EventTime time{"t", 0};
  std::vector<std::pair<std::string, Query>> all;
  if (!info.over_window_only) {
    all = {{"at the end", Aggregate{{"k"}, {call}}},
           {"per batch", Aggregate{{"k"}, {call}, Emission::PerBatch}},
           {"per row", Aggregate{{"k"}, {call}, Emission::PerRow}},
           {"partial", Aggregate{{"k"}, {call}, Emission::PerBatch, Phase::Partial}},
           {"tumbling", Window{{"k"}, {call}, time, kTicks}},
           {"sliding", Window{{"k"}, {call}, time, 10 * kTicks, kTicks}},
           {"sessions", Window{{"k"}, {call}, time, 0, 0, 4 * kKeys}},
           {"tumbling rows", Window{{"k"}, {call}, {}, kRowsOfKey}},
           {"sliding rows", Window{{"k"}, {call}, {}, kRowsOfKey, 1}}};
  }
  if (info.kind == FunctionKind::Aggregate) {
    all.insert(all.end(), {{"ROWS", Over{{"k"}, {call}, time, FrameUnit::Rows, kRowsOfKey}},
                           {"RANGE", Over{{"k"}, {call}, time, FrameUnit::Range, kTicks}},
                           {"unbounded", Over{{"k"}, {call}, time}}});
  }
  // These would give all of a key's values for each of its rows, which grows with the square of the input.
  if (info.name == "array_agg" || info.name == "listagg")
    std::erase_if(all, [](const auto& one) { return one.first == "per row" || one.first == "unbounded"; });
  return all;
}

std::vector<std::string> calls_of(const std::string& name, bool takes_text) {
  if (name == "row_number") return {"row_number()"};
  if (name == "listagg") return {"listagg(s)"};
  std::vector calls{usual_call(name, "x")};
  if (takes_text) calls.push_back(usual_call(name, "s"));
  if (name == "count" || name == "sum") calls.push_back(name + "(DISTINCT v)");
  return calls;
}

}  // namespace

std::vector<Workload> operator_sweep(const Catalog& catalog) {
  const std::array inputs{rows_with_text(0), rows_with_text(25)};
  std::vector<Workload> all;
  const auto add = [&](const char* group, const std::string& name, const Table& input, const Query& query) {
    all.push_back({group, name, [input] { return input; }, query, Ways::Default});
  };
  for (const std::string& name : Catalog().names()) {
    if (name == "cast") continue;
    const auto overloads = usual_overloads(catalog, name);
    if (overloads[0]->info.kind < FunctionKind::Aggregate) {
      for (const auto& overload : overloads) {
        const SampleWorkload sample = sample_workload(catalog, *overload);
        add("stateless",
            name + parameter_list(overload->signature) +
                (std::holds_alternative<Lateral>(sample.query) ? " | lateral" : " | select"),
            sample.input, sample.query);
      }
      continue;
    }
    const bool takes_text = std::ranges::any_of(overloads, [](const auto& overload) {
      const std::string parameters = parameter_list(overload->signature);
      return parameters.starts_with("(STRING") || parameters.starts_with("(ANY");
    });
    for (const std::string& call : calls_of(name, takes_text)) {
      for (const auto& [label, query] : operators_for(call, overloads[0]->info)) {
        add("inserts", call + " | " + label, inputs[0], query);
        const auto* const window = std::get_if<Window>(&query);
        if (overloads[0]->implementation.retracts &&
            (std::holds_alternative<Aggregate>(query) || (window != nullptr && window->time)))
          add("25% retractions", call + " | " + label, inputs[1], query);
      }
    }
  }
  return all;
}

}  // namespace lanefold::bench
