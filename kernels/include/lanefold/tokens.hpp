#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace lanefold {

/// Splits a type, a signature or an expression into SQL tokens.
class Tokens {
 public:
  enum class Kind : std::uint8_t { End, Word, QuotedName, Number, Text, Symbol };

  explicit Tokens(std::string_view source) : source_(source) { advance(); }

  Kind kind() const { return kind_; }
  /// Whether the next token is this symbol, or this keyword in any letter case.
  bool at(std::string_view token) const;
  bool accept(std::string_view token);
  void expect(std::string_view token);
  /// Consumes the next token and returns it without its quotes.
  std::string take();
  std::string take_name();
  int take_small_integer();
  void expect_end() const;
  [[noreturn]] void refuse(std::string_view expected) const;

 private:
  void advance();
  void read_quoted(char mark);
  void read_number();

  std::string_view source_;
  std::size_t start_ = 0;
  std::size_t next_ = 0;
  Kind kind_ = Kind::End;
  std::string text_;
};

std::string ascii_lower(std::string_view text);

/// `text` in quotes for a one-line message: control characters are escaped, and a long text is cut.
std::string quote(std::string_view text);

}  // namespace lanefold
