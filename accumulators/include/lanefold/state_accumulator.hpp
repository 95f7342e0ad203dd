/// The loops that drive an aggregate or a table aggregate that writes its own methods.
#pragma once

#include <utility>

#include <lanefold/accumulator.hpp>
#include <lanefold/binding.hpp>
#include <lanefold/block_states.hpp>
#include <lanefold/frame_stacks.hpp>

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
LANEFOLD_DEFINE_PROBE(kHasAccumulateEarly, accumulate_early);
LANEFOLD_DEFINE_PROBE(kHasRetract, retract);

template <class B>
concept HasAccumulate = kHasAccumulate<typename B::Function, typename B::Parameters, StateOf<B>>;
template <class B>
concept HasRetract = kHasRetract<typename B::Function, typename B::Parameters, StateOf<B>>;
template <class B>
concept HasMerge = requires(typename B::Function& f, StateOf<B>& state) { f.merge(state, std::as_const(state)); };
template <class B>
concept HasMergeSealed =
    requires(typename B::Function& f, StateOf<B>& state) { f.merge_sealed(state, std::as_const(state)); };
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

/// Only input that cannot retract calls it, so it is looked for in the form that takes such input.
template <class B, class F = typename InsertOnlyOf<B>::Type>
concept HasAccumulateEarly = kHasAccumulateEarly<F, typename B::Parameters, typename F::State>;

template <class B, class F = typename InsertOnlyOf<B>::Type>
concept HasAccumulateBlock = requires(F& f, const BlockStates<typename F::State>& block) { f.accumulate_block(block); };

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
LANEFOLD_DEFINE_LOSS_PROBE(kAccumulatesEarlyInCopy, accumulate_early);
LANEFOLD_DEFINE_LOSS_PROBE(kRetractsInCopy, retract);
LANEFOLD_DEFINE_LOSS_PROBE(kMergesInCopy, merge);
LANEFOLD_DEFINE_LOSS_PROBE(kMergesSealedInCopy, merge_sealed);

template <class B>
concept EmitsInCopy =
    requires(typename B::Function& f, StateOf<B>& state, typename B::Function::Emitted emitted,
             RetractableCollector<typename B::Result>& out) {
      f.emit_update_with_retract(state, std::move(emitted), out);
    } &&
    !requires(typename B::Function& f, StateOf<B>& state, Uncopyable& anything,
              RetractableCollector<typename B::Result>& out) { f.emit_update_with_retract(state, anything, out); };

template <class B>
concept ChangesCopy =
    kAccumulatesInCopy<typename B::Function, StateOf<B>, typename B::Parameters> ||
    kAccumulatesEarlyInCopy<typename B::Function, StateOf<B>, typename B::Parameters> ||
    kRetractsInCopy<typename B::Function, StateOf<B>, typename B::Parameters> ||
    kMergesInCopy<typename B::Function, StateOf<B>, std::tuple<const StateOf<B>&>> ||
    kMergesSealedInCopy<typename B::Function, StateOf<B>, std::tuple<const StateOf<B>&>> || EmitsInCopy<B>;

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
  /// Any other state lies in an array beside the table, where it is moved and destroyed properly.
  static constexpr bool kInTable = std::is_trivially_copyable_v<State> && sizeof(State) <= 256 && alignof(State) <= 64;
  static constexpr bool kMayBeOverdrawn = requires(const State& state) { state.is_overdrawn(); };

 public:
  static constexpr bool kSaves = Savable<State> && Savable<Emitted>;

  StateAccumulator(const Overload& overload, const Context& context)
      : Accumulator(overload, context),
        instance_(context),
        final_only_(context.final_only),
        updating_(context.updating) {
    if constexpr (kInTable) field_ = table().add(State{});
  }
  void close() override { instance_.close(); }

  void grow(std::size_t groups) override {
    kInTable ? table().grow(groups) : grow_to(beside_, groups);
    if constexpr (kIncremental) grow_to(emitted_, groups);
  }
  void keep(std::span<const GroupId> groups) override {
    kInTable ? own_table().keep(groups) : keep_only(beside_, groups);
    if constexpr (kIncremental) keep_only(emitted_, groups);
  }
  std::size_t bytes() const override { return own_bytes() + heap_bytes(beside_) + heap_bytes(emitted_); }

  void update_row(GroupId group, std::span<const Datum> arguments, int sign) override {
    if (is_complete(arguments)) change(states()[group], DatumRow{arguments}, sign);
  }

  void emit(std::span<const GroupId> groups, Results& out) override {
    if constexpr (kInTable && !HasEmitValue<B> && !kIncremental && !kMayBeOverdrawn) return emit_values(groups, out);
    for_each_position(groups.size(), [&](std::size_t i) {
      if (i + kPrefetchDistance < groups.size()) prefetch(&states()[groups[i + kPrefetchDistance]]);
      emit_one(groups[i], out);
    });
  }
  void reset(GroupId group) override { renew(states()[group]); }
  void reset_each(std::span<const GroupId> groups) override {
    const Strided<State> all = states();
    for (const GroupId group : groups) renew(all[group]);
  }
  [[gnu::noinline]] void retire(GroupId group, [[maybe_unused]] Results& out) override {
    reset(group);
    if constexpr (kIncremental) {
      // First the changes that lead to what an empty state shows, then the removal of whatever that is.
      for (const bool inverted : {false, true}) {
        emit_changes(group, out, inverted);
        renew(states()[group]);
        renew(emitted_[group]);
      }
      out.end_emission();
    }
  }

  void merge(GroupId into, GroupId from) override { merge_state(into, states()[from]); }
  void merge_each(std::span<const GroupId> into, std::span<const GroupId> from) override { combine(into, *this, from); }
  void merge_each_sealed(std::span<const GroupId> into, std::span<const GroupId> from) override {
    if constexpr (HasMergeSealed<B>) {
      const Strided<State> all = states();
      for_each_position(into.size(), [&](std::size_t i) {
        instance_.function.merge_sealed(all[into[i]], std::as_const(all[from[i]]));
      });
    } else {
      merge_each(into, from);
    }
  }
  void combine(std::span<const GroupId> into, const Accumulator& other, std::span<const GroupId> from) override {
    const Strided<State> theirs = static_cast<const StateAccumulator&>(other).states();
    for_each_position(into.size(), [&](std::size_t i) { merge_state(into[i], theirs[from[i]]); });
  }
  void swap(GroupId a, GroupId b) override {
    std::swap(states()[a], states()[b]);
    if constexpr (kIncremental) std::swap(emitted_[a], emitted_[b]);
  }
  void save([[maybe_unused]] GroupId group, [[maybe_unused]] Writer& writer) override {
    if constexpr (kSaves) {
      writer.write(states()[group]);
      if constexpr (kIncremental) writer.write(emitted_[group]);
    } else {
      fail("its State has no save and load");
    }
  }
  void restore(GroupId group, Reader& reader) override {
    read(reader, states()[group], kIncremental ? &emitted_[group] : nullptr);
  }
  void merge_saved(GroupId group, Reader& reader) override {
    State other{};
    Emitted unused{};
    read(reader, other, &unused);
    merge_state(group, other);
  }

  std::unique_ptr<FrameMerger> make_frame_merger([[maybe_unused]] GroupTable& keys) override {
    if constexpr (std::is_trivially_copyable_v<State> && alignof(State) <= 64 && HasMerge<B> && HasGetValue<B>) {
      return std::make_unique<FrameStacks<B>>(instance_.function, *this, keys);
    } else {
      return nullptr;
    }
  }

 private:
  Strided<State> states() const {
    if constexpr (kInTable) return table()[field_];
    return {reinterpret_cast<char*>(const_cast<State*>(beside_.data())), sizeof(State)};
  }
  bool is_distant() const { return capacity_bytes(beside_) >= kPrefetchFromBytes; }

  void apply(const GroupRows& rows) override {
    if constexpr (HasAccumulateBlock<B, typename B::Function>) {
      if (rows.signs == nullptr) {
        const GroupId* const groups = rows.groups == nullptr ? kGroupZero.data() : rows.groups;
        const std::size_t count = kInTable ? table().size() : beside_.size();
        return instance_.function.accumulate_block(
            BlockStates<State>{rows.arguments, rows.size, groups, states(), count, rows.ahead});
      }
    }
    if constexpr (kInTable) {
      if (rows.groups == nullptr) return apply_to_one(rows);
      if (rows.signs == nullptr) return insert(rows, rows.size, [](std::size_t i) { return i; });
      if (!HasRetract<B> && !updating_) return insert_some(rows);
    }
    apply_with_prefetch(rows);
  }

  [[gnu::flatten]] void apply_with_prefetch(const GroupRows rows) {
    const LocalBlocks<typename B::Parameters> blocks(rows.arguments);
    const Strided<State> all = states();
    const std::size_t prefetched = rows.groups != nullptr && is_distant() ? rows.size : 0;
    for_each_position(rows.size, [&](std::size_t row) {
      if (row + kPrefetchDistance < prefetched) prefetch(&all[rows.groups[row + kPrefetchDistance]]);
      change(all[rows.group(row)], blocks.row(row), rows.sign(row));
    });
  }

  [[gnu::flatten]] void apply_to_one(const GroupRows rows) {
    const LocalBlocks<typename B::Parameters> blocks(rows.arguments);
    State state = states()[0];  // A local copy can stay in registers.
    for_each_position(rows.size, [&](std::size_t row) { change(state, blocks.row(row), rows.sign(row)); });
    states()[0] = state;
  }

  void insert(const GroupRows& rows, std::size_t count, auto row_at) {
    if constexpr (kHasAccumulateEarly<typename B::Function, typename B::Parameters, State>) {
      constexpr std::size_t kEarlyRows = 24;
      if ((inserted_ += count) < kEarlyRows * table().size()) {
        return insert(rows, count, row_at, [&](State& state, const BlockRow& row) {
          B::apply(row, [&](const auto&... values) { instance_.function.accumulate_early(state, values...); });
        });
      }
    }
    insert(rows, count, row_at, [&](State& state, const BlockRow& row) { change(state, row, 1); });
  }

  [[gnu::flatten, gnu::noinline]] void insert(const GroupRows rows, std::size_t count, auto row_at, auto accumulate) {
    const LocalBlocks<typename B::Parameters> blocks(rows.arguments);
    const Strided<State> all = states();
    std::size_t current = 0;
    const auto insert_at = [&](std::size_t i) {
      current = i;
      accumulate(all[rows.groups[row_at(i)]], blocks.row(row_at(i)));
    };
    // Compilers do not unroll a loop with branches, though its own are half the work of a short body.
    constexpr std::size_t kUnrolled = sizeof(State) <= 32 ? 8 : 1;
    try {
      std::size_t first = 0;
      for (; first + kUnrolled <= count; first += kUnrolled) {
        if (first % Lookahead::kStepRows == 0 && rows.ahead != nullptr) rows.ahead->step();
        [&]<std::size_t... Step>(std::index_sequence<Step...>) {
          (insert_at(first + Step), ...);
        }(std::make_index_sequence<kUnrolled>());
      }
      for (; first < count; ++first) insert_at(first);
    } catch (...) {
      throw RowError(row_at(current), current_error_message());
    }
  }

  /// A list of the rows needs no branch on whether a row counts.
  void insert_some(const GroupRows& rows) {
    std::array<std::uint32_t, kBlockRows> listed;
    const std::size_t count = list_rows(rows_with_sign(rows.signs, rows.size).data(), rows.size, listed.data());
    insert(rows, count, [first = listed.data()](std::size_t i) { return first[i]; });
  }

  void apply_in_steps(const GroupRows& block, const Step* steps, Results& out) override {
    const GroupRows rows = block;  // No store can change a copy.
    const LocalBlocks<typename B::Parameters> blocks(rows.arguments);
    const std::size_t prefetched = rows.groups != nullptr && is_distant() ? rows.size : 0;
    for_each_position(rows.size, [&](std::size_t row) __attribute__((flatten)) {
      if (row + kPrefetchDistance < prefetched) prefetch(&states()[rows.groups[row + kPrefetchDistance]]);
      if (steps[row] == Step::Retire) return retire(rows.group(row), out);
      change(states()[rows.group(row)], blocks.row(row), rows.sign(row));
      if (steps[row] == Step::Emit) emit_one(rows.group(row), out);
    });
  }

  void emit_values(std::span<const GroupId> groups, Results& out) {
    const Strided<State> all = states();
    for_each_part(groups.size(), [&](std::size_t first, std::size_t count) {
      write_results<R>(out.columns[0], count, nullptr, [&](std::size_t i) {
        return instance_.function.get_value(std::as_const(all[groups[first + i]]));
      });
    });
  }

  template <class Source>
  [[gnu::always_inline]] void change(State& state, const Source& source, int sign) {
    if (sign > 0) {
      B::apply(source, [&](const auto&... values)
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
    if constexpr (kMayBeOverdrawn) {
      if (final_only_ && states()[group].is_overdrawn()) fail_as_overdrawn();
    }
    if constexpr (HasEmitValue<B>) {
      if (!kIncremental || final_only_) {
        Collector<R> collector(out);
        out.tag = 0;
        instance_.function.emit_value(std::as_const(states()[group]), collector);
        return out.end_emission();
      }
    }
    if constexpr (kIncremental) {
      emit_changes(group, out, false);
      out.end_emission();
    } else if constexpr (!HasEmitValue<B>) {
      write_result<R>(out.columns[0], instance_.function.get_value(std::as_const(states()[group])));
    }
  }

  void emit_changes(GroupId group, Results& out, bool inverted) {
    RetractableCollector<R> collector(out, inverted);
    instance_.function.emit_update_with_retract(states()[group], emitted_[group], collector);
  }

  void merge_state([[maybe_unused]] GroupId into, [[maybe_unused]] const State& other) {
    if constexpr (HasMerge<B>) {
      instance_.function.merge(states()[into], other);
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

  static void prefetch(const State* of_group) {
    const auto* state = reinterpret_cast<const char*>(of_group);
    for (std::size_t at = 0; at < std::min<std::size_t>(sizeof(State), 256); at += 64)
      __builtin_prefetch(state + at, 1);
    constexpr std::size_t kAlignment = alignof(State);
    if constexpr (sizeof(State) > kAlignment) __builtin_prefetch(state + sizeof(State) - 1, 1);
  }

  Instance<B> instance_;
  bool final_only_;
  bool updating_;
  std::size_t inserted_ = 0;
  GroupTable::Field<State> field_;
  PageVector<State> beside_;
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
          std::is_trivially_copyable_v<typename InsertOnlyOf<B>::Type::State>,
          "it has a State, and only terms run on lanes"};
}

}  // namespace lanefold
