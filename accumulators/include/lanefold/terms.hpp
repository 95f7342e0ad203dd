/// Aggregates whose state is a sum of terms for each row. `terms` returns a tuple of packs, products and `kOne`;
/// `get_value` takes the exact sum of each. Everything else is derived.
#pragma once

#include <array>
#include <tuple>

#include <lanefold/accumulator.hpp>
#include <lanefold/binding.hpp>
#include <lanefold/dense.hpp>
#include <lanefold/exact_sum.hpp>
#include <lanefold/lanes/pack.hpp>

namespace lanefold {

/// The term that counts rows.
struct One {};
inline constexpr One kOne;

template <Lanes V>
struct Product {
  V a;
  V b;
};

/// a * b as a term, with no rounding and no overflow.
template <Lanes V>
Product<V> product(V a, std::type_identity_t<V> b) {
  return {a, b};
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
  std::int64_t* misfit;  ///< Not zero for a row whose terms the limbs cannot hold exactly.
};

/// A group's limb totals fill whole registers.
constexpr std::size_t limb_totals_for(std::size_t limbs) { return limbs == 1 ? 1 : limbs + limbs % 2; }
/// A total is at least minus this, and less than this. Whatever is added to it, an overflow then leaves that range.
inline constexpr std::int64_t kLimbTotalRange = std::int64_t{1} << 62;

/// Copied totals are there kTotalCopies times for each group, so that a run of one group does not wait on its own
/// stores. Distant ones are beyond the cache.
enum class Totals : std::uint8_t { Copied, Cached, Distant };
inline constexpr std::size_t kTotalCopies = 4;

/// A block's limbs, on their way to their groups' totals.
struct Scattering {
  GroupRows rows;
  const std::int64_t* limbs;
  std::int64_t* totals;
  Totals kind;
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

template <class F, class Parameters>
struct TermsOf;

/// Arguments are widened to one type: DOUBLE, BIGINT or, on a single lane, the 128 bits of a DECIMAL.
template <class F, class... Ps>
struct TermsOf<F, std::tuple<Ps...>> {
  static constexpr bool kFloating = sizeof...(Ps) > 0 && (std::floating_point<Ps> && ...);
  static constexpr bool kNumeric = (kFloating || (Integer<Ps> && ...)) && sizeof...(Ps) <= kMaxDenseArguments;
  using LaneElement = std::conditional_t<kFloating, double, std::int64_t>;
  using PlainPack = Single<std::conditional_t<(std::is_same_v<Ps, Int128> || ...), Int128, LaneElement>>;
  template <class>
  using PlainArgument = PlainPack;

  /// A `terms()` with no parameters ignores its arguments, apart from their NULLs.
  static constexpr bool kIgnoresArguments = requires(F& f) { f.terms(); };
  static constexpr bool kValid =
      kIgnoresArguments || (kNumeric && requires(F& f, PlainArgument<Ps>... packs) { f.terms(packs...); });

  static auto of_plain(F& function, [[maybe_unused]] const Ps&... arguments) {
    if constexpr (kIgnoresArguments) {
      return function.terms();
    } else {
      return function.terms(PlainPack(arguments)...);
    }
  }

  static bool is_approximate([[maybe_unused]] F& function) {
    if constexpr (kFloating && !kIgnoresArguments) {
      using Ops = lanes::Watched<double>;
      return Ops::approximates([&] { function.terms(Pack<Ops>(Ps{1})...); });
    } else {
      return false;
    }
  }
};

template <class B>
using Terms = TermsOf<typename B::Function, typename B::Parameters>;

template <class B>
concept HasTerms = Terms<B>::kValid;

template <HasTerms B>
inline constexpr auto kTermKinds = []<class... Ps>(std::tuple<Ps...>*) {
  using Tuple = decltype(Terms<B>::of_plain(std::declval<typename B::Function&>(), std::declval<Ps>()...));
  static_assert(std::tuple_size_v<Tuple> <= kMaxTerms, "an aggregate may have at most 8 terms");
  return
      []<class... Ts>(std::tuple<Ts...>*) { return std::array{kind_of_term<Ts>()...}; }(static_cast<Tuple*>(nullptr));
}(static_cast<typename B::Parameters*>(nullptr));

/// How many limbs the terms before this one have.
template <class B>
constexpr std::size_t first_limb(std::size_t term) {
  std::size_t limbs = 0;
  for (std::size_t before = 0; before < term; ++before) limbs += limb_count(kTermKinds<B>[before]);
  return limbs;
}
template <class B, std::size_t Term>
inline constexpr std::size_t kFirstLimb = first_limb<B>(Term);

}  // namespace lanefold
