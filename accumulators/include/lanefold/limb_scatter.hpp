/// Adds a block's limbs to their groups' totals, a row at a time: a vector scatter would lose repeated groups. The
/// limbs of one row go through one register. Compiled for each ISA.
#pragma once

#include <lanefold/accumulator.hpp>
#include <lanefold/lanes/target.hpp>
#include <lanefold/terms.hpp>

namespace lanefold {

/// The ISAs' objects share data of the same name, so the size of a register must be part of the name.
template <std::size_t Limbs, std::size_t RegisterBytes = lanes::kRegisterBytes>
class LimbScatter {
 public:
  /// Totals wrap around. If any leaves its range the result is false, and the reversed signs then undo it all.
  static bool run(void* /*function*/, const void* const* /*arguments*/, std::size_t /*first*/, std::size_t /*last*/,
                  void* out) {
    const Scattering& job = *static_cast<const Scattering*>(out);
    const auto with = [&]<Totals Kind> {
      return job.rows.signs == nullptr ? add_rows<Kind, false>(job) : add_rows<Kind, true>(job);
    };
    if (job.kind == Totals::Copied) return with.template operator()<Totals::Copied>();
    if (job.kind == Totals::Cached) return with.template operator()<Totals::Cached>();
    return with.template operator()<Totals::Distant>();
  }

 private:
  static constexpr std::size_t kStride = limb_totals_for(Limbs);
  static constexpr std::size_t kWidth = kStride % 4 == 0 && RegisterBytes >= 32 ? 4 : kStride > 1 ? 2 : 1;
  using TwoWords = std::uint64_t __attribute__((vector_size(16)));
  using FourWords = std::uint64_t __attribute__((vector_size(32)));
  using Words = std::conditional_t<kWidth == 4, FourWords, std::conditional_t<kWidth == 2, TwoWords, std::uint64_t>>;
  struct Row {
    Words words;
  };

  /// Limbs `first` and on, of kWidth rows.
  static std::array<Row, kWidth> transposed(const std::int64_t* limbs, std::size_t first) {
    const auto limb = [&](std::size_t k) {
      Words words{};
      if (first + k < Limbs) std::memcpy(&words, limbs + (first + k) * kLimbStride, sizeof(words));
      return words;
    };
    if constexpr (kWidth == 1) {
      return {{{limb(0)}}};
    } else if constexpr (kWidth == 2) {
      return {{{__builtin_shufflevector(limb(0), limb(1), 0, 2)}, {__builtin_shufflevector(limb(0), limb(1), 1, 3)}}};
    } else {
      const auto even = [](Words a, Words b) { return __builtin_shufflevector(a, b, 0, 4, 2, 6); };
      const auto odd = [](Words a, Words b) { return __builtin_shufflevector(a, b, 1, 5, 3, 7); };
      const auto low = [](Words a, Words b) { return Row{__builtin_shufflevector(a, b, 0, 1, 4, 5)}; };
      const auto high = [](Words a, Words b) { return Row{__builtin_shufflevector(a, b, 2, 3, 6, 7)}; };
      const Words a = limb(0);
      const Words b = limb(1);
      const Words c = limb(2);
      const Words d = limb(3);
      return {low(even(a, b), even(c, d)), low(odd(a, b), odd(c, d)), high(even(a, b), even(c, d)),
              high(odd(a, b), odd(c, d))};
    }
  }

  template <Totals Kind, bool Signed>
  [[gnu::flatten]] static bool add_rows(const Scattering& job) {
    const GroupId* const groups = job.rows.groups;
    const std::int8_t* const signs = job.rows.signs;
    const std::size_t size = job.rows.size;
    const std::int64_t* const limbs = job.limbs;
    std::int64_t* const all_totals = job.totals;
    constexpr Words kAll = ~Words{};
    static constexpr std::array<Row, 3> kNegating{Row{kAll}, Row{}, Row{}};
    static constexpr std::array<Row, 3> kKeeping{Row{kAll}, Row{}, Row{kAll}};
    Words strayed{};

    const auto add = [&](std::size_t row, std::size_t copy, std::size_t limb, Words amount) {
      if (Kind == Totals::Distant && row + kPrefetchDistance < size)
        __builtin_prefetch(all_totals + groups[row + kPrefetchDistance] * kStride + limb, 1);
      if constexpr (Signed) {
        const std::size_t sign = signs[row] + 1;
        amount = ((amount ^ kNegating[sign].words) - kNegating[sign].words) & kKeeping[sign].words;
      }
      const std::size_t slot = Kind == Totals::Copied ? groups[row] * kTotalCopies + copy : groups[row];
      std::int64_t* const totals = all_totals + slot * kStride + limb;
      Words sum;
      std::memcpy(&sum, totals, sizeof(sum));
      sum += amount;
      std::memcpy(totals, &sum, sizeof(sum));
      strayed |= sum + kLimbTotalRange;
    };
    const auto add_some = [&](std::size_t first, std::size_t copy, std::size_t count) {
#pragma GCC unroll 4
      for (std::size_t limb = 0; limb < kStride; limb += kWidth) {
        const std::array<Row, kWidth> amounts = transposed(limbs + first, limb);
#pragma GCC unroll 4
        for (std::size_t i = 0; i < count; ++i) add(first + i, (copy + i) % kTotalCopies, limb, amounts[i].words);
      }
    };

    const NextBlock next(job.rows.arguments);
    std::size_t row = 0;
    for (; row + NextBlock::kStep <= size; row += NextBlock::kStep) {
      next.fetch(row);
#pragma GCC unroll 8
      for (std::size_t i = 0; i < NextBlock::kStep; i += kWidth) add_some(row + i, i, kWidth);
    }
    for (; row < size; ++row) add_some(row, 0, 1);
    std::uint64_t any = 0;
    for (std::size_t i = 0; i < kWidth; ++i) any |= load<std::uint64_t>(&strayed, i);
    return any >> 63 == 0;
  }
};

}  // namespace lanefold
