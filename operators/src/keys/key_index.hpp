#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <lanefold/accumulator.hpp>
#include <lanefold/builder.hpp>

namespace lanefold {

inline constexpr std::size_t kMaxGroups = std::size_t{1} << 31;

/// Hands out dense ids, and hands a freed one out again first.
class IdPool {
 public:
  /// One more than the highest id ever given.
  std::size_t end() const { return end_; }
  std::size_t size() const { return end_ - free_.size(); }
  bool is_used(GroupId id) const { return id >= is_free_.size() ? id < end_ : !is_free_[id]; }

  GroupId take() {
    if (free_.empty()) [[likely]] {
      if (end_ == kMaxGroups) fail("the number of groups passes the limit of 2^31");
      return static_cast<GroupId>(end_++);
    }
    const GroupId id = free_.back();
    free_.pop_back();
    is_free_[id] = false;
    return id;
  }
  void give_back(GroupId id) {
    if (is_free_.size() <= id) is_free_.resize(end_);
    is_free_[id] = true;
    free_.push_back(id);
  }
  /// Starts again with the ids below `size` in use.
  void renumber(std::size_t size) {
    *this = {};
    end_ = size;
  }

  std::vector<GroupId> used() const;
  /// Whether so many are free that renumbering would pay for itself.
  bool is_sparse() const { return end_ > 4 * kBlockRows && size() < end_ / 4; }
  std::size_t bytes() const { return capacity_bytes(free_) + is_free_.capacity() / 8; }

 private:
  std::size_t end_ = 0;
  std::vector<GroupId> free_;
  std::vector<bool> is_free_;
};

/// Gives each distinct key a dense id. NULL is a key, all NaNs are one, and so are -0.0 and 0.0.
/// Ids follow from the order of the rows alone, never from a hash.
class KeyIndex {
 public:
  KeyIndex() = default;
  KeyIndex(const KeyIndex&) = delete;
  KeyIndex& operator=(const KeyIndex&) = delete;
  virtual ~KeyIndex() = default;

  const IdPool& ids() const { return ids_; }

  /// Finds each row's id, adding the keys that are new.
  virtual void look_up(std::span<const Block> keys, std::size_t rows, GroupId* out) = 0;
  /// Only the row engine's index has this.
  virtual GroupId look_up_row(std::span<const Datum> key);
  /// Appends the keys to one builder for each key column.
  virtual void write_keys(std::span<const GroupId> groups, std::span<ColumnBuilder> out) const = 0;
  virtual std::size_t bytes() const = 0;

  void erase(GroupId group);
  /// Keeps only these keys, renumbered from 0 in this order.
  void keep(std::span<const GroupId> groups);

 protected:
  virtual void erase_key(GroupId group) = 0;
  /// The ids are already renumbered.
  virtual void keep_keys(std::span<const GroupId> groups) = 0;

  GroupId take_id() { return ids_.take(); }
  /// The id of a lone key column's NULL, which no table holds.
  GroupId null_id() { return null_id_ ? *null_id_ : null_id_.emplace(take_id()); }
  bool is_null(GroupId group) const { return group == null_id_; }
  bool is_in_table(GroupId group) const { return ids_.is_used(group) && !is_null(group); }

  /// Calls `look_up(keys, count, ids)` on the keys that are not NULL.
  template <class Key, class LookUp>
  void look_up_valid(const void* keys, const std::uint64_t* validity, std::size_t rows, GroupId* out, LookUp look_up) {
    if (all_rows(validity, rows)) return look_up(keys, rows, out);
    std::array<Key, kBlockRows> valid;
    std::array<GroupId, kBlockRows> found;
    std::size_t count = 0;
    for_each_row(validity, rows, [&](std::size_t row) { valid[count++] = load<Key>(keys, row); });
    look_up(valid.data(), count, found.data());
    std::fill_n(out, rows, null_id());
    count = 0;
    for_each_row(validity, rows, [&](std::size_t row) { out[row] = found[count++]; });
  }

 private:
  IdPool ids_;
  std::optional<GroupId> null_id_;
};

/// Picks the index that suits the key's types.
std::unique_ptr<KeyIndex> make_key_index(const std::vector<Type>& types, Backend backend);

/// For keys that fit 64 bits: one column, or several narrow ones packed. With no columns there is one key.
bool fits_word(const std::vector<Type>& types);
std::unique_ptr<KeyIndex> make_word_index(const std::vector<Type>& types);
/// For any key, as bytes.
std::unique_ptr<KeyIndex> make_text_index(const std::vector<Type>& types);
/// The row engine's: a general-purpose hash map.
std::unique_ptr<KeyIndex> make_row_index(const std::vector<Type>& types);

/// A fixed-width key as an integer, equal for equal keys.
template <FixedWidth T>
auto key_bits(T value) {
  if constexpr (std::floating_point<T>) {
    return std::bit_cast<BitsOf<T>>(canonical_nan<T>(value + 0));
  } else {
    return value;
  }
}

}  // namespace lanefold
