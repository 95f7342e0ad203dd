/// The memory limit holds whatever form the input has.
#include <numeric>

#include <lanefold/builder.hpp>

#include "support/support.hpp"

namespace lanefold::test {
namespace {

constexpr std::size_t kRows = 16 * kBlockRows;
constexpr std::size_t kLimit = std::size_t{8} << 20;

/// Strings that all differ, of 2 KB each, as windows on one buffer.
struct LongStrings {
  static constexpr std::uint32_t kSize = 2048;
  std::string text;
  std::vector<std::array<std::uint32_t, 4>> views;
  std::vector<std::uint32_t> indices;
  const void* buffer = nullptr;

  LongStrings() : indices(kRows) {
    for (Random random(1); text.size() < kRows + kSize;) text += static_cast<char>('a' + below(random, 26));
    for (std::uint32_t row = 0; row < kRows; ++row) views.push_back({kSize, load<std::uint32_t>(&text[row]), 0, row});
    std::iota(indices.begin(), indices.end(), 0);
    buffer = text.data();
  }
  Column as_views() const {
    return {.type = TypeId::String,
            .size = kRows,
            .encoding = Encoding::View,
            .values = views.data(),
            .view_buffers = &buffer};
  }
  Column as_dictionary() const {
    return {.type = TypeId::String,
            .size = kRows,
            .encoding = Encoding::Dictionary,
            .index_bytes = 4,
            .values = indices.data(),
            .children = {as_views()}};
  }
  Column numbers() const { return {.type = TypeId::Int, .size = kRows, .values = indices.data()}; }
};

void check_limit(const Column& keys, const Column& values, const Query& query) {
  for (const std::size_t threads : {1U, 2U}) {
    Job job{.threads = threads, .memory_limit = kLimit};
    Operator op(catalog(), job, {{{"k", keys.type}, {"v", values.type}}}, {query});
    INFO(op.explain());
    CHECK(error_of([&] { op.push({kRows, {keys, values}}, [](const Batch&) {}); }) ==
          Mentions{"passes the memory limit"});
    CHECK(op.bytes() < 2 * kLimit + kLimit / 2);
  }
}

TEST_CASE("view and dictionary strings are held to the memory limit") {
  const LongStrings strings;
  for (const Column& text : {strings.as_views(), strings.as_dictionary()}) {
    check_limit(text, strings.numbers(), Aggregate{{"k"}, {"sum(v)"}});
    check_limit(strings.numbers(), text, Aggregate{{"k"}, {"max(v)"}});
    check_limit(strings.numbers(), text, Aggregate{{}, {"count(DISTINCT v)"}});
    check_limit(strings.numbers(), text, Sort{{{"k"}}});
  }
}

TEST_CASE("arrays, and what an expression makes of a row, are held to the memory limit") {
  const LongStrings strings;
  ColumnBuilder arrays(Type::array(TypeId::TinyInt));
  for (std::size_t row = 0; row < kRows; ++row) {
    std::memset(arrays.child(0).extend(50), 1, 50);
    arrays.end_nested();
  }
  check_limit(strings.numbers(), arrays.finish(), Aggregate{{"k"}, {"last_value(v)"}});
  check_limit(strings.numbers(), strings.numbers(),
              Aggregate{{"k"}, {"max(CAST(v AS STRING) || '" + std::string(2000, 'x') + "')"}});
}

TEST_CASE("a column that no later query reads plays no part in the memory limit") {
  std::vector<Value::List> rows;
  for (int i = 0; i < 5000; ++i) rows.push_back({"some text", i % 2, i});
  Job job{.memory_limit = kLimit};
  const std::vector<Query> queries{Select{{"s", "k", "v"}, "v > 0"}, Aggregate{{"k"}, {"sum(v)"}}};
  CHECK(sorted(lines(run(job, table("k2 STRING, k INT, v BIGINT", rows),
                         {Select{{"k2 AS s", "v", "k"}}, queries[0], queries[1]}))) == Lines{"0|6247500", "1|6250000"});
}

}  // namespace
}  // namespace lanefold::test
