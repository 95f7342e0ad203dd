#include <lanefold/expression.hpp>

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include <lanefold/tokens.hpp>

namespace lanefold {
namespace {

/// Saved state and the names of columns hold this spelling, so it is not CAST's.
std::string spelled(const Value& value, const Type& type) {
  if (const auto* items = std::get_if<Value::List>(&value.variant())) {
    const bool array = type.id == TypeId::Array;
    std::string text;
    for (std::size_t i = 0; i < items->size(); ++i)
      text += (i > 0 ? ", " : "") + spelled((*items)[i], type.children.at(array ? 0 : i).type);
    return array ? "[" + text + "]" : "(" + text + ")";
  }
  const auto* number = std::get_if<double>(&value.variant());
  if (number == nullptr || !std::isfinite(*number)) return to_string(value, type);
  std::array<char, 32> digits{};
  const auto write = [&](auto exact) { return std::to_chars(digits.data(), &digits.back(), exact).ptr; };
  const std::string text(digits.data(), type.id == TypeId::Float ? write(static_cast<float>(*number)) : write(*number));
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string literal_text(const Value& value, const Type& type) {
  std::string text = spelled(value, type);
  if (value.is_null() || type.id != TypeId::String) return text;
  for (std::size_t at = 0; (at = text.find('\'', at)) != std::string::npos; at += 2) text.insert(at, 1, '\'');
  return "'" + text + "'";
}

}  // namespace

Expression::Expression(const char* text) : Expression(parse_expression(text)) {}
Expression::Expression(const std::string& text) : Expression(parse_expression(text)) {}
Expression::Expression(Kind of_kind, std::vector<Expression> operands, std::string with_name)
    : kind(of_kind), name(std::move(with_name)), children(std::move(operands)) {}

Expression Expression::column(std::string name) { return {Kind::Column, {}, std::move(name)}; }

Expression Expression::literal(Value value, Type type) {
  Expression result;
  result.value = std::move(value);
  result.type = std::move(type);
  return result;
}

Expression Expression::call(std::string function, std::vector<Expression> arguments) {
  return {Kind::Call, std::move(arguments), std::move(function)};
}

Expression Expression::cast(Expression operand, Type type) {
  Expression result(Kind::Cast, {});
  result.children.push_back(std::move(operand));
  result.type = std::move(type);
  return result;
}

std::string to_string(const Expression& expression) {
  using enum Expression::Kind;
  if (expression.kind == Column) return expression.name;
  if (expression.kind == Literal) return literal_text(expression.value, expression.type);
  std::string inside = expression.distinct ? "DISTINCT " : "";
  const char* separator = "";
  for (const Expression& child : expression.children) inside += std::exchange(separator, ", ") + to_string(child);
  for (const auto& [name, parameter] : expression.parameters) {
    inside += std::exchange(separator, ", ") + name + " => " +
              literal_text(parameter.literal.value_or(Value()), parameter.type);
  }
  if (expression.kind == Cast) return "CAST(" + inside + " AS " + to_string(expression.type) + ")";
  if (expression.kind == Field) return inside + "." + expression.name;
  constexpr std::array kNames{"CASE", "COALESCE", "AND", "OR", "NOT", "IS_NULL"};
  const std::string name = expression.kind == Call
                               ? ascii_lower(expression.name)
                               : kNames.at(static_cast<std::size_t>(expression.kind) - static_cast<std::size_t>(Case));
  return name + "(" + inside + ")" +
         (expression.filter.empty() ? "" : " FILTER (WHERE " + to_string(expression.filter[0]) + ")");
}

}  // namespace lanefold
