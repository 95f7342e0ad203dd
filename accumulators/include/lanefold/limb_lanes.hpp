/// The loops over columns of limbs, compiled for each ISA.
#pragma once

#include <lanefold/lanes/target.hpp>
#include <lanefold/limb_loops.hpp>

namespace lanefold {

/// The ISAs' objects share data of the same name, so the ISA must be part of the name.
template <std::size_t Width, Isa Target>
class LimbScatter {
 public:
  static bool run(const LimbWindow& window, const GroupRows& rows, const GroupTable& table, Scattering way) {
    LimbScatter loops(window, rows, table);
    switch (way) {
      case Scattering::Rows: loops.add_rows(); break;
      case Scattering::Copied: loops.add_to_copies(table.size()); break;
      case Scattering::Runs: loops.add_runs(rows.size); break;
      case Scattering::LongRuns: loops.add_long_runs(); break;
    }
    return loops.stayed_in_range();
  }

 private:
  static constexpr std::size_t kCopies = 4;
  using TwoWords = std::uint64_t __attribute__((vector_size(16)));
  using FourWords = std::uint64_t __attribute__((vector_size(32)));
  using Words = std::conditional_t<Width == 4, FourWords, std::conditional_t<Width == 2, TwoWords, std::uint64_t>>;
  struct Row {
    Words words;
  };

  LimbScatter(const LimbWindow& window, const GroupRows& rows, const GroupTable& table)
      : groups_(rows.groups),
        size_(rows.size),
        ahead_(rows.ahead),
        totals_{table.data() + window.offset, table.stride()} {
    for (std::size_t i = 0; i < Width; ++i) {
      amounts_[i] = window.amounts[i] == nullptr ? kZeroAmounts.data() : window.amounts[i];
      checked_[i] = window.amounts[i] == nullptr ? 0 : ~std::uint64_t{0} << (kTotalBits + 1);
    }
  }

  static Words load_words(const void* memory) {
    Words words;
    std::memcpy(&words, memory, sizeof(words));
    return words;
  }

  /// The amounts of `Width` rows.
  std::array<Row, Width> transposed(std::size_t row) const {
    const auto limb = [&](std::size_t k) { return load_words(amounts_[k] + row); };
    if constexpr (Width == 1) {
      return {{{limb(0)}}};
    } else if constexpr (Width == 2) {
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

  /// Calls `add(row, copy, amounts)` for each row, where `copy` goes round kCopies.
  template <class Add>
  void for_each_amount(std::size_t rows, Add add) const {
    std::size_t row = 0;
    for (; row + Lookahead::kStepRows <= rows; row += Lookahead::kStepRows) {
      if (ahead_ != nullptr) ahead_->step();
#pragma GCC unroll 16
      for (std::size_t first = 0; first < Lookahead::kStepRows; first += Width) {
        const std::array<Row, Width> amounts = transposed(row + first);
#pragma GCC unroll 4
        for (std::size_t i = 0; i < Width; ++i) add(row + first + i, (first + i) % kCopies, amounts[i].words);
      }
    }
    for (; row < rows; ++row) {
      std::array<std::uint64_t, Width> amounts;
      for (std::size_t i = 0; i < Width; ++i) amounts[i] = load<std::uint64_t>(amounts_[i], row);
      add(row, 0, load_words(amounts.data()));
    }
  }

  void add_to(GroupId group, Words amounts) {
    const Words sum = load_words(&totals_[group]) + amounts;
    std::memcpy(&totals_[group], &sum, sizeof(sum));
    reach_ |= sum + (std::uint64_t{1} << kTotalBits);
  }

  bool stayed_in_range() const {
    std::uint64_t strayed = 0;
    for (std::size_t i = 0; i < Width; ++i)
      strayed |= std::bit_cast<std::array<std::uint64_t, Width>>(reach_)[i] & checked_[i];
    return strayed == 0;
  }

  void add_rows() {
    for_each_amount(size_,
                    [&](std::size_t row, std::size_t /*copy*/, Words amounts) { add_to(groups_[row], amounts); });
  }

  void add_to_copies(std::size_t groups) {
    std::array<std::array<Row, kMostCopiedGroups>, kCopies> copies;
    for (auto& copy : copies) std::fill_n(copy.begin(), groups, Row{});
    for_each_amount(
        size_, [&](std::size_t row, std::size_t copy, Words amounts) { copies[copy][groups_[row]].words += amounts; });
    for (GroupId group = 0; group < groups; ++group) {
      for (const auto& copy : copies) add_to(group, copy[group].words);
    }
  }

  /// Whole steps of one group go down each limb's column. What follows the last such goes as short runs do.
  void add_long_runs() {
    using Part [[gnu::vector_size(lanes::kRegisterBytes)]] = std::uint64_t;
    constexpr std::size_t kLanes = lanes::kRegisterBytes / 8;
    constexpr std::size_t kStep = Lookahead::kStepRows;
    const auto advance = [&](std::size_t rows) {
      groups_ += rows;
      size_ -= rows;
      for (const std::int64_t*& limb : amounts_) limb += rows;
    };
    while (size_ > 0) {
      const GroupId group = groups_[0];
      const auto is_same = [&](std::size_t row) {
        std::uint64_t differences = 0;
        for (std::size_t i = 0; i < kStep / 2; ++i)
          differences |= load<std::uint64_t>(groups_ + row, i) ^ group * std::uint64_t{0x100000001};
        return differences == 0;
      };
      Part sums[Width]{};  // NOLINT(modernize-avoid-c-arrays): a template argument would lose the attribute
      std::size_t row = 0;
      for (; row + kStep <= size_ && is_same(row); row += kStep) {
        if (ahead_ != nullptr) ahead_->step();
#pragma GCC unroll 32
        for (std::size_t i = 0; i < Width * kStep / kLanes; ++i) {
          Part part;
          std::memcpy(&part, amounts_[i % Width] + row + i / Width * kLanes, sizeof(part));
          sums[i % Width] += part;
        }
      }
      std::array<std::uint64_t, Width> totals{};
      for (std::size_t i = 0; row > 0 && i < Width * kLanes; ++i) totals[i / kLanes] += sums[i / kLanes][i % kLanes];
      add_to(group, load_words(totals.data()));
      advance(row);
      const std::size_t mixed = std::min(size_, kStep);
      if (mixed > 0) add_runs(mixed);
      advance(mixed);
    }
  }

  void add_runs(std::size_t rows) {
    GroupId group = groups_[0];
    Words run{};
    for_each_amount(rows, [&](std::size_t row, std::size_t /*copy*/, Words amounts) {
      if (groups_[row] != group) [[unlikely]] {
        add_to(std::exchange(group, groups_[row]), run);
        run = Words{};
      }
      run += amounts;
    });
    add_to(group, run);
  }

  const GroupId* groups_;
  std::size_t size_;
  Lookahead* ahead_;
  Strided<char> totals_;
  std::array<const std::int64_t*, Width> amounts_;
  std::array<std::uint64_t, Width> checked_;
  Words reach_{};
};

template <Isa Target = lanes::kTarget>
struct LimbLanes {
  [[gnu::flatten]] static bool scatter(const LimbWindow& window, const GroupRows& rows, const GroupTable& table,
                                       Scattering way) {
    if (window.width == 1) return LimbScatter<1, Target>::run(window, rows, table, way);
    if constexpr (lanes::kRegisterBytes >= 32) {
      if (window.width == 4) return LimbScatter<4, Target>::run(window, rows, table, way);
    }
    bool in_range = true;
    for (std::size_t first = 0; first < window.width; first += 2) {
      const LimbWindow half{window.offset + 8 * first, 2, {window.amounts[first], window.amounts[first + 1]}};
      in_range = LimbScatter<2, Target>::run(half, rows, table, way) && in_range;
    }
    return in_range;
  }

  static void apply_signs(const std::int64_t* amounts, const std::int8_t* __restrict signs, std::size_t rows,
                          std::int64_t* out) {
    std::size_t row = 0;
    if constexpr (lanes::kRegisterBytes >= 32) {
      using Words = std::int64_t __attribute__((vector_size(lanes::kRegisterBytes)));
      using Unsigned = std::uint64_t __attribute__((vector_size(lanes::kRegisterBytes)));
      constexpr std::size_t kLanes = lanes::kRegisterBytes / 8;
      Words low_bits;  // Each lane tests its own byte of the signs.
      for (std::size_t lane = 0; lane < kLanes; ++lane) low_bits[lane] = std::int64_t{1} << (8 * lane);
      for (; row + kLanes <= rows; row += kLanes) {
        const Words own = Words{} + load<std::conditional_t<kLanes == 8, std::int64_t, std::uint32_t>>(signs + row);
        const auto amount = load<Unsigned>(amounts + row);
        const Unsigned counted = (own & low_bits) != 0 ? amount : Unsigned{};
        store(out + row, 0, (own & (low_bits + low_bits)) != 0 ? 0 - amount : counted);
      }
    }
    for (; row < rows; ++row) {
      const auto sign = static_cast<std::uint64_t>(std::int64_t{signs[row]});
      const std::uint64_t negating = 0 - (sign >> 63);
      store(out, row, ((load<std::uint64_t>(amounts, row) ^ negating) - negating) & (0 - (sign & 1)));
    }
  }

  static bool all_within(const std::int64_t* numbers, std::size_t rows, int bits) {
    std::uint64_t reach = 0;
    for (std::size_t row = 0; row < rows; ++row)
      reach |= load<std::uint64_t>(numbers, row) + (std::uint64_t{1} << bits);
    return reach >> (bits + 1) == 0;
  }

  static bool all_zero(const std::int64_t* numbers, std::size_t rows) {
    std::int64_t bits = 0;
    for (std::size_t row = 0; row < rows; ++row) bits |= numbers[row];
    return bits == 0;
  }

  static void subtract(const std::int64_t* from, const std::int64_t* amounts, std::size_t rows,
                       std::int64_t* __restrict out) {
    for (std::size_t row = 0; row < rows; ++row)
      out[row] = load<std::int64_t>(from, row) - load<std::int64_t>(amounts, row);
  }

  /// Within a register, each lane gains the one before it, then the one two before, and so on.
  static bool run_up(std::int64_t total, const std::int64_t* amounts, std::size_t rows, std::int64_t* __restrict out) {
    constexpr std::uint64_t kHalfRange = std::uint64_t{1} << kTotalBits;
    std::uint64_t reach = 0;
    std::size_t row = 0;
    if constexpr (lanes::kRegisterBytes >= 32) {
      using Words = std::uint64_t __attribute__((vector_size(lanes::kRegisterBytes)));
      constexpr std::size_t kLanes = lanes::kRegisterBytes / 8;
      const auto picked = []<std::size_t... Lane>(Words words, auto source, std::index_sequence<Lane...>) {
        return __builtin_shufflevector(words, Words{}, decltype(source){}(Lane)...);
      };
      const auto moved_up = [&]<std::size_t By>(Words words, std::integral_constant<std::size_t, By>) {
        const auto source = [](std::size_t lane) { return lane < By ? kLanes + lane : lane - By; };
        return picked(words, source, std::make_index_sequence<kLanes>());
      };
      Words before = Words{} + static_cast<std::uint64_t>(total);
      Words reaches{};
      for (; row + kLanes <= rows; row += kLanes) {
        auto sums = load<Words>(amounts + row);
        sums += moved_up(sums, std::integral_constant<std::size_t, 1>());
        sums += moved_up(sums, std::integral_constant<std::size_t, 2>());
        if constexpr (kLanes == 8) sums += moved_up(sums, std::integral_constant<std::size_t, 4>());
        store(out + row, 0, sums + before);
        reaches |= sums + before + kHalfRange;
        before += sums[kLanes - 1];
      }
      total = static_cast<std::int64_t>(before[0]);
      for (std::size_t lane = 0; lane < kLanes; ++lane) reach |= reaches[lane];
    }
    for (; row < rows; ++row)
      reach |= static_cast<std::uint64_t>(out[row] = total += load<std::int64_t>(amounts, row)) + kHalfRange;
    return reach >> (kTotalBits + 1) == 0;
  }

  static void split(const std::int64_t* amounts, std::size_t rows, std::int64_t* low, std::int64_t* __restrict high) {
    for (std::size_t row = 0; row < rows; ++row) {
      const auto amount = load<std::int64_t>(amounts, row);
      high[row] = amount >> 32;
      low[row] = amount & 0xFFFFFFFF;
    }
  }

  static constexpr LimbLoops kLoops{scatter, apply_signs, all_within, all_zero, subtract, run_up, split};
};

}  // namespace lanefold
