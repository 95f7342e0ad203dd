#include "aggregation/calls.hpp"

#include <algorithm>

#include "aggregation/distinct.hpp"

namespace lanefold {
namespace {

std::vector<Field> result_fields(const Expression& expression, const Resolution& call) {
  const FunctionInfo& info = call.overload->info;
  if (info.kind == FunctionKind::TableAggregate)
    return aliased(expression, output_fields(call.context.result, info.name));
  if (info.kind == FunctionKind::Aggregate) return aliased(expression, {{to_string(expression), call.context.result}});
  throw Error(info.name + " is of the kind " + std::string(to_string(info.kind)) + ", but an aggregate is needed here");
}

void require_method(const Resolution& call, bool has, const char* method, const char* reason) {
  if (!has && reason != nullptr)
    throw Error(call.overload->describe() + " has no " + method + ", which " + reason + " needs");
}

}  // namespace

AggregateCall::AggregateCall(Binder& binder, const Expression& expression)
    : AggregateCall(binder, expression, binder.bind_call(expression)) {}

AggregateCall::AggregateCall(Binder& binder, const Expression& expression, BoundCall bound)
    : call(std::move(bound.call)),
      arguments(std::move(bound.arguments)),
      filter(expression.filter.empty() ? nullptr : binder.bind_condition(expression.filter[0])),
      distinct(expression.distinct),
      fields(result_fields(expression, call)),
      results(fields) {
  if (distinct && arguments.size() == 0) throw Error("DISTINCT needs an argument");
}

void AggregateCall::open(const Needs& needs) {
  if (call.overload->info.over_window_only && !needs.over)
    throw Error(call.context.function + " can be used only over an OVER window");
  require_method(call, implementation().retracts, "retract", needs.retract);
  // DISTINCT merges by replaying its values.
  require_method(call, implementation().merges || distinct, "merge", needs.merge);
  require_method(call, implementation().saves, "save and load for its State", needs.save);
  call.context.updating = needs.retract != nullptr;
  call.context.partial = needs.partial;
  call.context.final_only = needs.final_only;
  call.context.provisional = needs.provisional;
  accumulator = open_as<Accumulator>(call);
  if (distinct) accumulator = make_distinct(call, std::move(accumulator));
}

GroupRows AggregateCall::prepare(const Slice& slice, const GroupId* groups, const std::int8_t* signs,
                                 const std::uint64_t* active) {
  RowBits passed;
  if (filter) active = rows_where(filter->evaluate(slice, active), true, active, slice.size, passed);
  return {arguments.evaluate(slice, active), slice.size, groups, mask_signs(signs, active, slice.size, signs_)};
}

AggregateCalls::AggregateCalls(Binder& binder, std::span<const Expression> expressions) {
  for (const Expression& expression : expressions) {
    const AggregateCall& call = *calls_.emplace_back(std::make_unique<AggregateCall>(binder, expression));
    if (call.is_table() && expressions.size() > 1)
      throw Error("the table aggregate " + call.call.context.function + " must be the only call");
  }
  discarded_ = std::make_unique<Results>(is_table() ? calls_[0]->fields : std::vector<Field>());
}

template <class Action>
void AggregateCalls::on_each(Action action) {
  for (const auto& call : calls_) call->guarded([&] { action(*call->accumulator, call->results); });
}

void AggregateCalls::open(const Needs& needs) {
  for (const auto& call : calls_) call->open(needs);
}

bool AggregateCalls::all_plainly(bool Implementation::*property) const {
  return std::ranges::all_of(calls_,
                             [&](const auto& call) { return call->implementation().*property && !call->distinct; });
}

bool AggregateCalls::merge_exactly() const {
  return std::ranges::all_of(calls_, [](const auto& call) {
    const Implementation& has = call->implementation();
    return !call->distinct && (has.summed || (call->call.overload->info.exact_merge && has.merges && has.saves));
  });
}

void AggregateCalls::add_fields(std::vector<Field>& fields) const {
  for (const auto& call : calls_) fields.insert(fields.end(), call->fields.begin(), call->fields.end());
}

std::string AggregateCalls::identity() const {
  std::string text;
  for (const auto& call : calls_) {
    text += "; " + call->call.context.function + (call->call.context.updating ? " retracting" : " of");
    for (const Argument& argument : call->call.context.arguments) text += " " + to_string(argument.type);
  }
  return text;
}

void AggregateCalls::explain(std::string& text) const {
  for (const auto& call : calls_) {
    if (call->filter) call->filter->explain(text);
    call->arguments.explain(text);
    text += explain_call(call->call, *call->accumulator);
  }
}

void AggregateCalls::close() {
  for (const auto& call : calls_) {
    if (call->filter) call->filter->close();
    call->arguments.close();
    close_function(*call->accumulator, call->call.context.function);
  }
}

void AggregateCalls::grow_all(std::size_t groups) {
  for (const auto& call : calls_) call->accumulator->grow(groups);
  groups_ = groups;
}

void AggregateCalls::keep(std::span<const GroupId> groups) {
  for (const auto& call : calls_) call->accumulator->keep(groups);
  groups_ = groups.size();
}

std::size_t AggregateCalls::bytes() const {
  std::size_t total = 0;
  for (const auto& call : calls_) total += call->accumulator->bytes();
  return total;
}

void AggregateCalls::update(const Slice& slice, const GroupId* groups, const std::int8_t* signs,
                            const std::uint64_t* active) {
  for (const auto& call : calls_) {
    const GroupRows rows = call->prepare(slice, groups, signs, active);
    call->guarded([&] { call->accumulator->update(rows); });
  }
}

void AggregateCalls::scan(const Slice& slice, const GroupId* groups, const std::int8_t* signs,
                          const std::uint64_t* active, const Step* steps) {
  for (const auto& call : calls_) {
    const GroupRows rows = call->prepare(slice, groups, signs, active);
    call->guarded([&] { call->accumulator->scan(rows, steps, call->results); });
  }
}

void AggregateCalls::emit(std::span<const GroupId> groups) {
  on_each([&](Accumulator& states, Results& results) { states.emit(groups, results); });
}

void AggregateCalls::retire(GroupId group) {
  on_each([&](Accumulator& states, Results& results) { states.retire(group, results); });
}

void AggregateCalls::clear_results() {
  for (const auto& call : calls_) call->results.clear();
}

void AggregateCalls::reset(GroupId group) {
  for (const auto& call : calls_) call->accumulator->reset(group);
}

void AggregateCalls::drop(GroupId group) {
  on_each([&](Accumulator& states, Results& /*results*/) { states.retire(group, *discarded_); });
  discarded_->clear();
}

void AggregateCalls::merge(GroupId into, GroupId from) {
  on_each([&](Accumulator& states, Results& /*results*/) { states.merge(into, from); });
}

void AggregateCalls::swap(GroupId a, GroupId b) {
  for (const auto& call : calls_) call->accumulator->swap(a, b);
}

void AggregateCalls::check_savable() const {
  for (const auto& call : calls_)
    require_method(call->call, call->implementation().saves, "save and load for its State", "saving");
}

void AggregateCalls::save(GroupId group, Writer& writer) {
  on_each([&](Accumulator& states, Results& /*results*/) { states.save(group, writer); });
}

void AggregateCalls::restore(GroupId group, Reader& reader) {
  on_each([&](Accumulator& states, Results& /*results*/) { states.restore(group, reader); });
}

void AggregateCalls::merge_saved(GroupId group, Reader& reader) {
  on_each([&](Accumulator& states, Results& /*results*/) { states.merge_saved(group, reader); });
}

}  // namespace lanefold
