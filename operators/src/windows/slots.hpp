#pragma once

#include <vector>

#include "aggregate/calls.hpp"
#include "groups/id_pool.hpp"

namespace lanefold {

/// Accumulator groups that are handed out one at a time: for a pane, a session, or a merged result.
class Slots {
 public:
  explicit Slots(AggregateCalls& calls) : calls_(calls) {}

  AggregateCalls& calls() const { return calls_; }
  const IdPool& ids() const { return ids_; }

  GroupId take() {
    const GroupId slot = ids_.take();
    calls_.grow(ids_.end() <= kStep ? ids_.end() : (ids_.end() + kStep - 1) / kStep * kStep);
    return slot;
  }
  GroupId copy_of(GroupId slot) {
    const GroupId copy = take();
    calls_.merge(copy, slot);
    return copy;
  }
  void release(GroupId slot) {
    calls_.drop(slot);
    ids_.give_back(slot);
  }

  void release_each(std::span<const GroupId> slots) {
    calls_.drop_each(slots);
    for (const GroupId slot : slots) ids_.give_back(slot);
  }

  /// `for_each_slot(visit)` must call `visit(GroupId&)` on each slot in use, once.
  template <class ForEachSlot>
  void renumber(ForEachSlot for_each_slot) {
    std::vector<GroupId> kept;
    for_each_slot([&](GroupId& slot) { kept.push_back(std::exchange(slot, static_cast<GroupId>(kept.size()))); });
    calls_.keep(kept);
    ids_.renumber(kept.size());
  }

 private:
  /// Growing takes a call of each accumulator.
  static constexpr std::size_t kStep = 64;

  AggregateCalls& calls_;
  IdPool ids_;
};

/// The merge of a queue of states, in amortized constant time with no retraction.
///
/// New states go on one stack, beside their running total. When the other stack runs out they move there, each merged
/// with all the later ones. The whole is then the top of that stack merged with the running total.
class SlidingMerge {
 public:
  /// Takes the slot over.
  void push(Slots& slots, GroupId slot) {
    if (newer_.empty()) total_ = slots.take();
    slots.calls().merge(total_, slot);
    newer_.push_back(slot);
  }

  void pop(Slots& slots) {
    if (older_.empty()) {
      for (std::size_t i = newer_.size() - 1; i > 0; --i) slots.calls().merge(newer_[i - 1], newer_[i]);
      older_.assign(newer_.rbegin(), newer_.rend());
      newer_.clear();
      slots.release(total_);
    }
    slots.release(older_.back());
    older_.pop_back();
  }

  /// A new slot that holds the whole queue.
  GroupId merged(Slots& slots) const {
    const GroupId whole = older_.empty() ? slots.take() : slots.copy_of(older_.back());
    if (!newer_.empty()) slots.calls().merge(whole, total_);
    return whole;
  }

  void clear(Slots& slots) {
    for_each_slot([&](GroupId slot) { slots.release(slot); });
    *this = {};
  }

  template <class Visit>
  void for_each_slot(Visit visit) {
    for (GroupId& slot : older_) visit(slot);
    for (GroupId& slot : newer_) visit(slot);
    if (!newer_.empty()) visit(total_);
  }
  std::size_t bytes() const { return capacity_bytes(older_) + capacity_bytes(newer_); }

 private:
  std::vector<GroupId> older_;
  std::vector<GroupId> newer_;
  GroupId total_ = 0;  ///< Of `newer_`, if that has any.
};

}  // namespace lanefold
