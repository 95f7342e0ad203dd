/// The queries and rows behind tests/saved. Changing one would break the files that were saved from it.
#pragma once

#include "support/support.hpp"

namespace lanefold::test {

struct FormatCase {
  std::string name;
  Query query;
  Table before;
  Table after;
};

inline std::vector<FormatCase> format_cases() {
  const std::string fields = "k STRING, n INT, t BIGINT, v BIGINT, x DOUBLE, d DECIMAL(38,2), xs ARRAY<INT>";
  const Value list = Value::List{1, kNull};
  const Int128 huge = 9 * kPowersOfTen[37];
  std::vector<Value::List> before{{"+I", "a", 1, 3, kMaxLong, 1e300, huge, list},
                                  {"+I", "a", 1, 11, kMaxLong, 5e-324, huge, kNull},
                                  {"+I", kNull, 2, 14, -4, kNaN, Int128{-1}, list},
                                  {"+I", "a key of more than 15 bytes", kNull, 9, 7, 0.1, kNull, list},
                                  {"+I", "a", 1, 27, 2, 0.25, Int128{5}, list}};
  std::vector<Value::List> after{{"+I", "a", 1, 19, 5, -1e300, Int128{1}, list},
                                 {"+I", kNull, 2, 30, 1, 2.0, Int128{2}, kNull}};
  std::array<Table, 2> inserts{changelog(fields, before), changelog(fields, after)};
  for (Table& part : inserts) part.schema.updating = false;
  before.emplace_back(Value::List(before[4]))[0] = "-D";
  after.emplace_back(Value::List(before[0]))[0] = "-D";
  const std::array<Table, 2> changes{changelog(fields, before), changelog(fields, after)};

  const std::vector<Expression> calls{"count(*)",           "avg(v)",        "sum(x)",           "avg(d)",
                                      "weighted_avg(v, n)", "stddev_pop(x)", "min(k)",           "max(x)",
                                      "first_value(xs)",    "last_value(d)", "count(DISTINCT v)"};
  const EventTime time{"t", 14};
  return {
      {"average", Aggregate{{}, {"avg(v)"}}, values("DOUBLE", {1.0, 2.0}), values("DOUBLE", {6.0})},
      {"inserts", Aggregate{{"n", "xs"}, calls}, inserts[0], inserts[1]},
      {"changelog", Aggregate{{"k"}, calls, Emission::PerRow, Phase::Whole, 100}, changes[0], changes[1]},
      {"top2_incremental", Aggregate{{"k", "n"}, {"top2_incremental(x)"}, Emission::PerRow}, changes[0], changes[1]},
      {"top_n", Aggregate{{}, {"top_n(v, 3, k)"}, Emission::PerBatch}, changes[0], changes[1]},
      {"sliding", Window{{"k"}, calls, time, 20, 10}, changes[0], changes[1]},
      {"counted", Window{{"k"}, calls, std::nullopt, 2}, inserts[0], inserts[1]},
      {"sessions", Window{{"k"}, calls, time, 0, 0, 9}, inserts[0], inserts[1]},
      {"over", Over{{"k"}, calls, time, FrameUnit::Rows, 2}, inserts[0], inserts[1]},
  };
}

}  // namespace lanefold::test
