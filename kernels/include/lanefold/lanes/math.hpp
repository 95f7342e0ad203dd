/// Transcendentals on packs, within 4 ULP everywhere. A lane's result never depends on its neighbours.
///
/// Each SIMD library is right only on part of the domain. Lanes outside that part go to the C library, as do single
/// lanes. FLOATs and integers are computed as DOUBLEs.
#pragma once

#include <cmath>
#include <limits>
#include <numbers>

#include <lanefold/lanes/error_function.hpp>

namespace lanefold {
namespace lanes {

template <class Libm, class... Inputs>
[[gnu::noinline]] void patch_with_libm(Libm libm, double* results, std::size_t count, const Inputs*... inputs) {
  for (std::size_t i = 0; i < count; ++i) {
    if (std::isnan(results[i])) results[i] = libm(inputs[i]...);
  }
}

/// `vector(x...)` gives the library's result and the lanes in which it can be trusted.
template <class Libm, class Vector, FloatLanes V, class... Same>
[[gnu::always_inline]] inline V approximated(Libm libm, Vector vector, V x, Same... more) {
  using Ops = typename V::Ops;
  const auto marks = (x.overflow | ... | more.overflow);
  if constexpr (IsTraced<Ops>) {
    return {Ops::exp(x.raw, more.raw...), marks};
  } else if constexpr (Ops::kSize == 1) {
    return {static_cast<typename V::Element>(libm(x.raw, more.raw...)), marks};
  } else if constexpr (std::is_same_v<typename V::Element, float>) {
    return to<float>(approximated(libm, vector, to<double>(x), to<double>(more)...));
  } else {
    const auto [result, trusted] = vector(V(x.raw, {}), V(more.raw, {})...);
    if (!any_lane(!trusted)) [[likely]]
      return {result.raw, marks};
    auto results = if_else(trusted, result, std::numeric_limits<double>::quiet_NaN()).to_array();
    patch_with_libm(libm, results.data(), results.size(), x.to_array().data(), more.to_array().data()...);
    return {Ops::load(results.data(), 0), marks};
  }
}

template <class V, class Vector>
[[gnu::always_inline]] inline auto with_libm(V x, double (*libm)(double), Vector vector) {
  return approximated(libm, vector, as_float(x));
}
template <class A, class B, class Vector>
[[gnu::always_inline]] inline auto with_libm(A a, B b, double (*libm)(double, double), Vector vector) {
  return approximated(libm, vector, as_float(Common<A, B>(a)), as_float(Common<A, B>(b)));
}

template <class V>
struct Attempt {
  V result;
  Condition<typename V::Ops> trusted;
};

template <class V>
Attempt<V> attempt(typename V::Register result, Condition<typename V::Ops> trusted) {
  return {V(result, {}), trusted};
}

/// Positive, and far from both ends of the range.
template <class V>
auto is_ordinary(V x) {
  return x > 1e-300 && x < 1e300;
}

/// Near a zero of sine or cosine, the error of reducing the angle outweighs the small result.
template <class V>
Attempt<V> attempt_wave(V x, typename V::Register raw) {
  constexpr double kLargestAngle = 30000;
  const V result(raw, {});
  return {result, abs(x) <= min(abs(result) * 0x1p24, kLargestAngle)};
}

/// x = turns * pi/2 + rest, with `rest` between about -pi/4 and pi/4.
template <class V>
struct QuarterTurns {
  V turns;
  V rest;

  explicit QuarterTurns(V x) : turns(floor(x * (2 * std::numbers::inv_pi) + 0.5)), rest(x) {
    // pi/2 in three parts. The first two have 33 bits, so their products with `turns` are exact.
    rest = (x - turns * 0x1.921fb544p0) - (turns * 0x1.0b4611a6p-34 + turns * 0x1.3198a2e037073p-69);
  }
  /// Whether `turns + shift` has the bit of value `bit`.
  auto has_bit(double bit, double shift = 0) const {
    const V scaled = (turns + shift) * (0.5 / bit);
    return scaled - floor(scaled) >= 0.5;
  }
};

}  // namespace lanes

template <NumberLanes V>
auto sin(V angle) {
  return lanes::with_libm(angle, std::sin, []<class P>(P x) {
    // Highway loses the sign of a zero.
    return lanes::attempt_wave(x, if_else(x == 0, x, P(P::Ops::sin(x.raw), {})).raw);
  });
}

template <NumberLanes V>
auto cos(V angle) {
  return lanes::with_libm(angle, std::cos, []<class P>(P x) { return lanes::attempt_wave(x, P::Ops::cos(x.raw)); });
}

template <NumberLanes V>
auto tan(V angle) {
  return lanes::with_libm(angle, std::tan, []<class P>(P x) {
    const lanes::QuarterTurns<P> reduced(x);
    const P sine = if_else(x == 0, x, P(P::Ops::sin(reduced.rest.raw), {}));
    const P cosine = sqrt(1.0 - sine * sine);
    const auto odd = reduced.has_bit(1);
    return lanes::Attempt<P>{if_else(odd, -cosine, sine) / if_else(odd, sine, cosine),
                             lanes::attempt_wave(x, sine.raw).trusted};
  });
}

template <NumberLanes V>
auto asin(V value) {
  return lanes::with_libm(value, std::asin,
                          []<class P>(P x) { return lanes::attempt<P>(P::Ops::asin(x.raw), abs(x) <= 1.0); });
}

template <NumberLanes V>
auto acos(V value) {
  return lanes::with_libm(value, std::acos,
                          []<class P>(P x) { return lanes::attempt<P>(P::Ops::acos(x.raw), abs(x) <= 1.0); });
}

template <NumberLanes V>
auto atan(V value) {
  return lanes::with_libm(value, std::atan,
                          []<class P>(P x) { return lanes::attempt<P>(P::Ops::atan(x.raw), abs(x) < 1e300); });
}

template <class A, class B, class = lanes::Common<A, B>>
auto atan2(A rise, B run) {
  return lanes::with_libm(rise, run, std::atan2, []<class P>(P y, P x) {
    const P slope = y / x;
    const P half_turn = if_else(y < 0, -std::numbers::pi, std::numbers::pi);
    const P angle = P(P::Ops::atan(slope.raw), {}) + if_else(x < 0, half_turn, 0);
    return lanes::Attempt<P>{angle, lanes::is_ordinary(abs(slope))};
  });
}

template <NumberLanes V>
auto exp(V value) {
  return lanes::with_libm(value, std::exp,
                          []<class P>(P x) { return lanes::attempt<P>(P::Ops::exp(x.raw), abs(x) < 700.0); });
}

/// The natural logarithm.
template <NumberLanes V>
auto log(V value) {
  return lanes::with_libm(value, std::log,
                          []<class P>(P x) { return lanes::attempt<P>(P::Ops::log(x.raw), lanes::is_ordinary(x)); });
}

template <NumberLanes V>
auto log2(V value) {
  return lanes::with_libm(value, std::log2, []<class P>(P x) {
    return lanes::Attempt<P>{lanes::Logarithm(x).times(std::numbers::log2e, 0x1.777d0ffda0d24p-56),
                             lanes::is_ordinary(x)};
  });
}

template <NumberLanes V>
auto log10(V value) {
  return lanes::with_libm(value, std::log10, []<class P>(P x) {
    return lanes::Attempt<P>{lanes::Logarithm(x).times(std::numbers::log10e, 0x1.95355baaafad3p-57),
                             lanes::is_ordinary(x)};
  });
}

template <NumberLanes V>
auto log1p(V value) {
  return lanes::with_libm(value, std::log1p, []<class P>(P x) {
    return lanes::Attempt<P>{copysign(P(P::Ops::log1p(x.raw), {}), x), x > -1.0 && x < 1e300};
  });
}

template <NumberLanes V>
auto expm1(V value) {
  return lanes::with_libm(value, std::expm1, []<class P>(P x) {
    const P safe = max(min(x, 700.0), -700.0);
    return lanes::Attempt<P>{copysign(P(P::Ops::expm1(safe.raw), {}), x), x < 700.0};
  });
}

template <NumberLanes V>
auto tanh(V value) {
  return lanes::with_libm(value, std::tanh, []<class P>(P x) {
    return lanes::Attempt<P>{copysign(P(P::Ops::tanh(min(abs(x), 20.0).raw), {}), x), !is_nan(x)};
  });
}

template <NumberLanes V>
auto erf(V value) {
  return lanes::with_libm(value, std::erf, []<class P>(P x) {
    const P size = min(abs(x), 6.0);
    P result = lanes::small_erf(size);
    if (any_lane(size > 1.0)) result = if_else(size > 1.0, 1.0 - lanes::positive_erfc(size), result);
    return lanes::Attempt<P>{copysign(result, x), !is_nan(x)};
  });
}

template <NumberLanes V>
auto erfc(V value) {
  return lanes::with_libm(value, std::erfc, []<class P>(P x) {
    const P tail = lanes::positive_erfc(min(abs(x), 26.0));
    P result = if_else(x < 0, 2.0 - tail, tail);
    if (any_lane(abs(x) < 0.5)) result = if_else(abs(x) < 0.5, 1.0 - lanes::small_erf(x), result);
    return lanes::Attempt<P>{result, x <= 26.0};
  });
}

/// A power that a DOUBLE holds exactly is given exactly.
template <class A, class B, class = lanes::Common<A, B>>
auto pow(A base, B exponent) {
  return lanes::with_libm(base, exponent, std::pow, []<class P>(P x, P y) {
    const lanes::Logarithm logarithm(abs(x));
    const P product = y * logarithm.high;
    const P rest = lanes::multiply_add(y, logarithm.low, lanes::product_error(y, logarithm.high, product));
    const P power = lanes::exp_of_sum(product, rest);
    const auto is_precise = abs(product) < 700.0 && abs(y * logarithm.doubt) < 0.1 && abs(y) < 0x1p60;
    return lanes::Attempt<P>{if_else(x < 0 && floor(y * 0.5) != y * 0.5, -power, power),
                             is_precise && lanes::is_ordinary(abs(x)) && (x > 0 || floor(y) == y)};
  });
}

}  // namespace lanefold
