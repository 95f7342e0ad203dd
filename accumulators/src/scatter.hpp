/// Adds a block's limbs to their groups' totals, a row at a time: a vector scatter would lose repeated groups.
#pragma once

#include <lanefold/accumulator.hpp>
#include <lanefold/terms.hpp>

namespace lanefold {

/// Totals wrap around. The result says whether any did, and then the same call with the signs reversed undoes it all.
template <std::size_t Limbs, bool Signed, bool Prefetch>
[[gnu::flatten]] bool scatter(const GroupRows& rows, const std::int64_t* __restrict limbs, std::size_t stride,
                              std::int64_t* __restrict all_totals) {
  // A row's neighbouring limbs go through one register, which halves the stores.
  using Pair = std::uint64_t __attribute__((vector_size(16)));
  static constexpr std::array<Pair, 3> kNegating{Pair{~0ULL, ~0ULL}, Pair{}, Pair{}};
  static constexpr std::array<Pair, 3> kKeeping{Pair{~0ULL, ~0ULL}, Pair{}, Pair{~0ULL, ~0ULL}};
  const GroupId* const groups = rows.groups;
  const std::int8_t* const signs = rows.signs;
  const std::size_t size = rows.size;
  Pair wrapped{};
  std::uint64_t last_wrapped = 0;

  const auto add = []<class T>(void* total, T amount, T negating, T keeping, T& marks) {
    if constexpr (Signed) {
      const T plain = amount;
      amount = ((plain ^ negating) - negating) & keeping;
      marks |= plain & amount & negating;  // The lowest number has no opposite.
    }
    const T before = load<T>(total);
    store(total, 0, before + amount);
    marks |= (before ^ (before + amount)) & (amount ^ (before + amount));
  };
  // Two rows at a time, whose limbs two loads and two shuffles turn into pairs.
  const auto add_row = [&]<int Second>(std::size_t first, std::integral_constant<int, Second> /*which*/) {
    const std::size_t row = first + Second;
    if (Prefetch && row + kPrefetchDistance < size) {
      const std::int64_t* ahead = all_totals + groups[row + kPrefetchDistance] * stride;
      __builtin_prefetch(ahead, 1);
      if (8 % Limbs != 0) __builtin_prefetch(ahead + Limbs - 1, 1);
    }
    std::int64_t* totals = all_totals + groups[row] * stride;
    const std::size_t sign = Signed ? signs[row] + 1 : 2;
#pragma GCC unroll 4
    for (std::size_t k = 0; k + 1 < Limbs; k += 2) {
      const Pair amounts =
          __builtin_shufflevector(load<Pair>(limbs + k * kLimbStride + first),
                                  load<Pair>(limbs + (k + 1) * kLimbStride + first), Second, Second + 2);
      add(totals + k, amounts, kNegating[sign], kKeeping[sign], wrapped);
    }
    if constexpr (Limbs % 2 == 1) {
      add(totals + Limbs - 1, load<std::uint64_t>(limbs, (Limbs - 1) * kLimbStride + row),
          load<std::uint64_t>(&kNegating[sign]), load<std::uint64_t>(&kKeeping[sign]), last_wrapped);
    }
  };

  const NextBlock next(rows.arguments);
  std::size_t row = 0;
  for (; row + 1 < size; row += 2) {
    if (row % NextBlock::kStep == 0) next.fetch(row);
    add_row(row, std::integral_constant<int, 0>());
    add_row(row, std::integral_constant<int, 1>());
  }
  if (row < size) add_row(row, std::integral_constant<int, 0>());
  return (wrapped[0] | wrapped[1] | last_wrapped) >> 63 != 0;
}

using Scatter = bool (*)(const GroupRows&, const std::int64_t*, std::size_t, std::int64_t*);
inline constexpr std::size_t kMostLimbsAtOnce = 6;

template <bool Signed, bool Prefetch>
inline constexpr std::array<Scatter, kMostLimbsAtOnce> kScatters{
    scatter<1, Signed, Prefetch>, scatter<2, Signed, Prefetch>, scatter<3, Signed, Prefetch>,
    scatter<4, Signed, Prefetch>, scatter<5, Signed, Prefetch>, scatter<6, Signed, Prefetch>};

inline Scatter scatter_for(std::size_t limbs, bool is_signed, bool prefetch) {
  if (is_signed) return (prefetch ? kScatters<true, true> : kScatters<true, false>)[limbs - 1];
  return (prefetch ? kScatters<false, true> : kScatters<false, false>)[limbs - 1];
}

}  // namespace lanefold
