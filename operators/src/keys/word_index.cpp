#include <algorithm>
#include <limits>

#include "keys/key_index.hpp"
#include "keys/slot_table.hpp"
#include "keys/word_cache.hpp"

namespace lanefold {
namespace {

/// A value's bits, and one more for NULL.
std::size_t packed_bits(const Type& type) { return 8 * width(type.storage()) + 1; }

std::uint64_t read_ahead(const void* words, std::size_t row) {
  __builtin_prefetch(static_cast<const std::uint64_t*>(words) + row + WordCache::kWordsAhead);
  return load<std::uint64_t>(words, row);
}

template <class T>
concept WordSized = FixedWidth<T> && sizeof(T) <= 8;

class WordIndex final : public KeyIndex {
 public:
  explicit WordIndex(const std::vector<Type>& types) : packed_(types.size() != 1), keys_(1) {}

  void look_up(std::span<const Block> keys, std::size_t rows, GroupId* out) override {
    std::array<std::uint64_t, kBlockRows> words;
    if (packed_) return look_up_words(pack(keys, rows, words), rows, out);
    const void* values = keys[0].type->storage() == Storage::Int64 ? keys[0].values : widen(keys[0], rows, words);
    look_up_valid<std::uint64_t>(
        values, keys[0].validity, rows, out,
        [&](const void* valid, std::size_t count, GroupId* ids) { look_up_words(valid, count, ids); });
  }

  void write_keys(std::span<const GroupId> groups, std::span<ColumnBuilder> out) const override {
    std::size_t shift = 0;
    for (ColumnBuilder& column : out) {
      visit_storage(column.type().storage(), [&]<class T>(T) {
        if constexpr (WordSized<T>) {
          for (const GroupId group : groups) {
            const std::uint64_t bits = is_null(group) ? 0 : keys_[group + 1] >> shift;
            const bool null = packed_ ? ((bits >> (8 * sizeof(T) % 64)) & 1) != 0 : is_null(group);
            null ? column.append_null() : column.append(load<T>(&bits));
          }
        }
      });
      shift += packed_bits(column.type());
    }
  }

  std::size_t bytes() const override {
    return capacity_bytes(keys_) + capacity_bytes(direct_) + table_.bytes() + cache_.bytes() + ids().bytes();
  }

 private:
  static const void* widen(const Block& key, std::size_t rows, std::array<std::uint64_t, kBlockRows>& words) {
    visit_storage(key.type->storage(), [&]<class T>(T) {
      if constexpr (WordSized<T>) {
        for (std::size_t row = 0; row < rows; ++row)
          words[row] = static_cast<std::uint64_t>(std::int64_t{key_bits(key.get<T>(row))});
      }
    });
    return words.data();
  }

  static const void* pack(std::span<const Block> keys, std::size_t rows, std::array<std::uint64_t, kBlockRows>& words) {
    std::fill_n(words.begin(), rows, 0);
    std::size_t shift = 0;
    for (const Block& key : keys) {
      std::array<std::uint64_t, kBlockRows> column;
      widen(key, rows, column);
      const std::uint64_t null = std::uint64_t{1} << (packed_bits(*key.type) - 1);
      for (std::size_t row = 0; row < rows; ++row)
        words[row] |= (has_row(key.validity, row) ? column[row] & (null - 1) : null) << shift;
      shift += packed_bits(*key.type);
    }
    return words.data();
  }

  bool is_cached(std::size_t rows) const { return hashed_ && ids().end() + rows < WordCache::kMostTags; }

  void look_up_words(const void* words, std::size_t rows, GroupId* out) {
    if (!is_cached(rows)) return look_up_in_table(words, rows, out);
    cache_.make_room(ids().size(), table_.seed());
    if (cache_.look_up(words, rows, keys_.data(), out)) return;
    // Sorted keys miss in runs, and each run is looked up once.
    std::array<std::uint16_t, kBlockRows> missed;
    std::array<std::uint16_t, kBlockRows> run_of;
    std::array<std::uint64_t, kBlockRows> run_words;
    std::size_t count = 0;
    std::size_t runs = 0;
    std::uint64_t previous = ~load<std::uint64_t>(words, 0);
    for (std::size_t row = 0; row < rows; ++row) {
      const std::uint64_t word = run_words[runs] = load<std::uint64_t>(words, row);
      const bool misses = !WordCache::is_found(out[row], word, keys_.data());
      runs += misses & (std::exchange(previous, word) != word);
      missed[count] = static_cast<std::uint16_t>(row);
      run_of[count] = static_cast<std::uint16_t>(runs - 1);
      count += misses;
    }
    std::array<GroupId, kBlockRows> found;
    look_up_in_table(run_words.data(), runs, found.data());
    for (std::size_t i = 0; i < runs; ++i) cache_.insert(found[i] + 1, keys_.data());
    for (std::size_t i = 0; i < count; ++i) out[missed[i]] = found[run_of[i]];
  }

  void look_up_in_table(const void* words, std::size_t rows, GroupId* out) {
    while (!(hashed_ ? look_up_hashed(words, rows, out) : look_up_directly(words, rows, out))) rebuild(words, rows);
  }

  bool look_up_directly(const void* words, std::size_t rows, GroupId* __restrict out) {
    std::uint32_t* const tags = direct_.data();
    const std::size_t range = direct_.size();
    const std::uint64_t base = base_;
#pragma GCC unroll 4
    for (std::size_t row = 0; row < rows; ++row) {
      const std::uint64_t word = read_ahead(words, row);
      if (word - base >= range) [[unlikely]]
        return false;
      std::uint32_t& tag = tags[word - base];
      if (tag == 0) [[unlikely]]
        tag = add(word);
      out[row] = tag - 1;
    }
    return true;
  }

  bool look_up_hashed(const void* words, std::size_t rows, GroupId* out) {
    // With room for a whole block of new keys, the array cannot move during the lookup.
    grow_to(keys_, ids().end() + rows + 1);
    const auto word = [words](std::size_t row) { return load<std::uint64_t>(words, row); };
    return table_.look_up(
        rows, keys_.data(), [=, seed = table_.seed()](std::size_t row) { return mix(read_ahead(words, row) ^ seed); },
        [=, keys = keys_.data()](std::uint32_t tag, std::size_t row) { return keys[tag] == word(row); },
        [&](std::size_t row) { return table_.has_room_for(ids().size() + 1) ? add(word(row)) : 0; }, out);
  }

  std::uint32_t add(std::uint64_t word) {
    const std::uint32_t tag = take_id() + 1;
    grow_to(keys_, std::size_t{tag} + 1);
    keys_[tag] = word;
    return tag;
  }

  auto hash_of_tag() const {
    return [this](std::size_t tag) { return mix(keys_[tag] ^ table_.seed()); };
  }

  /// Makes room for the keys held and for these words: by their offset if the range is small, or else by their hash.
  void rebuild(const void* words, std::size_t rows) {
    grow_to(keys_, ids().end() + 1);
    auto lowest = std::numeric_limits<std::int64_t>::max();
    auto highest = std::numeric_limits<std::int64_t>::min();
    const auto include = [&](std::uint64_t word) {
      lowest = std::min(lowest, static_cast<std::int64_t>(word));
      highest = std::max(highest, static_cast<std::int64_t>(word));
    };
    for (std::size_t row = 0; row < rows; ++row) include(load<std::uint64_t>(words, row));
    for (GroupId group = 0; group < ids().end(); ++group) {
      if (is_in_table(group)) include(keys_[group + 1]);
    }
    const std::uint64_t spread = static_cast<std::uint64_t>(highest) - static_cast<std::uint64_t>(lowest);
    direct_ = PageVector<std::uint32_t>();
    hashed_ = spread > std::max(kAlwaysDirectRange, kRangePerKey * ids().size());
    table_.clear(hashed_ ? ids().size() + ids().size() / 2 + 1 : 0);
    if (hashed_)
      return table_.fill(
          ids().end(), [&](std::uint32_t tag) { return is_in_table(tag - 1); }, hash_of_tag());

    // The margins keep rebuilding rare when keys drift up or down.
    const std::uint64_t margin = spread / 4 + 64;
    base_ = static_cast<std::uint64_t>(lowest) - margin;
    direct_.resize(spread + 2 * margin);
    for (GroupId group = 0; group < ids().end(); ++group) {
      if (is_in_table(group)) direct_[keys_[group + 1] - base_] = group + 1;
    }
  }

  void erase_key(GroupId group) override {
    cache_.erase(group + 1, keys_.data());
    if (hashed_) return table_.erase(group + 1, hash_of_tag());
    direct_[keys_[group + 1] - base_] = 0;
  }

  void keep_keys(std::span<const GroupId> groups) override {
    PageVector<std::uint64_t> kept(groups.size() + 1);
    grow_to(keys_, groups.empty() ? 0 : *std::ranges::max_element(groups) + std::size_t{2});
    for (std::size_t i = 0; i < groups.size(); ++i) kept[i + 1] = keys_[groups[i] + 1];
    keys_ = std::move(kept);
    cache_.clear();
    rebuild(nullptr, 0);
  }

  static constexpr std::uint64_t kAlwaysDirectRange = 1 << 15;
  /// Up to this, the direct table is no larger than a hash table would be.
  static constexpr std::uint64_t kRangePerKey = 4;

  bool packed_;
  bool hashed_ = false;
  PageVector<std::uint64_t> keys_;  ///< By tag.
  SlotTable table_;
  WordCache cache_;
  PageVector<std::uint32_t> direct_;  ///< The tag of each key from `base_` on.
  std::uint64_t base_ = 0;
};

}  // namespace

bool fits_word(const std::vector<Type>& types) {
  std::size_t bits = 0;
  for (const Type& type : types) bits += packed_bits(type);
  return bits <= (types.size() == 1 ? 65 : 64);
}

std::unique_ptr<KeyIndex> make_word_index(const std::vector<Type>& types) { return std::make_unique<WordIndex>(types); }

}  // namespace lanefold
