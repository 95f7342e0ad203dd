#pragma once

#include <bit>

#include "aggregate/distinct/distinct.hpp"
#include "windows/slots.hpp"

namespace lanefold {

/// Cuts the panes [first, end) into the fewest stretches whose lengths are powers of two and divide their starts, and
/// calls `visit(start, length)` for each. No two stretches of several panes have the same middle.
template <class Visit>
void for_each_stretch(std::int64_t first, std::int64_t end, Visit visit) {
  while (first < end) {
    const std::uint64_t fitting = std::bit_floor(static_cast<std::uint64_t>(end - first));
    const std::int64_t length = std::int64_t{1} << std::countr_zero(static_cast<std::uint64_t>(first) | fitting);
    visit(first, length);
    first += length;
  }
}

/// Makes sliding windows from their panes, many keys at a time.
///
/// Most calls merge the states of a few stretches, each of which is merged once from its two halves. DISTINCT's states
/// grow with their rows, so it keeps a running total for each key, to which panes are added and from which they are
/// taken.
class PaneMerger {
 public:
  /// Says which key a failure is in.
  using Describe = std::function<std::string(GroupId)>;

  PaneMerger(AggregateCalls& calls, Describe describe);

  bool has_stretches() const { return !merging_.empty(); }
  bool has_totals() const { return !running_.empty(); }

  // These wait for `flush`, which does them in order.

  void merge(GroupId key, GroupId into, GroupId from) {
    if (has_stretches()) merges_.add(key, into, from);
  }
  void add_to_total(GroupId key, GroupId total, GroupId pane) {
    if (has_totals()) additions_.add(key, total, pane);
  }
  void take_from_total(GroupId key, GroupId total, GroupId pane) {
    if (has_totals()) subtractions_.add(key, total, pane);
  }
  void flush();

  /// Empties these slots at once, but for their running totals.
  void clear(std::span<const GroupId> slots);

 private:
  struct Pairs {
    std::vector<GroupId> keys;
    std::vector<GroupId> into;
    std::vector<GroupId> from;

    void add(GroupId key, GroupId to, GroupId slot) {
      keys.push_back(key);
      into.push_back(to);
      from.push_back(slot);
    }
  };

  template <class Action>
  void apply(Pairs& pairs, std::span<AggregateCall* const> calls, Action action);

  AggregateCalls& calls_;
  Describe describe_;
  std::vector<AggregateCall*> merging_;
  std::vector<AggregateCall*> running_;
  Pairs merges_;
  Pairs additions_;
  Pairs subtractions_;
};

}  // namespace lanefold
