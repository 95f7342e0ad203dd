/// The loop that makes results from limb totals by a function's `guess_value`, compiled for each ISA.
#pragma once

#include <bit>

#include <lanefold/lanes/target.hpp>
#include <lanefold/terms.hpp>

namespace lanefold {

template <class B, Isa Target = lanes::kTarget, class Indices = std::make_index_sequence<kTermKinds<B>.size()>>
class GuessLoop;

template <class B, Isa Target, std::size_t... T>
class GuessLoop<B, Target, std::index_sequence<T...>> {
 public:
  /// With `narrow`, each float's first limb is within 2^50. False if any result is kUnsure.
  static bool run(void* function, const TermTotals* totals, std::size_t count, bool narrow, double* out) {
    auto& own = *static_cast<typename B::Function*>(function);
    narrow ? guess<true>(own, totals, count, out) : guess<false>(own, totals, count, out);
    constexpr auto kInfinity = std::bit_cast<std::int64_t>(std::numeric_limits<double>::infinity());
    std::int64_t signs = 0;  // Compilers make poor lanes of `isnan`.
    for (std::size_t i = 0; i < count; ++i) signs |= kInfinity - std::bit_cast<std::int64_t>(std::abs(out[i]));
    return signs >= 0;
  }

 private:
  static constexpr std::int64_t kLimb = (std::int64_t{1} << kLimbBits) - 1;

  template <bool Narrow>
  [[gnu::flatten]] static void guess(Local<typename B::Function> function, const TermTotals* totals, std::size_t count,
                                     double* __restrict out) {
    const std::array<TermTotals, sizeof...(T)> own{totals[T]...};
    for (std::size_t i = 0; i < count; ++i) {
      const std::array<NearSum, sizeof...(T)> sums{near_sum<kTermKinds<B>[T], Narrow>(own[T], i)...};
      double value = function.guess_value(sums[T]...);
      // Whether a group without rows is overdrawn is for the exact sums to say.
      ((value = kTermKinds<B>[T] != TermKind::Count || sums[T].high > 0 ? value : kUnsure), ...);
      out[i] = value;
    }
  }

  /// Of a number within 2^51. Few ISAs have an instruction for this, or for a signed shift.
  static double as_double(std::int64_t number) {
    constexpr double kRounder = 0x1.8p52;
    return std::bit_cast<double>(static_cast<std::uint64_t>(number) + std::bit_cast<std::uint64_t>(kRounder)) -
           kRounder;
  }
  template <int Bits>
  static std::int64_t above(std::int64_t number) {
    constexpr std::uint64_t kSign = std::uint64_t{1} << 63;
    return static_cast<std::int64_t>(((static_cast<std::uint64_t>(number) ^ kSign) >> Bits) - (kSign >> Bits));
  }

  template <bool Narrow>
  static NearSum of_two_limbs(std::int64_t first, std::int64_t second, const TermTotals& totals) {
    const auto upper = static_cast<std::int64_t>(static_cast<std::uint64_t>(first) +
                                                 static_cast<std::uint64_t>(above<kLimbBits>(second)));
    const double rest = as_double(second & kLimb) * totals.units[1];
    if constexpr (Narrow) return {as_double(upper) * totals.units[0], rest, 0};
    const double top = as_double(above<12>(upper)) * (0x1p12 * totals.units[0]);
    const double middle = as_double(upper & 0xFFF) * totals.units[0];
    // Each part is zero or larger than the next, so one subtraction finds what an addition lost.
    const double below = middle + rest;
    const double high = top + below;
    return {high, below - (high - top), std::abs(rest - (below - middle))};
  }

  template <TermKind Kind, bool Narrow>
  static NearSum near_sum(const TermTotals& totals, std::size_t i) {
    const std::int64_t first = totals.limbs[0][i];
    if constexpr (Kind == TermKind::Count) {
      return {as_double(first), 0, 0};
    } else if constexpr (Kind == TermKind::Integer) {
      return {as_double(above<32>(first)) * 0x1p32, as_double(first & 0xFFFFFFFF), 0};
    } else if constexpr (Kind == TermKind::Float) {
      return of_two_limbs<Narrow>(first, totals.limbs[1][i], totals);
    } else {
      const std::int64_t third = totals.limbs[2][i];
      NearSum sum = of_two_limbs<Narrow>(first, totals.limbs[1][i] + above<kLimbBits>(third), totals);
      sum.low = FloatSum::add_to(sum.high, sum.low);
      sum.slack += std::abs(FloatSum::add_to(sum.low, as_double(third & kLimb) * totals.units[2]));
      return sum;
    }
  }
};

}  // namespace lanefold
