/// The aggregates of two variables. Nothing is rounded before the subtractions, which cancel.
#pragma once

#include <algorithm>

#include <lanefold/function.hpp>
#include <lanefold/terms.hpp>

namespace lanefold::builtins {

/// What they all know of their arguments, which are y and then x.
struct TwoVariables {
  double y_unit = 1;  ///< What 1 is, as an unscaled DECIMAL.
  double x_unit = 1;
  bool provisional = false;

  void open(const Context& context) {
    y_unit = static_cast<double>(kPowersOfTen[static_cast<std::size_t>(context.arguments[0].type.scale)]);
    x_unit = static_cast<double>(kPowersOfTen[static_cast<std::size_t>(context.arguments[1].type.scale)]);
    provisional = context.provisional;
  }

 protected:
  /// Rounded as a product of doubles is, but with no bound on its exponent.
  static Rounded times(const Rounded& a, const Rounded& b) {
    if (a.exponent == 0 && b.exponent == 0 && is_moderate(a.head) && is_moderate(b.head)) return {a.head * b.head};
    std::array<int, 2> shifts{};
    const double head = std::frexp(a.head, shifts.data()) * std::frexp(b.head, &shifts[1]);
    return {head, 0, std::isfinite(head) ? a.exponent + b.exponent + shifts[0] + shifts[1] : 0};
  }
  /// False where no rows could give this spread, since a retraction came before its row.
  bool is_possible(const Rounded& spread) const {
    if (spread.head < 0 && !provisional) fail_as_overdrawn();
    return !(spread.head < 0);
  }
  /// A guess holds only where plain arithmetic on these numbers needs no scaling.
  static double if_moderate(double guess, auto... numbers) {
    return ((int{std::abs(numbers) > 0x1p-200} & int{std::abs(numbers) < 0x1p200}) & ...) != 0 ? guess : kUnsure;
  }
};

/// Of a population (0) or of a sample (1).
template <int LostDegrees>
struct Covariance : TwoVariables {
  static auto terms(Lanes auto y, Lanes auto x) { return std::tuple{kOne, y, x, product(y, x)}; }

  template <class S>
  std::optional<double> get_value(const IntegerSum& count, const S& y, const S& x, const S& yx) const {
    const auto n = count.as<std::int64_t>();
    if (n <= LostDegrees) return std::nullopt;
    return divide(difference_of_products(count, yx, y, x), Rounded{divisor(static_cast<double>(n))});
  }
  double guess_value(const NearSum& count, const NearSum& y, const NearSum& x, const NearSum& yx) const {
    const double dividend = difference_of_products(count, yx, y, x);
    return if_moderate(dividend / divisor(count.high), dividend, divisor(count.high));
  }

 private:
  double divisor(double n) const { return n * (n - LostDegrees) * (y_unit * x_unit); }
};

using CovarPop = Covariance<0>;
using CovarSamp = Covariance<1>;

struct Corr : TwoVariables {
  static auto terms(Lanes auto y, Lanes auto x) {
    return std::tuple{kOne, y, x, product(y, x), product(x, x), product(y, y)};
  }

  template <class S>
  std::optional<double> get_value(const IntegerSum& count, const S& y, const S& x, const S& yx, const S& xx,
                                  const S& yy) const {
    if (count.as<std::int64_t>() <= 0) return std::nullopt;
    const Rounded of_x = spread(count, x, xx);
    const Rounded of_y = spread(count, y, yy);
    if (!is_possible(of_x) || !is_possible(of_y)) return std::nullopt;
    if (of_x.head == 0 || of_y.head == 0) return std::numeric_limits<double>::quiet_NaN();
    const Rounded joint = difference_of_products(count, yx, y, x);
    const double size = sqrt_of_quotient(times(joint, joint), times(of_x, of_y));
    return canonical_nan(std::copysign(std::min(size, 1.0), joint.head));
  }
  static double guess_value(const NearSum& count, const NearSum& y, const NearSum& x, const NearSum& yx,
                            const NearSum& xx, const NearSum& yy) {
    const double of_x = spread(count.high, x, xx);
    const double of_y = spread(count.high, y, yy);
    const double joint = difference_of_products(count, yx, y, x);
    const double size = std::sqrt(joint * joint / (of_x * of_y));
    return if_moderate(std::copysign(size > 1 ? 1 : size, joint), joint, of_x > 0 ? of_x : 0, of_y > 0 ? of_y : 0);
  }
};

struct Regression : TwoVariables {
  static auto terms(Lanes auto y, Lanes auto x) { return std::tuple{kOne, y, x, product(y, x), product(x, x)}; }
};

struct RegrSlope : Regression {
  template <class S>
  std::optional<double> get_value(const IntegerSum& count, const S& y, const S& x, const S& yx, const S& xx) const {
    if (count.as<std::int64_t>() <= 0) return std::nullopt;
    const Rounded of_x = spread(count, x, xx);
    if (!is_possible(of_x)) return std::nullopt;
    if (of_x.head == 0) return std::numeric_limits<double>::quiet_NaN();
    return divide(difference_of_products(count, yx, y, x), times(of_x, {y_unit / x_unit}));
  }
  double guess_value(const NearSum& count, const NearSum& y, const NearSum& x, const NearSum& yx,
                     const NearSum& xx) const {
    const double of_x = spread(count.high, x, xx);
    const double joint = difference_of_products(count, yx, y, x);
    return if_moderate(joint / (of_x * (y_unit / x_unit)), joint, of_x > 0 ? of_x : 0);
  }
};

struct RegrIntercept : Regression {
  template <class S>
  std::optional<double> get_value(const IntegerSum& count, const S& y, const S& x, const S& yx, const S& xx) const {
    if (count.as<std::int64_t>() <= 0) return std::nullopt;
    const Rounded of_x = spread(count, x, xx);
    if (!is_possible(of_x) || of_x.head == 0) return std::nullopt;
    return divide(difference_of_products(y, xx, x, yx), times(of_x, {y_unit}));
  }
  double guess_value(const NearSum& count, const NearSum& y, const NearSum& x, const NearSum& yx,
                     const NearSum& xx) const {
    const double of_x = spread(count.high, x, xx);
    const double dividend = difference_of_products(y, xx, x, yx);
    return if_moderate(dividend / (of_x * y_unit), dividend, of_x > 0 ? of_x : 0);
  }
};

}  // namespace lanefold::builtins
