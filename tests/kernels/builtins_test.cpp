#include "support/support.hpp"

namespace lanefold::test {
namespace {

TEST_CASE("a float is cast to the text that Flink gives") {
  CHECK(evaluate(values("DOUBLE", {100000.0, 9999999.0, 1e7, 0.001, 0.00099, -0.0, 1.25e300, 2e23, 5e-324, 0.1 + 0.2}),
                 "CAST(v AS STRING)") ==
        "100000.0, 9999999.0, 1.0E7, 0.001, 9.9E-4, -0.0, 1.25E300, 2.0E23, 4.9E-324, 0.30000000000000004");
  CHECK(evaluate(values("FLOAT", {1e5, 0.001, 1.5e10, 1e-45}), "CAST(v AS STRING)") ==
        "100000.0, 0.001, 1.5E10, 1.4E-45");
  // Saved state is matched on this text.
  CHECK(to_string(Expression("f(1e5, 1e-4, 2e0)")) == "f(1e+05, 1e-04, 2.0)");
}

TEST_CASE("each mode runs the backend and the ISA that it names") {
  for_each_mode([](Job& job) {
    const std::string ran =
        " on " + std::string(to_string(job.backend)) + ", " + std::string(to_string(job.isa)) + "\n";
    const Operator op(catalog(), job, schema_of("v DOUBLE"), {Aggregate{{}, {"sum(v + v)"}}});
    CHECK(op.explain() == Mentions{"plus(DOUBLE, DOUBLE) -> DOUBLE" + ran});
    CHECK(op.explain() == Mentions{"sum(DOUBLE) -> DOUBLE" + ran});
  });
}

TEST_CASE("an ISA that is unknown, or that the CPU lacks, is refused") {
  CHECK(error_of([] { parse_isa("mmx"); }) == Mentions{"there is no ISA 'mmx'. Choose from: portable"});
  Job job{.isa = supported_isas().back() == Isa::Neon ? Isa::Avx2 : Isa::Neon};
  CHECK(error_of([&] { run(job, values("INT", {1}), {Select{{"v + v"}}}); }) == Mentions{"this CPU lacks the ISA"});
}

TEST_CASE("a static initializer in a function's header has run by the time its ISA is used") {
  CHECK(evaluate(values("INT", {0, 2}), "from_table(v)") == "1.5, 3.5");
}

template <class T>
void check_arithmetic(const std::string& type) {
  Random random(11);
  for (const char sign : {'+', '-', '*'}) {
    std::vector<Value::List> fitting;
    std::string expected;
    int overflows = 0;
    while (fitting.size() < 150) {
      const auto a = sample_value(parse_type(type), static_cast<Variety>(below(random, 4)), random).get<std::int64_t>();
      const auto b = sample_value(parse_type(type), static_cast<Variety>(below(random, 4)), random).get<std::int64_t>();
      const Int128 truth = sign == '+' ? Int128{a} + b : sign == '-' ? Int128{a} - b : Int128{a} * b;
      if (truth == static_cast<T>(truth)) {
        expected += (fitting.empty() ? "" : ", ") + std::to_string(static_cast<std::int64_t>(truth));
        fitting.push_back({a, b});
      } else if (++overflows < 8) {
        std::vector<Value::List> rows(100, {1, 1});
        rows[40] = {a, b};
        CHECK(evaluate(table("a " + type + ", b " + type, rows), std::string("a ") + sign + " b") ==
              Mentions{"failed at row 41: overflow"});
      }
    }
    CHECK(evaluate(table("a " + type + ", b " + type, fitting), std::string("a ") + sign + " b") == expected);
  }
}

TEST_CASE("integer arithmetic is exact, or an error that names the function and the row") {
  check_arithmetic<std::int8_t>("TINYINT");
  check_arithmetic<std::int16_t>("SMALLINT");
  check_arithmetic<std::int32_t>("INT");
  check_arithmetic<std::int64_t>("BIGINT");
  const Table lowest = values("BIGINT", {1, kMinLong});
  CHECK(evaluate(lowest, "abs(v)") == "error: abs failed at row 2: overflow: the result does not fit its type");
  CHECK(evaluate(lowest, "-v") == Mentions{"negate failed at row 2: overflow"});
  CHECK(evaluate(lowest, "v / -1") == Mentions{"divide failed at row 2: overflow"});
  CHECK(evaluate(lowest, "v % -1") == "0, 0");
  CHECK(evaluate(lowest, "v / 0") == "error: divide failed at row 1: division by zero");
  CHECK(evaluate(lowest, "v % 0") == "error: mod failed at row 1: division by zero");
}

TEST_CASE("narrow integers divide as C++ does") {
  const Table bytes = table("a TINYINT, b TINYINT", {{-128, 3}, {127, -127}, {-7, 2}, {5, -1}, {3, kNull}});
  CHECK(evaluate(bytes, "a / b") == "-42, -1, -3, -5, NULL");
  CHECK(evaluate(bytes, "a % b") == "-2, 0, -1, 0, NULL");
  CHECK(evaluate(values("SMALLINT", {-32768}), "v / CAST(-1 AS SMALLINT)") == Mentions{"overflow"});
  CHECK(evaluate(values("INT", {-2147483648}), "v / 0") == Mentions{"division by zero"});
}

TEST_CASE("a discount applies from its threshold up") {
  CHECK(evaluate(values("DOUBLE", {99.0, 100.0, kNull, kNaN}), "bulk_discount(v, 100, 0.25)") ==
        "99.0, 75.0, NULL, NaN");
  CHECK(evaluate("add(1, 2)") == "3");
}

TEST_CASE("rounding keeps signs, passes NaN on, and goes by the shortest decimal form") {
  const Table numbers = values("DOUBLE", {-0.5, 2.5, 1e300, kNaN, -0.0});
  CHECK(evaluate(numbers, "floor(v)") == "-1.0, 2.0, 1.0E300, NaN, -0.0");
  CHECK(evaluate(numbers, "ceil(v)") == "-0.0, 3.0, 1.0E300, NaN, -0.0");
  CHECK(evaluate(numbers, "round(v)") == "-1.0, 3.0, 1.0E300, NaN, 0.0");
  CHECK(evaluate(values("DOUBLE", {1.15e-20, 123456789012345.67, 0.049999999999999996}), "round(v, 21)") ==
        "1.2E-20, 1.2345678901234567E14, 0.049999999999999996");
  CHECK(evaluate(values("DOUBLE", {123456789012345.65, 0.049999999999999996}), "round(v, 1)") ==
        "1.234567890123457E14, 0.0");
  CHECK(evaluate(values("FLOAT", {2.675}), "round(v, 2)") == "2.68");
  CHECK(evaluate(values("INT", {1250, -1250, 49}), "round(v, -2)") == "1300, -1300, 0");
  CHECK(evaluate(values("INT", {2147483647}), "round(v, -1)") == Mentions{"overflow"});
  CHECK(evaluate(values("BIGINT", {kMaxLong}), "round(v, -2147483648)") == "0");
}

TEST_CASE("decimal arithmetic has Flink's result types, and rounds once") {
  CHECK(evaluate("show(1.25 + 10.5)") == "DECIMAL(5,2) 11.75");
  CHECK(evaluate("show(1.25 * -10.5)") == "DECIMAL(7,3) -13.125");
  CHECK(evaluate("show(2.0 / 3.0)") == "DECIMAL(8,6) 0.666667");
  CHECK(evaluate("show(-7.5 % 2)") == "DECIMAL(2,1) -1.5");
  CHECK(evaluate("show(round(9.995, 2))") == "DECIMAL(4,2) 10.00");
  CHECK(evaluate("show(floor(-9.5))") == "DECIMAL(2,0) -10");
  CHECK(evaluate("12345678901234567890.123456789012345678 * 10000000000.000000000000000001") ==
        "123456789012345678901234567902.469136");
  CHECK(evaluate("99999999999999999999999999999999999999 + 1") == Mentions{"plus failed at row 1: overflow"});
  CHECK(evaluate("99999999999999999999999999999999999999 > 0.00000000000000000001") == "TRUE");
  CHECK(evaluate("1.0 / 0.0") == Mentions{"division by zero"});
}

TEST_CASE("decimals give the same on both sides of what lanes can hold") {
  const Type wide = Type::decimal(37, 2);
  for (const int bits : {8, 30, 31, 32, 59, 60, 62, 63, 64, 90}) {
    for (const std::size_t count : {3, 37}) {
      std::vector<Value::List> rows;
      Lines expected;
      for (std::size_t i = 0; i < count; ++i) {
        const Int128 a = ((Int128{1} << bits) + static_cast<int>(i % 3) - 1) * (i % 2 == 0 ? 1 : -1);
        const Int128 b = static_cast<int>(i) - 9;
        rows.push_back({a, b});
        expected.push_back(to_string(a + 10 * b, wide) + "|" + to_string(10 * b - a, wide) + "|" +
                           to_string(a * b, Type::decimal(37, 3)));
      }
      CHECK(everywhere(table("a DECIMAL(30,2), b DECIMAL(3,1)", rows), {Select{{"a + b", "b - a", "a * b"}}}) ==
            expected);
    }
  }
  // Past 38 digits a result gives up places, so even small operands need rounding.
  const Table small = table("a DECIMAL(38,10), b DECIMAL(38,0)", {{Int128{15000}, Int128{1}}});
  CHECK(everywhere(small, {Select{{"a + b", "a * b"}}}) == Lines{"1.000002|0.000002"});
}

TEST_CASE("comparisons order NaN above all, and strings by their bytes") {
  const Table pairs = table("a DOUBLE, b DOUBLE", {{kNaN, kNaN}, {kInf, kNaN}, {kNaN, 1.0}, {-0.0, 0.0}, {1.0, kNull}});
  CHECK(evaluate(pairs, "a = b") == "TRUE, FALSE, FALSE, TRUE, NULL");
  CHECK(evaluate(pairs, "a < b") == "FALSE, TRUE, FALSE, FALSE, NULL");
  CHECK(evaluate(pairs, "a >= b") == "TRUE, FALSE, TRUE, TRUE, NULL");
  CHECK(evaluate(pairs, "a > b") == "FALSE, FALSE, TRUE, FALSE, NULL");
  CHECK(evaluate("'z' < 'é' AND DATE '2020-01-02' > TIMESTAMP '2020-01-01 23:59:59.5' AND 1 <> 1.5") == "TRUE");
}

TEST_CASE("casts convert exactly or name the value that does not fit") {
  CHECK(evaluate("CAST(' -12 ' AS INT) + CAST(2.9e0 AS INT) + CAST(TRUE AS INT)") == "-9");
  CHECK(evaluate("CAST('1.005e2' AS DECIMAL(4,0))") == "101");
  CHECK(evaluate("CAST(0.1e0 AS DECIMAL(30,25))") == "0.1000000000000000000000000");
  CHECK(evaluate("CAST(TIMESTAMP '1969-12-31 23:59:59.999999' AS TIMESTAMP(3))") == "1969-12-31 23:59:59.999");
  CHECK(evaluate("CAST(CAST(TIMESTAMP '1969-12-31 01:00:00' AS DATE) AS STRING)") == "1969-12-31");
  CHECK(evaluate("CAST(300 AS TINYINT)") == Mentions{"cast failed at row 1: overflow"});
  CHECK(evaluate("CAST(1e19 AS BIGINT)") == Mentions{"overflow"});
  CHECK(evaluate("CAST('1,5' AS DOUBLE)") == Mentions{"'1,5' is not a DOUBLE"});
  CHECK(evaluate("CAST('2021-02-30' AS DATE)") == Mentions{"'2021-02-30' is not a DATE"});
  CHECK(evaluate("CAST(1 AS DATE)") == "error: cannot cast INT to DATE");
}

TEST_CASE("a finite DOUBLE that no FLOAT is near is refused") {
  CHECK(evaluate(values("DOUBLE", {3.4028235e38, 1e-60, -kInf}), "CAST(CAST(v AS FLOAT) AS STRING)") ==
        "3.4028235E38, 0.0, -Infinity");
  CHECK(evaluate(values("DOUBLE", {1.0, -3.4028236e38}), "CAST(v AS FLOAT)") == Mentions{"row 2: overflow"});
  CHECK(evaluate("CAST(1e300 AS FLOAT)") == Mentions{"does not fit a FLOAT"});
}

TEST_CASE("only bytes that are UTF-8 are cast to STRING") {
  CHECK(evaluate(values("BYTES", {"é😀", "", kNull}), "CAST(v AS STRING)") == "é😀, , NULL");
  // A stray byte, a cut character, an overlong form, a surrogate, and what lies past the last code point.
  for (const char* bad : {"a\xFF", "a\xF0\x9F", "a\xC0\x80", "a\xED\xA0\x80", "a\xF4\x90\x80\x80"})
    CHECK(evaluate(values("BYTES", {"ok", bad}), "CAST(v AS STRING)") ==
          Mentions{"row 2: the bytes are not UTF-8, from byte 2"});
}

TEST_CASE("a sort can put NULL highest, and counts the retractions that match no row") {
  const Table input = values("INT", {2, kNull, 1});
  CHECK(everywhere(input, {Sort{{{.expression = "v", .null_is_highest = true}}}}) == Lines{"1", "2", "NULL"});
  CHECK(everywhere(input, {Sort{{{.expression = "v", .descending = true, .null_is_highest = true}}}}) ==
        Lines{"NULL", "2", "1"});
  for_both_engines([](Job& job) {
    const Table changes = changelog("v INT", {{"-D", 1}, {"+I", 1}, {"+I", 2}, {"-D", 2}, {"-U", 2}});
    CHECK(lines(run(job, changes, {Sort{{{"v"}}}})) == Lines{"1"});
    CHECK(job.counters["dropped_retractions"] == 2);
  });
}

TEST_CASE("string functions agree between their ASCII and Unicode paths, and survive bad UTF-8") {
  const Table ascii = values("STRING", {"Hello, World", "", kNull, "@[`{"});
  CHECK(evaluate(ascii, "upper(v) || lower(v)") == "HELLO, WORLDhello, world, , NULL, @[`{@[`{");
  CHECK(evaluate(ascii, "substring(v, -5)") == "World, , NULL, ");
  CHECK(evaluate(ascii, "substring(v, -2147483648, 2147483647)") == ", , NULL, ");
  CHECK(evaluate("lower('ΟΔΟΣ')") == "οδος");
  CHECK(evaluate("concat('a')") == "a");
  CHECK(evaluate(values("STRING", {"a\xF0\x9F"}), "char_length(substring(upper(v), 1, 9)) + hash_code(v) * 0") == "2");
  Job job{.parameters = {{"hashcode_factor", "many"}}};
  CHECK(error_of([&] { run(job, ascii, {Select{{"hash_code(v)"}}}); }) ==
        "hash_code failed to open: the job parameter hashcode_factor must be an INT, but is 'many'");
}

}  // namespace
}  // namespace lanefold::test
