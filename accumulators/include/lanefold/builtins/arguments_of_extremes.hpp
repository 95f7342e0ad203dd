#pragma once

#include <lanefold/block_states.hpp>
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
    if (!loses(best, key)) insert(best, x, key);
  }
  static void accumulate_block(const BlockStates<State>& block) {
    const Block xs = block.arguments[0];
    const Block keys = block.arguments[1];
    block.for_each([&xs, keys](State& best, std::size_t row) {
      if (!loses(best, keys.get<T>(row))) [[unlikely]]
        insert(best, xs.at(row), keys.get<T>(row));
    });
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
  /// Most rows lose on their key alone, and then x need not be copied.
  static bool loses(const State& best, T key) {
    return Mode == Retraction::Never && best.size() == 1 && Better{}(best[0].first, Ordered<T>::key(key));
  }
  [[gnu::noinline]] static void insert(State& best, Datum x, T key) { best.insert(Entry(Ordered<T>::key(key), x)); }
};

template <class T>
using ArgMin = ArgumentOfExtreme<T, std::less<>>;
template <class T>
using ArgMax = ArgumentOfExtreme<T, std::greater<>>;

}  // namespace lanefold::builtins
