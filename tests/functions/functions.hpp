/// Functions that exercise the whole function model.
#pragma once

#include <map>
#include <set>
#include <stdexcept>

#include <lanefold/aggregate.hpp>

namespace test_functions {

namespace lf = lanefold;

struct WhichOverload {
  static const char* eval(std::int64_t /*x*/) { return "BIGINT"; }
  static const char* eval(double /*x*/) { return "DOUBLE"; }
  static const char* eval(std::string_view /*x*/) { return "STRING"; }
  static const char* eval(std::int64_t /*x*/, double /*y*/) { return "BIGINT, DOUBLE"; }
  static const char* eval(double /*x*/, std::int64_t /*y*/) { return "DOUBLE, BIGINT"; }
  static const char* eval(const lf::Datum& /*x*/) { return "ANY"; }
};

struct CountPresent {
  static std::int32_t eval(const lf::Variadic<std::optional<std::int64_t>>& values) {
    std::int32_t count = 0;
    for (const auto value : values) count += value ? 1 : 0;
    return count;
  }
};

struct OrZero {
  static std::int64_t eval(std::optional<std::int64_t> value) { return value.value_or(0); }
};

struct Show {
  static std::string eval(const lf::Datum& value) {
    return value.is_null() ? "nothing" : to_string(value.type()) + " " + to_string(lf::Value(value), value.type());
  }
};

struct Identity {
  static lf::Datum eval(const lf::Datum& value) { return value; }
};

/// Its second argument names its result type.
struct Parse {
  lf::TypeId wanted = lf::TypeId::Null;

  static lf::Type result_type(std::span<const lf::Argument> arguments) {
    if (!arguments[1].literal) throw lf::Error("the type's name must be a literal");
    return lf::parse_type(arguments[1].literal->get<std::string>());
  }
  void open(const lf::Context& context) { wanted = context.result.id; }
  lf::Value eval(std::string_view text, std::string_view /*type*/) const {
    return wanted == lf::TypeId::String ? lf::Value(text) : lf::Value(std::ssize(text));
  }
};

struct Cents {
  static lf::Int128 eval(lf::Int128 amount) { return amount * 100; }
};

struct Affine {
  double factor;
  std::int64_t shift;

  template <lf::Lanes<double> V>
  V eval(V x) const {
    return x * factor + shift;
  }
};

/// The branch that is not taken overflows on large values.
struct QuadrupleSmall {
  template <lf::Lanes V>
  static V eval(V x) {
    return lf::if_else(x < 100 && x > -100, x * 4, -1);
  }
};

struct Scale {
  static std::vector<std::optional<double>> eval(lf::ArrayView<double> items, double factor) {
    std::vector<std::optional<double>> scaled;
    for (const auto item : items) scaled.push_back(item ? std::optional(*item * factor) : std::nullopt);
    return scaled;
  }
};

struct Flip {
  static auto eval(const lf::RowView<std::int32_t, std::string_view>& pair) {
    return std::tuple(std::get<1>(pair), std::get<0>(pair));
  }
};

struct Ticket {
  std::int64_t issued = 0;
  std::int64_t eval() { return ++issued; }
};

/// Reports its life cycle, and uses all that a context offers.
class Watched {
 public:
  void open(const lf::Context& context) {
    ++context.counter("opened");
    calls_ = &context.counter("calls");
    closed_ = &context.counter("closed");
    last_ = &context.gauge("last");
    if (context.job_parameter("needs", "") == "all") {
      offset_ = *context.resource<std::int64_t>("offset") + std::ssize(context.file("words"));
    }
  }
  void close() { ++*closed_; }
  std::int64_t eval(std::int64_t x) {
    ++*calls_;
    *last_ = static_cast<double>(x);
    return x + offset_;
  }

 private:
  std::int64_t* calls_ = nullptr;
  std::int64_t* closed_ = nullptr;
  double* last_ = nullptr;
  std::int64_t offset_ = 0;
};

struct Grumpy {
  static std::int64_t eval(std::int64_t x) {
    if (x == 13) throw std::invalid_argument("unlucky");
    return x;
  }
};

/// Set by a static initializer, which in an ISA's object must wait until that ISA is chosen.
static const std::vector<double> kTable{1.5, 2.5, 3.5};
struct FromTable {
  static double eval(std::int32_t index) { return kTable.at(static_cast<std::uint32_t>(index) % 3); }
};

struct Series {
  static void eval(auto& out, std::int32_t count) {
    if (count < 0) throw lf::Error("negative count");
    for (std::int32_t i = 0; i < count; ++i) out.collect(i);
  }
};

/// A state of variable size, and a ROW result.
struct Mode {
  struct State {
    std::map<std::string, std::int64_t, std::less<>> counts;
  };

  static void add(State& state, std::string_view word, std::int64_t change) {
    const auto entry = state.counts.emplace(word, 0).first;
    if ((entry->second += change) == 0) state.counts.erase(entry);
  }
  static void accumulate(State& state, std::string_view word) { add(state, word, 1); }
  static void retract(State& state, std::string_view word) { add(state, word, -1); }
  static void merge(State& state, const State& other) {
    for (const auto& [word, count] : other.counts) add(state, word, count);
  }
  static std::optional<std::pair<std::string, std::int64_t>> get_value(const State& state) {
    if (state.counts.empty()) return std::nullopt;
    return *std::ranges::max_element(state.counts, {}, [](const auto& entry) { return entry.second; });
  }
};

/// Has merge but no retract, and depends on order.
struct Collect {
  using State = std::vector<std::int64_t>;

  static void accumulate(State& list, std::int64_t value) { list.push_back(value); }
  static void merge(State& list, const State& later) { list.insert(list.end(), later.begin(), later.end()); }
  static const State& get_value(const State& list) { return list; }
};

/// Has neither, and a state that cannot be saved.
struct Opaque {
  struct State {
    std::shared_ptr<std::int64_t> rows;
  };

  static void accumulate(State& state, std::int64_t value) {
    if (value == 13) throw lf::Error("unlucky");
    state.rows = std::make_shared<std::int64_t>(get_value(state) + 1);
  }
  static std::int64_t get_value(const State& state) { return state.rows ? *state.rows : 0; }
};

/// Terms with arithmetic and a branch.
struct SumOfGains {
  template <lf::Lanes V>
  static auto terms(V before, V after) {
    return std::tuple{lf::if_else(after > before, after - before, 0)};
  }
  static std::int64_t get_value(const lf::IntegerSum& gains) { return gains.as<std::int64_t>(); }
};

/// Emits a row even when it is empty, and has both ways of emitting.
struct Census {
  using State = std::int64_t;
  using Emitted = std::optional<std::int64_t>;

  static void accumulate(State& count, std::int64_t /*value*/) { ++count; }
  static void retract(State& count, std::int64_t /*value*/) { --count; }
  static void emit_value(const State& count, auto& out) { out.collect(count); }
  static void emit_update_with_retract(const State& count, Emitted& shown, auto& out) {
    if (shown == count) return;
    if (shown) out.retract(*shown);
    out.collect(shown.emplace(count));
  }
};

/// The highest number as text, which is no small state. It counts its work.
struct Tallied {
  using State = std::string;
  std::int64_t* calls = nullptr;

  void open(const lanefold::Context& context) { calls = &context.counter("calls"); }
  void accumulate(State& highest, std::int64_t value) const { merge(highest, std::to_string(value)); }
  void merge(State& highest, const State& other) const {
    ++*calls;
    highest = std::max(highest, other);
  }
  static std::string_view get_value(const State& highest) { return highest; }
};

}  // namespace test_functions
