/// The function model and the expression evaluator.
#include "support/support.hpp"

namespace lanefold::test {
namespace {

TEST_CASE("the closest overload wins, and a failure or a tie lists the candidates") {
  CHECK(evaluate("which(1)") == "BIGINT");
  CHECK(evaluate("which(1.5)") == "DOUBLE");
  CHECK(evaluate("WHICH('a')") == "STRING");
  CHECK(evaluate("which(TRUE)") == "ANY");
  CHECK(evaluate("which(1, 1e0)") == "BIGINT, DOUBLE");
  CHECK(evaluate("which(1, 1)") == Mentions{"which(INT, INT) is ambiguous between (BIGINT, DOUBLE), (DOUBLE, BIGINT)"});
  CHECK(evaluate("or_zero(1.5)") ==
        "error: or_zero(DECIMAL(2,1)) has no overload. Available: (BIGINT?). Cast the arguments to one of these.");
  CHECK(evaluate("upper(1)") == Mentions{"has no overload"});
  CHECK(evaluate("nope(1)") == "error: there is no function 'nope'");
  CHECK(evaluate("nope") == "error: there is no column 'nope'. The columns are: 'unused'");
  CHECK(evaluate("sum(1)") == Mentions{"a scalar function is needed here"});
}

TEST_CASE("a NULL gives NULL unless the parameter takes it") {
  const Table input = table("a BIGINT, b INT", {{1, kNull}, {kNull, kNull}, {2, 3}});
  CHECK(evaluate(input, "which(a)") == "BIGINT, NULL, BIGINT");
  CHECK(evaluate(input, "or_zero(a)") == "1, 0, 2");
  CHECK(evaluate(input, "count_present(a, b, NULL, 7)") == "2, 1, 3");
  CHECK(evaluate(input, "count_present()") == "0, 0, 0");
  CHECK(evaluate(input, "show(b)") == "nothing, nothing, INT 3");
}

TEST_CASE("a result type follows from an argument's type or from a literal") {
  CHECK(evaluate("show(identity(1.50))") == "DECIMAL(3,2) 1.50");
  CHECK(evaluate("show(parse('abc', 'SMALLINT'))") == "SMALLINT 3");
  CHECK(evaluate("show(parse('abc', 'STR' || 'ING'))") == "STRING abc");
  CHECK(evaluate("parse('abc', 'DOUBLE')") ==
        Mentions{"parse failed at row 1: a value does not have the expected type"});
  CHECK(evaluate(values("STRING", {"INT"}), "parse('abc', v)") == Mentions{"must be a literal"});
  CHECK(evaluate(values("INT", {2, 100}), "cents(v)") == Mentions{"cents failed at row 2: overflow"});
}

TEST_CASE("constructor parameters have defaults, and are set by name") {
  const Table input = values("DOUBLE", {10.0});
  CHECK(evaluate(input, "affine(v)") == "19.0");
  CHECK(evaluate(input, "affine(v, shift => 5, factor => 0.5)") == "10.0");
  CHECK(evaluate(input, "affine(v, slope => 1)") == Mentions{"it has no parameter 'slope'. It has: factor, shift"});
  CHECK(evaluate(input, "affine(v, shift => 'x')") == Mentions{"shift must be a BIGINT literal"});
}

TEST_CASE("arrays and rows serve as arguments, results and keys") {
  using List = Value::List;
  const Table input = table("xs ARRAY<INT>, r ROW<a INT, b STRING>",
                            {{List{1, kNull, 3}, List{7, "x"}}, {List{}, List{kNull, "y"}}, {kNull, kNull}});
  CHECK(evaluate(input, "scale(xs, 0.5)") == "[0.5, NULL, 1.5], [], NULL");
  CHECK(evaluate(input, "flip(r)") == "(x, 7), (y, NULL), NULL");
  CHECK(evaluate(input, "flip(r).s") == "x, y, NULL");
  CHECK(evaluate(input, "CASE WHEN r.a = 7 THEN NULL ELSE identity(r) END") == "NULL, (NULL, y), NULL");
  CHECK(everywhere(input, {Aggregate{{"xs"}, {"last_value(r)"}}}) ==
        Lines{"NULL|NULL", "[1, NULL, 3]|(7, x)", "[]|(NULL, y)"});
}

TEST_CASE("a function is opened and closed once, with the job's parameters, metrics, files and resources") {
  for_both_engines([](Job& job) {
    job.parameters["needs"] = "all";
    const auto attempt = [&] { return lines(run(job, values("BIGINT", {1, 2}), {Select{{"watched(v)"}}})); };
    job.files["words"] = "a/b";
    CHECK(error_of(attempt) == "watched failed to open: the job has no resource named 'offset'");
    job.resources["offset"] = std::make_shared<std::int64_t>(100);
    job.counters.clear();
    CHECK(attempt() == Lines{"104", "105"});
    CHECK((job.counters == ByName<std::int64_t>{{"watched.calls", 2}, {"watched.closed", 1}, {"watched.opened", 1}}));
    CHECK(job.gauges["watched.last"] == 2);
    static_cast<void>(Operator(catalog(), job, schema_of("v BIGINT"), {Select{{"watched(v)"}}}));
    CHECK(job.counters["watched.closed"] == 2);
  });
}

TEST_CASE("a deterministic call on constants runs once, and any other for each row") {
  for_both_engines([](Job& job) {
    CHECK(lines(run(job, values("INT", {1, 2, 3}), {Select{{"v + watched(1 + 1)", "ticket() * 10"}}})) ==
          Lines{"3|10", "4|20", "5|30"});
    CHECK(job.counters["watched.calls"] == 1);
  });
}

TEST_CASE("a function that throws is named with its row, and the operator then refuses use") {
  std::vector<Value::List> rows(3000, {1});
  rows[2500] = {13};
  CHECK(evaluate(table("v BIGINT", rows), "grumpy(v) + 1") == "error: grumpy failed at row 2501: unlucky");
  Job job;
  Operator op(catalog(), job, schema_of("v BIGINT"), {Select{{"grumpy(v)"}}});
  const Sink drop = [](const Batch&) {};
  CHECK(error_of([&] { op.push(values("INT", {1}).batches[0], drop); }) == "column 'v' should be BIGINT but is INT");
  CHECK(error_of([&] { op.push(changelog("v BIGINT", {{"-D", 1}}).batches[0], drop); }) == Mentions{"insert-only"});
  op.push(values("BIGINT", {1}).batches[0], drop);
  CHECK(error_of([&] { op.push(values("BIGINT", {13}).batches[0], drop); }) == "grumpy failed at row 2: unlucky");
  CHECK(error_of([&] { op.push(values("BIGINT", {1}).batches[0], drop); }) == Mentions{"the operator has failed"});
}

TEST_CASE("logic is three-valued") {
  std::vector<Value::List> rows;
  for (const Value& a : {Value(true), Value(false), kNull}) {
    for (const Value& b : {Value(true), Value(false), kNull}) rows.push_back({a, b});
  }
  const Table input = table("a BOOLEAN, b BOOLEAN", rows);
  CHECK(evaluate(input, "a AND b") == "TRUE, FALSE, NULL, FALSE, FALSE, FALSE, NULL, FALSE, NULL");
  CHECK(evaluate(input, "a OR b") == "TRUE, TRUE, TRUE, TRUE, FALSE, NULL, TRUE, NULL, NULL");
  CHECK(evaluate(input, "NOT a IS NULL AND NOT b") == "FALSE, TRUE, NULL, FALSE, TRUE, NULL, FALSE, FALSE, FALSE");
  CHECK(evaluate(input, "CASE WHEN a THEN 1 WHEN b THEN 2.5 END") == "1.0, 1.0, 1.0, 2.5, NULL, NULL, 2.5, NULL, NULL");
  CHECK(evaluate(input, "coalesce(a, b, FALSE)") == "TRUE, TRUE, TRUE, FALSE, FALSE, FALSE, TRUE, FALSE, FALSE");
  CHECK(everywhere(input, {Select{{"b"}, "a = b"}}) == Lines{"TRUE", "FALSE"});
  CHECK(evaluate("CASE WHEN 1 THEN 2 END") == Mentions{"a condition must be BOOLEAN, but is INT"});
  CHECK(evaluate("coalesce(1, 'a')") == Mentions{"no common type"});
}

TEST_CASE("expressions parse as SQL does, and a mistake is pointed out") {
  CHECK(evaluate("1 + 2 * 3 - -4 / 2 - 1") == "8");
  CHECK(evaluate("'it''s' || \"UNUSED\"") == Mentions{"concat(STRING, INT) has no overload"});
  CHECK(evaluate("show(-9223372036854775808)") == "BIGINT -9223372036854775808");
  CHECK(error_of([] { parse_expression("f(1,"); }) == "expected an expression but found the end in 'f(1,'");
  CHECK(error_of([] { parse_expression("a b"); }) == "expected the end but found 'b' in 'a b'");
  CHECK(error_of([] { parse_expression("'open"); }) == Mentions{"never closed"});
  CHECK(error_of([] { parse_expression(std::string(100000, '(')); }) == Mentions{"limit of 500"});
  std::string chain = "unused";
  for (int i = 0; i < 490; ++i) chain += " + 1";
  Job job;
  CHECK(lines(run(job, table("unused INT", {{0}}), {Select{{chain}}})) == Lines{"490"});
  CHECK(error_of([&] { parse_expression(chain + " + " + chain); }) == Mentions{"limit of 500"});
}

TEST_CASE("a filter and a projection keep row kinds over many blocks") {
  std::vector<Value::List> rows;
  Lines expected;
  for (int i = 0; i < 20000; ++i) {
    rows.push_back({i % 4 == 0 ? "-U" : "+U", i % 7 == 0 ? kNull : Value(i), std::to_string(i)});
    if (i % 3 != 0 && i % 7 != 0)
      expected.push_back((i % 4 == 0 ? "-U " : "+U ") + std::to_string(2 * i) + "|" + std::to_string(i));
  }
  CHECK(everywhere(changelog("v INT, s STRING", rows),
                   {Select{{"v * 2 AS d", "v", "s"}}, Select{{"d", "s"}, "v % 3 <> 0"}}) == expected);
}

TEST_CASE("a lateral join gives bounded batches however much one row yields") {
  for_both_engines([](Job& job) {
    const Table output =
        run(job, changelog("v INT", {{"+I", 2}, {"-D", 100000}, {"+U", 0}}), {Lateral{"series(v)", true}});
    CHECK(std::ranges::max(output.batches, {}, &Batch::size).size <= 8192);
    const Lines text = lines(output);
    REQUIRE(text.size() == 100003);
    CHECK(Lines{text[1], text[2], text[100001], text[100002]} ==
          Lines{"+I 2|1", "-D 100000|0", "-D 100000|99999", "+U 0|NULL"});
  });
  CHECK(everywhere(values("INT", {1, -1}), {Lateral{"series(v)"}}) ==
        Lines{"error: series failed at row 2: negative count"});
  CHECK(everywhere(values("INT", {20000}), {Lateral{"series(v) AS i"}, Select{{"grumpy(i)"}}}) ==
        Lines{"error: grumpy failed at row 14: unlucky"});
}

TEST_CASE("a sort gives the rows that remain, in order") {
  const Table input = changelog("k STRING, v DOUBLE", {{"+I", "a", 2.0},
                                                       {"+I", "b", kNaN},
                                                       {"+I", "c", kNull},
                                                       {"+I", "d", 2.0},
                                                       {"+I", "a", 2.0},
                                                       {"-U", "a", 2.0},
                                                       {"-D", "x", 1.0}});
  CHECK(everywhere(input, {Sort{}}) == Lines{"a|2.0", "b|NaN", "c|NULL", "d|2.0"});
  CHECK(everywhere(input, {Sort{{{"v"}, {"k", true}}}}) == Lines{"c|NULL", "d|2.0", "a|2.0", "b|NaN"});
  CHECK(everywhere(input, {Sort{{{"v", true}}, 1, 2}}) == Lines{"a|2.0", "d|2.0"});
}

TEST_CASE("a catalog refuses a clash, and a file that is no plug-in") {
  Catalog own;
  Module clashing(std::array<IsaEntry, kIsaCount>{});
  clashing.add_function({"sqrt"});
  clashing.add_overload("(DOUBLE) -> DOUBLE", {});
  CHECK(error_of([&] { own.add(clashing); }) == "the catalog already has sqrt(DOUBLE) -> DOUBLE");
  CHECK(error_of([&] { own.load_plugin(LANEFOLD_TESTS "/main.cpp"); }) == Mentions{"cannot be loaded"});
}

}  // namespace
}  // namespace lanefold::test
