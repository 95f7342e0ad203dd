#pragma once

#include <lanefold/accumulator.hpp>

namespace lanefold {

/// What `accumulate_block` is given: a block of inserts that all count, and the state that each goes to.
template <class State>
struct BlockStates {
  std::span<const Block> arguments;
  std::size_t rows;
  const GroupId* groups;
  Strided<State> states;
  std::size_t group_count;
  Lookahead* ahead;

  /// Calls `visit(state, row)` for each row, in order. Failures are RowErrors.
  template <class Visit>
  [[gnu::always_inline]] void for_each(Visit visit) const {
    for_each(visit, 0, [](const State& state, std::size_t /*row*/) { return &state; });
  }

  /// The same, where `place(state, row)` is an address on the heap that `visit` will use. It is fetched early if there
  /// are more than `few` groups.
  template <class Visit, class Place>
  [[gnu::flatten]] void for_each(Visit visit, std::size_t few, Place place) const {
    const BlockStates own = *this;  // No store can change a copy.
    const bool is_distant = group_count * sizeof(State) >= kPrefetchFromBytes;
    const std::size_t fetched = is_distant || (few > 0 && group_count > few) ? rows : 0;
    for_each_position(own.rows, [&](std::size_t row) {
      if (row % Lookahead::kStepRows == 0 && own.ahead != nullptr) own.ahead->step();
      if (row + kPrefetchDistance < fetched) {
        const std::size_t soon = row + kPrefetchDistance / 2;
        __builtin_prefetch(&own.states[own.groups[row + kPrefetchDistance]], 1);
        __builtin_prefetch(place(std::as_const(own.states[own.groups[soon]]), soon), 1);
      }
      visit(own.states[own.groups[row]], row);
    });
  }
};

}  // namespace lanefold
