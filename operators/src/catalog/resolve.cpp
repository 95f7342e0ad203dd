#include <algorithm>

#include <lanefold/builtins/cast.hpp>
#include <lanefold/catalog.hpp>
#include <lanefold/tokens.hpp>

#include "catalog/implicit_casts.hpp"

namespace lanefold {
namespace {

struct Candidate {
  std::shared_ptr<const Overload> overload;
  std::vector<Type> types;
  int distance = 0;
};

std::optional<Candidate> try_overload(const std::shared_ptr<const Overload>& overload,
                                      const std::vector<Argument>& arguments) {
  const Signature& signature = overload->signature;
  if (!signature.takes(arguments.size())) return std::nullopt;
  Candidate candidate{overload, {}, signature.variadic ? 1 : 0};  // A fixed list beats a variable one, all else equal.
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    auto cast = implicit_cast(arguments[i].type, signature.parameter(i).type);
    if (!cast) return std::nullopt;
    candidate.types.push_back(std::move(cast->type));
    candidate.distance += 2 * cast->distance;
  }
  return candidate;
}

std::string call_text(std::string_view name, const std::vector<Argument>& arguments) {
  std::string types;
  for (const Argument& argument : arguments) types += (types.empty() ? "" : ", ") + to_string(argument.type);
  return ascii_lower(name) + "(" + types + ")";
}

std::vector<Argument> unified(std::string_view name, const std::vector<Argument>& arguments) try {
  Type common;
  for (const Argument& argument : arguments) common = common_type(common, argument.type);
  return std::vector(arguments.size(), Argument{common});
} catch (const Error& error) {
  throw Error(ascii_lower(name) + ": " + error.what());
}

/// What the first open `id` in `declared` became in `actual`.
const Type* find_settled(TypeId id, const Type& declared, const Type& actual) {
  if (declared.id == id && declared.is_open()) return &actual;
  for (std::size_t i = 0; i < declared.children.size(); ++i) {
    if (const Type* found = find_settled(id, declared.children[i].type, actual.children[i].type)) return found;
  }
  return nullptr;
}

/// Each open part of a result takes after the first argument that was declared the same way.
Type settle(Type result, const Signature& signature, const std::vector<Argument>& arguments) {
  for (Field& child : result.children) child.type = settle(child.type, signature, arguments);
  if (!result.is_open()) return result;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (const Type* found = find_settled(result.id, signature.parameter(i).type, arguments[i].type)) return *found;
  }
  throw Error("nothing settles its " + to_string(result) + ": give it a precision, or give the struct a result_type");
}

/// Whether `actual` is `declared` with its open parts settled.
bool conforms(const Type& actual, const Type& declared) {
  if (actual.is_open()) return false;
  if (declared.id == TypeId::Any) return true;
  if (actual.id != declared.id) return false;
  if (declared.children.empty())
    return declared.is_open() || (actual.precision == declared.precision && actual.scale == declared.scale);
  return std::ranges::equal(actual.children, declared.children, conforms, &Field::type, &Field::type);
}

Type result_of(const Overload& overload, const std::vector<Argument>& arguments) {
  const Type& declared = overload.signature.result;
  if (overload.implementation.result_type == nullptr) return settle(declared, overload.signature, arguments);
  Type result = overload.implementation.result_type(arguments);
  if (!conforms(result, declared))
    throw Error("its result_type gives " + to_string(result) + ", which is no " + to_string(declared));
  return result;
}

Value::List constructor_values(const FunctionInfo& info, ByName<Argument> given) {
  Value::List values;
  std::string known;
  for (const ConstructorParameter& parameter : info.parameters) {
    known += (known.empty() ? "" : ", ") + parameter.name;
    const auto entry = given.extract(parameter.name);
    if (entry.empty()) {
      values.push_back(parameter.fallback);
      continue;
    }
    const auto& [type, literal] = entry.mapped();
    const Type wanted = type_of_literal(parameter.fallback);
    if (!literal || literal->is_null() || !implicit_cast(type, wanted)) {
      throw Error("its parameter " + parameter.name + " must be a " + to_string(wanted) + " literal");
    }
    values.push_back(builtins::cast_value(*literal, type, wanted));
  }
  if (!given.empty())
    throw Error("it has no parameter " + quote(given.begin()->first) + ". It has: " + (known.empty() ? "none" : known));
  return values;
}

}  // namespace

Resolution Catalog::resolve(std::string_view name, const std::vector<Argument>& arguments,
                            const ByName<Argument>& parameters) const {
  std::vector<Candidate> closest;
  std::string listed;
  const bool unifies = overloads(name)[0]->info.unifies;
  const std::vector<Argument> alike = unifies ? unified(name, arguments) : std::vector<Argument>();
  for (const auto& overload : overloads(name)) {
    auto candidate = try_overload(overload, unifies ? alike : arguments);
    if (!candidate || (!closest.empty() && candidate->distance > closest[0].distance)) continue;
    if (!closest.empty() && candidate->distance < closest[0].distance) closest.clear();
    closest.push_back(std::move(*candidate));
  }
  if (closest.empty()) {
    for (const auto& overload : overloads(name))
      listed += (listed.empty() ? "" : ", ") + parameter_list(overload->signature);
    throw Error(call_text(name, arguments) + " has no overload. Available: " + listed +
                ". Cast the arguments to one of these.");
  }
  if (closest.size() > 1) {
    for (const Candidate& tied : closest)
      listed += (listed.empty() ? "" : ", ") + parameter_list(tied.overload->signature);
    throw Error(call_text(name, arguments) + " is ambiguous between " + listed +
                ". Cast the arguments to one of these.");
  }

  Resolution call{closest[0].overload, {.function = closest[0].overload->info.name, .host = closest[0].overload->host}};
  try {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      Argument& argument = call.context.arguments.emplace_back(Argument{closest[0].types[i], std::nullopt});
      if (arguments[i].literal)
        argument.literal = builtins::cast_value(*arguments[i].literal, arguments[i].type, argument.type);
    }
    call.context.result = result_of(*call.overload, call.context.arguments);
    call.context.parameters = constructor_values(call.overload->info, parameters);
  } catch (...) {
    throw Error(call_text(name, arguments) + ": " + current_error_message());
  }
  return call;
}

}  // namespace lanefold
