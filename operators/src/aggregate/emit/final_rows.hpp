#pragma once

#include <span>
#include <vector>

#include "aggregate/calls.hpp"
#include "groups/key_index.hpp"
#include "stage.hpp"

namespace lanefold {

/// Builds insert-only output: keys, then any further columns of the stage's own, then results.
class FinalRows {
 public:
  FinalRows(AggregateCalls& calls, const Schema& output) : calls_(calls), out_(output) {}

  /// Emits each of `states` under the matching one of `keys`. Returns, for each new row, its position in those lists.
  std::span<const std::uint32_t> add(const KeyIndex& index, std::size_t key_columns, std::span<const GroupId> keys,
                                     std::span<const GroupId> states);
  Output& out() { return out_; }

 private:
  AggregateCalls& calls_;
  Output out_;
  std::vector<std::uint32_t> positions_;
  std::vector<GroupId> row_keys_;
};

}  // namespace lanefold
