/// Signatures to which DuckDB's own casts would bring an altered value.
#pragma once

#include <lanefold/builtins/decimal_arithmetic.hpp>

namespace edges {

namespace lf = lanefold;

struct Micros {
  static std::int64_t eval(std::int64_t moment) { return moment; }
};

struct FirstOfThree {
  static lf::Int128 eval(lf::Int128 first, lf::Int128 /*second*/, lf::Int128 /*third*/) { return first; }
};

template <class T>
struct Head {
  static std::optional<T> eval(lf::ArrayView<T> items) { return *items.begin(); }
};

struct Amount {
  static std::optional<lf::Int128> eval(lf::RowView<std::int64_t, lf::Int128> payment) { return std::get<1>(payment); }
};

struct AsText {
  static std::string_view eval(std::string_view bytes) { return bytes; }
};

using DecimalHead = Head<lf::Int128>;
using IntegerHead = Head<std::int64_t>;
using FloatHead = Head<double>;

/// Its result type follows Flink's rule, which has few places left for a product of wide DECIMALs.
struct Product {
  static lf::Type result_type(std::span<const lf::Argument> x) { return lf::builtins::DecimalTimes::result_type(x); }
  static lf::Int128 eval(lf::Int128 a, lf::Int128 b) { return a * b; }
};

}  // namespace edges
