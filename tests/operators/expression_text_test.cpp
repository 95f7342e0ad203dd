/// SQL's own forms in expression text, and the functions that stand behind them.
#include "support/support.hpp"

namespace lanefold::test {
namespace {

TEST_CASE("IN, BETWEEN and LIKE have three values, and bind as comparisons do") {
  const Table numbers = values("INT", {1, 2, 5, kNull});
  CHECK(evaluate(numbers, "v + 1 IN (2, 6.0, 9)") == "TRUE, FALSE, TRUE, NULL");
  CHECK(evaluate(numbers, "v NOT IN (1, NULL)") == "FALSE, NULL, NULL, NULL");
  CHECK(evaluate(numbers, "2 IN (v, v + 1)") == "TRUE, TRUE, FALSE, NULL");
  CHECK(evaluate(numbers, "v BETWEEN 2 AND 5 AND v NOT BETWEEN 3 AND 9") == "FALSE, TRUE, FALSE, NULL");
  CHECK(evaluate(values("DOUBLE", {-0.0, kNaN}), "v IN (0, 0e0 / 0e0)") == "TRUE, TRUE");
  CHECK(evaluate("'5% é' LIKE '_!%' || '%_' ESCAPE '!' AND 'a' NOT LIKE 'A' AND 'b' IN ('a', 'b')") == "TRUE");
  CHECK(evaluate("1 IN ('a')") == "error: in: INT and STRING have no common type. Cast one of them.");
}

TEST_CASE("the words of SQL's forms remain free as names") {
  const Table named = table("interval INT, array INT, year INT, both STRING, like INT", {{1, 2, 3, " x", 4}});
  CHECK(evaluate(named, "interval + array + year + like + interval") == "11");
  CHECK(evaluate(named, "trim(both) || TRIM(LEADING 'é' FROM 'éaé') || TRIM('a' FROM 'aba')") == "xaéb");
  CHECK(evaluate("POSITION('b' IN 'éb') + char_length(SUBSTRING('abcd' FROM 2 FOR 2))") == "4");
}

TEST_CASE("BETWEEN around BETWEEN is refused before it can double without end") {
  std::string nested = "TRUE";
  for (int i = 0; i < 60; ++i) nested = "(" + nested + " BETWEEN FALSE AND TRUE)";
  CHECK(error_of([&] { parse_expression(nested); }) == Mentions{"BETWEEN pass the limit"});
}

TEST_CASE("ARRAYs and ROWs are made, and looked into") {
  const Table numbers = values("INT", {1, kNull});
  CHECK(evaluate(numbers, "show(ARRAY[v, 2.5])") ==
        "ARRAY<DECIMAL(11,1)> [1.0, 2.5], ARRAY<DECIMAL(11,1)> [NULL, 2.5]");
  CHECK(evaluate(numbers, "ROW(v, 'a', ARRAY['b'])") == "(1, a, [b]), (NULL, a, [b])");
  CHECK(evaluate(numbers, "ARRAY[ROW(7), ROW(8)][v + 1].f0 + cardinality(array(v, v))") == "10, NULL");
  CHECK(evaluate(values("INT", {0, 3}), "at(array(1, 2), v)") == "NULL, NULL");
  CHECK(evaluate("ARRAY[1][0]") == Mentions{"counted from 1"});
}

TEST_CASE("least, greatest and TRY_CAST") {
  CHECK(evaluate(values("DOUBLE", {1.0, kNaN, kNull}), "greatest(v, 2) + least(3, v, 5)") == "3.0, NaN, NULL");
  CHECK(evaluate("least('b', 'ab', 'é') || CAST(greatest(1.25, 1, 0.5) AS STRING)") == "ab1.25");
  const Table texts = values("STRING", {" +12 ", "1.5", "", "300", "2026-01-31"});
  CHECK(evaluate(texts, "TRY_CAST(v AS TINYINT)") == "12, NULL, NULL, NULL, NULL");
  CHECK(evaluate(texts, "try_cast(v, 'DECIMAL(3,1)')") == "12.0, 1.5, NULL, NULL, NULL");
  CHECK(evaluate(texts, "TRY_CAST(v AS DATE)") == "NULL, NULL, NULL, NULL, 2026-01-31");
  CHECK(evaluate("TRY_CAST(1 AS DATE)") == Mentions{"cannot cast INT to DATE"});
}

TEST_CASE("a bad pattern is an error when the query is bound, or at the row that holds it") {
  Job job;
  const auto refusal = [&](const char* call) {
    return error_of([&] { Operator(catalog(), job, schema_of("s STRING, t TIMESTAMP(3)"), {Select{{call}}}); });
  };
  CHECK(refusal("regexp(s, 'a(')") == Mentions{"regexp failed to open: 'a(' is not a regular expression"});
  CHECK(refusal("regexp_extract(s, '(a)', 2)") == Mentions{"has no group 2"});
  CHECK(refusal("s LIKE 'a!' ESCAPE '!'") == Mentions{"the escape must stand before"});
  CHECK(refusal("json_value(s, '$.a[*]')") == Mentions{"is not a path of one value"});
  CHECK(refusal("date_format(t, 'YYYY-MM')") == Mentions{"cannot have 'YYYY'"});
  CHECK(refusal("to_timestamp(s, 'hh:mm')") == Mentions{"needs both 'h' and 'a'"});
  CHECK(evaluate(values("STRING", {"a", "b+", "b+"}), "regexp('abb', v || '$')") == "FALSE, TRUE, TRUE");
  CHECK(evaluate(values("STRING", {"a", "("}), "regexp('abb', v)") == Mentions{"regexp failed at row 2"});
}

TEST_CASE("an aggregation's results may be expressions of its calls and keys") {
  const Table sales = changelog("k INT, v BIGINT", {{"+I", 1, 10}, {"+I", 1, 5}, {"+I", 2, 8}, {"-D", 1, 10}});
  const std::vector<Expression> results{"sum(v) / count(*) AS mean", "max(v)", "count(*) + k"};
  CHECK(sorted(everywhere(sales, {Aggregate{{"k"}, results}})) == Lines{"1|5|5|2", "2|8|8|3"});
  Job job;
  const Table changes = run(job, sales, {Aggregate{{"k"}, results, Emission::PerRow}});
  CHECK(to_string(Type::row(changes.schema.fields)) == Mentions{"ROW<k INT, mean BIGINT, "});
  CHECK(final_lines(changes) == Lines{"1|5|5|2", "2|8|8|3"});
  CHECK(sorted(lines(run(job, sales,
                         {Aggregate{{"k"}, results, Emission::AtEnd, Phase::Partial},
                          Aggregate{{"k"}, results, Emission::AtEnd, Phase::Merge}}))) == Lines{"1|5|5|2", "2|8|8|3"});
  CHECK(everywhere(values("BIGINT", {1, 2, 11}), {Window{{}, {"max(v) - min(v)"}, EventTime{"v"}, 10}}) ==
        Lines{"0|10|1", "10|20|0"});
  CHECK(aggregate(sales, {"sum(v) + v"}) == "error: the column 'v' must be a key, or stand inside an aggregate");
}

TEST_CASE("a module's function replaces a further built-in of its name, so that none can break it") {
  Module module({});
  module.add_function({.name = "median"});
  module.add_overload("(STRING) -> INT", {});
  Catalog own;
  own.add(module);
  CHECK(own.overloads("median").size() == 1);
  CHECK(error_of([&] { own.add(module); }) == Mentions{"already has median(STRING)"});
  CHECK(Catalog().overloads("median")[0]->info.kind == FunctionKind::Aggregate);
}

}  // namespace
}  // namespace lanefold::test
