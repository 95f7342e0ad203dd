/// The loops that cut terms into limbs, compiled for each ISA.
#pragma once

#include <lanefold/guess_lanes.hpp>
#include <lanefold/lanes/backends.hpp>
#include <lanefold/lanes/decimals.hpp>
#include <lanefold/lanes/exact.hpp>
#include <lanefold/lanes/product_error.hpp>
#include <lanefold/limb_lanes.hpp>
#include <lanefold/terms.hpp>

namespace lanefold {

/// Cuts the terms of one pack of rows.
template <class B, class Ints>
struct LimbCutter {
  using Ops = typename Ints::template With<double>;
  using V = Pack<Ops>;
  using Bits = typename Ints::Register;
  static constexpr std::size_t kLimbs = first_limb<B>(kTermKinds<B>.size());

  /// Adding 1.5 * 2^52 units rounds a double to whole units, and leaves their count in its low bits.
  static constexpr double kRounder = 0x1.8p52;

  const double* units;
  /// Each is its limb plus `bias`, which a loop that only adds them up can take off at the end.
  std::array<Bits, kLimbs> biased{};
  Bits misfit = Ints::splat(0);
  Bits strayed = Ints::splat(0);   ///< A sum's bits that differ from its rounder's. Those above the fraction matter.
  Bits leftover = Ints::splat(0);  ///< Not zero, but for the sign, if anything is left below the last limb.

  template <std::size_t Limb>
  Bits bias() const {
    if constexpr (is_float(kind_of_limb<B>(Limb))) {
      return Ops::bits(rounder(Limb).raw);
    } else {
      return Ints::splat(0);
    }
  }

  /// Counts need no cutting.
  template <std::size_t At>
  void cut(One /*one*/) {}

  template <std::size_t At>
  void cut(Pack<Ints> term) {
    biased[At] = term.raw;
    note(term.overflow.marks);
  }
  template <std::size_t At>
  void cut(Product<Pack<Ints>> term) {
    cut<At>(term.a * term.b);
  }

  template <std::size_t At>
  void cut(V term) {
    cut_in_two<At>(term);
    note(term.overflow.marks);
  }
  template <std::size_t At>
  void cut(Product<V> term) {
    const V rounded = term.a * term.b;
    cut<At>(rounded);
    const Bits middle = Ints::subtract(biased[At + 1], bias<At + 1>());
    cut_in_two<At + 1>(lanes::product_error(term.a, term.b, rounded));
    biased[At + 1] = Ints::add(biased[At + 1], middle);
    const auto underflowed = rounded == 0 && term.a != 0;
    leftover = leftover | Ops::bits(if_else(underflowed, term.b, 0.0).raw);
  }
  template <std::size_t At>
  void cut(Product<V, Pack<Ints>> term) {
    const V count = term.b;
    cut<At>(Product<V>{term.a, overflow_where(abs(count) >= 0x1p53, count)});
  }

  /// Not zero in the lanes where anything cut so far did not fit.
  Bits misfits() const {
    return misfit | (strayed & Ints::splat(-(std::int64_t{1} << 52))) |
           (leftover & Ints::splat(std::numeric_limits<std::int64_t>::max()));
  }

 private:
  void note(const Bits& marks) { misfit = misfit | marks; }
  V rounder(std::size_t limb) const { return units[limb] * kRounder; }

  /// Every step is exact. If the upper limb holds its part, the rest is small enough for the lower.
  template <std::size_t At>
  void cut_in_two(V x) {
    const V upper = x + rounder(At);
    const V rest = x - (upper - rounder(At));
    const V lower = rest + rounder(At + 1);
    biased[At] = Ops::bits(upper.raw);
    biased[At + 1] = Ops::bits(lower.raw);
    strayed = strayed | (biased[At] ^ bias<At>());
    leftover = leftover | (Ops::bits(rest.raw) ^ Ops::bits((lower - rounder(At + 1)).raw));
  }
};

template <class B, class Indices = std::make_index_sequence<std::tuple_size_v<typename B::Parameters>>>
struct TermLoops;

template <class B, std::size_t... I>
struct TermLoops<B, std::index_sequence<I...>> {
  using F = typename B::Function;
  using Columns = std::array<const void*, sizeof...(I)>;
  template <std::size_t Index>
  using P = std::tuple_element_t<Index, typename B::Parameters>;

  static constexpr std::size_t kLimbs = first_limb<B>(kTermKinds<B>.size());

  template <class Ints, class From>
  static auto load_pack(const void* column, std::size_t row) {
    if constexpr (std::is_same_v<From, Int128>) {
      return lanes::Decimals<Ints>::load(column, row);
    } else {
      return to<typename Terms<B>::template Wide<From>>(lanes::ArgumentFor<Ints, From>::load(column, row));
    }
  }

  template <class Ints>
  static void cut_rows(LimbCutter<B, Ints>& cutter, F& function, const Columns& columns, std::size_t row) {
    const auto terms = Terms<B>::of(function, load_pack<Ints, P<I>>(columns[I], row)...);
    [&]<std::size_t... T>(std::index_sequence<T...>) {
      (cutter.template cut<first_limb<B>(T)>(std::get<T>(terms)), ...);
    }(std::make_index_sequence<kTermKinds<B>.size()>());
  }

  /// Leaves out counts.
  template <class Visit>
  static void for_each_limb(Visit visit) {
    [&]<std::size_t... K>(std::index_sequence<K...>) {
      ((std::bool_constant<kind_of_limb<B>(K) == TermKind::Count>() ? void()
                                                                    : visit(std::integral_constant<std::size_t, K>())),
       ...);
    }(std::make_index_sequence<kLimbs>());
  }

  /// What a loop is given, in copies that the compiler knows that no store can change.
  struct Given {
    LimbBuffer buffer;
    std::array<double, kLimbs> units;
    Columns columns;

    Given(const void* const* arguments, const void* out)
        : buffer(load<LimbBuffer>(out)), units(load<decltype(units)>(buffer.units)), columns{arguments[I]...} {}
  };

  /// The hardware's own prefetching stops at each page, and leaves a lone core short of the memory's bandwidth.
  static void prefetch(const Columns& columns, std::size_t row) {
    constexpr std::size_t kAhead = 4096;
    (__builtin_prefetch(static_cast<const char*>(columns[I]) + row * sizeof(P<I>) + kAhead), ...);
  }

  template <class Ints>
  struct Map {
    [[gnu::flatten]] static bool run(void* function, const void* const* arguments, std::size_t first, std::size_t last,
                                     void* out) {
      const Given given(arguments, out);
      lanes::Overflow<Ints> any_misfit;
      for (std::size_t row = first; row < last; row += Ints::kSize) {
        LimbCutter<B, Ints> cutter{given.units.data()};
        cut_rows(cutter, *static_cast<F*>(function), given.columns, row);
        for_each_limb([&](auto k) {
          Ints::store(given.buffer.limbs + k * kLimbStride, row,
                      Ints::subtract(cutter.biased[k], cutter.template bias<k>()));
        });
        if (given.buffer.misfit != nullptr) Ints::store(given.buffer.misfit, row, cutter.misfits());
        any_misfit = any_misfit | lanes::Overflow<Ints>{cutter.misfits()};
      }
      return !any_misfit.any();
    }
  };

  /// Adds up in registers. A block of limbs below 2^52 cannot overflow them.
  template <class Ints>
  struct Reduce {
    [[gnu::flatten]] static bool run(void* function, const void* const* arguments, std::size_t first, std::size_t last,
                                     void* out) {
      const Given given(arguments, out);
      LimbCutter<B, Ints> cutter{given.units.data()};
      std::array<typename Ints::Register, kLimbs> totals;
      for_each_limb([&](auto k) { totals[k] = Ints::splat(0); });
      auto reach = Ints::splat(0);
      for (std::size_t row = first; row < last; row += Ints::kSize) {
        if constexpr (Ints::kSize > 1) prefetch(given.columns, row);
        cut_rows(cutter, *static_cast<F*>(function), given.columns, row);
        for_each_limb([&](auto k) {
          totals[k] = Ints::add(totals[k], cutter.biased[k]);
          if constexpr (!is_float(kind_of_limb<B>(k)))
            reach = reach | Ints::add(cutter.biased[k], Ints::splat(std::int64_t{1} << 52));
        });
      }
      for_each_limb([&](auto k) {
        auto total =
            static_cast<std::uint64_t>(Pack<Ints>(cutter.template bias<k>(), {}).to_array()[0]) * (first - last);
        for (const std::int64_t lane : Pack<Ints>(totals[k], {}).to_array()) total += static_cast<std::uint64_t>(lane);
        given.buffer.limbs[k] = static_cast<std::int64_t>(total);
      });
      return !lanes::Overflow<Ints>{cutter.misfits() | (reach & Ints::splat(-(std::int64_t{1} << 53)))}.any();
    }
  };
};

template <class B>
constexpr IsaCode aggregate_isa_code() {
  IsaCode code = no_isa_code();
  if constexpr (HasTerms<B>) {
    code.limbs = &LimbLanes<>::kLoops;
    if constexpr (HasGuessValue<B>) code.guess = GuessLoop<B>::run;
    if constexpr (!Terms<B>::kIgnoresArguments) {
      code.map = on_each_backend<std::int64_t, TermLoops<B>::template Map>();
      code.reduce = on_each_backend<std::int64_t, TermLoops<B>::template Reduce>();
    }
  }
  return code;
}

}  // namespace lanefold
