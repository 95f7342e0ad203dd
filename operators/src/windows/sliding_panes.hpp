#pragma once

#include "groups/live_rows.hpp"
#include "windows/pane.hpp"
#include "windows/pane_merger.hpp"

namespace lanefold {

/// Makes one sliding window of time after another, for all keys at once. A window has the number of its last pane.
class SlidingPanes {
 public:
  /// `live` is null unless panes can lose their rows.
  SlidingPanes(Panes& panes, std::int64_t panes_per_window, Slots& slots, const LiveRows* live, GroupTable& keys,
               PaneMerger::Describe describe);

  /// The first window that is not yet made.
  std::int64_t next() const { return next_; }
  /// No window before this one may have rows that are still to be emitted.
  void skip_to(std::int64_t window) { next_ = std::max(next_, window); }
  /// For restored panes, none of which it has seen.
  void start_at(std::int64_t window);

  /// Must come before a key's slot in a pane before `next()` changes.
  void will_change(std::int64_t pane, GroupId key, GroupId slot);

  /// Makes the window `next()`. Its keys and their slots last until the next call.
  void make_window();
  std::span<const GroupId> keys() const { return active_; }
  std::span<const GroupId> slots() const { return active_slots_; }
  /// Moves on to the next window. The caller then frees `leaving`, the pane that this one had first, if there is one.
  void end_window(Pane* leaving);

  /// Comes after the panes' own slots are renumbered.
  void for_each_slot(const std::function<void(GroupId&)>& visit);
  void renumber_keys(std::span<const GroupId> new_ids);
  std::size_t bytes() const;

 private:
  static constexpr GroupId kNone = ~GroupId{0};

  struct Key {
    GroupId whole = kNone;    ///< The slot of its window, while it is among the active.
    std::uint32_t panes = 0;  ///< Those with rows, of the ones that are counted.
    GroupId scratch = kNone;
  };
  struct Changed {
    std::int64_t pane;
    GroupId key;
    GroupId slot;
  };
  /// Two or more panes, merged.
  struct Stretch {
    Pane merged;
    std::vector<GroupId> stale_keys;
  };

  void count(GroupId key, GroupId slot);
  void uncount(GroupId key, GroupId slot);
  void drop_inactive_keys();
  Pane* stretch(std::int64_t start, std::int64_t length);
  void merge_halves(Pane& first, Pane& second, Pane& merged);
  void repair(Stretch& stale, Pane& first, Pane& second);
  void drop_stretches(std::int64_t until_middle);

  Panes& panes_;
  std::int64_t panes_per_window_;
  Slots& slots_;
  const LiveRows* live_;
  GroupTable& keys_;
  GroupTable::Field<Key> field_;
  GroupTable::Field<bool> is_counted_;  ///< Of a pane's slot: it is in its key's count and running totals.
  GroupTable::Field<bool> is_changed_;
  PaneMerger merger_;

  std::int64_t next_ = std::numeric_limits<std::int64_t>::min();
  std::map<std::int64_t, Stretch> stretches_;  ///< By their middles.
  std::vector<Changed> changed_;               ///< To be counted again in the next window.
  bool has_inactive_ = false;
  std::vector<GroupId> active_;
  std::vector<GroupId> active_slots_;
};

}  // namespace lanefold
