#pragma once

#include <lanefold/function.hpp>
#include <lanefold/leaders.hpp>

namespace lanefold::builtins {

/// (x, key). Equal keys rank by x, so that the order of rows does not matter.
template <class T, class Better, Retraction Mode = Retraction::Allowed>
struct ArgumentOfExtreme {
  using InsertOnly = ArgumentOfExtreme<T, Better, Retraction::Never>;
  using Entry = std::pair<typename Ordered<T>::Key, Value>;
  using State = Leaders<Entry, 1, Better, Mode>;

  [[gnu::always_inline]] static void accumulate(State& best, const Datum& x, T key) {
    // Most rows lose on their key alone, and then x need not be copied.
    if (Mode == Retraction::Never && best.size() == 1 && Better{}(best[0].first, Ordered<T>::key(key))) [[likely]]
      return;
    insert(best, x, key);
  }
  [[gnu::noinline]] static void retract(State& best, const Datum& x, T key)
    requires(Mode == Retraction::Allowed)
  {
    best.erase(Entry(Ordered<T>::key(key), x));
  }
  static void merge(State& best, const State& other) { best.merge(other); }
  static void merge_sealed(State& best, const State& other)
    requires(Mode == Retraction::Allowed)
  {
    best.merge_sealed(other);
  }
  static auto get_value(const State& best) {
    return Written{
        [&best](ColumnBuilder& column) { best.size() == 0 ? column.append_null() : column.append(best[0].second); }};
  }

 private:
  [[gnu::noinline]] static void insert(State& best, Datum x, T key) { best.insert(Entry(Ordered<T>::key(key), x)); }
};

template <class T>
using ArgMin = ArgumentOfExtreme<T, std::less<>>;
template <class T>
using ArgMax = ArgumentOfExtreme<T, std::greater<>>;

}  // namespace lanefold::builtins
