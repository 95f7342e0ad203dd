#include "expressions/node.hpp"

namespace lanefold {

void fail_in(const std::string& function, const std::string& where, const std::string& cause) {
  throw Error(function + " failed at " + where + ": " + cause);
}

void close_function(Kernel& kernel, const std::string& function) {
  try {
    kernel.close();
  } catch (...) {
    throw Error(function + " failed to close: " + current_error_message());
  }
}

std::string explain_call(const Resolution& call, const Kernel& kernel) {
  std::string text =
      "  " + call.context.function + parameter_list(call.overload->signature) + " -> " + to_string(call.context.result);
  const char* const reason = call.overload->implementation.off_lanes;
  return text.append(" on ")
      .append(to_string(kernel.backend()))
      .append(", ")
      .append(to_string(kernel.isa()))
      .append(reason == nullptr ? "" : std::string("; off lanes: ") + reason)
      .append("\n");
}

void Node::close() {
  for (const NodePointer& node : children_) node->close();
}

void Node::explain(std::string& text) const {
  for (const NodePointer& node : children_) node->explain(text);
}

const std::uint64_t* rows_where(const Block& condition, bool wanted, const std::uint64_t* active, std::size_t rows,
                                RowBits& out) {
  RowBits values{};
  pack_bits(condition.values, rows, values.data());
  for (std::size_t word = 0; word < words_for(rows); ++word) {
    out[word] =
        (wanted ? values[word] : ~values[word]) & word_of(condition.validity, word, rows) & word_of(active, word, rows);
  }
  return out.data();
}

}  // namespace lanefold
