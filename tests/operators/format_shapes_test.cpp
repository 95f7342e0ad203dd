/// Every shape of state that release 0.1.0 saved must go on to the right results. The files are never rewritten.
#include "operators/format_shapes.hpp"

namespace lanefold::test {
namespace {

std::vector<std::string> saved_parts(const std::string& name) {
  return read_state_file(LANEFOLD_TESTS "/saved/format-1/" + name + ".state");
}

Lines finish_with(Operator& op, const std::vector<Batch>& batches) {
  return sorted(lines({op.output_schema(), run(op, batches)}));
}

void check_resumes(const SavedShape& shape, Job job) {
  job.clock = [&] { return kTicksPerBatch * std::ssize(shape.input.before.batches); };
  Operator op(catalog(), job, shape.input.before.schema, shape.queries);
  op.restore(saved_parts(shape.name));
  CHECK(finish_with(op, shape.input.after.batches) == sorted(shape.expected));
}

TEST_CASE("every shape of state saved in format 1 resumes, in every mode and on two threads") {
  for (const SavedShape& shape : saved_shapes()) {
    INFO(shape.name);
    for_each_mode([&](const Job& job) { check_resumes(shape, job); });
    check_resumes(shape, {.threads = 2});
  }
}

TEST_CASE("the saved shapes give the same results if they never stop") {
  for (const SavedShape& shape : saved_shapes()) {
    INFO(shape.name);
    std::int64_t clock = 0;
    Job job{.threads = shape.saving_threads};
    job.clock = [&] { return clock; };
    Operator op(catalog(), job, shape.input.before.schema, shape.queries);
    run_up_to_save(op, clock, shape.input);
    CHECK(finish_with(op, shape.input.after.batches) == sorted(shape.expected));
  }
}

TEST_CASE("a phase that ran alone in format 1 works with the other phase of today") {
  const SavedInput input = saved::inserts();
  for (const std::string held_by : {"partial_alone", "merge_alone", "partial_rows"}) {
    INFO(held_by);
    for_each_mode([&](Job& job) {
      Operator partial(catalog(), job, input.before.schema, {saved::in_phase(Phase::Partial)});
      Operator merge(catalog(), job, input.before.schema, {saved::in_phase(Phase::Merge)});
      const std::vector<std::string> parts = saved_parts(held_by);
      std::vector<Batch> states;
      if (held_by == "partial_rows") {
        // This file's parts are what Partial gave: each key, empty for NULL, and then its state.
        std::vector<Value::List> rows;
        for (std::size_t i = 0; i < parts.size(); i += 2)
          rows.push_back({parts[i].empty() ? kNull : Value(parts[i]), parts[i + 1]});
        states.push_back(make_batch(partial.output_schema(), rows));
      } else {
        (held_by == "partial_alone" ? partial : merge).restore(parts);
      }
      std::ranges::move(run(partial, input.after.batches), std::back_inserter(states));
      CHECK(finish_with(merge, states) == sorted(saved::merged_inserts()));
    });
  }
}

}  // namespace
}  // namespace lanefold::test
