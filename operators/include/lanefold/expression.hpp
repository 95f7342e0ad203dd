#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <lanefold/context.hpp>

namespace [[gnu::visibility("default")]] lanefold {

inline constexpr int kMaxExpressionDepth = 500;

/// An expression over named columns, not yet bound to a schema. Arithmetic and comparisons are calls.
struct Expression {
  enum class Kind : std::uint8_t {
    Column,   ///< `name`
    Literal,  ///< `value`, of `type`
    Call,     ///< `name(children...)`
    Cast,     ///< to `type`
    Field,    ///< The field `name` of a ROW
    Case,     ///< Pairs of condition and result, then the ELSE result
    Coalesce,
    And,
    Or,
    Not,
    IsNull,
  };

  Kind kind = Kind::Literal;
  std::string name;
  Value value;
  Type type;
  std::vector<Expression> children;
  ByName<Argument> parameters;       ///< For a function's constructor: `f(x, factor => 3)`.
  bool distinct = false;             ///< `sum(DISTINCT x)`
  std::vector<Expression> filter;    ///< None or one: `sum(x) FILTER (WHERE x > 0)`.
  std::vector<std::string> aliases;  ///< Names for the result columns: `AS total`, or `AS (word, length)`.

  Expression() = default;
  /// Parses SQL text, so that a query can be written with string literals.
  Expression(const char* text);         // NOLINT(google-explicit-constructor)
  Expression(const std::string& text);  // NOLINT(google-explicit-constructor)
  Expression(Kind of_kind, std::vector<Expression> operands, std::string with_name = {});

  static Expression column(std::string name);
  static Expression literal(Value value, Type type);
  static Expression call(std::string function, std::vector<Expression> arguments);
  static Expression cast(Expression operand, Type type);
};

Expression parse_expression(std::string_view text);
/// Several, with commas between them.
std::vector<Expression> parse_expressions(std::string_view text);

/// A form in which equal expressions read the same, without the aliases.
std::string to_string(const Expression& expression);

}  // namespace lanefold
