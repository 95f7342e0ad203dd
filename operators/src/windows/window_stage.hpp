#pragma once

#include <optional>

#include "aggregate/emit/final_rows.hpp"
#include "groups/keyed_stage.hpp"
#include "groups/live_rows.hpp"
#include "windows/event_clock.hpp"
#include "windows/pane_exchange.hpp"
#include "windows/slots.hpp"

namespace lanefold {

/// What group windows of every shape share: the watermark, adding rows to slots, and emitting closed windows.
class WindowStage : public KeyedStage {
 public:
  void explain(std::string& text) const override;
  std::size_t bytes() const override;
  void push(const Input& input, const Sink& sink) final;
  bool advance_watermark(std::int64_t watermark, const Sink& sink) final;
  std::int64_t watermark() const final { return clock_ ? clock_->watermark() : kBeforeAllTimes; }
  void finish(const Sink& sink) final;
  void close() final;
  void save(const Sink& states) override;
  void save_shared(Writer& writer) const final;
  void restore_shared(Reader& reader) final;

  // For threads, each of which has some of the keys.

  /// Null unless it has panes, and merging them gives just what their rows would.
  virtual PaneExchange* pane_exchange() { return nullptr; }
  /// Cuts its sums as the other does, unless it has begun in another way.
  void learn_from(const WindowStage& other) { calls_.combine({}, other.calls_, {}); }
  std::span<const std::size_t> columns_read() const { return columns_read_; }
  /// `leads` has for each row the highest time of any thread's rows before the next, which the watermark then follows.
  void push_among_others(const Input& input, const std::int64_t* leads, const Sink& sink);
  /// Notes a number for each row that is given, by which the threads' rows can be put in one order. They never go down.
  void note_ranks_in(PageVector<std::int64_t>& ranks) { ranks_ = &ranks; }

 protected:
  static constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();

  /// `merges` is why the calls need `merge`, if they do.
  WindowStage(Binder& binder, const Window& query, const char* merges);

  /// Takes the rows of a block, or at least its first. Returns how many.
  virtual std::size_t push_block(const Slice& slice) = 0;
  virtual void push_row(const Input& input, std::size_t row) = 0;
  /// Closes the windows that are due.
  virtual void close_windows() = 0;
  /// Called when no closed window waits for its emission, which needs its key.
  virtual void free_keys() = 0;
  /// Calls `visit` on each slot in use, once, to renumber it.
  virtual void for_each_slot(const std::function<void(GroupId&)>& visit) = 0;

  /// What the watermark follows after each of the rows, whose own times these are.
  const void* leads_of(const Slice& slice, const void* times) const {
    return leads_ == nullptr ? times : leads_ + slice.first;
  }

  void fire();
  /// Queues a window for emission. Its slot is released after that. A window of rows ends at the row that fills it.
  void close_window(GroupId key, std::int64_t start, std::int64_t end, GroupId slot) {
    closed_keys_.push_back(key);
    closed_slots_.push_back(slot);
    closed_bounds_.push_back({start, end});
  }
  /// With `only_if_many`, it may leave them for later.
  void emit_closed(bool only_if_many = false);
  /// Emits one window of several keys at once. None may be queued.
  void emit(std::span<const GroupId> keys, std::span<const GroupId> slots, std::int64_t start, std::int64_t end);

  void update(const Slice& slice, const GroupId* keys, const GroupId* slots, bool with_signs);
  void update_row(const Input& input, std::size_t row, GroupId key, GroupId slot, int sign);

  template <class Action>
  void for_key(GroupId key, Action action) {
    locating_errors([&](std::size_t) { return describe_key(key); }, action);
  }

  AggregateCalls calls_;
  Slots slots_{calls_};
  std::optional<EventClock> clock_;  ///< None for windows of rows.
  Admission admission_;
  Lookahead ahead_;
  std::int64_t& late_rows_;
  std::int64_t& dropped_retractions_;

 private:
  using Bounds = std::array<std::int64_t, 2>;

  /// `bounds` has one for each key, or one for all.
  void emit_rows(std::span<const GroupId> keys, std::span<const GroupId> slots, std::span<const Bounds> bounds);
  void end_call(const Sink& sink);

  std::vector<std::size_t> columns_read_;
  std::vector<GroupId> closed_keys_;
  std::vector<GroupId> closed_slots_;
  std::vector<Bounds> closed_bounds_;
  std::optional<FinalRows> rows_;
  std::size_t key_columns_;
  std::size_t time_columns_ = 0;
  const Sink* sink_ = nullptr;
  const std::int64_t* leads_ = nullptr;
  PageVector<std::int64_t>* ranks_ = nullptr;
};

using WindowPointer = std::unique_ptr<WindowStage>;

WindowPointer make_window_stage(Binder& binder, const Window& query);
/// `slide` is not 0.
WindowPointer make_time_windows(Binder& binder, const Window& query, std::int64_t slide);
WindowPointer make_count_windows(Binder& binder, const Window& query, std::int64_t slide);
WindowPointer make_session_windows(Binder& binder, const Window& query);

}  // namespace lanefold
