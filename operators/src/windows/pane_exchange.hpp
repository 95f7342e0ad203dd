#pragma once

#include "aggregate/calls.hpp"

namespace lanefold {

/// An entry for each key of each pane that one instance holds.
struct PaneList {
  const AggregateCalls* calls = nullptr;
  Batch keys;
  std::vector<std::int64_t> panes;
  std::vector<GroupId> slots;
};

/// Lets one instance of a tumbling or sliding window add rows up in panes, which others then merge into their own.
class PaneExchange {
 public:
  PaneExchange() = default;
  PaneExchange(const PaneExchange&) = delete;
  PaneExchange& operator=(const PaneExchange&) = delete;
  virtual ~PaneExchange() = default;

  /// It lasts until the instance next changes.
  virtual PaneList list_panes() = 0;
  /// For an instance that has never fired.
  virtual void drop_panes() = 0;
  /// Merges these entries, whose keys the slice has. None may be in a window that has closed.
  virtual void combine(const Slice& keys, const PaneList& list, const std::uint32_t* entries) = 0;
};

}  // namespace lanefold
