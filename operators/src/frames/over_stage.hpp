#pragma once

#include "frames/frame_team.hpp"
#include "frames/waiting_rows.hpp"
#include "groups/keyed_stage.hpp"
#include "windows/event_clock.hpp"

namespace lanefold {

/// OVER windows. A row's key and arguments are evaluated when it arrives. It then waits until the watermark passes it,
/// and enters its key's frame in time order. over_state.cpp has the saving and restoring.
class OverStage final : public KeyedStage {
 public:
  OverStage(Binder& binder, const Over& query, const Names& wanted, bool on_threads);

  void explain(std::string& text) const override;
  std::size_t bytes() const override;
  Workers* workers() override { return team_.workers(); }
  void push(const Input& input, const Sink& sink) override;
  bool advance_watermark(std::int64_t watermark, const Sink& sink) override;
  std::int64_t watermark() const override { return released_until_; }
  void finish(const Sink& sink) override;
  void close() override;

  void prepare_to_save() override;
  void save(const Sink& states) override;
  void restore(const Batch& states) override;
  void save_shared(Writer& writer) const override;
  void restore_shared(Reader& reader) override;

 private:
  struct Arrived {
    std::uint64_t arrival;
    Timed row;
  };

  bool take_ordered(const Input& input, RowRun rows);
  Batch prepared_in_place(const Input& input, RowRun rows);
  void take_block(const Slice& slice);
  const GroupId* keys_of(const Slice& slice);
  bool is_late(GroupId key, std::int64_t time);
  /// As in Flink, rows come out only when the watermark has moved.
  void release(const Sink& sink);
  void give(const Batch& rows, const Sink& sink);

  /// Whether a range has forgotten a key whose last row had this time, or soon will.
  bool is_forgotten(std::int64_t last) const;
  void free_forgotten_keys();
  void end_call();
  void grow_keys(std::size_t count) override;
  void keep_keys(std::span<const GroupId> keys) override;
  bool expire_key(GroupId key) override;

  void save_key(GroupId key, Writer& writer) override;
  void restore_key(GroupId key, Reader& reader) override;
  std::int64_t restore_row(Reader& reader, std::span<ColumnBuilder> columns);
  void queue_restored_rows();

  EventClock clock_;
  std::optional<std::int64_t> preceding_;
  bool has_keys_;
  FrameTeam team_;
  RowLayout& layout_;
  std::vector<std::optional<std::size_t>> passed_;  ///< Where the layout has each input column, if that is wanted.
  WaitingRows waiting_;
  BlockReader reader_;
  std::array<GroupId, kBlockRows> row_keys_;

  std::int64_t& late_rows_;
  bool has_moved_ = false;  ///< The watermark, since rows were last released.
  std::int64_t released_until_ = kBeforeAllTimes;
  std::int64_t highest_ = kBeforeAllTimes;
  std::uint64_t arrivals_ = 0;
  PageVector<std::int64_t> last_given_;     ///< The time of each key's last row.
  PageVector<std::uint32_t> rows_waiting_;  ///< For each key, if keys expire.

  bool forgets_keys_ = false;
  std::uint64_t next_freeing_arrival_ = 0;
  std::int64_t highest_when_freed_ = kBeforeAllTimes;

  std::vector<Arrived> saved_rows_;
  std::vector<Arrived> restored_rows_;
  std::vector<ColumnBuilder> restored_frames_;
};

}  // namespace lanefold
