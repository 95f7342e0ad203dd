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

/// Finds one part in all the strings of a block in one pass, which spares each string the branches on its length.
class PartFinder {
 public:
  /// Whether it can serve the argument `texts`.
  bool start(const BlockCall& call, std::size_t texts, std::string_view part);
  /// The same, if the argument `parts` has one text for all rows.
  bool start(const BlockCall& call, std::size_t texts, std::size_t parts);

  /// As `find_text`, for that part and any piece of those strings.
  std::size_t operator()(std::string_view text, std::string_view part) const {
    constexpr std::size_t kWindow = 56;
    const auto offset = static_cast<std::size_t>(text.data() - start_);
    for (std::size_t done = 0;; done += kWindow) {
      const char* const bytes = reinterpret_cast<const char*>(bits_.data()) + (offset + done) / 8;
      const std::uint64_t window = load<std::uint64_t>(bytes) >> offset % 8 | std::uint64_t{1} << kWindow;
      const std::size_t found = done + static_cast<std::size_t>(std::countr_zero(window));
      const std::size_t is_past = found + part.size() > text.size() ? 1 : 0;
      if (found - done < kWindow + is_past) return found | -is_past;
    }
  }

 private:
  const char* start_ = nullptr;
  std::vector<std::uint64_t> bits_;  ///< One for each byte, set where the part starts.
};

}  // namespace lanefold::builtins
