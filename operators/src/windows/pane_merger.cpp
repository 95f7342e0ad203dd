#include "windows/pane_merger.hpp"

namespace lanefold {

PaneMerger::PaneMerger(AggregateCalls& calls, Describe describe) : calls_(calls), describe_(std::move(describe)) {
  for (std::size_t i = 0; i < calls.size(); ++i)
    (calls[i].totals == nullptr ? merging_ : running_).push_back(&calls[i]);
}

template <class Action>
void PaneMerger::apply(Pairs& pairs, std::span<AggregateCall* const> calls, Action action) {
  if (pairs.keys.empty()) return;
  locating_errors([&](std::size_t i) { return describe_(pairs.keys[i]); },
                  [&] {
                    for (const AggregateCall* call : calls) call->guarded([&] { action(*call); });
                  });
  pairs.keys.clear();
  pairs.into.clear();
  pairs.from.clear();
}

void PaneMerger::flush() {
  apply(merges_, merging_,
        [&](const AggregateCall& call) { call.accumulator->merge_each_sealed(merges_.into, merges_.from); });
  apply(additions_, running_,
        [&](const AggregateCall& call) { call.totals->add(additions_.into, additions_.from, 1); });
  apply(subtractions_, running_,
        [&](const AggregateCall& call) { call.totals->add(subtractions_.into, subtractions_.from, -1); });
}

void PaneMerger::clear(std::span<const GroupId> slots) {
  if (calls_.is_incremental()) return calls_.drop_each(slots);
  for (const AggregateCall* call : merging_) call->accumulator->reset_each(slots);
}

}  // namespace lanefold
