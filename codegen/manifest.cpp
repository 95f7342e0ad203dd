#include "manifest.hpp"

#include "toml.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <sstream>

#include <lanefold/error.hpp>
#include <lanefold/tokens.hpp>

#include "cpp_text.hpp"

namespace lanefold::codegen {
namespace {

constexpr std::string_view kNameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
constexpr std::size_t kMaxLiteralPosition = 64;

/// A fault at a line of the manifest.
struct Fault {
  unsigned line;
  std::string cause;
};

[[noreturn]] void refuse(const toml::node& where, std::string cause) {
  throw Fault{where.source().begin.line, std::move(cause)};
}

template <class Names>
std::string join(const Names& names) {
  std::string text;
  for (const auto& name : names) text += (text.empty() ? "" : ", ") + std::string(name);
  return text;
}

void allow_keys(const toml::table& table, std::initializer_list<std::string_view> allowed) {
  for (const auto& [key, value] : table) {
    if (std::ranges::count(allowed, key.str()) == 0)
      refuse(value, "unknown key " + quote(key.str()) + ". Known: " + join(allowed));
  }
}

template <class T>
T get(const toml::table& table, std::string_view key, const char* expected, std::optional<T> fallback = std::nullopt) {
  const toml::node* node = table.get(key);
  if (node == nullptr && !fallback) refuse(table, quote(key) + " is missing");
  if (node != nullptr && !node->value<T>()) refuse(*node, quote(key) + " must be " + expected);
  return node == nullptr ? *fallback : *node->value<T>();
}

/// The items of an optional array.
template <class T>
std::vector<const T*> items(const toml::table& table, std::string_view key, const char* expected) {
  std::vector<const T*> found;
  const toml::node* node = table.get(key);
  if (node == nullptr) return found;
  if (!node->is_array()) refuse(*node, quote(key) + " must be " + expected);
  for (const toml::node& item : *node->as_array()) {
    found.push_back(item.as<T>());
    if (found.back() == nullptr) refuse(item, quote(key) + " must be " + expected);
  }
  return found;
}

using Text = toml::value<std::string>;
std::vector<const Text*> texts(const toml::table& table, std::string_view key) {
  return items<Text>(table, key, "a list of strings");
}

const toml::table& subtable(const toml::table& table, std::string_view key) {
  static const toml::table empty;
  const toml::node* node = table.get(key);
  if (node != nullptr && !node->is_table()) refuse(*node, quote(key) + " must be a table");
  return node == nullptr ? empty : *node->as_table();
}

bool is_name(std::string_view text) {
  return !text.empty() && text[0] > '9' && text.find_first_not_of(kNameCharacters) == std::string_view::npos;
}

std::string get_name(const toml::table& table, std::string_view key) {
  auto name = get<std::string>(table, key, "a string");
  if (!is_name(name)) refuse(*table.get(key), quote(name) + " is not a name: use letters, digits and _");
  return name;
}

/// Rewrites each run of name characters in `text`.
template <class Replace>
std::string replace_words(std::string_view text, const Replace& replace) {
  std::string result;
  while (!text.empty()) {
    const std::size_t size = std::min(text.find_first_not_of(kNameCharacters), text.size());
    result += size == 0 ? std::string(1, text[0]) : replace(std::string(text.substr(0, size)));
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return result;
}

/// Accepts `a::B` and `a::B<X, Y>` alone, so that a manifest cannot smuggle in code.
void check_struct_name(const toml::node& where, const std::string& name) {
  std::string shape = replace_words(name, [](const std::string&) { return std::string("N"); });
  for (const std::string_view joined : {"N::N", "N, N", "N,N"}) {
    const std::size_t from = joined[1] == ',' ? shape.find('<') : 0;
    for (std::size_t at = 0; (at = shape.find(joined, from)) != std::string::npos;)
      shape.replace(at, joined.size(), "N");
  }
  if (shape != "N" && shape != "N<N>") refuse(where, quote(name) + " is not the name of a struct");
}

Literal to_literal(const toml::node& node) {
  if (const auto* flag = node.as_boolean()) return {"bool", **flag ? "true" : "false"};
  if (const auto* whole = node.as_integer())
    return {"std::int64_t", "static_cast<std::int64_t>(" + std::to_string(static_cast<std::uint64_t>(**whole)) + "U)"};
  if (const auto* text = node.as_string())
    return {"std::string", "std::string(" + cpp_string(**text) + ", " + std::to_string((**text).size()) + ")"};
  if (!node.is_floating_point() || !std::isfinite(**node.as_floating_point()))
    refuse(node, "expected a finite number, a string or a boolean");
  std::ostringstream exact;
  exact << std::hexfloat << **node.as_floating_point();
  return {"double", exact.str()};
}

/// The names under [types], each of which stands for each of its types in turn.
using TypeSets = std::map<std::string, std::vector<std::string>>;

std::vector<OverloadEntry> expand(const Text& signature, const std::string& struct_name, const TypeSets& sets) {
  std::vector<std::map<std::string, std::string>> choices(1);
  for (const auto& [name, types] : sets) {
    bool used = false;
    replace_words(*signature, [&, set = name](const std::string& word) { return used = used || word == set, word; });
    if (!used) continue;
    auto before = std::exchange(choices, {});
    if (before.size() * types.size() > 1000) refuse(signature, "one signature stands for more than 1000 overloads");
    for (auto& choice : before) {
      for (const std::string& type : types) choices.emplace_back(choice).emplace(name, type);
    }
  }
  const std::set<std::string> bare{"BOOLEAN", "TINYINT", "SMALLINT", "INT",   "BIGINT",
                                   "DECIMAL", "FLOAT",   "DOUBLE",   "STRING"};
  std::vector<OverloadEntry> overloads;
  for (const auto& choice : choices) {
    const auto to_sql = [&](const std::string& word) { return choice.contains(word) ? choice.at(word) : word; };
    const auto to_cpp = [&](const std::string& word) {
      return choice.contains(word) || bare.contains(word) ? cpp_type(parse_type(to_sql(word))) : word;
    };
    try {
      overloads.push_back({parse_signature(replace_words(*signature, to_sql)), replace_words(struct_name, to_cpp)});
    } catch (const Error& error) {
      refuse(signature, error.what());
    }
  }
  return overloads;
}

void read_methods(const toml::table& table, FunctionEntry& function) {
  std::vector<std::string_view> known;
  for (const OptionalMethod& method : optional_methods(function.kind)) known.push_back(method.name);
  for (const Text* method : texts(table, "methods")) {
    if (std::ranges::count(known, **method) == 0)
      refuse(*method, quote(**method) + " is not an optional method of this kind. Known: " + join(known));
    function.methods.push_back(**method);
  }
}

void read_values(const toml::table& table, FunctionEntry& function) {
  for (const toml::table* parameter : items<toml::table>(table, "parameters", "a list of { name, default }")) {
    allow_keys(*parameter, {"name", "default"});
    if (!parameter->contains("default")) refuse(*parameter, "'default' is missing");
    function.parameters.emplace_back(ascii_lower(get_name(*parameter, "name")), to_literal(*parameter->get("default")));
  }
  for (const auto& [key, value] : subtable(table, "literals")) {
    const std::size_t position = std::strtoul(std::string(key.str()).c_str(), nullptr, 10);
    if (position < 1 || position > kMaxLiteralPosition)
      refuse(value, "the keys of 'literals' are argument positions, from 1");
    function.literals.resize(std::max(function.literals.size(), position));
    function.literals[position - 1] = to_literal(value);
  }
}

FunctionEntry read_function(const toml::table& table, std::string_view kind, const std::string& scope,
                            const TypeSets& sets) {
  allow_keys(table,
             {"name", "summary", "struct", "signatures", "methods", "parameters", "literals", "deterministic",
              "over_window_only", "ignores_frame", "order_dependent", "exact_merge", "unifies", "tolerance", "prefer"});
  FunctionEntry function{std::string(kind), ascii_lower(get_name(table, "name")),
                         get<std::string>(table, "summary", "a string", ""), table.source().begin.line};
  const std::string struct_name = scope + get<std::string>(table, "struct", "a string");
  check_struct_name(*table.get("struct"), struct_name);
  for (const Text* signature : texts(table, "signatures")) {
    std::ranges::move(expand(*signature, struct_name, sets), std::back_inserter(function.overloads));
  }
  if (function.overloads.empty()) refuse(table, "'signatures' is missing or empty");
  read_methods(table, function);
  read_values(table, function);
  function.deterministic = get<bool>(table, "deterministic", "true or false", true);
  function.over_window_only = get<bool>(table, "over_window_only", "true or false", false);
  function.ignores_frame = get<bool>(table, "ignores_frame", "true or false", false);
  if (function.ignores_frame && !function.over_window_only)
    refuse(*table.get("ignores_frame"), "'ignores_frame' is for a function that is 'over_window_only'");
  function.order_dependent = get<bool>(table, "order_dependent", "true or false", false);
  function.exact_merge = get<bool>(table, "exact_merge", "true or false", false);
  if (function.exact_merge && function.order_dependent)
    refuse(*table.get("exact_merge"), "'exact_merge' is for a function that is not 'order_dependent'");
  function.unifies = get<bool>(table, "unifies", "true or false", false);
  function.tolerance = get<double>(table, "tolerance", "a number", 0.0);
  if (!(function.tolerance >= 0 && function.tolerance < 1))
    refuse(*table.get("tolerance"), "'tolerance' must be at least 0 and below 1");
  function.prefer = get<std::string>(table, "prefer", "a string", function.prefer);
  if (!std::set<std::string>{"loop", "xsimd", "highway"}.contains(function.prefer))
    refuse(*table.get("prefer"), "'prefer' must be loop, xsimd or highway");
  return function;
}

void check_distinct(const Manifest& manifest) {
  std::map<std::string, std::string> kinds;
  std::set<std::string> seen;
  for (const FunctionEntry& function : manifest.functions) {
    if (kinds.emplace(function.name, function.kind).first->second != function.kind) {
      throw Fault{function.line, quote(function.name) + " names functions of two kinds"};
    }
    for (const OverloadEntry& overload : function.overloads) {
      const std::string call = function.name + to_string(overload.signature);
      if (!seen.insert(call).second) throw Fault{function.line, quote(call) + " is listed twice"};
    }
  }
}

Manifest read_manifest(const toml::table& root, const std::string& path) {
  allow_keys(root, {"module", "namespace", "include", "types", "scalar", "table", "aggregate", "table_aggregate"});
  Manifest manifest{path, get_name(root, "module")};
  for (const Text* header : texts(root, "include")) {
    if ((**header).empty() ||
        (**header).find_first_not_of(std::string(kNameCharacters) + "./-+ ") != std::string::npos) {
      refuse(*header, quote(**header) + " is not a header's path: use letters, digits and _ . / - +");
    }
    manifest.includes.push_back(**header);
  }
  TypeSets sets;
  const toml::table& types = subtable(root, "types");
  for (const auto& [name, value] : types) {
    for (const Text* type : texts(types, name.str())) sets[std::string(name.str())].push_back(**type);
  }
  const auto scope = get<std::string>(root, "namespace", "a string", "");
  for (const std::string_view kind : {"scalar", "table", "aggregate", "table_aggregate"}) {
    for (const toml::table* table : items<toml::table>(root, kind, "written in double brackets")) {
      manifest.functions.push_back(read_function(*table, kind, scope.empty() ? "" : scope + "::", sets));
    }
  }
  if (manifest.functions.empty())
    refuse(root, "there is no [[scalar]], [[table]], [[aggregate]] or [[table_aggregate]]");
  check_distinct(manifest);
  return manifest;
}

}  // namespace

Manifest parse_manifest(const std::string& text, const std::string& path) {
  const auto located = [&](unsigned line, std::string_view cause) {
    return Error(path + ":" + std::to_string(std::max(line, 1U)) + ": " + std::string(cause));
  };
  try {
    return read_manifest(toml::parse(text), path);
  } catch (const toml::parse_error& error) {
    throw located(error.source().begin.line, error.description());
  } catch (const Fault& fault) {
    throw located(fault.line, fault.cause);
  }
}

}  // namespace lanefold::codegen
