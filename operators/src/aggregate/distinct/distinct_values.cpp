#include "aggregate/distinct/distinct_values.hpp"

#include <algorithm>

#include <lanefold/archive.hpp>

namespace lanefold {

int DistinctValues::change(const Rules& rules, Change change) {
  auto found = entries_.find(change.value);
  if (found == entries_.end()) found = entries_.emplace(change.value, Entry()).first;
  Entry& entry = found.value();
  const std::int64_t before = entry.copies;
  std::int64_t& count = rules.follows_copies && rules.partial && change.copies < 0 ? entry.passed_on : entry.copies;
  if (__builtin_add_overflow(count, change.copies, &count)) fail("overflow in a count of copies");
  const std::int64_t after = entry.copies;
  owed_values_ += static_cast<std::size_t>(int{after < 0} - int{before < 0});
  ++arrivals_;
  if (before <= 0) entry.since = arrivals_;
  if (rules.follows_copies) follow(entry, std::max<std::int64_t>(after, 0) - std::max<std::int64_t>(before, 0));
  if (after == 0 && entry.passed_on == 0) entries_.erase(found);
  return int{after > 0} - int{before > 0};
}

void DistinctValues::follow(Entry& entry, std::int64_t gained) {
  if (gained > 0) entry.runs.push_back({arrivals_, gained});
  for (; gained < 0 && entry.runs.front().copies + gained <= 0; entry.runs.pop_front())
    gained += entry.runs.front().copies;
  if (entry.runs.empty()) return;
  entry.runs.front().copies += std::min<std::int64_t>(gained, 0);
  reordered_ = std::exchange(entry.since, entry.runs.front().arrival) != entry.runs.front().arrival || reordered_;
}

std::vector<DistinctValues::Change> DistinctValues::as_changes(const Rules& rules) const {
  constexpr std::uint64_t kLast = ~std::uint64_t{0};
  std::vector<std::tuple<std::uint64_t, std::string_view, std::int64_t>> placed;
  for (const auto& [value, entry] : entries_) {
    for (const Run& run : entry.runs) placed.emplace_back(run.arrival, value, run.copies);
    if (entry.runs.empty() && entry.copies != 0)
      placed.emplace_back(rules.ordered ? entry.since : 0, value, entry.copies);
    if (entry.passed_on != 0) placed.emplace_back(kLast, value, entry.passed_on);
  }
  std::ranges::sort(placed);
  std::vector<Change> changes;
  changes.reserve(placed.size());
  for (const auto& [place, value, copies] : placed) changes.push_back({value, copies});
  return changes;
}

std::vector<std::string_view> DistinctValues::take_new_order() {
  if (!std::exchange(reordered_, false)) return {};
  std::vector<std::pair<std::uint64_t, std::string_view>> placed;
  for (const auto& [value, entry] : entries_) {
    if (entry.copies > 0) placed.emplace_back(entry.since, value);
  }
  std::ranges::sort(placed);
  std::vector<std::string_view> values;
  values.reserve(placed.size());
  for (const auto& [place, value] : placed) values.push_back(value);
  return values;
}

std::size_t DistinctValues::bytes() const {
  std::size_t total = sizeof(*this) + entries_.bucket_count() * (sizeof(std::pair<std::string, Entry>) + 8);
  for (const auto& [value, entry] : entries_) total += heap_bytes(value) + heap_bytes(entry.runs);
  return total;
}

}  // namespace lanefold
