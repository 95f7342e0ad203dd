#pragma once

#include <memory>
#include <variant>

#include <lanefold/builtins/compiled.hpp>

namespace lanefold::builtins {

/// (document, path). Gives NULL for what is missing, is not a scalar, or is not JSON. A number is given as written.
class JsonValue {
 public:
  void open(const Context& context);
  std::optional<std::string_view> eval(std::string_view document, std::string_view path);

 private:
  /// Such as $.items[0]['unit price'].
  struct Path {
    explicit Path(std::string_view text);

    std::vector<std::variant<std::string, std::size_t>> steps;
  };
  struct Parsers;

  Compiled<Path> path_;
  std::shared_ptr<Parsers> parsers_;
};

}  // namespace lanefold::builtins
