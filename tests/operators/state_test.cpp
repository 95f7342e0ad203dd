#include <unistd.h>

#include <filesystem>

#include <lanefold/builder.hpp>

#include "support/model.hpp"

namespace lanefold::test {
namespace {

struct Collected {
  Table table;
  Sink sink = [this](Batch batch) { table.batches.push_back(std::move(batch)); };
};

const Sink kDrop = [](const Batch& /*batch*/) {};

TEST_CASE("restoring after every batch, on any ISA and thread count, gives the output of never stopping") {
  Random random(1);
  const Table input = in_batches(changelog(kModelFields, random_changelog(random, 400, 12, 35)), 23);
  std::vector<std::vector<Query>> chains{
      {Aggregate{{"name", "k"}, expressions_of(model_aggregates()), Emission::PerRow}},
      {Aggregate{{"k"}, {"sum(v) AS total"}, Emission::PerBatch}, Select{{"total"}},
       Aggregate{{}, {"top2_incremental(total)"}, Emission::PerBatch}}};
  for (const ModelCall& call : model_table_aggregates())
    chains.push_back({Aggregate{{"k"}, {call.text}, Emission::PerBatch}});
  std::vector<Job> jobs{{Backend::Row}, {.threads = 3}};
  for (const Isa isa : supported_isas()) jobs.push_back({Backend::Auto, isa});
  for (const auto& chain : chains) {
    const Table unbroken = run(jobs[0], input, chain);
    Collected resumed{{unbroken.schema, {}}};
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < input.batches.size(); ++i) {
      Operator op(catalog(), jobs[i % jobs.size()], input.schema, chain);
      op.restore(parts);
      op.push(input.batches[i], resumed.sink);
      parts = op.save({8});
    }
    CHECK(lines(resumed.table) == lines(unbroken));
  }
}

TEST_CASE("saved bytes are the same on every backend and ISA") {
  Random random(2);
  const Table input = changelog(kModelFields, random_changelog(random, 300, 1, 20));
  std::vector<std::string> first;
  for_each_mode([&](Job& job) {
    Operator op(catalog(), job, input.schema, {Aggregate{{"k"}, expressions_of(model_aggregates())}});
    op.push(input.batches[0], kDrop);
    if (first.empty()) first = op.save({2});
    CHECK((op.save({2}) == first));
  });
}

/// The rows whose key, in the first column, falls to this instance.
Batch share_of(const Batch& batch, const KeyGroups& groups, std::uint32_t instance, std::uint32_t instances) {
  const Batch keys{batch.size, {batch.columns[0]}};
  const auto assigned = groups.assign ? groups.assign(keys) : key_groups_of(keys, groups.count);
  std::vector<Value::List> rows;
  std::vector<RowKind> kinds;
  for (std::size_t row = 0; row < batch.size; ++row) {
    if (assigned[row] * instances / groups.count != instance) continue;
    rows.push_back(batch.row(row));
    kinds.push_back(batch.kind(row));
  }
  return make_batch(schema_of(kModelFields), rows, kinds);
}

TEST_CASE("N instances restore into M, by lanefold's key groups or the host's") {
  Random random(3);
  const Table input = in_batches(changelog(kModelFields, random_changelog(random, 600, 40, 30)), 200);
  const KeyGroups by_host{6, [](const Batch& keys) {
                            std::vector<std::uint32_t> groups;
                            for (std::size_t row = 0; row < keys.size; ++row)
                              groups.push_back(keys.columns[0].at(row).as<std::uint32_t>() % 6);
                            return groups;
                          }};
  const std::vector<Query> queries{Aggregate{{"k"}, {"top2_incremental(v)"}, Emission::PerRow},
                                   Window{{"k"}, {"sum(v)"}, EventTime{"t"}, std::int64_t{1} << 43}};
  Job job;
  for (const KeyGroups& groups : {KeyGroups{}, by_host}) {
    for (const Query& query : queries) {
      const Table unbroken = run(job, input, {query});
      Collected resumed{{unbroken.schema, {}}};
      std::vector<std::vector<std::string>> saved;
      for (std::size_t step = 0; step < 3; ++step) {
        const std::uint32_t instances = std::array{2U, 5U, 3U}[step];
        const auto before = std::exchange(saved, {});
        for (std::uint32_t instance = 0; instance < instances; ++instance) {
          std::vector<std::string> own;
          for (std::uint32_t group = 0; group < groups.count && step > 0; ++group) {
            if (group * instances / groups.count == instance)
              own.push_back(before[group * before.size() / groups.count][group]);
          }
          Operator op(catalog(), job, input.schema, {query});
          op.restore(own);
          op.push(share_of(input.batches[step], groups, instance, instances), resumed.sink);
          saved.push_back(op.save(groups));
          if (step == 2) op.finish(resumed.sink);
        }
      }
      CHECK(sorted(lines(resumed.table)) == sorted(lines(unbroken)));
    }
  }
}

TEST_CASE("bad state is refused with its cause, and the operator is left as it was") {
  Job job;
  const Schema schema = schema_of("v DOUBLE");
  Operator op(catalog(), job, schema, {Aggregate{{}, {"avg(v)"}}});
  op.push(values("DOUBLE", {1.0, 2.0}).batches[0], kDrop);
  const std::string good = op.save({1})[0];
  const auto refusal = [&](const std::vector<std::string>& parts) { return error_of([&] { op.restore(parts); }); };
  for (std::size_t i = 0; i < good.size(); ++i) {
    CHECK(refusal({good.substr(0, i)}) == "the saved state cannot be restored: it is cut short");
    std::string flipped = good;
    flipped[i] ^= 4;
    CHECK(refusal({flipped}) == Mentions{i < 8    ? "not lanefold's saved state"
                                         : i < 12 ? "format version"
                                         : i < 20 ? "it is c"
                                                  : "checksum"});
  }
  CHECK(refusal({good, good}) == Mentions{"a key is in more than one part"});
  CHECK(refusal(Operator(catalog(), job, schema, {Aggregate{{}, {"sum(v)"}}}).save()) ==
        Mentions{"belongs to another query: 'aggregate sum(v)"});
  CHECK(refusal(Operator(catalog(), job, schema_of("v FLOAT"), {Aggregate{{}, {"avg(v)"}}}).save()) ==
        Mentions{"another query"});
  CHECK(lines({op.output_schema(), run(op, values("DOUBLE", {6.0}).batches)}) == Lines{"3.0"});
}

TEST_CASE("a failed operator works again once it is restored, and one that cannot save says why") {
  Job job;
  Operator op(catalog(), job, schema_of("v BIGINT"), {Aggregate{{}, {"sum(grumpy(v))"}}});
  op.push(values("BIGINT", {1}).batches[0], kDrop);
  const auto parts = op.save();
  CHECK(error_of([&] { op.push(values("BIGINT", {5, 13}).batches[0], kDrop); }) == Mentions{"unlucky"});
  CHECK(error_of([&] { op.save(); }) == Mentions{"has failed"});
  op.restore(parts);
  CHECK(lines({op.output_schema(), run(op, values("BIGINT", {2}).batches)}) == Lines{"3"});
  CHECK(error_of([&] { Operator(catalog(), job, schema_of("v BIGINT"), {Aggregate{{}, {"bug_opaque(v)"}}}).save(); }) ==
        Mentions{"has no save and load"});
}

TEST_CASE("one large part is sealed and checked by threads as by one") {
  std::vector<Value::List> rows;
  for (std::int64_t key = 0; key < 30'000; ++key) rows.push_back({key % 3, std::to_string(key) + std::string(90, 'x')});
  const Table input = table("k BIGINT, v STRING", rows);
  std::vector<Lines> saved;
  for (const std::size_t threads : {1U, 3U}) {
    Job job{.threads = threads};
    Operator op(catalog(), job, input.schema, {Aggregate{{}, {"count(DISTINCT v)", "sum(DISTINCT k)"}}});
    op.push(input.batches[0], kDrop);
    Lines parts = saved.emplace_back(op.save({1}));
    op.restore(parts);
    parts[0][2'500'000] ^= 1;
    CHECK(error_of([&] { op.restore(parts); }) == Mentions{"checksum"});
    CHECK(lines({op.output_schema(), run(op, {})}) == Lines{"30000|3"});
  }
  CHECK((saved[0] == saved[1]));
}

TEST_CASE("a state file is replaced whole, or not at all") {
  const auto folder = std::filesystem::temp_directory_path() / ("lanefold-state-" + std::to_string(getpid()));
  std::filesystem::create_directories(folder / "taken");
  const std::string path = folder / "state";
  write_state_file(path, Lines{"old"});
  write_state_file(path, Lines{"new", ""});
  CHECK(read_state_file(path) == Lines{"new", ""});
  CHECK(error_of([&] { write_state_file(folder / "taken", Lines{"x"}); }) == Mentions{"cannot be written"});
  CHECK(std::distance(std::filesystem::directory_iterator(folder), {}) == 2);
  std::filesystem::resize_file(path, 30);
  CHECK(error_of([&] { read_state_file(path); }) == Mentions{"cut short"});
  std::filesystem::remove_all(folder);
  CHECK(error_of([&] { read_state_file(path); }) == Mentions{"No such file"});
}

TEST_CASE("idle state expires on the caller's clock, across a restore too") {
  for (const std::size_t threads : {1U, 2U}) {
    std::int64_t now = 0;
    Job job{.threads = threads, .clock = [&] { return now; }};
    Operator op(catalog(), job, schema_of("v STRING"),
                {Aggregate{{"v"}, {"count(*)"}, Emission::PerRow, Phase::Whole, 10}});
    Collected output{{op.output_schema(), {}}};
    for (const auto& [time, keys] :
         std::vector<std::pair<int, Value::List>>{{0, {"a", "b"}}, {9, {"a"}}, {10, {"b"}}, {18, {"a"}}, {28, {"a"}}}) {
      now = time;
      op.push(values("STRING", keys).batches[0], output.sink);
      if (time % 2 == 1) op.restore(op.save());
    }
    CHECK(lines(output.table) == Lines{"+I a|1", "+I b|1", "-U a|1", "+U a|2", "+I b|1", "-U a|2", "+U a|3", "+I a|1"});
  }
  Job job;
  CHECK(error_of([&] { run(job, values("INT", {}), {Aggregate{{"v"}, {}, Emission::PerRow, Phase::Whole, 10}}); }) ==
        Mentions{"needs the job to have a clock"});
}

/// Keys that are new every few rows, and a time that rises with them.
Batch churning_rows(std::int64_t first, std::size_t count) {
  ColumnBuilder keys(TypeId::BigInt);
  ColumnBuilder times(TypeId::BigInt);
  for (std::int64_t row = first; row < first + static_cast<std::int64_t>(count); ++row) {
    keys.append(row / 4 * 7919);
    times.append(row);
  }
  return {count, {keys.finish(), times.finish()}};
}

TEST_CASE("memory stays flat while keys and windows churn") {
  const std::vector<Expression> calls{"sum(t)", "max(t)"};
  const EventTime time{"t", 10};
  for (const Query& query : std::vector<Query>{
           Aggregate{{"k"}, calls, Emission::PerBatch, Phase::Whole, 3}, Window{{"k"}, calls, time, 600, 100},
           Window{{"k"}, calls, time, 0, 0, 50}, Window{{"k"}, calls, std::nullopt, 3, 0, 0, 3},
           Over{{"k"}, calls, time, FrameUnit::Rows, 2, 3}}) {
    std::int64_t round = 0;
    Job job{.clock = [&] { return round; }};
    Operator op(catalog(), job, schema_of("k BIGINT, t BIGINT"), {query});
    std::array<std::size_t, 2> highest{};
    for (; round < 60; ++round) {
      op.push(churning_rows(round * 4000, 4000), kDrop);
      highest[round < 20 ? 0 : 1] = std::max(highest[round < 20 ? 0 : 1], op.bytes());
    }
    INFO(op.explain());
    CHECK(highest[1] <= highest[0] + highest[0] / 10);
  }
}

TEST_CASE("passing the memory limit is a clear error, soon after the limit") {
  for (const std::size_t threads : {1U, 2U}) {
    Job job{.threads = threads, .memory_limit = 1 << 20};
    Operator op(catalog(), job, schema_of("k BIGINT, t BIGINT"), {Aggregate{{"k"}, {"count(DISTINCT t)"}}});
    CHECK(error_of([&] { op.push(churning_rows(0, 500000), kDrop); }) ==
          Mentions{"passes the memory limit of 1048576"});
    CHECK(op.bytes() < 4 << 20);
  }
}

}  // namespace
}  // namespace lanefold::test
