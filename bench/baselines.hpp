/// Aggregates as other engines write them, to set beside ours.
#pragma once

#include <map>

#include <lanefold/aggregate.hpp>
#include <lanefold/builtins/extremes.hpp>

namespace baselines {

/// A count for each value in an ordered map, which is how a row engine makes MAX and Top-N retractable.
template <class Better>
struct OrderedMap {
  using State = std::map<std::int32_t, std::int64_t, Better>;

  static void accumulate(State& counts, std::int32_t value) { ++counts[value]; }
  static void retract(State& counts, std::int32_t value) {
    const auto entry = counts.find(value);
    if (entry != counts.end() && --entry->second == 0) counts.erase(entry);
  }
};

template <class Better>
struct MapExtreme : OrderedMap<Better> {
  static std::optional<std::int32_t> get_value(const typename OrderedMap<Better>::State& counts) {
    return counts.empty() ? std::nullopt : std::optional(counts.begin()->first);
  }
};

using MapMin = MapExtreme<std::less<>>;
using MapMax = MapExtreme<std::greater<>>;

struct MapTop2 : OrderedMap<std::greater<>> {
  static void emit_value(const State& counts, auto& out) {
    std::int32_t rank = 1;
    for (auto entry = counts.begin(); entry != counts.end() && rank <= 2; ++entry) {
      for (std::int64_t copy = 0; copy < entry->second && rank <= 2; ++copy) out.collect(entry->first, rank++);
    }
  }
};

/// `top_n` with no emit_update_with_retract, so that each change takes back and gives again all N rows.
struct WholeTopN : lanefold::builtins::TopEntries<std::int32_t, lanefold::Retraction::Allowed> {
  void accumulate(State& state, std::int32_t value, std::int32_t /*n*/) const { insert(state, value); }
  void retract(State& state, std::int32_t value, std::int32_t /*n*/) const { erase(state, value); }
  static void emit_value(const State& state, auto& out) {
    for (std::size_t i = 0; i < state.best.size(); ++i) out.collect(state.best[i], static_cast<std::int32_t>(i + 1));
  }
};

/// SQL's SUM with one rounding for each row. It is not exact.
struct PlainSum {
  struct State {
    double total = 0;
    std::int64_t count = 0;
  };

  static void accumulate(State& sum, double value) { sum = {sum.total + value, sum.count + 1}; }
  static std::optional<double> get_value(const State& sum) {
    return sum.count == 0 ? std::nullopt : std::optional(sum.total);
  }
};

}  // namespace baselines
