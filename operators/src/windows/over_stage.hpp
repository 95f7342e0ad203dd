#pragma once

#include "groups/keyed_stage.hpp"
#include "windows/event_clock.hpp"
#include "windows/frame_call.hpp"
#include "windows/waiting_rows.hpp"

namespace lanefold {

/// OVER windows. Rows wait in a store until the watermark passes them, then enter their key's frame in time order.
class OverStage : public KeyedStage {
 public:
  OverStage(Binder& binder, const Over& query);

  void explain(std::string& text) const override;
  std::size_t bytes() const override;
  void push(const Input& input, const Sink& sink) override;
  bool advance_watermark(std::int64_t watermark, const Sink& sink) override;
  void finish(const Sink& sink) override;
  void close() override;
  void save(const Sink& states) override;
  void restore(const Batch& states) override;
  void save_shared(Writer& writer) const override;
  void restore_shared(Reader& reader) override;

 protected:
  struct Held {
    std::int64_t time;
    std::uint32_t row;
  };
  struct Key {
    std::int64_t last_emitted = kBeforeAllTimes;
    std::size_t waiting = 0;
    Fifo<Held> frame;  ///< Stays empty if the frame is unbounded.
  };

  virtual void take(const Input& input);
  /// Gives every row that the watermark has passed.
  virtual void catch_up() { release(); }
  /// Called before stored rows enter the calls' own states.
  virtual void prepare_to_release() {}

  std::uint32_t next_row();
  void wait(GroupId key, std::int64_t time, std::uint64_t arrival);
  void store_whole(const Slice& slice);
  void view_store();
  /// As in Flink, rows come out only when the watermark moves.
  void release();
  void change(std::uint32_t row, GroupId key, std::int8_t sign, Step step, bool replaying = false);
  void apply_changes(bool replaying);
  void flush();
  void give(Batch rows);
  /// Copies the rows that are still waiting or in a frame to a new store, once most are neither.
  void sweep_store();

  EventClock clock_;
  std::optional<std::int64_t> preceding_;
  std::vector<std::unique_ptr<FrameCall>> calls_;
  bool advanced_ = false;  ///< The watermark has moved since rows were last released.
  std::int64_t highest_ = kBeforeAllTimes;
  std::vector<const Column*> views_;  ///< Of the store.
  std::size_t held_ = 0;              ///< The stored rows that are waiting or in a frame.
  std::uint64_t arrivals_ = 0;
  PageVector<Key> keys_;
  FrameChanges changes_;

 private:
  /// Stores rows, up to one that can be judged only after the rows before the watermark are out. Returns how many.
  std::size_t take_rows(const Slice& whole);
  void store(const Slice& slice, const std::uint64_t* active, std::span<const std::uint32_t> rows);
  void enter(const WaitingRow& entering, Step step);
  void grow_keys(std::size_t count) override;
  void keep_keys(std::span<const GroupId> keys) override;
  bool expire_key(GroupId key) override;
  void save_key(GroupId id, Writer& writer) override;
  void restore_key(GroupId id, Reader& reader) override;

  FrameUnit unit_;
  std::int64_t& late_rows_;
  std::vector<ColumnBuilder> store_;  ///< The input's columns, then each call's arguments.
  std::vector<BlockReader> readers_;
  std::uint32_t stored_ = 0;
  WaitingRows waiting_;
  std::vector<WaitingRow> ties_;
  std::vector<WaitingRow> waiting_by_key_;
  std::vector<GroupId> restored_;
  Output out_;
  const Sink* sink_ = nullptr;
};

}  // namespace lanefold
