/// The string functions that look for one text in another.
#pragma once

#include <lanefold/builtins/part_finder.hpp>
#include <lanefold/builtins/strings.hpp>

namespace lanefold::builtins {

inline std::string_view first_code_point(std::string_view text) {
  std::size_t size = std::min<std::size_t>(text.size(), 1);
  while (size < text.size() && !starts_code_point(text[size])) ++size;
  return text.substr(0, size);
}
inline std::string_view last_code_point(std::string_view text) {
  std::size_t start = text.size() - std::min<std::size_t>(text.size(), 1);
  while (start > 0 && !starts_code_point(text[start])) --start;
  return text.substr(start);
}

struct StartsWith {
  static bool eval(std::string_view text, std::string_view part) {
    return text.size() >= part.size() && same_text(text.data(), part);
  }
  static bool eval_block(const BlockCall& call);
};

struct EndsWith {
  static bool eval(std::string_view text, std::string_view part) {
    return text.size() >= part.size() && same_text(text.data() + text.size() - part.size(), part);
  }
  static bool eval_block(const BlockCall& call);
};

/// (part, text, from). Counts code points from 1, and gives 0 if it is not there.
class Position {
 public:
  static std::int32_t eval(std::string_view part, std::string_view text, std::int32_t from = 1) {
    const std::string_view rest = Substring::eval(text, std::max(from, 1)).value_or("");
    const std::size_t found = find_text(rest, part);
    if (found == std::string_view::npos || part.empty()) return part.empty() ? 1 : 0;
    return CharLength::eval({text.data(), rest.data() + found}) + 1;
  }
  static std::int32_t eval_ascii(std::string_view part, std::string_view text, std::int32_t from = 1) {
    if (part.empty()) return 1;
    const std::size_t skipped = std::min(static_cast<std::size_t>(std::max(from, 1) - 1), text.size());
    const std::size_t found = find_text(text.substr(skipped), part);
    return found == std::string_view::npos ? 0 : narrow<std::int32_t>(static_cast<std::int64_t>(skipped + found + 1));
  }
  bool eval_block(const BlockCall& call);

 private:
  PartFinder finder_;
};

/// (text, characters). Without them, it takes off spaces.
template <bool Left, bool Right>
struct TrimEnds {
  static std::string_view eval(std::string_view text) {
    while (Left && text.starts_with(' ')) text.remove_prefix(1);
    while (Right && text.ends_with(' ')) text.remove_suffix(1);
    return text;
  }
  static std::string_view eval(std::string_view text, std::string_view characters) {
    while (Left && !text.empty() && characters.contains(first_code_point(text)))
      text.remove_prefix(first_code_point(text).size());
    while (Right && !text.empty() && characters.contains(last_code_point(text)))
      text.remove_suffix(last_code_point(text).size());
    return text;
  }
};

using Trim = TrimEnds<true, true>;
using LeftTrim = TrimEnds<true, false>;
using RightTrim = TrimEnds<false, true>;

/// Builds a result from pieces, and refuses one that no column could hold before it takes the memory.
class TextBuffer {
 public:
  void clear() { bytes_.truncate(0); }
  void add(std::string_view piece) {
    ColumnBuilder::check_offset(bytes_.size() + piece.size());
    copy_text(bytes_.extend(piece.size()), piece);
  }
  /// For a piece of a padded block.
  void add_padded(std::string_view piece) {
    ColumnBuilder::check_offset(bytes_.size() + piece.size());
    copy_padded_text(bytes_.extend(piece.size()), piece);
  }
  std::string_view text() const { return {bytes_.data(), bytes_.size()}; }

 private:
  Buffer bytes_;
};

/// (text, part, replacement). As in Java, an empty part is found around each character.
class Replace {
 public:
  std::string_view eval(std::string_view text, std::string_view part, std::string_view replacement);
  bool eval_block(const BlockCall& call);

 private:
  /// Lists the places at which the part is replaced, and leaves the finder's bits for those alone.
  std::span<const std::uint32_t> choose_places(const BlockCall& call, std::size_t size);

  std::vector<std::uint32_t> before_;  ///< For each word of the finder's bits, the places before it.
  PartFinder finder_;
  TextBuffer buffer_;
};

/// (text, separator, index). Counts from 0. An empty separator stands for any white space.
class SplitIndex {
 public:
  static std::optional<std::string_view> eval(std::string_view text, std::string_view separator, std::int32_t index) {
    return piece(text, separator, index, find_text);
  }
  bool eval_block(const BlockCall& call);

 private:
  template <class Find>
  static std::optional<std::string_view> piece(std::string_view text, std::string_view separator, std::int32_t index,
                                               const Find& find) {
    if (index < 0 || text.empty()) return std::nullopt;
    for (;; --index) {
      const std::size_t end = separator.empty() ? text.find_first_of(" \t\n\v\f\r") : find(text, separator);
      if (index == 0) return text.substr(0, end);
      if (end == std::string_view::npos) return std::nullopt;
      text.remove_prefix(end + std::max<std::size_t>(separator.size(), 1));
    }
  }

  PartFinder finder_;
};

/// Cuts at each space, and gives each piece with its length in UTF-16 units.
class Split {
 public:
  static void eval(auto& out, std::string_view text) {
    for_each_piece(text, [&](std::string_view piece) {
      std::int64_t units = 0;
      // A code point of four bytes takes two units.
      for (const char c : piece) units += int{starts_code_point(c)} + int{static_cast<unsigned char>(c) >= 0xF0};
      out.collect(piece, narrow<std::int32_t>(units));
    });
  }
  static void eval_ascii(auto& out, std::string_view text) {
    for_each_piece(text, [&](std::string_view piece) { out.collect(piece, narrow<std::int32_t>(std::ssize(piece))); });
  }
  bool eval_block(Rows& out, const BlockCall& call);

 private:
  static void for_each_piece(std::string_view text, auto visit) {
    if (text.empty()) return;
    for (std::size_t size = 0; (size = text.find(' ')) != std::string_view::npos; text.remove_prefix(size + 1))
      visit(std::string_view(text.data(), size));
    visit(text);
  }

  PartFinder finder_;
};

}  // namespace lanefold::builtins
