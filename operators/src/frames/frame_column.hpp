#pragma once

#include <optional>
#include <span>

#include <lanefold/builder.hpp>
#include <lanefold/frame_rows.hpp>

namespace lanefold {

struct SlotList {
  std::span<const std::uint32_t> slots;
  bool are_consecutive = false;  ///< But for one step back to the start of their ring.
};

/// Whether its values have no fixed width.
inline bool is_listed(const Type& type) { return type.storage() == Storage::Text || type.storage() == Storage::Cell; }
/// Copies values that are each so many bytes wide to these slots.
void scatter_values(const void* from, std::size_t bytes, SlotList list, void* to);

/// One argument of the rows that are in frames, by their slots. Strings and nested values lie in a list, and their
/// slots say where.
class FrameColumn {
 public:
  /// Where values are gathered to.
  struct Scratch {
    Buffer values;
    RowBits validity;
    std::optional<ColumnBuilder> listed;
    BlockReader reader;
  };

  explicit FrameColumn(const Type& type);

  std::size_t bytes() const;
  void follow(const SlotMoves& moves);
  void put(const Block& block, SlotList list);
  /// Of at most kBlockRows. The block lasts until `scratch` is next used.
  Block gather(SlotList list, Scratch& scratch);
  /// Drops the listed values that have left, if most have.
  void sweep(Strided<Ring> rings, std::size_t keys, std::size_t rows);

 private:
  Type type_;
  std::optional<ColumnBuilder> list_;
  std::size_t width_;
  SlotArray values_;
  std::optional<SlotArray> is_valid_;  ///< A byte for each slot, from the first NULL on.
};

}  // namespace lanefold
