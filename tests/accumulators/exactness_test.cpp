#include <algorithm>

#include <lanefold/decimal.hpp>
#include <lanefold/exact_sum.hpp>

#include "support/rational.hpp"
#include "support/support.hpp"

namespace lanefold::test {
namespace {

/// Random mantissas, with exponents in [lowest, lowest + spread].
double sample(Random& random, int lowest, int spread) {
  const double mantissa = (1 + fraction(random)) * (below(random, 3) == 0 ? -1 : 1);
  return std::ldexp(mantissa, lowest + static_cast<int>(below(random, static_cast<std::uint64_t>(spread) + 1)));
}

/// The one result row, which must be the same in every mode, order, batch size and merge shape, keyed or not, and
/// after other rows have come and gone.
Value::List stable_result(const std::string& fields, std::vector<Value::List> rows,
                          const std::vector<Value::List>& passing, const std::vector<Expression>& calls) {
  Random random(rows.size());
  std::optional<Value::List> first;
  const auto note = [&](const Table& output) {
    const Value::List row = output.batches.at(0).row(0);
    const Value::List results(row.end() - std::ssize(calls), row.end());
    if (!first) first = results;
    CHECK((results == *first));
  };
  for_each_mode([&](Job& job) {
    std::ranges::shuffle(rows, random);
    const Table input = table(fields, rows);
    note(run(job, input, {Aggregate{{}, calls}}));
    note(run(job, in_batches(input, 1 + below(random, 300)), {Aggregate{{"1"}, calls}}));
    note(run(job, in_batches(input, 1 + below(random, 300)),
             {Aggregate{{"1"}, calls, Emission::PerBatch, Phase::Partial},
              Aggregate{{"1"}, calls, Emission::AtEnd, Phase::Merge}}));
    std::vector<Value::List> changes;
    for (const auto& [kind, part] :
         {std::pair("+I", &passing), std::pair("+I", &std::as_const(rows)), std::pair("-D", &passing)}) {
      for (const Value::List& row : *part) changes.emplace_back(row).emplace(changes.back().begin(), kind);
    }
    note(run(job, changelog(fields, changes), {Aggregate{{}, calls}}));
    note(run(job, changelog(fields, changes), {Aggregate{{"1"}, calls}}));
  });
  return *first;
}

TEST_CASE("float aggregates match rational arithmetic across the whole double range") {
  Random random(1);
  const std::vector<std::pair<int, int>> ranges{{0, 0},        {-20, 30},  {-60, 130}, {-1074, 60},
                                                {-1074, 2090}, {1000, 23}, {-560, 50}, {480, 40}};
  for (const auto& [lowest, spread] : ranges) {
    for (const std::size_t count : {2U, 1100U}) {
      INFO("exponents from ", lowest, " to ", lowest + spread, ", ", count, " rows");
      std::vector<Value::List> rows;
      Whole values;
      Whole squares;
      Whole weights;
      Whole products;
      while (rows.size() < count) {
        // Some values cancel an earlier one, so that the result lies far below the largest term.
        const double v = rows.size() % 3 == 2 ? -rows.back()[0].get<double>() : sample(random, lowest, spread);
        const double w = sample(random, lowest / 2, spread / 2);
        rows.push_back({v, w});
        values += in_smallest_steps(v);
        squares += in_smallest_steps(v) * in_smallest_steps(v);
        weights += in_smallest_steps(w);
        products += in_smallest_steps(v) * in_smallest_steps(w);
      }
      const std::vector<Value::List> passing{{1e300, 1e-300}, {kNaN, 1.0}, {0.1, kInf}, {5e-324, 3.0}, {-kInf, 0.0}};
      const auto found = stable_result("v DOUBLE, w DOUBLE", rows, passing,
                                       {"sum(v)", "avg(v)", "weighted_avg(v, w)", "var_pop(v)", "stddev_samp(v)"});
      const Rational step = power_of_two(-1074);
      const Rational spread_sum = Rational(squares * count - values * values) * step * step / count;
      CHECK(found[0].get<double>() == nearest(Rational(values) * step));
      CHECK(ulps_apart(found[1].get<double>(), nearest(Rational(values) * step / count)) <= 2);
      CHECK(ulps_apart(found[2].get<double>(), nearest(Rational(products) / Rational(weights) * step)) <= 2);
      CHECK(ulps_apart(found[3].get<double>(), nearest(spread_sum / count)) <= 2);
      const Rational scaled = spread_sum / (count - 1) * power_of_two(2400);
      CHECK(ulps_apart(found[4].get<double>(), nearest(Rational(sqrt(Whole(numerator(scaled) / denominator(scaled)))) *
                                                       power_of_two(-1200))) <= 2);
    }
  }
}

TEST_CASE("a sum is rounded once, even at a tie") {
  const auto sum = [](const char* type, const Value::List& items) {
    return aggregate(values(type, items), {"sum(v)"});
  };
  CHECK(sum("DOUBLE", {1.0, 0x1p-53}) == "1.0");
  CHECK(sum("DOUBLE", {1.0, 0x1p-53, 0x1p-200}) == "1.0000000000000002");
  CHECK(sum("DOUBLE", {1.0, 0x1p-53, 0x1p-1074, 0x1p-300, -0x1p-300}) == "1.0000000000000002");
  CHECK(sum("DOUBLE", {1.0, 0x1.8p-52, -0x1p-200}) == "1.0000000000000002");
  CHECK(sum("FLOAT", {1.0, 0x1p-24, 0x1p-100}) == "1.0000001");
  CHECK(sum("DOUBLE", {1e308, 1e308}) == "Infinity");
  CHECK(sum("DOUBLE", {1e308, 1e308, -1e308}) == "1.0E308");
  CHECK(sum("DOUBLE", {kInf, -kInf}) == "NaN");
  CHECK(aggregate(values("DOUBLE", {1e308, 1e308}), {"avg(v)"}) == "1.0E308");
}

TEST_CASE("a variance's subtraction is rounded once, however much of it cancels") {
  // Bochs, which stands in for AVX-512, loses a product's tiniest errors. No real CPU leaves a trial out.
  const auto squares_exactly = [](double x) {
    return exactly(x * x) + exactly(std::fma(x, x, -(x * x))) == exactly(x) * exactly(x);
  };
  int left_out = 0;
  Random random(12);
  for (int trial = 0; trial < 3000; ++trial) {
    const double centre = sample(random, -80, 160);
    const int closeness = static_cast<int>(below(random, 60));
    const auto rows = static_cast<std::int64_t>(1 + below(random, 6));
    IntegerSum count;
    FloatSum total;
    FloatSum squares;
    Rational true_total;
    Rational true_squares;
    bool has_true_fma = true;
    for (std::int64_t row = 0; row < rows; ++row) {
      const double value = centre + centre * sample(random, -closeness, 1);
      has_true_fma = has_true_fma && squares_exactly(value);
      count.add(Int128{1});
      total.add(value);
      squares.add_product(value, value);
      true_total += exactly(value);
      true_squares += exactly(value) * exactly(value);
    }
    if (!has_true_fma || !squares_exactly(total.as<double>())) {
      ++left_out;
      continue;
    }
    const Rounded found = spread(count, total, squares);
    REQUIRE(std::ldexp(found.head, found.exponent) == nearest(rows * true_squares - true_total * true_total));
  }
  CHECK(left_out < 60);
}

TEST_CASE("a sum stays exact when its values drift far from where they began") {
  Random random(4);
  std::vector<Value::List> rows;
  std::array<Whole, 3> truths;
  for (std::size_t i = 0; i < 30000; ++i) {
    const double v = std::abs(sample(random, static_cast<int>(i / 10000) * 45 - 30, 1));
    rows.push_back({i % 3, v});
    truths[i % 3] += in_smallest_steps(v);
  }
  Lines expected;
  for (std::size_t key = 0; key < 3; ++key)
    expected.push_back(std::to_string(key) + "|" +
                       to_string(nearest(Rational(truths[key]) * power_of_two(-1074)), TypeId::Double));
  CHECK(everywhere(table("k INT, v DOUBLE", rows), {Aggregate{{"k"}, {"sum(v)"}}}) == expected);
}

TEST_CASE("integer and decimal aggregates match big integers, however large their totals") {
  Random random(2);
  for (const int bits : {8, 31, 45, 63}) {
    INFO(bits, " bits");
    std::vector<Value::List> rows;
    Whole values;
    Whole squares;
    Whole weights;
    Whole products;
    Whole decimals;
    constexpr int kCount = 2100;
    for (int i = 0; i < kCount; ++i) {
      const std::int64_t v = static_cast<std::int64_t>(random() >> (64 - bits)) * (i % 5 == 0 ? -1 : 1);
      const auto w = static_cast<std::int32_t>(random() >> (64 - std::min(bits, 31)));
      rows.push_back({v, w, Int128{v} * (bits == 63 ? kPowersOfTen[19] : 1)});
      values += v;
      squares += Whole(v) * v;
      weights += w;
      products += Whole(v) * w;
      decimals += Whole(v) * (bits == 63 ? Whole(10'000'000'000'000'000'000U) : Whole(1));
    }
    const auto found = stable_result("v BIGINT, w INT, d DECIMAL(38,6)", rows,
                                     {{kMinLong, -2147483648, kPowersOfTen[38] - 1}, {kMaxLong, 7, Int128{1}}},
                                     {"avg(v)", "weighted_avg(v, w)", "avg(d)", "var_samp(v)"});
    CHECK(found[0].get<std::int64_t>() == static_cast<std::int64_t>(values / kCount));
    CHECK(found[1].get<std::int64_t>() == static_cast<std::int64_t>(products / weights));
    CHECK(decimal_text(found[2].get<Int128>(), 0) == Whole((2 * decimals + kCount) / (2 * kCount)).str());
    CHECK(ulps_apart(found[3].get<double>(),
                     nearest(Rational(squares * kCount - values * values) / (kCount * (kCount - 1)))) <= 2);
  }
}

TEST_CASE("a decimal's scale carries into its variance and its weighted average") {
  const Table input = table("v DECIMAL(5,2), w DECIMAL(3,1)", {{Int128{150}, Int128{5}}, {Int128{250}, Int128{10}}});
  CHECK(aggregate(input, {"var_pop(v)", "stddev_pop(v)", "weighted_avg(v, w)"}) == "0.25|0.5|2.166667");
}

}  // namespace
}  // namespace lanefold::test
