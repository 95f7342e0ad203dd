// One function of each kind. Their SQL names and types are in $name.toml.
#pragma once

#include <map>

#include <lanefold/aggregate.hpp>

namespace ${module}_functions {

namespace lf = lanefold;

/// Scalar. `V` is a pack of doubles, so this one body runs on every SIMD library and ISA.
struct NetPrice {
  template <lf::Lanes<double> V>
  static V eval(V price, V rate) {
    return lf::if_else(price >= 100.0, price - price * rate, price);
  }
};

/// Table. It collects any number of rows for each one.
struct Digits {
  static void eval(auto& out, std::string_view text) {
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (text[i] >= '0' && text[i] <= '9') out.collect(text[i] - '0', static_cast<std::int64_t>(i));
    }
  }
};

/// Aggregate. Its state is a sum of terms, so accumulate, retract, merge and saving come for free, and are exact.
struct MeanSquare {
  template <lf::Lanes V>
  static auto terms(V x) {
    return std::tuple{lf::product(x, x), lf::kOne};
  }
  static std::optional<double> get_value(const lf::FloatSum& squares, const lf::IntegerSum& count) {
    if (count.is_zero()) return std::nullopt;
    return lf::divide(squares, count);
  }
};

/// Table aggregate, with its methods written out. It gives each value that occurs more than once.
struct Repeats {
  struct State {
    std::map<std::int64_t, std::int64_t> copies;  // A partial state may see a retraction first, so these can be negative.
  };

  static void accumulate(State& state, std::int64_t value) { add(state, value, 1); }
  static void retract(State& state, std::int64_t value) { add(state, value, -1); }
  static void merge(State& state, const State& other) {
    for (const auto& [value, copies] : other.copies) add(state, value, copies);
  }
  static void emit_value(const State& state, auto& out) {
    for (const auto& [value, copies] : state.copies) {
      if (copies > 1) out.collect(value, copies);
    }
  }

 private:
  static void add(State& state, std::int64_t value, std::int64_t copies) {
    if ((state.copies[value] += copies) == 0) state.copies.erase(value);
  }
};

}  // namespace ${module}_functions
