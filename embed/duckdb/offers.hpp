/// The parameter lists that DuckDB is offered for a function.
///
/// DuckDB casts an argument to its parameter's type before an extension sees it, and will round to do so. A DECIMAL
/// stays whole only as an ANY. But DuckDB prefers an ANY to every cast, so beside an ANY each other type needs a list
/// of its own.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include <lanefold/numbers.hpp>
#include <lanefold/overload.hpp>

namespace lanefold::duckdb {

/// DuckDB cannot choose among overloads by scale, so one DECIMAL result must serve all.
inline constexpr int kWideScale = 18;
inline Type wide_decimal() { return Type::decimal(kMaxDecimalDigits, kWideScale); }

struct Offer {
  std::shared_ptr<const Overload> overload;  ///< That suggested it. Another may take the arguments better.
  std::vector<Type> parameters;              ///< As DuckDB knows them.
  std::vector<Argument> arguments;           ///< As lanefold sees them.
  std::vector<Type> for_constructor;         ///< They follow the others, since the C API has no named parameters.
};

/// No two have the same parameters. `nested` are the ROWs and ARRAYs that an ANY which is given back may be.
std::vector<Offer> offers_for(const std::vector<std::shared_ptr<const Overload>>& overloads,
                              std::span<const Type> nested);

template <class Test>
bool has_part(const Type& type, Test test) {
  return test(type) || std::ranges::any_of(type.children, [&](const Field& one) { return has_part(one.type, test); });
}

/// With `to` wherever `from` stood.
Type replaced(Type type, const Type& from, const Type& to);

}  // namespace lanefold::duckdb
