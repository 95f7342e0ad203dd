#pragma once

#include <functional>
#include <set>

#include "gatherer.hpp"
#include "stage.hpp"

namespace lanefold {

/// A filter that runs inside the aggregation after it. A block in which most rows pass is handed on where it lies,
/// with a mask. The passing rows of other blocks are listed until they fill one, and only they are read.
class RowFilter {
 public:
  /// The mask is null if all rows count, and never empty. The rows of `next`, which may pass the input's end, are
  /// worth fetching meanwhile.
  using Take = std::function<void(const Slice&, const std::uint64_t* mask, const Slice& next)>;

  /// Only `columns` are gathered.
  RowFilter(Binder& binder, const Expression& condition, const std::set<std::size_t>& columns);

  Node& condition() const { return *condition_; }
  const std::set<std::size_t>& columns_tested() const { return tested_; }
  /// The bits last until the next call.
  const std::uint64_t* passing(const Slice& slice);
  std::size_t rows_passed() const { return rows_passed_; }
  void apply(const Input& input, const Take& take);

 private:
  void list(const Slice& slice, const std::uint64_t* passed);
  void give_listed(const Slice& next, const Take& take);

  FastPathCounts& paths_;
  NodePointer condition_;
  std::set<std::size_t> tested_;
  std::vector<std::pair<std::size_t, Gatherer>> gathered_;
  RowBits passed_{};
  std::size_t rows_passed_ = 0;  ///< Through `apply`.
  std::array<std::uint32_t, kBlockRows + 16> listed_;
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;  ///< At most, of the listed rows' strings.
  Batch batch_;
};

}  // namespace lanefold
