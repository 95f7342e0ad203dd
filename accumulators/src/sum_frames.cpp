/// Moving frames of terms: a key's totals gain the row that enters, less the rows that leave, in one step.
#include <algorithm>
#include <cmath>

#include <lanefold/sum_accumulator.hpp>

namespace lanefold {

bool SumAccumulator::slide(const FrameRows& rows, Results& out) {
  const std::size_t size = rows.entering.size;
  if (size == 0) return false;
  table().prefetch({rows.entering.groups, rows.entering.groups == nullptr ? 0 : size});
  cut(without_nulls(rows.entering));
  bool fits = misfits_.empty() && sums_->clear_of_spills(rows.entering);
  if (fits && rows.leaving.size > 0) {
    sums_->hold_amounts();
    std::swap(block_limbs_, held_limbs_);
    cut(without_nulls(rows.leaving));
    fits = misfits_.empty();
    if (fits) sums_->take_from_held(rows);
  }
  if (fits) {
    ++paths_[FastPath::SlidSums];
    scan_plainly(rows.entering, rows.steps, 0, size, out);
  }
  sums_->end_block();
  sums_->spill_large_totals(rows.entering);
  return fits;
}

void SumTable::hold_amounts() {
  for (Limb& limb : limbs_) {
    limb.held = std::exchange(limb.amounts, nullptr);
    std::swap(limb.scratch, limb.held_scratch);
  }
}

void SumTable::take_from_held(const FrameRows& rows) {
  const std::size_t size = rows.entering.size;
  for (Limb& limb : limbs_) {
    // The leaving rows may be the first to need the limb.
    const std::int64_t* const entering = limb.held == nullptr ? kZeroAmounts.data() : limb.held;
    limb.net.resize(kLimbStride);
    std::int64_t* __restrict net = limb.net.data();
    const std::int64_t* const leaving = std::exchange(limb.amounts, net);
    if (rows.left == nullptr) {
      loops_.subtract(entering, leaving, size, net);
      continue;
    }
    std::array<std::int64_t, kBlockRows + 1> before;
    std::int64_t sum = before[0] = 0;
#pragma GCC unroll 4
    for (std::size_t i = 0, end = rows.leaving.size; i < end; ++i)
      before[i + 1] = sum += load<std::int64_t>(leaving, i);
    sum = 0;
    const std::uint32_t* const left = rows.left;
#pragma GCC unroll 4
    for (std::size_t row = 0; row < size; ++row)
      net[row] = load<std::int64_t>(entering, row) + (std::exchange(sum, before[left[row]]) - before[left[row]]);
  }
}

bool SumTable::clear_of_spills(const GroupRows& rows) {
  if (free_spills_.size() == spills_) return true;
  std::vector<GroupId> spilled;
  for (std::size_t row = 0; row < rows.size; ++row) {
    if (is_spilled(rows.group(row)) && (spilled.empty() || spilled.back() != rows.group(row)))
      spilled.push_back(rows.group(row));
  }
  // A try costs as much as several rows, and fails for as long as the frame holds the odd value.
  constexpr std::size_t kBlocksForEachTry = 4;
  if (spilled.empty() || spilled_blocks_++ % kBlocksForEachTry != 0) return spilled.empty();
  std::ranges::sort(spilled);
  spilled.erase(std::unique(spilled.begin(), spilled.end()), spilled.end());
  return std::ranges::count_if(spilled, [&](GroupId group) { return !move_spill_to_limbs(group); }) == 0;
}

bool SumTable::move_spill_to_limbs(GroupId group) {
  lay_out();
  std::vector<std::int64_t> whole(limbs_.size());
  for (TermId id = 0; id < terms_.size(); ++id) {
    const Term& term = terms_[id];
    if (!is_float(term.kind)) {
      IntegerSum sum;
      add_total(id, group, sum);
      const std::optional<Int128> value = sum.value();
      const bool has_two = term.limbs[1] != kNoLimb;
      const Int128 top = value.value_or(0) >> (has_two ? 32 : 0);
      if (!value || (top >> (kTotalBits - 1) != 0 && top >> (kTotalBits - 1) != -1)) return false;
      whole[term.limbs[has_two ? 1 : 0]] = static_cast<std::int64_t>(top);
      if (has_two) whole[term.limbs[0]] = static_cast<std::int64_t>(*value & 0xFFFFFFFF);
      continue;
    }
    FloatSum sum;
    add_total(id, group, sum);
    const std::optional<std::array<double, 3>> parts = sum.compacted().parts();
    if (!parts || term.units[0] == 0) return false;
    for (double rest : *parts) {
      for (std::size_t place = 0; place < 3 && term.limbs[place] != kNoLimb; ++place) {
        const double units = std::nearbyint(rest / term.units[place]);
        if (!(std::abs(units) < 0x1p59)) return false;
        whole[term.limbs[place]] += static_cast<std::int64_t>(units);
        rest -= units * term.units[place];
      }
      if (rest != 0) return false;
    }
  }
  reset(group);
  for (std::size_t limb = 0; limb < limbs_.size(); ++limb) totals(limb)[group] = whole[limb];
  return true;
}

}  // namespace lanefold
