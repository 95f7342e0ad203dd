#include "expressions/binder.hpp"

#include <algorithm>

#include <lanefold/archive.hpp>
#include <lanefold/builtins/cast.hpp>
#include <lanefold/opaque.hpp>
#include <lanefold/tokens.hpp>

#include "catalog/implicit_casts.hpp"

namespace lanefold {
namespace {

using Kind = Expression::Kind;

void check_operand_count(const Expression& expression) {
  const std::size_t count = expression.children.size();
  const bool fits = expression.kind == Kind::Case ? count >= 3 && count % 2 == 1
                    : expression.kind == Kind::Coalesce || expression.kind == Kind::And || expression.kind == Kind::Or
                        ? count >= 1
                        : expression.kind == Kind::Call || count == 1;
  if (!fits) throw Error(quote(to_string(expression)) + " has the wrong number of operands");
}

/// Whether the operands after the first are evaluated only on some of the rows.
bool is_lazy(const Expression& expression) {
  return expression.kind == Kind::Case || expression.kind == Kind::Coalesce || expression.kind == Kind::And ||
         expression.kind == Kind::Or;
}

/// Differs for any two values or types.
std::string describe_literal(const Value& value, const Type& type) {
  Writer bytes;
  bytes.write(value);
  return to_string(type) + "=" + std::to_string(bytes.bytes().size()) + ":" + std::string(bytes.bytes());
}

std::string describe_call(const Resolution& call) {
  std::string text = "call " + std::to_string(reinterpret_cast<std::uintptr_t>(call.overload.get()));
  for (const Value& parameter : call.context.parameters) text += " " + describe_literal(parameter, {});
  return text;
}

/// A failure is left for a row to meet, since the expression may lie in a branch that no row takes.
NodePointer fold(NodePointer constant) {
  Value value;
  try {
    const Batch nothing{1};
    value = Value(constant->evaluate_row(Input{nothing}, 0));
  } catch (const Error&) {
    return constant;
  }
  constant->close();
  return make_literal(value, constant->type());
}

/// A typed loop if there is one for these types, or else the last overload, which takes anything.
std::shared_ptr<const Overload> cast_overload(const Catalog& catalog, const Type& from, const Type& to) {
  const auto& overloads = catalog.overloads("cast");
  const auto typed = std::ranges::find_if(overloads, [&](const auto& overload) {
    return overload->signature.parameter(0).type.id == from.id && overload->signature.result.id == to.id;
  });
  return typed != overloads.end() ? *typed : *std::ranges::find_if(overloads, [](const auto& overload) {
    return overload->signature.result.id == TypeId::Any;
  });
}

}  // namespace

NodePointer Binder::bind(const Expression& expression) { return finished(bind_node(expression, 1)); }

NodePointer Binder::bind_condition(const Expression& expression) {
  return finished(as_condition(bind_node(expression, 1)));
}

BoundCall Binder::bind_call(const Expression& expression, SharedNodes* shared) {
  if (expression.kind != Kind::Call) throw Error(quote(to_string(expression)) + " is not a function call");
  shared_ = shared;
  scope_ = 0;
  BoundCall bound;
  if (!expression.filter.empty()) {
    Bound condition = as_condition(bind_node(expression.filter[0], 1));
    scope_ = condition.identity;
    bound.filter = finished(std::move(condition));
  }
  bound.identities.push_back(*scope_);
  std::vector<Bound> arguments = bind_children(expression, 1);
  bound.call = resolve(expression, arguments);
  for (Bound& argument : arguments) {
    bound.identities.push_back(argument.identity);
    bound.arguments.push_back(finished(std::move(argument)));
  }
  shared_ = nullptr;
  return bound;
}

/// Gives `bound` its identity. What reads one string column alone may be evaluated on a dictionary, and is not shared.
template <class Make>
NodePointer Binder::shared_or_made(Bound& bound, const std::string& description, Make make) {
  if (shared_ == nullptr) return make();
  bound.identity = bound.deterministic ? shared_->identify(description) : shared_->unique_identity();
  if (!scope_ || !bound.deterministic || bound.columns.empty() || is_of_one_string(bound)) return make();
  NodePointer known = shared_->find(*scope_, bound.identity);
  return known ? std::move(known) : shared_->share(*scope_, bound.identity, make());
}

bool Binder::is_of_one_string(const Bound& bound) const {
  return bound.columns.size() == 1 && schema_.fields[*bound.columns.begin()].type.storage() == Storage::Text;
}

NodePointer Binder::finished(Bound bound) const {
  const bool suits = bound.deterministic && is_of_one_string(bound) && !bound.node->column();
  if (!suits || job_.backend == Backend::Row) return std::move(bound.node);
  return make_dictionary_shortcut(std::move(bound.node), *bound.columns.begin());
}

template <class Make>
Binder::Bound Binder::combine(std::vector<Bound> operands, bool deterministic, const std::string& what, Make make) {
  Bound result{nullptr, {}, deterministic};
  std::string description = what;
  for (const Bound& operand : operands) {
    result.columns.insert(operand.columns.begin(), operand.columns.end());
    result.deterministic = result.deterministic && operand.deterministic;
    if (shared_ != nullptr) description += " " + std::to_string(operand.identity);
  }
  // The dictionary shortcut goes around the largest expression that it suits.
  const bool suits_whole = result.deterministic && result.columns.size() == 1;
  std::vector<NodePointer> nodes;
  for (Bound& operand : operands) nodes.push_back(suits_whole ? std::move(operand.node) : finished(std::move(operand)));
  result.node = shared_or_made(result, description, [&] { return make(std::move(nodes)); });
  if (result.deterministic && result.columns.empty()) result.node = fold(std::move(result.node));
  return result;
}

std::vector<Binder::Bound> Binder::bind_children(const Expression& expression, int depth) {
  std::vector<Bound> children;
  const std::optional<std::size_t> scope = scope_;
  for (const Expression& child : expression.children) {
    if (!children.empty() && is_lazy(expression)) scope_.reset();
    const Type& type = children.emplace_back(bind_node(child, depth + 1)).node->type();
    if (expression.kind != Kind::Field) require_supported({child.name, type});
  }
  scope_ = scope;
  return children;
}

Binder::Bound Binder::bind_node(const Expression& expression, int depth) {
  // A comparison such as <= is parsed into two levels.
  if (depth > 2 * kMaxExpressionDepth)
    throw Error("an expression nests deeper than the limit of " + std::to_string(kMaxExpressionDepth));
  if (expression.kind == Kind::Literal) {
    const std::size_t identity =
        shared_ == nullptr ? 0 : shared_->identify(describe_literal(expression.value, expression.type));
    return {make_literal(expression.value, expression.type), {}, true, identity};
  }
  if (expression.kind != Kind::Column) return bind_operation(expression, bind_children(expression, depth));
  const std::size_t index = schema_.index_of(expression.name);
  columns_used_.insert(index);
  Bound column{nullptr, {index}};
  column.node = shared_or_made(column, "column " + std::to_string(index),
                               [&] { return make_column(index, schema_.fields[index].type); });
  return column;
}

Binder::Bound Binder::bind_operation(const Expression& expression, std::vector<Bound> operands) {
  check_operand_count(expression);
  if (expression.kind == Kind::Call) {
    const Resolution call = resolve(expression, operands);
    if (call.overload->info.kind != FunctionKind::Scalar) {
      throw Error(call.context.function + " is of the kind " + std::string(to_string(call.overload->info.kind)) +
                  ", but a scalar function is needed here");
    }
    if (expression.distinct || !expression.filter.empty())
      throw Error("DISTINCT and FILTER need an aggregate, and " + call.context.function + " is scalar");
    return combine(std::move(operands), call.overload->info.deterministic, describe_call(call),
                   [&](auto nodes) { return make_call(call, std::move(nodes)); });
  }
  if (expression.distinct || !expression.filter.empty() || !expression.parameters.empty()) {
    throw Error(quote(expression.name) + " takes no DISTINCT, FILTER or named parameter");
  }
  switch (expression.kind) {
    case Kind::Cast: return cast(std::move(operands[0]), expression.type);
    case Kind::Case:
    case Kind::Coalesce: return bind_choice(expression, std::move(operands));
    case Kind::IsNull:
      return combine(std::move(operands), true, "is null",
                     [](auto nodes) { return make_is_null(std::move(nodes[0])); });
    case Kind::Field: {
      const Type& row = operands[0].node->type();
      if (row.id != TypeId::Row) throw Error(to_string(row) + " has no field " + quote(expression.name));
      const std::size_t index = Schema{row.children}.index_of(expression.name);
      return combine(std::move(operands), true, "field " + std::to_string(index),
                     [&](auto nodes) { return make_field(std::move(nodes[0]), index); });
    }
    default: break;
  }
  const std::optional<std::size_t> scope = std::exchange(scope_, std::nullopt);
  for (Bound& operand : operands) operand = as_condition(std::move(operand));
  scope_ = scope;
  return combine(std::move(operands), true, "logic " + std::to_string(static_cast<int>(expression.kind)),
                 [&](auto nodes) {
                   return expression.kind == Kind::Not ? make_not(std::move(nodes[0]))
                                                       : make_connective(expression.kind == Kind::Or, std::move(nodes));
                 });
}

Binder::Bound Binder::bind_choice(const Expression& expression, std::vector<Bound> operands) {
  const bool is_case = expression.kind == Kind::Case;
  const auto is_condition = [&](std::size_t i) { return is_case && i % 2 == 0 && i + 1 < operands.size(); };
  Type type;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (!is_condition(i)) type = common_type(type, operands[i].node->type());
  }
  const std::optional<std::size_t> scope = std::exchange(scope_, std::nullopt);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    operands[i] = is_condition(i) ? as_condition(std::move(operands[i])) : cast(std::move(operands[i]), type);
  }
  scope_ = scope;
  return combine(std::move(operands), true, is_case ? "case" : "coalesce", is_case ? make_case : make_coalesce);
}

Resolution Binder::resolve(const Expression& expression, std::vector<Bound>& arguments) {
  if (ascii_lower(expression.name) == "cast") throw Error("a cast is written CAST(x AS type)");
  std::vector<Argument> known;
  for (const Bound& argument : arguments) known.push_back({argument.node->type(), argument.node->literal()});
  Resolution call = catalog_.resolve(expression.name, known, expression.parameters);
  call.context.job = &job_;
  all_deterministic_ = all_deterministic_ && call.overload->info.deterministic;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    Argument& argument = call.context.arguments[i];
    arguments[i] = cast(std::move(arguments[i]), argument.type);
    if (is_zoned(argument.type)) argument.literal = arguments[i].node->literal();  // The catalog knows no zone.
  }
  return call;
}

Binder::Bound Binder::cast(Bound operand, const Type& type) {
  const Type from = operand.node->type();
  if (from == type) return operand;
  if (type.is_open())
    throw Error("CAST needs a complete type, such as DECIMAL(10,2) or TIMESTAMP(3), not " + to_string(type));
  if (!builtins::can_cast(from, type)) throw Error("cannot cast " + to_string(from) + " to " + to_string(type));
  std::vector<Bound> operands;
  operands.push_back(std::move(operand));
  if (plain_type(from))
    return cast(combine(std::move(operands), true, "plain", [](auto nodes) { return make_plain(std::move(nodes[0])); }),
                type);
  const Resolution call{cast_overload(catalog_, from, type), {&job_, "cast", {{from, std::nullopt}}, type}};
  return combine(std::move(operands), true, "cast " + to_string(type),
                 [&](auto nodes) { return make_call(call, std::move(nodes)); });
}

Binder::Bound Binder::as_condition(Bound operand) {
  const Type& type = operand.node->type();
  if (type.id != TypeId::Boolean && type.id != TypeId::Null)
    throw Error("a condition must be BOOLEAN, but is " + to_string(type));
  return cast(std::move(operand), TypeId::Boolean);
}

std::vector<Field> aliased(const Expression& expression, std::vector<Field> fields) {
  if (expression.aliases.empty()) return fields;
  if (expression.aliases.size() != fields.size()) {
    throw Error(quote(to_string(expression)) + " gives " + std::to_string(fields.size()) + " columns, but has " +
                std::to_string(expression.aliases.size()) + " names");
  }
  for (std::size_t i = 0; i < fields.size(); ++i) fields[i].name = expression.aliases[i];
  return fields;
}

NodeList bind_columns(Binder& binder, const std::vector<Expression>& expressions, std::vector<Field>& fields) {
  std::vector<NodePointer> nodes;
  for (const Expression& expression : expressions) {
    const Node& node = *nodes.emplace_back(binder.bind(expression));
    const bool plain = expression.kind == Kind::Column;
    fields.push_back(aliased(
        expression, {{plain ? binder.schema().fields[*node.column()].name : to_string(expression), node.type()}})[0]);
  }
  return NodeList(std::move(nodes));
}

}  // namespace lanefold
