// A function may use any library. This one compounds interest to 50 digits with Boost.Multiprecision.
#pragma once

#include <boost/multiprecision/cpp_bin_float.hpp>

#include <lanefold/function.hpp>

struct Compound {
  using Number = boost::multiprecision::number<boost::multiprecision::cpp_bin_float<80>, boost::multiprecision::et_off>;

  /// `principal` and `rate` arrive as their unscaled digits.
  static std::string eval(lanefold::Int128 principal, lanefold::Int128 rate, std::int32_t periods) {
    const Number growth = 1 + Number(lanefold::decimal_text(rate, 6));
    return Number(Number(lanefold::decimal_text(principal, 2)) * pow(growth, periods)).str(50);
  }
};
