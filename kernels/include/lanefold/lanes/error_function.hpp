/// xsimd's erf is 57 ULP off near 2.2, its erfc 30,000, and SLEEF's are at best twice as fast as the C library's.
/// The coefficients are those of the polynomials through each function at Chebyshev's nodes, lowest first.
#pragma once

#include <lanefold/lanes/powers.hpp>

namespace lanefold::lanes {

/// erf(x) / x - 1, in x^2 from 0 to 1.
inline constexpr std::array kSmallErf{0.1283791670955126,      -0.3761263890318375,     0.11283791670954879,
                                      -0.026866170645076792,   0.0052239776248180145,   -0.000854832698083379,
                                      0.0001205533111164271,   -1.4925595266831182e-05, 1.6461000484121368e-06,
                                      -1.6350312701054695e-07, 1.4659775274047436e-08,  -1.1372848856791674e-09,
                                      5.957176147748911e-11};

/// (1 + 2x) e^(x^2) erfc(x) - 1, which is nearly flat, in (x - 4) / (x + 4) for x from 0 to 27.
inline constexpr std::array kScaledErfc{
    0.23299511862555256,    -0.13962111684056266,    0.015379652102606604,   0.06809705425471449,
    -0.1010390660356004,    0.09373283499761037,     -0.06633036582703292,   0.037167515547607895,
    -0.016197733896764707,  0.005031969913248749,    -0.0007577743151013204, -0.00019925652396391021,
    0.00015062576331303587, -2.4399062228211182e-05, -1.123245041907427e-05, 5.707503149095396e-06,
    3.1069099723587845e-07, -8.192379625773451e-07,  5.8048265766627736e-08, 1.0182310939611469e-07,
    -9.122432641818368e-09, -8.791338540915347e-09};

/// For x within 1.
template <class V>
V small_erf(V x) {
  return multiply_add(x, series<kSmallErf.size()>(x * x, [](int k) { return kSmallErf.at(k); }), x);
}

/// For x from 0 to 26.
template <class V>
V positive_erfc(V x) {
  const V square = x * x;
  const V rough = exp_of_sum(-square, -product_error(x, x, square)) / multiply_add(x, V(2.0), V(1.0));
  const V excess = series<kScaledErfc.size()>((x - 4.0) / (x + 4.0), [](int k) { return kScaledErfc.at(k); });
  return multiply_add(rough, excess, rough);
}

}  // namespace lanefold::lanes
