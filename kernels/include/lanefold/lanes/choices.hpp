/// What takes the place of `if` and `while` on lanes.
#pragma once

#include <tuple>

#include <lanefold/lanes/pack.hpp>

namespace lanefold {
namespace lanes {

/// A condition or a plain `bool`, as a condition on these lanes.
template <class Ops, class C>
Condition<Ops> as_condition(C condition) {
  if constexpr (std::is_same_v<C, bool>) {
    return Pack<Ops>(int{condition}) != 0;
  } else {
    return condition.template on<Ops>();
  }
}

template <class C>
concept Truth = Lanes<C, bool> || std::same_as<C, bool>;

}  // namespace lanes

/// Both sides are always computed, but an overflow counts only in a side that C++ would have come to.
template <class Ops, lanes::Truth C>
Condition<Ops> operator&&(Condition<Ops> a, C second) {
  const Condition<Ops> b = lanes::as_condition<Ops>(second);
  return {Ops::both(a.raw, b.raw), a.overflow | lanes::Overflow<Ops>::select(a.raw, b.overflow, {})};
}
template <class Ops, lanes::Truth C>
Condition<Ops> operator||(Condition<Ops> a, C second) {
  const Condition<Ops> b = lanes::as_condition<Ops>(second);
  return {Ops::either(a.raw, b.raw), a.overflow | lanes::Overflow<Ops>::select(a.raw, {}, b.overflow)};
}
template <std::same_as<bool> Bool, class Ops>
Condition<Ops> operator&&(Bool a, Condition<Ops> b) {
  return lanes::as_condition<Ops>(a) && b;
}
template <std::same_as<bool> Bool, class Ops>
Condition<Ops> operator||(Bool a, Condition<Ops> b) {
  return lanes::as_condition<Ops>(a) || b;
}

/// Between two plain numbers, the result has the type that was compared.
template <class Ops, class Yes, class No>
auto if_else(Condition<Ops> condition, Yes yes, No no) {
  if constexpr (lanes::Truth<Yes> && lanes::Truth<No>) {
    return (condition && yes) || (!condition && no);
  } else if constexpr (!Lanes<Yes> && !Lanes<No>) {
    return if_else(condition, lanes::Common<lanes::Common<Pack<Ops>, Yes>, No>(yes), no);
  } else {
    using V = lanes::Common<Yes, No>;
    // NOLINTBEGIN(performance-unnecessary-copy-initialization): each converts, unless it has the type already
    const V a = yes;
    const V b = no;
    // NOLINTEND(performance-unnecessary-copy-initialization)
    const auto [mask, marks] = condition.template on<typename V::Ops>();
    return V(V::Ops::select(mask, a.raw, b.raw), marks | V::Overflow::select(mask, a.overflow, b.overflow));
  }
}

template <std::same_as<bool> Bool, class Yes, class No>
Yes if_else(Bool /*condition*/, Yes yes, No /*no*/) {
  static_assert(false, "lf::if_else was given a plain bool: declare each parameter of the body as lf::Lanes auto");
  return yes;
}

/// For a branch that only saves work. A row's result must not depend on it, since it depends on other rows.
template <class Ops>
bool any_lane(Condition<Ops> condition) {
  return lanes::IsTraced<Ops> || Ops::any(condition.raw);
}

/// While `holds()` in any lane, gives the variables the tuple that `next()` returns. The other lanes keep theirs.
template <Lanes... Vs, class Holds, class Next>
void while_any(std::tuple<Vs&...> variables, Holds holds, Next next) {
  using Ops = typename decltype(holds())::Ops;
  const auto assign = [&]<std::size_t... I>(Condition<Ops> going, const auto& values, std::index_sequence<I...>) {
    const auto pick = [&]<class V>(V& variable, const auto& value) {
      if constexpr (Lanes<V, bool>) {
        variable = if_else(going, value, variable).template on<typename V::Ops>();
      } else {
        variable = if_else(going, value, variable);
      }
      if constexpr (lanes::IsTraced<Ops>) variable.raw.loops = true;
    };
    (pick(std::get<I>(variables), std::get<I>(values)), ...);
  };
  for (bool goes_on = true; goes_on;) {
    const Condition<Ops> wanted = holds();
    // What has overflowed might never come to its end.
    const auto is_sound = Pack<lanes::IntsOf<Ops>>(wanted.overflow.marks, {}) == 0;
    const Condition<Ops> going{Ops::both(wanted.raw, is_sound.template on<Ops>().raw), wanted.overflow};
    goes_on = Ops::any(going.raw);
    if (goes_on || lanes::IsTraced<Ops>) {
      const auto values = next();
      static_assert(std::tuple_size_v<decltype(values)> == sizeof...(Vs),
                    "the last argument of lf::while_any must return a std::tuple with a value for each variable");
      assign(going, values, std::index_sequence_for<Vs...>());
    } else {
      std::apply([&](auto&... variable) { ((variable = overflow_where(going, variable)), ...); }, variables);
    }
  }
}

/// Calls a function of plain numbers for each lane, whatever lies in it: the way out for what lanes lack.
template <class Function, NumberLanes V, NumberLanes... Vs>
auto each_lane(Function function, V first, Vs... rest) {
  using R = PackOf<decltype(function(typename V::Element{}, typename Vs::Element{}...)), V>;
  using Ops = typename R::Ops;
  const auto marks = (first.overflow.template as<Ops>() | ... | rest.overflow.template as<Ops>());
  if constexpr (lanes::IsTraced<Ops>) {
    return R(R::Register::of(first.raw, rest.raw...), marks);
  } else {
    std::array<typename R::Element, Ops::kSize> results;
    [&](const auto&... arrays) {
#pragma GCC unroll 1
      for (std::size_t lane = 0; lane < results.size(); ++lane) results[lane] = function(arrays[lane]...);
    }(first.to_array(), rest.to_array()...);
    return R(Ops::load(results.data(), 0), marks);
  }
}

}  // namespace lanefold
