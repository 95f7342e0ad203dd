#include "aggregate/group_aggregate.hpp"

#include "aggregate/emit/final_rows.hpp"

namespace lanefold {
namespace {

/// A column of so many final rows, with its slack, just fills a huge page.
constexpr std::size_t kFinalRows = 255 * kBlockRows;

}  // namespace

GroupAggregate::GroupAggregate(Binder& binder, const Aggregate& query, const std::optional<Expression>& filter)
    : KeyedStage(binder, query.keys, query.idle_ttl),
      phase_(query.phase),
      keyed_(!query.keys.empty()),
      columns_read_(binder.take_columns_used()),
      calls_(binder, query.calls, &table()),
      dropped_retractions_(job().counters["dropped_retractions"]),
      // A partial state stands for many rows, so there is no changelog for each.
      emission_(phase_ != Phase::Whole && query.emission == Emission::PerRow ? Emission::PerBatch : query.emission) {
  if (query.keys.empty() && query.calls.empty()) throw Error("an aggregation needs a key or a call");
  const bool gives_changes = emission_ != Emission::AtEnd && phase_ != Phase::Partial;
  if (expires() && !gives_changes)
    throw Error("idle_ttl would lose results that are not yet emitted: emit per row or per batch");
  argument_columns_ = binder.take_columns_used();
  columns_read_.insert(argument_columns_.begin(), argument_columns_.end());
  if (filter) {
    filter_.emplace(binder, *filter, columns_read_);
    columns_read_.insert(filter_->columns_tested().begin(), filter_->columns_tested().end());
  }
  if (input_.updating || expires()) live_.emplace(table());

  const char* two_phases = phase_ == Phase::Whole ? nullptr : "two-phase aggregation";
  calls_.open({.retract = input_.updating ? "input with retractions" : nullptr,
               .merge = two_phases,
               .save = two_phases,
               .partial = phase_ == Phase::Partial,
               .final_only = !gives_changes,
               .provisional = phase_ == Phase::Merge && gives_changes,
               .emits_once = !gives_changes && phase_ == Phase::Whole,
               .shares = emission_ != Emission::PerRow});
  output_ = {key_fields(), gives_changes};
  calls_.add_fields(output_.fields);
  emitter_ = make_emitter();

  constexpr std::array kPhases{"aggregate ", "partial aggregate ", "merging aggregate "};
  identity_ = kPhases[static_cast<std::size_t>(phase_)] + join(query.calls) + key_identity(query.keys) +
              (gives_changes ? ", as a changelog" : "") + calls_.identity();
  if (phase_ != Phase::Whole) prepare_phases(query);
}

std::unique_ptr<Emitter> GroupAggregate::make_emitter() {
  if (!output_.updating) return std::make_unique<Emitter>(groups());
  const bool per_row = emission_ == Emission::PerRow;
  // As in Flink, an unchanged result is repeated under a TTL, so that the state downstream stays alive too.
  auto changelog = calls_.is_table() ? make_table_changelog(groups(), output_, expires() || per_row)
                                     : make_value_changelog(groups(), output_, expires());
  return per_row ? make_row_emitter(groups(), std::move(changelog))
                 : make_batch_emitter(groups(), std::move(changelog), phase_ == Phase::Merge);
}

void GroupAggregate::explain(std::string& text) const {
  if (filter_) filter_->condition().explain(text);
  KeyedStage::explain(text);
  calls_.explain(text);
}

std::size_t GroupAggregate::bytes() const {
  return KeyedStage::bytes() + calls_.bytes() + (changelog() == nullptr ? 0 : changelog()->bytes());
}

void GroupAggregate::close() {
  if (filter_) filter_->condition().close();
  KeyedStage::close();
  calls_.close();
}

void GroupAggregate::push(const Input& input, const Sink& sink) {
  begin_batch();
  phase_ == Phase::Merge ? merge_partials(input.batch) : take_all(input, sink);
  end_batch(sink);
}

void GroupAggregate::take_all(const Input& input, const Sink& sink) {
  const auto take_block = [&](const Slice& slice, const std::uint64_t* mask, const Slice& next) {
    look_ahead(next);
    take(slice, key_columns(slice, mask), mask);
    end_block(slice, sink);
  };
  if (filter_) return filter_->apply(input, take_block);
  for_each_slice(input, [&](const Slice& slice) {
    input.batch.check_rows(slice.first, slice.size);
    take_block(slice, nullptr, {input, slice.first + slice.size, kBlockRows});
  });
}

void GroupAggregate::take_routed(const Input& input, std::size_t first, std::size_t last, const Sink& sink) {
  for (; first < last; first += kBlockRows) {
    const Slice slice{input, first, std::min(kBlockRows, last - first)};
    ahead_.clear();
    for (const Column& column : input.batch.columns) ahead_.add(column, first + slice.size, kBlockRows);
    take(slice, key_columns_in(slice, input_.fields.size()), nullptr);
    end_block(slice, sink);
  }
}

void GroupAggregate::look_ahead(const Slice& next) {
  ahead_.clear();
  for (const std::size_t column : columns_read_) ahead_.add(next.input.batch.columns[column], next.first, next.size);
}

void GroupAggregate::take(const Slice& slice, std::span<const KeyColumn> keys, const std::uint64_t* mask) {
  const GroupId* const ids = look_up({keys, slice.size, mask, &ahead_});
  emitter_->touch(slice, ids);
  if (live_) admit(slice, ids);
  const bool has_signs = live_ && slice.input.batch.kinds;
  const Update update{keyed_ ? ids : nullptr, has_signs ? admission_.signs.data() : nullptr,
                      has_signs ? admission_.active() : mask, &ahead_, true};
  locating_errors([&](std::size_t row) { return describe_row(slice.input, slice.first + row, ids[row]); },
                  [&] { emitter_->apply(slice, update, has_signs ? &admission_ : nullptr); });
}

void GroupAggregate::admit(const Slice& slice, const GroupId* keys) {
  admission_.begin(slice.input.batch, slice.first, slice.size);
  if (phase_ == Phase::Partial) {
    // Another partial state may hold what is retracted here, so nothing is dropped.
    for (std::size_t row = 0; row < slice.size; ++row) (*live_)[keys[row]] += admission_.signs[row];
    return;
  }
  dropped_retractions_ += static_cast<std::int64_t>(live_->admit(keyed_ ? keys : nullptr, slice.size, admission_));
  for (const std::uint32_t row : admission_.emptying) maybe_dead_.push_back(keys[row]);
  for_each_row(complement(admission_.active(), slice.size).data(), slice.size,
               [&](std::size_t row) { maybe_dead_.push_back(keys[row]); });
}

void GroupAggregate::end_block(const Slice& slice, const Sink& sink) {
  if (emitter_->end_block(sink)) erase_dead_groups();
  guard_memory(slice);
}

void GroupAggregate::end_batch(const Sink& sink) {
  if (phase_ == Phase::Partial && emission_ == Emission::PerBatch) give_partials(sink);
  emitter_->end_batch(sink);
  erase_dead_groups();
  KeyedStage::end_batch();
}

void GroupAggregate::erase_dead_groups() {
  for (const GroupId group : maybe_dead_) {
    if (!key_ids().is_used(group) || (*live_)[group] != 0) continue;
    if (phase_ == Phase::Merge) {
      // No rows on balance may still mean that one value is owed and another held.
      if (!is_blank(group)) continue;
      calls_.reset(group);
    }
    erase_key(group);
  }
  maybe_dead_.clear();
}

void GroupAggregate::finish(const Sink& sink) {
  if (phase_ == Phase::Partial) return give_partials(sink);
  if (emission_ != Emission::AtEnd) return;
  locating_errors([&](std::size_t group) { return describe_key(static_cast<GroupId>(group)); },
                  [&] { calls_.end_input(); });
  std::vector<GroupId> all = key_ids().used();
  if (phase_ == Phase::Merge) std::erase_if(all, [&](GroupId group) { return !groups().is_live(group); });
  if (!keyed_ && all.empty() && !calls_.is_table()) {
    all.push_back(only_key());
    calls_.reset(all[0]);
  }
  FinalRows rows(calls_, output_);
  const std::size_t key_columns = key_fields().size();
  for (std::size_t first = 0; first < all.size(); first += kBlockRows) {
    // The first block shows how long the strings are.
    if (const std::size_t size = rows.out().size; size <= kBlockRows) {
      for (ColumnBuilder& column : rows.out().columns) column.reserve(std::min(all.size() - first, kFinalRows - size));
    }
    const std::span block = std::span(all).subspan(first, std::min(kBlockRows, all.size() - first));
    groups().for_keys(block, [&] { rows.add(index(), key_columns, block, block); });
    if (rows.out().is_full(kFinalRows)) rows.out().flush(sink);
  }
  rows.out().flush(sink);
}

Batch GroupAggregate::prepare_to_be_combined() {
  calls_.prepare_to_be_combined();
  return all_keys();
}

std::vector<GroupId> GroupAggregate::groups_of(const Batch& keys) {
  std::vector<GroupId> all;
  for_each_slice(Input{keys}, [&](const Slice& slice) {
    std::copy_n(look_up({key_columns_in(slice, 0), slice.size}), slice.size, std::back_inserter(all));
  });
  return all;
}

Batch GroupAggregate::all_keys() const {
  Output out({key_fields()});
  index().write_keys(key_ids().used(), out.columns);
  Batch keys{key_count()};
  for (ColumnBuilder& column : out.columns) keys.columns.push_back(column.finish());
  return keys;
}

void GroupAggregate::combine(const Slice& keys, const GroupAggregate& other, const GroupId* from) {
  const std::span into(look_up({key_columns_in(keys, 0), keys.size}), keys.size);
  groups().for_keys(into, [&] { calls_.combine(into, other.calls_, {from, keys.size}); });
  guard_memory(keys);
}

void GroupAggregate::keep_keys(std::span<const GroupId> keys) {
  calls_.keep(keys);
  if (changelog() != nullptr) changelog()->keep(keys);
}

bool GroupAggregate::expire_key(GroupId key) {
  (*live_)[key] = 0;
  groups().for_keys({&key, 1}, [&] { calls_.drop(key); });
  changelog()->forget(key);
  return true;
}

void GroupAggregate::save(const Sink& states) {
  calls_.check_savable();
  KeyedStage::save(states);
}

void GroupAggregate::save_key(GroupId key, Writer& writer) {
  if (live_) writer.write_signed((*live_)[key]);
  calls_.save(key, writer);
}

void GroupAggregate::restore(const Batch& states) {
  const auto first = static_cast<GroupId>(key_ids().end());
  KeyedStage::restore(states);
  std::vector<GroupId> shown;
  for (GroupId group = first; changelog() != nullptr && group < key_ids().end(); ++group) {
    if (groups().is_live(group)) shown.push_back(group);
  }
  if (!shown.empty()) changelog()->mark_shown(shown);
}

void GroupAggregate::restore_key(GroupId key, Reader& reader) {
  if (live_) {
    const std::int64_t rows = (*live_)[key] = reader.read_signed();
    Reader::require(phase_ != Phase::Whole || (rows > 0 && rows < std::int64_t{1} << 62));
  }
  calls_.restore(key, reader);
}

std::unique_ptr<GroupAggregate> make_group_aggregate(Binder& binder, const Aggregate& query,
                                                     const std::optional<Expression>& filter) {
  if (binder.job().backend == Backend::Row) return make_row_aggregate(binder, query, filter);
  return std::make_unique<GroupAggregate>(binder, query, filter);
}

}  // namespace lanefold
