#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <lanefold/archive.hpp>
#include <lanefold/overload.hpp>
#include <lanefold/results.hpp>

namespace lanefold {

/// Groups are numbered densely from 0.
using GroupId = std::uint32_t;

/// One block of rows on their way into groups.
struct GroupRows {
  std::span<const Block> arguments;
  std::size_t size = 0;
  const GroupId* groups = nullptr;     ///< Null puts every row in group 0.
  const std::int8_t* signs = nullptr;  ///< 1 accumulates, -1 retracts and 0 skips. Null accumulates every row.

  GroupId group(std::size_t row) const { return groups == nullptr ? 0 : groups[row]; }
  int sign(std::size_t row) const { return signs == nullptr ? 1 : signs[row]; }
};

/// What `Accumulator::scan` does after it applies a row.
enum class Step : std::uint8_t { None, Emit, Retire };

/// Emitted rows. An aggregate gives one for each emission. A table aggregate gives any number, tagged 1 if retracted.
struct Results : Rows {
  using Rows::Rows;
  std::vector<std::uint32_t> ends;  ///< For a table aggregate: where each emission's rows end.

  void end_emission() { ends.push_back(static_cast<std::uint32_t>(tags.size())); }
  void clear() {
    Rows::clear();
    ends.clear();
  }
};

/// An aggregate over the last so many rows of one sequence. It knows which row leaves next, and so needs no retraction.
class Slider {
 public:
  Slider() = default;
  Slider(const Slider&) = delete;
  Slider& operator=(const Slider&) = delete;
  virtual ~Slider() = default;

  /// Signs are 1 or 0, and a row with 0 still takes its place in the frame. After false, the slider is of no more use.
  virtual bool accepts(const GroupRows& rows) = 0;
  /// Moves over the rows just accepted and, if there is an `out`, appends the result after each.
  virtual void slide(ColumnBuilder* out) = 0;
};

/// The states of one aggregate or table aggregate, one for each group.
/// A call on several rows or groups reports a failure as a RowError, after which the states must not be used.
class Accumulator : public Kernel {
 public:
  using Kernel::Kernel;

  /// Makes sure that this many groups exist.
  virtual void grow(std::size_t groups) = 0;
  /// Keeps only these groups, renumbered from 0 in this order, and frees the rest.
  virtual void keep(std::span<const GroupId> groups) = 0;
  virtual std::size_t bytes() const = 0;

  /// Applies at most kBlockRows rows, in order.
  void update(const GroupRows& rows) { apply(without_nulls(rows)); }
  /// Applies rows in order, and takes one step after each.
  void scan(const GroupRows& rows, const Step* steps, Results& out) { apply_in_steps(without_nulls(rows), steps, out); }
  virtual void update_row(GroupId group, std::span<const Datum> arguments, int sign) = 0;

  /// One emission for each group: its result or, for an incremental table aggregate, what changed since the last.
  virtual void emit(std::span<const GroupId> groups, Results& out) = 0;
  /// Forgets a group's rows, but not what it has emitted.
  virtual void reset(GroupId group) = 0;
  /// Forgets a group altogether. An incremental table aggregate makes one emission, which takes back all it gave.
  virtual void retire(GroupId group, Results& out) = 0;

  /// The rows of `from` count as the later ones.
  virtual void merge(GroupId into, GroupId from) = 0;
  virtual void swap(GroupId a, GroupId b) = 0;
  virtual void save(GroupId group, Writer& writer) = 0;
  /// The group must be fresh.
  virtual void restore(GroupId group, Reader& reader) = 0;
  virtual void merge_saved(GroupId group, Reader& reader) = 0;

  /// Null if the function has no faster way over a frame than `scan`. It must not outlive the accumulator.
  virtual std::unique_ptr<Slider> make_slider(std::size_t /*frame_rows*/) { return nullptr; }

 protected:
  GroupRows without_nulls(GroupRows rows);
  virtual void apply(const GroupRows& rows) = 0;
  virtual void apply_in_steps(const GroupRows& rows, const Step* steps, Results& out) = 0;

 private:
  std::array<std::int8_t, kBlockRows> signs_{};
};

/// Refuses a state that no rows could give.
[[noreturn]] inline void fail_as_overdrawn() { fail("a value was retracted that the group does not hold"); }

/// `signs`, with 0 for each row that `bits` lacks. `out` may be `signs`.
const std::int8_t* mask_signs(const std::int8_t* signs, const std::uint64_t* bits, std::size_t rows,
                              std::array<std::int8_t, kBlockRows>& out);

/// Asks for the next block of the arguments, a little at a time, so that it arrives while this one is worked on.
class NextBlock {
 public:
  /// Rows for which `fetch` is called once: a cache line of BIGINTs.
  static constexpr std::size_t kStep = 8;

  explicit NextBlock(std::span<const Block> arguments) {
    for (std::size_t i = 0; i < std::min(arguments.size(), starts_.size()); ++i) {
      widths_[i] = std::min<std::size_t>(width(arguments[i].type->storage()), 8);
      starts_[i] =
          reinterpret_cast<std::uintptr_t>(arguments[i].values) + kBlockRows * width(arguments[i].type->storage());
    }
    if (arguments.empty()) starts_[0] = reinterpret_cast<std::uintptr_t>(this);
    if (arguments.size() < 2) starts_[1] = starts_[0];
  }
  [[gnu::always_inline]] void fetch(std::size_t row) const {
    // NOLINTBEGIN(performance-no-int-to-ptr): the address may lie past the column, where no pointer may point
    __builtin_prefetch(reinterpret_cast<const void*>(starts_[0] + row * widths_[0]), 0, 2);
    __builtin_prefetch(reinterpret_cast<const void*>(starts_[1] + row * widths_[1]), 0, 2);
    // NOLINTEND(performance-no-int-to-ptr)
  }

 private:
  std::array<std::uintptr_t, 2> starts_{};
  std::array<std::size_t, 2> widths_{};
};

/// How many rows ahead loops ask for a group's state, and from what size on that pays.
inline constexpr std::size_t kPrefetchDistance = 24;
inline constexpr std::size_t kPrefetchFromBytes = std::size_t{512} << 10;

}  // namespace lanefold
