/// The path that blocks take through a SumAccumulator: cut terms into limbs on lanes, then add the limbs by group.
#include <algorithm>
#include <vector>

#include <lanefold/sum_accumulator.hpp>

#include "scatter.hpp"

namespace lanefold {

void SumAccumulator::apply(const GroupRows& rows) {
  if (rows.size == 0) return;
  prepare_limbs(rows);
  if (rows.groups == nullptr && rows.signs == nullptr && reduce_ != nullptr && rows.size % kMaxLanes == 0) {
    std::array<std::int64_t, kMaxLimbs> totals;
    std::fill_n(totals.begin(), limb_count_, rows.size);
    LimbBuffer buffer{units_.data(), totals.data(), nullptr};
    if (run_dense(reduce_, function_, rows.arguments, rows.size, &buffer)) {
      for (std::size_t limb = 0; limb < limb_count_; ++limb) add_limb(sums_of(0), limb, totals[limb]);
      return;
    }
  }
  const bool fits = cut_into_limbs(rows);
  const GroupRows fitting = fits ? rows : add_misfits(rows);
  rows.groups == nullptr ? add_to_one_group(fitting) : add_to_groups(fitting);
  if (!fits) adapt(rows);
}

void SumAccumulator::prepare_limbs(const GroupRows& rows) {
  if (block_limbs_.empty()) block_limbs_.assign((limb_count_ + 1) * kLimbStride, 1);  // Counts stay 1.
  if (!has_units_) choose_units(rows);
}

bool SumAccumulator::cut_into_limbs(const GroupRows& rows) {
  LimbBuffer buffer{units_.data(), block_limbs_.data(), limb_column(limb_count_)};
  return map_ == nullptr || run_on_lanes(map_, function_, rows.arguments, rows.size, &buffer);
}

GroupRows SumAccumulator::add_misfits(GroupRows rows) {
  const std::int64_t* misfit = limb_column(limb_count_);
  // What lies under a NULL is often NaN, and needs no more than this.
  std::int64_t counted = rows.signs == nullptr ? 1 : 0;
  for (std::size_t row = 0; rows.signs != nullptr && row < rows.size; ++row)
    counted |= misfit[row] & -(rows.signs[row] & 1);
  if (counted == 0) return rows;
  for_each_position(rows.size, [&](std::size_t row) {
    const int sign = rows.sign(row);
    fitting_signs_[row] = static_cast<std::int8_t>(misfit[row] == 0 ? sign : 0);
    if (misfit[row] == 0 || sign == 0) return;
    add_row(sums_of(rows.group(row)), {rows.arguments, row}, sign);
    ++misfits_;
  });
  rows.signs = fitting_signs_.data();
  return rows;
}

void SumAccumulator::add_to_one_group(const GroupRows& rows) {
  const Sums sums = sums_of(0);
  for (std::size_t limb = 0; limb < limb_count_; ++limb) {
    const std::int64_t* amounts = limb_column(limb);
    Int128 total = 0;
    for (std::size_t row = 0; row < rows.size; ++row) total += Int128{amounts[row]} * rows.sign(row);
    if (is_float(limb_kinds_[limb])) {
      add_limb(sums, limb, static_cast<std::int64_t>(total));  // A block of limbs of 52 bits fits.
    } else {
      sums.integers[limb_sums_[limb]].add(total);
    }
  }
}

void SumAccumulator::add_to_groups(const GroupRows& rows) {
  grow_to(limb_totals_, groups_ * limb_count_);
  const bool prefetch = limb_totals_.size() * sizeof(std::int64_t) >= kPrefetchFromBytes;
  for (std::size_t first = 0; first < limb_count_; first += kMostLimbsAtOnce) {
    const std::size_t count = std::min(kMostLimbsAtOnce, limb_count_ - first);
    if (!scatter_for(count, rows.signs != nullptr, prefetch)(rows, limb_column(first), limb_count_,
                                                             &limb_totals_[first]))
      continue;
    std::array<std::int8_t, kBlockRows> reversed;
    for (std::size_t row = 0; row < rows.size; ++row) reversed[row] = static_cast<std::int8_t>(-rows.sign(row));
    scatter_for(count, true, false)({rows.arguments, rows.size, rows.groups, reversed.data()}, limb_column(first),
                                    limb_count_, &limb_totals_[first]);
    for (std::size_t limb = first; limb < first + count; ++limb) add_carefully(rows, limb);
  }
}

/// A total that would overflow moves to the group's exact sums.
void SumAccumulator::add_carefully(const GroupRows& rows, std::size_t limb) {
  for (std::size_t row = 0; row < rows.size; ++row) {
    std::int64_t& total = limb_totals_[rows.groups[row] * limb_count_ + limb];
    const Int128 sum = total + Int128{limb_column(limb)[row]} * rows.sign(row);
    total = static_cast<std::int64_t>(sum);
    if (total == sum) continue;
    total = static_cast<std::int64_t>(sum % 2);
    for (int half = 0; half < 2; ++half) add_limb(sums_of(rows.groups[row]), limb, static_cast<std::int64_t>(sum / 2));
  }
}

// New units mean draining every group, so it waits until the misfits have cost as much.
void SumAccumulator::adapt(const GroupRows& rows) {
  if (misfits_ < groups_ + kBlockRows / 4) return;
  misfits_ = 0;
  if (float_count_ > 0) return choose_units(rows);
  // Lanes multiply integers of 32 bits. A plain loop takes all whose product has 64.
  map_ = code().map[static_cast<std::size_t>(Backend::Loop)];
  reduce_ = code().reduce[static_cast<std::size_t>(Backend::Loop)];
}

void SumAccumulator::choose_units(const GroupRows& rows) {
  constexpr std::size_t kSamples = 64;
  constexpr int kHeadroomBits = 10;
  // Units stay where every step of cutting and draining is exact.
  constexpr int kLowestTop = -700;
  constexpr int kHighestTop = 900;
  has_units_ = true;
  if (float_count_ == 0) return;

  std::array<std::vector<int>, kMaxTerms> exponents;
  for_each_position(rows.size, [&, next = std::size_t{0}](std::size_t row) mutable {
    if (row < next || rows.sign(row) == 0) return;
    next = row + rows.size / kSamples;
    const Sums sample = clear_scratch();
    add_row(sample, {rows.arguments, row}, 1);
    for (std::size_t i = 0; i < float_count_; ++i) {
      const Rounded term = sample.floats[i].rounded();
      if (term.head != 0 && std::isfinite(term.head)) exponents[i].push_back(std::ilogb(term.head) + term.exponent);
    }
  });

  auto units = units_;
  for (std::size_t limb = 0; limb < limb_count_; limb += limb_count(limb_kinds_[limb])) {
    if (!is_float(limb_kinds_[limb])) continue;
    std::vector<int>& seen = exponents[limb_sums_[limb]];
    std::ranges::sort(seen, std::greater<>());
    // Not the very largest, since one outlier would push every other row out of the limbs.
    const int top = std::clamp((seen.empty() ? 0 : seen[seen.size() / 16]) + kHeadroomBits, kLowestTop, kHighestTop);
    for (std::size_t i = 0; i < limb_count(limb_kinds_[limb]); ++i) {
      units[limb + i] = std::ldexp(1.0, top - kLimbBits * static_cast<int>(i + 1));
    }
  }
  if (units == units_) return;
  for (std::size_t group = 0; group * limb_count_ < limb_totals_.size(); ++group) drain(static_cast<GroupId>(group));
  units_ = units;
}

}  // namespace lanefold
