#pragma once

#include <lanefold/binding.hpp>
#include <lanefold/frame_rows.hpp>

namespace lanefold {

/// Moving frames of a small state that merges, in amortized constant time with no retraction.
///
/// A key's ring is two stacks. Each newer row has its own state there, and the key has their total. Each older row has
/// its state merged with those of all later older rows. So a frame is its first slot merged with the key's total. When
/// the older rows have all left, the newer ones become the older.
template <class B>
class FrameStacks final : public FrameMerger {
  using State = typename B::Function::State;

 public:
  FrameStacks(typename B::Function& function, Accumulator& owner, GroupTable& keys)
      : FrameMerger(sizeof(State)), function_(function), owner_(owner), keys_(keys), field_(keys.add<Newer>()) {}

  void slide(const GroupRows& entering, const Step* steps, const RingRows& places, ColumnBuilder& out) override {
    const GroupRows rows = owner_.without_nulls(entering);
    const Strided<Newer> all = keys_[field_];
    if (!all_steps_emit({steps, rows.size})) return slide_in_steps(rows, steps, places, out);
    if (rows.groups != nullptr) {
      if (states_.bytes() >= kPrefetchFromBytes) prefetch(places, rows.size);
      return slide_each(rows, places, out,
                        [all, keys = rows.groups](std::size_t row) -> Newer& { return all[keys[row]]; });
    }
    Newer only = all[0];  // A local copy can stay in registers.
    slide_each(rows, places, out, [&](std::size_t /*row*/) -> Newer& { return only; });
    all[0] = only;
  }

 private:
  struct Newer {
    State total{};
    std::uint32_t rows = 0;
  };

  /// In copies that no store can change.
  struct Given {
    GroupRows rows;
    RingRows places;
    State* slots;
    LocalBlocks<typename B::Parameters> blocks;
  };

  Given given(const GroupRows& rows, const RingRows& places) const {
    return {rows, places, reinterpret_cast<State*>(states_.data()),
            LocalBlocks<typename B::Parameters>(rows.arguments)};
  }

  [[gnu::flatten, gnu::always_inline]] void slide_each(const GroupRows& rows, const RingRows& places,
                                                       ColumnBuilder& out, auto newer_of) {
    const Given block = given(rows, places);
    State whole;  // A result may point into it.
    write_results<typename B::Result>(out, rows.size, nullptr,
                                      [&](std::size_t row) __attribute__((flatten, always_inline)) {
                                        whole = enter(block, row, newer_of(row));
                                        return function_.get_value(std::as_const(whole));
                                      });
  }

  void prefetch(const RingRows& places, std::size_t rows) const {
    const auto* const slots = reinterpret_cast<const State*>(states_.data());
#pragma GCC unroll 4
    for (std::size_t row = 0; row < rows; ++row) {
      __builtin_prefetch(slots + places.oldest[row], 0, 2);
      __builtin_prefetch(slots + places.slots[row], 1, 2);
    }
  }

  void slide_in_steps(const GroupRows& rows, const Step* steps, const RingRows& places, ColumnBuilder& out) {
    const Given block = given(rows, places);
    for_each_position(rows.size, [&](std::size_t row) {
      const State whole = enter(block, row, keys_[field_][rows.group(row)]);
      if (steps[row] == Step::Emit) write_result<typename B::Result>(out, function_.get_value(whole));
    });
  }

  /// Gives the state of the row's frame.
  [[gnu::always_inline]] State enter(const Given& block, std::size_t row, Newer& newer) {
    const std::uint32_t kept = block.places.kept[row];
    const std::uint32_t slot = block.places.slots[row];
    if (newer.rows > kept) [[unlikely]] {
      turn_over(block.slots, block.places.rings[block.rows.group(row)], slot, kept);
      newer = {};
    }
    State own{};
    if (block.rows.sign(row) != 0)
      B::apply(block.blocks.row(row), [&](const auto&... values) { function_.accumulate(own, values...); });
    State whole = newer.rows < kept ? block.slots[block.places.oldest[row]] : State{};
    State total = newer.total;
    function_.merge(total, std::as_const(own));
    function_.merge(whole, std::as_const(total));
    newer = {total, newer.rows + 1};
    block.slots[slot] = own;
    return whole;
  }

  /// Makes so many rows before `slot` the older ones.
  [[gnu::noinline, gnu::flatten]] void turn_over(State* slots, Ring ring, std::uint32_t slot, std::uint32_t rows) {
    if (rows < 2) return;
    const std::uint32_t end = slot - ring.start;
    State later = slots[ring.slot(end - 1)];
    for (std::uint32_t back = 2; back <= rows; ++back) {
      State merged = slots[ring.slot(end - back)];
      function_.merge(merged, std::as_const(later));
      slots[ring.slot(end - back)] = later = merged;
    }
  }

  typename B::Function& function_;
  Accumulator& owner_;
  GroupTable& keys_;
  GroupTable::Field<Newer> field_;
};

}  // namespace lanefold
