/// Transcendentals on packs, within 4 ULP everywhere. A lane's result never depends on its neighbours.
///
/// Each SIMD library is right only on part of the domain. Lanes outside that part go to the C library, as do single
/// lanes and FLOAT packs.
#pragma once

#include <cmath>
#include <limits>
#include <numbers>

#include <lanefold/lanes/pack.hpp>

namespace lanefold {
namespace lanes {

using LibmFunction = double (*)(double);

template <class V>
inline constexpr bool kHasVectorMath = V::Ops::kSize > 1 && std::is_same_v<typename V::Element, double>;

template <class T>
[[gnu::noinline]] void patch_with_libm(const T* inputs, T* results, std::size_t count, LibmFunction libm) {
  for (std::size_t i = 0; i < count; ++i) {
    if (std::isnan(results[i])) results[i] = static_cast<T>(libm(inputs[i]));
  }
}

/// `vector`, with each NaN lane replaced by `libm(x)`.
template <class V>
V patch_with_libm(V x, V vector, LibmFunction libm) {
  auto results = vector.to_array();
  patch_with_libm(x.to_array().data(), results.data(), results.size(), libm);
  return {V::Ops::load(results.data(), 0), {}};
}

template <class V, class Libm>
V on_each_lane(V a, V b, Libm libm) {
  auto results = a.to_array();
  const auto others = b.to_array();
  for (std::size_t i = 0; i < results.size(); ++i)
    results[i] = static_cast<typename V::Element>(libm(results[i], others[i]));
  return {V::Ops::load(results.data(), 0), {}};
}

/// `vector(x)` gives the library's result and the lanes in which it can be trusted.
template <class V, class Vector>
[[gnu::always_inline]] inline V with_libm(V x, LibmFunction libm, Vector vector) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  if constexpr (V::Ops::kSize == 1) {
    return libm(x.raw);
  } else if constexpr (!kHasVectorMath<V>) {
    return patch_with_libm(x, V(kNan), libm);
  } else {
    const auto [result, trusted] = vector(x);
    if (V::Ops::any((!trusted).raw)) [[unlikely]]
      return patch_with_libm(x, if_else(trusted, result, kNan), libm);
    return result;
  }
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

template <FloatLanes V>
V sin(V angle) {
  return lanes::with_libm(angle, std::sin, []<class P>(P x) {
    // Highway loses the sign of a zero.
    return lanes::attempt_wave(x, if_else(x == 0, x, P(P::Ops::sin(x.raw), {})).raw);
  });
}

template <FloatLanes V>
V cos(V angle) {
  return lanes::with_libm(angle, std::cos, []<class P>(P x) { return lanes::attempt_wave(x, P::Ops::cos(x.raw)); });
}

template <FloatLanes V>
V tan(V angle) {
  return lanes::with_libm(angle, std::tan, []<class P>(P x) {
    const lanes::QuarterTurns<P> reduced(x);
    const P sine = if_else(x == 0, x, P(P::Ops::sin(reduced.rest.raw), {}));
    const P cosine = sqrt(1.0 - sine * sine);
    const auto odd = reduced.has_bit(1);
    return lanes::Attempt<P>{if_else(odd, -cosine, sine) / if_else(odd, sine, cosine),
                             lanes::attempt_wave(x, sine.raw).trusted};
  });
}

template <FloatLanes V>
V asin(V value) {
  return lanes::with_libm(value, std::asin,
                          []<class P>(P x) { return lanes::attempt<P>(P::Ops::asin(x.raw), abs(x) <= 1.0); });
}

template <FloatLanes V>
V acos(V value) {
  return lanes::with_libm(value, std::acos,
                          []<class P>(P x) { return lanes::attempt<P>(P::Ops::acos(x.raw), abs(x) <= 1.0); });
}

template <FloatLanes V>
V atan(V value) {
  return lanes::with_libm(value, std::atan,
                          []<class P>(P x) { return lanes::attempt<P>(P::Ops::atan(x.raw), abs(x) < 1e300); });
}

template <FloatLanes V>
V atan2(V y, std::type_identity_t<V> x) {
  const auto libm = [](double rise, double run) { return std::atan2(rise, run); };
  if constexpr (lanes::kHasVectorMath<V>) {
    const V slope = y / x;
    const V half_turn = if_else(y < 0, -std::numbers::pi, std::numbers::pi);
    const V angle = V(V::Ops::atan(slope.raw), {}) + if_else(x < 0, half_turn, 0);
    const auto trusted = abs(slope) > 1e-300 && abs(slope) < 1e300;
    if (!V::Ops::any((!trusted).raw)) [[likely]]
      return angle;
    return if_else(trusted, angle, lanes::on_each_lane(y, x, libm));
  } else {
    return lanes::on_each_lane(y, x, libm);
  }
}

template <FloatLanes V>
V exp(V value) {
  return lanes::with_libm(value, std::exp,
                          []<class P>(P x) { return lanes::attempt<P>(P::Ops::exp(x.raw), abs(x) < 700.0); });
}

/// The natural logarithm.
template <FloatLanes V>
V log(V value) {
  return lanes::with_libm(value, std::log,
                          []<class P>(P x) { return lanes::attempt<P>(P::Ops::log(x.raw), x > 1e-300 && x < 1e300); });
}

/// Always the C library's: neither SIMD library has a power within 4 ULP.
template <FloatLanes V>
V pow(V base, std::type_identity_t<V> exponent) {
  return lanes::on_each_lane(base, exponent, [](double x, double y) { return std::pow(x, y); });
}

}  // namespace lanefold
