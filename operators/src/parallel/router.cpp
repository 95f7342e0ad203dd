#include "parallel/router.hpp"

#include <numeric>

#include "groups/text_hash.hpp"

namespace lanefold {
namespace {

std::uint32_t hash_text(std::string_view text) { return static_cast<std::uint32_t>(TextHash{}(text) >> 33); }

}  // namespace

void Router::Hasher::hash(const KeyColumn& key, std::size_t rows, const std::uint64_t* mask,
                          std::uint32_t* __restrict out) {
  const auto hash_entries = [](std::span<const std::string_view> texts, std::uint32_t* codes) {
    std::ranges::transform(texts, codes, hash_text);
  };
  if (key.is_dictionary() && key.column->type.storage() == Storage::Text &&
      dictionary.translate(*key.column, key.first, rows, hash_entries, out))
    return;
  Block block = key.read(reader, rows);
  if (block.type->storage() == Storage::Cell) block = flattener.flatten(block, rows);
  visit_storage(block.type->storage(), [&]<class T>(T) {
    if constexpr (FixedWidth<T>) {
      for (std::size_t row = 0; row < rows; ++row) {
        const auto bits = static_cast<std::uint64_t>(key_bits(block.get<T>(row)));
        out[row] = static_cast<std::uint32_t>(bits) + static_cast<std::uint32_t>(bits >> 32) * 0x2545F491U;
      }
    } else {
      RowBits both;
      std::fill_n(out, rows, 0);
      for_each_row(intersect(block.validity, mask, rows, both), rows,
                   [&](std::size_t row) { out[row] = hash_text(block.get<std::string_view>(row)); });
    }
  });
  for_each_row(complement(block.validity, rows).data(), rows, [&](std::size_t row) { out[row] = 0; });
}

void Router::add(std::span<const KeyColumn> keys, std::size_t rows, const std::uint64_t* mask) {
  hashers_.resize(keys.size());
  std::array<std::uint32_t, kBlockRows> hashes{};
  for (std::size_t i = 0; i < keys.size(); ++i) {
    std::array<std::uint32_t, kBlockRows> own;
    hashers_[i].hash(keys[i], rows, mask, own.data());
    for (std::size_t row = 0; row < rows; ++row) {
      const std::uint32_t mixed = (hashes[row] ^ own[row]) * 0xC2B2AE35U;
      hashes[row] = (mixed ^ mixed >> 16) * 0x27D4EB2FU;
    }
  }
  const auto workers = static_cast<std::uint16_t>(starts_.size() - 2);
  owners_.resize(owners_.size() + rows);
  std::uint16_t* const owners = owners_.data() + owners_.size() - rows;
  for (std::size_t row = 0; row < rows; ++row)
    owners[row] = static_cast<std::uint16_t>((hashes[row] >> 16) * workers >> 16);
  for_each_row(complement(mask, rows).data(), rows, [&](std::size_t row) { owners[row] = workers; });
}

void Router::add(std::span<const GroupId> keys, const std::uint16_t* owner_of) {
  owners_.resize(owners_.size() + keys.size());
  std::ranges::transform(keys, owners_.data() + owners_.size() - keys.size(),
                         [owner_of](GroupId key) { return owner_of[key]; });
}

void Router::add(const Batch& batch, std::size_t key_count) {
  std::vector<KeyColumn> keys(key_count);
  for_each_slice(Input{batch}, [&](const Slice& slice) {
    for (std::size_t i = 0; i < key_count; ++i) keys[i] = {&batch.columns[i], slice.first};
    add(keys, slice.size, nullptr);
  });
}

/// A pass for each, which is on lanes.
void Router::list_for_each_worker() {
  order_.resize(std::max(order_.size(), owners_.size() + kBlockRows));
  std::size_t listed = 0;
  for (std::uint16_t worker = 0; worker + 2U < starts_.size(); ++worker) {
    starts_[worker] = listed;
    for_each_part(owners_.size(), [&](std::size_t first, std::size_t rows) {
      std::array<std::uint8_t, kBlockRows> marks{};
      const std::uint16_t* const owners = owners_.data() + first;
      for (std::size_t row = 0; row < rows; ++row) marks[row] = owners[row] == worker ? 1 : 0;
      RowBits own;
      pack_bits(marks.data(), rows, own.data());
      listed += list_rows(own.data(), rows, order_.data() + listed, static_cast<std::uint32_t>(first));
    });
  }
  starts_[starts_.size() - 2] = listed;
  owners_.clear();
}

/// Four stretches of the rows go in step, so that a row seldom waits for the count that the one before has changed.
void Router::sort() {
  constexpr std::size_t kStretches = 4;
  constexpr std::size_t kFewWorkers = 4;
  const std::size_t places = starts_.size() - 1;
  if (places - 1 <= kFewWorkers) return list_for_each_worker();
  const std::size_t each = (owners_.size() + kStretches - 1) / kStretches;
  owners_.resize(kStretches * each, static_cast<std::uint16_t>(places - 1));
  order_.resize(std::max(order_.size(), owners_.size()));
  std::vector<std::uint32_t> counts(places * kStretches + 1);
  const auto for_each_owner = [&, owners = owners_.data()](auto visit) {
    for (std::size_t i = 0; i < each; ++i) {
#pragma GCC unroll 4
      for (std::size_t stretch = 0; stretch < kStretches; ++stretch)
        visit(stretch * each + i, owners[stretch * each + i] * kStretches + stretch);
    }
  };
  for_each_owner([next = counts.data() + 1](std::size_t /*row*/, std::size_t place) { ++next[place]; });
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  for (std::size_t owner = 0; owner <= places; ++owner) starts_[owner] = counts[owner * kStretches];
  for_each_owner([next = counts.data(), order = order_.data()](std::size_t row, std::size_t place) {
    order[next[place]++] = static_cast<std::uint32_t>(row);
  });
  owners_.clear();
}

Column Router::sorted(std::size_t slot, const Column& column) {
  if (slot >= gatherers_.size()) gatherers_.resize(slot + 1);
  Column result;
  gatherers_[slot].gather(column, order(), result);
  return result;
}

Batch Router::sorted(const Batch& batch) {
  Batch result{order().size()};
  for (const Column& column : batch.columns) result.columns.push_back(sorted(result.columns.size(), column));
  return result;
}

Batch Router::sorted(const Batch& batch, std::span<const std::size_t> columns) {
  Batch result{order().size(), std::vector(batch.columns.size(), Column{.size = order().size()})};
  for (const std::size_t i : columns) result.columns[i] = sorted(i, batch.columns[i]);
  if (batch.kinds) result.kinds = sorted(batch.columns.size(), *batch.kinds);
  return result;
}

void Router::list_origins(std::size_t first, PageVector<std::uint32_t>& out) const {
  out.resize(std::max(out.size(), order().size()));
  for (std::size_t worker = 0; worker + 2 < starts_.size(); ++worker)
    list_origins_of(worker, first, out, starts_[worker]);
}

std::size_t Router::list_origins_of(std::size_t worker, std::size_t first, PageVector<std::uint32_t>& out,
                                    std::size_t at) const {
  const auto [begin, end] = range_of(worker);
  out.resize(std::max(out.size(), at + end - begin));
  std::ranges::transform(order().subspan(begin, end - begin), out.data() + at,
                         [start = static_cast<std::uint32_t>(first)](std::uint32_t row) { return start + row; });
  return at + end - begin;
}

}  // namespace lanefold
