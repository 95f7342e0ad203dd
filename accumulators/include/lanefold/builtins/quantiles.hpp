#pragma once

#include <cmath>

#include <lanefold/function.hpp>
#include <lanefold/leaders.hpp>
#include <lanefold/ranked_values.hpp>

namespace lanefold::builtins {

/// (x, p), or the median.
template <class T>
class Percentile {
 public:
  using State = RankedValues<typename Ordered<T>::Key>;

  void open(const Context& context) {
    scale_ = context.arguments[0].type.scale;
    const Value share = context.arguments.size() > 1 ? context.arguments[1].literal.value_or(Value()) : Value(0.5);
    if (share.is_null() || !(share.get<double>() >= 0 && share.get<double>() <= 1))
      throw Error("p must be a literal from 0 to 1");
    share_ = share.get<double>();
  }

  static void accumulate(State& values, T x, double /*p*/ = 0) { values.insert(Ordered<T>::key(x)); }
  static void retract(State& values, T x, double /*p*/ = 0) { values.erase(Ordered<T>::key(x)); }
  static void merge(State& values, const State& other) { values.merge(other); }

  std::optional<double> get_value(const State& values) const {
    if (values.size() == 0) return std::nullopt;
    const double place = share_ * static_cast<double>(values.size() - 1);
    const auto [low, high] = values.around(static_cast<std::size_t>(place));
    const double below = number_of(low);
    const double above = number_of(high);
    const double part = place - std::floor(place);
    if (part == 0 || low == high) return below;
    return std::isfinite(below) && std::isfinite(above) ? std::lerp(below, above, part) : canonical_nan(below + above);
  }

 private:
  double number_of(typename Ordered<T>::Key key) const {
    if constexpr (std::is_same_v<T, Int128>) {
      return decimal_to_double({key, scale_});
    } else {
      return static_cast<double>(Ordered<T>::value(key));
    }
  }

  double share_ = 0;
  int scale_ = 0;
};

}  // namespace lanefold::builtins
