#pragma once

#include <functional>
#include <set>

#include "stage.hpp"

namespace lanefold {

/// A filter that runs inside the aggregation after it. A block in which most rows pass is handed on where it lies,
/// with a mask. The passing rows of other blocks are gathered.
class RowFilter {
 public:
  /// The mask is null if all rows count, and never empty.
  using Take = std::function<void(const Slice&, const std::uint64_t* mask)>;

  /// Only `columns` are gathered.
  RowFilter(NodePointer condition, const Schema& schema, const std::set<std::size_t>& columns);

  Node& condition() const { return *condition_; }
  void apply(const Input& input, const Take& take);

 private:
  void give_gathered(const Input& input, const Take& take);

  struct Gathered {
    std::size_t column;
    ColumnBuilder builder;
    BlockReader reader;
  };

  NodePointer condition_;
  std::vector<Gathered> gathered_;
  std::vector<std::uint32_t> origins_;
};

}  // namespace lanefold
