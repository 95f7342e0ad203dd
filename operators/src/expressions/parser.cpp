#include <algorithm>
#include <array>
#include <optional>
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

Expression text_literal(std::string text) { return Expression::literal(std::move(text), TypeId::String); }

/// Moves its operands, where a braced list would copy them.
template <class... Operands>
Expression call_of(std::string function, Operands... operands) {
  Expression call = Expression::call(std::move(function), {});
  (call.children.push_back(std::move(operands)), ...);
  return call;
}

std::size_t size_of(const Expression& expression) {
  std::size_t size = 1 + expression.name.size() / 64;
  if (const auto* const text = std::get_if<std::string>(&expression.value.variant())) size += text->size() / 64;
  for (const auto* parts : {&expression.children, &expression.filter}) {
    for (const Expression& part : *parts) size += size_of(part);
  }
  return size;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(text) {}

  std::vector<Expression> whole(bool several) {
    std::vector<Expression> all;
    do {
      all.push_back(aliased());
    } while (several && tokens_.accept(","));
    tokens_.expect_end();
    return all;
  }

 private:
  /// Counts brackets and operators in a chain alike, since both deepen the tree.
  void descend() {
    if (++depth_ > kMaxExpressionDepth)
      throw Error("an expression nests deeper than the limit of " + std::to_string(kMaxExpressionDepth));
  }

  Expression aliased() {
    Expression result = expression();
    if (tokens_.accept("AS")) {
      const bool several = tokens_.accept("(");
      do {
        result.aliases.push_back(tokens_.take_name());
      } while (several && tokens_.accept(","));
      if (several) tokens_.expect(")");
    }
    return result;
  }

  /// The tokens from the one after the next.
  Tokens after_next() const {
    Tokens later = tokens_;
    later.take();
    return later;
  }

  Expression expression(int lowest = kOr) {
    const int outer = depth_;
    descend();
    Expression result = continued(prefixed(), lowest);
    depth_ = outer;
    return result;
  }

  Expression continued(Expression left, int lowest) {
    for (;; descend()) {
      const auto* infix =
          std::ranges::find_if(kInfixes, [&](const Infix& i) { return i.precedence >= lowest && tokens_.at(i.token); });
      if (infix != kInfixes.end()) {
        left = binary(*infix, std::move(left));
      } else if (tokens_.accept(".")) {
        left = wrap(Kind::Field, std::move(left), tokens_.take_name());
      } else if (tokens_.accept("[")) {
        left = call_of("at", std::move(left), expression());
        tokens_.expect("]");
      } else if (lowest <= kCompare && at_predicate()) {
        const bool is_null = tokens_.accept("IS");
        const bool negated = tokens_.accept("NOT");
        if (is_null) tokens_.expect("NULL");
        left = is_null ? wrap(Kind::IsNull, std::move(left)) : predicate(std::move(left));
        if (negated) left = wrap(Kind::Not, std::move(left));
      } else {
        return left;
      }
    }
  }

  Expression binary(const Infix& infix, Expression left) {
    tokens_.take();
    if (infix.precedence == kAdd && at_interval()) return moved(std::move(left), interval(), infix.token == "-");
    const Kind kind = infix.precedence == kOr ? Kind::Or : infix.precedence == kAnd ? Kind::And : Kind::Call;
    Expression result = wrap(kind, std::move(left), infix.function);
    result.children.push_back(expression(infix.precedence + 1));
    if (infix.swapped) std::swap(result.children[0], result.children[1]);
    return infix.negated ? wrap(Kind::Not, std::move(result)) : std::move(result);
  }

  bool at_predicate() const {
    return std::ranges::any_of(std::array{"IS", "NOT", "IN", "BETWEEN", "LIKE"},
                               [&](const char* word) { return tokens_.at(word); });
  }

  Expression predicate(Expression value) {
    if (tokens_.accept("IN")) {
      tokens_.expect("(");
      return closed(with_list(call_of("in", std::move(value))));
    }
    if (tokens_.accept("LIKE")) {
      Expression like = call_of("like", std::move(value), expression(kConcat));
      if (tokens_.accept("ESCAPE")) like.children.push_back(expression(kConcat));
      return like;
    }
    if (!tokens_.accept("BETWEEN")) tokens_.refuse("IN, BETWEEN or LIKE");
    // The value stands twice, so each BETWEEN around another would double the whole.
    constexpr std::size_t kMostRepeated = 100'000;
    if ((repeated_ += size_of(value)) > kMostRepeated)
      throw Error("the values of BETWEEN pass the limit of " + std::to_string(kMostRepeated) + " parts");
    Expression both = wrap(Kind::And, wrap(Kind::Not, call_of("less_than", value, expression(kConcat))));
    tokens_.expect("AND");
    both.children.push_back(wrap(Kind::Not, call_of("less_than", expression(kConcat), std::move(value))));
    return both;
  }

  Expression with_list(Expression call) {
    do {
      call.children.push_back(expression());
    } while (tokens_.accept(","));
    return call;
  }

  bool at_interval() const {
    return tokens_.at("INTERVAL") &&
           (after_next().kind() == Tokens::Kind::Text || after_next().kind() == Tokens::Kind::Number);
  }
  Expression unit() {
    std::string name = ascii_lower(tokens_.take_name());
    if (name.ends_with('s')) name.pop_back();
    return text_literal(std::move(name));
  }
  /// A call that still lacks its time.
  Expression interval() {
    tokens_.take();
    const Value count = builtins::cast_value(tokens_.take(), TypeId::String, TypeId::BigInt);
    return call_of("timestamp_add", unit(), Expression::literal(count, TypeId::BigInt));
  }
  static Expression moved(Expression time, Expression interval, bool back) {
    if (back) interval.children[1] = call_of("negate", std::move(interval.children[1]));
    interval.children.push_back(std::move(time));
    return interval;
  }

  Expression prefixed() {
    if (tokens_.accept("NOT")) return wrap(Kind::Not, expression(kNot));
    if (tokens_.accept("-")) {
      if (tokens_.kind() == Tokens::Kind::Number) return number_literal("-" + tokens_.take());
      return wrap(Kind::Call, expression(kSign), "negate");
    }
    if (tokens_.accept("(")) return closed(expression());
    if (tokens_.kind() == Tokens::Kind::Number) return number_literal(tokens_.take());
    if (tokens_.kind() == Tokens::Kind::Text) return text_literal(tokens_.take());
    if (at_interval()) {
      Expression length = interval();
      if (!tokens_.accept("+")) throw Error("an INTERVAL can only be added to a time, or taken from one");
      return moved(expression(kMultiply), std::move(length), false);
    }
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
    if (lower == "array" && tokens_.accept("[")) {
      Expression array = with_list(call_of("array"));
      tokens_.expect("]");
      return array;
    }
    if (!tokens_.accept("(")) return Expression::column(std::move(name));
    if (lower == "cast") {
      Expression operand = expression();
      tokens_.expect("AS");
      return closed(Expression::cast(std::move(operand), parse_type(tokens_)));
    }
    if (std::optional<Expression> call = opened_by_keyword(lower)) return closed(std::move(*call));
    Expression call(lower == "coalesce" ? Kind::Coalesce : Kind::Call, {}, std::move(name));
    call.distinct = tokens_.accept("DISTINCT");
    if (!(lower == "count" && tokens_.accept("*")) && !tokens_.at(")")) {
      // IN would otherwise be taken for the predicate.
      Expression first = expression(lower == "position" ? kConcat : kOr);
      if (lower == "position" && !tokens_.at("IN")) first = continued(std::move(first), kOr);
      argument(call, std::move(first));
      if (!call.children.empty()) follow_keyword(lower, call);
      while (tokens_.accept(",")) argument(call, expression());
    }
    tokens_.expect(")");
    if (tokens_.accept("FILTER")) {
      tokens_.expect("(");
      tokens_.expect("WHERE");
      call.filter.push_back(closed(expression()));
    }
    return call;
  }

  /// SQL's calls that start with a word of their own.
  std::optional<Expression> opened_by_keyword(const std::string& function) {
    if (tokens_.kind() != Tokens::Kind::Word) return std::nullopt;
    const Tokens later = after_next();
    if (function == "extract" && later.at("FROM")) {
      Expression part = unit();
      tokens_.take();
      return call_of(function, std::move(part), expression());
    }
    if ((function == "timestampadd" || function == "timestampdiff") && later.at(",")) {
      Expression call = call_of("timestamp_" + function.substr(9), unit());
      tokens_.take();
      return with_list(std::move(call));
    }
    const char* const trim = tokens_.at("BOTH")       ? "trim"
                             : tokens_.at("LEADING")  ? "ltrim"
                             : tokens_.at("TRAILING") ? "rtrim"
                                                      : nullptr;
    if (function != "trim" || trim == nullptr || later.kind() == Tokens::Kind::Symbol) return std::nullopt;
    tokens_.take();
    Expression characters = tokens_.at("FROM") ? text_literal(" ") : expression();
    tokens_.expect("FROM");
    return call_of(trim, expression(), std::move(characters));
  }

  /// SQL's calls that have a word of their own after the first argument.
  void follow_keyword(const std::string& function, Expression& call) {
    std::vector<Expression>& arguments = call.children;
    if (function == "try_cast" && tokens_.accept("AS")) {
      arguments.push_back(text_literal(to_string(parse_type(tokens_))));
    } else if ((function == "floor" || function == "ceil") && tokens_.accept("TO")) {
      arguments.push_back(unit());
    } else if (function == "trim" && tokens_.accept("FROM")) {
      arguments.insert(arguments.begin(), expression());
    } else if ((function == "position" && tokens_.accept("IN")) ||
               (function == "substring" && tokens_.accept("FROM"))) {
      arguments.push_back(expression());
      if (tokens_.accept(function == "position" ? "FROM" : "FOR")) arguments.push_back(expression());
    }
  }

  void argument(Expression& call, Expression first) {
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
  std::size_t repeated_ = 0;
};

}  // namespace

Expression parse_expression(std::string_view text) { return std::move(Parser(text).whole(false)[0]); }
std::vector<Expression> parse_expressions(std::string_view text) { return Parser(text).whole(true); }

}  // namespace lanefold
