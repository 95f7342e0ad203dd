#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <lanefold/datum.hpp>

namespace lanefold {

/// One owned value of any type: a literal, a parameter, or an ANY argument kept in a state.
/// Integers, dates and timestamps are int64, floats are double, and ARRAY and ROW are lists.
class Value {
 public:
  using List = std::vector<Value>;
  using Variant = std::variant<std::monostate, bool, std::int64_t, Int128, double, std::string, List>;

  Value();  ///< NULL
  // NOLINTBEGIN(google-explicit-constructor): values are written as plain literals
  template <FixedWidth T>
  Value(T number) {
    assign_number(number);
  }
  Value(std::string text);
  Value(std::string_view text) : Value(std::string(text)) {}
  Value(const char* text) : Value(std::string(text)) {}
  Value(List items);
  // NOLINTEND(google-explicit-constructor)
  explicit Value(const Datum& datum) { assign(datum); }
  Value(const Value&);
  Value(Value&&) noexcept;
  Value& operator=(const Value&);
  Value& operator=(Value&&) noexcept;
  ~Value();

  /// Reuses the memory of a string that it holds.
  void assign(const Datum& datum);

  bool is_null() const { return variant_.index() == 0; }
  const Variant& variant() const { return variant_; }
  template <class T>
  const T& get() const {
    const T* held = std::get_if<T>(&variant_);
    if (held == nullptr) fail("a value does not have the expected type");
    return *held;
  }

  /// A total order: NULL is first, -0.0 is below 0.0, and NaN is last and equal to itself.
  std::strong_ordering operator<=>(const Value& other) const;
  bool operator==(const Value& other) const { return std::is_eq(*this <=> other); }

  /// The value as a key, in which -0.0 is 0.0.
  Value as_key() const;

 private:
  template <class T>
  void assign_number(T number) {
    if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, Int128>) {
      variant_ = number;
    } else if constexpr (std::is_floating_point_v<T>) {
      variant_ = canonical_nan<double>(number);
    } else {
      variant_ = static_cast<std::int64_t>(number);
    }
  }

  Variant variant_;
};

/// The type of a manifest's literal: BOOLEAN, BIGINT, DOUBLE or STRING.
Type type_of_literal(const Value& value);

/// The text that CAST gives.
std::string to_string(const Value& value, const Type& type);
/// As in messages: strings are quoted.
std::string describe(const Value& value, const Type& type);

}  // namespace lanefold
