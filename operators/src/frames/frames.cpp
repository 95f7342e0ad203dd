#include "frames/frames.hpp"

namespace lanefold {
namespace {

constexpr auto kEmitEach = [] {
  std::array<Step, kBlockRows> steps{};
  steps.fill(Step::Emit);
  return steps;
}();

}  // namespace

Frames::Frames(Binder& binder, const Over& query, const Schema& input, std::size_t time_column)
    : layout_(input, time_column) {
  for (const Expression& call : query.calls)
    calls_.push_back(std::make_unique<FrameCall>(binder, call, query.preceding.has_value(), layout_, keys_));
  held_.resize(layout_.size());
  readers_.resize(layout_.size());
  blocks_.resize(layout_.size());
  for (const auto& call : calls_) {
    for (const std::size_t column : call->columns()) {
      if (!reads(column)) arguments_.push_back(column);
      if (call->is_bounded()) held_[column].emplace(layout_.schema().fields[column].type);
    }
    if (call->is_bounded() && !rings_) rings_.emplace(keys_, query.unit, query.preceding.value_or(0));
    if (rings_ && call->merges()) rings_->tell_what_is_kept();
  }
  if (query.unit == FrameUnit::Range) ties_.emplace(keys_);
}

std::size_t Frames::bytes() const {
  std::size_t total = keys_.bytes() + (rings_ ? rings_->bytes() : 0);
  for (const auto& column : held_) total += column ? column->bytes() : 0;
  for (const auto& call : calls_) total += call->bytes();
  return total;
}

std::vector<Column> Frames::slide(const Batch& rows) {
  const bool has_ties = ties_ && ties_->find(RowLayout::times_of(rows), RowLayout::keys_of(rows), rows.size);
  for (const auto& call : calls_) call->results().reserve(rows.size);
  take(rows, has_ties ? ties_->steps() : nullptr, false);
  std::vector<Column> results;
  for (const auto& call : calls_) {
    if (has_ties && !call->ignores_frame()) call->results().keep_rows(ties_->results());
    results.push_back(call->results().finish());
  }
  return results;
}

void Frames::replay(const Batch& rows) {
  if (rings_) take(rows, std::vector(rows.size, Step::None).data(), true);
}

void Frames::take(const Batch& rows, const Step* steps, bool replaying) {
  const std::size_t most = rings_ ? rings_->block_rows() : kBlockRows;
  for (std::size_t first = 0; first < rows.size; first += most)
    take_block(rows, first, std::min(most, rows.size - first), steps, replaying);
  if (rings_ && rings_->is_sparse()) follow(rings_->pack());
}

void Frames::take_block(const Batch& rows, std::size_t first, std::size_t size, const Step* steps, bool replaying) {
  const GroupId* const keys = RowLayout::keys_of(rows) == nullptr ? nullptr : RowLayout::keys_of(rows) + first;
  if (rings_) follow(rings_->make_room(keys, size));
  for (std::size_t done = 0; done < size;) {
    if (rings_)
      rings_->advance(keys, rings_->is_range() ? RowLayout::times_of(rows) + first : nullptr, done, size, movement_);
    const std::size_t entering = rings_ ? movement_.entering : size;
    for (std::size_t i = 0; entering > 0 && i < arguments_.size(); ++i) {
      const std::size_t column = arguments_[i];
      blocks_[column] = readers_[column].read(rows.columns[column], first + done, entering);
      if (held_[column])
        held_[column]->put(blocks_[column], {{movement_.slots.data(), entering}, movement_.are_consecutive});
    }
    try {
      for (const auto& call : calls_) {
        const FrameBlock block{blocks_, entering, keys == nullptr ? nullptr : keys + done,
                               steps == nullptr || call->ignores_frame() ? kEmitEach.data() : steps + first + done};
        if (replaying && !call->merges()) continue;
        if (rings_ && call->is_bounded()) {
          call->slide(block, movement_, *rings_, held_);
        } else if (entering > 0) {
          call->add(block);
        }
      }
    } catch (const CallError& error) {
      throw CallError(error.function(), first + done + error.position(), error.what());
    }
    done += entering;
  }
  for (auto& column : held_) {
    if (column && rings_) column->sweep(rings_->rings(), keys_.size(), rings_->rows());
  }
}

void Frames::follow(const SlotMoves& moves) {
  for (auto& column : held_) {
    if (column) column->follow(moves);
  }
  for (const auto& call : calls_) call->follow(moves);
}

void Frames::grow(std::size_t keys) {
  keys_.grow(keys);
  for (const auto& call : calls_) call->grow(keys);
}

void Frames::keep(std::span<const GroupId> keys) {
  keys_.keep(keys);
  for (const auto& call : calls_) call->keep(keys);
  if (!rings_) return;
  follow(rings_->pack());
  for (auto& column : held_) {
    if (column) column->sweep(rings_->rings(), keys_.size(), rings_->rows());
  }
}

void Frames::forget(GroupId key) {
  if (rings_) rings_->clear(key);
  for (const auto& call : calls_) call->forget(key);
}

void Frames::save_rows(GroupId key, Writer& writer, const std::function<void(std::optional<std::int64_t>)>& write) {
  if (!rings_) return writer.write_count(0);
  const Ring ring = rings_->rings()[key];
  writer.write_count(ring.size());
  FrameColumn::Scratch scratch;
  for (std::uint32_t position = ring.oldest; position != ring.next; ++position) {
    const std::uint32_t slot = ring.slot(position);
    write(rings_->is_range() ? std::optional(rings_->time_in(slot)) : std::nullopt);
    for (const auto& call : calls_) {
      for (const std::size_t column : call->columns())
        writer.write(held_[column] ? Value(held_[column]->gather({{&slot, 1}}, scratch).at(0)) : Value());
    }
  }
}

void Frames::save_calls(GroupId key, Writer& writer) {
  for (const auto& call : calls_) {
    if (!call->merges()) call->calls().save(key, writer);
  }
}

void Frames::restore_calls(GroupId key, Reader& reader) {
  for (const auto& call : calls_) {
    if (!call->merges()) call->calls().restore(key, reader);
  }
}

}  // namespace lanefold
