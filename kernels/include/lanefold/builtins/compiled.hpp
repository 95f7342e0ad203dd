#pragma once

#include <lanefold/function.hpp>

namespace lanefold::builtins {

/// What a pattern is turned into. A literal is compiled, or refused, when the call is bound. A column's pattern is
/// compiled whenever it differs from the last row's.
template <class Pattern>
class Compiled {
 public:
  void open(const Argument& argument, auto... options) {
    if (!argument.literal || argument.literal->is_null()) return;
    compile(argument.literal->get<std::string>(), options...);
    is_literal_ = true;
  }

  Pattern* literal() { return is_literal_ && pattern_ ? &*pattern_ : nullptr; }

  Pattern& of(std::string_view text, auto... options) {
    if (!is_literal_ && (!pattern_ || text != text_)) [[unlikely]]
      compile(text, options...);
    return *pattern_;  // NOLINT(bugprone-unchecked-optional-access): compiling leaves one, or throws
  }

 private:
  [[gnu::noinline]] void compile(std::string_view text, auto... options) {
    pattern_.reset();
    text_ = text;
    pattern_.emplace(text, options...);
  }

  bool is_literal_ = false;
  std::string text_;
  std::optional<Pattern> pattern_;
};

}  // namespace lanefold::builtins
