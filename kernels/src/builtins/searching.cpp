#include <lanefold/builtins/searching.hpp>

namespace lanefold::builtins {

std::string_view Replace::replaced(std::string_view text, std::string_view part, std::string_view replacement,
                                   const auto& find) {
  std::size_t found = find(text, part);
  if (found == std::string_view::npos) return text;
  buffer_.clear();
  while (found != std::string_view::npos) {
    buffer_.add(text.substr(0, found));
    buffer_.add(replacement);
    text.remove_prefix(found + part.size());
    if (text.empty()) break;
    found = part.empty() ? first_code_point(text).size() : find(text, part);
  }
  buffer_.add(text);
  return buffer_.text();
}

std::string_view Replace::eval(std::string_view text, std::string_view part, std::string_view replacement) {
  return replaced(text, part, replacement, find_text);
}

bool Replace::eval_block(const BlockCall& call) {
  return finder_.start(call, 0, 1) && call.write<std::string_view>([&](std::size_t row) {
    const auto argument = [&](std::size_t index) { return call.get<std::string_view>(index, row); };
    return replaced(argument(0), argument(1), argument(2), finder_);
  });
}

bool Position::eval_block(const BlockCall& call) {
  if (call.arguments.size() > 2 || !all_ascii(call.arguments.last(1), call.rows) || !finder_.start(call, 1, 0))
    return false;
  return call.write<std::int32_t>([&, part = call.get<std::string_view>(0, 0)](std::size_t row) {
    return static_cast<std::int32_t>(finder_(call.get<std::string_view>(1, row), part) + 1);
  });
}

bool SplitIndex::eval_block(const BlockCall& call) {
  return finder_.start(call, 0, 1) && call.write<std::string_view>([&](std::size_t row) {
    return piece(call.get<std::string_view>(0, row), call.get<std::string_view>(1, row), call.get<std::int32_t>(2, row),
                 finder_);
  });
}

}  // namespace lanefold::builtins
