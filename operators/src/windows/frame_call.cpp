#include "windows/frame_call.hpp"

namespace lanefold {

FrameCall::FrameCall(Binder& binder, const Expression& expression, bool bounded, std::vector<Field>& store)
    : calls_(binder, {&expression, 1}), first_column_(store.size()) {
  AggregateCall& call = calls_[0];
  if (call.is_table())
    throw Error("the table aggregate " + call.call.context.function + " cannot be used over an OVER window");
  const Implementation& has = call.implementation();
  merges_ = bounded &&
            (has.retracts ? has.merges && has.compact && !has.summed && !call.distinct : has.merges || call.distinct);
  calls_.open({.retract = bounded && !merges_ ? "a bounded frame without merge" : nullptr, .over = true});
  for (const Argument& argument : call.call.context.arguments) {
    store.push_back({"", argument.type});
    gathered_.emplace_back(argument.type);
  }
  if (call.filter) store.push_back({"", TypeId::TinyInt});
  readers_.resize(gathered_.size());
  blocks_.resize(gathered_.size());
  data_.resize(gathered_.size());
}

std::size_t FrameCall::bytes() const {
  std::size_t total = calls_.bytes() + slots_.ids().bytes() + capacity_bytes(queues_);
  for (const SlidingMerge& queue : queues_) total += queue.bytes();
  return total;
}

void FrameCall::store_block(const Slice& slice, const std::uint64_t* active, std::span<const std::uint32_t> rows,
                            std::span<ColumnBuilder> store) {
  const GroupRows prepared = calls_.prepare(slice, active);
  auto column = store.begin() + static_cast<std::ptrdiff_t>(first_column_);
  RowBits passing{};
  if (prepared.signs != nullptr) pack_bits(prepared.signs, slice.size, passing.data());
  for (Block argument : prepared.arguments) {
    // A row that is filtered out is stored as NULL, so that saved state does not depend on the engine.
    RowBits kept;
    if (prepared.signs != nullptr) argument.validity = intersect(argument.validity, passing.data(), slice.size, kept);
    (column++)->append_rows(argument, rows);
  }
  if (!calls_[0].filter) return;
  for (const std::uint32_t row : rows) column->append(static_cast<std::int8_t>(prepared.sign(row)));
}

void FrameCall::store_row(const Input& input, std::size_t row, std::span<ColumnBuilder> store) {
  AggregateCall& call = calls_[0];
  const bool passes = !call.filter || is_true(call.filter->evaluate_row(input, row));
  for (std::size_t i = 0; i < call.arguments.size(); ++i)
    store[first_column_ + i].append(passes ? call.arguments[i].evaluate_row(input, row) : Datum{});
  if (call.filter) store[first_column_ + call.arguments.size()].append(static_cast<std::int8_t>(passes));
}

void FrameCall::apply(const FrameChanges& changes, std::span<const Column* const> store, bool replaying) {
  if (merges_) return slide_by_merging(changes, store);
  if (!replaying) update(changes, store, changes.keys.data(), changes.steps.data());
}

void FrameCall::update(const FrameChanges& changes, std::span<const Column* const> store, const GroupId* groups,
                       const Step* steps) {
  AggregateCall& call = calls_[0];
  const auto columns = store.subspan(first_column_);
  read_signs(changes, columns);
  Accumulator& states = *call.accumulator;
  if (states.backend() == Backend::Row) {
    return call.guarded([&] {
      for_each_position(changes.size, [&](std::size_t i) {
        for (std::size_t argument = 0; argument < data_.size(); ++argument)
          data_[argument] = columns[argument]->at(changes.rows[i]);
        if (signs_[i] != 0) states.update_row(groups[i], data_, signs_[i]);
        if (steps != nullptr && steps[i] == Step::Emit) states.emit({groups + i, 1}, call.results);
      });
    });
  }
  const GroupRows rows{gather(changes, columns), changes.size, groups, signs_.data()};
  call.guarded([&] { steps == nullptr ? states.update(rows) : states.scan(rows, steps, call.results); });
}

void FrameCall::read_signs(const FrameChanges& changes, std::span<const Column* const> columns) {
  signs_ = changes.signs;
  for (std::size_t i = 0; merges_ && i < changes.size; ++i) signs_[i] = std::max<std::int8_t>(signs_[i], 0);
  for (std::size_t i = 0; calls_[0].filter && i < changes.size; ++i) {
    if (load<std::int8_t>(columns[gathered_.size()]->values, changes.rows[i]) == 0) signs_[i] = 0;
  }
}

std::span<const Block> FrameCall::gather(const FrameChanges& changes, std::span<const Column* const> columns) {
  for (std::size_t i = 0; i < gathered_.size(); ++i) {
    gathered_[i].clear();
    gathered_[i].append_rows(*columns[i], {changes.rows.data(), changes.size});
    blocks_[i] = readers_[i].read(gathered_[i].view(), 0, changes.size);
  }
  return blocks_;
}

bool FrameCall::start_slider(std::size_t frame_rows) {
  slider_ = calls_[0].accumulator->make_slider(frame_rows);
  return slider_ != nullptr;
}

bool FrameCall::slider_accepts(const GroupRows& rows) {
  bool accepted = false;
  calls_[0].guarded([&] { accepted = slider_->accepts(rows); });
  return accepted;
}

bool FrameCall::prime_slider(const FrameChanges& entering, std::span<const Column* const> store) {
  const auto columns = store.subspan(first_column_);
  read_signs(entering, columns);
  if (!slider_accepts({gather(entering, columns), entering.size, nullptr, signs_.data()})) return false;
  calls_[0].guarded([&] { slider_->slide(nullptr); });
  return true;
}

void FrameCall::slide_by_merging(const FrameChanges& changes, std::span<const Column* const> store) {
  std::array<GroupId, kBlockRows> own;
  const GroupId spare = slots_.take();
  for (std::size_t i = 0; i < changes.size; ++i) own[i] = changes.signs[i] > 0 ? slots_.take() : spare;
  update(changes, store, own.data(), nullptr);
  slots_.release(spare);

  std::size_t i = 0;
  try {
    for (; i < changes.size; ++i) {
      SlidingMerge& queue = queues_[changes.keys[i]];
      if (changes.signs[i] > 0) queue.push(slots_, own[i]);
      if (changes.signs[i] < 0) queue.pop(slots_);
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

void FrameCall::grow(std::size_t keys) { merges_ ? grow_to(queues_, keys) : calls_.grow(keys); }

void FrameCall::keep(std::span<const GroupId> keys) { merges_ ? keep_only(queues_, keys) : calls_.keep(keys); }

void FrameCall::forget(GroupId key) { merges_ ? queues_[key].clear(slots_) : calls_.drop(key); }

void FrameCall::save(GroupId key, Writer& writer) {
  if (!merges_) calls_.save(key, writer);
}

void FrameCall::restore(GroupId key, Reader& reader) {
  if (!merges_) calls_.restore(key, reader);
}

}  // namespace lanefold
