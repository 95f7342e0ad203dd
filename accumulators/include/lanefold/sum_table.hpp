#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include <lanefold/frame_rows.hpp>
#include <lanefold/limb_loops.hpp>
#include <lanefold/terms.hpp>

namespace lanefold {

/// Exact sums, in the order of their terms.
struct ExactSums {
  IntegerSum* integers;
  FloatSum* floats;
};

/// The sums of one or more calls, for every group. Equal terms are held once.
///
/// A sum is its limbs, which are words of the group's row, plus its spill. Blocks add to the limbs, with one integer
/// addition each. A group gets a spill, of exact sums, only when a row or a total does not fit.
class SumTable {
 public:
  using TermId = std::size_t;
  static constexpr std::size_t kNoLimb = -1;

  struct Term {
    TermKind kind;
    std::size_t sum;  ///< Its place among a spill's integers or floats.
    std::vector<std::size_t> identity;
    /// Highest first. An integer has the low bits first, and the rest only once a row needs it. Nor has a float its
    /// lower limb before that. Counts share one limb for as long as they count the same rows.
    std::array<std::size_t, 3> limbs{kNoLimb, kNoLimb, kNoLimb};
    std::array<double, 3> units{};  ///< What a 1 in each limb of a float is worth, or zeros until that is chosen.
  };

  SumTable(GroupTable& table, const LimbLoops& loops, FastPathCounts& paths)
      : table_(table), loops_(loops), paths_(paths) {}

  /// Gives a new term, unless one has this identity already. An empty identity equals none.
  TermId add_term(TermKind kind, std::vector<std::size_t> identity);
  std::size_t term_count() const { return terms_.size(); }
  const Term& term(TermId id) const { return terms_[id]; }
  /// Numbers the calls, of which the first makes all changes to whole groups and the last scatters.
  std::size_t add_call() { return calls_++; }
  bool is_last(std::size_t call) const { return call + 1 == calls_; }

  // A block: each term is given its amounts, which must last until they are scattered or scanned.

  void give_count(TermId id, const GroupRows& rows);
  /// `scratch` has room for the rows, and may be `amounts`.
  void give_integers(TermId id, const std::int64_t* amounts, const std::int8_t* signs, std::size_t rows,
                     std::int64_t* scratch);
  /// The limbs lie kLimbStride apart.
  void give_floats(TermId id, std::int64_t* amounts, const std::int8_t* signs, std::size_t rows);
  void scatter(const GroupRows& rows);
  /// Adds rows [first, last) in order. `running(limb)` then has the totals after each that emits. Returns how many.
  std::size_t scan(const GroupRows& rows, const Step* steps, std::size_t first, std::size_t last);
  /// Follows the last `scan` of a block.
  void spill_large_totals(const GroupRows& rows);
  /// Sets the amounts of entering rows aside, so that those of the leaving rows can be given from other memory.
  void hold_amounts();
  /// Leaves each entering row the amounts that were held, less those of the rows that it pushes out.
  void take_from_held(const FrameRows& rows);
  /// Whether none of the rows' groups has a spill. A frame's odd values leave again, so it moves spills to the limbs.
  bool clear_of_spills(const GroupRows& rows);
  /// Puts the groups' totals in `running`.
  void read_totals(TermId id, std::span<const GroupId> groups);

  /// Makes it if it is not there yet.
  std::size_t limb_at(TermId id, std::size_t place) {
    return terms_[id].limbs[place] == kNoLimb ? terms_[id].limbs[place] = new_limb() : terms_[id].limbs[place];
  }
  std::size_t limb_count() const { return limbs_.size(); }
  const std::int64_t* amounts(std::size_t limb) const { return limbs_[limb].amounts; }
  std::int64_t* running(std::size_t limb);
  /// The amount is at most what a block may add.
  void add_to_total(std::size_t limb, GroupId group, std::int64_t amount) {
    lay_out();
    add_to_limb(limb, group, amount);
  }
  /// Ends a block that is not scattered.
  void end_block();
  /// Moves every group's limbs of the term to its spill, if the units differ.
  void set_units(TermId id, const std::array<double, 3>& units);

  // One group at a time.

  /// The row engine adds to spills alone, and its rows have none.
  bool has_limbs() const { return laid_out_ > 0; }
  bool has_spills() const { return spills_ > 0; }
  bool is_spilled(GroupId group) const { return has_spills() && table_[*spill_field_][group] != 0; }
  /// Makes the spill if there is none. It lasts until another is made.
  ExactSums spill_of(GroupId group) {
    if (!is_spilled(group)) [[unlikely]]
      make_spill(group);
    return spill_at(table_[*spill_field_][group]);
  }
  /// The term's place among sums that are laid out as a spill.
  template <class Sum>
  Sum& sum_in(ExactSums sums, TermId id) const {
    if constexpr (std::is_same_v<Sum, FloatSum>) {
      return sums.floats[terms_[id].sum];
    } else {
      return sums.integers[terms_[id].sum];
    }
  }
  /// Adds the group's whole sum of a term.
  void add_total(TermId id, GroupId group, IntegerSum& to) const;
  void add_total(TermId id, GroupId group, FloatSum& to) const;
  static void add_limb(const Term& term, std::size_t place, std::int64_t total, IntegerSum& to);
  static void add_limb(const Term& term, std::size_t place, std::int64_t total, FloatSum& to);
  /// Goes to the limbs if it fits, so that a restored state is as compact as the saved one was.
  void add(TermId id, GroupId group, const IntegerSum& sum);
  void add(TermId id, GroupId group, const FloatSum& sum);

  void reset(GroupId group);
  void reset_each(std::span<const GroupId> groups);
  void merge(GroupId into, GroupId from);
  void merge_each(std::span<const GroupId> into, std::span<const GroupId> from);
  void swap(GroupId a, GroupId b);
  void combine(std::span<const GroupId> into, const SumTable& other, std::span<const GroupId> from);
  /// Call after the table is renumbered.
  void sweep_spills();
  std::size_t bytes() const;

 private:
  static constexpr std::size_t kNoOffset = -1;

  struct Limb {
    std::size_t offset = kNoOffset;  ///< In a row. Limbs get theirs together, so that they lie side by side.
    std::size_t copy_of = kNoLimb;   ///< Until then: the limb whose totals it starts with.
    const std::int64_t* amounts = nullptr;
    const std::int8_t* signs = nullptr;  ///< Of a count, in this block.
    PageVector<std::int64_t> scratch;
    PageVector<std::int64_t> running;
    const std::int64_t* held = nullptr;
    PageVector<std::int64_t> held_scratch;
    PageVector<std::int64_t> net;
  };

  std::size_t new_limb(std::size_t copy_of = kNoLimb);
  void separate_count(TermId id);
  std::int64_t* scratch(std::size_t limb);
  void lay_out();
  bool is_laid_out() const { return laid_out_ == limbs_.size(); }
  bool is_placed(std::size_t limb) const { return limb < laid_out_; }
  Strided<std::int64_t> totals(std::size_t limb) const {
    return {table_.data() + limbs_[limb].offset, table_.stride()};
  }
  Scattering way_for(const GroupRows& rows) const;
  template <std::size_t Count>
  void scan_limbs(std::size_t first_limb, const GroupId* groups, std::size_t first, std::size_t last);
  void learn_from(const SumTable& other);

  void add_to_limb(std::size_t limb, GroupId group, std::int64_t amount);
  void spill_limb(std::size_t limb, GroupId group);
  void merge_spill(GroupId into, const SumTable& other, GroupId from);
  void make_spill(GroupId group);
  bool move_spill_to_limbs(GroupId group);
  ExactSums spill_at(std::size_t number) const {
    return {const_cast<IntegerSum*>(integers_.data()) + (number - 1) * integer_count_,
            const_cast<FloatSum*>(floats_.data()) + (number - 1) * float_count_};
  }

  GroupTable& table_;
  const LimbLoops& loops_;
  FastPathCounts& paths_;
  std::size_t calls_ = 0;
  std::vector<Term> terms_;
  std::vector<Limb> limbs_;
  std::size_t laid_out_ = 0;
  bool has_large_totals_ = false;
  /// For each window, its limbs.
  std::vector<std::pair<LimbWindow, std::array<std::size_t, 4>>> windows_;

  std::size_t integer_count_ = 0;
  std::size_t float_count_ = 0;
  std::optional<GroupTable::Field<std::uint32_t>> spill_field_;  ///< A spill's number, from 1, or 0 for none.
  std::uint32_t spills_ = 0;
  std::vector<std::uint32_t> free_spills_;
  std::size_t spilled_blocks_ = 0;
  PageVector<IntegerSum> integers_;
  PageVector<FloatSum> floats_;
};

}  // namespace lanefold
