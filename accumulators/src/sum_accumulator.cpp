/// A SumAccumulator's terms, groups and saved states.
#include <lanefold/sum_accumulator.hpp>

#include <algorithm>

namespace lanefold {
namespace {

/// Empty unless the term is known by its arguments. All the call's arguments count, since any may be NULL.
std::vector<std::size_t> identity_of(const TermShape& shape, const Overload& overload,
                                     std::span<const std::size_t> call) {
  if (call.empty()) return {};
  std::vector<std::size_t> identity{shape.factor_count};
  for (const lanes::Trace& factor : std::span(shape.factors).first(shape.factor_count)) {
    if (factor.argument == lanes::Trace::kComputed) return {};
    identity.push_back(call[static_cast<std::size_t>(factor.argument) + 1]);
  }
  identity.push_back(call[0]);
  for (std::size_t i = 1; i < call.size(); ++i) {
    if (!overload.signature.parameter(i - 1).takes_null) identity.push_back(call[i]);
  }
  return identity;
}

}  // namespace

SumAccumulator::SumAccumulator(const Overload& overload, const Context& context)
    : Accumulator(overload, context), paths_(context.job->fast_paths) {
  const auto loops = static_cast<std::size_t>(backend() == Backend::Row ? Backend::Loop : backend());
  map_ = code().map[loops];
  reduce_ = code().reduce[loops];
  is_alone_ = context.placement == nullptr || context.placement->sums == nullptr;
  std::shared_ptr<SumTable>& sums = is_alone_ ? sums_ : *context.placement->sums;
  if (!sums) sums = std::make_shared<SumTable>(table(), *code().limbs, paths_);
  sums_ = sums;
  call_ = sums_->add_call();
}

SumAccumulator::~SumAccumulator() = default;

void SumAccumulator::attach(void* function, const std::vector<TermShape>& shapes, const Overload& overload,
                            const Context& context) {
  function_ = function;
  const SumTable::TermId first_own = sums_->term_count();
  for (const TermShape& shape : shapes) {
    auto identity =
        is_alone_ ? std::vector<std::size_t>() : identity_of(shape, overload, context.placement->identities);
    const SumTable::TermId next = sums_->term_count();
    const SumTable::TermId id = sums_->add_term(shape.kind, std::move(identity));
    const int argument = shape.factor_count == 1 ? shape.factors[0].argument : lanes::Trace::kComputed;
    const bool is_own_limb = shape.kind == TermKind::Integer && argument != lanes::Trace::kComputed &&
                             context.arguments[static_cast<std::size_t>(argument)].type.storage() == Storage::Int64;
    terms_.push_back({id, shape.kind, id != next, limb_count_, is_float(shape.kind) ? float_count_++ : integer_count_++,
                      is_own_limb ? argument : lanes::Trace::kComputed});
    limb_count_ += limb_count(shape.kind);
    cuts_ = cuts_ || (id >= first_own && shape.kind != TermKind::Count && !is_own_limb);
    trace_ = lanes::Trace::of(trace_, shape.factors[0], shape.factors[1]);
  }
}

void SumAccumulator::keep(std::span<const GroupId> groups) {
  own_table().keep(groups);
  if (call_ == 0) sums_->sweep_spills();
}

std::size_t SumAccumulator::bytes() const { return own_bytes() + (call_ == 0 ? sums_->bytes() : 0); }

void SumAccumulator::reset(GroupId group) {
  if (call_ == 0) sums_->reset(group);
}

void SumAccumulator::reset_each(std::span<const GroupId> groups) {
  if (call_ == 0) sums_->reset_each(groups);
}

void SumAccumulator::retire(GroupId group, Results& /*out*/) { reset(group); }

void SumAccumulator::merge(GroupId into, GroupId from) {
  if (call_ == 0) sums_->merge(into, from);
}

void SumAccumulator::merge_each(std::span<const GroupId> into, std::span<const GroupId> from) {
  if (call_ == 0) sums_->merge_each(into, from);
}

void SumAccumulator::combine(std::span<const GroupId> into, const Accumulator& other, std::span<const GroupId> from) {
  if (call_ == 0) sums_->combine(into, *static_cast<const SumAccumulator&>(other).sums_, from);
}

void SumAccumulator::swap(GroupId a, GroupId b) {
  if (call_ == 0) sums_->swap(a, b);
}

ExactSums SumAccumulator::clear_scratch() {
  for_each_sum([](const OwnTerm& /*term*/, auto& sum) { sum = {}; });
  return {scratch_integers_.data(), scratch_floats_.data()};
}

ExactSums SumAccumulator::total_of(GroupId group) {
  if (is_alone_ && !sums_->has_limbs() && sums_->is_spilled(group)) return sums_->spill_of(group);
  const ExactSums total = clear_scratch();
  for_each_sum([&](const OwnTerm& term, auto& sum) { sums_->add_total(term.id, group, sum); });
  return total;
}

void SumAccumulator::save(GroupId group, Writer& writer) {
  const ExactSums total = total_of(group);
  for (std::size_t i = 0; i < integer_count_; ++i) total.integers[i].save(writer);
  for (std::size_t i = 0; i < float_count_; ++i) total.floats[i].save(writer);
}

void SumAccumulator::restore(GroupId group, Reader& reader) { merge_saved(group, reader); }

void SumAccumulator::merge_saved(GroupId group, Reader& reader) {
  for (std::size_t i = 0; i < integer_count_; ++i) scratch_integers_[i].load(reader);
  for (std::size_t i = 0; i < float_count_; ++i) scratch_floats_[i].load(reader);
  for_each_sum([&](const OwnTerm& term, const auto& sum) {
    if (!term.is_shared) sums_->add(term.id, group, sum);
  });
}

}  // namespace lanefold
