/// The functions of a row's position in an OVER window.
#pragma once

#include <vector>

#include <lanefold/builtins/cast.hpp>
#include <lanefold/function.hpp>
#include <lanefold/terms.hpp>

namespace lanefold::builtins {

struct RowNumber {
  static auto terms() { return std::tuple{kOne}; }
  static std::int64_t get_value(const IntegerSum& rows) { return rows.as<std::int64_t>(); }
};

/// (value, offset, default)
class Lag {
 public:
  struct State {
    std::vector<Value> last;  ///< A ring, once it holds more than `offset` values.
    std::uint64_t replaced = 0;
    Value fallback;
  };

  static Type result_type(std::span<const Argument> x) { return x[0].type; }
  void open(const Context& context) {
    const std::vector<Argument>& x = context.arguments;
    if (x.size() > 1) {
      if (!x[1].literal || x[1].literal->is_null() || x[1].literal->get<std::int64_t>() < 0)
        throw Error("the offset must be a literal that is not negative");
      offset_ = static_cast<std::size_t>(x[1].literal->get<std::int64_t>());
    }
    if (x.size() > 2 && x[2].type != x[0].type) converted_ = converted(x[2], x[0].type);
  }

  void accumulate(State& state, const Datum& value, std::int32_t /*offset*/ = 0, const Datum& fallback = {}) const {
    if (state.last.size() > offset_) return state.last[state.replaced++ % state.last.size()].assign(value);
    state.last.emplace_back(value);
    state.fallback = state.last.size() > offset_ ? Value() : converted_.value_or(Value(fallback));
  }
  const Value& get_value(const State& state) const {
    return state.last.size() > offset_ ? state.last[state.replaced % state.last.size()] : state.fallback;
  }

 private:
  static Value converted(const Argument& fallback, const Type& type) {
    if (fallback.literal && fallback.literal->is_null()) return {};
    if (fallback.literal && fallback.type.is_number() && type.is_number()) {
      Value cast = cast_value(*fallback.literal, fallback.type, type);
      if (cast_value(cast, type, fallback.type) == *fallback.literal) return cast;
    }
    throw Error("the default must be a " + to_string(type) + ", or a literal number which that type holds");
  }

  std::size_t offset_ = 1;
  std::optional<Value> converted_;
};

}  // namespace lanefold::builtins
