/// Drives an aggregate that is written as terms.
#pragma once

#include <array>
#include <span>

#include <lanefold/accumulator.hpp>
#include <lanefold/terms.hpp>

namespace lanefold {

/// A group's value is its limb totals plus its exact sums. Blocks add to the limb totals, with one integer addition
/// for each limb. The exact sums take what does not fit, and exist only up to the last group that needed them.
class SumAccumulator : public Accumulator {
 public:
  ~SumAccumulator() override;
  void grow(std::size_t groups) override;
  void keep(std::span<const GroupId> groups) override;
  std::size_t bytes() const override;
  void emit(std::span<const GroupId> groups, Results& out) override;
  void reset(GroupId group) override;
  void retire(GroupId group, Results& out) override;
  void merge(GroupId into, GroupId from) override;
  void swap(GroupId a, GroupId b) override;
  void save(GroupId group, Writer& writer) override;
  void restore(GroupId group, Reader& reader) override;
  void merge_saved(GroupId group, Reader& reader) override;
  std::unique_ptr<Slider> make_slider(std::size_t frame_rows) override;

 protected:
  /// One group's exact sums, in the order of their terms.
  struct Sums {
    IntegerSum* integers;
    FloatSum* floats;
  };

  SumAccumulator(const Overload& overload, const Context& context, std::span<const TermKind> kinds);
  void attach(void* function) { function_ = function; }

  Sums sums_of(GroupId group) {
    if (group >= summed_groups_) [[unlikely]]
      make_sums(group);
    return {integers_.data() + group * integer_count_, floats_.data() + group * float_count_};
  }

  virtual void add_row(Sums sums, const BlockRow& row, int sign) = 0;
  virtual void write_value(Sums sums, ColumnBuilder& out) = 0;
  /// Writes a value for each of `count` sets of limb totals. Limb k of set i is at k * kLimbStride + i. They
  /// are small enough for `sum_of_limbs`.
  virtual void write_small_totals(const std::int64_t* totals, std::size_t count, ColumnBuilder& out) = 0;

  static constexpr std::size_t kMaxLimbs = 3 * kMaxTerms;
  const std::array<double, kMaxLimbs>& units() const { return units_; }

 private:
  class LimbSlider;

  void apply(const GroupRows& rows) override;
  void apply_in_steps(const GroupRows& rows, const Step* steps, Results& out) override;

  void write_totals(const std::int64_t* totals, std::size_t count, ColumnBuilder& out);
  void emit_limb_totals(std::span<const GroupId> groups, Results& out);
  void prepare_limbs(const GroupRows& rows);
  bool cut_into_limbs(const GroupRows& rows);
  GroupRows add_misfits(GroupRows rows);
  void add_to_one_group(const GroupRows& rows);
  void add_to_groups(const GroupRows& rows);
  bool scatter(const GroupRows& rows, std::int64_t* totals, Totals kind);
  bool add_to_few_groups(const GroupRows& rows);
  void add_to_total(GroupId group, std::size_t limb, Int128 amount);
  void adapt(const GroupRows& rows);
  void choose_units(const GroupRows& rows);

  void make_sums(GroupId group);
  void add_limb(Sums sums, std::size_t limb, std::int64_t amount) const;
  void add_limbs(Sums sums, GroupId group) const;
  void drain(GroupId group);
  Sums clear_scratch();
  Sums total_of(GroupId group);
  void add_sums(Sums to, Sums from) const;
  std::int64_t* limb_column(std::size_t limb) { return block_limbs_.data() + limb * kLimbStride; }

  std::span<const TermKind> kinds_;
  void* function_ = nullptr;
  DenseLoop map_ = nullptr;
  DenseLoop reduce_ = nullptr;
  std::size_t limb_count_ = 0;
  std::size_t stride_ = 0;  ///< Of the groups' limb totals.
  std::size_t integer_count_ = 0;
  std::size_t float_count_ = 0;
  std::array<TermKind, kMaxLimbs> limb_kinds_{};
  std::array<std::uint8_t, kMaxLimbs> limb_sums_{};  ///< Which of the integer or float sums a limb belongs to.
  std::array<double, kMaxLimbs> units_{};
  bool has_units_ = false;
  std::size_t misfits_ = 0;  ///< Since the units were chosen.

  std::size_t groups_ = 0;
  std::size_t summed_groups_ = 0;
  PageVector<std::int64_t> limb_totals_;
  PageVector<IntegerSum> integers_;
  PageVector<FloatSum> floats_;

  PageVector<std::int64_t> block_limbs_;
  PageVector<std::int64_t> emitted_limbs_;
  std::array<std::int8_t, kBlockRows> fitting_signs_{};
  std::array<IntegerSum, kMaxTerms> scratch_integers_;
  std::array<FloatSum, kMaxTerms> scratch_floats_;
};

/// The exact sum of one term, from its limb totals, which lie kLimbStride apart. A float's must be below 2^62, and the
/// first of a product's below 2^52.
template <TermKind Kind>
auto sum_of_limbs(const std::int64_t* totals, [[maybe_unused]] const double* units) {
  // The bits are dealt out so that each part has few enough for a double.
  constexpr std::int64_t kLimb = (std::int64_t{1} << kLimbBits) - 1;
  [[maybe_unused]] const auto part = [&](std::int64_t amount, std::size_t limb) {
    return static_cast<double>(amount) * units[limb];
  };
  if constexpr (Kind == TermKind::Float) {
    const std::int64_t upper = totals[0] + (totals[kLimbStride] >> kLimbBits);
    const std::int64_t rest = (upper & 0x3FF) << kLimbBits | (totals[kLimbStride] & kLimb);
    if ((rest & 0xFF) == 0) [[likely]]
      return FloatSum(part(upper & ~0x3FF, 0), part(rest, 1), 0);
    return FloatSum(part(upper & ~0x3FF, 0), part(rest & ~0xFF, 1), part(rest & 0xFF, 1));
  } else if constexpr (Kind == TermKind::FloatProduct) {
    const std::int64_t middle = totals[kLimbStride] + (totals[2 * kLimbStride] >> kLimbBits);
    return FloatSum(part(totals[0] + (middle >> kLimbBits), 0), part(middle & kLimb, 1),
                    part(totals[2 * kLimbStride] & kLimb, 2));
  } else {
    return IntegerSum(*totals);
  }
}

/// The sum that term `T` goes to, among a group's sums.
template <class B, std::size_t T, class Sums>
auto& sum_of_term(Sums sums) {
  constexpr bool kFloat = is_float(kTermKinds<B>[T]);
  constexpr auto kIndex = std::count_if(kTermKinds<B>.begin(), kTermKinds<B>.begin() + T,
                                        [](TermKind kind) { return is_float(kind) == kFloat; });
  if constexpr (kFloat) {
    return sums.floats[kIndex];
  } else {
    return sums.integers[kIndex];
  }
}

template <class B, std::size_t... T>
constexpr bool has_value_of_sums(std::index_sequence<T...> /*terms*/) {
  return requires(typename B::Function& f,
                  const std::conditional_t<is_float(kTermKinds<B>[T]), FloatSum, IntegerSum>&... sums) {
    { f.get_value(sums...) } -> ResultOf<typename B::Result>;
  };
}

template <class B>
concept HasValueOfSums = HasTerms<B> && has_value_of_sums<B>(std::make_index_sequence<kTermKinds<B>.size()>());

template <class B, class Indices = std::make_index_sequence<kTermKinds<B>.size()>>
class TypedSumAccumulator;

template <class B, std::size_t... T>
class TypedSumAccumulator<B, std::index_sequence<T...>> final : public SumAccumulator {
 public:
  TypedSumAccumulator(const Overload& overload, const Context& context)
      : SumAccumulator(overload, context, kTermKinds<B>),
        instance_(context),
        checks_(context.updating && !context.provisional) {
    attach(&instance_.function);
  }
  void close() override { instance_.close(); }
  bool is_approximate() override { return Terms<B>::is_approximate(instance_.function); }

  void update_row(GroupId group, std::span<const Datum> arguments, int sign) override {
    if (is_complete(arguments)) add(sums_of(group), DatumRow{arguments}, sign);
  }

 private:
  void add_row(Sums sums, const BlockRow& row, int sign) override { add(sums, row, sign); }

  [[gnu::always_inline]] auto value_of(const auto&... sums) {
    const auto all_zero = [&] { return (sums.is_zero() && ...); };
    if (checks_ && (is_overdrawn<kTermKinds<B>[T]>(sums, all_zero) || ...)) fail_as_overdrawn();
    return instance_.function.get_value(sums...);
  }

  /// No rows give a negative count, or a sum beside a count of none.
  template <TermKind Kind>
  static bool is_overdrawn([[maybe_unused]] const auto& sum, [[maybe_unused]] auto all_zero) {
    if constexpr (Kind == TermKind::Count) {
      return sum.is_negative() || (sum.is_zero() && !all_zero());
    } else if constexpr (is_float(Kind)) {
      return sum.is_overdrawn();
    } else {
      return false;
    }
  }

  void write_value(Sums sums, ColumnBuilder& out) override {
    write_result<typename B::Result>(out, value_of(sum_of_term<B, T>(sums)...));
  }

  [[gnu::flatten]] void write_small_totals(const std::int64_t* totals, std::size_t count, ColumnBuilder& out) override {
    const auto own_units = load<std::array<double, kFirstLimb<B, sizeof...(T)>>>(units().data());
    write_results<typename B::Result>(out, count, nullptr, [&](std::size_t i) {
      return value_of(
          sum_of_limbs<kTermKinds<B>[T]>(totals + kFirstLimb<B, T> * kLimbStride + i, &own_units[kFirstLimb<B, T>])...);
    });
  }

  template <class Source>
  [[gnu::always_inline]] void add(Sums sums, const Source& source, int sign) {
    const auto terms =
        B::apply(source, [&](const auto&... values) { return Terms<B>::of_plain(instance_.function, values...); });
    (add_term(sum_of_term<B, T>(sums), std::get<T>(terms), sign), ...);
  }

  template <class Sum, class Term>
  [[gnu::always_inline]] static void add_term(Sum& sum, [[maybe_unused]] const Term& term, int sign) {
    const auto checked = [](const auto& pack) {
      if (pack.overflow.any()) fail("overflow in a term");
      return pack.raw;
    };
    if constexpr (std::is_same_v<Term, One>) {
      sum.add(sign);
    } else if constexpr (Lanes<Term>) {
      sum.add(checked(term), sign);
    } else {
      sum.add_product(checked(term.a), checked(term.b), sign);
    }
  }

  Instance<B> instance_;
  bool checks_;
};

}  // namespace lanefold
