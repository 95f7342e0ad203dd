/// What an accumulator is told of moving frames, from which rows leave in the order in which they entered.
#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

#include <lanefold/accumulator.hpp>

namespace lanefold {

/// One block of changes to frames. A leaving row is of the same key as the entering row that pushes it out.
struct FrameRows {
  /// Entering and leaving rows together. With more, a limb's total could wrap.
  static constexpr std::size_t kMostRows = 3 * kBlockRows / 2;

  GroupRows entering;  ///< Signs are 1 or 0, here and in `leaving`.
  const Step* steps;   ///< None or Emit, after each entering row.
  GroupRows leaving;
  /// For each entering row, how many of the block's rows have left by then. If null, they leave row for row.
  const std::uint32_t* left = nullptr;
};

/// Where one key's frame lies, in arrays of slots that all keys share. Positions count the key's rows, and may wrap.
struct Ring {
  std::uint32_t start = 0;
  std::uint32_t capacity = 0;  ///< A power of two, or none.
  std::uint32_t oldest = 0;
  std::uint32_t next = 0;

  std::uint32_t size() const { return next - oldest; }
  std::uint32_t slot(std::uint32_t position) const { return start + (position & (capacity - 1)); }
};

/// The slots of a block's entering rows.
struct RingRows {
  Strided<Ring> rings;
  const std::uint32_t* slots;
  const std::uint32_t* kept;    ///< How many earlier rows stay in each one's frame.
  const std::uint32_t* oldest;  ///< The slot of the first of those.
};

/// How rings have been moved, to grow or to close the gaps between them.
struct SlotMoves {
  struct Move {
    std::uint32_t from;
    std::uint32_t to;
    std::uint32_t count;
  };

  std::size_t slots = 0;   ///< How many there now are.
  bool is_afresh = false;  ///< All that is not moved is gone.
  std::vector<Move> moves;
};

/// So many bytes for each slot.
class SlotArray {
 public:
  explicit SlotArray(std::size_t width) : width_(width) {}

  char* data() const { return bytes_.data(); }
  std::size_t size() const { return bytes_.size() / width_; }
  std::size_t bytes() const { return bytes_.capacity(); }
  void follow(const SlotMoves& moves);

 private:
  std::size_t width_;
  Buffer bytes_;
};

/// Slides all keys' frames of one call by merging states.
class FrameMerger {
 public:
  explicit FrameMerger(std::size_t state_bytes) : states_(state_bytes) {}
  FrameMerger(const FrameMerger&) = delete;
  FrameMerger& operator=(const FrameMerger&) = delete;
  virtual ~FrameMerger() = default;

  void follow(const SlotMoves& moves) { states_.follow(moves); }
  std::size_t bytes() const { return states_.bytes(); }
  /// Appends a result for each Step::Emit.
  virtual void slide(const GroupRows& entering, const Step* steps, const RingRows& places, ColumnBuilder& out) = 0;

 protected:
  SlotArray states_;
};

}  // namespace lanefold
