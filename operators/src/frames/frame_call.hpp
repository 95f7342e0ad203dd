#pragma once

#include <span>

#include "aggregate/calls.hpp"
#include "frames/frame_column.hpp"
#include "frames/frame_rings.hpp"
#include "frames/row_layout.hpp"
#include "windows/slots.hpp"

namespace lanefold {

/// Rows on their way into frames.
struct FrameBlock {
  std::span<const Block> columns;  ///< As the layout has them. Only the arguments are read.
  std::size_t size;
  const GroupId* keys;  ///< Null if all are 0.
  const Step* steps;
};

/// One aggregate of an OVER window, for all keys.
///
/// A bounded frame slides by retracting or, for a function that cannot or whose insert-only state is cheaper, by
/// merging states of one row each. Each way has a loop of the function's own, and a general one here.
class FrameCall {
 public:
  /// Adds its arguments and its filter to the layout.
  FrameCall(Binder& binder, const Expression& expression, bool bounded, RowLayout& layout, GroupTable& keys);

  AggregateCalls& calls() { return calls_; }
  ColumnBuilder& results() { return calls_[0].results.columns[0]; }
  /// Its arguments in the layout, and then its filter.
  std::span<const std::size_t> columns() const { return columns_; }
  bool has_filter() const { return calls_[0].filter != nullptr; }
  bool ignores_frame() const { return calls_[0].call.overload->info.ignores_frame; }
  bool is_bounded() const { return is_bounded_; }
  /// Then it saves nothing, and its frames are replayed.
  bool merges() const { return merges_; }
  std::size_t bytes() const;

  /// Appends its computed arguments for these of the rows, which are the `active` ones.
  void evaluate(const Slice& slice, const std::uint64_t* active, std::span<const std::uint32_t> rows,
                std::span<ColumnBuilder> out);

  // Each appends a result for each Step::Emit. A failure's position is an entering row.

  void add(const FrameBlock& block);
  void slide(const FrameBlock& block, const Movement& movement, const FrameRings& rings,
             std::span<std::optional<FrameColumn>> held);

  void follow(const SlotMoves& moves);
  void grow(std::size_t keys);
  void keep(std::span<const GroupId> keys);
  void forget(GroupId key);

 private:
  /// Rows that enter and leave, in order.
  struct Changes {
    Movement::EachRow<std::uint32_t> rows;  ///< Of the entering row that causes each.
    Movement::EachRow<std::uint32_t> slots;
    Movement::EachRow<GroupId> keys;
    Movement::EachRow<std::int8_t> signs;
    Movement::EachRow<Step> steps;
    std::size_t size = 0;
  };

  GroupRows entering_rows(const FrameBlock& block);
  GroupRows held_rows(std::span<std::optional<FrameColumn>> held, SlotList list, const std::int8_t* signs);
  void scan(const GroupRows& rows, const Step* steps);
  void change_one_by_one(const FrameBlock& block, const Movement& movement, bool is_range,
                         std::span<std::optional<FrameColumn>> held);
  void apply_changes(std::span<std::optional<FrameColumn>> held);
  void merge_changes(GroupRows rows);

  AggregateCalls calls_;
  FastPathCounts& paths_;
  bool by_row_;
  bool is_bounded_ = false;
  bool merges_ = false;
  std::vector<std::size_t> columns_;
  std::vector<std::size_t> computed_;  ///< Among `columns_`.

  std::unique_ptr<FrameMerger> merger_;
  /// Without that, each row's state is a group of the accumulator.
  Slots slots_{calls_};
  PageVector<SlidingMerge> queues_;

  std::vector<Block> entering_;
  std::vector<Block> gathered_;
  std::vector<FrameColumn::Scratch> scratch_;
  Movement::EachRow<std::int8_t> signs_;
  std::unique_ptr<Changes> changes_;
};

}  // namespace lanefold
