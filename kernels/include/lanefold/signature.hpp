#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <lanefold/type.hpp>

namespace lanefold {

struct Parameter {
  Type type;
  bool takes_null = false;  ///< Written `INT?`. Otherwise a NULL gives NULL, or skips the row in an aggregate.
};

/// One overload's SQL types, written as `(STRING, INT?, DOUBLE...) -> BIGINT`.
struct Signature {
  std::vector<Parameter> parameters;
  bool variadic = false;  ///< The last parameter repeats, zero or more times.
  Type result;

  bool takes(std::size_t count) const { return variadic ? count + 1 >= parameters.size() : count == parameters.size(); }
  const Parameter& parameter(std::size_t argument) const {
    return parameters[std::min(argument, parameters.size() - 1)];
  }
};

Signature parse_signature(std::string_view text);
std::string to_string(const Signature& signature);
/// The part before the arrow.
std::string parameter_list(const Signature& signature);

}  // namespace lanefold
