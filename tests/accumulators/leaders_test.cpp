#include <lanefold/leaders.hpp>

#include <map>

#include "support/support.hpp"

namespace lanefold::test {
namespace {

TEST_CASE("leaders match a signed multiset through inserts, stray erases, merges and saves") {
  Random random(1);
  for (const std::uint64_t range : {4U, 40U, 100000U}) {
    Leaders<int, 3> leaders;
    std::map<int, int, std::greater<>> counts;
    std::vector<int> inserted;
    int mismatches = 0;
    for (int step = 0; step < 20000; ++step) {
      const bool shrinking = step / 2500 % 2 == 1;
      auto value = static_cast<int>(below(random, range));
      const bool erases = below(random, 10) < (shrinking ? 7U : 3U);
      if (erases && !inserted.empty() && below(random, 50) != 0) {
        std::swap(inserted[below(random, inserted.size())], inserted.back());
        value = inserted.back();
        inserted.pop_back();
      }
      if (!erases) inserted.push_back(value);
      if ((counts[value] += erases ? -1 : 1) == 0) counts.erase(value);
      Leaders<int, 3> part;
      auto& target = step % 7 == 0 ? part : leaders;
      erases ? target.erase(value) : target.insert(value);
      leaders.merge(part);
      if (step % 997 == 0) {
        Writer writer;
        writer.write(leaders);
        leaders = Reader(writer.bytes()).read<Leaders<int, 3>>();
      }
      std::vector<int> best;
      for (auto entry = counts.begin(); entry != counts.end() && best.size() < 3; ++entry) {
        for (int copy = 0; copy < entry->second && best.size() < 3; ++copy) best.push_back(entry->first);
      }
      bool same = best.size() == leaders.size();
      for (std::size_t rank = 0; same && rank < best.size(); ++rank) same = best[rank] == leaders[rank];
      mismatches += same ? 0 : 1;
    }
    CHECK(mismatches == 0);
  }
}

struct CountingGreater {
  static inline std::size_t comparisons = 0;
  bool operator()(int a, int b) const { return ++comparisons, a > b; }
};

TEST_CASE("deleting in descending order takes a logarithmic number of comparisons for each row") {
  constexpr int kCount = 1 << 16;
  Leaders<int, 2, CountingGreater> leaders;
  for (int i = 0; i < kCount; ++i) leaders.insert(i * 7919 % kCount);
  for (int i = kCount - 1; i > 0; --i) leaders.erase(i);
  CHECK(leaders.size() == 1);
  CHECK(leaders[0] == 0);
  CHECK(CountingGreater::comparisons < std::size_t{2} * 16 * kCount);
  CHECK(leaders.heap_bytes() < 1000);
}

TEST_CASE("a large group of INTs holds at most 16 bytes for each live value, as it grows, churns and shrinks") {
  Random random(2);
  Leaders<std::int32_t, 2> leaders;
  std::vector<std::int32_t> live;
  double worst = 0;
  for (const std::uint64_t erase_percent : {0U, 25U, 50U, 85U}) {
    for (int step = 0; step < 100000; ++step) {
      if (below(random, 100) < erase_percent) {
        std::swap(live[below(random, live.size())], live.back());
        leaders.erase(live.back());
        live.pop_back();
      } else {
        leaders.insert(live.emplace_back(static_cast<std::int32_t>(random())));
      }
      if (live.size() > 5000)
        worst = std::max(worst, static_cast<double>(leaders.heap_bytes()) / static_cast<double>(live.size()));
    }
  }
  CHECK(worst <= 16);
}

struct Mixed {
  std::optional<std::string> name;
  std::map<int, std::vector<double>> series;
  std::multiset<std::int64_t> bag;
  std::array<bool, 2> flags;
  int plain[2];  // NOLINT(modernize-avoid-c-arrays): authors write these
  Value anything;

  bool operator==(const Mixed&) const = default;
};

TEST_CASE("a plain struct of containers saves and loads with no code, and short bytes are refused") {
  const Mixed original{"x", {{1, {0.5, -2}}}, {3, 3}, {true, false}, {4, 5}, Value::List{1, "a", kNull}};
  Writer writer;
  writer.write(original);
  CHECK((Reader(writer.bytes()).read<Mixed>() == original));
  for (std::size_t size = 0; size < writer.bytes().size(); ++size) {
    CHECK(error_of([&] { Reader(writer.bytes().substr(0, size)).read<Mixed>(); }) == Mentions{"cut short"});
  }
  static_assert(!Savable<std::string_view> && !Savable<int*> && !Savable<std::vector<std::unique_ptr<int>>>);
}

}  // namespace
}  // namespace lanefold::test
