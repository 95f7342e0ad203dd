#pragma once

#include <optional>
#include <string>
#include <vector>

#include <lanefold/catalog.hpp>

namespace lanefold {

struct PropertyResult {
  std::string property;
  std::optional<std::string> counterexample;  ///< The smallest failing input found, and what went wrong on it.
};

struct CheckOptions {
  std::uint64_t seed = 1;
  int trials = 40;  ///< For each property.
};

/// Tests each property that applies to the overload, on generated and edge values. Of the job it uses the parameters,
/// files and resources.
std::vector<PropertyResult> check(const Overload& overload, const Job& job, const CheckOptions& options = {});

}  // namespace lanefold
