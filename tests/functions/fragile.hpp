/// Functions whose every method can be made to throw.
#pragma once

#include <atomic>
#include <stdexcept>

#include <lanefold/aggregate.hpp>

namespace test_functions {

/// How many more method calls succeed before one throws. Negative for all.
inline std::atomic<std::int64_t> calls_before_failure{-1};

inline void maybe_fail() {
  if (calls_before_failure >= 0 && calls_before_failure-- == 0) throw std::runtime_error("the planted failure");
}

struct Fragile {
  Fragile() { maybe_fail(); }
  static void open(const lanefold::Context& /*context*/) { maybe_fail(); }
  static void close() { maybe_fail(); }
};

struct FragileScalar : Fragile {
  static std::int64_t eval(std::int64_t x) {
    maybe_fail();
    return x;
  }
};

struct FragileTable : Fragile {
  static void eval(auto& out, std::int64_t x) {
    out.collect(x);
    maybe_fail();
    out.collect(x);
  }
};

/// Each method throws when it is half done.
struct FragileCount : Fragile {
  struct State {
    std::vector<std::int64_t> halves{0, 0};

    void save(lanefold::Writer& writer) const {
      writer.write(halves);
      maybe_fail();
    }
    void load(lanefold::Reader& reader) {
      reader.read(halves);
      maybe_fail();
    }
  };

  static void add(State& state, std::int64_t amount) {
    state.halves[0] += amount;
    maybe_fail();
    state.halves[1] += amount;
  }
  static void accumulate(State& state, std::int64_t /*x*/) { add(state, 1); }
  static void retract(State& state, std::int64_t /*x*/) { add(state, -1); }
  static void merge(State& state, const State& other) { add(state, other.halves[0]); }
  static std::int64_t total(const State& state) {
    maybe_fail();
    return state.halves[0] + state.halves[1];
  }
};

struct FragileAggregate : FragileCount {
  static std::int64_t get_value(const State& state) { return total(state); }
};

struct FragileTableAggregate : FragileCount {
  using Emitted = std::optional<std::int64_t>;

  static void emit_value(const State& state, auto& out) { out.collect(total(state)); }
  static void emit_update_with_retract(const State& state, Emitted& shown, auto& out) {
    if (shown) out.retract(*shown);
    out.collect(shown.emplace(total(state)));
  }
};

}  // namespace test_functions
