#pragma once

#include <array>
#include <vector>

#include <lanefold/accumulator.hpp>
#include <lanefold/batch.hpp>

namespace lanefold {

/// What becomes of each row of a block on its way into a group.
struct Admission {
  std::array<std::int8_t, kBlockRows> signs;
  RowBits kept;  ///< Lacks the rows that are dropped, so that their arguments are not even evaluated.
  std::size_t dropped = 0;
  std::vector<std::uint32_t> emptying;  ///< The rows that took their group's last row away.

  /// Every row is kept, with the sign of its kind.
  void begin(const Batch& batch, std::size_t first, std::size_t rows);
  void drop(std::size_t row) {
    signs[row] = 0;
    kept[row / 64] &= ~(std::uint64_t{1} << (row % 64));
    ++dropped;
  }
  const std::uint64_t* active() const { return dropped == 0 ? nullptr : kept.data(); }
};

/// Each group's count of rows, which is apart from any aggregate's count of values.
class LiveRows {
 public:
  explicit LiveRows(GroupTable& table) : table_(table), field_(table.add<std::int64_t>()) {}

  std::int64_t& operator[](GroupId group) const { return table_[field_][group]; }

  /// Counts the rows in order. A retraction from an empty group is dropped. Returns how many were.
  /// A row with the sign 0 must still name a group that exists. Null `groups` means group 0.
  std::size_t admit(const GroupId* groups, std::size_t rows, Admission& admission);

  /// An emptied group starts afresh, so the rows up to its emptying need not be applied. Gives them the sign 0.
  void cancel_before_emptying(const GroupId* groups, Admission& admission);

 private:
  GroupTable& table_;
  GroupTable::Field<std::int64_t> field_;
};

}  // namespace lanefold
