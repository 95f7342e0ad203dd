#pragma once

#include <span>
#include <vector>

#include "aggregate/emit/groups.hpp"

namespace lanefold {

/// Turns emissions, which collect in the calls' results, into Flink's changelog rows.
class Changelog {
 public:
  Changelog(const Changelog&) = delete;
  Changelog& operator=(const Changelog&) = delete;
  virtual ~Changelog() = default;

  /// Whether the group has rows downstream.
  bool is_shown(GroupId group) const { return table()[shown_][group]; }
  /// For live groups whose state was restored.
  virtual void mark_shown(std::span<const GroupId> groups);
  /// With no output.
  virtual void forget(GroupId group) { table()[shown_][group] = false; }
  virtual void keep(std::span<const GroupId> /*groups*/) {}
  virtual std::size_t bytes() const { return 0; }

  /// Call before these groups' states change.
  virtual void prepare(std::span<const GroupId> /*groups*/) {}
  /// Each step that emits has made the next emission. So has each that retires, if the function is incremental.
  /// `origins` are the input rows that caused them.
  void record(std::span<const GroupId> groups, const Step* steps, const std::uint32_t* origins);
  /// Turns all that is recorded into output, while the groups' keys are still there.
  void write();

  Output& output() { return out_; }
  /// From now on, the origin of each output row is added there.
  void note_origins_in(std::vector<std::uint32_t>& origins) { output_origins_ = &origins; }
  bool notes_origins() const { return output_origins_ != nullptr; }

 protected:
  static constexpr std::uint32_t kGone = std::uint32_t{1} << 31;

  struct Change {
    GroupId group;
    std::uint32_t emission;  ///< With kGone if the group has gone.
  };
  /// The output, as lists. `changes` are places among the recorded ones.
  struct Listed {
    std::uint32_t* result_rows;
    std::uint32_t* changes;
    RowKind* kinds;
  };

  Changelog(const Groups& groups, const Schema& output, bool reports_equal);

  /// Lists the output in `room_for`, and gives the number of rows.
  virtual std::size_t list(std::span<const Change> changes) = 0;
  Listed room_for(std::size_t rows);

  GroupTable& table() const { return groups_.keys.table(); }

  Groups groups_;
  bool reports_equal_;  ///< Whether a result that stays the same is still taken back and given again.
  GroupTable::Field<bool> shown_;
  std::uint32_t emissions_ = 0;

 private:
  Buffer changes_;
  Buffer origins_;
  Buffer lists_;
  Listed listed_{};
  std::vector<std::uint32_t>* output_origins_ = nullptr;
  Output out_;
};

/// For aggregates, or none.
std::unique_ptr<Changelog> make_value_changelog(const Groups& groups, const Schema& output, bool reports_equal);
std::unique_ptr<Changelog> make_table_changelog(const Groups& groups, const Schema& output, bool reports_equal);

}  // namespace lanefold
