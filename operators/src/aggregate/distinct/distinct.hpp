/// DISTINCT: the inner aggregate sees a value when its first copy comes, and loses it when its last copy goes.
#pragma once

#include <memory>

#include <lanefold/accumulator.hpp>
#include <lanefold/batch.hpp>
#include <lanefold/catalog.hpp>

namespace lanefold {

/// Whether the function vouches that the order of its rows cannot matter.
inline bool ignores_order(const Overload& overload) {
  return overload.implementation.summed || overload.info.exact_merge;
}

/// Writes the saved form of all kinds. Merging replays the values, so a partial state has no `inner`.
void save_distinct(const auto& changes, Accumulator* inner, GroupId group, Writer& writer) {
  writer.write_count(changes.size());
  for (const auto& [value, copies] : changes) {
    writer.write_text(value);
    writer.write_signed(copies);
  }
  Writer state;
  if (inner != nullptr) inner->save(group, state);
  writer.write_text(state.bytes());
}

/// With a map for each group, which keeps the order of the values. Where a log could serve, it saves what that would:
/// one copy of each value.
std::unique_ptr<Accumulator> make_ordered_distinct(const Resolution& call, std::unique_ptr<Accumulator> inner,
                                                   bool saves_copies);

/// With one table of (group, value), for a function that ignores order and whose arguments are not nested.
class ValueSets : public Accumulator {
 public:
  using Accumulator::Accumulator;
  /// Adds each group's copies to another's or, with the sign -1, takes them from it. No group may be on both sides.
  virtual void add(std::span<const GroupId> into, std::span<const GroupId> from, int sign) = 0;
};
/// With `subtracts`, the function must be able to retract, even if its input does not.
std::unique_ptr<ValueSets> make_distinct_set(const Resolution& call, std::unique_ptr<Accumulator> inner,
                                             bool subtracts);

/// With a log of (group, value), for the same functions, if the input only inserts and each group is emitted once.
/// Logs combine by their values or, after `end_input`, by the function's states.
class ValueLog : public Accumulator {
 public:
  using Accumulator::Accumulator;
  /// Empties the log into batches of the values' columns and then their groups, as INT.
  virtual void hand_over(const std::function<void(Batch)>& take) = 0;

  /// Another instance's log, and what its groups are called here.
  struct Source {
    const ValueLog* log;
    const GroupId* groups;
  };
  /// Before any row. False if its values are held in a way that only this instance knows.
  virtual bool let_others_read() = 0;
  /// Gives whether others can now read it.
  virtual bool seal() = 0;
  /// Gives the function one share of the values of all sealed logs, in place of its own at `end_input`.
  virtual void take_share(std::span<const Source> sources, std::size_t share) = 0;
};
std::unique_ptr<ValueLog> make_distinct_log(const Resolution& call, std::unique_ptr<Accumulator> inner);

inline bool fits_distinct_set(const Resolution& call) {
  const auto is_flat = [](const Argument& argument) { return argument.type.children.empty(); };
  return ignores_order(*call.overload) && std::ranges::all_of(call.context.arguments, is_flat);
}

}  // namespace lanefold
