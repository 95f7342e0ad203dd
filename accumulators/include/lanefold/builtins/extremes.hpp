/// The aggregates and table aggregates that keep the best few values.
#pragma once

#include <lanefold/function.hpp>
#include <lanefold/leaders.hpp>

namespace lanefold::builtins {

template <class T, std::size_t Limit, class Better, Retraction Mode>
struct KeepsBest {
  using State = Leaders<typename Ordered<T>::Key, Limit, Better, Mode>;

  [[gnu::always_inline]] static void accumulate(State& best, T value) { best.insert(Ordered<T>::key(value)); }
  static void retract(State& best, T value)
    requires(Mode == Retraction::Allowed)
  {
    best.erase(Ordered<T>::key(value));
  }
  static void merge(State& best, const State& other) { best.merge(other); }
  static void merge_sealed(State& best, const State& other)
    requires(Mode == Retraction::Allowed)
  {
    best.merge_sealed(other);
  }
};

template <class T, class Better, Retraction Mode = Retraction::Allowed>
struct Extreme : KeepsBest<T, 1, Better, Mode> {
  using InsertOnly = Extreme<T, Better, Retraction::Never>;

  [[gnu::always_inline]] static void accumulate_early(typename Extreme::State& best, T value)
    requires(Mode == Retraction::Never)
  {
    if constexpr (FixedWidth<T>) {
      best.insert_without_branch(Ordered<T>::key(value));
    } else {
      Extreme::accumulate(best, value);
    }
  }
  static std::optional<T> get_value(const typename Extreme::State& best) {
    if (best.size() == 0) return std::nullopt;
    return Ordered<T>::value(best[0]);
  }
};

template <class T>
using Min = Extreme<T, std::less<>>;
template <class T>
using Max = Extreme<T, std::greater<>>;

/// The two highest values, as (value, rank).
template <class T, Retraction Mode = Retraction::Allowed>
struct Top2 : KeepsBest<T, 2, std::greater<>, Mode> {
  using InsertOnly = Top2<T, Retraction::Never>;

  static void emit_value(const typename Top2::State& best, auto& out) {
    for (std::size_t i = 0; i < best.size(); ++i)
      out.collect(Ordered<T>::value(best[i]), static_cast<std::int32_t>(i + 1));
  }
};

/// Brings `shown` in line with `best` from index `first` on. `change(entry, rank, retracted)` hears of each step.
template <class Best, class Shown, class Change>
void show_changes(const Best& best, Shown& shown, std::size_t first, Change change) {
  for (std::size_t i = first; i < std::max(best.size(), shown.size()); ++i) {
    if (i < best.size() && i < shown.size() && best[i] == shown[i]) continue;
    if (i < shown.size()) change(shown[i], static_cast<std::int32_t>(i + 1), true);
    if (i >= best.size()) continue;
    if (i == shown.size()) shown.emplace_back();
    shown[i] = best[i];
    change(best[i], static_cast<std::int32_t>(i + 1), false);
  }
  while (shown.size() > best.size()) shown.pop_back();
}

/// Top2, giving only the ranks that changed.
template <class T, Retraction Mode = Retraction::Allowed>
struct Top2Incremental : KeepsBest<T, 2, std::greater<>, Mode> {
  using InsertOnly = Top2Incremental<T, Retraction::Never>;
  using Emitted = InlineVector<typename Ordered<T>::Key, 2>;

  static void emit_update_with_retract(const typename Top2Incremental::State& best, Emitted& shown, auto& out) {
    show_changes(best, shown, 0, [&](const auto& key, std::int32_t rank, bool retracted) {
      retracted ? out.retract(Ordered<T>::value(key), rank) : out.collect(Ordered<T>::value(key), rank);
    });
  }
};

/// A row that enters the lead shifts the ranks below it, so its changes grow with N.
inline constexpr std::int64_t kMaxTopN = 10000;

/// What `top_n` does whatever its entries are.
template <class Entry, Retraction Mode>
struct TopEntries {
  struct State {
    Leaders<Entry, kAnyLimit, std::greater<>, Mode> best;
    std::size_t first_changed = 0;  ///< Since the last emission.

    bool is_overdrawn() const
      requires(Mode == Retraction::Allowed)
    {
      return best.is_overdrawn();
    }
    void save(Writer& writer) const { writer.write(best); }
    void load(Reader& reader) { reader.read(best); }
  };
  using Emitted = std::vector<Entry>;

  std::size_t limit = 0;

  void open(const Context& context) {
    const std::optional<Value>& n = context.arguments[1].literal;
    if (!n || n->is_null() || n->get<std::int64_t>() < 1 || n->get<std::int64_t>() > kMaxTopN) {
      throw Error("N must be a literal from 1 to " + std::to_string(kMaxTopN));
    }
    limit = static_cast<std::size_t>(n->get<std::int64_t>());
  }
  void merge(State& state, const State& other) const {
    state.best.merge(other.best, limit);
    state.first_changed = 0;
  }
  void merge_sealed(State& state, const State& other) const
    requires(Mode == Retraction::Allowed)
  {
    state.best.merge_sealed(other.best, limit);
    state.first_changed = 0;
  }

 protected:
  void insert(State& state, const auto& entry) const { note(state, state.best.insert(entry, limit)); }
  void erase(State& state, const auto& entry) const { note(state, state.best.erase(entry, limit)); }
  void show(State& state, Emitted& shown, auto change) const {
    show_changes(state.best, shown, std::min(std::exchange(state.first_changed, limit), shown.size()), change);
  }

 private:
  static void note(State& state, std::size_t changed) { state.first_changed = std::min(state.first_changed, changed); }
};

/// The N highest values, as (value, rank), giving only the ranks that changed.
template <class T, Retraction Mode = Retraction::Allowed>
struct TopN : TopEntries<typename Ordered<T>::Key, Mode> {
  using InsertOnly = TopN<T, Retraction::Never>;
  using typename TopN::TopEntries::Emitted;
  using typename TopN::TopEntries::State;

  void accumulate(State& state, T value, std::int32_t /*n*/) const { this->insert(state, Ordered<T>::key(value)); }
  void retract(State& state, T value, std::int32_t /*n*/) const
    requires(Mode == Retraction::Allowed)
  {
    this->erase(state, Ordered<T>::key(value));
  }
  void emit_update_with_retract(State& state, Emitted& shown, auto& out) const {
    this->show(state, shown, [&](const auto& key, std::int32_t rank, bool retracted) {
      retracted ? out.retract(Ordered<T>::value(key), rank) : out.collect(Ordered<T>::value(key), rank);
    });
  }
};

/// TopN as (value, rank, payload). Equal values rank by payload, so that the order of rows does not matter.
template <class T, Retraction Mode = Retraction::Allowed>
struct TopNWithPayload : TopEntries<std::pair<typename Ordered<T>::Key, Value>, Mode> {
  using InsertOnly = TopNWithPayload<T, Retraction::Never>;
  using Entry = std::pair<typename Ordered<T>::Key, Value>;
  using typename TopNWithPayload::TopEntries::Emitted;
  using typename TopNWithPayload::TopEntries::State;

  static Type result_type(std::span<const Argument> x) {
    return Type::row({{"value", x[0].type}, {"rank", TypeId::Int}, {"payload", x[2].type}});
  }
  void accumulate(State& state, T value, std::int32_t /*n*/, const Datum& payload) const {
    if constexpr (Mode == Retraction::Never) {
      // Most rows lose on their value alone, and then their payload need not be copied.
      if (state.best.size() == this->limit && Ordered<T>::key(value) < state.best[this->limit - 1].first) return;
    }
    this->insert(state, Entry(Ordered<T>::key(value), payload));
  }
  void retract(State& state, T value, std::int32_t /*n*/, const Datum& payload) const
    requires(Mode == Retraction::Allowed)
  {
    this->erase(state, Entry(Ordered<T>::key(value), payload));
  }
  void emit_update_with_retract(State& state, Emitted& shown, auto& out) const {
    this->show(state, shown, [&](const Entry& entry, std::int32_t rank, bool retracted) {
      const T value = Ordered<T>::value(entry.first);
      retracted ? out.retract(value, rank, entry.second) : out.collect(value, rank, entry.second);
    });
  }
};

}  // namespace lanefold::builtins
