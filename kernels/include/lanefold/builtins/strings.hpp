/// String functions. They count code points, and stay within bounds on bytes that are not UTF-8.
#pragma once

#include <algorithm>

#include <lanefold/function.hpp>

namespace lanefold::builtins {

inline bool starts_code_point(char byte) { return (byte & 0xC0) != 0x80; }

inline std::size_t count_code_points(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, starts_code_point));
}

/// Unicode's full case mappings, under which a string's length may change. The result points into `buffer`.
std::string_view to_upper(std::string_view text, std::string& buffer);
std::string_view to_lower(std::string_view text, std::string& buffer);

template <char First, auto ChangeUnicode>
class ChangeCase {
 public:
  static char map_ascii(char c) { return static_cast<char>(static_cast<unsigned char>(c - First) < 26 ? c ^ 32 : c); }

  std::string_view eval(std::string_view text) {
    if (!is_ascii(text)) return ChangeUnicode(text, buffer_);
    if (buffer_.size() < text.size()) buffer_.resize(text.size());
    std::ranges::transform(text, buffer_.data(), map_ascii);
    return {buffer_.data(), text.size()};
  }

 private:
  std::string buffer_;
};

using Upper = ChangeCase<'a', to_upper>;
using Lower = ChangeCase<'A', to_lower>;

struct CharLength {
  static std::int32_t eval(std::string_view text) {
    return narrow<std::int32_t>(static_cast<std::int64_t>(count_code_points(text)));
  }
  static std::int32_t eval_ascii(std::string_view text) { return narrow<std::int32_t>(std::ssize(text)); }
};

/// Counts from 1, reads 0 as 1 and counts a negative start from the end. A negative length gives NULL.
struct Substring {
  static constexpr std::int32_t kAll = std::numeric_limits<std::int32_t>::max();

  static std::optional<std::string_view> eval(std::string_view text, std::int32_t start, std::int32_t length = kAll) {
    if (length < 0) return std::nullopt;
    const std::size_t skipped = start < 0 ? from_end(count_code_points(text), start) : from_front(start);
    text.remove_prefix(bytes_of(text, skipped));
    return text.substr(0, bytes_of(text, static_cast<std::size_t>(length)));
  }

  static std::optional<std::string_view> eval_ascii(std::string_view text, std::int32_t start,
                                                    std::int32_t length = kAll) {
    if (length < 0) return std::nullopt;
    text.remove_prefix(std::min(start < 0 ? from_end(text.size(), start) : from_front(start), text.size()));
    return std::string_view(text.data(), std::min(text.size(), static_cast<std::size_t>(length)));
  }

 private:
  static std::size_t from_front(std::int32_t start) { return static_cast<std::size_t>(std::max(start, 1) - 1); }
  /// A start before the first character gives the empty string.
  static std::size_t from_end(std::size_t size, std::int32_t start) {
    const auto back = static_cast<std::size_t>(-std::int64_t{start});
    return back > size ? size : size - back;
  }
  static std::size_t bytes_of(std::string_view text, std::size_t code_points) {
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (starts_code_point(text[i]) && code_points-- == 0) return i;
    }
    return text.size();
  }
};

struct Concat {
  static auto eval(std::string_view first, const Variadic<std::string_view>& rest) {
    std::size_t size = first.size();
    for (const std::string_view part : rest) size += part.size();
    return FilledText{size, [first, &rest](char* out) {
                        out = copy_text(out, first);
                        for (const std::string_view part : rest) out = copy_text(out, part);
                      }};
  }
};

/// Java's String.hashCode, which runs over UTF-16 units.
std::uint32_t java_hash(std::string_view text);

/// Java's string hash times the job parameter `hashcode_factor`, wrapping at 32 bits.
class HashCode {
 public:
  void open(const Context& context);
  std::int32_t eval(std::string_view text) const { return static_cast<std::int32_t>(java_hash(text) * factor_); }

  std::int32_t eval_ascii(std::string_view text) const {
    std::uint32_t hash = 0;
    if (text.size() < 8) {
      for (const char c : text) hash = hash * 31 + static_cast<std::uint32_t>(c);
    } else {
      // Leading zero bytes change nothing, so the odd bytes are shifted to the end of the first word.
      const std::size_t odd = (text.size() - 1) % 8 + 1;
      hash = hash_of_eight(load<std::uint64_t>(text.data()) << (64 - 8 * odd));
      for (std::size_t at = odd; at < text.size(); at += 8)
        hash = hash * kFourSteps * kFourSteps + hash_of_eight(load<std::uint64_t>(text.data() + at));
    }
    return static_cast<std::int32_t>(hash * factor_);
  }

 private:
  static constexpr std::uint32_t kFourSteps = 31 * 31 * 31 * 31;

  /// Joins neighbouring bytes, then pairs, then halves, each within one word.
  static std::uint32_t hash_of_eight(std::uint64_t bytes) {
    const std::uint64_t pairs = (bytes & 0x00FF00FF00FF00FF) * 31 + ((bytes >> 8) & 0x00FF00FF00FF00FF);
    const std::uint64_t fours = (pairs & 0x0000FFFF0000FFFF) * 31 * 31 + ((pairs >> 16) & 0x0000FFFF0000FFFF);
    return static_cast<std::uint32_t>(fours * kFourSteps + (fours >> 32));
  }

  std::uint32_t factor_ = 0;
};

}  // namespace lanefold::builtins
