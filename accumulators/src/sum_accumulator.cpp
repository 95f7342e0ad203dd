/// A SumAccumulator's groups, one at a time. sum_accumulator_blocks.cpp has the path that blocks take.
#include <lanefold/sum_accumulator.hpp>

#include <algorithm>

namespace lanefold {

SumAccumulator::SumAccumulator(const Overload& overload, const Context& context, std::span<const TermKind> kinds)
    : Accumulator(overload, context), kinds_(kinds) {
  const auto loops = static_cast<std::size_t>(backend() == Backend::Row ? Backend::Loop : backend());
  map_ = code().map[loops];
  reduce_ = code().reduce[loops];
  for (const TermKind kind : kinds) {
    const std::size_t sum = is_float(kind) ? float_count_++ : integer_count_++;
    for (std::size_t i = 0; i < limb_count(kind); ++i, ++limb_count_) {
      limb_kinds_[limb_count_] = kind;
      limb_sums_[limb_count_] = static_cast<std::uint8_t>(sum);
    }
  }
  stride_ = limb_totals_for(limb_count_);
}

SumAccumulator::~SumAccumulator() = default;

void SumAccumulator::grow(std::size_t groups) { groups_ = std::max(groups_, groups); }

void SumAccumulator::make_sums(GroupId group) {
  const std::size_t count = std::size_t{group} + 1;
  grow_to(integers_, count * integer_count_);
  grow_to(floats_, count * float_count_);
  summed_groups_ = count;
}

void SumAccumulator::keep(std::span<const GroupId> groups) {
  keep_only(limb_totals_, groups, stride_);
  keep_only(integers_, groups, integer_count_);
  keep_only(floats_, groups, float_count_);
  groups_ = groups.size();
  summed_groups_ = integer_count_ > 0 ? integers_.size() / integer_count_ : floats_.size() / float_count_;
}

std::size_t SumAccumulator::bytes() const {
  return capacity_bytes(limb_totals_) + heap_bytes(integers_) + heap_bytes(floats_);
}

void SumAccumulator::add_limb(Sums sums, std::size_t limb, std::int64_t amount) const {
  if (!is_float(limb_kinds_[limb])) return sums.integers[limb_sums_[limb]].add(amount);
  // A double holds 53 bits, so a large amount goes in two parts.
  FloatSum& sum = sums.floats[limb_sums_[limb]];
  const std::int64_t low = amount >> 53 == amount >> 63 ? 0 : amount & 0x7FF;
  sum.add(static_cast<double>(amount - low) * units_[limb]);
  if (low != 0) sum.add(static_cast<double>(low) * units_[limb]);
}

/// A total that would leave its range moves to the group's exact sums. The amount has at most 65 bits.
void SumAccumulator::add_to_total(GroupId group, std::size_t limb, Int128 amount) {
  std::int64_t& total = limb_totals_[group * stride_ + limb];
  const Int128 sum = total + amount;
  total = static_cast<std::int64_t>(sum);
  if (sum >= -kLimbTotalRange && sum < kLimbTotalRange) return;
  total = static_cast<std::int64_t>(sum % 4);
  for (int quarter = 0; quarter < 4; ++quarter) add_limb(sums_of(group), limb, static_cast<std::int64_t>(sum / 4));
}

void SumAccumulator::add_limbs(Sums sums, GroupId group) const {
  if (group * stride_ >= limb_totals_.size()) return;
  for (std::size_t limb = 0; limb < limb_count_; ++limb) add_limb(sums, limb, limb_totals_[group * stride_ + limb]);
}

void SumAccumulator::drain(GroupId group) {
  if (group * stride_ >= limb_totals_.size()) return;
  const std::span totals(&limb_totals_[group * stride_], limb_count_);
  if (std::ranges::all_of(totals, [](std::int64_t total) { return total == 0; })) return;
  add_limbs(sums_of(group), group);
  std::ranges::fill(totals, 0);
}

SumAccumulator::Sums SumAccumulator::clear_scratch() {
  for (std::size_t i = 0; i < integer_count_; ++i) scratch_integers_[i] = {};
  for (std::size_t i = 0; i < float_count_; ++i) scratch_floats_[i] = {};
  return {scratch_integers_.data(), scratch_floats_.data()};
}

SumAccumulator::Sums SumAccumulator::total_of(GroupId group) {
  const Sums total = clear_scratch();
  if (group < summed_groups_) {
    const Sums own = sums_of(group);
    if (limb_totals_.empty()) return own;
    std::copy_n(own.integers, integer_count_, total.integers);
    std::copy_n(own.floats, float_count_, total.floats);
  }
  add_limbs(total, group);
  return total;
}

void SumAccumulator::add_sums(Sums to, Sums from) const {
  for (std::size_t i = 0; i < integer_count_; ++i) to.integers[i].merge(from.integers[i]);
  for (std::size_t i = 0; i < float_count_; ++i) to.floats[i].merge(from.floats[i]);
}

void SumAccumulator::emit(std::span<const GroupId> groups, Results& out) {
  const auto is_in_limbs = [&](GroupId group) {
    return group >= summed_groups_ && group * stride_ < limb_totals_.size();
  };
  for (std::size_t first = 0; first < groups.size(); first += kBlockRows) {
    const auto block = groups.subspan(first, std::min(kBlockRows, groups.size() - first));
    try {
      if (std::ranges::all_of(block, is_in_limbs)) {
        emit_limb_totals(block, out);
      } else {
        for_each_position(block.size(), [&](std::size_t i) { write_value(total_of(block[i]), out.columns[0]); });
      }
    } catch (const RowError& error) {
      throw RowError(first + error.position(), error.what());
    }
  }
}

void SumAccumulator::emit_limb_totals(std::span<const GroupId> groups, Results& out) {
  emitted_limbs_.resize(limb_count_ * kLimbStride);
  for (std::size_t limb = 0; limb < limb_count_; ++limb) {
    const std::int64_t* __restrict totals = &limb_totals_[limb];
    std::int64_t* __restrict column = &emitted_limbs_[limb * kLimbStride];
    for (std::size_t i = 0, stride = stride_; i < groups.size(); ++i) column[i] = totals[groups[i] * stride];
  }
  write_totals(emitted_limbs_.data(), groups.size(), out.columns[0]);
}

void SumAccumulator::write_totals(const std::int64_t* totals, std::size_t count, ColumnBuilder& out) {
  const auto is_below = [&](std::size_t limb, int bits) {
    std::uint64_t seen = 0;
    for (std::size_t i = 0; i < count; ++i)
      seen |= load<std::uint64_t>(totals, limb * kLimbStride + i) + (std::uint64_t{1} << bits);
    return seen >> (bits + 1) == 0;
  };
  bool small = true;
  for (std::size_t limb = 0; limb < limb_count_; limb += limb_count(limb_kinds_[limb])) {
    if (limb_kinds_[limb] == TermKind::Float) small = small && is_below(limb, 62);
    if (limb_kinds_[limb] == TermKind::FloatProduct) small = small && is_below(limb, 52) && is_below(limb + 1, 62);
  }
  if (small) return write_small_totals(totals, count, out);
  for_each_position(count, [&](std::size_t i) {
    const Sums sums = clear_scratch();
    for (std::size_t limb = 0; limb < limb_count_; ++limb) add_limb(sums, limb, totals[limb * kLimbStride + i]);
    write_value(sums, out);
  });
}

void SumAccumulator::apply_in_steps(const GroupRows& rows, const Step* steps, Results& out) {
  for_each_position(rows.size, [&](std::size_t row) {
    const GroupId group = rows.group(row);
    if (steps[row] == Step::Retire) return reset(group);
    if (rows.sign(row) != 0) add_row(sums_of(group), {rows.arguments, row}, rows.sign(row));
    if (steps[row] == Step::Emit) write_value(limb_totals_.empty() ? sums_of(group) : total_of(group), out.columns[0]);
  });
}

void SumAccumulator::reset(GroupId group) {
  if (group * stride_ < limb_totals_.size()) std::fill_n(&limb_totals_[group * stride_], limb_count_, 0);
  if (group >= summed_groups_) return;
  const Sums sums = sums_of(group);
  for (std::size_t i = 0; i < integer_count_; ++i) sums.integers[i] = {};
  for (std::size_t i = 0; i < float_count_; ++i) sums.floats[i] = {};
}

void SumAccumulator::retire(GroupId group, Results& /*out*/) { reset(group); }

void SumAccumulator::merge(GroupId into, GroupId from) {
  if (std::max(into, from) * stride_ < limb_totals_.size()) {
    for (std::size_t limb = 0; limb < limb_count_; ++limb)
      add_to_total(into, limb, limb_totals_[from * stride_ + limb]);
  } else {
    drain(from);
  }
  if (from >= summed_groups_) return;
  const Sums to = sums_of(into);  // First, as it may move the sums.
  add_sums(to, sums_of(from));
}

void SumAccumulator::swap(GroupId a, GroupId b) {
  drain(a);
  drain(b);
  const Sums later = sums_of(std::max(a, b));  // First, as it may move the sums.
  const Sums earlier = sums_of(std::min(a, b));
  std::swap_ranges(earlier.integers, earlier.integers + integer_count_, later.integers);
  std::swap_ranges(earlier.floats, earlier.floats + float_count_, later.floats);
}

void SumAccumulator::save(GroupId group, Writer& writer) {
  const Sums total = total_of(group);
  for (std::size_t i = 0; i < integer_count_; ++i) total.integers[i].save(writer);
  for (std::size_t i = 0; i < float_count_; ++i) total.floats[i].save(writer);
}

void SumAccumulator::restore(GroupId group, Reader& reader) { merge_saved(group, reader); }

void SumAccumulator::merge_saved(GroupId group, Reader& reader) {
  const Sums saved = clear_scratch();
  for (std::size_t i = 0; i < integer_count_; ++i) saved.integers[i].load(reader);
  for (std::size_t i = 0; i < float_count_; ++i) saved.floats[i].load(reader);
  if (float_count_ == 0 && backend() != Backend::Row) {
    // Integers go back to their limbs where they fit, so that a restored state is as compact as the saved one was.
    grow_to(limb_totals_, groups_ * stride_);
    for (std::size_t limb = 0; limb < limb_count_; ++limb) {
      const std::optional<Int128> amount = saved.integers[limb].value();
      if (amount && *amount == static_cast<std::int64_t>(*amount)) {
        add_to_total(group, limb, *amount);
      } else {
        sums_of(group).integers[limb].merge(saved.integers[limb]);
      }
    }
    return;
  }
  add_sums(sums_of(group), saved);
}

}  // namespace lanefold
