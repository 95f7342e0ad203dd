#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include <lanefold/archive.hpp>

namespace lanefold {

/// A multiset that puts off ordering until its best value is asked for, which under random retractions is rare.
///
/// Changes go to a short log inside the object, then to one heap of additions and one of removals. A removal with no
/// addition to cancel becomes a debt, which the next addition of that value pays.
template <class T, class Better>
class Backlog {
 public:
  [[gnu::always_inline]] void add(T value) { log(std::move(value), false); }
  [[gnu::always_inline]] void remove(T value) { log(std::move(value), true); }

  /// Records the removal of a value that is known to be absent.
  void owe(T value) {
    heaps().debts.insert(std::move(value));
    in_debt_ = true;
  }
  bool in_debt() const { return in_debt_; }
  /// Whether a debt of this value was there to be paid.
  bool pay(const T& value) {
    const auto debt = heaps_->debts.find(value);
    if (debt == heaps_->debts.end()) return false;
    heaps_->debts.erase(debt);
    in_debt_ = !heaps_->debts.empty();
    return true;
  }

  std::optional<T> take_best() {
    while (!heaps_ && logged_ > 0) {
      if (std::optional<T> best = take_from_log()) return best;
    }
    return heaps_ ? take_from_heaps() : std::nullopt;
  }

  /// Calls `visit(value, removed)` for each change that is held, in no particular order.
  template <class Visit>
  void for_each_change(Visit visit) const {
    for (std::size_t i = 0; i < logged_; ++i) visit(log_[i], is_removal(i));
    if (!heaps_) return;
    for (const T& value : heaps_->added.values) visit(value, false);
    for (const T& value : heaps_->removed.values) visit(value, true);
    for (const T& value : heaps_->debts) visit(value, true);
  }

  /// Equal multisets give equal bytes.
  void save(Writer& writer) const {
    std::array<std::vector<T>, 2> changes;
    for_each_change([&](const T& value, bool removed) { changes[removed ? 1 : 0].push_back(value); });
    cancel(changes[0], changes[1]);
    writer.write(changes);
  }
  void load(Reader& reader) {
    for (std::size_t left = reader.read_size(); left > 0; --left) add(reader.read<T>());
    for (std::size_t left = reader.read_size(); left > 0; --left) owe(reader.read<T>());
  }
  std::size_t heap_bytes() const {
    return lanefold::heap_bytes(log_) + (heaps_ ? sizeof(Heaps) + lanefold::heap_bytes(*heaps_) : 0);
  }

 private:
  /// Sized so that two leaders and this object fill one cache line, or two.
  static constexpr std::size_t kLogSize = !std::is_trivially_copyable_v<T> ? 1
                                          : sizeof(T) <= 4                 ? 9
                                          : sizeof(T) == 8                 ? 11
                                                                           : 4;

  /// The first `ordered` values form a heap. At first the values are only searched, as most are asked for their best
  /// once or twice.
  struct LazyHeap {
    std::vector<T> values;
    std::size_t ordered = 0;
    std::size_t searches = 0;

    /// Brings the best to the front.
    void settle() {
      constexpr std::size_t kMostSearches = std::is_arithmetic_v<T> ? 8 : 0;
      if (ordered == 0 && searches < kMostSearches && !values.empty()) {
        ++searches;
        T best = values[0];
        for (const T& value : values) best = std::max(best, value, kWorse);
        return std::iter_swap(values.begin(), std::ranges::find(values, best));
      }
      if (ordered < values.size() / 8) {
        std::make_heap(values.begin(), values.end(), kWorse);
        ordered = values.size();
      }
      while (ordered < values.size()) std::push_heap(values.data(), values.data() + ++ordered, kWorse);
    }
    /// Follows `settle`.
    T pop() {
      ordered == 0 ? std::swap(values.front(), values.back()) : std::pop_heap(values.begin(), values.end(), kWorse);
      T best = std::move(values.back());
      values.pop_back();
      ordered -= ordered == 0 ? 0 : 1;
      if (values.size() < values.capacity() / 3 && values.capacity() > 8 * kLogSize) values.shrink_to_fit();
      return best;
    }
    /// Grows by less than the usual doubling, to bound the bytes held for each value.
    void make_room() {
      if (values.size() + kLogSize > values.capacity())
        values.reserve(values.size() + values.size() / 2 + 4 * kLogSize);
    }
  };
  static constexpr auto kWorse = [](const T& a, const T& b) { return Better{}(b, a); };

  struct Heaps {
    LazyHeap added;
    LazyHeap removed;
    std::multiset<T, Better> debts;
  };

  Heaps& heaps() {
    if (!heaps_) heaps_ = std::make_unique<Heaps>();
    return *heaps_;
  }
  bool is_removal(std::size_t index) const { return ((removals_ >> index) & 1) != 0; }

  [[gnu::always_inline]] void log(T&& value, bool removal) {
    if (logged_ == kLogSize) [[unlikely]]
      flush();
    log_[logged_] = std::move(value);
    removals_ = static_cast<std::uint16_t>(removals_ | (unsigned{removal} << logged_++));
  }

  [[gnu::noinline]] void flush() {
    auto& [added, removed, debts] = heaps();
    const std::array<LazyHeap*, 2> targets{&added, &removed};
    added.make_room();
    if (removals_ != 0) removed.make_room();
    const unsigned removals = removals_;
    for (std::size_t i = 0, count = logged_; i < count; ++i)
      targets[removals >> i & 1]->values.push_back(std::move(log_[i]));
    logged_ = 0;
    removals_ = 0;
    // Up to this share of removals, at most 2.4 entries are held for each live value.
    if (5 * removed.values.size() > 2 * added.values.size() + 100) compact();
  }

  void compact() {
    auto& [added, removed, debts] = *heaps_;
    cancel(added.values, removed.values);
    added.ordered = added.values.size();  // Sorted is a heap.
    added.values.shrink_to_fit();
    for (T& value : removed.values) owe(std::move(value));
    removed = {};
  }

  /// Sorts both, best first, and drops the values that pair off.
  static void cancel(std::vector<T>& added, std::vector<T>& removed) {
    std::sort(added.begin(), added.end(), Better{});
    if (removed.empty()) return;
    std::sort(removed.begin(), removed.end(), Better{});
    std::vector<T> live;
    std::vector<T> owed;
    live.reserve(added.size());
    std::set_difference(added.begin(), added.end(), removed.begin(), removed.end(), std::back_inserter(live), Better{});
    std::set_difference(removed.begin(), removed.end(), added.begin(), added.end(), std::back_inserter(owed), Better{});
    added = std::move(live);
    removed = std::move(owed);
  }

  T unlog(std::size_t index) {
    T value = std::move(log_[index]);
    const unsigned last = --logged_;
    if (index != last) log_[index] = std::move(log_[last]);
    const unsigned moved = (removals_ & ~(1U << index)) | (unsigned{is_removal(last)} << index);
    removals_ = static_cast<std::uint16_t>(moved & ((1U << last) - 1));
    return value;
  }

  /// Settles the best value in the log, and returns it if it is live.
  std::optional<T> take_from_log() {
    std::size_t best = 0;
    for (std::size_t i = 1; i < logged_; ++i) best = Better{}(log_[i], log_[best]) ? i : best;
    const bool removal = is_removal(best);
    T value = unlog(best);
    for (std::size_t i = 0; (removal || removals_ != 0) && i < logged_; ++i) {
      if (log_[i] == value && is_removal(i) != removal) {
        unlog(i);
        return std::nullopt;
      }
    }
    if (!removal) return value;
    owe(std::move(value));
    return std::nullopt;
  }

  [[gnu::noinline]] std::optional<T> take_from_heaps() {
    flush();
    auto& [added, removed, debts] = *heaps_;
    added.settle();
    removed.settle();
    while (!removed.values.empty() && (added.values.empty() || !Better{}(added.values[0], removed.values[0]))) {
      T gone = removed.pop();
      if (!added.values.empty() && added.values[0] == gone) {
        added.pop();
        added.settle();
      } else {
        owe(std::move(gone));
      }
      removed.settle();
    }
    if (!added.values.empty()) return added.pop();
    if (!in_debt_) heaps_.reset();
    return std::nullopt;
  }

  std::uint8_t logged_ = 0;
  bool in_debt_ = false;
  std::uint16_t removals_ = 0;  ///< A bit for each entry of the log.
  std::array<T, kLogSize> log_{};
  std::unique_ptr<Heaps> heaps_;
};

}  // namespace lanefold
