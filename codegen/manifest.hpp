#pragma once

#include <optional>
#include <string>
#include <vector>

#include <lanefold/signature.hpp>

namespace lanefold::codegen {

/// A TOML value, as a C++ type and a C++ expression of that type.
struct Literal {
  std::string type;
  std::string expression;
};

struct OverloadEntry {
  Signature signature;
  std::string struct_name;  ///< With type names replaced by their C++ types.
};

struct FunctionEntry {
  std::string kind;  ///< The name of its TOML array.
  std::string name;
  std::string summary;
  unsigned line = 0;
  std::vector<OverloadEntry> overloads;
  std::vector<std::string> methods;
  std::vector<std::pair<std::string, Literal>> parameters;
  std::vector<std::optional<Literal>> literals;
  bool deterministic = true;
  bool over_window_only = false;
  bool ignores_frame = false;
  bool order_dependent = false;
  bool exact_merge = false;
  bool unifies = false;
  double tolerance = 0;
  std::string prefer = "highway";
};

/// A checked manifest. Every name in it is safe to write into C++ as it is.
struct Manifest {
  std::string path;
  std::string module;
  std::vector<std::string> includes;
  std::vector<FunctionEntry> functions;
};

/// Errors read "path:line: cause".
Manifest parse_manifest(const std::string& text, const std::string& path);

}  // namespace lanefold::codegen
