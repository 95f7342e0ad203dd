#pragma once

#include <array>
#include <span>

#include <lanefold/frame_rows.hpp>
#include <lanefold/query.hpp>

namespace lanefold {

/// What some rows do to their keys' frames.
struct Movement {
  template <class T>
  using EachRow = std::array<T, kBlockRows>;

  std::size_t entering = 0;  ///< None if the next row pushes out more than can be listed, and these are the first.
  EachRow<std::uint32_t> slots;
  EachRow<std::uint32_t> kept;  ///< As in RingRows. A frame of rows has these two only if they are asked for.
  EachRow<std::uint32_t> oldest;

  std::size_t leaving = 0;
  EachRow<std::uint32_t> leaving_slots;
  /// For a frame of rows, the leaving rows stand beside the entering ones, and this marks the real ones.
  EachRow<std::int8_t> leaves;
  bool all_leave = true;
  /// Each list of slots goes round one ring, one by one.
  bool are_consecutive = false;
  /// For a range: how many have left by each entering row.
  EachRow<std::uint32_t> left;
};

/// Decides which rows are in each key's bounded frame, and gives each a slot in its key's ring.
///
/// A ring has room for a block's rows beside those that they push out, so no slot is used twice in one block.
class FrameRings {
 public:
  FrameRings(GroupTable& keys, FrameUnit unit, std::int64_t preceding);

  void tell_what_is_kept() { tells_kept_ = true; }
  bool is_range() const { return unit_ == FrameUnit::Range; }
  /// For a range, twice as many may leave.
  std::size_t block_rows() const { return FrameRows::kMostRows / (is_range() ? 3 : 2); }
  Strided<Ring> rings() const { return keys_[field_]; }
  std::size_t rows() const { return rows_; }
  std::int64_t time_in(std::uint32_t slot) const { return load<std::int64_t>(times_.data(), slot); }
  std::size_t bytes() const;

  /// Begins a block. Null `keys` are all 0. Arrays of slots must follow the result, which lasts until the next call.
  const SlotMoves& make_room(const GroupId* keys, std::size_t rows);
  /// Lets the block's rows from `first` on enter, or as many of them as can be told at once.
  void advance(const GroupId* keys, const std::int64_t* times, std::size_t first, std::size_t last, Movement& out);

  void clear(GroupId key);
  /// Whether most slots are unused.
  bool is_sparse() const { return moves_.slots > 8 * (rows_ + keys_.size() + 8 * kBlockRows); }
  /// Closes the gaps. Call it after the keys are renumbered, too.
  const SlotMoves& pack();

 private:
  void grow(Ring& ring, std::size_t rows);
  void move(Ring& ring, std::size_t capacity);
  void advance_only_key(std::size_t first, std::size_t last, Movement& out);
  template <bool TellsKept>
  void advance_rows(const GroupId* keys, std::size_t first, std::size_t last, Movement& out);
  void advance_range(const GroupId* keys, const std::int64_t* times, std::size_t first, std::size_t last,
                     Movement& out);

  GroupTable& keys_;
  GroupTable::Field<Ring> field_;
  FrameUnit unit_;
  std::int64_t preceding_;
  bool tells_kept_ = false;
  std::size_t rows_ = 0;
  SlotMoves moves_;
  std::array<std::vector<std::uint32_t>, 32> free_;  ///< The starts of unused rings, by the log of their capacity.
  SlotArray times_{sizeof(std::int64_t)};            ///< Only for a range.
  std::array<std::uint32_t, kBlockRows> positions_;  ///< Of the block's rows.
};

}  // namespace lanefold
