#include "frames/frame_call.hpp"

namespace lanefold {

FrameCall::FrameCall(Binder& binder, const Expression& expression, bool bounded, RowLayout& layout, GroupTable& keys)
    : calls_(binder, {&expression, 1}), paths_(binder.job().fast_paths), by_row_(binder.job().backend == Backend::Row) {
  AggregateCall& call = calls_[0];
  if (call.is_table())
    throw Error("the table aggregate " + call.call.context.function + " cannot be used over an OVER window");
  const Implementation& has = call.implementation();
  is_bounded_ = bounded && !ignores_frame();
  merges_ = is_bounded_ &&
            (has.retracts ? has.merges && has.compact && !has.summed && !call.distinct : has.merges || call.distinct);
  calls_.open({.retract = is_bounded_ && !merges_ ? "a bounded frame without merge" : nullptr, .over = true});
  if (merges_ && !by_row_) merger_ = call.accumulator->make_frame_merger(keys);

  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    const std::optional<std::size_t> plain = call.filter ? std::nullopt : call.arguments[i].column();
    columns_.push_back(plain ? layout.of_input(*plain) : layout.computed(call.call.context.arguments[i].type));
    if (!plain) computed_.push_back(i);
  }
  if (call.filter) columns_.push_back(layout.computed(TypeId::TinyInt));
  entering_.resize(call.arguments.size());
  gathered_.resize(call.arguments.size());
  scratch_.resize(columns_.size());
}

std::size_t FrameCall::bytes() const {
  std::size_t total =
      calls_.bytes() + (merger_ ? merger_->bytes() : 0) + slots_.ids().bytes() + capacity_bytes(queues_);
  for (const SlidingMerge& queue : queues_) total += queue.bytes();
  return total;
}

// A row that is filtered out gets NULLs, so that saved state does not depend on the engine.
void FrameCall::evaluate(const Slice& slice, const std::uint64_t* active, std::span<const std::uint32_t> rows,
                         std::span<ColumnBuilder> out) {
  AggregateCall& call = calls_[0];
  if (computed_.empty() && !call.filter) return;
  if (by_row_) {
    for (const std::size_t row : rows) {
      const bool passes = !call.filter || is_true(call.filter->evaluate_row(slice.input, slice.first + row));
      for (const std::size_t i : computed_)
        out[columns_[i]].append(passes ? call.arguments[i].evaluate_row(slice.input, slice.first + row) : Datum{});
      if (call.filter) out[columns_.back()].append(static_cast<std::int8_t>(passes));
    }
    return;
  }
  const GroupRows prepared = calls_.prepare(slice, active);
  const RowBits passing = prepared.signs == nullptr ? RowBits() : rows_with_sign(prepared.signs, slice.size);
  for (const std::size_t i : computed_) {
    Block argument = prepared.arguments[i];
    RowBits kept;
    if (prepared.signs != nullptr) argument.validity = intersect(argument.validity, passing.data(), slice.size, kept);
    rows.size() == slice.size ? out[columns_[i]].append_block(argument, slice.size)
                              : out[columns_[i]].append_rows(argument, rows);
  }
  if (!call.filter) return;
  auto* const passes = static_cast<std::int8_t*>(out[columns_.back()].extend(rows.size()));
  for (std::size_t i = 0; i < rows.size(); ++i) passes[i] = static_cast<std::int8_t>(prepared.sign(rows[i]));
}

GroupRows FrameCall::entering_rows(const FrameBlock& block) {
  for (std::size_t i = 0; i < entering_.size(); ++i) entering_[i] = block.columns[columns_[i]];
  const void* const passes = has_filter() ? block.columns[columns_.back()].values : nullptr;
  return {entering_, block.size, block.keys, static_cast<const std::int8_t*>(passes)};
}

GroupRows FrameCall::held_rows(std::span<std::optional<FrameColumn>> held, SlotList list, const std::int8_t* signs) {
  const std::span slots = list.slots;
  for (std::size_t i = 0; i < gathered_.size(); ++i) gathered_[i] = held[columns_[i]]->gather(list, scratch_[i]);
  if (!has_filter()) return {gathered_, slots.size(), nullptr, signs};
  const auto* const passes =
      static_cast<const std::int8_t*>(held[columns_.back()]->gather(list, scratch_.back()).values);
  for (std::size_t i = 0; signs != nullptr && i < slots.size(); ++i)
    signs_[i] = static_cast<std::int8_t>(signs[i] & -passes[i]);
  return {gathered_, slots.size(), nullptr, signs == nullptr ? passes : signs_.data()};
}

void FrameCall::add(const FrameBlock& block) { scan(entering_rows(block), block.steps); }

/// With no `steps`, nothing is emitted.
void FrameCall::scan(const GroupRows& rows, const Step* steps) {
  AggregateCall& call = calls_[0];
  Accumulator& states = *call.accumulator;
  if (states.backend() != Backend::Row)
    return call.guarded([&] { steps == nullptr ? states.update(rows) : states.scan(rows, steps, call.results); });
  std::vector<Datum> data(rows.arguments.size());
  call.guarded([&] {
    for_each_position(rows.size, [&](std::size_t row) {
      const GroupId group = rows.group(row);
      const Step step = steps == nullptr ? Step::None : steps[row];
      if (step == Step::Retire) return states.reset(group);
      for (std::size_t i = 0; i < data.size(); ++i) data[i] = rows.arguments[i].at(row);
      if (rows.sign(row) != 0) states.update_row(group, data, rows.sign(row));
      if (step == Step::Emit) states.emit({&group, 1}, call.results);
    });
  });
}

void FrameCall::slide(const FrameBlock& block, const Movement& movement, const FrameRings& rings,
                      std::span<std::optional<FrameColumn>> held) {
  AggregateCall& call = calls_[0];
  if (merger_) {
    ++paths_[FastPath::StackedStates];
    const RingRows places{rings.rings(), movement.slots.data(), movement.kept.data(), movement.oldest.data()};
    return call.guarded([&] { merger_->slide(entering_rows(block), block.steps, places, results()); });
  }
  bool is_done = false;
  if (call.implementation().summed && !call.distinct && !by_row_ && block.size > 0) {
    const FrameRows rows{entering_rows(block), block.steps,
                         held_rows(held, {{movement.leaving_slots.data(), movement.leaving}, movement.are_consecutive},
                                   movement.all_leave ? nullptr : movement.leaves.data()),
                         rings.is_range() ? movement.left.data() : nullptr};
    call.guarded([&] { is_done = call.accumulator->slide(rows, call.results); });
  }
  if (!is_done) change_one_by_one(block, movement, rings.is_range(), held);
}

void FrameCall::change_one_by_one(const FrameBlock& block, const Movement& movement, bool is_range,
                                  std::span<std::optional<FrameColumn>> held) {
  if (!changes_) changes_ = std::make_unique<Changes>();
  Changes& changes = *changes_;
  const auto change = [&](std::uint32_t row, std::uint32_t slot, std::int8_t sign, Step step) {
    const std::size_t i = changes.size++;
    changes.rows[i] = row;
    changes.slots[i] = slot;
    changes.keys[i] = block.keys == nullptr ? 0 : block.keys[row];
    changes.signs[i] = sign;
    changes.steps[i] = step;
    if (changes.size == kBlockRows) apply_changes(held);
  };
  std::size_t left = 0;
  for (std::uint32_t row = 0; row < block.size; ++row) {
    if (!is_range && movement.leaves[row] != 0) change(row, movement.leaving_slots[row], -1, Step::None);
    // An emptied range starts afresh, so that it makes no difference whether its key was freed meanwhile.
    for (; is_range && left < movement.left[row]; ++left) {
      const bool empties = left + 1 == movement.left[row] && movement.kept[row] == 0;
      change(row, movement.leaving_slots[left], -1, empties ? Step::Retire : Step::None);
    }
    change(row, movement.slots[row], 1, block.steps[row]);
  }
  for (; block.size == 0 && left < movement.leaving; ++left) change(0, movement.leaving_slots[left], -1, Step::None);
  if (changes.size > 0) apply_changes(held);
}

void FrameCall::apply_changes(std::span<std::optional<FrameColumn>> held) {
  Changes& changes = *changes_;
  GroupRows rows = held_rows(held, {{changes.slots.data(), std::exchange(changes.size, 0)}}, changes.signs.data());
  rows.groups = changes.keys.data();
  try {
    merges_ ? merge_changes(rows) : scan(rows, changes.steps.data());
  } catch (const CallError& error) {
    throw CallError(error.function(), changes.rows[error.position()], error.what());
  }
}

void FrameCall::merge_changes(GroupRows rows) {
  const Changes& changes = *changes_;
  Movement::EachRow<GroupId> own;
  Movement::EachRow<std::int8_t> entering;
  const GroupId spare = slots_.take();
  for (std::size_t i = 0; i < rows.size; ++i) {
    own[i] = changes.signs[i] > 0 ? slots_.take() : spare;
    entering[i] = std::max<std::int8_t>(rows.signs[i], 0);
  }
  rows.groups = own.data();
  rows.signs = entering.data();
  scan(rows, nullptr);
  slots_.release(spare);

  std::size_t i = 0;
  try {
    for (; i < rows.size; ++i) {
      SlidingMerge& queue = queues_[changes.keys[i]];
      changes.signs[i] > 0 ? queue.push(slots_, own[i]) : queue.pop(slots_);
      if (changes.steps[i] != Step::Emit) continue;
      const GroupId whole = queue.merged(slots_);
      calls_.emit({&whole, 1});
      slots_.release(whole);
    }
  } catch (const CallError& error) {
    throw CallError(error.function(), i, error.what());
  }
  if (!slots_.ids().is_sparse() || slots_.ids().end() < queues_.size()) return;
  slots_.renumber([&](const auto& visit) {
    for (SlidingMerge& queue : queues_) queue.for_each_slot(visit);
  });
}

void FrameCall::follow(const SlotMoves& moves) {
  if (merger_) merger_->follow(moves);
}

// A merger's part of a key lies in the keys' table, and starts afresh with an empty frame.

void FrameCall::grow(std::size_t keys) {
  if (!merger_) merges_ ? grow_to(queues_, keys) : calls_.grow(keys);
}

void FrameCall::keep(std::span<const GroupId> keys) {
  if (!merger_) merges_ ? keep_only(queues_, keys) : calls_.keep(keys);
}

void FrameCall::forget(GroupId key) {
  if (!merger_) merges_ ? queues_[key].clear(slots_) : calls_.drop(key);
}

}  // namespace lanefold
