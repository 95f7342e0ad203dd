/// The way that results come out of a SumAccumulator: guessed on lanes where that is sure, and else from exact sums.
#include <algorithm>

#include <lanefold/sum_accumulator.hpp>

namespace lanefold {

void SumAccumulator::emit(std::span<const GroupId> groups, Results& out) {
  const auto is_spilled = [&](GroupId group) { return sums_->is_spilled(group); };
  for (std::size_t first = 0; first < groups.size();) {
    auto run = groups.subspan(first, std::min(kBlockRows, groups.size() - first));
    if (sums_->has_spills()) run = {run.begin(), std::ranges::find_if(run, is_spilled)};
    try {
      if (run.empty() || !sums_->has_limbs()) {
        run = groups.subspan(first, 1);
        for_each_position(1, [&](std::size_t) { write_value(total_of(run[0]), out.columns[0]); });
      } else {
        for (const OwnTerm& term : terms_) sums_->read_totals(term.id, run);
        write_totals(run.size(), out.columns[0]);
      }
    } catch (const RowError& error) {
      throw RowError(first + error.position(), error.what());
    }
    first += run.size();
  }
}

void SumAccumulator::write_totals(std::size_t count, ColumnBuilder& out) {
  Totals totals;
  for (std::size_t i = 0; i < terms_.size(); ++i) {
    const SumTable::Term& term = sums_->term(terms_[i].id);
    totals[i].units = term.units;
    for (std::size_t place = 0; place < 3; ++place)
      totals[i].limbs[place] = term.limbs[place] == SumTable::kNoLimb ? nullptr : sums_->running(term.limbs[place]);
    if (term.kind == TermKind::Float && totals[i].limbs[1] == nullptr) totals[i].limbs[1] = kZeroAmounts.data();
  }
  count >= kMaxLanes&& can_guess(totals) ? write_guesses(totals, count, out) : write_exactly(totals, count, out);
}

bool SumAccumulator::can_guess(const Totals& totals) const {
  for (std::size_t i = 0; code().guess != nullptr && i < terms_.size(); ++i) {
    const auto& [limbs, units] = totals[i];
    const TermKind kind = terms_[i].kind;
    if (is_float(kind) ? !is_moderate(units[0] * 0x1p64) || !is_moderate(units[limb_count(kind) - 1])
                       : limbs[1] != nullptr)
      return false;
  }
  return code().guess != nullptr;
}

void SumAccumulator::write_guesses(const Totals& totals, std::size_t count, ColumnBuilder& out) {
  bool narrow = true;
  for (std::size_t i = 0; i < terms_.size(); ++i) {
    const bool is_wide =
        terms_[i].kind != TermKind::Integer && !code().limbs->all_within(totals[i].limbs[0], count, 50);
    if (is_wide && terms_[i].kind == TermKind::Count) return write_exactly(totals, count, out);
    narrow = narrow && !is_wide;
  }
  ++paths_[FastPath::GuessedValues];
  auto* const values = static_cast<double*>(out.extend(count));
  if (code().guess(function_, totals.data(), count, narrow, values)) return;

  std::array<std::uint8_t, kBlockRows> is_unsure{};
  for (std::size_t i = 0; i < count; ++i) is_unsure[i] = std::isnan(values[i]) ? 1 : 0;
  std::array<std::uint32_t, kBlockRows> listed;
  const std::span unsure(listed.data(), list_marked(is_unsure, count, listed.data()));
  unsure_totals_.resize(3 * terms_.size() * kBlockRows);
  Totals picked = totals;
  std::int64_t* next = unsure_totals_.data();
  for (TermTotals& term : std::span(picked).first(terms_.size())) {
    for (const std::int64_t*& limb : term.limbs) {
      if (limb == nullptr) break;
      for (std::size_t i = 0; i < unsure.size(); ++i) next[i] = limb[unsure[i]];
      limb = std::exchange(next, next + unsure.size());
    }
  }
  ColumnBuilder exact(out.type());
  try {
    write_exactly(picked, unsure.size(), exact);
  } catch (const RowError& error) {
    throw RowError(unsure[error.position()], error.what());
  }
  const Block results = exact.block();
  RowBits valid;
  valid.fill(~std::uint64_t{0});
  for (std::size_t i = 0; i < unsure.size(); ++i) {
    values[unsure[i]] = results.get<double>(i);
    valid[unsure[i] / 64] ^= std::uint64_t{has_row(results.validity, i) ? 0U : 1U} << unsure[i] % 64;
  }
  out.apply_validity(valid.data(), count);
}

void SumAccumulator::write_exactly(const Totals& totals, std::size_t count, ColumnBuilder& out) {
  bool small = true;
  for (std::size_t i = 0; i < terms_.size(); ++i) {
    const auto is_below = [&](std::size_t place, int bits) {
      return code().limbs->all_within(totals[i].limbs[place], count, bits);
    };
    if (terms_[i].kind == TermKind::Float) small = small && is_below(0, 62);
    if (terms_[i].kind == TermKind::FloatProduct) small = small && is_below(0, 52) && is_below(1, 62);
  }
  if (small) return write_small_totals(totals.data(), count, out);
  for_each_position(count, [&](std::size_t i) {
    const ExactSums sums = clear_scratch();
    for_each_sum([&](const OwnTerm& own, auto& sum) {
      const auto& limbs = totals[static_cast<std::size_t>(&own - terms_.data())].limbs;
      for (std::size_t place = 0; place < 3 && limbs[place] != nullptr; ++place)
        SumTable::add_limb(sums_->term(own.id), place, limbs[place][i], sum);
    });
    write_value(sums, out);
  });
}

}  // namespace lanefold
