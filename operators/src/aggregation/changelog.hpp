#pragma once

#include <span>
#include <vector>

#include "aggregation/calls.hpp"
#include "keys/key_index.hpp"
#include "stage.hpp"

namespace lanefold {

/// Turns emissions into Flink's changelog rows. The calls' results hold the emissions, numbered in the order made.
///
/// A group's old result is emitted again when the group is first touched, so no group stores its last row.
class Changelog {
 public:
  Changelog(AggregateCalls& calls, const Schema& output, bool reports_equal)
      : calls_(calls), reports_equal_(reports_equal), out_(output) {}

  void grow(std::size_t groups) { grow_to(latest_, groups); }
  /// Only while no group is touched.
  void shrink(std::size_t groups) { latest_ = PageVector<std::uint32_t>(groups); }
  std::size_t bytes() const { return capacity_bytes(latest_); }

  struct Touch {
    GroupId group;
    std::uint32_t origin;  ///< The row that first touched it.
  };
  std::span<const Touch> touched() const { return touched_; }

  /// Call before rows are applied. Returns the live groups among those newly touched, which the caller must emit.
  template <class IsLive>
  std::span<const GroupId> touch(const GroupId* groups, std::size_t rows, std::size_t first_row, IsLive is_live) {
    std::array<std::uint32_t, kBlockRows> firsts;
    std::size_t count = 0;
    std::uint32_t* const latest = latest_.data();
    for (std::uint32_t row = 0; row < rows; ++row) {
      std::uint32_t& mark = latest[groups[row]];
      firsts[count] = row;
      count += mark == kUntouched ? 1 : 0;
      mark = std::max(mark, kNoRow);
    }
    olds_.clear();
    for (const std::uint32_t row : std::span(firsts).first(count)) {
      touched_.push_back({groups[row], static_cast<std::uint32_t>(first_row + row)});
      if (!is_live(groups[row])) continue;
      // An incremental function knows by itself what it gave.
      latest[groups[row]] = calls_.is_incremental() ? kFirstEmission : next_emission_++;
      if (!calls_.is_incremental()) olds_.push_back(groups[row]);
    }
    return olds_;
  }

  /// Whether a touched group has rows downstream.
  bool is_shown(GroupId group) const { return latest_[group] != kNoRow; }
  /// The group's new result is the next emission.
  void record_emission(GroupId group, std::size_t origin) { record(group, origin, next_emission_++); }
  /// The group has gone. For an incremental function, its retirement is the next emission.
  void record_removal(GroupId group, std::size_t origin) {
    record(group, origin, calls_.is_incremental() ? next_emission_++ : kNoRow);
    latest_[group] = kNoRow;
  }

  /// Gives the recorded changes, and starts afresh.
  void flush(const KeyIndex& keys, const Sink& sink);
  /// While the sink runs: for each output row, the input row that caused it.
  std::span<const std::uint32_t> origins() const { return origins_; }

 private:
  static constexpr std::uint32_t kUntouched = 0;
  static constexpr std::uint32_t kNoRow = 1;
  static constexpr std::uint32_t kFirstEmission = 2;

  struct Change {
    GroupId group;
    std::uint32_t origin;
    std::uint32_t before;
    std::uint32_t after;
  };

  void record(GroupId group, std::size_t origin, std::uint32_t after) {
    changes_.push_back({group, static_cast<std::uint32_t>(origin), std::exchange(latest_[group], after), after});
  }
  void add_row(const Change& change, std::uint32_t result_row, RowKind kind);
  void add_aggregate_rows(const Change& change);
  void add_table_rows(const Change& change);
  bool same_rows(std::uint32_t a, std::uint32_t b) const;
  void write_rows(const KeyIndex& keys, const Sink& sink);

  AggregateCalls& calls_;
  bool reports_equal_;                ///< Whether a result that stays the same is still taken back and given again.
  PageVector<std::uint32_t> latest_;  ///< For each group: its current emission, counted from kFirstEmission.
  std::uint32_t next_emission_ = kFirstEmission;
  std::vector<Touch> touched_;
  std::vector<GroupId> olds_;
  std::vector<Change> changes_;

  std::vector<const Column*> results_;
  std::vector<GroupId> groups_;
  std::vector<std::uint32_t> rows_;
  std::vector<std::uint32_t> origins_;
  Output out_;
};

}  // namespace lanefold
