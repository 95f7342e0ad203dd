/// Makes each allocation, and each call of a user's method, fail in turn.
#include <lanefold/direct_calls.hpp>

#include "faults/allocator.hpp"
#include "fragile.hpp"
#include "support/support.hpp"

namespace lanefold::test {
namespace {

using Countdown = std::atomic<std::int64_t>;

/// Runs the steps of a scenario with a countdown that goes on from one step to the next.
class Trial {
 public:
  Trial(Countdown& countdown, std::int64_t successes) : countdown_(countdown), left_(successes) {}

  bool has_struck() const { return left_ < 0; }

  /// A step that fails is tried again. It must then work, unless its object says that it is out of use.
  template <class Step>
  bool step(Step action) {
    countdown_ = left_;
    try {
      action();
      left_ = countdown_.exchange(-1);
      return true;
    } catch (const std::exception& error) {
      left_ = countdown_.exchange(-1);
      REQUIRE_MESSAGE(has_struck(), error.what());
    }
    try {
      action();
      return true;
    } catch (const Error& error) {
      REQUIRE(std::string(error.what()) == Mentions{"has failed"});
      return false;
    }
  }

 private:
  Countdown& countdown_;
  std::int64_t left_;
};

/// `scenario` gives its result, or nothing if it had to stop. Returns the number of failures tried.
std::int64_t fail_each_in_turn(Countdown& countdown, const std::function<std::optional<Lines>(Trial&)>& scenario) {
  Trial calm(countdown, -1);
  const Lines expected = scenario(calm).value();
  for (std::int64_t successes = 0;; ++successes) {
    const std::int64_t before = live_allocations;
    Trial trial(countdown, successes);
    const bool right = scenario(trial).value_or(expected) == expected;
    const std::int64_t leaked = live_allocations - before;
    REQUIRE_MESSAGE(right, "failure ", successes, " changed the result");
    REQUIRE_MESSAGE(leaked == 0, "failure ", successes, " leaked");
    if (!trial.has_struck()) return successes;
  }
}

/// In through Arrow, saved and restored half way, and out through Arrow.
std::optional<Lines> run_operator(Trial& trial, Job job, const Table& input, const std::vector<Query>& queries) {
  std::optional<Operator> op;
  std::vector<Batch> output;
  std::vector<std::string> saved;
  const Sink keep = [&](Batch batch) {
    Released<ArrowArray> exported;
    export_batch(batch, op->output_schema(), &exported.value);
    output.push_back(std::move(batch));
  };
  const auto push = [&](const Batch& batch) {
    Released<ArrowSchema> schema;
    Released<ArrowArray> array;
    export_schema(input.schema, &schema.value);
    export_batch(batch, input.schema, &array.value);
    op->push(
        BatchImporter(schema.value, input.schema.updating ? std::optional("op") : std::nullopt).import(&array.value),
        keep);
  };
  const bool saves = !std::holds_alternative<Sort>(queries.back());
  const bool done = trial.step([&] { op.emplace(catalog(), job, input.schema, queries); }) && trial.step([&] {
    push(input.batches[0]);
  }) && (!saves || (trial.step([&] { saved = op->save({2}); }) && trial.step([&] { op->restore(saved); }))) &&
                    trial.step([&] { push(input.batches[1]); }) && trial.step([&] { op->finish(keep); });
  return done ? std::optional(sorted(lines({op->output_schema(), output}))) : std::nullopt;
}

std::optional<Lines> run_grouped_call(Trial& trial, const Table& input, const std::string& text) {
  Job job;
  std::optional<GroupedCall> call;
  std::string saved;
  Batch output;
  const std::array<GroupId, 4> groups{0, 1, 1, 2};
  const bool done = trial.step([&] { call.emplace(catalog(), job, input.schema, text); }) &&
                    trial.step([&] { call->grow(4); }) && trial.step([&] { call->update(input.batches[0], groups); }) &&
                    trial.step([&] { call->merge(0, 1); }) && trial.step([&] { saved = call->save(0); }) &&
                    trial.step([&] { call->restore(2, saved); }) && trial.step([&] { output = call->emit(groups); });
  return done ? std::optional(lines({call->output_schema(), {output}})) : std::nullopt;
}

Table sample_rows(bool updating) {
  const std::string name = "a key too long to be held inline";
  Table input = changelog("k STRING, t BIGINT, x DOUBLE", {{"+I", "a", 1, 1e300},
                                                           {"+I", name, 2, 0.5},
                                                           {"+I", "a", 14, 1e-300},
                                                           {"+I", kNull, 15, kNull},
                                                           {updating ? "-D" : "+I", name, 2, 0.5},
                                                           {"+I", "a", 31, kNaN},
                                                           {updating ? "-D" : "+I", "a", 14, 1e-300}});
  input.schema.updating = updating;
  return in_batches(input, 4);
}

std::vector<std::pair<bool, std::vector<Query>>> chains(const std::vector<Expression>& calls,
                                                        const Expression& table_call) {
  const EventTime time{"t", 5};
  return {{true, {Aggregate{{"k"}, calls, Emission::PerRow}}},
          {true, {Aggregate{{"k", "t % 2"}, {table_call}, Emission::PerBatch}}},
          {false, {Aggregate{{"t"}, {table_call}}}},
          {false,
           {Aggregate{{"k"}, calls, Emission::PerBatch, Phase::Partial},
            Aggregate{{"k"}, calls, Emission::AtEnd, Phase::Merge}}},
          {true, {Window{{"k"}, calls, time, 20, 10}}},
          {false, {Window{{"k"}, calls, time, 0, 0, 15}}},
          {false, {Over{{}, {calls[0], calls.back()}, time, FrameUnit::Rows, 1}}}};
}

TEST_CASE("whichever allocation fails, nothing leaks and no half-updated state is used") {
  auto all = chains({"sum(x)", "count(DISTINCT t)", "max(x)"}, "top_n(x, 2, k)");
  all.push_back({true, {Select{{"upper(k) || '!' AS s"}, "t > 1"}, Lateral{"split(s)"}, Sort{{{"word"}}}}});
  for (std::size_t i = 0; i < all.size(); ++i) {
    INFO("chain ", i);
    const Table input = sample_rows(all[i].first);
    CHECK(fail_each_in_turn(allocations_before_failure,
                            [&](Trial& trial) { return run_operator(trial, {}, input, all[i].second); }) > 100);
  }
  const Table input = sample_rows(false);
  for (const std::string call : {"var_pop(x)", "top_n(k, 2)"})
    CHECK(fail_each_in_turn(allocations_before_failure,
                            [&](Trial& trial) { return run_grouped_call(trial, input, call); }) > 10);
}

TEST_CASE("too many groups are refused before any memory is asked for") {
  Job job;
  GroupedCall call(catalog(), job, schema_of("v BIGINT"), "max");
  CHECK(error_of([&] { call.grow((std::size_t{1} << 31) + 1); }) == Mentions{"limit of 2^31"});
}

TEST_CASE("whichever allocation fails on three threads, they all stop") {
  const Table input = in_batches(sample_table(schema_of("v BIGINT"), 8200, 1), 8199);
  const std::vector<Query> queries{Select{{"v % 3 AS k"}}, Aggregate{{"k"}, {"max(k)"}}};
  CHECK(fail_each_in_turn(allocations_before_failure,
                          [&](Trial& trial) { return run_operator(trial, {.threads = 3}, input, queries); }) > 100);
}

TEST_CASE("whichever of a user's methods throws, nothing leaks and no half-updated state is used") {
  auto all = chains({"fragile_aggregate(t)"}, "fragile_table_aggregate(t)");
  all.push_back({true, {Select{{"fragile_scalar(t) AS u"}}, Lateral{"fragile_table(u)"}}});
  Countdown& countdown = test_functions::calls_before_failure;
  for (std::size_t i = 0; i < all.size(); ++i) {
    INFO("chain ", i);
    const Table input = sample_rows(all[i].first);
    for (const Job& job : {Job{}, Job{Backend::Row}, Job{.threads = 2}})
      CHECK(fail_each_in_turn(countdown, [&](Trial& trial) { return run_operator(trial, job, input, all[i].second); }) >
            10);
  }
  const Table input = sample_rows(false);
  for (const std::string call : {"fragile_aggregate(t)", "fragile_table_aggregate(t)"})
    CHECK(fail_each_in_turn(countdown, [&](Trial& trial) { return run_grouped_call(trial, input, call); }) > 10);
}

}  // namespace
}  // namespace lanefold::test
