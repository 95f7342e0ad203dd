/// Each of these has one fault, which `check` must find.
#pragma once

#include <algorithm>

#include <lanefold/aggregate.hpp>

namespace test_functions {

namespace lf = lanefold;

/// Claims to retract, but has forgotten the third value.
struct TwoSlotTop2 {
  struct State {
    std::optional<std::int32_t> first;
    std::optional<std::int32_t> second;
  };

  static void accumulate(State& s, std::int32_t value) {
    if (value > s.first) {
      s.second = std::exchange(s.first, value);
    } else if (value > s.second) {
      s.second = value;
    }
  }
  static void retract(State& s, std::int32_t value) {
    if (value == s.first) s.first = s.second;
    if (value >= s.second) s.second.reset();
  }
  static void emit_value(const State& s, auto& out) {
    if (s.first) out.collect(*s.first, 1);
    if (s.second) out.collect(*s.second, 2);
  }
};

struct PlainDoubleSum {
  using State = double;
  static void accumulate(double& sum, double value) { sum += value; }
  static void retract(double& sum, double value) { sum -= value; }
  static void merge(double& sum, double other) { sum += other; }
  static double get_value(double sum) { return lf::canonical_nan(sum); }
};

struct ForgetfulSave {
  struct State {
    std::int64_t count = 0;
    std::int64_t highest = 0;

    void save(lf::Writer& writer) const { writer.write(count); }
    void load(lf::Reader& reader) { reader.read(count); }
  };
  static void accumulate(State& s, std::int64_t value) { s = {s.count + 1, std::max(s.highest, value)}; }
  static std::int64_t get_value(const State& s) { return s.highest; }
};

struct NeverRetractsOld {
  using State = std::int64_t;
  using Emitted = std::int64_t;
  static void accumulate(State& count, std::int64_t /*value*/) { ++count; }
  static void emit_update_with_retract(const State& count, Emitted& shown, auto& out) {
    if (std::exchange(shown, count) != count) out.collect(count);
  }
};

struct SecretCounter {
  std::int64_t calls = 0;
  std::int64_t eval(std::int64_t value) { return value ^ calls++; }
};

struct WrongAsciiPath {
  static std::int64_t eval(std::string_view text) { return std::ssize(text); }
  static std::int64_t eval_ascii(std::string_view text) { return std::min<std::int64_t>(std::ssize(text), 2); }
};

/// Differs between backends, with or without the excuse of a transcendental.
template <bool Transcendental>
struct CountsLanes {
  template <lf::Lanes<double> V>
  static V eval(V x) {
    return (Transcendental ? lf::sin(x) : x) + static_cast<int>(V::Ops::kSize);
  }
};
using CountsLanesExactly = CountsLanes<false>;
using CountsLanesRoughly = CountsLanes<true>;

struct AlwaysFails {
  static std::int64_t eval(std::int64_t /*value*/) { throw lf::Error("never"); }
};

}  // namespace test_functions
