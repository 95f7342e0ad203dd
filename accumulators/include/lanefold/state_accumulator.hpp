/// The loops that drive an aggregate or a table aggregate that writes its own methods.
#pragma once

#include <utility>

#include <lanefold/accumulator.hpp>
#include <lanefold/binding.hpp>

namespace lanefold {

/// The `out` of `emit_update_with_retract`.
template <class R>
class RetractableCollector : public Collector<R> {
 public:
  /// With `inverted`, collected rows are retracted and retracted ones are collected.
  RetractableCollector(Rows& rows, bool inverted) : Collector<R>(rows) { rows.tag = inverted ? 1 : 0; }

  template <class... Values>
  void retract(const Values&... values) {
    this->rows().tag ^= 1;
    this->collect(values...);
    this->rows().tag ^= 1;
  }
};

template <class B>
using StateOf = typename B::Function::State;

LANEFOLD_DEFINE_PROBE(kHasAccumulate, accumulate);
LANEFOLD_DEFINE_PROBE(kHasRetract, retract);

template <class B>
concept HasAccumulate = kHasAccumulate<typename B::Function, typename B::Parameters, StateOf<B>>;
template <class B>
concept HasRetract = kHasRetract<typename B::Function, typename B::Parameters, StateOf<B>>;
template <class B>
concept HasMerge = requires(typename B::Function& f, StateOf<B>& state) { f.merge(state, std::as_const(state)); };
template <class B>
concept HasGetValue = requires(typename B::Function& f, const StateOf<B>& state) {
  { f.get_value(state) } -> ResultOf<typename B::Result>;
};
template <class B>
concept HasEmitValue = requires(typename B::Function& f, const StateOf<B>& state, Collector<typename B::Result>& out) {
  f.emit_value(state, out);
};
template <class B>
concept HasEmitUpdateWithRetract =
    requires(typename B::Function& f, StateOf<B>& state, typename B::Function::Emitted& emitted,
             RetractableCollector<typename B::Result>& out) { f.emit_update_with_retract(state, emitted, out); };
template <class B>
concept HasInsertOnly = requires { typename B::Function::InsertOnly; };

template <class B>
struct InsertOnlyOf {
  using Type = typename B::Function;
};
template <HasInsertOnly B>
struct InsertOnlyOf<B> {
  using Type = typename B::Function::InsertOnly;
};

/// What only a deduced reference can take.
struct Uncopyable {
  Uncopyable(const Uncopyable&) = delete;
};

/// Defines `Name<F, Changed, Rest...>`: whether `method` takes its first argument as a copy or as a constant, and so
/// loses its changes. Such a parameter takes a temporary. So does `auto&&`, but that takes anything.
#define LANEFOLD_DEFINE_LOSS_PROBE(Name, method)                                                      \
  template <class F, class Changed, class Rest>                                                       \
  inline constexpr bool Name = false;                                                                 \
  template <class F, class Changed, class... Rest>                                                    \
    requires requires(F& f, Changed changed, Rest... rest) { f.method(std::move(changed), rest...); } \
  inline constexpr bool Name<F, Changed, std::tuple<Rest...>> =                                       \
      !requires(F& f, Uncopyable& anything, Rest... rest) { f.method(anything, rest...); }

LANEFOLD_DEFINE_LOSS_PROBE(kAccumulatesInCopy, accumulate);
LANEFOLD_DEFINE_LOSS_PROBE(kRetractsInCopy, retract);
LANEFOLD_DEFINE_LOSS_PROBE(kMergesInCopy, merge);

template <class B>
concept EmitsInCopy =
    requires(typename B::Function& f, StateOf<B>& state, typename B::Function::Emitted emitted,
             RetractableCollector<typename B::Result>& out) {
      f.emit_update_with_retract(state, std::move(emitted), out);
    } &&
    !requires(typename B::Function& f, StateOf<B>& state, Uncopyable& anything,
              RetractableCollector<typename B::Result>& out) { f.emit_update_with_retract(state, anything, out); };

template <class B>
concept ChangesCopy = kAccumulatesInCopy<typename B::Function, StateOf<B>, typename B::Parameters> ||
                      kRetractsInCopy<typename B::Function, StateOf<B>, typename B::Parameters> ||
                      kMergesInCopy<typename B::Function, StateOf<B>, std::tuple<const StateOf<B>&>> || EmitsInCopy<B>;

template <class B>
concept KeepsItsChanges =
    !ChangesCopy<B> && !ChangesCopy<typename B::template WithFunction<typename InsertOnlyOf<B>::Type>>;

template <class B>
struct EmittedBy {
  struct Type {};
};
template <HasEmitUpdateWithRetract B>
struct EmittedBy<B> {
  using Type = typename B::Function::Emitted;
};

template <class B>
class StateAccumulator final : public Accumulator {
  using State = StateOf<B>;
  using Emitted = typename EmittedBy<B>::Type;
  using R = typename B::Result;
  static constexpr bool kIncremental = HasEmitUpdateWithRetract<B>;

 public:
  static constexpr bool kSaves = Savable<State> && Savable<Emitted>;

  StateAccumulator(const Overload& overload, const Context& context)
      : Accumulator(overload, context), instance_(context), final_only_(context.final_only) {}
  void close() override { instance_.close(); }

  void grow(std::size_t groups) override {
    grow_to(states_, groups);
    if constexpr (kIncremental) grow_to(emitted_, groups);
  }
  void keep(std::span<const GroupId> groups) override {
    keep_only(states_, groups);
    if constexpr (kIncremental) keep_only(emitted_, groups);
  }
  std::size_t bytes() const override { return heap_bytes(states_) + heap_bytes(emitted_); }

  void update_row(GroupId group, std::span<const Datum> arguments, int sign) override {
    if (is_complete(arguments)) change(states_[group], DatumRow{arguments}, sign);
  }

  void emit(std::span<const GroupId> groups, Results& out) override {
    for_each_position(groups.size(), [&](std::size_t i) {
      if (i + kPrefetchDistance < groups.size()) prefetch(groups[i + kPrefetchDistance]);
      emit_one(groups[i], out);
    });
  }
  void reset(GroupId group) override { renew(states_[group]); }
  void retire(GroupId group, [[maybe_unused]] Results& out) override {
    reset(group);
    if constexpr (kIncremental) {
      // First the changes that lead to what an empty state shows, then the removal of whatever that is.
      for (const bool inverted : {false, true}) {
        emit_changes(group, out, inverted);
        renew(states_[group]);
        renew(emitted_[group]);
      }
      out.end_emission();
    }
  }

  void merge(GroupId into, GroupId from) override { merge_state(into, states_[from]); }
  void swap(GroupId a, GroupId b) override {
    std::swap(states_[a], states_[b]);
    if constexpr (kIncremental) std::swap(emitted_[a], emitted_[b]);
  }
  void save([[maybe_unused]] GroupId group, [[maybe_unused]] Writer& writer) override {
    if constexpr (kSaves) {
      writer.write(states_[group]);
      if constexpr (kIncremental) writer.write(emitted_[group]);
    } else {
      fail("its State has no save and load");
    }
  }
  void restore(GroupId group, Reader& reader) override {
    read(reader, states_[group], kIncremental ? &emitted_[group] : nullptr);
  }
  void merge_saved(GroupId group, Reader& reader) override {
    State other{};
    Emitted unused{};
    read(reader, other, &unused);
    merge_state(group, other);
  }

  std::unique_ptr<Slider> make_slider([[maybe_unused]] std::size_t frame_rows) override {
    if constexpr (std::is_trivially_copyable_v<State> && HasMerge<B> && HasGetValue<B>) {
      return std::make_unique<LapSlider>(*this, frame_rows);
    } else {
      return nullptr;
    }
  }

 private:
  /// Rows go round a ring as long as the frame. After each lap every place is merged with all later ones, so a frame is
  /// the next place merged with the rows of this lap.
  class LapSlider final : public Slider {
   public:
    LapSlider(StateAccumulator& owner, std::size_t frame) : owner_(owner), ring_(frame + 1) {}

    bool accepts(const GroupRows& rows) override {
      rows_ = owner_.without_nulls(rows);
      return true;
    }
    [[gnu::flatten]] void slide(ColumnBuilder* out) override {
      auto& function = owner_.instance_.function;
      const LocalBlocks<typename B::Parameters> blocks(rows_.arguments);
      const NextBlock next(rows_.arguments);
      const std::int8_t* const signs = rows_.signs;
      State* const last = &ring_.back();  // Always empty.
      State* place = ring_.data() + next_;
      State lap = lap_;
      const auto step = [&](std::size_t row) {
        if (row % NextBlock::kStep == 0) next.fetch(row);
        State own{};
        if (signs == nullptr || signs[row] != 0) {
          owner_.change(own, blocks.row(row), 1);
          owner_.change(lap, blocks.row(row), 1);
        }
        *place++ = own;
        State whole = *place;
        function.merge(whole, lap);
        if (place == last) [[unlikely]] {
          place = end_lap();
          lap = {};
        }
        return whole;
      };
      if (out == nullptr) {
        for_each_position(rows_.size, step);
      } else {
        State whole;  // A result may point into it.
        write_results<R>(*out, rows_.size, nullptr,
                         [&](std::size_t row) { return function.get_value(std::as_const(whole = step(row))); });
      }
      next_ = static_cast<std::size_t>(place - ring_.data());
      lap_ = lap;
    }

   private:
    [[gnu::noinline, gnu::flatten]] State* end_lap() {
      State later{};
      for (State *const first = ring_.data(), *place = &ring_.back(); place-- != first;) {
        State merged = *place;
        owner_.instance_.function.merge(merged, later);
        *place = later = merged;
      }
      return ring_.data();
    }

    StateAccumulator& owner_;
    PageVector<State> ring_;
    std::size_t next_ = 0;
    State lap_{};
    GroupRows rows_;
  };

  [[gnu::flatten]] void apply(const GroupRows& rows) override {
    if constexpr (std::is_trivially_copyable_v<State>) {
      if (capacity_bytes(states_) < kPrefetchFromBytes || rows.groups == nullptr) return apply_in_cache(rows);
    }
    const LocalBlocks<typename B::Parameters> blocks(rows.arguments);
    const GroupId* const groups = rows.groups;
    State* const states = states_.data();
    const std::size_t prefetched = groups != nullptr && capacity_bytes(states_) >= kPrefetchFromBytes ? rows.size : 0;
    for_each_position(rows.size, [&, rows](std::size_t row) {
      if (row + kPrefetchDistance < prefetched) prefetch(groups[row + kPrefetchDistance]);
      change(states[rows.group(row)], blocks.row(row), rows.sign(row));
    });
  }

  void apply_in_cache(const GroupRows rows) {
    const LocalBlocks<typename B::Parameters> blocks(rows.arguments);
    State* const states = states_.data();
    if (rows.groups == nullptr) {
      State state = states[0];  // A local copy can stay in registers.
      for_each_position(rows.size, [&](std::size_t row) { change(state, blocks.row(row), rows.sign(row)); });
      states[0] = state;
    } else if (rows.signs != nullptr) {
      for_each_position(rows.size,
                        [&](std::size_t row) { change(states[rows.groups[row]], blocks.row(row), rows.signs[row]); });
    } else {
      const NextBlock next(rows.arguments);
      for_each_position(rows.size, [&](std::size_t row) {
        if (row % NextBlock::kStep == 0) next.fetch(row);
        change(states[rows.groups[row]], blocks.row(row), 1);
      });
    }
  }

  void apply_in_steps(const GroupRows& rows, const Step* steps, Results& out) override {
    for_each_position(rows.size, [&](std::size_t row) {
      if (steps[row] == Step::Retire) return retire(rows.group(row), out);
      change(states_[rows.group(row)], BlockRow{rows.arguments, row}, rows.sign(row));
      if (steps[row] == Step::Emit) emit_one(rows.group(row), out);
    });
  }

  template <class Source>
  [[gnu::always_inline]] void change(State& state, const Source& source, int sign) {
    if (sign > 0) {
      B::apply(
          source, [&](const auto&... values)
                      __attribute__((always_inline)) { instance_.function.accumulate(state, values...); });
    } else if (sign < 0) {
      if constexpr (HasRetract<B>) {
        B::apply(source, [&](const auto&... values) { instance_.function.retract(state, values...); });
      } else {
        fail("it has no retract method, or was bound for insert-only input");
      }
    }
  }

  void emit_one(GroupId group, Results& out) {
    // Until the final result, the row that a retraction takes back may yet come.
    if constexpr (requires(const State& state) { state.is_overdrawn(); }) {
      if (final_only_ && states_[group].is_overdrawn()) fail_as_overdrawn();
    }
    if constexpr (HasEmitValue<B>) {
      if (!kIncremental || final_only_) {
        Collector<R> collector(out);
        out.tag = 0;
        instance_.function.emit_value(std::as_const(states_[group]), collector);
        return out.end_emission();
      }
    }
    if constexpr (kIncremental) {
      emit_changes(group, out, false);
      out.end_emission();
    } else if constexpr (!HasEmitValue<B>) {
      write_result<R>(out.columns[0], instance_.function.get_value(std::as_const(states_[group])));
    }
  }

  void emit_changes(GroupId group, Results& out, bool inverted) {
    RetractableCollector<R> collector(out, inverted);
    instance_.function.emit_update_with_retract(states_[group], emitted_[group], collector);
  }

  void merge_state([[maybe_unused]] GroupId into, [[maybe_unused]] const State& other) {
    if constexpr (HasMerge<B>) {
      instance_.function.merge(states_[into], other);
    } else {
      fail("it has no merge method");
    }
  }

  static void read([[maybe_unused]] Reader& reader, [[maybe_unused]] State& state, [[maybe_unused]] Emitted* emitted) {
    if constexpr (kSaves) {
      reader.read(state);
      if constexpr (kIncremental) reader.read(*emitted);
    } else {
      fail("its State has no save and load");
    }
  }

  /// Assigning a fresh value could leave a string's old buffer in place.
  template <class T>
  static void renew(T& value) {
    [[maybe_unused]] const T old = std::exchange(value, T{});
  }

  void prefetch(GroupId group) const {
    const auto* state = reinterpret_cast<const char*>(&states_[group]);
    __builtin_prefetch(state, 1);
    if constexpr (64 % sizeof(State) != 0) __builtin_prefetch(state + sizeof(State) - 1, 1);
  }

  Instance<B> instance_;
  bool final_only_;
  PageVector<State> states_;
  PageVector<Emitted> emitted_;
};

/// Input that cannot retract gets the function's `InsertOnly` form, if it has one.
template <class B>
std::unique_ptr<Kernel> open_state_accumulator(const Overload& overload, const Context& context) {
  if constexpr (HasInsertOnly<B>) {
    using Cheaper = typename B::template WithFunction<typename B::Function::InsertOnly>;
    static_assert(HasMerge<Cheaper> || !HasMerge<B>, "the InsertOnly form of a function that merges must merge too");
    static_assert(HasEmitUpdateWithRetract<Cheaper> == HasEmitUpdateWithRetract<B>,
                  "the InsertOnly form of a function must emit as the function does");
    if (!context.updating) return open_kernel<StateAccumulator<Cheaper>>(overload, context);
  }
  return open_kernel<StateAccumulator<B>>(overload, context);
}

template <class B>
constexpr Implementation state_implementation() {
  return {open_state_accumulator<B>,
          result_type_of<B>(),
          HasRetract<B>,
          HasMerge<B>,
          StateAccumulator<B>::kSaves,
          HasEmitUpdateWithRetract<B>,
          false,
          std::is_trivially_copyable_v<typename InsertOnlyOf<B>::Type::State>};
}

}  // namespace lanefold
