/// Whether a scalar function's body runs on lanes, and why not.
#pragma once

#include <tuple>

#include <lanefold/dense.hpp>
#include <lanefold/lanes/arguments.hpp>
#include <lanefold/lanes/traced.hpp>
#include <lanefold/parameters.hpp>

namespace lanefold {

template <class F, class R, class Parameters>
struct LaneBody;

template <class F, class R, class... Ps>
struct LaneBody<F, R, std::tuple<Ps...>> {
  /// A register of these has the body's lanes. DOUBLEs so take two, which suits transcendentals.
  using Lead = std::conditional_t<((std::is_same_v<Ps, std::int64_t> || std::is_same_v<Ps, bool>) && ...) &&
                                      (std::is_same_v<R, std::int64_t> || std::is_same_v<R, bool>),
                                  std::int64_t, std::int32_t>;
  template <class P>
  using Plain = lanes::ArgumentOf<lanes::Plain<Lead>, P>;

  static constexpr const char* why_signature_misfits() {
    if (sizeof...(Ps) == 0) return "it has no arguments";
    if ((kIsInstance<Ps, std::optional> || ...)) return "a parameter takes NULL";
    if ((kIsInstance<Ps, Variadic> || ...)) return "it takes any number of arguments";
    if (sizeof...(Ps) > kMaxDenseArguments) return "it has more than 16 arguments";
    if ((std::is_same_v<Ps, Int128> || ...) || std::is_same_v<R, Int128>) return "a DECIMAL is wider than a lane";
    if (!(lanes::FitsLanes<Ps> && ...) || !(MachineNumber<Ps> || ...) || !MachineNumber<R>)
      return "lanes hold only numbers, booleans, dates and times";
    return nullptr;
  }

  /// A template that takes anything is given packs only if its signature has one kind of number. With any other
  /// signature it gets plain numbers, on which it may branch.
  static constexpr bool is_on_lanes() {
    if constexpr (why_signature_misfits() != nullptr) {
      return false;
    } else if constexpr (is_of_one_kind()) {
      return takes_packs();
    } else if constexpr (requires(F& f, Ps... arguments) { f.eval(arguments...); }) {
      return false;
    } else {
      return takes_packs();
    }
  }

  static constexpr const char* why_not() {
    if (is_on_lanes()) return nullptr;
    if (why_signature_misfits() != nullptr) return why_signature_misfits();
    if ((std::is_same_v<Ps, std::string_view> || ...)) return "lanes hold only numbers, booleans, dates and times";
    return "its eval takes plain numbers: declare each parameter as lf::Lanes auto";
  }

  /// A mistake, if it has no other eval.
  static constexpr bool has_one_type_for_all() {
    if constexpr (why_signature_misfits() != nullptr || is_of_one_kind()) {
      return false;
    } else {
      return requires(F& f, std::conditional_t<true, Single<double>, Ps>... packs) { f.eval(packs...); };
    }
  }

  /// The body's result as the declared type. A fraction is an error for an integer.
  template <Lanes V>
  static auto as_result(V value) {
    if constexpr (FloatLanes<V> && Integer<R>) {
      return overflow_where(V(V::Ops::trunc(value.raw), {}) != V(value.raw, {}), to<R>(value));
    } else {
      return to<R>(value);
    }
  }

  [[gnu::always_inline]] static R of_plain(F& function, const Ps&... arguments) {
    const auto result = as_result(function.eval(lanes::ArgumentFor<lanes::Plain<Lead>, Ps>::load(&arguments, 0)...));
    result.overflow.fail_if_marked("overflow: the result does not fit its type");
    return result.raw;
  }

  static lanes::Trace trace(F& function) {
    const auto argument = []<class V>(std::type_identity<V>) {
      if constexpr (Lanes<V>) {
        return lanes::traced_argument<V>(0);
      } else {
        return V{};
      }
    };
    return function.eval(argument(std::type_identity<lanes::ArgumentOf<lanes::Traced<Lead>, Ps>>())...).raw;
  }

 private:
  static constexpr bool is_of_one_kind() {
    using First = std::tuple_element_t<0, std::tuple<Ps..., void>>;
    return (std::is_same_v<Ps, First> && ...) && !std::is_same_v<First, bool> &&
           (std::is_same_v<R, First> || std::is_same_v<R, bool>);
  }
  static constexpr bool takes_packs() {
    return requires(F& f, Plain<Ps>... packs) {
      { f.eval(packs...) } -> Lanes<std::conditional_t<std::is_same_v<R, bool>, bool, void>>;
    };
  }
};

template <class B>
using LaneBodyOf = LaneBody<typename B::Function, typename B::Result, typename B::Parameters>;

template <class B>
concept HasLanes = LaneBodyOf<B>::is_on_lanes();

template <class F, class Parameters>
inline constexpr bool kHasEvalShort = false;
template <class F, std::same_as<Int128>... Ps>
inline constexpr bool kHasEvalShort<F, std::tuple<Ps...>> =
    sizeof...(Ps) <= kMaxDenseArguments && requires(F& f, Ps... arguments) {
      { f.eval_short(Single<std::int64_t>(arguments)...) } -> std::same_as<Single<std::int64_t>>;
    };

template <class B>
concept HasEvalShort =
    std::is_same_v<typename B::Result, Int128> && kHasEvalShort<typename B::Function, typename B::Parameters>;

}  // namespace lanefold
