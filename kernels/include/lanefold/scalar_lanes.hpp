/// The dense loops of scalar functions on numbers, compiled for each ISA.
#pragma once

#include <algorithm>

#include <lanefold/lanes/backends.hpp>
#include <lanefold/lanes/decimals.hpp>
#include <lanefold/lanes/exact.hpp>
#include <lanefold/scalar_kernel.hpp>

namespace lanefold {

template <class B, class Indices = std::make_index_sequence<std::tuple_size_v<typename B::Parameters>>>
struct ScalarLoops;

template <class B, std::size_t... I>
struct ScalarLoops<B, std::index_sequence<I...>> {
  using F = typename B::Function;
  using R = typename B::Result;
  template <std::size_t Index>
  using P = std::tuple_element_t<Index, typename B::Parameters>;

  template <class Ops>
  struct OnLanes {
    [[gnu::flatten]] static bool run(void* instance, const void* const* arguments, std::size_t first, std::size_t last,
                                     void* out) {
      Local<F> function = *static_cast<F*>(instance);
      const std::array<const void*, sizeof...(I)> columns{arguments[I]...};
      const auto [results, most, ahead] = load<LaneResults>(out);
      using Stored = typename Ops::template With<std::conditional_t<std::is_same_v<R, bool>, std::int8_t, R>>;
      lanes::Overflow<Stored> overflow;
      for (std::size_t row = first; row < last; row += Ops::kSize) {
        if (Ops::kSize > 1 && ahead != nullptr && row % Lookahead::kStepRows == 0) ahead->step();
        const auto result = to<typename Stored::Element>(
            LaneBodyOf<B>::as_result(function.eval(lanes::ArgumentFor<Ops, P<I>>::load(columns[I], row)...)));
        overflow = overflow | result.overflow;
        Stored::store(results, row, result.raw);
      }
      return !overflow.any();
    }
  };

  template <class Ops>
  struct OnShortDecimals {
    [[gnu::flatten]] static bool run(void* instance, const void* const* arguments, std::size_t first, std::size_t last,
                                     void* out) {
      F& function = *static_cast<F*>(instance);
      const std::array<const void*, sizeof...(I)> columns{arguments[I]...};
      const auto [results, most, ahead] = load<LaneResults>(out);
      lanes::Overflow<Ops> overflow;
      for (std::size_t row = first; row < last; row += Ops::kSize) {
        const Pack<Ops> result = function.eval_short(lanes::Decimals<Ops>::load(columns[I], row)...);
        const Pack<Ops> plain(result.raw, {});
        overflow = overflow | result.overflow | lanes::Overflow<Ops>{if_else(plain > most || plain < -most, 1, 0).raw};
        lanes::Decimals<Ops>::store(results, row, result);
      }
      return !overflow.any();
    }
  };

  static bool on_plain_values(void* instance, [[maybe_unused]] const void* const* arguments, std::size_t /*first*/,
                              std::size_t rows, void* out) {
    F& function = *static_cast<F*>(instance);
    [[maybe_unused]] const std::array<const void*, sizeof...(I)> columns{arguments[I]...};
    for_each_position(rows,
                      [&](std::size_t row) { store(out, row, R{function.eval(load<P<I>>(columns[I], row)...)}); });
    return true;
  }

  /// A plain body with `open` is compiled only once, so that whatever `open` sets up exists only once.
  static constexpr bool is_dense() {
    if constexpr ((MachineNumber<P<I>> && ...) && MachineNumber<R> && HasEval<B> && !HasOpen<B>) {
      return sizeof...(I) <= kMaxDenseArguments && MachineNumber<typename PlainResult<B>::Type>;
    }
    return false;
  }
};

template <class B>
constexpr IsaCode scalar_isa_code() {
  using Loops = ScalarLoops<B>;
  if constexpr (HasLanes<B>) {
    return {
        lanes::kTarget, on_each_backend<typename LaneBodyOf<B>::Lead, Loops::template OnLanes>(), {}, call_on_row<B>};
  } else if constexpr (HasEvalShort<B>) {
    return {lanes::kTarget, on_each_backend<std::int64_t, Loops::template OnShortDecimals>()};
  } else if constexpr (Loops::is_dense()) {
    return {lanes::kTarget, {Loops::on_plain_values}, {}, call_on_row<B>};
  } else {
    return no_isa_code();
  }
}

}  // namespace lanefold
