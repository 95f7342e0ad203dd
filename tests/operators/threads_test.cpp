#include <filesystem>
#include <thread>

#include "support/model.hpp"

namespace lanefold::test {
namespace {

auto running_threads() { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); }

void check_same_as_one_thread(const Table& input, const std::vector<Query>& queries) {
  Job alone;
  const Table expected = run(alone, input, queries);
  for (const std::size_t threads : {2U, 3U}) {
    Job job{.threads = threads};
    CHECK(Operator(catalog(), job, input.schema, queries).explain() == Mentions{"threads"});
    CHECK(first_difference(expected, run(job, input, queries), agreement_for(catalog(), queries.back()), "one thread",
                           "several")
              .value_or("") == "");
    CHECK(job.counters["dropped_retractions"] == alone.counters["dropped_retractions"]);
    CHECK(job.counters["watched.calls"] == alone.counters["watched.calls"]);
  }
}

TEST_CASE("several threads give the rows that one gives, in the same order") {
  Random random(1);
  const Table input = in_batches(changelog(kModelFields, random_changelog(random, 30000, 500, 30)), 13000);
  check_same_as_one_thread(input, {Select{{"watched(v) + w", "upper(name)", "k"}, "x > 0"}});
  check_same_as_one_thread(input, {Lateral{"split(s)", true}});
  check_same_as_one_thread(input, {Aggregate{{"name"}, {"sum(x)", "max(v)", "count(DISTINCT s)", "last_value(t)"}}});
  for (const Emission emission : {Emission::PerRow, Emission::PerBatch}) {
    check_same_as_one_thread(input, {Aggregate{{"k", "w % 2"}, {"sum(x)", "first_value(s)"}, emission}});
    check_same_as_one_thread(input, {Aggregate{{"k"}, {"top2_incremental(v)"}, emission}});
  }
}

TEST_CASE("the threads' changes for a batch come out as one batch, whatever their types") {
  Random random(2);
  const Table input = in_batches(changelog(kModelFields, random_changelog(random, 60000, 9000, 20)), 30000);
  const Aggregate query{{"k", "v > 0"}, {"max(s)", "max(w > 0)", "sum(x)", "count()"}, Emission::PerBatch};
  check_same_as_one_thread(input, {query});
  Job job{.threads = 3};
  CHECK(run(job, input, {query}).batches.size() == input.batches.size());
  CHECK(job.fast_paths[FastPath::RoutedRows] > 0);
  const Table nested = sample_table(schema_of("a ARRAY<STRING>, r ROW<n INT, b BOOLEAN>, k BIGINT"), 50000, 1);
  check_same_as_one_thread(nested, {Aggregate{{"k", "a"}, {"last_value(r)"}, Emission::PerBatch}});
}

TEST_CASE("exact merges are the same whether threads split rows, split keys, or switch from one to the other") {
  const Table input = sample_table(schema_of("x DOUBLE, a BIGINT, b BIGINT"), 70000, 1);
  for (const std::vector<Expression>& keys : {std::vector<Expression>{}, {"a"}, {"a", "b", "x"}}) {
    check_same_as_one_thread(input, {Aggregate{keys, {"sum(x)", "count(*)", "max(b)"}}});
    if (keys.size() < 2) check_same_as_one_thread(input, {Aggregate{keys, {"top_n(b, 3, x)"}}});
  }
}

TEST_CASE("threads save and restore many groups, and call the host's function on the host's thread") {
  const Table input = sample_table(schema_of("a BIGINT, s STRING, x DOUBLE"), 150'000, 1);
  const Aggregate query{{"a", "s"}, {"sum(x)", "last_value(s)"}};
  Job alone;
  const Lines expected = sorted(lines(run(alone, input, {query})));
  REQUIRE(expected.size() > 70'000);
  const auto by_host = [host = std::this_thread::get_id()](const Batch& keys) {
    CHECK((std::this_thread::get_id() == host));
    return key_groups_of(keys, 7);
  };
  for (const KeyGroups& groups : {KeyGroups{1}, KeyGroups{7}, KeyGroups{7, by_host}}) {
    Job job{.threads = 3};
    Operator op(catalog(), job, input.schema, {query});
    for (const Batch& batch : input.batches) op.push(batch, nullptr);
    std::vector<std::string> parts = op.save(groups);
    Job restoring{.threads = groups.assign ? 1U : 2U};
    Operator restored(catalog(), restoring, input.schema, {query});
    restored.restore(parts);
    CHECK((sorted(lines({op.output_schema(), run(restored, {})})) == expected));
    parts.back()[100] ^= 1;
    CHECK(error_of([&] { op.restore(parts); }) == Mentions{"checksum"});
  }
}

TEST_CASE("row kinds that threads have spelled out are exported with their rows, in any slice") {
  Random random(3);
  const Table input = changelog(kModelFields, random_changelog(random, 30000, 500, 30));
  Job job{.threads = 3};
  auto op = std::make_shared<Operator>(catalog(), job, input.schema,
                                       std::vector<Query>{Aggregate{{"k"}, {"count()"}, Emission::PerRow}});
  const BatchStream changes = run_lazily(
      op, {input.schema, [batch = std::optional(input.batches[0])]() mutable { return std::exchange(batch, {}); }});
  std::size_t rows = 0;
  while (const std::optional<Batch> whole = changes.next()) {
    REQUIRE(whole->kinds.value().children.size() == 1);
    const Batch part = whole->slice(3, whole->size - 5);
    for (const KindsAs form : {KindsAs::Text, KindsAs::Codes}) {
      Released<ArrowSchema> schema;
      ArrowArray array;
      export_schema(changes.schema, &schema.value, form);
      export_batch(part, changes.schema, &array, form);
      CHECK((lines({changes.schema, {BatchImporter(schema.value, "op").import(&array)}}) ==
             lines({changes.schema, {part}})));
    }
    rows += whole->size;
  }
  CHECK(rows > input.rows());
}

TEST_CASE("inserts that are read as a changelog are named so, in a batch of any size") {
  for (const std::size_t rows : {1U, 1025U, 131'072U, 131'073U, 2000U}) {
    Table inserts = values("INT", Value::List(rows, 7));
    inserts.schema.updating = true;
    Released<ArrowSchema> schema;
    ArrowArray array;
    export_schema(inserts.schema, &schema.value);
    export_batch(inserts.batches[0], inserts.schema, &array);
    CHECK((lines({inserts.schema, {BatchImporter(schema.value, "op").import(&array)}}) == Lines(rows, "+I 7")));
  }
}

TEST_CASE("a failure on any thread, or in the sink, stops them all") {
  std::vector<Value::List> rows(40000, {50});
  rows[39000] = {-1};
  Job job{.threads = 2};
  CHECK(error_of([&] { run(job, table("v INT", rows), {Lateral{"series(v)"}}); }) ==
        "series failed at row 39001: negative count");
  rows[39000] = {13};
  CHECK(error_of([&] { run(job, table("v INT", rows), {Aggregate{{"v"}, {"bug_opaque(v)"}}}); }) ==
        "bug_opaque failed at row 39001, key (13): unlucky");
  Operator op(catalog(), job, schema_of("v INT"), {Lateral{"series(v)"}});
  CHECK(error_of([&] { op.push(table("v INT", rows).batches[0], [](const Batch&) { throw Error("full"); }); }) ==
        "full");
}

TEST_CASE("one thread starts no other") {
  const Table input = sample_table(schema_of("a BIGINT"), 50000, 1);
  for (const std::size_t threads : {2U, 1U}) {
    Job job{.threads = threads};
    Operator op(catalog(), job, input.schema, {Select{{"a + 1 AS b"}}, Aggregate{{"b"}, {"count(*)"}}});
    const auto before = running_threads();
    run(op, input.batches);
    CHECK((running_threads() > before) == (threads > 1));
  }
}

}  // namespace
}  // namespace lanefold::test
