/// DECIMALs on lanes of 64 bits. Compiled for each ISA.
#pragma once

#include <cstring>
#include <utility>

#include <lanefold/lanes/pack.hpp>

namespace lanefold::lanes {

template <class Ops, class Indices = std::make_index_sequence<Ops::kSize>>
struct Decimals;

template <class Ops, std::size_t... Lane>
struct Decimals<Ops, std::index_sequence<Lane...>> {
  /// One that needs more than 64 bits counts as overflowed, which sends it the careful way.
  static Pack<Ops> load(const void* values, std::size_t row) {
    const char* const in = static_cast<const char*>(values) + row * sizeof(Int128);
    Words first;
    Words second;
    std::memcpy(&first, in, sizeof(Words));
    std::memcpy(&second, in + sizeof(Words), sizeof(Words));
    const Words low = __builtin_shufflevector(first, second, 2 * Lane...);
    const Words excess = __builtin_shufflevector(first, second, (2 * Lane + 1)...) ^ (low >> 63);
    return {Ops::load(&low, 0), {Ops::load(&excess, 0)}};
  }

  static void store(void* values, std::size_t row, Pack<Ops> pack) {
    Words low;
    Ops::store(&low, 0, pack.raw);
    const Words first = __builtin_shufflevector(low, low >> 63, source(Lane)...);
    const Words second = __builtin_shufflevector(low, low >> 63, source(Ops::kSize + Lane)...);
    char* const out = static_cast<char*>(values) + row * sizeof(Int128);
    std::memcpy(out, &first, sizeof(Words));
    std::memcpy(out + sizeof(Words), &second, sizeof(Words));
  }

 private:
  typedef std::int64_t Words __attribute__((vector_size(8 * sizeof...(Lane))));  // NOLINT(modernize-use-using)

  /// Where a stored word comes from, among the low words and then the high ones.
  static constexpr std::size_t source(std::size_t word) { return word % 2 * Ops::kSize + word / 2; }
};

}  // namespace lanefold::lanes
