/// More shapes of state in tests/saved, each with what must follow from it. Release 0.1.0 wrote the files, so a case's
/// queries and its rows `before` cannot change.
#pragma once

#include <algorithm>
#include <array>
#include <map>

#include "support/support.hpp"

namespace lanefold::test {

/// The job's clock starts at 0, and gains this much with each batch.
inline constexpr std::int64_t kTicksPerBatch = 10;

struct SavedInput {
  Table before;
  Table after;
  std::optional<std::int64_t> watermark;  ///< Sent just before saving.
};

struct SavedShape {
  std::string name;
  std::vector<Query> queries;
  SavedInput input;
  Lines expected;  ///< All output after the save, in any order.
  std::size_t saving_threads = 1;
};

/// Brings an operator to the point at which its state was saved.
inline void run_up_to_save(Operator& op, std::int64_t& clock, const SavedInput& input) {
  const Sink drop = [](const Batch&) {};
  for (const Batch& batch : input.before.batches) {
    op.push(batch, drop);
    clock += kTicksPerBatch;
  }
  if (input.watermark) op.advance_watermark(*input.watermark, drop);
}

namespace saved {

inline constexpr const char* kFields = "k STRING, n INT, v BIGINT, x DOUBLE, s STRING";

inline SavedInput inserts() {
  return {
      table(kFields, {{"a", 1, 10, 0.5, "p"},
                      {"a", 1, -3, 0.5, "q"},
                      {"b", 2, 7, kNull, "p"},
                      {"a", 2, 10, 2.0, "a string of more than 15 bytes"},
                      {kNull, kNull, kNull, -1.0, kNull},
                      {"c", 1, -8, 4.0, "q"}}),
      table(kFields,
            {{"a", 1, 4, 2.0, "p"}, {"b", 2, kNull, 1.5, "r"}, {kNull, kNull, 5, 0.25, "p"}, {"d", 3, -1, 8.0, "q"}})};
}

/// After the save, "a" loses one of two equal rows and its only negative one, and "b" loses its last row.
inline SavedInput changes() {
  return {changelog(kFields, {{"+I", "a", 1, 10, 0.5, "p"},
                              {"+I", "a", 1, 10, 0.5, "p"},
                              {"+I", "a", 1, -3, 2.0, "q"},
                              {"+I", "a", 1, kNull, kNull, kNull},
                              {"+I", "b", 2, 7, 1.0, "p"},
                              {"+I", "b", 2, 9, 3.0, "r"},
                              {"-D", "b", 2, 9, 3.0, "r"}}),
          changelog(kFields, {{"-D", "a", 1, 10, 0.5, "p"},
                              {"-D", "a", 1, -3, 2.0, "q"},
                              {"+I", "a", 1, 4, 0.25, "r"},
                              {"-D", "b", 2, 7, 1.0, "p"}})};
}

/// The watermark leaves the last two rows waiting.
inline SavedInput timed() {
  const std::string fields = "k STRING, t BIGINT, v BIGINT";
  return {table(fields, {{"a", 1, 1}, {"b", 2, 20}, {"a", 3, 4}, {"a", 3, 2}, {"b", 5, 10}, {"a", 6, 8}}),
          table(fields, {{"a", 7, 16}, {"b", 8, 40}}), 4};
}

/// Applies `change` to the schema and the batches of both parts.
template <class Change>
SavedInput altered(SavedInput input, Change change) {
  for (Table* part : {&input.before, &input.after}) change(part->schema, part->batches[0]);
  return input;
}

inline void k_as_dictionary(const Schema& /*schema*/, Batch& batch) {
  // Entries stand in the reverse order of the rows, so the two parts give a key different codes.
  const auto indices = std::make_shared<std::vector<std::uint32_t>>();
  std::vector<Value::List> entries;
  for (std::size_t row = batch.size; row-- > 0;) {
    entries.push_back({Value(batch.columns[0].at(row))});
    indices->push_back(static_cast<std::uint32_t>(row));
  }
  batch.columns[0] = {.type = TypeId::String,
                      .size = batch.size,
                      .encoding = Encoding::Dictionary,
                      .index_bytes = 4,
                      .values = indices->data(),
                      .children = table("k STRING", entries).batches[0].columns,
                      .owner = indices};
}

inline void n_as_uint32(Schema& schema, Batch& batch) {
  Type uint32 = TypeId::Opaque;
  uint32.precision = 4;
  uint32.detail = "I";
  schema.fields[1].type = batch.columns[1].type = uint32;
}

inline std::vector<SavedShape> filtered() {
  const Select positive{{"k", "n", "v", "x", "s"}, "v > 0"};
  const Aggregate totals{{"k"}, {"sum(v)", "count(*)"}};
  const Lines expected{"a|24|3", "b|7|1", "NULL|5|1"};
  return {
      {"filter_all_columns", {positive, totals}, inserts(), expected},
      {"filter_all_columns_two_threads", {positive, totals}, inserts(), expected, 2},
      {"filter_no_keys", {positive, Aggregate{{}, totals.calls}}, inserts(), {"36|5"}},
      {"filter_some_columns", {Select{{"v", "k"}, "v > 0"}, totals}, inserts(), expected},
      {"filter_computed_column",
       {Select{{"k", "v * 2 AS v"}, "x > 1"}, totals},
       inserts(),
       {"a|28|2", "b|NULL|1", "c|-16|1", "d|-2|1"}},
      {"filter_unused_columns",
       {positive, Aggregate{{"k"}, {"sum(v) AS total", "max(s)"}}, Select{{"total"}, "total > 5"}},
       inserts(),
       {"24", "7"}},
      {"filter_changes_at_end", {positive, totals}, changes(), {"a|14|2"}},
      {"filter_changes_per_row",
       {positive, Aggregate{{"k"}, totals.calls, Emission::PerRow}},
       changes(),
       {"-U a|20|2", "+U a|10|1", "-U a|10|1", "+U a|14|2", "-D b|7|1"}},
      {"filter_changes_per_batch",
       {positive, Aggregate{{"k"}, totals.calls, Emission::PerBatch}},
       changes(),
       {"-U a|20|2", "+U a|14|2", "-D b|7|1"}},
  };
}

inline std::vector<SavedShape> distinct() {
  const std::vector<Expression> calls{"count(DISTINCT v)",
                                      "sum(DISTINCT v)",
                                      "count(DISTINCT x)",
                                      "sum(DISTINCT x)",
                                      "count(DISTINCT s)",
                                      "count(DISTINCT v) FILTER (WHERE v > 0)",
                                      "sum(v) FILTER (WHERE s = 'p')"};
  return {
      {"distinct_inserts",
       {Aggregate{{"k"}, calls}},
       inserts(),
       {"a|3|11|2|2.5|3|2|14", "b|1|7|1|1.5|2|1|7", "NULL|1|5|2|-0.75|1|1|5", "c|1|-8|1|4.0|1|0|NULL",
        "d|1|-1|1|8.0|1|0|NULL"}},
      {"distinct_no_keys", {Aggregate{{}, calls}}, inserts(), {"7|14|7|15.25|4|4|26"}},
      {"distinct_changes",
       {Aggregate{{"k"}, calls, Emission::PerBatch}},
       changes(),
       {"-U a|2|7|2|2.5|2|1|20", "+U a|2|14|2|0.75|2|2|10", "-D b|1|7|1|1.0|1|1|7"}},
      {"distinct_rows", {Aggregate{{"k", "s"}, {}, Emission::PerRow}}, changes(), {"-D a|q", "+I a|r", "-D b|p"}},
  };
}

inline std::vector<SavedShape> sums() {
  const std::vector<Expression> shared{"sum(v)",          "avg(v)", "count(v)", "count(*)",
                                       "sum(v) AS again", "sum(x)", "avg(x)"};
  const std::string wide = "k STRING, v BIGINT, x DOUBLE";
  const SavedInput spilling{
      table(wide,
            {{"a", kMaxLong, 1e300}, {"a", kMaxLong, 0.25}, {"a", kMaxLong, 1e-300}, {"b", 1, 0.5}, {"c", 2, kInf}}),
      table(wide, {{"a", -kMaxLong, -1e300}, {"a", -kMaxLong, -1e-300}, {"a", 5 - kMaxLong, 1.0}, {"b", 2, 1.0}})};
  return {
      {"shared_sums",
       {Aggregate{{"k"}, shared}},
       inserts(),
       {"a|21|5|4|4|21|5.0|1.25", "b|7|7|1|2|7|1.5|1.5", "NULL|5|5|1|2|5|-0.75|-0.375", "c|-8|-8|1|1|-8|4.0|4.0",
        "d|-1|-1|1|1|-1|8.0|8.0"}},
      {"shared_sums_changes",
       {Aggregate{{"k"}, shared, Emission::PerBatch}},
       changes(),
       {"-U a|17|5|3|4|17|3.0|1.0", "+U a|14|7|2|3|14|0.75|0.375", "-D b|7|7|1|1|7|1.0|1.0"}},
      {"spilled_sums", {Aggregate{{"k"}, {"sum(v)", "sum(x)"}}}, spilling, {"a|5|1.25", "b|3|1.5", "c|2|Infinity"}},
  };
}

inline std::vector<SavedShape> keys() {
  return {
      {"dictionary_key",
       {Aggregate{{"k"}, {"sum(v)"}}},
       altered(inserts(), k_as_dictionary),
       {"a|21", "b|7", "NULL|5", "c|-8", "d|-1"}},
      {"composite_key",
       {Aggregate{{"n", "k", "x > 1"}, {"sum(v)"}}},
       altered(inserts(), k_as_dictionary),
       {"1|a|FALSE|7", "1|a|TRUE|4", "2|a|TRUE|10", "2|b|NULL|7", "2|b|TRUE|NULL", "NULL|NULL|FALSE|5", "1|c|TRUE|-8",
        "3|d|TRUE|-1"}},
      {"uint32_key",
       {Aggregate{{"n"}, {"sum(v) AS total", "count(*) AS size"}}, Select{{"total", "size"}}},
       altered(inserts(), n_as_uint32),
       {"3|4", "17|3", "5|2", "-1|1"}},
  };
}

/// Row i has the value i, and one of `key_count` sparse keys in turn. Each key gets one more row after the save.
inline SavedShape generated(const std::string& name, std::int64_t rows, std::int64_t key_count, std::size_t threads) {
  std::array<std::vector<Value::List>, 2> parts;
  std::map<std::int64_t, std::int64_t> totals;
  for (std::int64_t i = 0; i < rows + key_count; ++i) {
    const std::int64_t key = i % key_count * 1'000'003 - 5'000'000;
    parts[i < rows ? 0 : 1].push_back({key, i});
    totals[key] += i;
  }
  Lines expected;
  for (const auto& [key, total] : totals) expected.push_back(std::to_string(key) + "|" + std::to_string(total));
  const std::string fields = "k BIGINT, v BIGINT";
  return {name, {Aggregate{{"k"}, {"sum(v)"}}}, {table(fields, parts[0]), table(fields, parts[1])}, expected, threads};
}

inline std::vector<SavedShape> sizes() {
  return {generated("many_keys", 3000, 2100, 1), generated("two_threads", 70'000, 50, 2)};
}

inline std::vector<SavedShape> frames() {
  const std::vector<Expression> calls{"sum(v)", "min(v)"};
  const EventTime time{"t"};
  const auto giving = [](const std::array<std::string, 4>& results) {
    return Lines{"b|5|10|" + results[0], "a|6|8|" + results[1], "a|7|16|" + results[2], "b|8|40|" + results[3]};
  };
  using enum FrameUnit;
  return {
      {"rows_frame", {Over{{"k"}, calls, time, Rows, 2}}, timed(), giving({"30|10", "14|2", "26|2", "70|10"})},
      {"range_frame", {Over{{"k"}, calls, time, Range, 3}}, timed(), giving({"30|10", "14|2", "24|8", "50|10"})},
      {"unbounded_frame", {Over{{"k"}, calls, time}}, timed(), giving({"30|10", "15|1", "31|1", "70|10"})},
      {"rows_frame_no_keys", {Over{{}, calls, time, Rows, 2}}, timed(), giving({"16|2", "20|2", "34|8", "64|8"})},
      {"range_frame_no_keys", {Over{{}, calls, time, Range, 3}}, timed(), giving({"36|2", "24|2", "34|8", "74|8"})},
      {"tumbling", {Window{{"k"}, calls, time, 5}}, timed(), {"a|5|10|24|8", "b|5|10|50|10"}},
  };
}

/// The last row of "a" comes at 0 on the clock, and that of "b" at 10. By 20, only "a" has been idle too long.
inline std::vector<SavedShape> expiring() {
  constexpr std::int64_t kTtl = 15;
  const std::string fields = "k STRING, t BIGINT, v BIGINT";
  const SavedInput input{in_batches(table(fields, {{"a", 1, 1}, {"b", 2, 2}}), 1),
                         table(fields, {{"a", 3, 10}, {"b", 4, 20}})};
  return {
      {"ttl",
       {Aggregate{{"k"}, {"sum(v)"}, Emission::PerRow, Phase::Whole, kTtl}},
       input,
       {"+I a|10", "-U b|2", "+U b|22"}},
      {"ttl_window_of_rows", {Window{{"k"}, {"sum(v)"}, std::nullopt, 2, 0, 0, kTtl}}, input, {"b|22"}},
      {"ttl_frame",
       {Over{{"k"}, {"sum(v)"}, {"t"}, FrameUnit::Rows, 2, kTtl}},
       {input.before, input.after, 2},
       {"a|3|10|10", "b|4|20|22"}},
  };
}

inline Aggregate in_phase(Phase phase, Emission emission = Emission::AtEnd) {
  return {{"k"}, {"sum(v)", "avg(x)", "count(*)", "max(s)", "count(DISTINCT v)"}, emission, phase};
}

/// What `in_phase` gives for all of `inserts`.
inline Lines merged_inserts() {
  return {"a|21|1.25|4|q|3", "b|7|1.5|2|r|1", "NULL|5|-0.375|2|p|1", "c|-8|4.0|1|q|1", "d|-1|8.0|1|q|1"};
}

inline std::vector<SavedShape> phases() {
  const Aggregate each_batch = in_phase(Phase::Partial, Emission::PerBatch);
  return {
      {"phases_held_by_partial", {in_phase(Phase::Partial), in_phase(Phase::Merge)}, inserts(), merged_inserts()},
      {"phases_held_by_merge", {each_batch, in_phase(Phase::Merge)}, inserts(), merged_inserts()},
      {"phases_changes",
       {each_batch, in_phase(Phase::Merge, Emission::PerBatch)},
       changes(),
       {"-U a|17|1.0|4|q|2", "+U a|14|0.375|3|r|2", "-D b|7|1.0|1|p|1"}},
  };
}

}  // namespace saved

inline std::vector<SavedShape> saved_shapes() {
  std::vector<SavedShape> all;
  for (const auto family : {saved::filtered, saved::distinct, saved::sums, saved::keys, saved::sizes, saved::frames,
                            saved::expiring, saved::phases})
    std::ranges::move(family(), std::back_inserter(all));
  return all;
}

}  // namespace lanefold::test
