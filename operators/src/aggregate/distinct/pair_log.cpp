#include "aggregate/distinct/pair_log.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "groups/word_table.hpp"

namespace lanefold {
namespace {

/// So many pairs, their copies and their slots fit the second-level cache.
constexpr std::size_t kRunPairs = 20 * kBlockRows;
/// Each column of a full store is a whole number of huge pages.
constexpr std::size_t kStorePairs = 511 * kBlockRows;

std::array<std::uint64_t, 2> fresh_seeds() { return {fresh_seed() | 1, fresh_seed() | 1}; }

template <class Place>
void hash_pairs(const Pairs& pairs, std::array<std::uint64_t, 2> seeds, int bits, Place* __restrict out) {
  const GroupId* const groups = pairs.groups();
  const std::uint64_t* const words = pairs.words();
#pragma GCC unroll 4
  for (std::size_t i = 0, size = pairs.size(); i < size; ++i) {
    const std::uint64_t sum = words[i] * seeds[0] + groups[i] * seeds[1];
    out[i] = static_cast<Place>((sum ^ sum >> 32) * seeds[0] >> (64 - bits));
  }
}

void append_marked(const Pairs& from, std::size_t first, const std::array<std::uint8_t, kBlockRows>& marks,
                   std::size_t rows, Pairs& to) {
  std::array<std::uint32_t, kBlockRows> listed;
  const std::size_t count = list_marked(marks, rows, listed.data());
  const std::size_t at = to.extend(count);
  GroupId* __restrict groups = to.groups() + at;
  std::uint64_t* __restrict words = to.words() + at;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) {
    groups[i] = from.groups()[first + listed[i]];
    words[i] = from.words()[first + listed[i]];
  }
}

}  // namespace

void Pairs::append(const Pairs& other, std::size_t first, std::size_t count) {
  if (count == 0) return;
  const std::size_t at = extend(count);
  std::memcpy(groups() + at, other.groups() + first, count * sizeof(GroupId));
  std::memcpy(words() + at, other.words() + first, count * sizeof(std::uint64_t));
}

/// Each pair writes its place in its slot, and the last one wins. The winner is kept, its equals are dropped, and
/// the slot's other pairs try again with another hash. So no slot needs clearing, and no branch depends on the data.
void PairLog::drop_repeats(Pairs& pairs) {
  if (pairs.size() > kMaxGroups) fail("the number of DISTINCT values passes its limit");
  kept_.clear();
  kept_.reserve(pairs.size());
  places_.reserve(pairs.size() * sizeof(std::uint32_t));
  auto* const places = reinterpret_cast<std::uint32_t*>(places_.data());
  for (; pairs.size() > 0; std::swap(pairs, unsettled_)) {
    const int bits = std::min<int>(std::bit_width(3 * pairs.size()), 32);
    slots_.reserve(sizeof(std::uint32_t) << bits);
    auto* const slots = reinterpret_cast<std::uint32_t*>(slots_.data());
    hash_pairs(pairs, fresh_seeds(), bits, places);
#pragma GCC unroll 4
    for (std::size_t i = 0, size = pairs.size(); i < size; ++i) slots[places[i]] = static_cast<std::uint32_t>(i);
    unsettled_.clear();
    const GroupId* const groups = pairs.groups();
    const std::uint64_t* const words = pairs.words();
    for (std::size_t first = 0; first < pairs.size(); first += kBlockRows) {
      const std::size_t rows = std::min(kBlockRows, pairs.size() - first);
      std::array<std::uint8_t, kBlockRows> wins;
      std::array<std::uint8_t, kBlockRows> differs;
#pragma GCC unroll 4
      for (std::size_t i = first; i < first + rows; ++i) {
        const std::uint32_t winner = slots[places[i]];
        wins[i - first] = winner == i ? 1 : 0;
        differs[i - first] = ((words[i] ^ words[winner]) | (groups[i] ^ groups[winner])) != 0 ? 1 : 0;
      }
      append_marked(pairs, first, wins, rows, kept_);
      append_marked(pairs, first, differs, rows, unsettled_);
    }
  }
  std::swap(pairs, kept_);
}

void PairLog::added() {
  constexpr std::size_t kRunsBetweenTrials = 15;
  constexpr std::size_t kFewestCompacted = 8 * kRunPairs;
  // A small input is sifted once, at its end.
  if (newest_.size() < (has_sifted_ ? 1 : 3) * kRunPairs) return;
  has_sifted_ = true;
  if (unsifted_runs_ > 0) {
    --unsifted_runs_;
  } else {
    drop_repeats(newest_);
    if (newest_.size() < kRunPairs / 2) return;
    unsifted_runs_ = kRunsBetweenTrials;
  }
  seal_newest();
  if (sealed_ < std::max(kFewestCompacted, 2 * sealed_at_check_)) return;
  if (has_more_copies_than(4)) compact();
  sealed_at_check_ = sealed_;
}

void PairLog::seal(const Pairs& pairs) {
  static const std::uint64_t common_seed = fresh_seed() | 1;
  if (runs_.empty()) part_seeds_ = by_word_ ? std::array{common_seed, std::uint64_t{0}} : fresh_seeds();
  if (stores_.empty() || stores_.back().size() + pairs.size() > kStorePairs)
    stores_.emplace_back().reserve(std::max(kStorePairs, pairs.size()));
  Pairs& store = stores_.back();
  Run& run = runs_.emplace_back(Run{stores_.size() - 1, {static_cast<std::uint32_t>(store.extend(pairs.size()))}});
  places_.reserve(pairs.size());
  auto* const parts = reinterpret_cast<std::uint8_t*>(places_.data());
  hash_pairs(pairs, part_seeds_, kPartBits, parts);
  const std::size_t size = pairs.size();
  for (std::size_t i = 0; i < size; ++i) ++run.starts[parts[i] + 1];
  std::partial_sum(run.starts.begin(), run.starts.end(), run.starts.begin());
  // The order is found first, so that the store, which is not in the cache, is written from front to back.
  slots_.reserve(size * sizeof(std::uint32_t));
  std::uint32_t* __restrict order = reinterpret_cast<std::uint32_t*>(slots_.data());
  auto next = run.starts;
  for (std::uint32_t& place : next) place -= run.starts[0];
  for (std::uint32_t i = 0; i < size; ++i) order[next[parts[i]]++] = i;
  GroupId* __restrict groups = store.groups() + run.starts[0];
  std::uint64_t* __restrict words = store.words() + run.starts[0];
#pragma GCC unroll 4
  for (std::size_t i = 0; i < size; ++i) {
    groups[i] = pairs.groups()[order[i]];
    words[i] = pairs.words()[order[i]];
  }
  sealed_ += size;
}

/// Into `part_`, with no repeats. Null `groups` stay as they are.
void PairLog::read_parts(std::span<const Source> sources, std::size_t first, std::size_t last) {
  constexpr std::size_t kRunsAhead = 4;
  part_.clear();
  for (const auto& [log, groups] : sources) {
    const std::size_t start = part_.size();
    const std::vector<Run>& runs = log->runs_;
    for (std::size_t i = 0; i < runs.size(); ++i) {
      const Run& later = runs[std::min(i + kRunsAhead, runs.size() - 1)];
      for (std::size_t at = later.starts[first]; at < std::min(later.starts[last], later.starts[first] + 128);
           at += 8) {
        __builtin_prefetch(log->stores_[later.store].groups() + at);
        __builtin_prefetch(log->stores_[later.store].words() + at);
      }
      part_.append(log->stores_[runs[i].store], runs[i].starts[first], runs[i].starts[last] - runs[i].starts[first]);
    }
    if (groups == nullptr) continue;
    for (GroupId& group : std::span(part_.groups(), part_.size()).subspan(start)) group = groups[group];
  }
  drop_repeats(part_);
}

/// A part has its share of the different pairs, however often each comes. If words are few, it may have far more.
bool PairLog::has_more_copies_than(std::size_t copies) {
  return std::ranges::any_of(std::array<std::size_t, 2>{0, 1}, [&](std::size_t part) {
    read_parts(std::array{Source{this}}, part, part + 1);
    return sealed_ > copies * kParts * part_.size();
  });
}

void PairLog::compact() {
  PairLog compacted(by_word_);
  for_each_different([&](const Pairs& pairs) { compacted.seal(pairs); });
  compacted.unsifted_runs_ = unsifted_runs_;
  compacted.has_sifted_ = true;
  *this = std::move(compacted);
}

void PairLog::seal_newest() {
  seal(newest_);
  newest_.clear();
}

void PairLog::for_each_different(const Visit& visit) {
  if (runs_.empty()) {
    drop_repeats(newest_);
    return visit(newest_);
  }
  seal_newest();
  for_each_different_in(std::array{Source{this}}, 0, 1, visit);
}

void PairLog::for_each_different_in(std::span<const Source> sources, std::size_t share, std::size_t shares,
                                    const Visit& visit) {
  std::size_t pairs = 1;
  for (const Source& source : sources) pairs += source.log->sealed_;
  const std::size_t step = std::clamp<std::size_t>(kParts * kRunPairs / pairs, 1, kParts);
  const std::size_t end = kParts * (share + 1) / shares;
  for (std::size_t first = kParts * share / shares; first < end; first += step) {
    read_parts(sources, first, std::min(first + step, end));
    visit(part_);
  }
}

void PairLog::for_each_mostly_different(const Visit& visit) {
  if (runs_.empty() || has_more_copies_than(4)) return for_each_different(visit);
  for (const Pairs& store : stores_) visit(store);
  visit(newest_);
}

std::size_t PairLog::bytes() const {
  return newest_.bytes() + sealed_ * (sizeof(GroupId) + sizeof(std::uint64_t)) + capacity_bytes(runs_);
}

}  // namespace lanefold
