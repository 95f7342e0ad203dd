#include "aggregate/calls.hpp"

#include <algorithm>

#include "aggregate/distinct/distinct.hpp"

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

AggregateCall::AggregateCall(const Expression& expression, BoundCall bound)
    : call(std::move(bound.call)),
      arguments(std::move(bound.arguments)),
      filter(std::move(bound.filter)),
      distinct(expression.distinct),
      fields(result_fields(expression, call)),
      results(fields),
      identities_(std::move(bound.identities)) {
  if (distinct && arguments.size() == 0) throw Error("DISTINCT needs an argument");
}

void AggregateCall::open(const Needs& needs, GroupTable& table, std::shared_ptr<SumTable>* sums) {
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
  const Placement placement{table, distinct ? nullptr : sums, identities_};
  call.context.placement = &placement;
  accumulator = open_as<Accumulator>(call);
  if (distinct) {
    const bool fits_log = fits_distinct_set(call) && needs.emits_once && !call.context.updating;
    const bool is_by_row = accumulator->backend() == Backend::Row;
    if (fits_log && !is_by_row) {
      accumulator = make_distinct_log(call, std::move(accumulator));
      log = static_cast<ValueLog*>(accumulator.get());
    } else if (fits_distinct_set(call) && !is_by_row) {
      const bool subtracts = needs.slides && implementation().summed;
      accumulator = make_distinct_set(call, std::move(accumulator), subtracts);
      if (subtracts) totals = static_cast<ValueSets*>(accumulator.get());
    } else {
      accumulator = make_ordered_distinct(call, std::move(accumulator), !fits_log);
    }
  }
  call.context.placement = nullptr;
}

bool AggregateCall::merges_exactly() const {
  if (distinct) return log != nullptr;
  return implementation().summed || (call.overload->info.exact_merge && implementation().merges);
}

GroupRows AggregateCall::prepare(const Slice& slice, const Update& update) {
  RowBits passed;
  const std::uint64_t* active = update.active;
  if (filter) active = rows_where(filter->evaluate(slice, active), true, active, slice.size, passed);
  return {arguments.evaluate(slice, active),
          slice.size,
          update.groups,
          mask_signs(update.signs, active, slice.size, signs_),
          update.ahead,
          update.is_fetched};
}

AggregateCalls::AggregateCalls(Binder& binder, std::span<const Expression> expressions, GroupTable* table)
    : own_table_(table == nullptr ? std::make_unique<GroupTable>() : nullptr),
      table_(table == nullptr ? own_table_.get() : table),
      shared_(binder.job().backend == Backend::Row ? nullptr : std::make_unique<SharedNodes>(binder.job().fast_paths)) {
  for (const Expression& expression : expressions) {
    const AggregateCall& call =
        *calls_.emplace_back(std::make_unique<AggregateCall>(expression, binder.bind_call(expression, shared_.get())));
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
  std::shared_ptr<SumTable> sums;
  for (const auto& call : calls_) call->open(needs, *table_, needs.shares && shared_ ? &sums : nullptr);
}

bool AggregateCalls::merge_exactly() const { return std::ranges::all_of(calls_, &AggregateCall::merges_exactly); }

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
  table_->grow(groups);
  for (const auto& call : calls_) call->accumulator->grow(groups);
  groups_ = groups;
}

void AggregateCalls::keep(std::span<const GroupId> groups) {
  if (own_table_) own_table_->keep(groups);
  for (const auto& call : calls_) call->accumulator->keep(groups);
  groups_ = groups.size();
}

std::size_t AggregateCalls::bytes() const {
  std::size_t total = own_table_ ? own_table_->bytes() : 0;
  for (const auto& call : calls_) total += call->accumulator->bytes();
  return total;
}

GroupRows AggregateCalls::prepare(const Slice& slice, const std::uint64_t* active) {
  if (shared_) shared_->next_block();
  return calls_[0]->prepare(slice, {.active = active});
}

void AggregateCalls::update(const Slice& slice, const Update& update) {
  if (shared_) shared_->next_block();
  for (const auto& call : calls_) {
    const GroupRows rows = call->prepare(slice, update);
    call->guarded([&] { call->accumulator->update(rows); });
  }
}

void AggregateCalls::scan(const Slice& slice, const Update& update, const Step* steps) {
  if (shared_) shared_->next_block();
  for (const auto& call : calls_) {
    const GroupRows rows = call->prepare(slice, update);
    call->guarded([&] { call->accumulator->scan(rows, steps, call->results); });
  }
}

void AggregateCalls::end_input() {
  on_each([](Accumulator& states, Results& /*results*/) { states.end_input(); });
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

void AggregateCalls::drop_each(std::span<const GroupId> groups) {
  if (is_incremental()) {
    for (const GroupId group : groups) drop(group);
  } else {
    for (const auto& call : calls_) call->accumulator->reset_each(groups);
  }
}

void AggregateCalls::merge(GroupId into, GroupId from) {
  on_each([&](Accumulator& states, Results& /*results*/) { states.merge(into, from); });
}

void AggregateCalls::prepare_to_be_combined() {
  for (const auto& call : calls_) call->accumulator->prepare_to_be_combined();
}

void AggregateCalls::combine(std::span<const GroupId> into, const AggregateCalls& other,
                             std::span<const GroupId> from) {
  other.table().prefetch(from);
  for (std::size_t i = 0; i < size(); ++i)
    calls_[i]->guarded([&] { calls_[i]->accumulator->combine(into, *other[i].accumulator, from); });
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
