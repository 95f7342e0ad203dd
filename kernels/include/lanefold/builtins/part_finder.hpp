/// Looking for one text in another.
#pragma once

#include <lanefold/function.hpp>

namespace lanefold::builtins {

/// Of texts of one size. Short ones take two overlapping words rather than a library call.
[[gnu::always_inline]] inline bool same_text(const char* a, std::string_view b) {
  const std::size_t size = b.size();
  const auto same_ends = [&]<class Word>(Word) {
    const std::size_t last = size - sizeof(Word);
    return ((load<Word>(a) ^ load<Word>(b.data())) | (load<Word>(a + last) ^ load<Word>(b.data() + last))) == 0;
  };
  if (size > 16) return std::memcmp(a, b.data(), size) == 0;
  if (size >= 8) return same_ends(std::uint64_t{});
  if (size >= 4) return same_ends(std::uint32_t{});
  return size >= 2 ? same_ends(std::uint16_t{}) : size == 0 || a[0] == b[0];
}

/// As `text.find(part)`, but with no call for each byte that could start it, and in linear time.
std::size_t find_text(std::string_view text, std::string_view part);

/// The text that an argument has in every row, if it is plain to see that there is one.
std::optional<std::string_view> constant_text(const BlockCall& call, std::size_t argument);

/// Finds one part in all the strings of a block in one pass, which spares each string the branches on its length.
class PartFinder {
 public:
  /// Whether it can serve the argument `texts`.
  bool start(const BlockCall& call, std::size_t texts, std::string_view part);
  /// The same, if the argument `parts` has one text for all rows.
  bool start(const BlockCall& call, std::size_t texts, std::size_t parts);

  /// As `find_text`, for that part and any piece of those strings.
  std::size_t operator()(std::string_view text, std::string_view part) const {
    const auto offset = static_cast<std::size_t>(text.data() - start_);
    const std::uint64_t rest = bits_[offset / 64] >> offset % 64;
    const auto near = static_cast<std::size_t>(std::countr_zero(rest | std::uint64_t{1} << 63));
    const std::size_t far = next_[offset / 64] - offset;
    const std::size_t found = near ^ ((near ^ far) & -std::size_t{rest == 0});
    return found | -std::size_t{found + part.size() > text.size()};
  }
  /// One for each byte of the strings, set where the part starts, though it may end in a later string.
  std::span<std::uint64_t> bits() { return bits_; }
  /// The numbers of those bits, until the next call. A number that is past all bytes follows them.
  std::span<std::uint32_t> places();

 private:
  const char* start_ = nullptr;
  std::vector<std::uint64_t> bits_;
  Buffer places_;
  std::vector<std::uint32_t> next_;  ///< For each word, the first bit that is set in a later one.
};

}  // namespace lanefold::builtins
