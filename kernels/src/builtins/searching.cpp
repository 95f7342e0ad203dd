#include <lanefold/builtins/searching.hpp>

namespace lanefold::builtins {
namespace {

constexpr std::uint64_t kEachByte = 0x0101010101010101;

/// The top bit of each byte that is zero.
std::uint64_t zero_bytes(std::uint64_t word) {
  constexpr std::uint64_t kLowBits = 0x7F * kEachByte;
  return ~(((word & kLowBits) + kLowBits) | word | kLowBits);
}

/// Up to eight bytes, with zeros after them.
std::uint64_t short_word(const char* bytes, std::size_t size) {
  if (size >= 4)
    return load<std::uint32_t>(bytes) | std::uint64_t{load<std::uint32_t>(bytes + size - 4)} << 8 * (size - 4);
  const auto byte = [&](std::size_t at) { return std::uint64_t{load<std::uint8_t>(bytes + at)} << 8 * at; };
  return byte(0) | byte(size / 2) | byte(size - 1);
}

}  // namespace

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

std::string_view Replace::eval(std::string_view text, std::string_view part, std::string_view replacement) {
  std::size_t found = find_text(text, part);
  if (found == std::string_view::npos) return text;
  buffer_.clear();
  while (found != std::string_view::npos) {
    buffer_.add(text.substr(0, found));
    buffer_.add(replacement);
    text.remove_prefix(found + part.size());
    if (text.empty()) break;
    found = part.empty() ? first_code_point(text).size() : find_text(text, part);
  }
  buffer_.add(text);
  return buffer_.text();
}

}  // namespace lanefold::builtins
