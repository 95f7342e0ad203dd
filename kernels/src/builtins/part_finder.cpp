#include <lanefold/builtins/part_finder.hpp>

#include <lanefold/row_loops.hpp>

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

std::optional<std::string_view> constant_text(const BlockCall& call, std::size_t argument) {
  const auto* const views = static_cast<const std::string_view*>(call.arguments[argument].values);
  if (call.rows == 0 || call.arguments[argument].validity != nullptr) return std::nullopt;
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): it is the places that are compared
  if (std::memcmp(views, views + 1, (call.rows - 1) * sizeof(std::string_view)) != 0) return std::nullopt;
  return views[0];
}

bool PartFinder::start(const BlockCall& call, std::size_t texts, std::size_t parts) {
  const std::optional<std::string_view> part = constant_text(call, parts);
  return part && start(call, texts, *part);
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
  for (std::size_t done = 0; done < places; done += kBlockRows) {
    const std::size_t count = std::min(kBlockRows, places - done);
    const char* const starts = all.data() + done;
    std::uint64_t* const bits = &bits_[done / 64];
    narrow_row_loops().mark_ends(starts, count, part, bits);
    if (part.size() <= 2) continue;
    for_each_row(bits, count,
                 [&](std::size_t i) { bits[i / 64] ^= std::uint64_t{!same_text(starts + i, part)} << i % 64; });
  }
  next_.resize(bits_.size());
  auto next = static_cast<std::uint32_t>(all.size());
  for (std::size_t word = bits_.size(); word-- > 0;) {
    next_[word] = next;
    const auto first = static_cast<std::uint32_t>(64 * word) +
                       static_cast<std::uint32_t>(std::countr_zero(bits_[word] | std::uint64_t{1} << 63));
    next ^= (next ^ first) & -std::uint32_t{bits_[word] != 0};
  }
  return true;
}

std::span<std::uint32_t> PartFinder::places() {
  places_.reserve(narrow_row_loops().count_rows(bits_.data(), 64 * bits_.size()) * sizeof(std::uint32_t));
  auto* const listed = reinterpret_cast<std::uint32_t*>(places_.data());
  const std::size_t count = narrow_row_loops().list_rows(bits_.data(), 64 * bits_.size(), listed, 0);
  listed[count] = std::numeric_limits<std::uint32_t>::max();
  return {listed, count};
}

}  // namespace lanefold::builtins
