#include "groups/word_table.hpp"

#include <algorithm>
#include <chrono>

#include <lanefold/accumulator.hpp>
#include <lanefold/overload.hpp>

#include "groups/text_hash.hpp"

LANEFOLD_DECLARE_ISA_ENTRIES(lanefold::KeyLoops, lanefold_keys);

namespace lanefold {
namespace {

constexpr GroupId kMissing = ~GroupId{0};

/// Drops the rows outside the mask from the list, and gives them group 0.
std::size_t only_masked(const std::uint64_t* mask, std::uint32_t* rows, std::size_t count, GroupId* ids) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < count; ++i) {
    ids[rows[kept] = rows[i]] = 0;
    kept += has_row(mask, rows[kept]) ? 1 : 0;
  }
  return kept;
}

constexpr std::size_t kSampledRows = 32;

bool come_in_runs(const std::array<std::uint8_t, kBlockRows>& changes) {
  return 4 * std::count(changes.begin(), changes.begin() + kSampledRows, 1) <= std::ptrdiff_t{kSampledRows};
}

/// Gives each row the id of its run. `starts` must have room for one more.
void spread_over_runs(const GroupId* ids, std::uint32_t* starts, std::size_t runs, std::size_t rows, Lookahead* ahead,
                      GroupId* out) {
  constexpr std::size_t kStep = Lookahead::kStepRows;
  starts[runs] = static_cast<std::uint32_t>(rows);
  for (std::size_t run = 0; run < runs; ++run) {
    // Whole steps may pass the run's end, where the next run writes again.
    std::size_t row = starts[run];
    for (const GroupId id = ids[run]; row < starts[run + 1] && row + kStep <= rows; row += kStep) {
      if (ahead != nullptr) ahead->step();
      std::fill_n(out + row, kStep, id);
    }
    for (; row < starts[run + 1]; ++row) out[row] = ids[run];
  }
}

template <class Visit>
void visit_part(bool narrow, Visit visit) {
  narrow ? visit(std::int32_t{}) : visit(std::int64_t{});
}

}  // namespace

const KeyLoops& key_loops(Isa isa) { return code_for<KeyLoops>(isa, LANEFOLD_ISA_ENTRIES(lanefold_keys)); }

std::uint64_t fresh_seed() {
  thread_local std::uint64_t calls = 0;
  const std::array noise{static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count()),
                         reinterpret_cast<std::uintptr_t>(&calls), ++calls};
  return TextHash{}({reinterpret_cast<const char*>(noise.data()), sizeof(noise)});
}

WordTable::WordTable(Job& job, GroupTable& table, IdPool& ids)
    : loops_(key_loops(job.isa)), paths_(job.fast_paths), table_(table), ids_(ids) {}

WordTable::PartId WordTable::add_part(bool narrow) {
  mode_ = Mode::Stale;
  const auto has_room = [&](const Word& word) { return parts_[word.low].narrow && !word.high; };
  const auto half_full = narrow ? std::find_if(words_.rbegin(), words_.rend(), has_room) : words_.rend();
  if (half_full != words_.rend()) {
    parts_.push_back({narrow, parts_[half_full->low].offset + sizeof(std::int32_t)});
    half_full->high = parts_.size() - 1;
  } else {
    parts_.push_back({narrow, table_.add<std::uint64_t>().offset});
    words_.push_back({parts_.size() - 1, std::nullopt, fresh_seed()});
  }
  return parts_.size() - 1;
}

void WordTable::look_up(std::size_t rows, const std::uint64_t* mask, Lookahead* ahead, GroupId* out) {
  if (rows == 0) return;
  while (mode_ == Mode::Stale ||
         !(mode_ == Mode::Direct ? look_up_directly(rows, mask, ahead, out) : look_up_runs(rows, mask, ahead, out)))
    rebuild(rows, std::exchange(wanted_, 0));
  table_.grow(ids_.end());
}

bool WordTable::look_up_directly(std::size_t rows, const std::uint64_t* mask, Lookahead* ahead,
                                 GroupId* __restrict out) {
  std::array<std::uint32_t, kBlockRows> codes;
  std::fill_n(codes.begin(), parts_.empty() ? rows : 0, 0);
  for (const Part& part : parts_) {
    if (!loops_.add_codes(part.values, part.narrow, rows, part.range, &part == parts_.data(), codes.data()))
      return false;
  }
  ++paths_[FastPath::DirectKeys];
  std::array<std::uint8_t, kBlockRows> changes;
  const auto mark_changes = [&](std::size_t count) {
    changes[0] = 1;
    for (std::size_t row = 1; row < count; ++row) changes[row] = codes[row] != codes[row - 1] ? 1 : 0;
  };
  mark_changes(std::min(rows, kSampledRows));
  if (mask == nullptr && rows > kSampledRows && come_in_runs(changes)) {
    ++paths_[FastPath::KeyRuns];
    mark_changes(rows);
    std::array<std::uint32_t, kBlockRows + 1> starts;
    const std::size_t runs = list_marked(changes, rows, starts.data());
    std::array<GroupId, kBlockRows> found;
    find_or_add_directly(codes.data(), {starts.data(), runs}, found.data());
    table_.prefetch({found.data(), runs});
    spread_over_runs(found.data(), starts.data(), runs, rows, ahead, out);
    return true;
  }

  const std::uint32_t* const tags = slots_.data();
#pragma GCC unroll 8
  for (const std::uint32_t code : std::span(codes).first(bytes() >= 4 * kPrefetchFromBytes ? rows : 0))
    __builtin_prefetch(tags + code, 1, 2);
  GroupId marks = 0;
  for_each_with_lookahead(rows, ahead, [&](std::size_t row) { marks |= out[row] = tags[codes[row]] - 1; });
  if (marks >= kMaxGroups) {
    std::array<std::uint8_t, kBlockRows> missed;
    for (std::size_t row = 0; row < rows; ++row) missed[row] = out[row] == kMissing ? 1 : 0;
    std::array<std::uint32_t, kBlockRows> misses;
    std::size_t count = list_marked(missed, rows, misses.data());
    if (mask != nullptr) count = only_masked(mask, misses.data(), count, out);
    std::array<GroupId, kBlockRows> found;
    find_or_add_directly(codes.data(), {misses.data(), count}, found.data());
    for (std::size_t i = 0; i < count; ++i) out[misses[i]] = found[i];
  }
  table_.prefetch({out, rows});
  return true;
}

void WordTable::find_or_add_directly(const std::uint32_t* codes, std::span<const std::uint32_t> rows,
                                     GroupId* __restrict found) {
  table_.prepare(ids_.end() + rows.size());
  std::uint32_t* const tags = slots_.data();
  std::array<std::uint32_t, kBlockRows> added;
  std::size_t count = 0;
  for (std::uint32_t i = 0; i < rows.size(); ++i) {
    std::uint32_t& tag = tags[codes[rows[i]]];
    if (tag == 0) {
      tag = ids_.take() + 1;
      added[count++] = i;
    }
    found[i] = tag - 1;
  }
  for (PartId part = 0; part < parts_.size(); ++part) {
    visit_part(parts_[part].narrow, [&, values = parts_[part].values]<class T>(T) {
      const Strided<T> keys = stored<T>(part);
      for (const std::uint32_t i : std::span(added).first(count)) keys[found[i]] = load<T>(values, rows[i]);
    });
  }
}

void WordTable::pack_words(std::size_t rows) {
  block_.clear();
  packed_.reserve(words_.size() * stride_for(rows) * sizeof(std::uint64_t));
  auto* next = reinterpret_cast<std::uint64_t*>(packed_.data());
  for (const Word& word : words_) {
    const Part& low = parts_[word.low];
    if (low.narrow) loops_.pack(low.values, word.high ? parts_[*word.high].values : nullptr, rows, next);
    block_.push_back({low.narrow ? next : low.values, low.offset, word.seed});
    next += stride_for(rows);
  }
}

bool WordTable::look_up_runs(std::size_t rows, const std::uint64_t* mask, Lookahead* ahead, GroupId* out) {
  pack_words(rows);
  if (mask != nullptr || rows <= kSampledRows) return look_up_hashed(rows, mask, ahead, out);
  std::array<std::uint8_t, kBlockRows> changes;
  loops_.mark_changes(block_, kSampledRows, changes.data());
  if (!come_in_runs(changes)) return look_up_hashed(rows, mask, ahead, out);

  loops_.mark_changes(block_, rows, changes.data());
  std::array<std::uint32_t, kBlockRows + 1> starts;
  const std::size_t runs = list_marked(changes, rows, starts.data());
  auto* next = reinterpret_cast<std::uint64_t*>(packed_.data());
  for (KeyWord& word : block_) {
    for (std::size_t run = 0; run < runs; ++run) next[run] = load<std::uint64_t>(word.values, starts[run]);
    word.values = std::exchange(next, next + stride_for(rows));
  }
  std::array<GroupId, kBlockRows> found;
  if (!look_up_hashed(runs, nullptr, ahead, found.data())) return false;
  ++paths_[FastPath::KeyRuns];
  spread_over_runs(found.data(), starts.data(), runs, rows, ahead, out);
  return true;
}

bool WordTable::look_up_hashed(std::size_t rows, const std::uint64_t* mask, Lookahead* ahead, GroupId* out) {
  table_.prepare(2);  // An empty slot and a vacated one name these rows.
  Search search(block_, rows, buckets(), table_, ahead);
  loops_.hash(search);
  std::array<std::uint32_t, kBlockRows> misses;
  std::size_t count = loops_.find(search, out, misses.data());
  if (mask != nullptr) count = only_masked(mask, misses.data(), count, out);
  if (count == 0) return true;
  const bool has_ids = std::min(ids_.end() + count, kMaxGroups) <= slots_.size() / 2;
  if (!has_ids || vacated_ > slots_.size() / 8) {
    wanted_ = count;
    return false;
  }
  table_.prepare(ids_.end() + count);
  loops_.find_or_add(search, {misses.data(), count}, ids_, out);
  return true;
}

void WordTable::code_stored(std::span<const GroupId> groups, std::uint32_t* codes) const {
  std::array<std::int64_t, kBlockRows> values;
  std::fill_n(codes, groups.size(), 0);
  for (PartId part = 0; part < parts_.size(); ++part) {
    visit_part(parts_[part].narrow, [&]<class T>(T) {
      const Strided<T> keys = stored<T>(part);
      for (std::size_t i = 0; i < groups.size(); ++i) store(values.data(), i, keys[groups[i]]);
    });
    loops_.add_codes(values.data(), parts_[part].narrow, groups.size(), parts_[part].range, part == 0, codes);
  }
}

void WordTable::read_stored(std::span<const GroupId> groups) {
  block_.clear();
  packed_.reserve(words_.size() * stride_for(groups.size()) * sizeof(std::uint64_t));
  auto* next = reinterpret_cast<std::uint64_t*>(packed_.data());
  for (const Word& word : words_) {
    const Strided<char> keys = stored<char>(word.low);
    for (std::size_t i = 0; i < groups.size(); ++i) next[i] = load<std::uint64_t>(&keys[groups[i]]);
    block_.push_back({std::exchange(next, next + stride_for(groups.size())), parts_[word.low].offset, word.seed});
  }
}

void WordTable::erase(GroupId group) {
  if (mode_ == Mode::Direct) {
    std::uint32_t code = 0;
    code_stored({&group, 1}, &code);
    slots_[code] = 0;
  } else if (mode_ == Mode::Hashed) {
    read_stored({&group, 1});
    Search search(block_, 1, buckets(), table_, nullptr);
    loops_.hash(search);
    for (std::uint32_t at = Buckets::start_of(search.places.homes[0]);; at = search.buckets.next(at)) {
      const std::span bucket(&slots_[at], Buckets::kSlots);
      const auto slot = std::ranges::find(bucket, search.places.tags[0] | group);
      if (slot == bucket.end()) continue;
      // A search goes on past a full bucket, so that must still look full.
      *slot = std::ranges::count(bucket, 0) == 0 ? Buckets::kVacated : 0;
      vacated_ += *slot;
      return;
    }
  }
}

/// A range that was passed grows by a share of itself on that side, which keeps rebuilding rare as keys drift.
std::size_t WordTable::fit_ranges(const std::vector<Bounds>& bounds, std::uint64_t growth, std::size_t limit) {
  std::vector<KeyRange> ranges;
  std::uint64_t size = 1;
  for (PartId part = 0; part < parts_.size(); ++part) {
    const auto lowest = static_cast<std::uint64_t>(bounds[part].lowest);
    const std::uint64_t spread = static_cast<std::uint64_t>(bounds[part].highest) - lowest;
    if (spread >= limit) return 0;
    const KeyRange& old = parts_[part].range;
    const auto margin_at = [&](std::uint64_t end) -> std::uint64_t {
      if (growth == 0) return 0;
      return mode_ == Mode::Direct && end - static_cast<std::uint64_t>(old.base) >= old.size ? spread / growth
                                                                                             : spread / 32;
    };
    const std::uint64_t values = margin_at(lowest) + spread + 1 + margin_at(lowest + spread);
    ranges.push_back({static_cast<std::int64_t>(lowest - margin_at(lowest)), static_cast<std::uint32_t>(values),
                      static_cast<std::uint32_t>(size)});
    if ((size *= values) > limit) return 0;
  }
  for (PartId part = 0; growth != 0 && part < parts_.size(); ++part) parts_[part].range = ranges[part];
  return size;
}

void WordTable::for_each_stored(const std::function<void(std::span<const GroupId>)>& visit) const {
  for_each_part(ids_.end(), [&](std::size_t first, std::size_t size) {
    std::array<GroupId, kBlockRows> groups;
    std::iota(groups.begin(), groups.begin() + size, static_cast<GroupId>(first));
    const auto is_free = [&](GroupId id) { return !ids_.is_used(id); };
    const auto all = std::span(groups).first(size);
    visit(ids_.size() == ids_.end() ? all : std::span(all.begin(), std::ranges::remove_if(all, is_free).begin()));
  });
}

std::size_t WordTable::choose_ranges(std::size_t rows) {
  constexpr std::size_t kAlwaysDirect = std::size_t{1} << 16;
  // Up to this, a direct table is little larger than a hash table, and has no second miss.
  constexpr std::size_t kSlotsPerKey = 10;
  const std::size_t limit = std::clamp(kSlotsPerKey * ids_.size(), kAlwaysDirect, kMaxGroups / 2);
  if (rows == 0 && ids_.size() == 0) return 0;
  std::vector<Bounds> bounds(parts_.size());
  const auto include = [&](std::size_t count, auto value_of) {
    for (PartId part = 0; part < parts_.size(); ++part) {
      visit_part(parts_[part].narrow, [&](auto blank) {
        Bounds known = bounds[part];
        for (std::size_t i = 0; i < count; ++i) {
          const std::int64_t value = value_of(blank, part, i);
          known = {std::min(known.lowest, value), std::max(known.highest, value)};
        }
        bounds[part] = known;
      });
    }
  };
  include(rows, [&]<class T>(T, PartId part, std::size_t row) { return load<T>(parts_[part].values, row); });
  if (rows > 0 && fit_ranges(bounds, 0, limit) == 0) return 0;
  for_each_stored([&](std::span<const GroupId> groups) {
    include(groups.size(), [&]<class T>(T, PartId part, std::size_t i) { return stored<T>(part)[groups[i]]; });
  });
  const std::size_t roomy = fit_ranges(bounds, 1, limit);
  return roomy != 0 ? roomy : fit_ranges(bounds, 4, limit);
}

void WordTable::rebuild(std::size_t rows, std::size_t more) {
  // Small tables grow in larger steps, since the room costs little.
  constexpr std::size_t kSmallSlots = std::size_t{1} << 15;
  const std::size_t direct = choose_ranges(rows);
  const std::size_t needed =
      std::bit_ceil(std::clamp<std::size_t>(2 * (ids_.end() + std::max(more, rows)), 16, 2 * kMaxGroups));
  const bool was_full = mode_ == Mode::Hashed && more > 0;
  const std::size_t hashed = was_full && ids_.end() + more <= slots_.size() / 2 ? slots_.size()
                             : needed < kSmallSlots                             ? std::min(4 * needed, kSmallSlots)
                                                                                : needed;
  mode_ = Mode::Stale;
  vacated_ = 0;
  if (was_full && direct == 0 && hashed >= slots_.size() && hashed <= std::size_t{1} << Buckets::kKnownBits) {
    spread_to(hashed);
  } else {
    slots_ = PageVector<std::uint32_t>();
    if (direct == 0 && rows == 0 && ids_.size() == 0) return;
    slots_.resize(direct != 0 ? direct : hashed);
    for_each_stored([&](std::span<const GroupId> block) { direct != 0 ? index_directly(block) : index_hashed(block); });
  }
  mode_ = direct != 0 ? Mode::Direct : Mode::Hashed;
}

void WordTable::spread_to(std::size_t slots) {
  const Buckets old = buckets();
  const PageVector<std::uint32_t> kept = std::exchange(slots_, PageVector<std::uint32_t>(slots));
  std::array<GroupId, 2 * kBlockRows> strays;
  std::size_t count = 0;
  for_each_part(kept.size(), [&](std::size_t first, std::size_t size) {
    count += loops_.spread(old, first, size, buckets(), &strays[count]);
    if (count < kBlockRows / 2 && first + size < kept.size()) return;
    for_each_part(std::exchange(count, 0), [&](std::size_t start, std::size_t listed) {
      table_.prefetch({&strays[start], listed});
      index_hashed({&strays[start], listed});
    });
  });
}

void WordTable::index_directly(std::span<const GroupId> groups) {
  std::array<std::uint32_t, kBlockRows> codes;
  code_stored(groups, codes.data());
  for (std::size_t i = 0; i < groups.size(); ++i) slots_[codes[i]] = groups[i] + 1;
}

void WordTable::index_hashed(std::span<const GroupId> groups) {
  read_stored(groups);
  Search search(block_, groups.size(), buckets(), table_, nullptr);
  loops_.hash(search);
  loops_.add(search, groups.data());
}

}  // namespace lanefold
