#include "duckdb/variant.hpp"

#include <algorithm>
#include <atomic>
#include <lanefold/tokens.hpp>
#include <thread>

#include "duckdb/source.hpp"

namespace lanefold::duckdb {
namespace {

Type whole_decimal() { return native(foreign(DUCKDB_TYPE_HUGEINT)); }

bool is_wide_integer(const Type& parameter) {
  return parameter.id == TypeId::Opaque && parameter != foreign(DUCKDB_TYPE_VARIANT) &&
         native(parameter) == whole_decimal();
}

bool has_wide_decimal(const Type& type) {
  return has_part(type, [](const Type& part) { return part == wide_decimal(); });
}

/// lanefold computes on a time with a zone as UTC, where DuckDB would bring one without to the session's zone.
void refuse_mixed_zones(const Resolution& call) {
  std::optional<bool> open_has_zone;
  for (std::size_t i = 0; i < call.context.arguments.size(); ++i) {
    const Type& declared = call.overload->signature.parameter(i).type;
    if (declared.id != TypeId::Timestamp) continue;
    const bool has_zone = !call.context.arguments[i].type.detail.empty();
    if (declared.is_open() && !open_has_zone) open_has_zone = has_zone;
    if (has_zone != (declared.is_open() ? open_has_zone == true : !declared.detail.empty()))
      throw Error(call.context.function + " is given a mix of TIMESTAMP and TIMESTAMPTZ. Cast one to the other.");
  }
}

Resolution resolve_in(const Catalog& catalog, const std::string& name, const std::vector<Argument>& arguments) {
  Resolution call = catalog.resolve(name, arguments);
  refuse_mixed_zones(call);
  return call;
}

std::optional<Resolution> try_resolve(const Catalog& catalog, const std::string& name,
                                      const std::vector<Argument>& arguments) {
  try {
    return resolve_in(catalog, name, arguments);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Where no overload has room for every value of a type, a narrower one serves the values that fit it.
std::optional<Resolution> resolve_offer(const Catalog& catalog, const std::string& name, const Offer& offer) {
  const std::optional<Resolution> call = try_resolve(catalog, name, offer.arguments);
  std::vector<Argument> narrowed = offer.arguments;
  bool narrows = false;
  for (std::size_t i = 0; i < narrowed.size(); ++i) {
    Type& type = narrowed[i].type;
    // DuckDB would cut a DOUBLE to a BIGNUM, unless an ANY beside it takes the DOUBLE first.
    if (!call && offer.parameters[i] == foreign(DUCKDB_TYPE_BIGNUM)) return std::nullopt;
    if (is_wide_integer(offer.parameters[i]) && (!call || call->context.arguments[i].type.id > TypeId::Decimal)) {
      narrows = narrows || !call || call->context.arguments[i].type.is_number();
      type = TypeId::BigInt;
    } else if (!call && type.id == TypeId::Timestamp && type.precision > 6) {
      narrows = true;
      type = Type::timestamp(6, type.detail);
    }
  }
  const std::optional<Resolution> narrow = narrows ? try_resolve(catalog, name, narrowed) : std::nullopt;
  return narrow ? narrow : call;
}

template <class Change>
std::vector<Argument> with_open_decimals(const Resolution& call, Change change) {
  std::vector<Argument> arguments = call.context.arguments;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (call.overload->signature.parameter(i).type == Type(TypeId::Decimal))
      arguments[i].type = change(arguments[i].type);
  }
  return arguments;
}

/// Flink's rules take places from a result to make room for whole digits that the real arguments seldom have.
bool loses_places(const Catalog& alone, const Resolution& call) {
  const auto shorter = try_resolve(alone, call.context.function, with_open_decimals(call, [](const Type& type) {
                                     return Type::decimal(std::min(type.precision, kWideScale), type.scale);
                                   }));
  return shorter && call.context.result.scale < std::min(shorter->context.result.scale, kWideScale);
}

/// A computed DECIMAL that has a fraction is computed on wide DECIMALs, so that it has as many places as they do.
void widen_decimals(Variant& variant, Resolution& call, bool builtin) {
  if (call.context.result.id != TypeId::Decimal || call.overload->implementation.result_type == nullptr) return;
  const bool has_wide =
      std::ranges::any_of(call.context.arguments, [](const Argument& one) { return one.type == wide_decimal(); });
  if (!has_wide && call.context.result.scale == 0 && !loses_places(*variant.alone, call)) return;
  const Resolution wide = variant.alone->resolve(
      call.context.function, with_open_decimals(call, [](const Type& /*type*/) { return wide_decimal(); }));
  if (loses_places(*variant.alone, wide)) {
    (builtin ? variant.keeps_wide_scale : variant.loses_places) = true;
    call.context.result = wide_decimal();
  } else {
    call = wide;
  }
}

/// A literal may narrow a result's type, as round's does, but one type must serve for every literal.
void forget_literals_that_narrow(const Catalog& alone, Resolution& call) {
  if (call.context.result.id != TypeId::Decimal) return;
  std::vector<Argument> arguments = call.context.arguments;
  for (Argument& argument : arguments) argument.literal.reset();
  const auto general = try_resolve(alone, call.context.function, arguments);
  if (general && general->context.result != call.context.result) call = *general;
}

std::vector<Argument> with_any_as_null(std::vector<Argument> arguments) {
  for (Argument& argument : arguments) argument.type = replaced(argument.type, TypeId::Any, {});
  return arguments;
}

}  // namespace

Type Variant::declared_result() const {
  // The two have one layout.
  return std::ranges::any_of(parameters, is_wide_integer)
             ? replaced(result, whole_decimal(), foreign(DUCKDB_TYPE_HUGEINT))
             : result;
}

std::vector<Type> Variant::declared_parameters() const {
  std::vector<Type> all = parameters;
  all.append_range(for_constructor);
  return all;
}

Value::List Variant::constructor_values_of(duckdb_data_chunk chunk) const {
  Value::List values;
  for (std::size_t i = 0; chunk != nullptr && i < for_constructor.size(); ++i) {
    duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, parameters.size() + i);
    values.push_back(constant_of(vector, for_constructor[i], duckdb_data_chunk_get_size(chunk)).value_or(Value()));
    if (values.back().is_null())
      throw Error(overload->info.name + "'s parameter " + overload->info.parameters[i].name +
                  " must be a constant that is not NULL");
  }
  return values;
}

bool Variant::is_settled() const {
  return std::ranges::none_of(parameters, &Type::is_open) &&
         std::ranges::none_of(arguments, [](const Argument& one) { return one.literal.has_value(); });
}

std::vector<Argument> Variant::arguments_of(duckdb_data_chunk chunk) const {
  if (chunk == nullptr) return with_any_as_null(arguments);
  std::vector<Argument> actual = arguments;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    auto& [type, literal] = actual[i];
    duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, i);
    if (type.is_open()) {
      type = Source(vector).type();
    } else if (parameters[i].id == TypeId::Any && type.children.empty() && !literal) {
      type = Source(vector).type();
      if (type.id == TypeId::Decimal) type.precision = kMaxDecimalDigits;
    }
    if (literal) literal = constant_of(vector, type, duckdb_data_chunk_get_size(chunk));
  }
  return actual;
}

Resolution Variant::resolve(std::vector<Argument> actual) const {
  const std::string& name = overload->info.name;
  if (loses_places) {
    throw Error(name + " would lose places here: DuckDB gives it its DECIMALs as " + to_string(wide_decimal()) +
                ". Declare their precision in its signature.");
  }
  std::optional<Resolution> call;
  for (std::size_t i = 0; i < actual.size() && !call; ++i) {
    if (parameters[i].id == TypeId::Any && actual[i].type.id != TypeId::Null) call = resolve_in(*catalog, name, actual);
  }
  for (std::size_t i = 0; call && i < actual.size(); ++i) {
    if (!actual[i].type.children.empty() && arguments[i].type == wide_decimal()) {
      throw Error(
          name +
          " can give back only a ROW or an ARRAY whose type DuckDB was told of. Load lanefold with nested_types=[" +
          quote(to_string(actual[i].type)) + "].");
    }
  }
  // The real types serve if they give the registered result. Otherwise the values must fit the registered arguments.
  if (call && sql::value_type(*call) == result && !has_wide_decimal(result)) return *call;
  const bool is_open = std::ranges::any_of(arguments, [](const Argument& one) { return one.type.is_open(); });
  if (!call || !is_open || call->overload == overload) {
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const bool fits = keeps_wide_scale && actual[i].type.id == TypeId::Decimal && actual[i].type.scale <= kWideScale;
      if (!arguments[i].type.is_open() && !fits) actual[i].type = arguments[i].type;
    }
    call = alone->resolve(name, actual);
    if (keeps_wide_scale) call->context.result = result;
  }
  if (sql::value_type(*call) != result) {
    throw Error(name + " would give " + to_string(sql::value_type(*call)) + " here, but DuckDB knows it to give " +
                to_string(result) + ". Declare its result type in its signature.");
  }
  return *call;
}

std::vector<Variant> variants_of(const std::shared_ptr<const Catalog>& catalog, const Catalog& builtins,
                                 const std::string& name, const Job& job, std::span<const Type> nested) {
  std::map<std::shared_ptr<const Overload>, std::shared_ptr<Catalog>> alone;
  for (const auto& overload : catalog->overloads(name)) {
    alone[overload] = std::make_shared<Catalog>(*catalog);
    alone[overload]->define(name, *overload);
  }
  const bool builtin_name = std::ranges::count(builtins.names(), name) > 0;
  std::vector<Variant> variants;
  for (Offer& offer : offers_for(catalog->overloads(name), nested)) {
    const std::vector<Argument> offered = std::exchange(offer.arguments, with_any_as_null(offer.arguments));
    const bool is_open = std::ranges::any_of(offered, [](const Argument& one) { return one.type.is_open(); });
    std::optional<Resolution> call = resolve_offer(is_open ? *alone[offer.overload] : *catalog, name, offer);
    if (!call) continue;
    const auto overload = is_open ? offer.overload : call->overload;
    Variant variant{
        catalog, alone[overload], overload, std::move(offer.parameters), {}, {}, job, std::move(offer.for_constructor)};
    if (variant.for_constructor.size() > overload->info.parameters.size()) continue;
    try {
      forget_literals_that_narrow(*variant.alone, *call);
      widen_decimals(variant, *call, builtin_name && std::ranges::count(builtins.overloads(name), overload) > 0);
      variant.result = sql::value_type(*call);
      to_duckdb(variant.result);
      for (const Type& parameter : variant.parameters) to_duckdb(parameter);
    } catch (const Error&) {
      continue;  // The function does not take wide DECIMALs, or DuckDB lacks one of its types.
    }
    for (std::size_t i = 0; i < offered.size(); ++i)
      variant.arguments.push_back(offered[i].type.is_open() ? offered[i] : call->context.arguments[i]);
    variants.push_back(std::move(variant));
  }
  return variants;
}

std::string key_of(const Value& value) {
  Writer writer;
  writer.write(value);
  return std::string(writer.bytes());
}

std::size_t thread_number() {
  static std::atomic<std::size_t> next;
  static const std::size_t count = 4 * std::max(1U, std::thread::hardware_concurrency());
  thread_local const std::size_t number = next++ % count;
  return number;
}

}  // namespace lanefold::duckdb
