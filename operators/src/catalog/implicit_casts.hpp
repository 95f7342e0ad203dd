#pragma once

#include <optional>

#include <lanefold/type.hpp>

namespace lanefold {

struct ImplicitCast {
  Type type;  ///< What the argument becomes: the declared type, with its open parts settled.
  int distance = 0;
};

/// How a value of type `from` reaches a parameter declared as `to`, if it can.
std::optional<ImplicitCast> implicit_cast(const Type& from, const Type& to);

/// The type that the branches of a CASE or COALESCE are cast to.
Type common_type(const Type& a, const Type& b);

}  // namespace lanefold
