#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <lanefold/archive.hpp>
#include <lanefold/group_table.hpp>
#include <lanefold/lookahead.hpp>
#include <lanefold/overload.hpp>
#include <lanefold/results.hpp>

namespace lanefold {

/// The group of each row of a block that has no keys.
inline constexpr std::array<GroupId, kBlockRows> kGroupZero{};

/// One block of rows on their way into groups.
struct GroupRows {
  std::span<const Block> arguments;
  std::size_t size = 0;
  const GroupId* groups = nullptr;     ///< Null puts every row in group 0.
  const std::int8_t* signs = nullptr;  ///< 1 accumulates, -1 retracts and 0 skips. Null accumulates every row.
  Lookahead* ahead = nullptr;
  bool is_fetched = false;  ///< The groups' rows of the table have been asked for.

  GroupId group(std::size_t row) const { return groups == nullptr ? 0 : groups[row]; }
  int sign(std::size_t row) const { return signs == nullptr ? 1 : signs[row]; }
};

/// What `Accumulator::scan` does after it applies a row.
enum class Step : std::uint8_t { None, Emit, Retire };

inline bool all_steps_emit(std::span<const Step> steps) {
  std::uint8_t others = 0;
  for (const Step step : steps) others |= step != Step::Emit ? 1 : 0;
  return others == 0;
}

/// Emitted rows. An aggregate gives one for each emission. A table aggregate gives any number, tagged 1 if retracted.
struct Results : Rows {
  using Rows::Rows;
  std::vector<std::uint32_t> ends;  ///< For a table aggregate: where each emission's rows end.

  void end_emission() {
    const auto end = static_cast<std::uint32_t>(tags.size());
    ends.push_back(end);
  }
  void clear() {
    Rows::clear();
    ends.clear();
  }
};

class FrameMerger;
struct FrameRows;
class SumTable;

/// Where the states of a query's calls go.
struct Placement {
  GroupTable& table;  ///< Its owner grows and renumbers it, before the accumulators.
  /// Calls that are given the same one share their equal sums. Each block must then go to them all, in the order in
  /// which they were opened, and so must each change to a group. They take no `scan` and no `update_row`.
  std::shared_ptr<SumTable>* sums = nullptr;
  /// Equal only for equal expressions: the call's filter, then its arguments.
  std::span<const std::size_t> identities;
};

/// The states of one aggregate or table aggregate, one for each group.
/// A call on several rows or groups reports a failure as a RowError, after which the states must not be used.
class Accumulator : public Kernel {
 public:
  Accumulator(const Overload& overload, const Context& context)
      : Kernel(overload, context), table_(context.placement == nullptr ? own_table_ : context.placement->table) {}

  /// Makes sure that this many groups exist.
  virtual void grow(std::size_t groups) = 0;
  /// Keeps only these groups, renumbered from 0 in this order, and frees the rest.
  virtual void keep(std::span<const GroupId> groups) = 0;
  virtual std::size_t bytes() const = 0;

  /// Applies at most kBlockRows rows, in order.
  void update(const GroupRows& rows) { apply(without_nulls(fetched(rows))); }
  /// Applies rows in order, and takes one step after each.
  void scan(const GroupRows& rows, const Step* steps, Results& out) {
    apply_in_steps(without_nulls(fetched(rows)), steps, out);
  }
  virtual void update_row(GroupId group, std::span<const Datum> arguments, int sign) = 0;

  /// A query that emits once calls this first, for work that was put off. A RowError's position is then a group.
  virtual void end_input() {}
  /// One emission for each group: its result or, for an incremental table aggregate, what changed since the last.
  virtual void emit(std::span<const GroupId> groups, Results& out) = 0;
  /// Forgets a group's rows, but not what it has emitted.
  virtual void reset(GroupId group) = 0;
  virtual void reset_each(std::span<const GroupId> groups);
  /// Forgets a group altogether. An incremental table aggregate makes one emission, which takes back all it gave.
  virtual void retire(GroupId group, Results& out) = 0;

  /// The rows of `from` count as the later ones.
  virtual void merge(GroupId into, GroupId from) = 0;
  /// One pair after another.
  virtual void merge_each(std::span<const GroupId> into, std::span<const GroupId> from);
  /// The same, into groups that will take no retraction.
  virtual void merge_each_sealed(std::span<const GroupId> into, std::span<const GroupId> from) {
    merge_each(into, from);
  }
  /// Merges groups of another instance of the same call, which is only read, so several threads may do so at once.
  /// With no groups, it takes on what the other has learned of the data.
  virtual void combine(std::span<const GroupId> into, const Accumulator& other, std::span<const GroupId> from);
  /// Comes between the last row and being the `other` of such a call.
  virtual void prepare_to_be_combined() {}
  virtual void swap(GroupId a, GroupId b) = 0;
  virtual void save(GroupId group, Writer& writer) = 0;
  /// The group must be fresh.
  virtual void restore(GroupId group, Reader& reader) = 0;
  virtual void merge_saved(GroupId group, Reader& reader) = 0;

  /// Appends a result for each step that emits. If it has no faster way than `scan` with retractions, it gives false
  /// and changes nothing.
  virtual bool slide(const FrameRows& /*rows*/, Results& /*out*/) { return false; }
  /// Null unless the state is small and merges. `keys` has a row for each frame. It must not outlive the accumulator.
  virtual std::unique_ptr<FrameMerger> make_frame_merger(GroupTable& keys);

  /// Gives the sign 0 to rows with a NULL that their parameter does not take. The signs last until the next call.
  GroupRows without_nulls(GroupRows rows);

 protected:
  GroupTable& table() const { return table_; }
  /// Empty if the states were placed in another.
  GroupTable& own_table() { return own_table_; }
  std::size_t own_bytes() const { return own_table_.bytes(); }

  virtual void apply(const GroupRows& rows) = 0;
  virtual void apply_in_steps(const GroupRows& rows, const Step* steps, Results& out) = 0;

 private:
  GroupRows fetched(GroupRows rows) const {
    if (!std::exchange(rows.is_fetched, true) && rows.groups != nullptr) table_.prefetch({rows.groups, rows.size});
    return rows;
  }

  GroupTable own_table_;
  GroupTable& table_;
  std::array<std::int8_t, kBlockRows> signs_;
};

/// Refuses a state that no rows could give.
[[noreturn]] inline void fail_as_overdrawn() { fail("a value was retracted that the group does not hold"); }

/// The rows whose sign is not 0.
RowBits rows_with_sign(const std::int8_t* signs, std::size_t rows);

/// Calls `action(first, count)` for each kBlockRows of `size` positions. A RowError then counts from the very first.
template <class Action>
void for_each_part(std::size_t size, Action action) {
  for (std::size_t first = 0; first < size; first += kBlockRows) {
    try {
      action(first, std::min(kBlockRows, size - first));
    } catch (const RowError& error) {
      throw RowError(first + error.position(), error.what());
    }
  }
}

/// `signs`, with 0 for each row that `bits` lacks. `out` may be `signs`.
const std::int8_t* mask_signs(const std::int8_t* signs, const std::uint64_t* bits, std::size_t rows,
                              std::array<std::int8_t, kBlockRows>& out);

}  // namespace lanefold
