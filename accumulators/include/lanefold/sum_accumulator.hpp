/// Drives an aggregate that is written as terms.
#pragma once

#include <array>
#include <span>

#include <lanefold/frame_rows.hpp>
#include <lanefold/sum_table.hpp>

namespace lanefold {

/// One call of such an aggregate. It cuts the terms that no earlier call has, and makes its results from the table.
class SumAccumulator : public Accumulator {
 public:
  ~SumAccumulator() override;
  bool is_approximate() override { return trace_.approximate; }
  void grow(std::size_t groups) override { table().grow(groups); }
  void keep(std::span<const GroupId> groups) override;
  std::size_t bytes() const override;
  void emit(std::span<const GroupId> groups, Results& out) override;
  void reset(GroupId group) override;
  void reset_each(std::span<const GroupId> groups) override;
  void retire(GroupId group, Results& out) override;
  void merge(GroupId into, GroupId from) override;
  void merge_each(std::span<const GroupId> into, std::span<const GroupId> from) override;
  void combine(std::span<const GroupId> into, const Accumulator& other, std::span<const GroupId> from) override;
  void swap(GroupId a, GroupId b) override;
  void save(GroupId group, Writer& writer) override;
  void restore(GroupId group, Reader& reader) override;
  void merge_saved(GroupId group, Reader& reader) override;
  bool slide(const FrameRows& rows, Results& out) override;

 protected:
  SumAccumulator(const Overload& overload, const Context& context);
  void attach(void* function, const std::vector<TermShape>& shapes, const Overload& overload, const Context& context);

  /// For a call that shares no term.
  ExactSums spill_of(GroupId group) { return sums_->spill_of(group); }

  virtual void add_row(ExactSums sums, const BlockRow& row, int sign) = 0;
  virtual void write_value(ExactSums sums, ColumnBuilder& out) = 0;
  /// Writes `count` values, from totals that are small enough for `sum_of_limbs`.
  virtual void write_small_totals(const TermTotals* totals, std::size_t count, ColumnBuilder& out) = 0;

 private:
  static constexpr std::size_t kMaxLimbs = 3 * kMaxTerms;

  struct OwnTerm {
    SumTable::TermId id;
    TermKind kind;
    bool is_shared;          ///< An earlier call sees to it.
    std::size_t first_limb;  ///< Among those that the loops on lanes cut.
    std::size_t sum;         ///< Its place among the call's own integers or floats.
    int argument;            ///< The argument that it simply is, if any.
  };

  void apply(const GroupRows& rows) override;
  void apply_in_steps(const GroupRows& rows, const Step* steps, Results& out) override;

  LimbBuffer prepare_limbs(const GroupRows& rows);
  bool reduce(const GroupRows& rows);
  /// Gives the table each term's amounts. Rows that the limbs cannot hold are left out, and listed in `misfits_`.
  void cut(const GroupRows& rows);
  void add_misfit(const GroupRows& rows, std::size_t row);
  void adapt(const GroupRows& rows);
  void choose_units(const GroupRows& rows);
  void scan_plainly(const GroupRows& rows, const Step* steps, std::size_t first, std::size_t last, Results& out);

  using Totals = std::array<TermTotals, kMaxTerms>;
  /// From the table's `running` totals.
  void write_totals(std::size_t count, ColumnBuilder& out);
  bool can_guess(const Totals& totals) const;
  void write_guesses(const Totals& totals, std::size_t count, ColumnBuilder& out);
  void write_exactly(const Totals& totals, std::size_t count, ColumnBuilder& out);
  ExactSums clear_scratch();
  ExactSums total_of(GroupId group);
  /// Calls `visit(term, sum)` with each term's place in the scratch sums.
  template <class Visit>
  void for_each_sum(Visit visit) {
    for (const OwnTerm& term : terms_)
      is_float(term.kind) ? visit(term, scratch_floats_[term.sum]) : visit(term, scratch_integers_[term.sum]);
  }

  FastPathCounts& paths_;
  std::shared_ptr<SumTable> sums_;
  std::size_t call_ = 0;
  std::vector<OwnTerm> terms_;
  void* function_ = nullptr;
  DenseLoop map_ = nullptr;
  DenseLoop reduce_ = nullptr;
  lanes::Trace trace_;  ///< Of all its terms.
  FilledGaps filled_;
  bool cuts_ = false;  ///< Whether any term of its own takes the loop on lanes.
  bool is_alone_ = true;
  bool had_misfits_ = false;  ///< In the last block.
  std::size_t limb_count_ = 0;
  std::size_t integer_count_ = 0;
  std::size_t float_count_ = 0;
  std::size_t misfits_seen_ = 0;  ///< Since the units were chosen.

  Buffer held_limbs_;  ///< Of rows that enter a frame, while those that leave are cut.
  Buffer block_limbs_;
  PageVector<std::int64_t> unsure_totals_;
  std::array<double, kMaxLimbs> units_{};
  std::vector<std::uint32_t> misfits_;
  std::array<std::int8_t, kBlockRows> fitting_signs_;
  std::array<IntegerSum, kMaxTerms> scratch_integers_;
  std::array<FloatSum, kMaxTerms> scratch_floats_;
};

/// The exact sum of one term, for result `i`. A float's limbs must be below 2^62, and a product's first below 2^52.
template <TermKind Kind, bool Wide>
auto sum_of_limbs(const TermTotals& totals, std::size_t i) {
  // The bits are dealt out so that each part has few enough for a double.
  constexpr std::int64_t kLimb = (std::int64_t{1} << kLimbBits) - 1;
  const auto limb = [&](std::size_t place) { return totals.limbs[place][i]; };
  [[maybe_unused]] const auto part = [&](std::int64_t amount, std::size_t place) {
    return static_cast<double>(amount) * totals.units[place];
  };
  if constexpr (Kind == TermKind::Float) {
    const std::int64_t upper = limb(0) + (limb(1) >> kLimbBits);
    const std::int64_t rest = (upper & 0x3FF) << kLimbBits | (limb(1) & kLimb);
    if ((rest & 0xFF) == 0) [[likely]]
      return FloatSum(part(upper & ~0x3FF, 0), part(rest, 1), 0);
    return FloatSum(part(upper & ~0x3FF, 0), part(rest & ~0xFF, 1), part(rest & 0xFF, 1));
  } else if constexpr (Kind == TermKind::FloatProduct) {
    const std::int64_t middle = limb(1) + (limb(2) >> kLimbBits);
    return FloatSum(part(limb(0) + (middle >> kLimbBits), 0), part(middle & kLimb, 1), part(limb(2) & kLimb, 2));
  } else if constexpr (Wide && Kind == TermKind::Integer) {
    return IntegerSum(Int128{totals.limbs[1] == nullptr ? 0 : limb(1)} * (std::int64_t{1} << 32) + limb(0));
  } else {
    return IntegerSum(limb(0));
  }
}

/// The sum that term `T` goes to, among a group's sums.
template <class B, std::size_t T>
auto& sum_of_term(ExactSums sums) {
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
      : SumAccumulator(overload, context), instance_(context), checks_(context.updating && !context.provisional) {
    attach(&instance_.function, Terms<B>::shapes(instance_.function), overload, context);
  }
  void close() override { instance_.close(); }

  void update_row(GroupId group, std::span<const Datum> arguments, int sign) override {
    if (is_complete(arguments)) add(spill_of(group), DatumRow{arguments}, sign);
  }

 private:
  void add_row(ExactSums sums, const BlockRow& row, int sign) override { add(sums, row, sign); }

  auto value_of(const auto&... sums) {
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

  void write_value(ExactSums sums, ColumnBuilder& out) override {
    write_result<typename B::Result>(out, value_of(sum_of_term<B, T>(sums)...));
  }

  [[gnu::flatten]] void write_small_totals(const TermTotals* totals, std::size_t count, ColumnBuilder& out) override {
    const std::array<TermTotals, sizeof...(T)> own{totals[T]...};  // No store can change a copy.
    const auto write = [&]<bool Wide>(std::bool_constant<Wide>) {
      // Flattening stops at a function that is always inlined, so it starts again here.
      write_results<typename B::Result>(out, count, nullptr,
                                        [&](std::size_t i) __attribute__((flatten, always_inline)) {
                                          return value_of(sum_of_limbs<kTermKinds<B>[T], Wide>(own[T], i)...);
                                        });
    };
    // Where the compiler knows that the sums have 64 bits, most of its checks fall away.
    if constexpr (((kTermKinds<B>[T] == TermKind::Integer) || ...)) {
      if (((kTermKinds<B>[T] == TermKind::Integer && own[T].limbs[1] != nullptr) || ...))
        return write(std::true_type());
    }
    write(std::false_type());
  }

  template <class Source>
  [[gnu::always_inline]] void add(ExactSums sums, const Source& source, int sign) {
    const auto terms =
        B::apply(source, [&](const auto&... values) { return Terms<B>::of_plain(instance_.function, values...); });
    (add_term(sum_of_term<B, T>(sums), std::get<T>(terms), sign), ...);
  }

  template <class Sum, class Term>
  [[gnu::always_inline]] static void add_term(Sum& sum, [[maybe_unused]] const Term& term, int sign) {
    const auto checked = [](const auto& pack) {
      pack.overflow.fail_if_marked("overflow in a term");
      return pack.raw;
    };
    if constexpr (std::is_same_v<Term, One>) {
      sum.add(sign);
    } else if constexpr (Lanes<Term>) {
      sum.add(checked(term), sign);
    } else if constexpr (!std::is_same_v<decltype(term.a), decltype(term.b)>) {
      sum.add_multiple(checked(term.a), checked(term.b), sign);
    } else {
      sum.add_product(checked(term.a), checked(term.b), sign);
    }
  }

  Instance<B> instance_;
  bool checks_;
};

}  // namespace lanefold
