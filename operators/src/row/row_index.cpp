#include <tsl/robin_map.h>

#include "groups/key_bytes.hpp"
#include "groups/key_index.hpp"
#include "groups/text_hash.hpp"

namespace lanefold {
namespace {

struct Hash {
  std::size_t operator()(std::int64_t number) const {
    const std::uint64_t bits = static_cast<std::uint64_t>(number) * 0x9E3779B97F4A7C15;
    return std::rotl((bits ^ (bits >> 32)) * 0xD6E8FEB86659FD93, 32);
  }
  std::size_t operator()(std::string_view text) const { return TextHash{}(text); }
};

/// `Key` is int64 for a lone integer, and a string for a lone string or an encoded key.
template <class Key>
class RowIndex final : public KeyIndex {
  static constexpr bool kInteger = std::is_same_v<Key, std::int64_t>;

 public:
  explicit RowIndex(std::vector<Type> types)
      : types_(std::move(types)), encoded_(!kInteger && (types_.size() != 1 || types_[0].storage() != Storage::Text)) {}

  GroupId look_up_row(std::span<const Datum> key) override {
    if (!encoded_ && key[0].is_null()) return null_id();
    if constexpr (kInteger) {
      return find_or_add(wide_ ? key[0].as<std::int64_t>() : std::int64_t{key[0].as<std::int32_t>()});
    } else {
      return find_or_add(encoded_ ? encoder_.encode_row(key, types_) : key[0].as<std::string_view>());
    }
  }

  void look_up(const KeyRows& rows, GroupId* out) override {
    std::vector<Datum> key(rows.columns.size());
    for (std::size_t row = 0; row < rows.size; ++row) {
      for (std::size_t i = 0; i < key.size(); ++i) {
        const KeyColumn& part = rows.columns[i];
        key[i] = part.column == nullptr ? part.block.at(row) : part.column->at(part.first + row);
      }
      out[row] = has_row(rows.mask, row) ? look_up_row(key) : 0;
    }
  }

  void write_keys(std::span<const GroupId> groups, std::span<ColumnBuilder> out) const override {
    for (const GroupId group : groups) {
      if (is_null(group)) {
        out[0].append_null();
      } else if constexpr (kInteger) {
        wide_ ? out[0].append(keys_[group]) : out[0].append(static_cast<std::int32_t>(keys_[group]));
      } else {
        encoded_ ? decode_key(keys_[group], out) : out[0].append(std::string_view(keys_[group]));
      }
    }
  }

  std::size_t bytes() const override {
    return map_.bucket_count() * (sizeof(Key) + 16) + 2 * heap_bytes(keys_) - capacity_bytes(keys_);
  }

  void erase(GroupId group) override {
    is_null(group) ? null_id_.reset() : static_cast<void>(map_.erase(std::exchange(keys_[group], {})));
    ids_.give_back(group);
  }

  void keep(std::span<const GroupId> groups) override {
    const auto null = std::ranges::find_if(groups, [&](GroupId group) { return is_null(group); });
    null_id_ = null == groups.end() ? std::nullopt : std::optional(static_cast<GroupId>(null - groups.begin()));
    ids_.renumber(groups.size());
    keep_only(keys_, groups);
    map_ = Map();
    for (GroupId group = 0; group < groups.size(); ++group) {
      if (!is_null(group)) map_.emplace(keys_[group], group);
    }
  }

 private:
  /// The id of a lone key column's NULL, which the map does not hold.
  GroupId null_id() { return null_id_ ? *null_id_ : null_id_.emplace(ids_.take()); }
  bool is_null(GroupId group) const { return group == null_id_; }

  template <class Probe>
  GroupId find_or_add(Probe probe) {
    const std::size_t hash = Hash{}(probe);
    if (const auto found = map_.find(probe, hash); found != map_.end()) return found->second;
    const GroupId group = ids_.take();
    grow_to(keys_, std::size_t{group} + 1);
    keys_[group] = probe;
    map_.emplace(probe, group);
    return group;
  }

  using Map = tsl::robin_map<Key, GroupId, Hash, std::equal_to<>, PageAllocator<std::pair<Key, GroupId>>, !kInteger>;

  std::vector<Type> types_;
  bool encoded_;
  bool wide_ = kInteger && types_[0].storage() == Storage::Int64;
  KeyEncoder encoder_;
  std::optional<GroupId> null_id_;
  Map map_;
  PageVector<Key> keys_;
};

}  // namespace

std::unique_ptr<KeyIndex> make_row_index(const std::vector<Type>& types) {
  if (types.size() == 1 && (types[0].storage() == Storage::Int64 || types[0].storage() == Storage::Int32)) {
    return std::make_unique<RowIndex<std::int64_t>>(types);
  }
  return std::make_unique<RowIndex<std::string>>(types);
}

}  // namespace lanefold
