/// The aggregates of two variables against rationals, and those that keep their values against plain containers.
#include <lanefold/exact_sum.hpp>
#include <lanefold/ranked_values.hpp>

#include "support/rational.hpp"
#include "support/support.hpp"

namespace lanefold::test {
namespace {

/// Covariances, the square of the correlation, slope and intercept.
std::array<Rational, 5> truths_of(const std::vector<std::array<Rational, 2>>& points) {
  Rational y;
  Rational x;
  Rational yx;
  Rational xx;
  Rational yy;
  for (const auto& [b, a] : points) {
    y += b;
    x += a;
    yx += a * b;
    xx += a * a;
    yy += b * b;
  }
  const Rational n(points.size());
  const Rational joint = n * yx - y * x;
  const Rational of_x = n * xx - x * x;
  return {joint / (n * n), joint / (n * (n - 1)), joint * abs(joint) / (of_x * (n * yy - y * y)), joint / of_x,
          (y - joint / of_x * x) / n};
}

void check_statistics(const std::string& fields, const std::function<std::pair<Value, Rational>(int column)>& draw) {
  constexpr int kGroups = 24;
  std::vector<Value::List> rows;
  std::array<std::vector<std::array<Rational, 2>>, kGroups> points;
  for (int i = 0; i < 8 * kGroups; ++i) {
    const auto y = draw(0);
    const auto x = draw(1);
    rows.push_back({"+I", i % kGroups, y.first, x.first});
    i < 6 * kGroups ? points[i % kGroups].push_back({y.second, x.second})
                    : rows.push_back({"-D", i % kGroups, y.first, x.first});
  }
  const Table input = changelog("k INT, " + fields, rows);
  const Aggregate query{
      {"k"}, {"covar_pop(y, x)", "covar_samp(y, x)", "corr(y, x)", "regr_slope(y, x)", "regr_intercept(y, x)"}};
  CHECK(everywhere(input, {query}).size() == kGroups);
  Job job;
  const Batch found = run(job, input, {query}).batches.at(0);
  for (std::size_t row = 0; row < found.size; ++row) {
    const auto truths = truths_of(points.at(static_cast<std::size_t>(found.columns[0].at(row).as<std::int32_t>())));
    for (std::size_t i = 0; i < truths.size(); ++i) {
      const double truth = nearest(truths[i]);
      INFO(fields, ", call ", i);
      CHECK(ulps_apart(found.columns[i + 1].at(row).as<double>(),
                       i == 2 ? std::copysign(std::sqrt(std::abs(truth)), truth) : truth) <= 4);
    }
  }
}

TEST_CASE("covariances and regressions are within 4 ULP, however much cancels, and after retractions") {
  Random random(12);
  for (const auto& [offset, unit] : {std::pair{0.0, 1.0}, {1e12, 1.0}, {3.0, 1e-140}, {-5.0, 1e140}}) {
    check_statistics("y DOUBLE, x DOUBLE", [&](int /*column*/) {
      const double value = (offset + fraction(random)) * unit;
      return std::pair{Value(value), exactly(value)};
    });
  }
  check_statistics("y BIGINT, x BIGINT", [&](int /*column*/) {
    const auto value = kMaxLong - static_cast<std::int64_t>(below(random, 100'000));
    return std::pair{Value(value), Rational(value)};
  });
  check_statistics("y DECIMAL(12,2), x DECIMAL(12,5)", [&](int column) {
    const auto value = static_cast<std::int64_t>(below(random, 10'000'000));
    return std::pair{Value(Int128{value}), Rational(value) / (column == 0 ? 100 : 100'000)};
  });
}

TEST_CASE("where a variable does not vary, the results are DuckDB's") {
  const std::vector<Expression> calls{"corr(y, x)", "regr_slope(y, x)", "regr_intercept(y, x)", "covar_samp(y, x)",
                                      "covar_pop(y, x)"};
  const auto of = [&](const std::vector<Value::List>& rows) {
    return aggregate(table("y DOUBLE, x DOUBLE", rows), calls);
  };
  CHECK(of({{kNull, 1.0}}) == "NULL|NULL|NULL|NULL|NULL");
  CHECK(of({{0.1, 0.7}}) == "NaN|NaN|NULL|NULL|0.0");
  CHECK(of({{0.1, 1.0}, {0.1, 2.0}}) == "NaN|0.0|0.1|0.0|0.0");
  CHECK(of({{1.0, -3.0}, {2.0, -6.0}, {4.0, -12.0}}).starts_with("-1.0|"));
}

TEST_CASE("an exact number is rounded once, also where it is subnormal") {
  const auto sum = [](double value) { return Exact(FloatSum(value, 0, 0)); };
  CHECK((sum(0.1) * sum(10) - 1).as<double>() == 0x1p-54);
  const Exact half_step = sum(0x1p-1000) * sum(0x1p-75);
  CHECK(half_step.as<double>() == 0);
  CHECK((half_step + half_step * sum(0x1p-200)).as<double>() == 0x1p-1074);
  CHECK((half_step * 3 - half_step * sum(0x1p-200)).as<double>() == 0x1p-1074);
}

TEST_CASE("ranked values follow a multiset through growing, shrinking and saving") {
  Random random(13);
  RankedValues<std::int64_t> ranked;
  std::vector<std::int64_t> model;
  std::size_t wrong = 0;
  for (int step = 0; step < 30'000; ++step) {
    const bool grows = below(random, 10) < (step / 5000 % 2 == 0 ? 8U : 2U) || model.empty();
    const std::int64_t value =
        grows ? static_cast<std::int64_t>(below(random, 2000)) + step / 4 : model[below(random, model.size())];
    grows ? ranked.insert(value) : ranked.erase(value);
    const auto place = std::ranges::lower_bound(model, value);
    grows ? model.insert(place, value) : model.erase(place);
    if (step % 3001 == 0) {
      Writer saved;
      saved.write(ranked);
      ranked = Reader(saved.bytes()).read<RankedValues<std::int64_t>>();
    }
    if (model.empty() || (step % 700 > 300 && step % 3001 != 0)) continue;
    const std::size_t rank = step % 2 == 0 ? model.size() / 2 : below(random, model.size());
    wrong += ranked.around(rank) == std::pair(model[rank], model[std::min(rank + 1, model.size() - 1)]) ? 0 : 1;
  }
  CHECK(wrong == 0);
  CHECK(ranked.size() == model.size());
}

TEST_CASE("percentiles interpolate, and a value that is not there cannot be retracted") {
  CHECK(aggregate(values("INT", {40, 10, kNull, 30, 20}), {"median(v)", "percentile(v, 0)", "percentile(v, 0.25)",
                                                           "percentile(v, 1)"}) == "25.0|10.0|17.5|40.0");
  CHECK(aggregate(values("DOUBLE", {-kInf, -1.0, kNaN}), {"median(v)", "percentile(v, 0.25)", "percentile(v, 1)"}) ==
        "-1.0|-Infinity|NaN");
  CHECK(aggregate(values("DECIMAL(5,2)", {Int128{125}, Int128{150}}), {"median(v)"}) == "1.375");
  CHECK(aggregate(values("INT", {1}), {"percentile(v, 90)"}) == Mentions{"p must be a literal from 0 to 1"});
  CHECK(aggregate(changelog("v INT", {{"+I", 1}, {"+I", 2}, {"-D", 3}}), {"median(v)"}) == Mentions{"does not hold"});
}

TEST_CASE("collected values keep their order, and lose their oldest copy") {
  const Table changes =
      changelog("s STRING, n INT",
                {{"+I", "a", 3}, {"+I", "b", 1}, {"+I", kNull, kNull}, {"+I", "a", 3}, {"+I", "", 1}, {"-D", "a", 3}});
  CHECK(aggregate(changes, {"listagg(s)", "listagg(s, '--')", "array_agg(n)", "array_agg(ROW(s))", "arg_min(s, n)",
                            "arg_max(s, n)"}) == "b,a,|b--a--|[1, NULL, 3, 1]|[(b), (NULL), (a), ()]||a");
  CHECK(aggregate(values("STRING", {}), {"listagg(v)", "array_agg(v)", "arg_max(v, v)", "approx_count_distinct(v)"}) ==
        "NULL|NULL|NULL|0");
  CHECK(aggregate(values("STRING", {"b", std::string(200, 'a'), "b"}), {"char_length(listagg(DISTINCT v))"}) == "202");
}

TEST_CASE("a sketch is within three standard errors, and the same however its rows were split") {
  for (const int count : {1, 1024, 1025, 5000, 40'000, 200'000}) {
    Value::List numbers;
    for (int i = 0; i < count + count / 2; ++i) numbers.emplace_back(i % count * 7);
    const Table input = in_batches(values("BIGINT", numbers), 30'000);
    const std::vector<Expression> calls{"approx_count_distinct(v)", "approx_count_distinct(v * 1e0)"};
    Job job;
    const Table whole = run(job, input, {Aggregate{{}, calls}});
    for (const Column& estimate : whole.batches[0].columns)
      CHECK(std::abs(static_cast<double>(estimate.at(0).as<std::int64_t>()) / count - 1) <=
            (count <= 1024 ? 0 : 0.025));
    CHECK(lines(run(job, input,
                    {Aggregate{{}, calls, Emission::PerBatch, Phase::Partial},
                     Aggregate{{}, calls, Emission::AtEnd, Phase::Merge}})) == lines(whole));
  }
}

}  // namespace
}  // namespace lanefold::test
