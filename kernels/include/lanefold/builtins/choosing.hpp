/// The functions that compare several values, in the order of `=` and `<`.
#pragma once

#include <algorithm>

#include <lanefold/builtins/comparison.hpp>
#include <lanefold/row_loops.hpp>

namespace lanefold::builtins {

/// Orders as `<` does, and is equal where `=` says so.
template <class T>
auto comparable(T value) {
  if constexpr (std::floating_point<T>) {
    return ordered_bits(value + T{0});
  } else if constexpr (std::is_same_v<T, bool>) {
    return std::int8_t{value};
  } else {
    return value;
  }
}

/// Of equal values, the first.
template <bool Highest>
struct ExtremeOfFew {
  template <Lanes V>
  static V eval(V best, std::same_as<V> auto... others) {
    ((best = if_else(Highest ? LessThan::eval(best, others) : LessThan::eval(others, best), others, best)), ...);
    return best;
  }
};

template <class T, bool Highest>
struct ExtremeOfMany {
  static T eval(T best, const Variadic<T>& others) {
    for (const T other : others)
      best = (Highest ? comparable(best) < comparable(other) : comparable(other) < comparable(best)) ? other : best;
    return best;
  }
};

using LeastOfFew = ExtremeOfFew<false>;
using GreatestOfFew = ExtremeOfFew<true>;
template <class T>
using Least = ExtremeOfMany<T, false>;
template <class T>
using Greatest = ExtremeOfMany<T, true>;

/// (value, items...). Gives NULL if no item is equal, but one is NULL.
template <class T>
class In {
 public:
  void open(const Context& context) {
    ColumnBuilder items(context.arguments[0].type);
    for (const Argument& item : std::span(context.arguments).subspan(1)) {
      if (!item.literal) return;
      items.append(*item.literal);
    }
    literals_ = items.finish();
    for (std::size_t i = 0; i < literals_.size; ++i) {
      const Datum item = literals_.at(i);
      item.is_null() ? static_cast<void>(has_null_ = true) : sorted_.push_back(comparable(item.as<T>()));
    }
    std::ranges::sort(sorted_);
  }

  std::optional<bool> eval(T value, const Variadic<std::optional<T>>& items) const {
    const Key key = comparable(value);
    bool found = false;
    bool has_null = has_null_;
    if (sorted_.empty()) {
      for (const std::optional<T> item : items) item ? found |= comparable(*item) == key : has_null = true;
    } else {
      // With no branch on the values.
      const Key* last_not_above = sorted_.data();
      for (std::size_t left = sorted_.size(); left > 1; left -= left / 2)
        last_not_above += last_not_above[left / 2] <= key ? left / 2 : 0;
      found = *last_not_above == key;
    }
    return has_null && !found ? std::nullopt : std::optional(found);
  }

  /// For a few numbers, a pass for each is quicker than a search.
  bool eval_block(const BlockCall& call) const {
    if constexpr (MachineNumber<T>) {
      if (has_null_ || sorted_.empty() || sorted_.size() * sizeof(Key) > 128) return false;
      const std::size_t rows = call.rows;
      std::array<Key, kBlockRows> keys;
      for (std::size_t row = 0; !Integer<T> && row < rows; ++row) keys[row] = comparable(call.get<T>(0, row));
      row_loops().mark_listed(Integer<T> ? call.arguments[0].values : keys.data(), sizeof(Key), rows, sorted_.data(),
                              sorted_.size(), static_cast<std::uint8_t*>(call.out->extend(rows)));
      call.out->apply_validity(call.wanted, rows);
      return true;
    }
    return false;
  }

 private:
  using Key = decltype(comparable(T{}));

  Column literals_;  ///< Holds the bytes of strings.
  std::vector<Key> sorted_;
  bool has_null_ = false;
};

}  // namespace lanefold::builtins
