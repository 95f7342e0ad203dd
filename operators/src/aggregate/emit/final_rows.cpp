#include "aggregate/emit/final_rows.hpp"

#include <numeric>

namespace lanefold {

std::span<const std::uint32_t> FinalRows::add(const KeyIndex& index, std::size_t key_columns,
                                              std::span<const GroupId> keys, std::span<const GroupId> states) {
  // The calls write straight into the output's columns, which are lent to them.
  const auto lend = [&] {
    auto column = out_.columns.rbegin();
    for (std::size_t i = calls_.size(); i-- > 0;) {
      auto& results = calls_[i].results.columns;
      column = std::swap_ranges(results.rbegin(), results.rend(), column);
    }
  };
  lend();
  calls_.emit(states);
  lend();

  positions_.resize(keys.size());
  std::iota(positions_.begin(), positions_.end(), 0);
  if (calls_.is_table()) {
    Results& results = calls_[0].results;
    positions_.clear();
    row_keys_.clear();
    for (std::uint32_t i = 0; i < keys.size(); ++i) {
      for (std::size_t row = positions_.size(); row < results.ends[i]; ++row) {
        if (results.tags[row] != 0)
          throw CallError(calls_[0].call.context.function, i, "it retracts a row that it never gave");
        positions_.push_back(i);
        row_keys_.push_back(keys[i]);
      }
    }
    results.clear();
    keys = row_keys_;
  }
  index.write_keys(keys, std::span(out_.columns).first(key_columns));
  out_.size += keys.size();
  return positions_;
}

}  // namespace lanefold
