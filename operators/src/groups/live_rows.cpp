#include "groups/live_rows.hpp"

#include <algorithm>
#include <numeric>

namespace lanefold {

void Admission::begin(const Batch& batch, std::size_t first, std::size_t rows) {
  if (const RowKind* __restrict kinds = batch.kind_codes()) {
    std::int8_t* __restrict out = signs.data();
    for (std::size_t row = 0; row < rows; ++row)
      out[row] = static_cast<std::int8_t>(1 - 2 * (static_cast<int>(kinds[first + row]) & 1));
  } else {
    std::fill_n(signs.begin(), rows, 1);
  }
  kept.fill(~std::uint64_t{0});
  dropped = 0;
  emptying.clear();
}

std::size_t LiveRows::admit(const GroupId* groups, std::size_t rows, Admission& admission) {
  const Strided<std::int64_t> counts = table_[field_];
  if (groups == nullptr) {
    if (counts[0] > static_cast<std::int64_t>(rows)) {
      counts[0] += std::accumulate(admission.signs.begin(), admission.signs.begin() + rows, 0);
      return 0;
    }
    groups = kGroupZero.data();
  }
  const std::size_t dropped_before = admission.dropped;
  for (std::size_t row = 0; row < rows; ++row) {
    std::int64_t& count = counts[groups[row]];
    count += admission.signs[row];
    if (count > 0) [[likely]]
      continue;
    if (count < 0) {
      count = 0;
      admission.drop(row);
    } else if (admission.signs[row] != 0) {
      admission.emptying.push_back(static_cast<std::uint32_t>(row));
    }
  }
  return admission.dropped - dropped_before;
}

void LiveRows::cancel_before_emptying(const GroupId* groups, Admission& admission) {
  if (admission.emptying.empty()) return;
  if (groups == nullptr) groups = kGroupZero.data();
  // Going backwards, a group is marked at its last emptying by complementing its count, which makes that negative.
  const Strided<std::int64_t> counts = table_[field_];
  for (std::size_t i = admission.emptying.size(); i-- > 0;) {
    std::int64_t& count = counts[groups[admission.emptying[i]]];
    if (count >= 0) count = ~count;
    const std::size_t stop = i == 0 ? 0 : admission.emptying[i - 1] + 1;
    for (std::size_t row = admission.emptying[i] + 1; row-- > stop;) {
      admission.signs[row] = static_cast<std::int8_t>(admission.signs[row] & ~(counts[groups[row]] >> 63));
    }
  }
  for (const std::uint32_t row : admission.emptying) {
    std::int64_t& count = counts[groups[row]];
    if (count < 0) count = ~count;
  }
}

}  // namespace lanefold
