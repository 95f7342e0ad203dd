#pragma once

#include "frames/frame_call.hpp"
#include "frames/ties.hpp"

namespace lanefold {

/// The frames of an OVER window's keys, for all its calls. It is given each key's rows in time order.
class Frames {
 public:
  Frames(Binder& binder, const Over& query, const Schema& input, std::size_t time_column);

  RowLayout& layout() { return layout_; }
  std::span<const std::unique_ptr<FrameCall>> calls() const { return calls_; }
  bool reads(std::size_t column) const { return std::ranges::count(arguments_, column) > 0; }
  std::size_t bytes() const;

  /// Gives each call's results. Rows of one key and time must come in one batch. A failure is a CallError at a row.
  std::vector<Column> slide(const Batch& rows);
  /// Puts saved rows back in their frames. The calls that saved their states take no part.
  void replay(const Batch& rows);

  void grow(std::size_t keys);
  void keep(std::span<const GroupId> keys);
  void forget(GroupId key);

  /// Calls `write(time)` before the arguments of each of the frame's rows. A frame of rows knows no times.
  void save_rows(GroupId key, Writer& writer, const std::function<void(std::optional<std::int64_t>)>& write);
  void save_calls(GroupId key, Writer& writer);
  void restore_calls(GroupId key, Reader& reader);

 private:
  /// Null `steps` all emit.
  void take(const Batch& rows, const Step* steps, bool replaying);
  void take_block(const Batch& rows, std::size_t first, std::size_t size, const Step* steps, bool replaying);
  void follow(const SlotMoves& moves);

  RowLayout layout_;
  GroupTable keys_;
  std::optional<FrameRings> rings_;  ///< If any call's frame is bounded.
  std::optional<Ties> ties_;
  std::vector<std::unique_ptr<FrameCall>> calls_;
  std::vector<std::size_t> arguments_;  ///< The columns that any call reads.
  std::vector<std::optional<FrameColumn>> held_;
  std::vector<BlockReader> readers_;
  std::vector<Block> blocks_;
  Movement movement_;
};

}  // namespace lanefold
