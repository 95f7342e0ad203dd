#pragma once

#include <map>
#include <optional>

#include "aggregate/emit/final_rows.hpp"
#include "groups/keyed_stage.hpp"
#include "groups/live_rows.hpp"
#include "windows/event_clock.hpp"
#include "windows/slots.hpp"

namespace lanefold {

/// What group windows of every shape share: timers, the watermark, and emitting the windows that have closed.
class WindowStage : public KeyedStage {
 public:
  void explain(std::string& text) const override;
  std::size_t bytes() const override;
  void push(const Input& input, const Sink& sink) final;
  bool advance_watermark(std::int64_t watermark, const Sink& sink) final;
  void finish(const Sink& sink) final;
  void close() final;
  void save(const Sink& states) final;
  void save_shared(Writer& writer) const final;
  void restore_shared(Reader& reader) final;

 protected:
  static constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();

  /// `merges` is why the calls need `merge`, if they do.
  WindowStage(Binder& binder, const Window& query, const char* merges);

  /// Takes the rows of a block, or at least its first. Returns how many.
  virtual std::size_t push_block(const Slice& slice) = 0;
  virtual void push_row(const Input& input, std::size_t row) = 0;
  /// Closes what is due of a key, and sets its next timer.
  virtual void on_timer(GroupId key, std::int64_t due) = 0;
  virtual bool has_state(GroupId key) const = 0;
  virtual void for_each_slot(const std::function<void(GroupId&)>& visit) = 0;
  virtual void slots_renumbered() {}

  void grow_keys(std::size_t count) override { grow_to(due_, count, kNever); }
  void keep_keys(std::span<const GroupId> keys) override;

  /// Asks for `on_timer` once the watermark reaches `due`, unless the key has an earlier timer.
  void set_timer(GroupId key, std::int64_t due);
  std::int64_t timer_of(GroupId key) const { return due_[key]; }
  /// Queues a window for emission. Its slot is released after that.
  void close_window(GroupId key, std::int64_t start, std::int64_t end, GroupId slot);
  /// The key is erased after the next emission if it has no state then.
  void review_key(GroupId key) { reviewed_keys_.push_back(key); }
  /// Runs the timers that are due, and emits the closed windows.
  void fire();
  bool has_due_timer() const { return !timers_.empty() && timers_.begin()->first <= clock_->watermark(); }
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
  std::int64_t& late_rows_;
  std::int64_t& dropped_retractions_;

 private:
  void emit_closed();
  void end_call(const Sink& sink);

  PageVector<std::int64_t> due_;
  /// A key's entry is stale unless it matches `due_`.
  std::map<std::int64_t, std::vector<GroupId>> timers_;
  std::vector<GroupId> closed_keys_;
  std::vector<GroupId> closed_slots_;
  std::vector<std::array<std::int64_t, 2>> closed_bounds_;
  std::vector<GroupId> reviewed_keys_;
  std::optional<FinalRows> rows_;
  std::size_t key_columns_;
  const Sink* sink_ = nullptr;
};

StagePointer make_pane_windows(Binder& binder, const Window& query);
StagePointer make_session_windows(Binder& binder, const Window& query);

}  // namespace lanefold
