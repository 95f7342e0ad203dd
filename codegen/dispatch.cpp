#include "dispatch.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "cpp_text.hpp"

namespace lanefold::codegen {
namespace {

struct Required {
  std::string concept_name;
  std::string complaint;
};

struct KindInfo {
  std::string enumerator;
  std::string header;
  std::string lanes_header;  ///< Empty if nothing of this kind is compiled for each ISA.
  std::vector<Required> required;
};

const KindInfo& info_of(const FunctionEntry& function) {
  static const Required keeps_changes{
      "KeepsItsChanges", "takes a copy of its State, or of its Emitted, and would lose every change: write State&"};
  static const std::map<std::string, KindInfo> kinds{
      {"scalar",
       {"Scalar",
        "scalar_kernel",
        "scalar_lanes",
        {{"HasTypeForEach",
          "has one type for all the parameters of its eval, but these differ: declare each as lf::Lanes auto"},
         {"HasEval", "has no eval that takes and gives these types"}}}},
      {"table",
       {"Table", "table_kernel", "", {{"HasTableEval", "has no eval(auto& out, ...) that takes these types"}}}},
      {"aggregate",
       {"Aggregate",
        "aggregate_kernel",
        "term_lanes",
        {{"TermsGetNumbers",
          "has terms, which take at most 16 numbers, booleans, dates or times, none marked ? or ...: for these types, "
          "write State and accumulate"},
         {"TermsTakePacks",
          "has terms that do not take one pack for each argument: declare each parameter as lf::Lanes auto. Floats "
          "come as double and integers as std::int64_t"},
         {"TermsGiveTerms",
          "has terms that do not return a std::tuple of packs, lf::product(a, b) and lf::kOne, which stands for a "
          "plain 1"},
         {"TakesItsSums",
          "has no get_value that gives this type from its terms' sums: in order, a const lf::FloatSum& for each term "
          "with a float in it, and a const lf::IntegerSum& for each other"},
         {"HasRowsIn", "has neither terms(...) nor State and accumulate(State&, ...) for these types"},
         keeps_changes,
         {"HasValueOut", "has no get_value that takes its const State and gives this type"}}}},
      {"table_aggregate",
       {"TableAggregate",
        "aggregate_kernel",
        "",
        {{"HasAccumulate", "has no State and accumulate(State&, ...) for these types"},
         keeps_changes,
         {"HasRowsOut", "has neither emit_value(const State&, auto& out) nor emit_update_with_retract"}}}},
  };
  return kinds.at(function.kind);
}

std::string binding_of(const FunctionEntry& function, const OverloadEntry& overload) {
  const Signature& signature = overload.signature;
  std::string parameters;
  for (const Parameter& parameter : signature.parameters) {
    std::string type = cpp_type(parameter.type);
    if (parameter.takes_null) type = "lanefold::Nullable<" + type + ">";
    if (signature.variadic && &parameter == &signature.parameters.back()) type = "lanefold::Variadic<" + type + ">";
    parameters += (parameters.empty() ? "" : ", ") + type;
  }
  std::string text =
      "lanefold::Binding<::" + overload.struct_name + ", " + cpp_type(signature.result) + "(" + parameters + ")";
  for (const auto& [name, value] : function.parameters) text += ", " + value.type;
  return text + ">";
}

void write_checks(std::ostream& out, const Manifest& manifest, const FunctionEntry& function,
                  const OverloadEntry& overload, const std::string& binding) {
  const auto check = [&](const std::string& condition, const std::string& complaint) {
    const std::string message = manifest.path + ":" + std::to_string(function.line) + ": " + function.name +
                                to_string(overload.signature) + ": " + overload.struct_name + " " + complaint;
    out << "static_assert(" << condition << ",\n              " << cpp_string(message) << ");\n";
  };
  const auto has = [&](std::string_view concept_name) {
    return "lanefold::" + std::string(concept_name) + "<" + binding + ">";
  };
  check(binding + "::kConstructible", "cannot be constructed from the manifest's parameters");
  for (const Required& required : info_of(function).required) check(has(required.concept_name), required.complaint);
  // The manifest's list and the struct must agree both ways, so that a misspelt method cannot go unnoticed.
  for (const OptionalMethod& method : optional_methods(function.kind)) {
    const std::string name(method.name);
    if (std::ranges::count(function.methods, name) > 0) {
      check(has(method.concept_name), "has no " + name + std::string(method.shape) + ", which its methods list");
    } else {
      check("!" + has(method.concept_name), "has " + name + ": add it to its methods");
    }
  }
}

void write_includes(std::ostream& out, const Manifest& manifest, std::string KindInfo::* header, const char* always) {
  std::set<std::string> headers{always};
  for (const FunctionEntry& function : manifest.functions) headers.insert(info_of(function).*header);
  headers.erase("");
  out << "// Generated by lanefold-generate from " << cpp_string(manifest.path) << ". Do not edit.\n";
  for (const std::string& name : headers) out << "#include <lanefold/" << name << ".hpp>\n";
  out << "\n";
}

void write_user_includes(std::ostream& out, const Manifest& manifest) {
  for (const std::string& header : manifest.includes) out << "#include \"" << header << "\"\n";
}

void write_function_info(std::ostream& out, const FunctionEntry& function) {
  const std::string prefer = static_cast<char>(function.prefer[0] - 'a' + 'A') + function.prefer.substr(1);
  out << std::boolalpha << "  module.add_function({.name = " << cpp_string(function.name)
      << ", .kind = lanefold::FunctionKind::" << info_of(function).enumerator
      << ",\n      .summary = " << cpp_string(function.summary)
      << ",\n      .deterministic = " << function.deterministic << ", .over_window_only = " << function.over_window_only
      << ", .ignores_frame = " << function.ignores_frame << ",\n      .order_dependent = " << function.order_dependent
      << ", .exact_merge = " << function.exact_merge << ", .unifies = " << function.unifies
      << ",\n      .tolerance = " << function.tolerance << ", .preferred = lanefold::Backend::" << prefer
      << ", .parameters = {";
  for (const auto& [name, value] : function.parameters)
    out << "{" << cpp_string(name) << ", " << value.expression << "}, ";
  out << "}, .literals = {";
  for (const auto& literal : function.literals)
    out << (literal ? "lanefold::Value(" + literal->expression + "), " : "std::nullopt, ");
  out << "}});\n";
}

}  // namespace

std::string dispatch_source(const Manifest& manifest, bool plugin) {
  std::ostringstream out;
  write_includes(out, manifest, &KindInfo::header, "overload");
  write_user_includes(out, manifest);
  std::ostringstream listing;
  int number = 0;
  for (const FunctionEntry& function : manifest.functions) {
    listing << "\n[[gnu::cold]] static void add_function" << number << "(lanefold::Module& module) {\n";
    write_function_info(listing, function);
    for (const OverloadEntry& overload : function.overloads) {
      const std::string binding =
          "Overload" + std::to_string(number) + "_" + std::to_string(&overload - function.overloads.data());
      out << "\nusing " << binding << " = " << binding_of(function, overload) << ";\n";
      write_checks(out, manifest, function, overload, binding);
      listing << "  module.add_overload(" << cpp_string(to_string(overload.signature))
              << ", lanefold::" << function.kind << "_implementation<" << binding << ">());\n";
    }
    listing << "}\n";
    ++number;
  }
  const std::string& name = manifest.module;
  out << listing.str() << "\nLANEFOLD_DECLARE_ISA_ENTRIES(lanefold::IsaCode, " << name << ");\n\nlanefold::Module "
      << name << "_module() {\n  lanefold::Module module(LANEFOLD_ISA_ENTRIES(" << name << "));\n";
  for (int i = 0; i < number; ++i) out << "  add_function" << i << "(module);\n";
  out << "  return module;\n}\n";
  if (plugin) out << "\nLANEFOLD_DEFINE_PLUGIN(" << name << "_module)\n";
  return out.str();
}

std::string lanes_source(const Manifest& manifest) {
  std::ostringstream codes;
  bool has_code = false;
  for (const FunctionEntry& function : manifest.functions) {
    const bool per_isa = !info_of(function).lanes_header.empty();
    has_code = has_code || per_isa;
    for (const OverloadEntry& overload : function.overloads) {
      codes << "      lanefold::"
            << (per_isa ? function.kind + "_isa_code<" + binding_of(function, overload) + ">" : "no_isa_code")
            << "(),\n";
    }
  }
  std::ostringstream out;
  write_includes(out, manifest, &KindInfo::lanes_header, "isa_entry");
  if (has_code) write_user_includes(out, manifest);
  out << "\nextern \"C\" const lanefold::IsaCode* LANEFOLD_ISA_ENTRY(" << manifest.module << ", LANEFOLD_ISA)() {\n"
      << "  static constexpr lanefold::IsaCode kCodes[] = {\n"
      << codes.str() << "  };\n  lanefold::run_static_initializers();\n  return kCodes;\n}\n";
  return out.str();
}

}  // namespace lanefold::codegen
