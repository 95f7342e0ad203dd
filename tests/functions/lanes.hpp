/// Bodies that mix types, divide, shift and loop on lanes.
#pragma once

#include <lanefold/aggregate.hpp>

namespace test_functions {

namespace lf = lanefold;

/// It never ends on 0, which is what lies under a NULL.
struct CollatzSteps {
  template <lf::Lanes V>
  static auto eval(V n) {
    n = lf::if_else(n < 0, 1, n);
    lf::PackOf<std::int32_t, V> steps = 0;
    lf::while_any(
        std::tie(n, steps), [&] { return n != 1; },
        [&] { return std::tuple{lf::if_else((n & 1) == 0, n >> 1, 3 * n + 1), steps + 1}; });
    return steps;
  }
};

struct TotalSteps {
  static auto terms(lf::Lanes auto n) { return std::tuple{CollatzSteps::eval(n)}; }
  static std::int64_t get_value(const lf::IntegerSum& steps) { return steps.as<std::int64_t>(); }
};

/// Its integer product may overflow, which must show through the floats.
struct Blend {
  static auto eval(lf::Lanes auto count, lf::Lanes auto share, lf::Lanes auto is_on) {
    return lf::if_else(is_on && share >= 0, lf::sqrt(count * count) * share, lf::max(count, 0.5));
  }
};

/// A template that branches, as one may whose signature mixes types.
struct PlainBlend {
  static double eval(auto count, auto share) { return count > 0 ? share : 0; }
};

struct HalfOf {
  static auto eval(lf::Lanes auto x) { return x / 2; }
};

struct FloatWave {
  static auto eval(lf::Lanes<float> auto x) { return lf::pow(lf::erf(x) + 2, lf::tanh(x)); }
};

struct Paid {
  static auto terms(lf::Lanes auto price, lf::Lanes auto shares, lf::Lanes auto is_buy) {
    return std::tuple{lf::product(shares, price), is_buy && shares > 0, lf::to<std::int32_t>(is_buy) * 3};
  }
  static auto get_value(const lf::FloatSum& paid, const lf::IntegerSum& buys, const lf::IntegerSum& thrice) {
    return std::tuple{paid.as<double>(), buys.as<std::int64_t>(), thrice.as<std::int64_t>()};
  }
};

}  // namespace test_functions
