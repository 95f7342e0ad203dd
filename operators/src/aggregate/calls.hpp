#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include <lanefold/accumulator.hpp>

#include "expressions/binder.hpp"

namespace lanefold {

class ValueLog;
class ValueSets;

/// An aggregate's failure at a position in a block or in a list of groups. The stage says which row or key that is.
class CallError : public RowError {
 public:
  CallError(std::string function, std::size_t position, const std::string& cause)
      : RowError(position, cause), function_(std::move(function)) {}
  const std::string& function() const { return function_; }

 private:
  std::string function_;
};

/// Runs `action`, and reports a CallError as a failure at `where(position)`.
template <class Where, class Action>
void locating_errors(Where where, Action action) {
  try {
    action();
  } catch (const CallError& error) {
    fail_in(error.function(), where(error.position()), error.what());
  }
}

/// What a query asks of its aggregates. A reason is set where a method is needed, and completes the refusal.
struct Needs {
  const char* retract = nullptr;
  const char* merge = nullptr;
  const char* save = nullptr;
  bool partial = false;
  bool over = false;
  bool final_only = true;
  bool provisional = false;
  bool emits_once = false;  ///< At the end, and no group is merged with another or forgotten before.
  bool slides = false;      ///< Taking one group from another would be of use.
  bool shares = false;      ///< Rows come only through `update`, so the calls may share their sums.
};

/// Where a block's rows go.
struct Update {
  const GroupId* groups = nullptr;  ///< See GroupRows.
  const std::int8_t* signs = nullptr;
  const std::uint64_t* active = nullptr;  ///< Only these rows' arguments are evaluated.
  Lookahead* ahead = nullptr;
  bool is_fetched = false;
};

/// One call of an aggregate or table aggregate, with its arguments, FILTER and DISTINCT.
struct AggregateCall {
  AggregateCall(const Expression& expression, BoundCall bound);
  /// Refuses a function that lacks a method which the query needs.
  void open(const Needs& needs, GroupTable& table, std::shared_ptr<SumTable>* sums);

  const Implementation& implementation() const { return call.overload->implementation; }
  bool is_table() const { return call.overload->info.kind == FunctionKind::TableAggregate; }
  bool merges_exactly() const;
  /// Evaluates the filter and the arguments on the `active` rows. Other rows get the sign 0.
  GroupRows prepare(const Slice& slice, const Update& update);

  /// Turns what `action` throws into a CallError.
  template <class Action>
  void guarded(Action action) const {
    try {
      action();
    } catch (const RowError& error) {
      throw CallError(call.context.function, error.position(), error.what());
    } catch (...) {
      throw CallError(call.context.function, 0, current_error_message());
    }
  }

  Resolution call;
  NodeList arguments;
  NodePointer filter;
  bool distinct;
  std::vector<Field> fields;
  Results results;
  std::unique_ptr<Accumulator> accumulator;
  ValueLog* log = nullptr;      ///< The accumulator, if it is one.
  ValueSets* totals = nullptr;  ///< The same, if it can take one group from another.

 private:
  std::vector<std::size_t> identities_;
  std::array<std::int8_t, kBlockRows> signs_;
};

/// Calls that share their group ids. What they throw is a CallError.
class AggregateCalls {
 public:
  /// The owner of `table` renumbers it. Without one the calls have their own.
  AggregateCalls(Binder& binder, std::span<const Expression> expressions, GroupTable* table = nullptr);
  void open(const Needs& needs);

  GroupTable& table() const { return *table_; }
  std::size_t size() const { return calls_.size(); }
  AggregateCall& operator[](std::size_t index) const { return *calls_[index]; }
  bool is_table() const { return size() == 1 && calls_[0]->is_table(); }
  bool is_incremental() const { return is_table() && calls_[0]->implementation().incremental; }
  bool has_distinct() const { return std::ranges::any_of(calls_, &AggregateCall::distinct); }
  /// Whether the rows may be split in any way, and their states merged, with no change to any result.
  bool merge_exactly() const;
  void add_fields(std::vector<Field>& fields) const;
  std::string identity() const;
  void explain(std::string& text) const;
  void close();

  void grow(std::size_t groups) {
    if (groups > groups_) grow_all(groups);
  }
  void keep(std::span<const GroupId> groups);
  std::size_t bytes() const;

  /// For the only call.
  GroupRows prepare(const Slice& slice, const std::uint64_t* active);
  void update(const Slice& slice, const Update& update);
  void scan(const Slice& slice, const Update& update, const Step* steps);
  void update_row(const Input& input, std::size_t row, GroupId group, int sign) {
    for (const auto& call : calls_) {
      if (call->filter && !is_true(call->filter->evaluate_row(input, row))) continue;
      const auto arguments = call->arguments.evaluate_row(input, row);
      call->guarded([&] { call->accumulator->update_row(group, arguments, sign); });
    }
  }

  /// A failure's position is a group.
  void end_input();
  /// Emissions collect in each call's `results`.
  void emit(std::span<const GroupId> groups);
  void retire(GroupId group);
  void clear_results();
  void reset(GroupId group);
  /// Forgets a group and what it has emitted, without a word.
  void drop(GroupId group);
  void drop_each(std::span<const GroupId> groups);

  void merge(GroupId into, GroupId from);
  void prepare_to_be_combined();
  /// `other` must be bound to the same calls.
  void combine(std::span<const GroupId> into, const AggregateCalls& other, std::span<const GroupId> from);
  void swap(GroupId a, GroupId b);
  /// Refuses, naming the function, unless every state can be saved.
  void check_savable() const;
  void save(GroupId group, Writer& writer);
  void restore(GroupId group, Reader& reader);
  void merge_saved(GroupId group, Reader& reader);

 private:
  void grow_all(std::size_t groups);
  template <class Action>
  void on_each(Action action);

  std::unique_ptr<GroupTable> own_table_;
  GroupTable* table_;
  std::unique_ptr<SharedNodes> shared_;
  std::vector<std::unique_ptr<AggregateCall>> calls_;
  std::unique_ptr<Results> discarded_;
  std::size_t groups_ = 0;
};

}  // namespace lanefold
