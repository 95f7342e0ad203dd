#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include <lanefold/accumulator.hpp>

namespace lanefold {

/// Finds the keys that have had no row for a while. A row costs one store: a key's place in the queue is put right
/// only when it comes up.
class IdleTimer {
 public:
  void touch(GroupId key, std::int64_t now) {
    grow_to(keys_, std::size_t{key} + 1);
    Key& entry = keys_[key];
    entry.last_seen = now;
    entry.present = true;
    if (!std::exchange(entry.queued, true)) enqueue(key);
  }
  void forget(GroupId key) {
    if (key < keys_.size()) keys_[key].present = false;
  }
  std::int64_t last_seen(GroupId key) const { return keys_[key].last_seen; }

  /// The keys last seen at or before `cutoff`. They stay unknown until touched again.
  std::vector<GroupId> take_idle(std::int64_t cutoff) {
    std::vector<GroupId> idle;
    while (!queue_.empty() && queue_.front().first <= cutoff) {
      std::ranges::pop_heap(queue_, std::greater<>());
      const GroupId key = queue_.back().second;
      queue_.pop_back();
      Key& entry = keys_[key];
      entry.queued = entry.present && entry.last_seen > cutoff;
      if (entry.queued) {
        enqueue(key);
      } else if (entry.present) {
        idle.push_back(key);
      }
    }
    return idle;
  }

  void keep(std::span<const GroupId> keys) {
    const IdleTimer old = std::exchange(*this, {});
    for (GroupId key = 0; key < keys.size(); ++key) touch(key, old.last_seen(keys[key]));
  }
  std::size_t bytes() const { return capacity_bytes(keys_) + capacity_bytes(queue_); }

 private:
  struct Key {
    std::int64_t last_seen = 0;
    bool present = false;
    bool queued = false;
  };

  void enqueue(GroupId key) {
    queue_.emplace_back(keys_[key].last_seen, key);
    std::ranges::push_heap(queue_, std::greater<>());
  }

  PageVector<Key> keys_;
  std::vector<std::pair<std::int64_t, GroupId>> queue_;
};

}  // namespace lanefold
