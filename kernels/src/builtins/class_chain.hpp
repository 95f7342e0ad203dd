#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace lanefold::builtins {

/// Matches a regular expression that is a chain of characters and classes, each perhaps repeated, as RE2 would. One
/// call of RE2 costs as much as this does on fifty bytes.
///
/// Each link is a bit. One pass from the text's end notes, for each byte, the links that can take it on the way to a
/// match. A match is then read off from its start, with no going back.
class ClassChain {
 public:
  /// Of a pattern that RE2 accepts. Nothing if it has choices, repeated groups, lazy repeats or flags.
  static std::optional<ClassChain> of(std::string_view pattern);

  bool takes(std::string_view text) const;
  bool is_found_in(std::string_view text) const;
  /// The text must last as long as `find` is called.
  void scan(std::string_view text);
  /// A group of the first match from byte `from` on.
  std::optional<std::string_view> find(std::size_t from, std::size_t group) const;

 private:
  class Parser;
  static constexpr std::size_t kLongestText = 254;
  static constexpr std::uint8_t kNowhere = 255;

  /// Calls `visit(place, takers, starts a match)` for each place from the text's end, until that gives true.
  template <class Visit>
  bool go_back(std::string_view text, Visit visit) const;

  // Bit 0 is the pattern's end, and `first_` its first link.
  std::array<std::uint64_t, 256> members_{};
  std::uint64_t optional_ = 0;
  std::uint64_t repeating_ = 0;
  std::uint64_t first_ = 1;
  std::vector<std::array<std::size_t, 2>> groups_;  ///< How many links lie before each one's start and end.
  bool is_at_start_ = false;
  bool is_at_end_ = false;
  bool matches_only_ascii_ = true;

  std::string_view text_;
  std::array<std::uint64_t, kLongestText + 1> takers_{};
  std::array<std::uint8_t, kLongestText + 1> next_start_{};
};

}  // namespace lanefold::builtins
