/// Picks the accumulator that suits an aggregate's struct.
#pragma once

#include <lanefold/state_accumulator.hpp>
#include <lanefold/sum_accumulator.hpp>
#include <lanefold/term_mistakes.hpp>

namespace lanefold {

template <class B>
concept HasRowsIn = HasTerms<B> || HasAccumulate<B>;
template <class B>
concept HasValueOut = (HasTerms<B> && HasValueOfSums<B>) ||
                      (!HasTerms<B> && HasGetValue<B> && !HasEmitValue<B> && !HasEmitUpdateWithRetract<B>);
template <class B>
concept HasRowsOut = HasEmitValue<B> || HasEmitUpdateWithRetract<B>;

// Where these give nothing, a generated static_assert says what is wrong.

template <class B>
constexpr Implementation aggregate_implementation() {
  if constexpr (!(B::kConstructible && HasRowsIn<B> && HasValueOut<B>)) {
    return {};
  } else if constexpr (HasTerms<B>) {
    return {open_kernel<TypedSumAccumulator<B>>, result_type_of<B>(), true, true, true, false, true, true, nullptr};
  } else {
    return state_implementation<B>();
  }
}

template <class B>
constexpr Implementation table_aggregate_implementation() {
  if constexpr (B::kConstructible && HasAccumulate<B> && HasRowsOut<B>) {
    return state_implementation<B>();
  } else {
    return {};
  }
}

}  // namespace lanefold
