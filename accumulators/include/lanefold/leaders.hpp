#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <lanefold/backlog.hpp>
#include <lanefold/tiered_vector.hpp>

namespace lanefold {

/// Gives an argument type an owned form with a total order, in which NaN is above all.
template <class T>
struct Ordered {
  using Key = std::conditional_t<(sizeof(T) < 4), std::int32_t, T>;
  static Key key(T value) { return value; }
  static T value(Key key) { return static_cast<T>(key); }
};

template <std::floating_point T>
struct Ordered<T> {
  using Key = BitsOf<T>;
  static Key key(T value) { return ordered_bits(value); }
  static T value(Key key) { return std::bit_cast<T>(flip_negative(key)); }
};

template <>
struct Ordered<std::string_view> {
  using Key = std::string;
  static std::string_view key(std::string_view value) { return value; }
  static std::string_view value(const Key& key) { return key; }
};

/// A short vector with no allocation.
template <class T, std::size_t Capacity>
class InlineVector {
 public:
  std::size_t size() const { return size_; }
  T& operator[](std::size_t index) { return items_[index]; }
  const T& operator[](std::size_t index) const { return items_[index]; }
  void emplace_back() { ++size_; }
  void assign(T first, std::size_t size) {
    items_[0] = first;
    size_ = static_cast<decltype(size_)>(size);
  }
  void pop_back() { --size_; }

  void save(Writer& writer) const {
    writer.write_count(size_);
    for (std::size_t i = 0; i < size_; ++i) writer.write(items_[i]);
  }
  void load(Reader& reader) {
    const std::size_t count = reader.read_size();
    Reader::require(count <= Capacity);
    for (size_ = 0; size_ < count; ++size_) reader.read(items_[size_]);
  }
  std::size_t heap_bytes() const { return lanefold::heap_bytes(items_); }

 private:
  std::array<T, Capacity> items_{};
  /// As wide as an item up to 8 bytes, which costs no room. A byte might be part of any object, so storing one would
  /// make the compiler load everything anew.
  std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t> size_ = 0;
};

enum class Retraction : bool { Never, Allowed };

/// For a Leaders whose limit is known only at run time, and is passed to each call.
inline constexpr std::size_t kAnyLimit = 0;

/// An ordered multiset that keeps its best values at hand. Each change takes O(log n), amortized.
///
/// Counts are signed: erasing an absent value cancels a later insertion, so partial states merge in any order.
/// With Retraction::Never, values that fall out of the lead are dropped.
template <class T, std::size_t Limit, class Better = std::greater<>, Retraction Mode = Retraction::Allowed>
class Leaders {
  static constexpr bool kRetracts = Mode == Retraction::Allowed;
  static constexpr bool kIsOneNumber = !kRetracts && Limit == 1 && Integer<T> &&
                                       (std::is_same_v<Better, std::less<>> || std::is_same_v<Better, std::greater<>>);

 public:
  /// What `insert` and `erase` return if the leaders stay as they were. Otherwise: the first rank that may differ.
  static constexpr std::size_t kUnchanged = std::numeric_limits<std::size_t>::max();

  /// The best values, best first.
  std::size_t size() const { return best_.size(); }
  const T& operator[](std::size_t rank) const { return best_[rank]; }

  /// Whether a value is known to have been erased more often than it was inserted.
  bool is_overdrawn() const
    requires kRetracts
  {
    return rest_.in_debt();
  }

  /// `Probe` may be a borrowed form of `T`, which is then copied only if it is kept.
  template <class Probe>
  [[gnu::always_inline]] std::size_t insert(const Probe& value, std::size_t limit = Limit) {
    if constexpr (kRetracts) {
      if (rest_.in_debt() && rest_.pay(T(value))) [[unlikely]]
        return kUnchanged;
    }
    if (size() < limit) [[unlikely]] {
      best_.emplace_back();
    } else if (Better{}(value, best_[limit - 1])) [[unlikely]] {
      if constexpr (kRetracts) rest_.add(std::move(best_[limit - 1]));
    } else {
      if constexpr (kRetracts) rest_.add(T(value));
      return kUnchanged;
    }
    std::size_t rank = Limit == 1 ? 0 : size() - 1;
    if constexpr (Limit == kAnyLimit) {
      best_.open_gap(rank = count_not_below(value, rank));
    } else {
      for (; rank > 0 && Better{}(value, best_[rank - 1]); --rank) best_[rank] = std::move(best_[rank - 1]);
    }
    best_[rank] = T(value);
    return rank;
  }

  /// Slower than `insert` where values seldom lead. `copies` is 0 only for the worst value.
  [[gnu::always_inline]] void insert_without_branch(T value, std::size_t copies = 1)
    requires kIsOneNumber
  {
    best_.assign(Better{}(value, best_[0]) ? value : best_[0], size() | copies);
  }

  template <class Probe>
  [[gnu::always_inline]] std::size_t erase(const Probe& value, std::size_t limit = Limit)
    requires kRetracts
  {
    if (size() < limit || !Better{}(best_[limit - 1], value)) return erase_leader(T(value));
    rest_.remove(T(value));
    return kUnchanged;
  }

  void merge(const Leaders& other, std::size_t limit = Limit) {
    if constexpr (kIsOneNumber) return insert_without_branch(other[0], other.size());
    const auto change = [&](const T& value, [[maybe_unused]] bool removed) {
      if constexpr (kRetracts) {
        if (removed) return static_cast<void>(erase(value, limit));
      }
      insert(value, limit);
    };
    // The constant bound lets the compiler keep a short state in registers.
    for (std::size_t rank = 0; (Limit == kAnyLimit || rank < Limit) && rank < other.size(); ++rank)
      change(other[rank], false);
    if constexpr (kRetracts) other.rest_.for_each_change(change);
  }

  /// For when nothing more will be erased, so that only the other's leaders can come to lead.
  void merge_sealed(const Leaders& other, std::size_t limit = Limit)
    requires kRetracts
  {
    if (is_overdrawn() || other.is_overdrawn()) return merge(other, limit);
    for (std::size_t rank = 0; rank < other.size(); ++rank) insert(other[rank], limit);
  }

  void save(Writer& writer) const {
    writer.write(best_);
    writer.write(rest_);
  }
  void load(Reader& reader) {
    reader.read(best_);
    reader.read(rest_);
  }
  std::size_t heap_bytes() const { return lanefold::heap_bytes(best_) + lanefold::heap_bytes(rest_); }

 private:
  struct Nothing {};

  /// Among the first `end` leaders.
  template <class Probe>
  std::size_t count_not_below(const Probe& value, std::size_t end) const {
    std::size_t count = 0;
    for (std::size_t step = std::bit_floor(end); step > 0; step /= 2)
      count += count + step <= end && !Better{}(value, best_[count + step - 1]) ? step : 0;
    return count;
  }

  std::size_t erase_leader(T value) {
    const std::size_t end = count_not_below(value, size());
    if (end == 0 || !(best_[end - 1] == value)) {
      rest_.owe(std::move(value));
      return kUnchanged;
    }
    if constexpr (Limit == kAnyLimit) {
      best_.close_gap(end - 1);
    } else {
      for (std::size_t rank = end; rank < size(); ++rank) best_[rank - 1] = std::move(best_[rank]);
    }
    if (std::optional<T> next = rest_.take_best()) {
      best_[size() - 1] = std::move(*next);
    } else {
      best_.pop_back();
    }
    return end - 1;
  }

  using Best = std::conditional_t<Limit == kAnyLimit, TieredVector<T>, InlineVector<T, Limit>>;

  /// Where there is no leader lies the worst number, so that it can be compared all the same.
  static Best no_leaders() {
    Best none;
    if constexpr (kIsOneNumber) {
      constexpr auto kHighest = static_cast<T>(~UInt128{0} >> (129 - 8 * sizeof(T)));
      constexpr T kLowest = -kHighest - 1;
      none.assign(Better{}(kHighest, kLowest) ? kLowest : kHighest, 0);
    }
    return none;
  }

  Best best_ = no_leaders();
  [[no_unique_address]] std::conditional_t<kRetracts, Backlog<T, Better>, Nothing> rest_;
};

}  // namespace lanefold
