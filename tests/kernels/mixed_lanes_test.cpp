/// Bodies on lanes that mix types, and the casts that are made of the same conversions.
#include "support/rational.hpp"
#include "support/support.hpp"

namespace lanefold::test {
namespace {

constexpr std::array kMachineTypes{"BOOLEAN", "TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE"};

/// By the C++ compiler's own conversions. Nothing if it does not fit.
template <class To, class From>
std::optional<Value> converted_number(const From& x) {
  if constexpr (MachineNumber<From> && MachineNumber<To>) {
    if constexpr (std::signed_integral<To>) {
      if (!(std::abs(static_cast<double>(x)) < 1e30) ||
          static_cast<Int128>(x) != static_cast<To>(static_cast<Int128>(x)))
        return std::nullopt;
    }
    if (std::isinf(static_cast<double>(static_cast<To>(x))) && std::isfinite(static_cast<double>(x)))
      return std::nullopt;
    return static_cast<To>(x);
  }
  return std::nullopt;
}

std::optional<Value> converted(const Value& value, const Type& to) {
  return std::visit(
      [&](const auto& x) { return visit_storage(to.storage(), [&]<class To>(To) { return converted_number<To>(x); }); },
      value.variant());
}

void check_cast(const std::string& from, const std::string& to, Random& random) {
  Value::List fitting;
  Lines expected;
  std::optional<Value> misfit;
  for (int i = 0; i < 150; ++i) {
    const Value value = sample_value(parse_type(from), static_cast<Variety>(i % 4), random);
    const std::optional<Value> truth = converted(value, parse_type(to));
    truth ? fitting.push_back(value) : static_cast<void>(misfit = value);
    if (truth) expected.push_back(to_string(*truth, parse_type(to)));
  }
  INFO(from, " to ", to);
  const std::string cast = "CAST(v AS " + to + ")";
  for_each_mode([&](Job& job) { CHECK(lines(run(job, values(from, fitting), {Select{{cast}}})) == expected); });
  if (!misfit) return;
  fitting.resize(40);
  fitting[20] = *misfit;
  CHECK(evaluate(values(from, fitting), cast) == Mentions{"row 21: overflow: " + to_string(*misfit, parse_type(from))});
  CHECK(evaluate(values(from, {*misfit}), "TRY_" + cast) == "NULL");
}

TEST_CASE("every cast between numbers and booleans runs on lanes, and converts as C++ does or is refused") {
  Random random(4);
  for (const std::string from : kMachineTypes) {
    for (const std::string to : kMachineTypes) {
      if (from != to) check_cast(from, to, random);
    }
  }
  for (const auto& overload : catalog().overloads("cast")) {
    const auto is_machine = [](const Type& type) { return std::ranges::count(kMachineTypes, to_string(type)) > 0; };
    if (is_machine(overload->signature.result) && is_machine(overload->signature.parameters[0].type))
      CHECK(overload->implementation.off_lanes == nullptr);
  }
}

TEST_CASE("casts to and from DECIMAL round once") {
  CHECK(evaluate(values("DOUBLE", {2.675, -0.005, 1e20, 0.0049999999999999}), "CAST(v AS DECIMAL(30,2))") ==
        "2.68, -0.01, 100000000000000000000.00, 0.00");
  CHECK(evaluate(values("FLOAT", {2.675, 1e10}), "CAST(v AS DECIMAL(30,2))") == "2.68, 10000000000.00");
  CHECK(evaluate("CAST(16777217.000000000001 AS FLOAT)") == "1.6777218E7");
  CHECK(evaluate("CAST(-2.9 AS TINYINT) + CAST(TRUE AS DECIMAL(2,1))") == "-1.0");
  CHECK(evaluate("CAST(0.01 AS BOOLEAN)") == "TRUE");
  CHECK(evaluate("CAST(128.5 AS TINYINT)") == Mentions{"overflow"});
}

TEST_CASE("an overflow shows through a conversion to floats, but not from a branch that is not taken") {
  const auto rows = [](bool is_on) {
    std::vector<Value::List> all(37, {-3, 0.5, true});
    all[20] = {50000, 1.0, is_on};
    all[21] = {-7, -1.0, true};
    return table("n INT, x FLOAT, b BOOLEAN", all);
  };
  CHECK(evaluate(rows(false), "blend(n, x, b)") == Mentions{"1.5, 50000.0, 0.5, 1.5"});
  CHECK(evaluate(rows(true), "blend(n, x, b)") ==
        "error: blend failed at row 21: overflow: the result does not fit its type");
}

TEST_CASE("a body's result becomes the declared type, if it loses nothing") {
  CHECK(evaluate(values("DOUBLE", {4.0, kNull, -65536.0}), "half_of(v)") == "2, NULL, -32768");
  for (const double wrong : {3.0, 65536.0, kNaN})
    CHECK(evaluate(values("DOUBLE", {wrong}), "half_of(v)") == Mentions{"overflow"});
}

TEST_CASE("a loop on lanes sees no row that is NULL or filtered out, and stops where it overflows") {
  Value::List numbers(40, 1);
  numbers[0] = numbers[30] = kNull;
  numbers[7] = 27;
  numbers[8] = 6;
  CHECK(evaluate(values("BIGINT", numbers), "bug_collatz(v)") == Mentions{"NULL, 0, 0, 0, 0, 0, 0, 111, 8, 0"});
  CHECK(evaluate(values("BIGINT", {0, 6, 0}), "CASE WHEN v > 0 THEN bug_collatz(v) END") == "NULL, 8, NULL");
  CHECK(evaluate(values("BIGINT", {kNull, kNull}), "bug_collatz(v)") == "NULL, NULL");
  CHECK(evaluate(values("BIGINT", {6, kMaxLong}), "bug_collatz(v)") == Mentions{"row 2: overflow"});
  CHECK(aggregate(values("INT", numbers), {"bug_total_steps(v)"}) == "119");
  CHECK(aggregate(values("INT", {0, 6}),
                  {"bug_total_steps(v) FILTER (WHERE v > 0)", "bug_total_steps(v) FILTER (WHERE v > 9)"}) == "8|0");
}

TEST_CASE("a term that multiplies a float by an integer of any size is exact") {
  Random random(9);
  std::vector<Value::List> rows;
  Rational paid;
  int buys = 0;
  int marked = 0;
  for (int i = 0; i < 3000; ++i) {
    const double price = fraction(random) * 100;
    const std::int64_t shares = static_cast<std::int64_t>(random()) >> (i % 50 == 0 ? 1 : 50);
    rows.push_back({price, shares, i % 3 == 0});
    paid += exactly(price) * shares;
    marked += i % 3 == 0 ? 1 : 0;
    buys += i % 3 == 0 && shares > 0 ? 1 : 0;
  }
  CHECK(aggregate(table("p DOUBLE, n BIGINT, b BOOLEAN", rows), {"paid(p, n, b)"}) ==
        "(" + to_string(nearest(paid), TypeId::Double) + ", " + std::to_string(buys) + ", " +
            std::to_string(3 * marked) + ")");
  CHECK(aggregate(table("p DOUBLE, n BIGINT", {{kInf, std::int64_t{1} << 60}}), {"paid(p, n, FALSE)"}) ==
        "(Infinity, 0, 0)");
}

TEST_CASE("transcendentals of FLOATs are within 4 ULP") {
  Value::List inputs;
  for (int i = -400; i < 400; ++i) inputs.emplace_back(static_cast<float>(i) / 90);
  for_each_mode([&](Job& job) {
    const Table found = run(job, values("FLOAT", inputs), {Select{{"float_wave(v)"}}});
    int worst = 0;
    for (std::size_t row = 0; row < inputs.size(); ++row) {
      const double x = inputs[row].get<double>();
      const auto truth = static_cast<float>(std::pow(std::erf(x) + 2, std::tanh(x)));
      worst = std::max(worst,
                       std::abs(ordered_bits(found.batches[0].columns[0].at(row).as<float>()) - ordered_bits(truth)));
    }
    CHECK(worst <= 4);
  });
}

TEST_CASE("explain says why a call is off lanes") {
  Job job;
  const auto explained = [&](const Query& query) {
    return Operator(catalog(), job, schema_of("n INT, x DOUBLE, s STRING"), {query}).explain();
  };
  CHECK(evaluate("plain_blend(1, 2.5)") == "2.5");
  CHECK(explained(Select{{"plain_blend(n, x)"}}) == Mentions{"off lanes: its eval takes plain numbers"});
  CHECK(explained(Select{{"upper(s)"}}) == Mentions{"off lanes: lanes hold only numbers"});
  CHECK(explained(Select{{"or_zero(n)"}}) == Mentions{"off lanes: a parameter takes NULL"});
  CHECK(explained(Aggregate{{}, {"max(x)"}}) == Mentions{"off lanes: it has a State"});
  CHECK(!explained(Aggregate{{}, {"corr(round(x / n, 1), CAST(x > 0 AS INT) % n)"}}).contains("off lanes"));
}

}  // namespace
}  // namespace lanefold::test
