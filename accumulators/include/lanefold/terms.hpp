/// Aggregates whose state is a sum of terms for each row. `terms` returns a tuple of packs, products and `kOne`;
/// `get_value` takes the exact sum of each. Everything else is derived.
#pragma once

#include <array>
#include <tuple>
#include <vector>

#include <lanefold/accumulator.hpp>
#include <lanefold/binding.hpp>
#include <lanefold/dense.hpp>
#include <lanefold/exact_sum.hpp>
#include <lanefold/lanes/arguments.hpp>
#include <lanefold/lanes/traced.hpp>
#include <lanefold/near_sum.hpp>

namespace lanefold {

/// The term that counts rows.
struct One {};
inline constexpr One kOne;

/// `W` differs only where a float is multiplied by an integer.
template <class V, class W = V>
struct Product {
  V a;
  W b;
};

namespace lanes {

/// Terms have 64 bits, or the 128 of a DECIMAL on one lane.
template <Lanes V>
auto widened(V x) {
  using T = typename V::Element;
  return to<std::conditional_t<std::floating_point<T>, double, std::conditional_t<(sizeof(T) > 8), T, std::int64_t>>>(
      x);
}

}  // namespace lanes

/// a * b as a term, with no rounding and no overflow.
template <class A, class B, class V = lanes::Common<A, B>>
auto product(A a, B b) {
  if constexpr (FloatLanes<V> && IntegerLanes<A>) {
    return Product<PackOf<double, V>, decltype(lanes::widened(a))>{b, a};
  } else if constexpr (FloatLanes<V> && IntegerLanes<B>) {
    return product(b, a);
  } else {
    return Product<decltype(lanes::widened(V(a)))>{a, b};
  }
}

/// On the fast path a term is cut into 64-bit integers, its limbs, which add exactly and in any order.
enum class TermKind : std::uint8_t { Count, Integer, Float, FloatProduct };

constexpr std::size_t limb_count(TermKind kind) {
  return kind == TermKind::FloatProduct ? 3 : kind == TermKind::Float ? 2 : 1;
}
constexpr bool is_float(TermKind kind) { return kind >= TermKind::Float; }

inline constexpr std::size_t kMaxTerms = 8;
/// A float's limb holds this many bits: as many as adding a constant to a double can round it to.
inline constexpr int kLimbBits = 51;
/// A little more than a block, so that the limbs of one row do not compete for one cache set.
inline constexpr std::size_t kLimbStride = kBlockRows + 24;

/// Where a loop on lanes puts terms.
struct LimbBuffer {
  const double* units;   ///< For each limb, what a 1 in it is worth.
  std::int64_t* limbs;   ///< Limb k of row i goes to k * kLimbStride + i, or its total to k. Counts are left alone.
  std::int64_t* misfit;  ///< If given: not zero for a row whose terms the limbs cannot hold exactly.
};

/// One term's limb totals, for each of several results.
struct TermTotals {
  std::array<const std::int64_t*, 3> limbs;  ///< Null where there is none.
  std::array<double, 3> units;
};

/// A term, as far as its kind and the arguments that it simply is or multiplies tell it from others.
struct TermShape {
  TermKind kind;
  std::array<lanes::Trace, 2> factors;
  std::size_t factor_count;
};

template <class Term>
constexpr TermKind kind_of_term() {
  if constexpr (std::is_same_v<Term, One>) {
    return TermKind::Count;
  } else if constexpr (Lanes<Term>) {
    return Term::kFloating ? TermKind::Float : TermKind::Integer;
  } else {
    return decltype(Term::a)::kFloating ? TermKind::FloatProduct : TermKind::Integer;
  }
}

template <class Term>
concept IsTerm = std::same_as<Term, One> || Lanes<Term> || kIsInstance<Term, Product>;

template <class Tuple>
inline constexpr bool kAreTerms = false;
template <class... Ts>
inline constexpr bool kAreTerms<std::tuple<Ts...>> = sizeof...(Ts) > 0 && (IsTerm<Ts> && ...);

template <class F, class Parameters>
struct TermsOf;

template <class F, class... Ps>
struct TermsOf<F, std::tuple<Ps...>> {
  static constexpr bool kNumeric = (FixedWidth<Ps> && ...) && sizeof...(Ps) <= kMaxDenseArguments;
  /// Floats come as DOUBLEs and integers as `Int`: 64 bits or, on a single lane beside a DECIMAL, 128.
  template <class P, class Int = std::int64_t>
  using Wide =
      std::conditional_t<std::floating_point<P>, double, std::conditional_t<std::is_same_v<P, bool>, bool, Int>>;
  using PlainInt = std::conditional_t<(std::is_same_v<Ps, Int128> || ...), Int128, std::int64_t>;
  template <class P>
  using PlainArgument = lanes::ArgumentFor<lanes::Plain<std::int64_t>, Wide<P, PlainInt>>;

  /// A `terms()` with no parameters ignores its arguments, apart from their NULLs.
  static constexpr bool kIgnoresArguments = requires(F& f) { f.terms(); };

  static constexpr bool is_callable() {
    if constexpr (kIgnoresArguments || !kNumeric) {
      return kIgnoresArguments;
    } else {
      return requires(F& f, typename PlainArgument<Ps>::Type... packs) { f.terms(packs...); };
    }
  }
  static constexpr bool gives_terms() {
    if constexpr (kIgnoresArguments) {
      return kAreTerms<decltype(std::declval<F&>().terms())>;
    } else if constexpr (is_callable()) {
      return kAreTerms<decltype(std::declval<F&>().terms(std::declval<typename PlainArgument<Ps>::Type>()...))>;
    } else {
      return false;
    }
  }

  /// A condition counts as 0 or 1.
  static auto of(F& function, const auto&... packs) {
    const auto widened = []<class Term>(const Term& term) {
      if constexpr (Lanes<Term>) {
        return lanes::widened(term);
      } else {
        return term;
      }
    };
    return std::apply([&](const auto&... term) { return std::tuple{widened(term)...}; }, function.terms(packs...));
  }

  static auto of_plain(F& function, [[maybe_unused]] const Ps&... arguments) {
    if constexpr (kIgnoresArguments) {
      return function.terms();
    } else {
      const auto pack = []<class P>(const P& argument) {
        const Wide<P, PlainInt> wide = argument;  // NOLINT(bugprone-signed-char-misuse): it is a number
        return PlainArgument<P>::load(&wide, 0);
      };
      return of(function, pack(arguments)...);
    }
  }

  static std::vector<TermShape> shapes(F& function) {
    const auto terms = [&]<std::size_t... I>(std::index_sequence<I...>) {
      return of(
          function,
          lanes::traced_argument<
              lanes::ArgumentOf<lanes::Traced<std::int64_t>, Wide<std::tuple_element_t<I, std::tuple<Ps...>>>>>(I)...);
    }(std::make_index_sequence<kIgnoresArguments ? 0 : sizeof...(Ps)>());
    return std::apply([](const auto&... term) { return std::vector{shape_of(term)...}; }, terms);
  }

 private:
  template <class Term>
  static TermShape shape_of([[maybe_unused]] const Term& term) {
    if constexpr (std::is_same_v<Term, One>) {
      return {TermKind::Count, {}, 0};
    } else if constexpr (Lanes<Term>) {
      return {kind_of_term<Term>(), {term.raw}, 1};
    } else {
      return {kind_of_term<Term>(), {term.a.raw, term.b.raw}, 2};
    }
  }
};

template <class B>
using Terms = TermsOf<typename B::Function, typename B::Parameters>;

template <class B>
concept HasTerms = Terms<B>::gives_terms();

template <HasTerms B>
inline constexpr auto kTermKinds = []<class... Ps>(std::tuple<Ps...>*) {
  using Tuple = decltype(Terms<B>::of_plain(std::declval<typename B::Function&>(), std::declval<Ps>()...));
  static_assert(std::tuple_size_v<Tuple> <= kMaxTerms, "an aggregate may have at most 8 terms");
  return
      []<class... Ts>(std::tuple<Ts...>*) { return std::array{kind_of_term<Ts>()...}; }(static_cast<Tuple*>(nullptr));
}(static_cast<typename B::Parameters*>(nullptr));

template <class B, std::size_t... T>
constexpr bool has_guess_value(std::index_sequence<T...> /*terms*/) {
  return requires(typename B::Function& f, const std::array<NearSum, sizeof...(T)>& sums) {
    { f.guess_value(sums[T]...) } -> std::same_as<double>;
  };
}

template <class B>
concept HasGuessValue = HasTerms<B> && std::is_same_v<typename B::Result, double> &&
                        has_guess_value<B>(std::make_index_sequence<kTermKinds<B>.size()>());

/// How many limbs the terms before this one have.
template <class B>
constexpr std::size_t first_limb(std::size_t term) {
  std::size_t limbs = 0;
  for (std::size_t before = 0; before < term; ++before) limbs += limb_count(kTermKinds<B>[before]);
  return limbs;
}

template <class B>
constexpr TermKind kind_of_limb(std::size_t limb) {
  std::size_t term = 0;
  while (first_limb<B>(term + 1) <= limb) ++term;
  return kTermKinds<B>[term];
}

}  // namespace lanefold
