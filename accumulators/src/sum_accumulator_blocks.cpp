/// The way that rows come into a SumAccumulator: their terms are cut into limbs on lanes, and given to the table.
#include <algorithm>
#include <vector>

#include <lanefold/sum_accumulator.hpp>

namespace lanefold {

void SumAccumulator::apply(const GroupRows& rows) {
  if (rows.size == 0) return;
  if (!reduce(rows)) {
    cut(rows);
    for (const std::uint32_t row : misfits_) add_misfit(rows, row);
  }
  if (sums_->is_last(call_)) sums_->scatter(rows);
}

LimbBuffer SumAccumulator::prepare_limbs(const GroupRows& rows) {
  const auto lacks_units = [&](const OwnTerm& term) {
    return is_float(term.kind) && sums_->term(term.id).units[0] == 0;
  };
  if (std::ranges::any_of(terms_, lacks_units)) choose_units(rows);
  if (misfits_seen_ > 0) adapt(rows);
  for (const OwnTerm& term : terms_)
    std::copy_n(sums_->term(term.id).units.begin(), limb_count(term.kind), &units_[term.first_limb]);
  block_limbs_.reserve((limb_count_ + 1) * kLimbStride * sizeof(std::int64_t));
  auto* const limbs = reinterpret_cast<std::int64_t*>(block_limbs_.data());
  return {units_.data(), limbs, limbs + limb_count_ * kLimbStride};
}

/// Counts are left to the scatter, since only that knows which of them are still equal.
bool SumAccumulator::reduce(const GroupRows& rows) {
  if (rows.groups != nullptr || rows.signs != nullptr || reduce_ == nullptr || rows.size % kMaxLanes != 0) return false;
  LimbBuffer buffer = prepare_limbs(rows);
  if (!run_dense(reduce_, function_, rows.arguments, rows.size, &buffer)) return false;
  ++paths_[FastPath::ReducedSums];
  for (const OwnTerm& term : terms_) {
    if (term.is_shared) continue;
    if (term.kind == TermKind::Count) sums_->give_count(term.id, rows);
    for (std::size_t place = 0; term.kind != TermKind::Count && place < limb_count(term.kind); ++place)
      sums_->add_to_total(sums_->limb_at(term.id, place), 0, buffer.limbs[term.first_limb + place]);
  }
  return true;
}

void SumAccumulator::cut(const GroupRows& rows) {
  LimbBuffer buffer = prepare_limbs(rows);
  misfits_.clear();
  const std::int8_t* signs = rows.signs;
  const std::span<const Block> arguments =
      trace_.loops && signs != nullptr ? filled_.of(rows.arguments, rows.size, rows_with_sign(signs, rows.size).data())
                                       : rows.arguments;
  const auto all_fit = [&](std::int64_t* misfit) {
    LimbBuffer given{buffer.units, buffer.limbs, misfit};
    return arguments.empty() || run_on_lanes(map_, function_, arguments, rows.size, &given);
  };
  // Which rows do not fit is noted only once some have not.
  had_misfits_ = cuts_ && (had_misfits_ || !all_fit(nullptr)) && !all_fit(buffer.misfit);
  if (had_misfits_) {
    // What lies under a NULL is often NaN, and needs no more than this.
    std::int64_t counted = signs == nullptr ? 1 : 0;
    for (std::size_t row = 0; signs != nullptr && row < rows.size; ++row)
      counted |= buffer.misfit[row] & -(signs[row] & 1);
    for (std::uint32_t row = 0; counted != 0 && row < rows.size; ++row) {
      fitting_signs_[row] = static_cast<std::int8_t>(buffer.misfit[row] == 0 ? rows.sign(row) : 0);
      if (buffer.misfit[row] != 0 && rows.sign(row) != 0) misfits_.push_back(row);
    }
    if (counted != 0) signs = fitting_signs_.data();
    misfits_seen_ += misfits_.size();
  }
  for (const OwnTerm& term : terms_) {
    if (term.is_shared) continue;
    std::int64_t* const limbs = buffer.limbs + term.first_limb * kLimbStride;
    if (term.kind == TermKind::Count) {
      sums_->give_count(term.id, rows);
    } else if (is_float(term.kind)) {
      sums_->give_floats(term.id, limbs, signs, rows.size);
    } else {
      const void* const amounts =
          term.argument < 0 ? limbs : rows.arguments[static_cast<std::size_t>(term.argument)].values;
      sums_->give_integers(term.id, static_cast<const std::int64_t*>(amounts), signs, rows.size, limbs);
    }
  }
}

void SumAccumulator::add_misfit(const GroupRows& rows, std::size_t row) {
  try {
    add_row(clear_scratch(), {rows.arguments, row}, rows.sign(row));
  } catch (...) {
    throw RowError(row, current_error_message());
  }
  const ExactSums spill = sums_->spill_of(rows.group(row));
  for_each_sum([&]<class Sum>(const OwnTerm& term, Sum& sum) {
    if (!term.is_shared && term.kind != TermKind::Count) sums_->sum_in<Sum>(spill, term.id).merge(sum);
  });
}

void SumAccumulator::apply_in_steps(const GroupRows& rows, const Step* steps, Results& out) {
  if (rows.size == 0) return;
  cut(rows);
  std::size_t first = 0;
  auto misfit = misfits_.begin();
  for (std::size_t row = 0; (misfit != misfits_.end() || sums_->has_spills()) && row < rows.size; ++row) {
    const bool fits = misfit == misfits_.end() || *misfit != row;
    if (fits && !sums_->is_spilled(rows.group(row))) continue;
    scan_plainly(rows, steps, std::exchange(first, row + 1), row, out);
    if (!fits) ++misfit;
    if (steps[row] == Step::Retire) {
      sums_->reset(rows.group(row));
      continue;
    }
    if (!fits) add_misfit(rows, row);
    for (std::size_t limb = 0; limb < sums_->limb_count(); ++limb)
      sums_->add_to_total(limb, rows.group(row), load<std::int64_t>(sums_->amounts(limb), row));
    try {
      if (steps[row] == Step::Emit) write_value(total_of(rows.group(row)), out.columns[0]);
    } catch (...) {
      throw RowError(row, current_error_message());
    }
  }
  scan_plainly(rows, steps, first, rows.size, out);
  sums_->end_block();
  sums_->spill_large_totals(rows);
}

/// For rows whose groups have no spill.
void SumAccumulator::scan_plainly(const GroupRows& rows, const Step* steps, std::size_t first, std::size_t last,
                                  Results& out) {
  if (first == last) return;
  try {
    write_totals(sums_->scan(rows, steps, first, last), out.columns[0]);
  } catch (const RowError& error) {
    for (std::size_t left = error.position(); steps[first] != Step::Emit || left-- > 0;) ++first;
    throw RowError(first, error.what());
  }
}

// New units mean spilling every group, so it waits until the misfits have cost as much.
void SumAccumulator::adapt(const GroupRows& rows) {
  if (misfits_seen_ < table().size() + kBlockRows / 4) return;
  misfits_seen_ = 0;
  if (float_count_ > 0) choose_units(rows);
}

void SumAccumulator::choose_units(const GroupRows& rows) {
  constexpr std::size_t kSamples = 32;
  constexpr int kHeadroomBits = 10;
  // Units stay where every step of cutting and spilling is exact.
  constexpr int kLowestTop = -700;
  constexpr int kHighestTop = 900;
  std::array<std::vector<int>, kMaxTerms> exponents;
  for_each_position(rows.size, [&, next = std::size_t{0}](std::size_t row) mutable {
    if (row < next || rows.sign(row) == 0) return;
    next = row + rows.size / kSamples;
    const ExactSums sample = clear_scratch();
    add_row(sample, {rows.arguments, row}, 1);
    for (std::size_t i = 0; i < float_count_; ++i) {
      const Rounded term = sample.floats[i].rounded();
      if (term.head != 0 && std::isfinite(term.head)) exponents[i].push_back(std::ilogb(term.head) + term.exponent);
    }
  });

  for (const OwnTerm& term : terms_) {
    if (!is_float(term.kind) || term.is_shared) continue;
    std::vector<int>& seen = exponents[term.sum];
    std::ranges::sort(seen, std::greater<>());
    // Not the very largest, since one outlier would push every other row out of the limbs.
    const int top = std::clamp((seen.empty() ? 0 : seen[seen.size() / 16]) + kHeadroomBits, kLowestTop, kHighestTop);
    std::array<double, 3> units{};
    for (std::size_t i = 0; i < limb_count(term.kind); ++i)
      units[i] = std::ldexp(1.0, top - kLimbBits * static_cast<int>(i + 1));
    sums_->set_units(term.id, units);
  }
}

}  // namespace lanefold
