#include <lanefold/tokens.hpp>

#include <charconv>

#include <lanefold/error.hpp>

namespace lanefold {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (c & 0x80) != 0; }
bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

}  // namespace

std::string ascii_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string quote(std::string_view text) {
  constexpr std::size_t kMostShown = 120;
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string quoted = "'";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (quoted.size() > kMostShown && ((byte & 0xC0) != 0x80 || quoted.size() > kMostShown + 3)) return quoted + "...'";
    if (byte < ' ' || byte == 0x7F) {
      quoted += {'\\', 'x', kHex[byte / 16], kHex[byte % 16]};
    } else {
      quoted += c;
    }
  }
  return quoted + "'";
}

bool Tokens::at(std::string_view token) const {
  if (kind_ == Kind::Word) return text_.size() == token.size() && ascii_lower(text_) == ascii_lower(token);
  return kind_ == Kind::Symbol && text_ == token;
}

bool Tokens::accept(std::string_view token) {
  if (!at(token)) return false;
  advance();
  return true;
}

void Tokens::expect(std::string_view token) {
  if (!accept(token)) refuse(quote(token));
}

std::string Tokens::take() {
  std::string text = text_;
  advance();
  return text;
}

std::string Tokens::take_name() {
  if (kind_ != Kind::Word && kind_ != Kind::QuotedName) refuse("a name");
  return take();
}

int Tokens::take_small_integer() {
  int number = 0;
  const char* end = text_.data() + text_.size();
  const auto parsed = std::from_chars(text_.data(), end, number);
  if (kind_ != Kind::Number || parsed.ec != std::errc{} || parsed.ptr != end) refuse("a small whole number");
  advance();
  return number;
}

void Tokens::expect_end() const {
  if (kind_ != Kind::End) refuse("the end");
}

void Tokens::refuse(std::string_view expected) const {
  const std::string found = kind_ == Kind::End ? "the end" : quote(source_.substr(start_, next_ - start_));
  throw Error("expected " + std::string(expected) + " but found " + found + " in " + quote(source_));
}

void Tokens::advance() {
  while (next_ < source_.size() && is_space(source_[next_])) ++next_;
  start_ = next_;
  text_.clear();
  const std::string_view rest = source_.substr(next_);
  if (rest.empty()) {
    kind_ = Kind::End;
    return;
  }
  if (rest[0] == '\'' || rest[0] == '"' || rest[0] == '`') return read_quoted(rest[0]);
  if (is_letter(rest[0])) {
    kind_ = Kind::Word;
    while (next_ < source_.size() && (is_letter(source_[next_]) || is_digit(source_[next_]))) ++next_;
  } else if (is_digit(rest[0]) || (rest.size() > 1 && rest[0] == '.' && is_digit(rest[1]))) {
    read_number();
  } else {
    kind_ = Kind::Symbol;
    ++next_;
    for (const std::string_view symbol : {"...", "->", "=>", "<=", ">=", "<>", "!=", "||"}) {
      if (rest.starts_with(symbol)) next_ = start_ + symbol.size();
    }
  }
  text_ = source_.substr(start_, next_ - start_);
}

void Tokens::read_quoted(char mark) {
  kind_ = mark == '\'' ? Kind::Text : Kind::QuotedName;
  for (++next_; next_ < source_.size(); ++next_) {
    // A doubled mark stands for itself.
    if (source_[next_] == mark && (++next_ == source_.size() || source_[next_] != mark)) return;
    text_ += source_[next_];
  }
  throw Error("a quote is never closed in " + quote(source_));
}

void Tokens::read_number() {
  kind_ = Kind::Number;
  const auto skip = [&](std::string_view one_of) {
    const bool found = next_ < source_.size() && one_of.find(source_[next_]) != std::string_view::npos;
    next_ += found ? 1 : 0;
    return found;
  };
  while (skip("0123456789.")) {
  }
  if (!skip("eE")) return;
  skip("+-");
  while (skip("0123456789")) {
  }
}

}  // namespace lanefold
