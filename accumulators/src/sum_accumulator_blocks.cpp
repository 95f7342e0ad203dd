/// The path that blocks take through a SumAccumulator: cut terms into limbs on lanes, then add the limbs by group.
#include <algorithm>
#include <vector>

#include <lanefold/sum_accumulator.hpp>

namespace lanefold {
namespace {

/// Adds rows from `row` on to their groups' totals, one at a time: a vector scatter would lose repeated groups.
/// Stops before the first row that would overflow a total, and returns its position.
template <std::size_t Limbs, bool Signed, bool Prefetch>
std::size_t scatter(const GroupRows rows, std::size_t row, const std::int64_t* __restrict limbs, std::size_t stride,
                    std::int64_t* __restrict all_totals) {
  const NextBlock next(rows.arguments);
  for (; row < rows.size; ++row) {
    if (row % NextBlock::kStep == 0) next.fetch(row);
    if (Prefetch && row + kPrefetchDistance < rows.size) {
      const std::int64_t* ahead = all_totals + rows.groups[row + kPrefetchDistance] * stride;
      __builtin_prefetch(ahead, 1);
      if (8 % Limbs != 0) __builtin_prefetch(ahead + Limbs - 1, 1);
    }
    std::int64_t* totals = all_totals + rows.groups[row] * stride;
    std::array<std::int64_t, Limbs> sums;
#pragma GCC unroll 8
    for (std::size_t k = 0; k < Limbs; ++k) {
      std::int64_t amount = limbs[k * kLimbStride + row];
      if (Signed && __builtin_mul_overflow(amount, rows.signs[row], &amount)) [[unlikely]]
        return row;
      if (__builtin_add_overflow(totals[k], amount, &sums[k])) [[unlikely]]
        return row;
    }
#pragma GCC unroll 8
    for (std::size_t k = 0; k < Limbs; ++k) totals[k] = sums[k];
  }
  return row;
}

using Scatter = std::size_t (*)(GroupRows, std::size_t, const std::int64_t*, std::size_t, std::int64_t*);
constexpr std::size_t kMostLimbsAtOnce = 6;

template <bool Signed, bool Prefetch>
constexpr std::array<Scatter, kMostLimbsAtOnce> kScatters{scatter<1, Signed, Prefetch>, scatter<2, Signed, Prefetch>,
                                                          scatter<3, Signed, Prefetch>, scatter<4, Signed, Prefetch>,
                                                          scatter<5, Signed, Prefetch>, scatter<6, Signed, Prefetch>};

Scatter scatter_for(std::size_t limbs, bool is_signed, bool prefetch) {
  if (is_signed) return (prefetch ? kScatters<true, true> : kScatters<true, false>)[limbs - 1];
  return (prefetch ? kScatters<false, true> : kScatters<false, false>)[limbs - 1];
}

}  // namespace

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
    const Scatter add = scatter_for(count, rows.signs != nullptr, prefetch);
    for (std::size_t row = 0; (row = add(rows, row, limb_column(first), limb_count_, &limb_totals_[first])) < rows.size;
         ++row) {
      drain(rows.groups[row]);
      for (std::size_t limb = first; limb < first + count; ++limb) {
        const Sums sums = sums_of(rows.groups[row]);
        if (is_float(limb_kinds_[limb])) {
          add_limb(sums, limb, limb_column(limb)[row] * rows.sign(row));
        } else {
          sums.integers[limb_sums_[limb]].add(Int128{limb_column(limb)[row]} * rows.sign(row));
        }
      }
    }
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
