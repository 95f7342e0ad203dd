#include "plan/plan.hpp"

#include <algorithm>

#include <lanefold/time_zone.hpp>

#include "aggregate/group_aggregate.hpp"
#include "parallel/workers.hpp"
#include "plan/pruning.hpp"
#include "windows/window_stage.hpp"

namespace lanefold {
namespace {

void check_columns(const Schema& schema) {
  constexpr std::size_t kMaxColumns = 20'000;
  if (schema.fields.size() > kMaxColumns)
    throw Error("a table of " + std::to_string(schema.fields.size()) + " columns passes the limit of " +
                std::to_string(kMaxColumns));
}

/// An aggregation whose result does not depend on how its input is cut into batches.
const Aggregate* as_final_aggregate(const Query& query) {
  const auto* aggregate = std::get_if<Aggregate>(&query);
  return aggregate != nullptr && aggregate->emission == Emission::AtEnd && aggregate->phase == Phase::Whole ? aggregate
                                                                                                            : nullptr;
}

/// The columns that a Select gives as it was written, with no types. It refuses what binding would.
Schema written_output(const Select& select, const Schema& input) {
  Schema output{{}, input.updating};
  for (const Expression& column : select.columns) {
    const std::string name = is_plain(column) ? input.fields[input.index_of(column.name)].name : to_string(column);
    output.fields.push_back(aliased(column, {{name, {}}})[0]);
  }
  return output;
}

/// Whether saved state describes the two as one query. This is part of the format, whatever is done to run them.
bool are_saved_as_one(const Select& select, const Schema& input, const Aggregate* next) {
  const auto is_same = [](const Expression& column, const Field& field) {
    return is_plain(column) && column.name == field.name &&
           (column.aliases.empty() || column.aliases == std::vector{field.name});
  };
  return next != nullptr && select.filter && !input.updating && std::ranges::all_of(next->keys, is_plain) &&
         std::ranges::equal(select.columns, input.fields, is_same);
}

/// A table aggregate may change all its rows for each one that it gets. Only its literals can hint at how many it has.
std::optional<std::size_t> most_changes_for_row(const Catalog& catalog, std::span<const Query> queries) {
  std::optional<std::size_t> most;
  for (const Query& query : queries) {
    const auto* aggregate = std::get_if<Aggregate>(&query);
    if (aggregate == nullptr) continue;
    if (aggregate->emission == Emission::PerBatch) return std::nullopt;
    if (aggregate->emission != Emission::PerRow || aggregate->calls.size() != 1 ||
        catalog.overloads(aggregate->calls[0].name)[0]->info.kind != FunctionKind::TableAggregate)
      continue;
    most = most.value_or(2);
    for (const Expression& argument : aggregate->calls[0].children) {
      const auto* const number = std::get_if<std::int64_t>(&argument.value.variant());
      if (number != nullptr && *number > 0) most = std::max(*most, 2 * static_cast<std::size_t>(*number));
    }
  }
  return most;
}

class Planner {
 public:
  Planner(const Catalog& catalog, Job& job, const Schema& input, Plan& plan)
      : catalog_(catalog), job_(job), input_(input), written_(input), plan_(plan) {}

  void add_select(const Select& select, const Pruned& pruned, const Aggregate* next) {
    const std::string condition = select.filter ? " where " + to_string(*select.filter) : "";
    if (are_saved_as_one(select, written_, next)) {
      saved_condition_ = condition;
    } else {
      plan_.sections.push_back({"select " + join(select.columns) + condition});
    }
    std::set<std::size_t> times;
    for (std::size_t i = 0; !times_.empty() && i < select.columns.size(); ++i) {
      if (is_plain(select.columns[i]) && times_.contains(written_.index_of(select.columns[i].name))) times.insert(i);
    }
    times_ = std::move(times);
    written_ = written_output(select, written_);
    // An aggregation can filter its own input, and then need not have it copied.
    if (next != nullptr && pruned.is_transparent && !schema().updating)
      return static_cast<void>(filter_ = select.filter);
    const Select& runs = pruned.select ? *pruned.select : select;
    add_stateless(false,
                  [&](Binder& binder) { return make_stage(binder, runs, next != nullptr && job_.threads == 1); });
    if (!saved_condition_) plan_.sections.back().stage = plan_.stages.back().get();
  }

  void add(const Lateral& lateral, const Names& wanted) {
    add_stateless(true, [&](Binder& binder) { return make_stage(binder, lateral, wanted); });
    add_section();
  }

  void add(const Aggregate& aggregate, const Query* before) {
    const bool follows = aggregate.phase == Phase::Merge && before != nullptr;
    const auto* partial = follows ? std::get_if<Aggregate>(before) : nullptr;
    if (follows && (partial == nullptr || partial->phase != Phase::Partial))
      throw Error("a merging aggregation must come first, or follow a partial one");
    const Schema& input = follows ? plan_.stages.back()->input() : schema();
    const std::optional<Expression> filter = std::exchange(filter_, std::nullopt);
    StagePointer stage = job_.threads > 1 ? make_parallel_aggregate(catalog_, job_, input, aggregate, filter) : nullptr;
    Binder binder(catalog_, job_, input);
    if (!stage) stage = make_group_aggregate(binder, aggregate, filter);
    if (follows && Type::row(stage->input().fields) != Type::row(schema().fields))
      throw Error("a merging aggregation must have the keys of the partial one");
    add_stage(std::move(stage));
    add_section();
    times_.clear();
  }

  void add(const Window& window, const Names& /*wanted*/) {
    Binder binder(catalog_, job_, schema());
    add_keyed(make_window_stage(binder, window), job_.backend != Backend::Row && can_share_out(window),
              [&catalog = catalog_, &job = job_, input = schema(), window] {
                return make_parallel_windows(catalog, job, input, window);
              });
    if (window.time) follow_time(*window.time);
    add_section();
    times_.clear();
    if (window.gives_time) times_ = {window.keys.size() + 2};
  }

  void add(const Over& over, const Names& wanted) {
    Binder binder(catalog_, job_, schema());
    add_keyed(make_stage(binder, over, wanted, false), !over.keys.empty(),
              [&catalog = catalog_, &job = job_, input = schema(), over, wanted] {
                Binder shared(catalog, job, input);
                return make_stage(shared, over, wanted, true);
              });
    if (!follow_time(over.time)) times_.clear();
    add_section();
  }

  void add(const Sort& sort, const Names& /*wanted*/) {
    Binder binder(catalog_, job_, schema());
    add_stage(make_stage(binder, sort));
    add_section();
    times_.clear();
  }

 private:
  const Schema& schema() const { return plan_.stages.empty() ? input_ : plan_.stages.back()->output(); }

  void add_stateless(bool multiplies, const std::function<StagePointer(Binder&)>& make) {
    const auto make_for = [&](Job& job) {
      Binder binder(catalog_, job, schema());
      return make(binder);
    };
    add_stage(job_.threads > 1 ? make_parallel_stateless(job_, schema(), multiplies, make_for) : make_for(job_));
  }

  void add_keyed(StagePointer alone, bool can_share, std::function<StagePointer()> make_shared) {
    add_stage(can_share && job_.threads > 1
                  ? with_threads_on_demand(std::move(alone), job_.threads, std::move(make_shared))
                  : std::move(alone));
  }

  /// For the last stage. Gives whether its time is an earlier window's.
  bool follow_time(const EventTime& time) {
    const std::size_t leader = std::exchange(last_timed_, plan_.stages.size() - 1);
    const bool follows = !times_.empty() && times_.contains(written_.index_of(time.column));
    if (follows) plan_.followers[leader] = last_timed_;
    return follows;
  }

  void add_stage(StagePointer stage) {
    check_columns(stage->output());
    plan_.stages.push_back(std::move(stage));
  }

  void add_section() {
    Stage& stage = *plan_.stages.back();
    plan_.sections.push_back({stage.identity() + std::exchange(saved_condition_, std::nullopt).value_or(""), &stage});
    written_ = stage.output();
  }

  const Catalog& catalog_;
  Job& job_;
  const Schema& input_;
  Schema written_;               ///< The names of the next query's input, with no rewrite.
  std::set<std::size_t> times_;  ///< Those of its columns that hold the window_time of the last timed stage.
  std::size_t last_timed_ = 0;
  Plan& plan_;
  std::optional<Expression> filter_;
  std::optional<std::string> saved_condition_;
};

}  // namespace

Plan::Plan(const Catalog& catalog, Job& job, const Schema& input, std::span<const Query> queries) {
  require_thread_count(job.threads);
  TimeZone::named(job.time_zone);
  check_columns(input);
  const std::vector<Pruned> pruned = prune(queries);
  Planner planner(catalog, job, input, *this);
  for (std::size_t i = 0; i < queries.size(); ++i) {
    std::visit(
        [&]<class Kind>(const Kind& query) {
          if constexpr (std::is_same_v<Kind, Select>) {
            planner.add_select(query, pruned[i], i + 1 < queries.size() ? as_final_aggregate(queries[i + 1]) : nullptr);
          } else if constexpr (std::is_same_v<Kind, Aggregate>) {
            planner.add(query, i == 0 ? nullptr : &queries[i - 1]);
          } else {
            planner.add(query, i + 1 < queries.size() ? pruned[i + 1].reads : std::nullopt);
          }
        },
        queries[i]);
  }
  changes_for_row = most_changes_for_row(catalog, queries);
  const Schema& read = stages[0]->input();
  columns_read.assign(read.fields.size(), !pruned[0].reads);
  for (const std::string& name : pruned[0].reads.value_or(std::set<std::string>()))
    columns_read[read.index_of(name)] = true;
}

}  // namespace lanefold
