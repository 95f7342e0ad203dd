#include <lanefold/ranked_values.hpp>

#include <algorithm>
#include <map>
#include <ranges>
#include <span>

namespace lanefold {
namespace {

/// Moves the values that pass to the front, with no branch on them. Gives how many those are.
template <class Key, class Passes>
std::size_t move_to_front(std::span<Key> values, Passes passes) {
  std::size_t count = 0;
  for (Key& place : values) {
    const Key value = place;
    place = values[count];
    values[count] = value;
    count += passes(value) ? 1 : 0;
  }
  return count;
}

/// As std::nth_element, which would mispredict every other branch.
template <class Key>
void select(std::span<Key> values, std::size_t rank) {
  for (int rounds = 2 * std::bit_width(values.size()); values.size() > 2 && rounds > 0; --rounds) {
    const auto [low, high] = std::minmax({values[values.size() / 4], values[values.size() * 3 / 4]});
    const Key pivot = std::clamp(values[values.size() / 2], low, high);
    std::size_t done = move_to_front(values, [pivot](Key value) { return value < pivot; });
    if (rank < done) {
      values = values.first(done);
      continue;
    }
    if (done == 0) done = move_to_front(values, [pivot](Key value) { return value == pivot; });
    if (rank < done) return;
    values = values.subspan(done);
    rank -= done;
  }
  std::ranges::nth_element(values, values.begin() + static_cast<std::ptrdiff_t>(rank));
}

}  // namespace

/// The values in order, in runs that are short enough to shift.
template <class Key>
class RankedValues<Key>::Sorted {
 public:
  std::size_t size = 0;
  std::map<Key, std::uint64_t> owed;

  auto values() const { return runs_ | std::views::join; }

  void insert_all(Added& added) {
    if (!owed.empty()) std::erase_if(added, [&](Key value) { return pay(value); });
    if (added.size() < size / 16 + 2) {
      for (const Key value : added) insert(value);
      return;
    }
    std::ranges::sort(added);
    std::vector<Key> all(size + added.size());
    std::ranges::merge(values(), added, all.begin());
    runs_.clear();
    for (std::size_t first = 0; first < all.size(); first += kLongestRun / 2)
      runs_.emplace_back(&all[first], all.data() + std::min(first + kLongestRun / 2, all.size()));
    size = all.size();
    current_ = before_current_ = 0;
  }

  void erase(Key value, std::uint64_t times) {
    while (times > 0 && erase(value)) --times;
    if (times > 0) owed[value] += times;
  }

  /// Ranks that are asked for move little, so it walks from the last.
  Key at(std::size_t rank) {
    while (rank < before_current_) step_back();
    while (rank >= before_current_ + runs_[current_].size()) before_current_ += runs_[current_++].size();
    return runs_[current_][rank - before_current_];
  }

  std::size_t heap_bytes() const { return sizeof(*this) + lanefold::heap_bytes(runs_) + lanefold::heap_bytes(owed); }

 private:
  static constexpr std::size_t kLongestRun = 256;

  void step_back() { before_current_ -= runs_[--current_].size(); }
  auto run_at(std::size_t index) { return runs_.begin() + static_cast<std::ptrdiff_t>(index); }
  std::size_t run_for(Key value) const {
    const auto last_of = [](const std::vector<Key>& run) { return run.back(); };
    return static_cast<std::size_t>(std::ranges::lower_bound(runs_.begin(), runs_.end() - 1, value, {}, last_of) -
                                    runs_.begin());
  }

  bool pay(Key value) {
    const auto debt = owed.find(value);
    if (debt == owed.end()) return false;
    if (--debt->second == 0) owed.erase(debt);
    return true;
  }

  void insert(Key value) {
    const std::size_t index = run_for(value);
    std::vector<Key>& run = runs_[index];
    run.insert(std::ranges::upper_bound(run, value), value);
    ++size;
    if (index < current_) ++before_current_;
    if (run.size() < kLongestRun) return;
    std::vector<Key> upper(run.begin() + kLongestRun / 2, run.end());
    run.resize(kLongestRun / 2);
    runs_.insert(run_at(index + 1), std::move(upper));
    if (index < current_) ++current_;
  }

  bool erase(Key value) {
    std::size_t index = run_for(value);
    const auto found = std::ranges::lower_bound(runs_[index], value);
    if (found == runs_[index].end() || *found != value) return false;
    runs_[index].erase(found);
    --size;
    if (index < current_) --before_current_;
    if (runs_.size() == 1) return true;
    const bool is_empty = runs_[index].empty();
    index = std::min(index, runs_.size() - 2);
    if (!is_empty && runs_[index].size() + runs_[index + 1].size() > kLongestRun / 2) return true;
    if (current_ == index + 1) step_back();
    std::ranges::copy(runs_[index + 1], std::back_inserter(runs_[index]));
    runs_.erase(run_at(index + 1));
    if (index < current_) --current_;
    return true;
  }

  std::vector<std::vector<Key>> runs_{1};  ///< Only a sole run may be empty.
  std::size_t current_ = 0;
  std::size_t before_current_ = 0;
};

template <class Key>
RankedValues<Key>::RankedValues() = default;
template <class Key>
RankedValues<Key>::RankedValues(RankedValues&&) noexcept = default;
template <class Key>
RankedValues<Key>& RankedValues<Key>::operator=(RankedValues&&) noexcept = default;
template <class Key>
RankedValues<Key>::~RankedValues() = default;

/// The smallest blocks of the heap hold three values, and short vectors would spend their time on growing.
template <class Key>
void RankedValues<Key>::make_room() {
  added_.reserve(added_.size() < 64 ? 4 * added_.size() + 3 : 2 * added_.size());
}

template <class Key>
auto RankedValues<Key>::sorted() const -> Sorted& {
  if (!sorted_) sorted_ = std::make_unique<Sorted>();
  if (!added_.empty()) sorted_->insert_all(added_);
  added_.size() > 64 ? static_cast<void>(added_ = Added()) : added_.clear();
  return *sorted_;
}

template <class Key>
void RankedValues<Key>::erase(Key value) {
  sorted().erase(value, 1);
}

template <class Key>
void RankedValues<Key>::merge(const RankedValues& other) {
  added_.insert(added_.end(), other.added_.begin(), other.added_.end());
  if (!other.sorted_) return;
  std::ranges::copy(other.sorted_->values(), std::back_inserter(added_));
  for (const auto& [value, times] : other.sorted_->owed) sorted().erase(value, times);
}

template <class Key>
std::size_t RankedValues<Key>::size() const {
  return sorted_ ? sorted().size : added_.size();
}

template <class Key>
std::pair<Key, Key> RankedValues<Key>::around(std::size_t rank) const {
  const std::size_t next = std::min(rank + 1, size() - 1);
  if (sorted_ || std::exchange(was_read_, true)) return {sorted().at(rank), sorted().at(next)};
  select(std::span(added_), rank);
  return {added_[rank], std::ranges::min(std::span(added_).subspan(next))};
}

template <class Key>
bool RankedValues<Key>::is_overdrawn() const {
  return sorted_ && !sorted().owed.empty();
}

template <class Key>
void RankedValues<Key>::save(Writer& writer) const {
  if (!sorted_) {
    std::ranges::sort(added_);
    writer.write(added_);
    return writer.write_count(0);
  }
  writer.write_count(sorted().size);
  for (const Key value : sorted_->values()) writer.write(value);
  writer.write(sorted_->owed);
}

template <class Key>
void RankedValues<Key>::load(Reader& reader) {
  reader.read(added_);
  for (const auto& [value, times] : reader.read<std::map<Key, std::uint64_t>>()) sorted().erase(value, times);
}

template <class Key>
std::size_t RankedValues<Key>::heap_bytes() const {
  return lanefold::heap_bytes(added_) + (sorted_ ? sorted_->heap_bytes() : 0);
}

template class RankedValues<std::int64_t>;
template class RankedValues<Int128>;

}  // namespace lanefold
