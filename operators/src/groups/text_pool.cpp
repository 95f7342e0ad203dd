#include "groups/text_pool.hpp"

#include <algorithm>

#include <lanefold/builder.hpp>

#include "groups/text_hash.hpp"

namespace lanefold {
namespace {

/// Four pieces of 16 bytes, which may overlap, cover such a string with no branch on its size.
bool has_pieces(std::size_t size) { return size >= 16 && size <= 64; }
std::array<std::size_t, 4> pieces_of(std::size_t size) {
  const std::size_t second = std::min<std::size_t>(16, size - 16);
  return {0, second, size - 16 - second, size - 16};
}

[[gnu::always_inline]] inline bool same_text(std::string_view a, std::string_view b) {
  if (a.size() != b.size() || !has_pieces(a.size())) [[unlikely]]
    return a == b;
  using Piece = std::uint64_t __attribute__((vector_size(16)));
  Piece difference{};
  for (const std::size_t at : pieces_of(a.size()))
    difference |= load<Piece>(a.data() + at) ^ load<Piece>(b.data() + at);
  return (difference[0] | difference[1]) == 0;
}

}  // namespace

TextPool::TextPool(Job& job)
    : paths_(job.fast_paths),
      hashes_(job, table_, ids_),
      hash_part_(hashes_.add_part(false)),
      places_(table_.add<Place>()) {
  std::ranges::generate(seeds_, fresh_seed);
}

inline std::uint64_t TextPool::hash(std::string_view text) const {
  if (!has_pieces(text.size())) return TextHash{}(text, seeds_[0]);
  std::uint64_t sum = text.size() * seeds_[0];
  const std::uint64_t* seed = seeds_.data();
  for (const std::size_t at : pieces_of(text.size())) {
    const UInt128 product =
        UInt128{load<std::uint64_t>(text.data() + at) ^ seed[0]} * (load<std::uint64_t>(text.data() + at, 1) ^ seed[1]);
    sum += static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
    seed += 2;
  }
  return sum;
}

void TextPool::look_up(const std::uint64_t* hashes, std::span<const std::string_view> texts, Lookahead* ahead,
                       GroupId* out) {
  std::size_t next = ids_.end();
  hashes_.give(hash_part_, hashes);
  hashes_.look_up(texts.size(), nullptr, ahead, out);
  for (std::size_t i = 0; next < ids_.end(); ++i) {
    if (out[i] != next) continue;
    table_[places_][next++] = {arena_.size(), texts[i].size()};
    copy_text(arena_.extend(texts[i].size()), texts[i]);
  }
}

void TextPool::number(std::span<const std::string_view> texts, Lookahead* ahead, std::uint32_t* out) {
  constexpr std::size_t kSample = 16;
  std::size_t repeats = 0;
  for (std::size_t i = 0; texts.size() > kSample && i < kSample; ++i)
    repeats += same_text(texts[i], texts[i + 1]) ? 1 : 0;
  if (4 * repeats < 3 * kSample) return number_each(texts, ahead, out);

  ++paths_[FastPath::KeyRuns];
  Room<std::string_view, kBlockRows> starts;
  std::array<std::uint32_t, kBlockRows> numbers;
  std::uint32_t run = 0;
  starts[0] = texts[0];
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (i % (Lookahead::kStepRows / 4) == 0 && ahead != nullptr) ahead->step();
    if (!same_text(texts[i], starts[run])) starts[++run] = texts[i];
    out[i] = run;
  }
  number_each({starts.data(), run + 1}, ahead, numbers.data());
  for (std::size_t i = 0; i < texts.size(); ++i) out[i] = numbers[out[i]];
}

void TextPool::number_each(std::span<const std::string_view> texts, Lookahead* ahead, std::uint32_t* out) {
  if (texts.empty()) return;
  std::array<std::uint64_t, kBlockRows> hashes;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (i % (Lookahead::kStepRows / 2) == 0 && ahead != nullptr) ahead->step();
    hashes[i] = hash(texts[i]);
  }
  look_up(hashes.data(), texts, ahead, out);
  for (std::size_t i = 0; arena_.size() >= kPrefetchFromBytes / 2 && i < texts.size(); ++i) {
    const std::string_view held = text_at(table_[places_][out[i]]);
    __builtin_prefetch(held.data(), 0, 2);
    __builtin_prefetch(held.data() + held.size(), 0, 2);
  }
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (i % Lookahead::kStepRows == 0 && ahead != nullptr) ahead->step();
    // A string whose hash is taken goes under the next.
    while (!same_text(text_at(table_[places_][out[i]]), texts[i]))
      look_up(&++hashes[i], texts.subspan(i, 1), nullptr, out + i);
    ++out[i];
  }
}

}  // namespace lanefold
