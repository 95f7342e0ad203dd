#include "cpp_text.hpp"

#include <algorithm>
#include <array>

namespace lanefold::codegen {

std::string cpp_type(const Type& type) {
  if (type.id == TypeId::Any) return "lanefold::Datum";
  if (type.children.empty()) {
    constexpr std::array kByStorage{"bool",         "std::int8_t",  "std::int16_t",
                                    "std::int32_t", "std::int64_t", "lanefold::Int128",
                                    "float",        "double",       "std::string_view"};
    return kByStorage.at(static_cast<std::size_t>(type.storage()));
  }
  std::string text;
  for (const Field& child : type.children) text += (text.empty() ? "" : ", ") + cpp_type(child.type);
  return (type.id == TypeId::Array ? "lanefold::ArrayView<" : "lanefold::RowView<") + text + ">";
}

std::string cpp_string(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool starts_trigraph = c == '?' && literal.back() == '?';
    if (byte < ' ' || byte > '~' || c == '"' || c == '\\' || starts_trigraph) {
      const auto digit = [&](int shift) { return static_cast<char>('0' + ((byte >> shift) & 7)); };
      literal += {'\\', digit(6), digit(3), digit(0)};
    } else {
      literal += c;
    }
  }
  return literal + "\"";
}

std::vector<OptionalMethod> optional_methods(std::string_view kind) {
  std::vector<OptionalMethod> methods{
      {"open", "HasOpen", "(const Context&)", {}},
      {"close", "HasClose", "()", {}},
      {"result_type", "HasResultType", "(std::span<const Argument>) that is static", {}},
      {"eval_ascii", "HasEvalAscii", " with the parameters of eval", {"scalar"}},
      {"eval_ascii", "HasTableEvalAscii", " with the parameters of eval", {"table"}},
      {"map_ascii", "HasMapAscii", "(char)", {"scalar"}},
      {"eval_block", "HasEvalBlock", "(const BlockCall&) that gives a bool", {"scalar"}},
      {"eval_block", "HasTableEvalBlock", "(Rows&, const BlockCall&) that gives a bool", {"table"}},
      {"eval_short", "HasEvalShort", " on lanes of std::int64_t, for DECIMALs alone", {"scalar"}},
      {"accumulate_block", "HasAccumulateBlock", "(const BlockStates<State>&)", {"aggregate", "table_aggregate"}},
      {"accumulate_early",
       "HasAccumulateEarly",
       " with the parameters of accumulate",
       {"aggregate", "table_aggregate"}},
      {"guess_value", "HasGuessValue", " with a NearSum for each term, for a DOUBLE result", {"aggregate"}},
      {"retract", "HasRetract", " with the parameters of accumulate", {"aggregate", "table_aggregate"}},
      {"merge", "HasMerge", "(State&, const State&)", {"aggregate", "table_aggregate"}},
      {"merge_sealed", "HasMergeSealed", "(State&, const State&)", {"aggregate", "table_aggregate"}},
      {"emit_update_with_retract", "HasEmitUpdateWithRetract", "(State&, Emitted&, auto& out)", {"table_aggregate"}},
  };
  std::erase_if(methods, [&](const OptionalMethod& method) {
    return !method.kinds.empty() && std::ranges::count(method.kinds, kind) == 0;
  });
  return methods;
}

}  // namespace lanefold::codegen
