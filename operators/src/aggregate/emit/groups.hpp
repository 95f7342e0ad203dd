#pragma once

#include "aggregate/calls.hpp"
#include "groups/keyed_stage.hpp"
#include "groups/live_rows.hpp"

namespace lanefold {

/// What emitters see of an aggregation.
struct Groups {
  KeyedStage& keys;
  AggregateCalls& calls;
  LiveRows* live;  ///< Null if every group is live from its first row on.

  bool is_live(GroupId group) const { return live == nullptr || (*live)[group] > 0; }

  /// Runs `action`, and reports a call's failure at position i as one of the key `groups[i]`.
  template <class Action>
  void for_keys(std::span<const GroupId> groups, Action action) const {
    locating_errors([&](std::size_t i) { return keys.describe_key(groups[i]); }, action);
  }
  void emit(std::span<const GroupId> groups) const {
    if (!groups.empty()) for_keys(groups, [&] { calls.emit(groups); });
  }
};

}  // namespace lanefold
