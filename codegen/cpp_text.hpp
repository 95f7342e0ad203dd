#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <lanefold/type.hpp>

namespace lanefold::codegen {

/// The type in which a function receives values of `type`.
std::string cpp_type(const Type& type);

/// A string literal in which nothing of `text` can act as code.
std::string cpp_string(std::string_view text);

/// A method that a struct may have, the concept that finds it, and the kinds of function that it applies to.
struct OptionalMethod {
  std::string_view name;
  std::string_view concept_name;
  std::string_view shape;
  std::vector<std::string_view> kinds;
};

std::vector<OptionalMethod> optional_methods(std::string_view kind);

}  // namespace lanefold::codegen
