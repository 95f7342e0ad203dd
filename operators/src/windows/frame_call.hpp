#pragma once

#include <span>

#include "aggregate/calls.hpp"
#include "windows/slots.hpp"

namespace lanefold {

/// Changes to the frames of an OVER window, in order. Rows leave a frame in the order in which they entered.
struct FrameChanges {
  std::array<std::uint32_t, kBlockRows> rows;  ///< In the row store.
  std::array<GroupId, kBlockRows> keys;
  std::array<std::int8_t, kBlockRows> signs;  ///< Whether the row enters, leaves, or only asks for a result.
  std::array<Step, kBlockRows> steps;
  std::size_t size = 0;
};

/// One aggregate of an OVER window. Its arguments are evaluated when a row arrives, and kept in the row store.
///
/// A bounded frame slides by retracting or, for a function that cannot or whose insert-only state is cheaper, by
/// merging states of one row each.
class FrameCall {
 public:
  /// Adds the columns that it needs to the store's fields.
  FrameCall(Binder& binder, const Expression& expression, bool bounded, std::vector<Field>& store);

  AggregateCalls& calls() { return calls_; }
  Results& results() { return calls_[0].results; }
  std::size_t bytes() const;

  void store_block(const Slice& slice, const std::uint64_t* active, std::span<const std::uint32_t> rows,
                   std::span<ColumnBuilder> store);
  void store_row(const Input& input, std::size_t row, std::span<ColumnBuilder> store);

  /// Appends a result for each Step::Emit. With `replaying`, the changes rebuild frames whose state was restored.
  void apply(const FrameChanges& changes, std::span<const Column* const> store, bool replaying);

  /// For the only key of a frame of rows. False if the function has no slider.
  bool start_slider(std::size_t frame_rows);
  void stop_slider() { slider_.reset(); }
  /// Moves the slider over rows of the store, with no results. False if it cannot go on.
  bool prime_slider(const FrameChanges& entering, std::span<const Column* const> store);
  bool slider_accepts(const Slice& slice) { return slider_accepts(calls_.prepare(slice, nullptr)); }
  void slide() {
    calls_[0].guarded([&] { slider_->slide(&results().columns[0]); });
  }

  void grow(std::size_t keys);
  void keep(std::span<const GroupId> keys);
  void forget(GroupId key);
  /// A merging call saves nothing: its frames are replayed.
  void check_savable() const {
    if (!merges_) calls_.check_savable();
  }
  void save(GroupId key, Writer& writer);
  void restore(GroupId key, Reader& reader);

 private:
  /// Applies the changes, or only those that add a row, to `groups`.
  void update(const FrameChanges& changes, std::span<const Column* const> store, const GroupId* groups,
              const Step* steps);
  void read_signs(const FrameChanges& changes, std::span<const Column* const> columns);
  std::span<const Block> gather(const FrameChanges& changes, std::span<const Column* const> columns);
  bool slider_accepts(const GroupRows& rows);
  void slide_by_merging(const FrameChanges& changes, std::span<const Column* const> store);

  AggregateCalls calls_;
  std::size_t first_column_;
  bool merges_ = false;
  Slots slots_{calls_};
  PageVector<SlidingMerge> queues_;
  std::vector<ColumnBuilder> gathered_;
  std::vector<BlockReader> readers_;
  std::vector<Block> blocks_;
  std::vector<Datum> data_;
  std::array<std::int8_t, kBlockRows> signs_{};
  std::unique_ptr<Slider> slider_;
};

}  // namespace lanefold
