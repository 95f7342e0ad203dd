#include <lanefold/lanefold.h>

#include "support/support.hpp"

namespace lanefold::test {
namespace {

/// A table as a C caller has it.
struct Exported {
  explicit Exported(Table rows) : table(std::move(rows)) { export_schema(table.schema, &schema.value, KindsAs::Codes); }

  ArrowArray* array() {
    export_batch(table.batches[0], table.schema, &last.value, KindsAs::Codes);
    return &last.value;
  }

  Table table;
  Released<ArrowSchema> schema;
  Released<ArrowArray> last;
};

/// Gathers what a sink is given.
struct Received {
  Released<ArrowSchema> schema;
  std::optional<std::string> kind_column;
  Lines text;

  static int sink(void* user, ArrowArray* array) {
    auto& self = *static_cast<Received*>(user);
    const BatchImporter importer(self.schema.value, self.kind_column);
    std::ranges::move(lines({importer.schema(), {importer.import(array)}}), std::back_inserter(self.text));
    return 0;
  }
};

int keep_part(void* user, lf_bytes bytes) {
  static_cast<Lines*>(user)->emplace_back(static_cast<const char*>(bytes.data), bytes.size);
  return 0;
}

struct Handles {
  Handles() {
    REQUIRE(lf_catalog_new(&functions, &error) == LF_OK);
    REQUIRE(lf_job_new(&job, &error) == LF_OK);
  }
  Handles(const Handles&) = delete;
  Handles& operator=(const Handles&) = delete;
  ~Handles() {
    lf_job_free(job);
    lf_catalog_free(functions);
  }

  std::string refusal(lf_status status) const { return status == LF_REFUSED ? error.message : "no error"; }

  lf_catalog* functions = nullptr;
  lf_job* job = nullptr;
  lf_error error{};
};

TEST_CASE_FIXTURE(Handles, "a C scalar takes its arguments over, and works again after a failure") {
  Exported good(table("a INT, b BIGINT", {{6, 3}, {kNull, 0}}));
  Exported bad(table("a INT, b BIGINT", {{6, 0}}));
  lf_scalar* scalar = nullptr;
  Released<ArrowSchema> type;
  Released<ArrowArray> result;
  CHECK(refusal(lf_scalar_open(functions, job, "upper", &good.schema.value, &scalar, nullptr, &error)) ==
        Mentions{"has no overload"});
  REQUIRE(lf_scalar_open(functions, job, "divide", &good.schema.value, &scalar, &type.value, &error) == LF_OK);
  CHECK(refusal(lf_scalar_evaluate(scalar, bad.array(), &result.value, &error)) ==
        "divide failed at row 1: division by zero");
  CHECK(refusal(lf_scalar_evaluate(nullptr, bad.array(), &result.value, &error)) == "scalar is NULL");
  CHECK((bad.last.value.release == nullptr));
  REQUIRE(lf_scalar_evaluate(scalar, good.array(), &result.value, nullptr) == LF_OK);
  lf_scalar_free(scalar);
  CHECK(lines({{}, {Batch{2, {import_column(type.value, &result.value)}}}}) == Lines{"2", "NULL"});
}

TEST_CASE_FIXTURE(Handles, "a C accumulator retracts, merges, saves and checks its ids") {
  Exported rows(values("INT", {5, 9, 7, 9}));
  lf_accumulator* tops = nullptr;
  Received received;
  REQUIRE(lf_accumulator_open(functions, job, "top_n(v, 2)", &rows.schema.value, 1, &tops, &received.schema.value,
                              &error) == LF_OK);
  const std::array<std::uint32_t, 4> groups{0, 0, 1, 0};
  CHECK(refusal(lf_accumulator_update(tops, rows.array(), groups.data(), nullptr, &error)) ==
        "there is no group 1: only 0 exist");
  REQUIRE(lf_accumulator_grow(tops, 2, &error) == LF_OK);
  CHECK(refusal(lf_accumulator_update(tops, rows.array(), groups.data(), std::array<std::int8_t, 4>{1, 2}.data(),
                                      &error)) == "a sign must be 1, -1 or 0");
  REQUIRE(lf_accumulator_update(tops, rows.array(), groups.data(), std::array<std::int8_t, 4>{1, 1, 1, -1}.data(),
                                &error) == LF_OK);
  Lines saved;
  REQUIRE(lf_accumulator_save(tops, 0, keep_part, &saved, &error) == LF_OK);
  REQUIRE(lf_accumulator_clear(tops, 0, &error) == LF_OK);
  REQUIRE(lf_accumulator_restore(tops, 0, {saved[0].data(), saved[0].size()}, &error) == LF_OK);
  REQUIRE(lf_accumulator_merge(tops, 1, 0, &error) == LF_OK);
  ArrowArray results{};
  REQUIRE(lf_accumulator_emit(tops, &groups[1], 2, &results, &error) == LF_OK);
  Received::sink(&received, &results);
  CHECK(received.text == Lines{"0|FALSE|5|1", "1|FALSE|7|1", "1|FALSE|5|2"});
  CHECK(refusal(lf_accumulator_restore(tops, 0, {saved[0].data(), 2}, &error)) == Mentions{"cut short"});
  CHECK(refusal(lf_accumulator_clear(tops, 0, &error)) == Mentions{"has failed"});
  lf_accumulator_free(tops);
}

TEST_CASE_FIXTURE(Handles, "a C operator chains queries over a changelog, and outlives its job and catalog") {
  Exported rows(changelog("k STRING, v INT", {{"-D", "x", 1}, {"+I", "a", 5}, {"+I", "a", 2}}));
  const std::array<const char*, 2> keys{"k"};
  const std::array<const char*, 2> sums{"sum(v) AS total"};
  const std::array<const char*, 2> columns{"total * hash_code('a')"};
  const std::array queries{lf_query{LF_AGGREGATE, keys.data(), sums.data(), nullptr, LF_EMIT_PER_ROW},
                           lf_query{LF_SELECT, nullptr, columns.data(), "total > 0"}};
  CHECK(refusal(lf_job_set(job, "threads", "many", &error)) == "threads must be a whole number, but is 'many'");
  CHECK(refusal(lf_job_set(job, "colour", "red", &error)) == "there is no setting 'colour'");
  REQUIRE(lf_job_set(job, "parameter.hashcode_factor", "1", &error) == LF_OK);
  lf_operator* op = nullptr;
  Received received{{}, "op"};
  const lf_query unknown{99};
  CHECK(refusal(lf_operator_open(functions, job, &rows.schema.value, "op", &unknown, 1, &op, nullptr, &error)) ==
        Mentions{"not an lf_query_kind"});
  REQUIRE(lf_operator_open(functions, job, &rows.schema.value, "op", queries.data(), 2, &op, &received.schema.value,
                           &error) == LF_OK);
  ArrowArray* malformed = rows.array();
  malformed->children[2]->length = 1;
  CHECK(refusal(lf_operator_push(op, malformed, Received::sink, &received, &error)) ==
        Mentions{"shorter than its parent"});
  REQUIRE(lf_operator_push(op, rows.array(), Received::sink, &received, &error) == LF_OK);
  CHECK(received.text == Lines{"+I 485", "-U 485", "+U 679"});
  CHECK(lf_job_counter(job, "dropped_retractions") == 1);
  CHECK(lf_operator_bytes(op) > 0);
  lf_job_free(std::exchange(job, nullptr));
  lf_catalog_free(std::exchange(functions, nullptr));

  Lines saved;
  REQUIRE(lf_operator_save(op, 1, keep_part, &saved, &error) == LF_OK);
  const auto stop = [](void*, ArrowArray* batch) { return batch->release(batch), 1; };
  CHECK(refusal(lf_operator_push(op, rows.array(), stop, nullptr, &error)) == "the sink asked to stop");
  CHECK(refusal(lf_operator_finish(op, stop, nullptr, &error)) == Mentions{"has failed"});
  const lf_bytes part{saved[0].data(), saved[0].size()};
  REQUIRE(lf_operator_restore(op, &part, 1, &error) == LF_OK);
  REQUIRE(lf_operator_push(op, rows.array(), Received::sink, &received, &error) == LF_OK);
  CHECK(received.text.back() == "+U 1358");
  lf_operator_free(op);
}

TEST_CASE_FIXTURE(Handles, "a C window fires on the host's watermark") {
  Exported rows(values("BIGINT", {1, 2, 12}));
  const std::array<const char*, 2> calls{"count(*)"};
  const lf_query query{.kind = LF_WINDOW, .calls = calls.data(), .time_column = "v", .size = 10};
  lf_operator* op = nullptr;
  Received received;
  REQUIRE(lf_operator_open(functions, job, &rows.schema.value, nullptr, &query, 1, &op, &received.schema.value,
                           &error) == LF_OK);
  REQUIRE(lf_operator_push(op, rows.array(), Received::sink, &received, &error) == LF_OK);
  REQUIRE(lf_operator_advance_watermark(op, 9, Received::sink, &received, &error) == LF_OK);
  CHECK(received.text == Lines{"0|10|2"});
  lf_operator_free(op);
}

TEST_CASE_FIXTURE(Handles, "a C window gives its time to the next") {
  Exported rows(values("BIGINT", {1, 2, 12, 25}));
  const std::array<const char*, 2> counts{"count(*) AS n"};
  const std::array<const char*, 2> peaks{"max(n)"};
  const std::array queries{
      lf_query{.kind = LF_WINDOW_WITH_TIME, .calls = counts.data(), .time_column = "v", .size = 10},
      lf_query{.kind = LF_WINDOW, .calls = peaks.data(), .time_column = "window_time", .size = 20}};
  lf_operator* op = nullptr;
  Received received;
  REQUIRE(lf_operator_open(functions, job, &rows.schema.value, nullptr, queries.data(), queries.size(), &op,
                           &received.schema.value, &error) == LF_OK);
  REQUIRE(lf_operator_push(op, rows.array(), Received::sink, &received, &error) == LF_OK);
  REQUIRE(lf_operator_advance_watermark(op, 19, Received::sink, &received, &error) == LF_OK);
  CHECK(received.text == Lines{"0|20|2"});
  lf_operator_free(op);
}

}  // namespace
}  // namespace lanefold::test
