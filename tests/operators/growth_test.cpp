/// Costs that must grow no faster than the job, by counted work or bytes at ten times the size.
#include <lanefold/builder.hpp>
#include <lanefold/leaders.hpp>

#include "support/support.hpp"

namespace lanefold::test {
namespace {

/// The columns t and v.
Table timed(std::int64_t size, const std::function<std::int64_t(std::int64_t)>& time_at) {
  ColumnBuilder times(TypeId::BigInt);
  ColumnBuilder numbers(TypeId::BigInt);
  for (std::int64_t row = 0; row < size; ++row) {
    times.append(time_at(row));
    numbers.append(row);
  }
  return {schema_of("t BIGINT, v BIGINT"), {{static_cast<std::size_t>(size), {times.finish(), numbers.finish()}}}};
}

Table in_order(std::int64_t size) {
  return timed(size, [](std::int64_t row) { return row; });
}

/// The calls of `tallied`'s methods, and the blocks of DISTINCT's values that are looked up.
std::int64_t work_of(const Table& input, const Query& query) {
  Job job;
  run(job, input, {query});
  return job.counters["tallied.calls"] + static_cast<std::int64_t>(job.fast_paths[FastPath::DistinctSet]);
}

std::size_t most_bytes(const Table& input, const Query& query, std::size_t threads = 1) {
  Job job{.threads = threads};
  Operator op(catalog(), job, input.schema, {query});
  std::size_t most = 0;
  for (const Batch& batch : in_batches(input, 2000).batches) {
    op.push(batch, [](const Batch& /*rows*/) {});
    most = std::max(most, op.bytes());
  }
  return most;
}

TEST_CASE("a sliding window's work hardly grows with its panes, though rows are behind and states are large") {
  constexpr std::int64_t kSlide = 30;
  const Table behind = timed(1200 * kSlide, [](std::int64_t row) { return row % 10 == 9 ? row - 5 * kSlide : row; });
  for (const char* call : {"tallied(v)", "count(DISTINCT v)"}) {
    for (const std::optional<EventTime>& time : {std::optional(EventTime{"t", 0}), std::optional<EventTime>()}) {
      INFO(std::string(call), ", timed ", time.has_value());
      const auto work = [&](std::int64_t panes) {
        return work_of(behind, Window{{}, {call}, time, panes * kSlide, kSlide});
      };
      CHECK(work(400) < 1.5 * static_cast<double>(work(40)));
    }
  }
}

TEST_CASE("a sliding window copies no values that its panes keep only for retractions") {
  Table input = in_order(40'000);
  input.schema.updating = true;
  for (const char* call : {"max(v)", "top_n(v, 3)", "first_value(v)", "last_value(v)"}) {
    INFO(std::string(call));
    const auto bytes = [&](std::int64_t slide) {
      return static_cast<double>(most_bytes(input, Window{{}, {call}, EventTime{"t", 0}, 16'000, slide}));
    };
    CHECK(bytes(500) < 1.5 * bytes(16'000));
  }
}

TEST_CASE("sessions merge the smaller state into the larger") {
  const auto work = [](std::int64_t rows) {
    // Newest first. Each pair of rows opens a session, and then joins it to all that came before.
    const Table input = timed(rows, [](std::int64_t row) { return -10 * (row % 2 == 0 ? row + 1 : row - 1); });
    return work_of(input, Window{{}, {"tallied(DISTINCT v)"}, EventTime{"t"}, 0, 0, 10});
  };
  CHECK(work(3000) < 11 * work(300));
}

TEST_CASE("windows, a range and a limit hold no more for ten times the input") {
  const EventTime time{"t", 0};
  const std::vector<Query> queries{
      Over{{"v"}, {"sum(v)", "max(v)", "first_value(CAST(v AS STRING))"}, time, FrameUnit::Range, 100},
      Window{{"v"}, {"sum(v)"}, time, 100}, Window{{"v"}, {"sum(v)", "count(DISTINCT v)"}, time, 100, 25},
      Window{{"v"}, {"sum(v)"}, time, 0, 0, 100}, Sort{{{"v", true}}, 5, 10}};
  for (const Query& query : queries) {
    INFO("query ", &query - queries.data());
    CHECK(most_bytes(in_order(200'000), query) < 2 * most_bytes(in_order(20'000), query));
  }
  CHECK(most_bytes(in_order(200'000), queries[0], 2) < 2 * most_bytes(in_order(20'000), queries[0], 2));
  CHECK(everywhere(in_order(9000), {Sort{{{"v % 1000", true}}, 8, 3}}) == Lines{"8999|8999", "998|998", "1998|1998"});
}

TEST_CASE("a column that is not used is not copied for each row that a table function gives") {
  std::string document;
  for (int word = 0; word < 300'000; ++word) document += word % 3 == 0 ? "one " : "two ";
  document.pop_back();
  // A copy for each word would be 360 GB.
  const std::vector<Query> count{Lateral{"split(v)"}, Aggregate{{"word"}, {"count(*)"}}};
  for_both_engines([&](Job& job) {
    CHECK(sorted(lines(run(job, values("STRING", {document}), count))) == Lines{"one|100000", "two|200000"});
  });
}

struct Moved {
  static inline std::size_t moves = 0;
  std::int64_t value = 0;

  Moved() = default;
  explicit Moved(std::int64_t number) : value(number) {}
  Moved(const Moved&) = default;
  Moved& operator=(const Moved& other) noexcept {
    ++moves;
    value = std::int64_t{other.value};
    return *this;
  }
  ~Moved() = default;
  auto operator<=>(const Moved&) const = default;
};

TEST_CASE("a new leader moves few of the others") {
  const auto moves = [](std::size_t limit) {
    Leaders<Moved, kAnyLimit, std::greater<>, Retraction::Never> best;
    Moved::moves = 0;
    for (std::int64_t value = 0; value < 20'000; ++value) best.insert(Moved(value), limit);
    CHECK(best[limit - 1].value == 20'000 - static_cast<std::int64_t>(limit));
    return Moved::moves;
  };
  CHECK(moves(10'000) < 4 * moves(1000));
}

TEST_CASE("leaders of any number stay in order as values come and go") {
  Random random(1);
  constexpr std::size_t kLimit = 256;
  Leaders<std::int64_t, kAnyLimit> best;
  std::vector<std::int64_t> live;
  for (std::size_t step = 0; step < 6000; ++step) {
    if (live.empty() || below(random, 10) < (step / 1000 % 2 == 0 ? 7U : 3U)) {
      best.insert(live.emplace_back(below(random, 500)), kLimit);
    } else {
      std::swap(live[below(random, live.size())], live.back());
      best.erase(live.back(), kLimit);
      live.pop_back();
    }
    if (step % 37 != 0) continue;
    std::ranges::sort(live, std::greater<>());
    std::vector<std::int64_t> found(best.size());
    for (std::size_t rank = 0; rank < found.size(); ++rank) found[rank] = best[rank];
    REQUIRE(std::ranges::equal(found, std::span(live).first(std::min(kLimit, live.size()))));
  }
}

TEST_CASE("a lazy changelog takes only as much input as gives a few batches") {
  const Table input = in_order(16'000);
  Job job;
  const std::vector<Query> top{Aggregate{{}, {"top_n(watched(v), 2000)"}, Emission::PerRow}};
  BatchStream changes = run_lazily(
      std::make_shared<Operator>(catalog(), job, input.schema, top),
      {input.schema, [batch = std::optional(input.batches[0])]() mutable { return std::exchange(batch, {}); }});
  while (job.counters["watched.calls"] < 3000) CHECK(changes.next().value_or(Batch()).size < 1'000'000);
  CHECK(job.counters["watched.calls"] < 3200);
}

TEST_CASE("a lazy changelog is ready for a burst after quiet input") {
  // The times fall, and so soon change nothing. Then each one leads.
  const Table input = timed(90'000, [](std::int64_t row) { return row < 70'000 ? -row : row; });
  Job job;
  const std::vector<Query> top{Aggregate{{}, {"top_n(watched(t), 2000)"}, Emission::PerRow}};
  BatchStream changes = run_lazily(
      std::make_shared<Operator>(catalog(), job, input.schema, top),
      {input.schema, [batch = std::optional(input.batches[0])]() mutable { return std::exchange(batch, {}); }});
  while (job.counters["watched.calls"] <= 70'000) REQUIRE(changes.next());
  CHECK(job.counters["watched.calls"] < 70'300);
}

}  // namespace
}  // namespace lanefold::test
