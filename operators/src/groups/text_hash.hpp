#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace lanefold {

/// XXH3, whose values are fixed by its specification. Saved state relies on that.
struct TextHash {
  std::uint64_t operator()(std::string_view text) const { return XXH3_64bits(text.data(), text.size()); }
  std::uint64_t operator()(std::string_view text, std::uint64_t seed) const {
    return XXH3_64bits_withSeed(text.data(), text.size(), seed);
  }
};

}  // namespace lanefold
