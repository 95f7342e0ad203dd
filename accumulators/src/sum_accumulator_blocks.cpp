/// The path that blocks take through a SumAccumulator: cut terms into limbs on lanes, then add the limbs by group.
#include <algorithm>
#include <vector>

#include <lanefold/sum_accumulator.hpp>

namespace lanefold {
namespace {

/// With more, rows seldom meet in one group, and adding up the copies would cost more than it saves.
constexpr std::size_t kFewTotals = 64;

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

bool SumAccumulator::scatter(const GroupRows& rows, std::int64_t* totals, Totals kind) {
  Scattering job{rows, block_limbs_.data(), totals, kind};
  return code().scatter(nullptr, nullptr, 0, 0, &job);
}

bool SumAccumulator::add_to_few_groups(const GroupRows& rows) {
  std::array<std::int64_t, kFewTotals * kTotalCopies> copies;
  std::fill_n(copies.begin(), groups_ * stride_ * kTotalCopies, 0);
  if (!scatter(rows, copies.data(), Totals::Copied)) return false;
  for (GroupId group = 0; group < groups_; ++group) {
    for (std::size_t limb = 0; limb < limb_count_; ++limb) {
      Int128 amount = 0;
      for (std::size_t copy = 0; copy < kTotalCopies; ++copy)
        amount += copies[(group * kTotalCopies + copy) * stride_ + limb];
      add_to_total(group, limb, amount);
    }
  }
  return true;
}

void SumAccumulator::add_to_groups(const GroupRows& rows) {
  grow_to(limb_totals_, groups_ * stride_);
  if (groups_ * stride_ <= kFewTotals && rows.size >= kBlockRows / 2 && add_to_few_groups(rows)) return;
  const bool distant = limb_totals_.size() * sizeof(std::int64_t) >= kPrefetchFromBytes;
  if (scatter(rows, limb_totals_.data(), distant ? Totals::Distant : Totals::Cached)) return;
  std::array<std::int8_t, kBlockRows> reversed;
  for (std::size_t row = 0; row < rows.size; ++row) reversed[row] = static_cast<std::int8_t>(-rows.sign(row));
  scatter({rows.arguments, rows.size, rows.groups, reversed.data()}, limb_totals_.data(), Totals::Cached);
  for (std::size_t limb = 0; limb < limb_count_; ++limb) {
    for (std::size_t row = 0; row < rows.size; ++row)
      add_to_total(rows.groups[row], limb, Int128{limb_column(limb)[row]} * rows.sign(row));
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
  for (std::size_t group = 0; group * stride_ < limb_totals_.size(); ++group) drain(static_cast<GroupId>(group));
  units_ = units;
}

}  // namespace lanefold
