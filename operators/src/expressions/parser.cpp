#include <algorithm>
#include <array>
#include <utility>

#include <lanefold/builtins/cast.hpp>
#include <lanefold/expression.hpp>
#include <lanefold/tokens.hpp>

namespace lanefold {
namespace {

using Kind = Expression::Kind;

enum Precedence : std::uint8_t { kOr, kAnd, kNot, kCompare, kConcat, kAdd, kMultiply, kSign };

struct Infix {
  std::string_view token;
  Precedence precedence;
  const char* function;
  bool swapped = false;
  bool negated = false;
};

// Values are totally ordered, so two functions give all six comparisons.
constexpr std::array<Infix, 15> kInfixes{{
    {"OR", kOr, ""},
    {"AND", kAnd, ""},
    {"=", kCompare, "equals"},
    {"<>", kCompare, "equals", false, true},
    {"!=", kCompare, "equals", false, true},
    {"<", kCompare, "less_than"},
    {">", kCompare, "less_than", true},
    {"<=", kCompare, "less_than", true, true},
    {">=", kCompare, "less_than", false, true},
    {"||", kConcat, "concat"},
    {"+", kAdd, "plus"},
    {"-", kAdd, "minus"},
    {"*", kMultiply, "times"},
    {"/", kMultiply, "divide"},
    {"%", kMultiply, "mod"},
}};

Expression wrap(Kind kind, Expression operand, std::string name = {}) {
  Expression result(kind, {}, std::move(name));
  result.children.push_back(std::move(operand));
  return result;
}

/// As in SQL: 1 is an INT, 1.5 is a DECIMAL and 1e3 is a DOUBLE.
Expression number_literal(const std::string& text) {
  const std::size_t point = text.find('.');
  const auto scale = point == std::string::npos ? 0 : static_cast<int>(text.size() - point - 1);
  const std::size_t first = std::min({text.find_first_not_of("-0"), point, text.size()});
  const int digits = std::max(static_cast<int>(std::min(point, text.size()) - first) + scale, 1);
  if (text.find_first_of("eE") != std::string::npos || digits > kMaxDecimalDigits) {
    return Expression::literal(builtins::cast_value(text, TypeId::String, TypeId::Double), TypeId::Double);
  }
  const Int128 unscaled = parse_decimal(text, scale);
  const auto whole = static_cast<std::int64_t>(unscaled);
  if (point != std::string::npos || whole != unscaled)
    return Expression::literal(unscaled, Type::decimal(digits, scale));
  return Expression::literal(whole, static_cast<std::int32_t>(whole) == whole ? TypeId::Int : TypeId::BigInt);
}

class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(text) {}

  Expression whole() {
    Expression result = expression();
    if (tokens_.accept("AS")) {
      const bool several = tokens_.accept("(");
      do {
        result.aliases.push_back(tokens_.take_name());
      } while (several && tokens_.accept(","));
      if (several) tokens_.expect(")");
    }
    tokens_.expect_end();
    return result;
  }

 private:
  /// Counts brackets and operators in a chain alike, since both deepen the tree.
  void descend() {
    if (++depth_ > kMaxExpressionDepth)
      throw Error("an expression nests deeper than the limit of " + std::to_string(kMaxExpressionDepth));
  }

  Expression expression(int lowest = kOr) {
    const int outer = depth_;
    descend();
    Expression left = prefixed();
    for (;; descend()) {
      const auto* infix =
          std::ranges::find_if(kInfixes, [&](const Infix& i) { return i.precedence >= lowest && tokens_.at(i.token); });
      if (infix != kInfixes.end()) {
        left = binary(*infix, std::move(left));
      } else if (tokens_.accept(".")) {
        left = wrap(Kind::Field, std::move(left), tokens_.take_name());
      } else if (lowest <= kCompare && tokens_.accept("IS")) {
        const bool negated = tokens_.accept("NOT");
        tokens_.expect("NULL");
        left = wrap(Kind::IsNull, std::move(left));
        if (negated) left = wrap(Kind::Not, std::move(left));
      } else {
        depth_ = outer;
        return left;
      }
    }
  }

  Expression binary(const Infix& infix, Expression left) {
    tokens_.take();
    const Kind kind = infix.precedence == kOr ? Kind::Or : infix.precedence == kAnd ? Kind::And : Kind::Call;
    Expression result = wrap(kind, std::move(left), infix.function);
    result.children.push_back(expression(infix.precedence + 1));
    if (infix.swapped) std::swap(result.children[0], result.children[1]);
    return infix.negated ? wrap(Kind::Not, std::move(result)) : std::move(result);
  }

  Expression prefixed() {
    if (tokens_.accept("NOT")) return wrap(Kind::Not, expression(kNot));
    if (tokens_.accept("-")) {
      if (tokens_.kind() == Tokens::Kind::Number) return number_literal("-" + tokens_.take());
      return wrap(Kind::Call, expression(kSign), "negate");
    }
    if (tokens_.accept("(")) return closed(expression());
    if (tokens_.kind() == Tokens::Kind::Number) return number_literal(tokens_.take());
    if (tokens_.kind() == Tokens::Kind::Text) return Expression::literal(tokens_.take(), TypeId::String);
    if (tokens_.accept("NULL")) return {};
    if (tokens_.at("TRUE") || tokens_.at("FALSE"))
      return Expression::literal(ascii_lower(tokens_.take()) == "true", TypeId::Boolean);
    if (tokens_.accept("CASE")) return branches();
    if (tokens_.kind() != Tokens::Kind::Word && tokens_.kind() != Tokens::Kind::QuotedName)
      tokens_.refuse("an expression");
    return named();
  }

  Expression closed(Expression inside) {
    tokens_.expect(")");
    return inside;
  }

  Expression named() {
    std::string name = tokens_.take();
    const std::string lower = ascii_lower(name);
    if (tokens_.kind() == Tokens::Kind::Text && (lower == "date" || lower == "timestamp")) {
      const Type type = lower == "date" ? Type(TypeId::Date) : Type::timestamp(6);
      return Expression::literal(builtins::cast_value(tokens_.take(), TypeId::String, type), type);
    }
    if (!tokens_.accept("(")) return Expression::column(std::move(name));
    if (lower == "cast") {
      Expression operand = expression();
      tokens_.expect("AS");
      return closed(Expression::cast(std::move(operand), parse_type(tokens_)));
    }
    Expression call(lower == "coalesce" ? Kind::Coalesce : Kind::Call, {}, std::move(name));
    call.distinct = tokens_.accept("DISTINCT");
    if (!(lower == "count" && tokens_.accept("*")) && !tokens_.at(")")) {
      do {
        argument(call);
      } while (tokens_.accept(","));
    }
    tokens_.expect(")");
    if (tokens_.accept("FILTER")) {
      tokens_.expect("(");
      tokens_.expect("WHERE");
      call.filter.push_back(closed(expression()));
    }
    return call;
  }

  void argument(Expression& call) {
    Expression first = expression();
    if (first.kind != Kind::Column || !tokens_.accept("=>")) return call.children.push_back(std::move(first));
    const Expression value = expression();
    if (value.kind != Kind::Literal) throw Error("the parameter " + quote(first.name) + " must be a literal");
    if (!call.parameters.emplace(ascii_lower(first.name), Argument{value.type, value.value}).second) {
      throw Error("the parameter " + quote(first.name) + " is given twice");
    }
  }

  Expression branches() {
    Expression result(Kind::Case, {});
    tokens_.expect("WHEN");
    do {
      result.children.push_back(expression());
      tokens_.expect("THEN");
      result.children.push_back(expression());
    } while (tokens_.accept("WHEN"));
    result.children.push_back(tokens_.accept("ELSE") ? expression() : Expression());
    tokens_.expect("END");
    return result;
  }

  Tokens tokens_;
  int depth_ = 0;
};

}  // namespace

Expression parse_expression(std::string_view text) { return Parser(text).whole(); }

}  // namespace lanefold
