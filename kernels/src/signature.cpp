#include <lanefold/signature.hpp>

#include <lanefold/tokens.hpp>

namespace lanefold {

Signature parse_signature(std::string_view text) {
  Tokens tokens(text);
  Signature signature;
  tokens.expect("(");
  if (!tokens.at(")")) {
    do {
      signature.parameters.push_back({parse_type(tokens), tokens.accept("?")});
      signature.variadic = tokens.accept("...");
    } while (!signature.variadic && tokens.accept(","));
  }
  tokens.expect(")");
  tokens.expect("->");
  signature.result = parse_type(tokens);
  tokens.expect_end();
  return signature;
}

std::string parameter_list(const Signature& signature) {
  std::string text = "(";
  for (const Parameter& parameter : signature.parameters) {
    if (text.size() > 1) text += ", ";
    text += to_string(parameter.type) + (parameter.takes_null ? "?" : "");
  }
  return text + (signature.variadic ? "...)" : ")");
}

std::string to_string(const Signature& signature) {
  return parameter_list(signature) + " -> " + to_string(signature.result);
}

}  // namespace lanefold
