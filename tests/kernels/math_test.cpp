#include <boost/math/special_functions/erf.hpp>
#include <boost/multiprecision/cpp_bin_float.hpp>

#include <cmath>
#include <numbers>

#include "support/support.hpp"

namespace lanefold::test {
namespace {

using Precise = boost::multiprecision::number<boost::multiprecision::cpp_bin_float<40>, boost::multiprecision::et_off>;
/// Wide enough to reduce any double by 2 pi.
using Huge = boost::multiprecision::number<boost::multiprecision::cpp_bin_float<360>, boost::multiprecision::et_off>;

Precise reduced(double angle) {
  static const Huge turn = 2 * acos(Huge(-1));
  return std::abs(angle) < 4 ? Precise(angle) : Precise(Huge(angle) - turn * round(Huge(angle) / turn));
}

/// Every binade, the ranges where libraries switch methods, and the doubles next to multiples of pi/2.
std::vector<double> whole_domain() {
  Random random(7);
  std::vector<double> inputs{0,    1,      0.5,      709.5,     709.78, 720,  745,         1e4,        1e10,
                             1e22, 5e-324, 2.2e-308, 1.797e308, kInf,   kNaN, 1 - 0x1p-53, 1 + 0x1p-52};
  for (int exponent = -1074; exponent < 1024; exponent += 3)
    inputs.push_back(std::ldexp(1 + fraction(random), exponent));
  for (const double range : {1.0, 4.0, 750.0, 40000.0}) {
    for (int i = 0; i < 350; ++i) inputs.push_back(range * fraction(random));
  }
  for (int i = 0; i < 300; ++i) {
    const double near = static_cast<double>(1 + below(random, i % 2 == 0 ? 20 : 19000)) * std::numbers::pi / 2;
    inputs.push_back(near * (1 + std::ldexp(fraction(random), -static_cast<int>(10 + below(random, 50)))));
    inputs.push_back(1 + std::ldexp(fraction(random) - 0.5, -static_cast<int>(below(random, 50))));
  }
  const std::size_t positive = inputs.size();
  for (std::size_t i = 0; i < positive; i += i < 20 ? 1 : 4) inputs.push_back(-inputs[i]);
  return inputs;
}

Table column_of(const std::vector<double>& inputs) {
  return values("DOUBLE", Value::List(inputs.begin(), inputs.end()));
}

std::vector<double> results_of(Job& job, const Table& input, const std::string& call) {
  std::vector<double> results;
  for (const Batch& batch : run(job, input, {Select{{call}}}).batches) {
    for (std::size_t row = 0; row < batch.size; ++row) results.push_back(batch.columns[0].at(row).as<double>());
  }
  return results;
}

/// Where the C library's result is zero or not finite, that is the one right answer.
double error_in_ulps(double found, double libm, const Precise& truth) {
  if (libm == 0 || !std::isfinite(libm)) return ordered_bits(found) == ordered_bits(libm) ? 0 : kInf;
  if (!std::isfinite(found)) return kInf;
  return static_cast<double>(ldexp(abs(Precise(found) - truth), -std::max(std::ilogb(libm) - 52, -1074)));
}

template <class Truth>
void check_function(const std::string& call, double (*libm)(double), Truth truth) {
  static const std::vector<double> inputs = whole_domain();
  std::vector<Precise> truths;
  for (const double x : inputs) truths.push_back(libm(x) == 0 || !std::isfinite(libm(x)) ? Precise(0) : truth(x));
  std::vector<double> shuffled = inputs;
  std::ranges::reverse(shuffled);
  shuffled.erase(shuffled.begin());
  for_each_mode([&](Job& job) {
    const std::vector<double> found = results_of(job, column_of(inputs), call);
    const std::vector<double> moved = results_of(job, column_of(shuffled), call);
    double worst = 0;
    double worst_at = 0;
    std::size_t changed = 0;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const double error = error_in_ulps(found[i], libm(inputs[i]), truths[i]);
      if (error > worst) std::tie(worst, worst_at) = std::pair(error, inputs[i]);
      if (i < moved.size() && ordered_bits(found[i]) != ordered_bits(moved[moved.size() - 1 - i])) ++changed;
    }
    INFO(call, " is ", worst, " ULP off at ", to_string(worst_at, TypeId::Double));
    CHECK(worst <= 4);
    CHECK(changed == 0);
  });
}

TEST_CASE("each math function is within 4 ULP over its whole domain, wherever a row lies in its batch") {
  check_function("sqrt(v)", std::sqrt, [](double x) { return sqrt(Precise(x)); });
  check_function("exp(v)", std::exp, [](double x) { return exp(Precise(x)); });
  check_function("ln(v)", std::log, [](double x) { return log(Precise(x)); });
  check_function("sin(v)", std::sin, [](double x) { return sin(reduced(x)); });
  check_function("cos(v)", std::cos, [](double x) { return cos(reduced(x)); });
  check_function("tan(v)", std::tan, [](double x) { return tan(reduced(x)); });
  check_function("asin(v)", std::asin, [](double x) { return asin(Precise(x)); });
  check_function("acos(v)", std::acos, [](double x) { return acos(Precise(x)); });
  const auto arc_tangent = [](const Precise& x) {
    return abs(x) > 1 ? (x > 0 ? 1 : -1) * acos(Precise(0)) - atan(1 / x) : atan(x);
  };
  check_function("atan(v)", std::atan, [&](double x) { return arc_tangent(x); });
  check_function(
      "atan2(v, 3)", [](double x) { return std::atan2(x, 3); }, [&](double x) { return arc_tangent(Precise(x) / 3); });
  check_function(
      "power(v, 2.75)", [](double x) { return std::pow(x, 2.75); },
      [](double x) { return exp(log(Precise(x)) * 2.75); });
  check_function(
      "power(1.5, v)", [](double x) { return std::pow(1.5, x); }, [](double x) { return exp(log(Precise(1.5)) * x); });
  check_function(
      "power(v, -19)", [](double x) { return std::pow(x, -19); }, [](double x) { return pow(Precise(x), -19); });
  check_function("log2(v)", std::log2, [](double x) { return log(Precise(x)) / log(Precise(2)); });
  check_function("log10(v)", std::log10, [](double x) { return log(Precise(x)) / log(Precise(10)); });
  // Below this, each of these is its argument to all the digits that count.
  const auto unless_tiny = [](auto truth) {
    return [truth](double x) { return std::abs(x) < 1e-19 ? Precise(x) : truth(Precise(x)); };
  };
  check_function("log1p(v)", std::log1p, unless_tiny([](const Precise& x) { return log(1 + x); }));
  check_function("expm1(v)", std::expm1,
                 unless_tiny([](const Precise& x) { return x < -800 ? Precise(-1) : exp(x) - 1; }));
  check_function("tanh(v)", std::tanh,
                 unless_tiny([](const Precise& x) { return 1 - 2 / (exp(2 * std::clamp<Precise>(x, -50, 50)) + 1); }));
  check_function("erf(v)", std::erf, [](double x) { return boost::math::erf(Precise(std::clamp(x, -9.0, 9.0))); });
  check_function("erfc(v)", std::erfc, [](double x) { return boost::math::erfc(Precise(std::max(x, -9.0))); });
}

TEST_CASE("a power or a logarithm that a DOUBLE holds is exact") {
  std::vector<Value::List> rows;
  for (int base = -40; base <= 40; ++base) {
    double power = 1;
    for (int exponent = 0; exponent < 60 && std::abs(power) < 0x1p53; ++exponent) {
      rows.push_back({base, exponent, power});
      power *= base;
    }
  }
  const std::string all_hold =
      "power(b, e) = p AND (b <> 10 OR log10(p) = e) AND (b <> 2 OR log2(p) = e) AND (b < 0 OR e <> 2 OR power(p, 0.5) "
      "= b)";
  CHECK(everywhere(table("b INT, e INT, p DOUBLE", rows), {Select{{"b", "e"}, "NOT (" + all_hold + ")"}}) == Lines{});
}

TEST_CASE("haversine is right to 13 digits, from a metre to across the world") {
  Random random(5);
  std::vector<Value::List> rows;
  std::vector<double> truths;
  for (int i = 0; i < 200; ++i) {
    const double reach = i % 2 == 0 ? 1e-5 : 70;
    const std::array<double, 2> from{100 * fraction(random) - 80, 360 * fraction(random) - 180};
    const std::array<double, 2> to{from[0] + reach * fraction(random), from[1] + 2 * reach * fraction(random)};
    rows.push_back({from[0], from[1], to[0], to[1]});
    const Precise radians = acos(Precise(-1)) / 180;
    const Precise north = sin((Precise(to[0]) - from[0]) * radians / 2);
    const Precise east = sin((Precise(to[1]) - from[1]) * radians / 2);
    truths.push_back(static_cast<double>(
        2 * 6371 * asin(sqrt(north * north + cos(from[0] * radians) * cos(to[0] * radians) * east * east))));
  }
  for_each_mode([&](Job& job) {
    const auto found = results_of(job, table("a DOUBLE, b DOUBLE, c DOUBLE, d DOUBLE", rows), "haversine(a, b, c, d)");
    double worst = 0;
    for (std::size_t i = 0; i < found.size(); ++i) worst = std::max(worst, std::abs(found[i] / truths[i] - 1));
    CHECK(worst < 1e-13);
  });
}

}  // namespace
}  // namespace lanefold::test
