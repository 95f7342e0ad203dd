/// A SumTable's groups, one at a time, and their spills.
#include <lanefold/sum_table.hpp>

#include <algorithm>

namespace lanefold {

void SumTable::add_limb(const Term& /*term*/, std::size_t place, std::int64_t total, IntegerSum& to) {
  to.add(Int128{total} * (place == 0 ? 1 : std::int64_t{1} << 32));
}

void SumTable::add_limb(const Term& term, std::size_t place, std::int64_t total, FloatSum& to) {
  // A double holds 53 bits, so a large total goes in two parts.
  const std::int64_t low = is_within(total, 53) ? 0 : total & 0x7FF;
  to.add(static_cast<double>(total - low) * term.units[place]);
  if (low != 0) to.add(static_cast<double>(low) * term.units[place]);
}

void SumTable::add_total(TermId id, GroupId group, IntegerSum& to) const {
  if (is_spilled(group)) to.merge(sum_in<IntegerSum>(spill_at(table_[*spill_field_][group]), id));
  const Term& term = terms_[id];
  for (std::size_t place = 0; place < 2 && is_placed(term.limbs[place]); ++place)
    add_limb(term, place, totals(term.limbs[place])[group], to);
}

void SumTable::add_total(TermId id, GroupId group, FloatSum& to) const {
  if (is_spilled(group)) to.merge(sum_in<FloatSum>(spill_at(table_[*spill_field_][group]), id));
  const Term& term = terms_[id];
  for (std::size_t place = 0; place < 3 && is_placed(term.limbs[place]); ++place)
    add_limb(term, place, totals(term.limbs[place])[group], to);
}

void SumTable::add(TermId id, GroupId group, const IntegerSum& sum) {
  const std::optional<Int128> amount = sum.value();
  if (!amount || *amount != static_cast<std::int64_t>(*amount) ||
      !is_within(static_cast<std::int64_t>(*amount), kTotalBits))
    return sum_in<IntegerSum>(spill_of(group), id).merge(sum);
  // Saved counts need not be equal.
  for (TermId other = 0; terms_[id].kind == TermKind::Count && other < terms_.size(); ++other) {
    if (other != id && terms_[other].limbs[0] == terms_[id].limbs[0]) separate_count(std::max(id, other));
  }
  lay_out();
  add_to_limb(terms_[id].limbs[0], group, static_cast<std::int64_t>(*amount));
}

void SumTable::add(TermId id, GroupId group, const FloatSum& sum) { sum_in<FloatSum>(spill_of(group), id).merge(sum); }

void SumTable::add_to_limb(std::size_t limb, GroupId group, std::int64_t amount) {
  if (!is_within(totals(limb)[group] += amount, kTotalBits)) spill_limb(limb, group);
}

void SumTable::spill_limb(std::size_t limb, GroupId group) {
  const std::int64_t total = totals(limb)[group];
  if (total == 0) return;
  const ExactSums spill = spill_of(group);
  for (const Term& term : terms_) {
    const auto place = static_cast<std::size_t>(std::ranges::find(term.limbs, limb) - term.limbs.begin());
    if (place == term.limbs.size()) continue;
    is_float(term.kind) ? add_limb(term, place, total, spill.floats[term.sum])
                        : add_limb(term, place, total, spill.integers[term.sum]);
  }
  totals(limb)[group] = 0;
}

void SumTable::make_spill(GroupId group) {
  if (!spill_field_) spill_field_ = table_.add<std::uint32_t>();
  if (free_spills_.empty()) {
    grow_to(integers_, (std::size_t{spills_} + 1) * integer_count_);
    grow_to(floats_, (std::size_t{spills_} + 1) * float_count_);
    free_spills_.push_back(++spills_);
  }
  table_[*spill_field_][group] = free_spills_.back();
  free_spills_.pop_back();
}

void SumTable::reset(GroupId group) {
  for (std::size_t limb = 0; limb < laid_out_; ++limb) totals(limb)[group] = 0;
  if (!is_spilled(group)) return;
  const ExactSums spill = spill_of(group);
  std::fill_n(spill.integers, integer_count_, IntegerSum());
  std::fill_n(spill.floats, float_count_, FloatSum());
  free_spills_.push_back(std::exchange(table_[*spill_field_][group], 0));
}

void SumTable::reset_each(std::span<const GroupId> groups) {
  for (std::size_t i = 0; has_spills() && i < groups.size(); ++i) reset(groups[i]);
  for (std::size_t limb = 0; limb < laid_out_; ++limb) {
    const Strided<std::int64_t> all = totals(limb);
    for (const GroupId group : groups) all[group] = 0;
  }
}

void SumTable::merge_spill(GroupId into, const SumTable& other, GroupId from) {
  const ExactSums to = spill_of(into);  // First, as it may move the other.
  const ExactSums theirs = other.spill_at(other.table_[*other.spill_field_][from]);
  for (std::size_t i = 0; i < integer_count_; ++i) to.integers[i].merge(theirs.integers[i]);
  for (std::size_t i = 0; i < float_count_; ++i) to.floats[i].merge(theirs.floats[i]);
}

void SumTable::merge(GroupId into, GroupId from) {
  for (std::size_t limb = 0; limb < laid_out_; ++limb) add_to_limb(limb, into, totals(limb)[from]);
  if (is_spilled(from)) merge_spill(into, *this, from);
}

void SumTable::merge_each(std::span<const GroupId> into, std::span<const GroupId> from) {
  // A group's first spill adds a field to the rows, and later pairs may need that spill.
  std::vector<std::size_t> offsets;
  for (const Limb& limb : std::span(limbs_).first(laid_out_)) offsets.push_back(limb.offset);
  std::size_t done = 0;
  for (const Strided<char> rows{table_.data(), table_.stride()}; done < into.size() && !has_spills(); ++done) {
    char* const own = &rows[into[done]];
    const char* const theirs = &rows[from[done]];
    bool fits = true;
    for (const std::size_t offset : offsets) {
      const std::int64_t total = load<std::int64_t>(own + offset) + load<std::int64_t>(theirs + offset);
      store(own + offset, 0, total);
      fits &= is_within(total, kTotalBits);
    }
    for (std::size_t limb = 0; !fits && limb < laid_out_; ++limb) add_to_limb(limb, into[done], 0);
  }
  for (; done < into.size(); ++done) merge(into[done], from[done]);
}

void SumTable::swap(GroupId a, GroupId b) {
  for (std::size_t limb = 0; limb < laid_out_; ++limb) std::swap(totals(limb)[a], totals(limb)[b]);
  if (has_spills()) std::swap(table_[*spill_field_][a], table_[*spill_field_][b]);
}

void SumTable::learn_from(const SumTable& other) {
  for (TermId id = 0; id < terms_.size(); ++id) {
    const Term& theirs = other.terms_[id];
    if (terms_[id].units[0] == 0) terms_[id].units = theirs.units;
    if (terms_[id].limbs[1] == kNoLimb && theirs.limbs[1] != kNoLimb) terms_[id].limbs[1] = new_limb();
    for (TermId before = 0; before < id; ++before) {
      if (terms_[before].limbs[0] == terms_[id].limbs[0] && other.terms_[before].limbs[0] != theirs.limbs[0])
        separate_count(id);
    }
  }
  lay_out();
}

void SumTable::combine(std::span<const GroupId> into, const SumTable& other, std::span<const GroupId> from) {
  learn_from(other);
  std::vector<bool> done(limbs_.size());
  for (TermId id = 0; id < terms_.size(); ++id) {
    const Term& term = terms_[id];
    const Term& theirs = other.terms_[id];
    for (std::size_t place = 0; place < 3 && other.is_placed(theirs.limbs[place]); ++place) {
      const std::size_t limb = term.limbs[place];
      if (done[limb]) continue;
      done[limb] = true;
      const Strided<std::int64_t> amounts = other.totals(theirs.limbs[place]);
      if (term.units != theirs.units) {
        for (std::size_t i = 0; theirs.units[0] != 0 && i < into.size(); ++i)
          add_limb(theirs, place, amounts[from[i]], sum_in<FloatSum>(spill_of(into[i]), id));
        continue;
      }
      Strided<std::int64_t> own = totals(limb);
      for (std::size_t i = 0; i < into.size(); ++i) {
        if (is_within(own[into[i]] += amounts[from[i]], kTotalBits)) continue;
        add_to_limb(limb, into[i], 0);
        own = totals(limb);  // The first spill adds a field to the rows.
      }
    }
  }
  for (std::size_t i = 0; other.has_spills() && i < into.size(); ++i) {
    if (other.is_spilled(from[i])) merge_spill(into[i], other, from[i]);
  }
}

void SumTable::sweep_spills() {
  if (!has_spills()) return;
  std::vector<std::uint32_t> kept;
  for (GroupId group = 0; group < table_.size(); ++group) {
    std::uint32_t& number = table_[*spill_field_][group];
    if (number != 0) kept.push_back(std::exchange(number, static_cast<std::uint32_t>(kept.size() + 1)) - 1);
  }
  keep_only(integers_, kept, integer_count_);
  keep_only(floats_, kept, float_count_);
  spills_ = static_cast<std::uint32_t>(kept.size());
  free_spills_ = {};
}

std::size_t SumTable::bytes() const {
  return heap_bytes(integers_) + heap_bytes(floats_) + capacity_bytes(free_spills_);
}

}  // namespace lanefold
