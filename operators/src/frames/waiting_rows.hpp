#pragma once

#include <deque>

#include "frames/row_layout.hpp"
#include "stage.hpp"
#include "windows/time_queue.hpp"

namespace lanefold {

/// The rows of an OVER window that the watermark has not passed, in the columns of its layout.
///
/// Rows that came in time order wait in the batches that brought them. Any others are copied to a store, and those
/// before them too, so that the batches always come after all that is stored.
class WaitingRows {
 public:
  /// With `keeps_ties`, rows of one time are given in one batch.
  WaitingRows(const RowLayout& layout, bool has_keys, bool keeps_ties);

  std::size_t size() const;
  std::size_t bytes() const;

  /// Their times must be in order, and no earlier than any other waiting row's.
  void push_ordered(Batch rows) { ordered_.push_back(std::move(rows)); }
  /// Comes before any `push`.
  void store_ordered();
  /// The caller then appends the row to each column of the store, but for the keys.
  void push(std::int64_t time, GroupId key) { queue_.push({time, stored_++, key}); }
  std::span<ColumnBuilder> store() { return store_; }

  /// Lets go of the stored rows up to this time, to be given later. Returns them, until the next call.
  std::span<const Timed> release_stored(std::int64_t time);
  /// Whether the store has grown by so much that its rows should be given, if they can be.
  bool has_grown_much() const;
  /// Gives the rows that were released, and then all others up to this time.
  void give_until(std::int64_t time, const Sink& sink);

  /// Calls `visit(time, key)` for each row. None may be released.
  void for_each(const std::function<void(std::int64_t, GroupId)>& visit);
  /// Stores all rows, and lists them in the order of their arrival. Their numbers are their places in the store.
  std::vector<Timed> all_stored();
  void renumber_keys(std::span<const GroupId> new_ids);

 private:
  void store_rows(const Batch& rows);
  void store_ties();
  void give_released(const Sink& sink);
  bool give_ordered(std::int64_t time, const Sink& sink);
  void sweep_store();

  bool has_keys_;
  bool keeps_ties_;
  std::deque<Batch> ordered_;
  std::vector<ColumnBuilder> store_;
  std::uint32_t stored_ = 0;
  std::size_t bytes_when_given_ = 0;
  TimeQueue queue_;
  PageVector<Timed> released_;
};

}  // namespace lanefold
