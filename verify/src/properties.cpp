#include "properties.hpp"

#include <algorithm>
#include <map>

namespace lanefold {
namespace {

template <class Action>
Outcome attempt(Action action) {
  try {
    return {action(), std::nullopt};
  } catch (const Error& error) {
    return {{}, error.what()};
  }
}

/// The rows that a changelog leaves.
Table applied(const Table& changelog) {
  std::map<Value, std::int64_t> counts;
  for (const Batch& batch : changelog.batches) {
    for (std::size_t row = 0; row < batch.size; ++row) {
      if ((counts[batch.row(row)] += retracts(batch.kind(row)) ? -1 : 1) < 0) {
        throw Error("it retracts " + describe_row(batch.row(row), changelog.schema) + ", which is not there");
      }
    }
  }
  std::vector<Value::List> rows;
  for (const auto& [row, count] : counts)
    rows.insert(rows.end(), static_cast<std::size_t>(count), row.get<Value::List>());
  return {{changelog.schema.fields}, {make_batch(changelog.schema, rows)}};
}

}  // namespace

Subject::Subject(const Overload& overload, Job job, const Type& for_any)
    : info_(overload.info), implementation_(overload.implementation), job_(std::move(job)) {
  // Alone, so that no sibling is chosen instead.
  Overload alone = overload;
  alone.info.over_window_only = false;
  catalog_.define(info_.name, alone);
  SampleCall sample = sample_call(alone, for_any);
  schema_ = std::move(sample.schema);
  call_ = std::move(sample.call);
  job_.threads = 1;
  if (info_.kind == FunctionKind::Aggregate || info_.kind == FunctionKind::TableAggregate) {
    schema_.fields.push_back({"key", TypeId::BigInt});
    keys_.push_back(Expression::column("key"));
  }
}

std::vector<Subject::Property> Subject::properties() const {
  if (!info_.deterministic) return {};
  std::vector<Property> all{{"deterministic", &Subject::is_deterministic},
                            {"row equals vector", &Subject::row_equals_vector},
                            {"batch size does not matter", &Subject::batch_size_does_not_matter}};
  if (!is_aggregate()) return all;
  if (implementation_.retracts) all.push_back({"retract undoes accumulate", &Subject::retract_undoes_accumulate});
  if (implementation_.merges) all.push_back({"merge equals one pass", &Subject::merge_equals_one_pass});
  all.push_back({"saved state restores", &Subject::saved_state_restores});
  all.push_back({"emitted changes add up", &Subject::changes_add_up});
  return all;
}

Query Subject::query(Emission emission, Phase phase) const {
  if (is_aggregate()) return Aggregate{keys_, {call_}, emission, phase};
  std::vector<Expression> columns;
  for (const Field& field : schema_.fields) columns.push_back(Expression::column(field.name));
  return query_for(catalog_, call_, columns);
}

Outcome Subject::run(const Table& input, const std::vector<Query>& queries, Backend backend, std::optional<Isa> isa) {
  job_.backend = backend;
  job_.isa = isa.value_or(default_isa());
  return attempt([&] { return run_query(catalog_, job_, input, queries); });
}

Fault Subject::differ(const Outcome& a, const Outcome& b, const std::string& a_name, const std::string& b_name,
                      bool ordered) const {
  if (a.error && b.error) return std::nullopt;
  if (a.error || b.error)
    return (a.error ? b_name : a_name) + " gives a result but " + (a.error ? a_name : b_name) +
           " fails: " + a.error.value_or(b.error.value_or(""));
  return first_difference(a.table, b.table, {ordered, info_.tolerance}, a_name, b_name);
}

template <class Test>
Fault Subject::on_each_input(const Trial& trial, Test test) {
  if (Fault fault = test(Schema{schema_.fields, false}, changes_of(trial, false))) return fault;
  return retracts() ? test(Schema{schema_.fields, true}, changes_of(trial, true)) : std::nullopt;
}

Fault Subject::opening_fault() { return run({schema_, {}}, {query()}).error; }

bool Subject::gives_a_result(const Trial& trial) {
  return !trial.empty() && !run(to_table(schema_, changes_of(trial, false)), {query()}).error;
}

Trial Subject::without_failing_rows(const Trial& trial) {
  if (is_aggregate() || trial.empty() || gives_a_result(trial)) return trial;
  if (trial.size() == 1) return {};
  const auto middle = trial.begin() + std::ssize(trial) / 2;
  Trial kept = without_failing_rows({trial.begin(), middle});
  std::ranges::move(without_failing_rows({middle, trial.end()}), std::back_inserter(kept));
  return kept;
}

Fault Subject::is_deterministic(const Trial& trial) {
  return on_each_input(trial, [&](const Schema& schema, std::vector<Change> changes) -> Fault {
    const Outcome first = run(to_table(schema, changes), {query()});
    if (Fault fault = differ(first, run(to_table(schema, changes), {query()}), "one run", "another", true))
      return fault;
    if (is_aggregate() || schema.fields.empty()) {
      if (is_aggregate() || first.error || info_.kind != FunctionKind::Scalar) return std::nullopt;
      const Batch& results = first.table.batches[0];
      for (std::size_t row = 1; row < results.size; ++row) {
        if (results.row(row) != results.row(0))
          return "two calls give " + describe_row(results.row(0), first.table.schema) + " and " +
                 describe_row(results.row(row), first.table.schema);
      }
      return std::nullopt;
    }
    // A function that remembers its earlier calls gives itself away when they come in another order.
    std::ranges::reverse(changes);
    return differ(first, run(to_table(schema, changes), {query()}), "this order", "the reverse order", false);
  });
}

bool Subject::is_approximate() {
  std::vector<Argument> arguments;
  for (const Expression& child : call_.children) {
    const bool literal = child.kind == Expression::Kind::Literal;
    arguments.push_back(literal ? Argument{child.type, child.value}
                                : Argument{schema_.fields[schema_.index_of(child.name)].type, std::nullopt});
  }
  Resolution call = catalog_.resolve(call_.name, arguments);
  call.context.job = &job_;
  return open_function(call)->is_approximate();
}

Fault Subject::row_equals_vector(const Trial& trial) {
  std::vector<Query> queries{query()};
  if (is_aggregate()) queries.insert(queries.end(), {query(Emission::PerRow), Aggregate{{}, {call_}}});
  return on_each_input(trial, [&](const Schema& schema, const std::vector<Change>& changes) -> Fault {
    const Table input = to_table(schema, changes);
    for (const Query& each : queries) {
      const Outcome by_row = run(input, {each}, Backend::Row, Isa::Portable);
      for (const Isa isa : supported_isas()) {
        for (const Backend backend : {Backend::Loop, Backend::Xsimd, Backend::Highway}) {
          if (catalog_.overloads(call_.name)[0]->backend(backend, isa) != backend) continue;
          const std::string name = std::string(to_string(backend)) + " on " + std::string(to_string(isa));
          if (Fault fault = differ(by_row, run(input, {each}, backend, isa), "row", name,
                                   agreement_for(catalog_, each).ordered)) {
            const bool may_differ = backend != Backend::Loop && is_approximate();
            return *fault +
                   (may_differ ? ". It uses sin, exp or the like, which differ a little: set its tolerance." : "");
          }
        }
      }
    }
    return std::nullopt;
  });
}

Fault Subject::batch_size_does_not_matter(const Trial& trial) {
  return on_each_input(trial, [&](const Schema& schema, const std::vector<Change>& changes) -> Fault {
    const Outcome whole = run(to_table(schema, changes), {query()});
    for (const std::size_t size : {1U, 17U}) {
      const Outcome cut =
          run(to_table(schema, changes, [&](std::size_t row) { return (row + 1) % size == 0; }), {query()});
      if (Fault fault = differ(whole, cut, "one batch", "batches of " + std::to_string(size), !is_aggregate()))
        return fault;
    }
    return std::nullopt;
  });
}

Fault Subject::retract_undoes_accumulate(const Trial& trial) {
  // The row engine applies every retraction, where blocks would skip the rows of a group that empties.
  const Outcome retracted = run(to_table({schema_.fields, true}, changes_of(trial, true)), {query()}, Backend::Row);
  const Outcome direct = run(to_table(schema_, survivors_of(trial)), {query()}, Backend::Row);
  // A row that is refused, or that overflows a state, may do so even though it is retracted later.
  if (retracted.error && !gives_a_result(trial)) return std::nullopt;
  return differ(retracted, direct, "the changelog", "a pass over the rows that remain", false);
}

Fault Subject::merge_equals_one_pass(const Trial& trial) {
  return on_each_input(trial, [&](const Schema& schema, const std::vector<Change>& changes) -> Fault {
    const Outcome whole = run(to_table(schema, changes), {query()});
    const auto cut = [&](std::size_t row) { return changes[row].entry->luck % 3 == 0; };
    Table parts = to_table(schema, changes, cut);
    std::string sizes;
    for (const Batch& part : parts.batches) sizes += (sizes.empty() ? "" : ", ") + std::to_string(part.size);
    const std::vector<Query> phases{query(Emission::PerBatch, Phase::Partial), query(Emission::AtEnd, Phase::Merge)};
    Fault fault = differ(whole, run(parts, phases), "one pass", "merging parts of " + sizes + " rows", false);
    if (fault || info_.order_dependent) return fault;
    std::ranges::reverse(parts.batches);
    return differ(whole, run(parts, phases), "one pass", "merging parts of " + sizes + " rows, last first,", false);
  });
}

Fault Subject::saved_state_restores(const Trial& trial) {
  return on_each_input(trial, [&](const Schema& schema, const std::vector<Change>& changes) {
    const Table input = to_table(schema, changes, [&](std::size_t row) {
      return row < 4 || changes[row].entry->luck % (changes.size() / 4) == 0;
    });
    const Outcome unbroken = run(input, {query(Emission::PerRow)});
    const Outcome resumed = attempt([&] {
      Operator op(catalog_, job_, schema, {query(Emission::PerRow)});
      Table output{op.output_schema(), {}};
      for (const Batch& batch : input.batches) {
        op.push(batch, [&](Batch changed) { output.batches.push_back(std::move(changed)); });
        op.restore(op.save({.count = 1}));
      }
      return output;
    });
    return differ(unbroken, resumed, "an unbroken run", "saving and restoring", true);
  });
}

Fault Subject::changes_add_up(const Trial& trial) {
  return on_each_input(trial, [&](const Schema& schema, const std::vector<Change>& changes) -> Fault {
    const Table input = to_table(schema, changes, [&](std::size_t row) { return changes[row].entry->luck % 3 == 0; });
    for (const Emission emission : {Emission::PerRow, Emission::PerBatch}) {
      const Outcome changelog = run(input, {query(emission)});
      if (changelog.error) continue;  // A result on the way may overflow where the last does not.
      const Outcome total = attempt([&] { return applied(changelog.table); });
      if (Fault fault = differ(run(input, {query()}), total, "the full result", "adding up the changes", false))
        return fault;
    }
    return std::nullopt;
  });
}

}  // namespace lanefold
