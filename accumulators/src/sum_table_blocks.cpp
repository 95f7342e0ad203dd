/// Where a SumTable's limbs lie, and the way that blocks take to them.
#include <algorithm>
#include <map>

#include <lanefold/sum_table.hpp>

namespace lanefold {
namespace {

constexpr auto kOnes = [] {
  std::array<std::int64_t, kBlockRows> ones{};
  ones.fill(1);
  return ones;
}();

bool same_signs(const std::int8_t* a, const std::int8_t* b, std::size_t rows) {
  return a == b || (a != nullptr && b != nullptr && std::memcmp(a, b, rows) == 0);
}

}  // namespace

SumTable::TermId SumTable::add_term(TermKind kind, std::vector<std::size_t> identity) {
  const auto equal =
      std::ranges::find_if(terms_, [&](const Term& term) { return term.kind == kind && term.identity == identity; });
  if (!identity.empty() && equal != terms_.end()) {
    ++paths_[FastPath::SharedTerms];
    return static_cast<TermId>(equal - terms_.begin());
  }
  Term term{kind, is_float(kind) ? float_count_++ : integer_count_++, std::move(identity)};
  const auto other_count = std::ranges::find(terms_, TermKind::Count, &Term::kind);
  for (std::size_t i = 0; i < (kind == TermKind::Float ? 1 : lanefold::limb_count(kind)); ++i)
    term.limbs[i] = kind == TermKind::Count && other_count != terms_.end() ? other_count->limbs[0] : new_limb();
  terms_.push_back(std::move(term));
  return terms_.size() - 1;
}

std::size_t SumTable::new_limb(std::size_t copy_of) {
  limbs_.push_back({.copy_of = copy_of});
  return limbs_.size() - 1;
}

/// Counts that come later in a block go along, since they are yet to be compared.
void SumTable::separate_count(TermId id) {
  const std::size_t shared = terms_[id].limbs[0];
  const std::size_t own = new_limb(shared);
  for (Term& term : std::span(terms_).subspan(id)) {
    if (term.limbs[0] == shared) term.limbs[0] = own;
  }
}

std::int64_t* SumTable::scratch(std::size_t limb) {
  limbs_[limb].scratch.resize(kLimbStride);
  return limbs_[limb].scratch.data();
}

std::int64_t* SumTable::running(std::size_t limb) {
  limbs_[limb].running.resize(kLimbStride);
  return limbs_[limb].running.data();
}

void SumTable::lay_out() {
  if (is_laid_out()) return;
  const std::size_t count = limbs_.size() - laid_out_;
  const std::size_t window_bytes = limbs_.size() > 2 ? 32 : 8 * limbs_.size();
  table_.align_rows(window_bytes);
  std::size_t offset = table_.add_bytes(8 * count, count % 4 == 0 ? 32 : count % 2 == 0 ? 16 : 8);
  for (; !is_laid_out(); ++laid_out_, offset += 8) {
    Limb& limb = limbs_[laid_out_];
    limb.offset = offset;
    for (GroupId group = 0; limb.copy_of != kNoLimb && group < table_.size(); ++group)
      totals(laid_out_)[group] = totals(limb.copy_of)[group];
  }

  std::map<std::size_t, std::array<std::size_t, 4>> by_window;
  for (std::size_t limb = 0; limb < limbs_.size(); ++limb) {
    const std::size_t start = limbs_[limb].offset / window_bytes * window_bytes;
    by_window.try_emplace(start, std::array{kNoLimb, kNoLimb, kNoLimb, kNoLimb})
        .first->second[(limbs_[limb].offset - start) / 8] = limb;
  }
  windows_.clear();
  for (auto [start, members] : by_window) {
    // The narrowest aligned part that holds the limbs.
    std::size_t width = 4;
    std::size_t first = 0;
    const auto is_empty = [&, &words = members](std::size_t from) {
      return std::ranges::all_of(std::span(words).subspan(from, width / 2),
                                 [](std::size_t limb) { return limb == kNoLimb; });
    };
    for (; width > 1 && (is_empty(first) || is_empty(first + width / 2)); width /= 2)
      first += is_empty(first) ? width / 2 : 0;
    std::rotate(members.begin(), members.begin() + static_cast<std::ptrdiff_t>(first), members.end());
    windows_.push_back({{start + 8 * first, width}, members});
  }
}

void SumTable::give_count(TermId id, const GroupRows& rows) {
  if (const Limb& shared = limbs_[terms_[id].limbs[0]]; shared.amounts != nullptr) {
    if (same_signs(shared.signs, rows.signs, rows.size)) return;
    separate_count(id);
  }
  const std::size_t limb = terms_[id].limbs[0];
  limbs_[limb].signs = rows.signs;
  limbs_[limb].amounts = rows.signs == nullptr ? kOnes.data() : scratch(limb);
  if (rows.signs != nullptr) loops_.apply_signs(kOnes.data(), rows.signs, rows.size, scratch(limb));
}

void SumTable::give_integers(TermId id, const std::int64_t* amounts, const std::int8_t* signs, std::size_t rows,
                             std::int64_t* scratch) {
  auto& limbs = terms_[id].limbs;
  const auto apply_signs = [&](const std::int64_t* from, std::int64_t* to) {
    if (signs != nullptr) loops_.apply_signs(from, signs, rows, to);
    return signs == nullptr ? from : to;
  };
  if (limbs[1] == kNoLimb) {
    bool fits = loops_.all_within(amounts, rows, kAmountBits);
    if (!fits && signs != nullptr) {  // Anything may lie under a NULL.
      fits = true;
      for (std::size_t row = 0; row < rows; ++row)
        fits &= is_within(load<std::int64_t>(amounts, row) & -(signs[row] & 1), kAmountBits);
    }
    if (fits) return static_cast<void>(limbs_[limbs[0]].amounts = apply_signs(amounts, scratch));
    limbs[1] = new_limb();
  }
  std::int64_t* const high = this->scratch(limbs[1]);
  loops_.split(amounts, rows, scratch, high);
  limbs_[limbs[0]].amounts = apply_signs(scratch, scratch);
  limbs_[limbs[1]].amounts = apply_signs(high, high);
}

void SumTable::give_floats(TermId id, std::int64_t* amounts, const std::int8_t* signs, std::size_t rows) {
  for (std::size_t i = 0; i < lanefold::limb_count(terms_[id].kind); ++i, amounts += kLimbStride) {
    const bool is_absent = terms_[id].limbs[i] == kNoLimb;
    if (is_absent && loops_.all_zero(amounts, rows)) return;
    if (signs != nullptr) loops_.apply_signs(amounts, signs, rows, amounts);
    if (is_absent && signs != nullptr && loops_.all_zero(amounts, rows)) return;
    const std::size_t limb = limb_at(id, i);
    limbs_[limb].amounts = amounts;
  }
}

void SumTable::end_block() {
  for (Limb& limb : limbs_) limb.amounts = nullptr;
}

Scattering SumTable::way_for(const GroupRows& rows) const {
  constexpr std::size_t kSample = 64;
  // From this length on, the one branch that a run costs is less than its rows would wait on each other's stores.
  constexpr std::size_t kShortestRun = 8;
  if (rows.groups == nullptr) return Scattering::LongRuns;
  if (rows.size <= kSample) return Scattering::Rows;
  std::uint32_t changes = 0;
  for (std::size_t row = 0; row < kSample; ++row) changes += rows.groups[row] != rows.groups[row + 1] ? 1 : 0;
  if (changes * kShortestRun <= kSample) return changes == 0 ? Scattering::LongRuns : Scattering::Runs;
  return rows.size >= 4 * kSample && table_.size() <= kMostCopiedGroups ? Scattering::Copied : Scattering::Rows;
}

void SumTable::scatter(const GroupRows& block) {
  GroupRows rows = block;
  if (rows.groups == nullptr) rows.groups = kGroupZero.data();
  lay_out();
  const Scattering way = way_for(block);
  if (way != Scattering::Rows) ++paths_[way == Scattering::Copied ? FastPath::CopiedTotals : FastPath::SumRuns];
  for (auto& [window, members] : windows_) {
    for (std::size_t i = 0; i < window.width; ++i)
      window.amounts[i] = members[i] == kNoLimb ? nullptr : amounts(members[i]);
    if (window.amounts != decltype(window.amounts){} && !loops_.scatter(window, rows, table_, way))
      has_large_totals_ = true;
  }
  end_block();
  spill_large_totals(rows);
}

void SumTable::spill_large_totals(const GroupRows& rows) {
  if (!std::exchange(has_large_totals_, false)) return;
  for (std::size_t limb = 0; limb < limbs_.size(); ++limb) {
    for (std::size_t row = 0; row < rows.size; ++row) add_to_limb(limb, rows.group(row), 0);
  }
}

/// For rows that all emit.
template <std::size_t Count>
void SumTable::scan_limbs(std::size_t first_limb, const GroupId* groups, std::size_t first, std::size_t last) {
  std::array<char*, Count> starts;
  std::array<const std::int64_t*, Count> added;
  std::array<std::int64_t*, Count> out;
  for (std::size_t i = 0; i < Count; ++i) {
    starts[i] = totals(first_limb + i).base;
    added[i] = amounts(first_limb + i) + first;
    out[i] = running(first_limb + i);
  }
  const std::size_t rows = last - first;
  const GroupId* const own = groups + first;
  const std::size_t stride = table_.stride();
#pragma GCC unroll 2
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t at = own[row] * stride;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < Count; ++i)
      out[i][row] = *reinterpret_cast<std::int64_t*>(starts[i] + at) += load<std::int64_t>(added[i], row);
  }
  for (const std::int64_t* totals : out)
    has_large_totals_ = has_large_totals_ || !loops_.all_within(totals, rows, kTotalBits);
}

std::size_t SumTable::scan(const GroupRows& rows, const Step* steps, std::size_t first, std::size_t last) {
  lay_out();
  if (all_steps_emit({steps + first, steps + last})) {
    std::size_t limb = 0;
    for (; rows.groups == nullptr && limb < limbs_.size(); ++limb) {
      std::int64_t& total = totals(limb)[0];
      if (!loops_.run_up(total, amounts(limb) + first, last - first, running(limb))) has_large_totals_ = true;
      total = running(limb)[last - first - 1];
    }
    for (; limb + 3 <= limbs_.size(); limb += 3) scan_limbs<3>(limb, rows.groups, first, last);
    if (limb + 2 == limbs_.size()) scan_limbs<2>(limb, rows.groups, first, last);
    if (limb + 1 == limbs_.size()) scan_limbs<1>(limb, rows.groups, first, last);
    return last - first;
  }
  const GroupId* const groups = rows.groups == nullptr ? kGroupZero.data() : rows.groups;
  std::size_t emitted = 0;
  std::uint64_t reach = 0;
  for (std::size_t limb = 0; limb < limbs_.size(); ++limb) {
    const Strided<std::int64_t> all = totals(limb);
    const std::int64_t* const added = amounts(limb);
    std::int64_t* __restrict out = running(limb);
    emitted = 0;
#pragma GCC unroll 4
    for (std::size_t row = first; row < last; ++row) {
      std::int64_t& total = all[groups[row]];
      const std::int64_t after = steps[row] == Step::Retire ? 0 : total + load<std::int64_t>(added, row);
      out[emitted] = total = after;
      emitted += steps[row] == Step::Emit ? 1 : 0;
      reach |= static_cast<std::uint64_t>(after + (std::int64_t{1} << kTotalBits));
    }
  }
  has_large_totals_ = has_large_totals_ || reach >> (kTotalBits + 1) != 0;
  return emitted;
}

void SumTable::read_totals(TermId id, std::span<const GroupId> groups) {
  lay_out();
  for (const std::size_t limb : terms_[id].limbs) {
    if (limb == kNoLimb) break;
    const Strided<std::int64_t> all = totals(limb);
    std::int64_t* __restrict out = running(limb);
    for (std::size_t i = 0; i < groups.size(); ++i) out[i] = all[groups[i]];
  }
}

void SumTable::set_units(TermId id, const std::array<double, 3>& units) {
  Term& term = terms_[id];
  for (const std::size_t limb : term.limbs) {
    const bool is_stale = term.units != units && term.units[0] != 0 && is_placed(limb);
    for (GroupId group = 0; is_stale && group < table_.size(); ++group) spill_limb(limb, group);
  }
  term.units = units;
}

}  // namespace lanefold
