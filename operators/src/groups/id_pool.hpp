#pragma once

#include <numeric>
#include <vector>

#include <lanefold/bits.hpp>
#include <lanefold/error.hpp>
#include <lanefold/group_table.hpp>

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

  std::vector<GroupId> used() const {
    std::vector<GroupId> ids(end_);
    std::iota(ids.begin(), ids.end(), 0);
    if (!free_.empty()) std::erase_if(ids, [&](GroupId id) { return !is_used(id); });
    return ids;
  }
  /// Whether so many are free that renumbering would pay for itself.
  bool is_sparse() const { return end_ > 4 * kBlockRows && size() < end_ / 4; }
  std::size_t bytes() const { return capacity_bytes(free_) + is_free_.capacity() / 8; }

 private:
  std::size_t end_ = 0;
  std::vector<GroupId> free_;
  std::vector<bool> is_free_;
};

}  // namespace lanefold
