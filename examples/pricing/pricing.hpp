// Everyday functions that mix types. All of them run on lanes.
#pragma once

#include <numbers>

#include <lanefold/aggregate.hpp>

namespace lf = lanefold;

/// The price of a European call.
struct BlackScholes {
  template <lf::Lanes<double> V>
  static V eval(V spot, V strike, V years, V rate, V volatility) {
    const auto normal = [](V x) { return 0.5 + 0.5 * lf::erf(x * (1 / std::numbers::sqrt2)); };
    const V spread = volatility * lf::sqrt(years);
    const V upper = (lf::log(spot / strike) + rate * years) / spread + 0.5 * spread;
    return spot * normal(upper) - strike * lf::exp(-rate * years) * normal(upper - spread);
  }
};

struct Churn {
  static auto eval(lf::Lanes auto visits, lf::Lanes auto spent, lf::Lanes auto is_member) {
    const auto score = 1.5 - 0.04 * visits - 0.002 * spent + lf::if_else(is_member, -0.8, 0.0);
    return 1 / (1 + lf::exp(-score));
  }
};

struct Vwap {
  static auto terms(lf::Lanes auto price, lf::Lanes auto shares) {
    return std::tuple{lf::product(price, shares), shares};
  }
  static std::optional<double> get_value(const lf::FloatSum& paid, const lf::IntegerSum& shares) {
    if (shares.is_zero()) return std::nullopt;
    return lf::divide(paid, shares);
  }
};

/// The sum of a * b over all pairs of different rows, which cancels badly in doubles.
struct CrossSum {
  static auto terms(lf::Lanes auto a, lf::Lanes auto b) { return std::tuple{a, b, lf::product(a, b)}; }
  static double get_value(const lf::FloatSum& a, const lf::FloatSum& b, const lf::FloatSum& products) {
    return (lf::Exact(a) * b - products).as<double>();
  }
};

struct DigitSum {
  template <lf::IntegerLanes V>
  static V eval(V number) {
    V sum = 0;
    lf::while_any(
        std::tie(number, sum), [&] { return number != 0; }, [&] { return std::tuple{number / 10, sum + number % 10}; });
    return sum;
  }
};
