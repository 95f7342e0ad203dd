/// How a signature's arguments come to a body on lanes.
#pragma once

#include <string_view>

#include <lanefold/lanes/pack.hpp>

namespace lanefold {

/// Stands for a STRING argument, such as a unit. It must be a literal, which `open` reads.
struct Literal {};

namespace lanes {

template <class P>
concept FitsLanes = MachineNumber<P> || std::same_as<P, std::string_view>;

/// What a parameter of type `P` gets, on the lanes of `Ops`.
template <class Ops, class P>
struct ArgumentFor {
  using Type = Pack<typename Ops::template With<P>>;

  static Type load(const void* column, std::size_t row) { return {Type::Ops::load(column, row), {}}; }
};

template <class Ops>
struct ArgumentFor<Ops, bool> {
  using Type = Condition<Ops>;

  static Type load(const void* column, std::size_t row) {
    return to<typename Ops::Element>(ArgumentFor<Ops, std::int8_t>::load(column, row)) != 0;
  }
};

template <class Ops>
struct ArgumentFor<Ops, std::string_view> {
  using Type = Literal;

  static Type load(const void* /*column*/, std::size_t /*row*/) { return {}; }
};

template <class Ops, class P>
using ArgumentOf = typename ArgumentFor<Ops, P>::Type;

}  // namespace lanes
}  // namespace lanefold
