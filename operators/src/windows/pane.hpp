#pragma once

#include <map>
#include <vector>

#include <tsl/robin_map.h>

#include <lanefold/group_table.hpp>

namespace lanefold {

/// The keys that have rows in a stretch of time, each with the slot of its state.
class Pane {
 public:
  std::size_t size() const { return keys_.size(); }
  std::span<const GroupId> keys() const { return keys_; }
  std::span<GroupId> slots() { return slots_; }
  std::size_t bytes() const {
    constexpr std::size_t kInMap = 40;
    return sizeof(Pane) + kInMap + capacity_bytes(keys_) + capacity_bytes(slots_) + 12 * index_.bucket_count();
  }

  void reserve(std::size_t keys) {
    keys_.reserve(keys);
    slots_.reserve(keys);
  }
  void add(GroupId key, GroupId slot) {
    keys_.push_back(key);
    slots_.push_back(slot);
  }
  /// Only rows out of order need this, so the index is made as it is needed.
  std::optional<GroupId> find(GroupId key) {
    constexpr std::size_t kFewKeys = 16;
    if (size() <= kFewKeys) {
      const auto place = static_cast<std::size_t>(std::ranges::find(keys_, key) - keys_.begin());
      return place == size() ? std::nullopt : std::optional(slots_[place]);
    }
    if (index_.empty()) index_.reserve(size());
    for (auto place = static_cast<std::uint32_t>(index_.size()); place < size(); ++place)
      index_.emplace(keys_[place], place);
    const auto found = index_.find(key);
    return found == index_.end() ? std::nullopt : std::optional(slots_[found->second]);
  }
  void renumber_keys(std::span<const GroupId> new_ids) {
    for (GroupId& key : keys_) key = new_ids[key];
    index_ = {};
  }

 private:
  struct Hash {
    std::size_t operator()(GroupId key) const { return key * 0x9E3779B97F4A7C15 >> 32; }
  };

  std::vector<GroupId> keys_;
  std::vector<GroupId> slots_;
  tsl::robin_map<GroupId, std::uint32_t, Hash> index_;
};

/// By their numbers. A pane is one slide long.
using Panes = std::map<std::int64_t, Pane>;

}  // namespace lanefold
