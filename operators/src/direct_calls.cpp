#include <lanefold/direct_calls.hpp>

#include <algorithm>

#include "aggregate/calls.hpp"
#include "groups/id_pool.hpp"

namespace lanefold {
namespace {

/// Arguments often come without names, or with one name for all, so a bare function gets them by position.
std::pair<Schema, Expression> spelled_out(Schema schema, const std::string& text) {
  Expression call = parse_expression(text);
  if (call.kind != Expression::Kind::Column) return {std::move(schema), std::move(call)};
  call.kind = Expression::Kind::Call;
  for (Field& field : schema.fields) {
    field.name = "argument " + std::to_string(call.children.size() + 1);
    call.children.push_back(Expression::column(field.name));
  }
  return {std::move(schema), std::move(call)};
}

}  // namespace

struct ScalarCall::Bound {
  Schema schema;
  NodePointer node;
  bool by_row;
  std::uint64_t rows_before = 0;
};

ScalarCall::ScalarCall(const Catalog& catalog, Job& job, const Schema& arguments, const std::string& call) {
  const auto [schema, expression] = spelled_out(arguments, call);
  bound_ = std::make_unique<Bound>(
      Bound{schema, Binder(catalog, job, schema).bind(expression), job.backend == Backend::Row});
}

ScalarCall::ScalarCall(ScalarCall&&) noexcept = default;
ScalarCall& ScalarCall::operator=(ScalarCall&&) noexcept = default;
ScalarCall::~ScalarCall() = default;

const Type& ScalarCall::result_type() const { return bound_->node->type(); }

Column ScalarCall::evaluate(const Batch& arguments) {
  check_batch(arguments, bound_->schema);
  const Input input{arguments, std::exchange(bound_->rows_before, bound_->rows_before + arguments.size)};
  ColumnBuilder results(result_type());
  results.reserve(arguments.size);
  if (bound_->by_row) {
    for (std::size_t row = 0; row < arguments.size; ++row) results.append(bound_->node->evaluate_row(input, row));
  } else {
    for_each_slice(input, [&](const Slice& slice) { bound_->node->evaluate_into(slice, results); });
  }
  return results.finish();
}

struct GroupedCall::Bound {
  Schema schema;
  AggregateCalls calls;
  Schema output{{{"position", TypeId::Int}, {"retracted", TypeId::Boolean}}};
  std::size_t groups = 0;
  std::uint64_t rows_before = 0;
  bool failed = false;
  Writer saved;

  /// `where(position)` names what the function failed on.
  template <class Where, class Action>
  void guarded(std::span<const GroupId> used, Where where, Action action) {
    if (failed) throw Error("the accumulator has failed. Make a new one.");
    if (!used.empty() && std::ranges::max(used) >= groups) {
      throw Error("there is no group " + std::to_string(std::ranges::max(used)) + ": only " + std::to_string(groups) +
                  " exist");
    }
    failed = true;
    locating_errors(where, action);
    failed = false;
  }
  template <class Action>
  void guarded(std::span<const GroupId> used, Action action) {
    guarded(used, [&](std::size_t i) { return "group " + std::to_string(used[i]); }, action);
  }
};

GroupedCall::GroupedCall(const Catalog& catalog, Job& job, const Schema& arguments, const std::string& call) {
  const auto [schema, expression] = spelled_out(arguments, call);
  Binder binder(catalog, job, schema);
  bound_ = std::make_unique<Bound>(Bound{schema, AggregateCalls(binder, {&expression, 1})});
  bound_->calls.open(
      {.retract = schema.updating ? "input with retractions" : nullptr, .over = true, .final_only = false});
  bound_->calls.add_fields(bound_->output.fields);
}

GroupedCall::GroupedCall(GroupedCall&&) noexcept = default;
GroupedCall& GroupedCall::operator=(GroupedCall&&) noexcept = default;
GroupedCall::~GroupedCall() = default;

const Schema& GroupedCall::output_schema() const { return bound_->output; }

void GroupedCall::grow(std::size_t count) {
  if (count > kMaxGroups) throw Error("the number of groups passes the limit of 2^31");
  bound_->calls.grow(count);
  bound_->groups = std::max(bound_->groups, count);
}

void GroupedCall::update(const Batch& arguments, std::span<const GroupId> groups, std::span<const std::int8_t> signs) {
  check_batch(arguments, bound_->schema);
  if (groups.size() != arguments.size || !(signs.empty() || signs.size() == arguments.size))
    throw Error("each row needs one group, and one sign if any has");
  if (!signs.empty()) {
    const auto [lowest, highest] = std::ranges::minmax(signs);
    if (lowest < -1 || highest > 1) throw Error("a sign must be 1, -1 or 0");
    if (lowest < 0 && !bound_->schema.updating) throw Error("input that was declared insert-only has a retraction");
  }
  const Input input{arguments, std::exchange(bound_->rows_before, bound_->rows_before + arguments.size)};
  std::size_t first = 0;
  const auto where = [&](std::size_t i) {
    return input.describe(first + i) + ", group " + std::to_string(groups[first + i]);
  };
  bound_->guarded(groups, where, [&] {
    for_each_slice(input, [&](const Slice& slice) {
      first = slice.first;
      const std::int8_t* own_signs = signs.empty() ? nullptr : &signs[first];
      // A skipped row must not raise.
      RowBits active{};
      if (own_signs != nullptr) {
        std::array<std::int8_t, kBlockRows> padded{};
        std::copy_n(own_signs, slice.size, padded.begin());
        pack_bits(padded.data(), slice.size, active.data());
      }
      bound_->calls.update(slice, {&groups[first], own_signs, own_signs == nullptr ? nullptr : active.data()});
    });
  });
}

Batch GroupedCall::emit(std::span<const GroupId> groups) {
  Batch batch;
  bound_->guarded(groups, [&] {
    bound_->calls.emit(groups);
    Results& results = bound_->calls[0].results;
    ColumnBuilder positions(TypeId::Int);
    ColumnBuilder retracted(TypeId::Boolean);
    const bool table = bound_->calls.is_table();
    for (std::size_t i = 0; i < groups.size(); ++i) {
      for (; batch.size < (table ? results.ends[i] : i + 1); ++batch.size) {
        positions.append(narrow<std::int32_t>(static_cast<std::int64_t>(i)));
        retracted.append(table && results.tags[batch.size] != 0);
      }
    }
    batch.columns = {positions.finish(), retracted.finish()};
    for (ColumnBuilder& column : results.columns) batch.columns.push_back(column.finish());
    results.clear();
  });
  return batch;
}

void GroupedCall::clear(GroupId group) {
  bound_->guarded({&group, 1}, [&] { bound_->calls.drop(group); });
}

void GroupedCall::merge(GroupId into, GroupId from) {
  if (into == from) throw Error("a group cannot be merged into itself");
  const AggregateCall& call = bound_->calls[0];
  if (!call.implementation().merges && !call.distinct) throw Error(call.call.overload->describe() + " has no merge");
  bound_->guarded(std::array{into, from}, [&] { bound_->calls.merge(into, from); });
}

std::string_view GroupedCall::save(GroupId group) {
  bound_->calls.check_savable();
  bound_->saved.clear();
  bound_->guarded({&group, 1}, [&] { bound_->calls.save(group, bound_->saved); });
  return bound_->saved.bytes();
}

void GroupedCall::restore(GroupId group, std::string_view state) {
  bound_->calls.check_savable();
  bound_->guarded({&group, 1}, [&] {
    Reader reader(state);
    bound_->calls.drop(group);
    bound_->calls.restore(group, reader);
    reader.expect_end();
  });
}

}  // namespace lanefold
