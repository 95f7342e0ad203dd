#include <lanefold/builtins/part_finder.hpp>

#include "text_words.hpp"

namespace lanefold::builtins {

// Eight places at a time are tried for the part's first and last byte.
std::size_t find_text(std::string_view text, std::string_view part) {
  constexpr std::size_t kMostPlaces = 256;
  if (part.empty() || part.size() > text.size()) return part.empty() ? 0 : std::string_view::npos;
  const std::size_t places = text.size() - part.size() + 1;
  const std::uint64_t firsts = static_cast<std::uint8_t>(part.front()) * kEachByte;
  const std::uint64_t lasts = static_cast<std::uint8_t>(part.back()) * kEachByte;
  const char* const ends = text.data() + part.size() - 1;
  const std::size_t tried = std::min(places, kMostPlaces);
  for (std::size_t next = 0; next < tried; next += 8) {
    const std::size_t at = places < 8 ? 0 : std::min(next, places - 8);
    const auto word = [&](const char* bytes) {
      return places < 8 ? short_word(bytes, places) : load<std::uint64_t>(bytes + at);
    };
    for (std::uint64_t hits = zero_bytes((word(text.data()) ^ firsts) | (word(ends) ^ lasts)); hits != 0;
         hits &= hits - 1) {
      const std::size_t place = at + static_cast<std::size_t>(std::countr_zero(hits)) / 8;
      if (place < places && (part.size() <= 2 || same_text(text.data() + place, part))) return place;
    }
  }
  if (tried == places) return std::string_view::npos;
  const void* const found = memmem(text.data() + tried, text.size() - tried, part.data(), part.size());
  return found == nullptr ? std::string_view::npos
                          : static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

bool PartFinder::start(const BlockCall& call, std::size_t texts, std::size_t parts) {
  if (call.rows == 0 || call.arguments[parts].validity != nullptr) return false;
  const auto part = call.get<std::string_view>(parts, 0);
  std::uintptr_t differences = 0;
  for (std::size_t row = 0; row < call.rows; ++row) {
    const auto other = call.get<std::string_view>(parts, row);
    differences |= (reinterpret_cast<std::uintptr_t>(other.data()) ^ reinterpret_cast<std::uintptr_t>(part.data())) |
                   (other.size() ^ part.size());
  }
  return differences == 0 && start(call, texts, part);
}

bool PartFinder::start(const BlockCall& call, std::size_t texts, std::string_view part) {
  constexpr std::size_t kLongestPart = 16;  // So that a false start costs no more than a pair of words.
  constexpr std::size_t kMostBytes = std::size_t{1} << 20;
  if (!call.arguments[texts].contiguous || part.empty() || part.size() > kLongestPart) return false;
  const std::string_view all = whole_text(call.arguments[texts], call.rows);
  if (all.size() < part.size() || all.size() > kMostBytes) return false;
  start_ = all.data();
  bits_.assign(words_for(all.size()) + 2, 0);

  const std::size_t places = all.size() - part.size() + 1;
  const char first = part.front();
  const char last = part.back();
  std::array<std::uint8_t, kBlockRows> has_ends{};
  for (std::size_t done = 0; done < places; done += kBlockRows) {
    const std::size_t count = std::min(kBlockRows, places - done);
    const char* const starts = all.data() + done;
    const char* const ends = starts + part.size() - 1;
    for (std::size_t i = 0; i < count; ++i)
      has_ends[i] = static_cast<std::uint8_t>(int{starts[i] == first} & int{ends[i] == last});
    std::uint64_t* const bits = &bits_[done / 64];
    pack_bits(has_ends.data(), count, bits);
    if (part.size() <= 2) continue;
    for_each_row(bits, count,
                 [&](std::size_t i) { bits[i / 64] ^= std::uint64_t{!same_text(starts + i, part)} << i % 64; });
  }
  return true;
}

}  // namespace lanefold::builtins
