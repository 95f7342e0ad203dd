#include "aggregation/group_aggregate.hpp"

#include "aggregation/final_rows.hpp"
#include "keys/text_hash.hpp"

namespace lanefold {
namespace {

Schema result_schema(std::vector<Field> keys, const AggregateCalls& calls, const Aggregate& query) {
  calls.add_fields(keys);
  return {std::move(keys), query.emission != Emission::AtEnd};
}

Schema partial_schema(std::vector<Field> keys) {
  keys.push_back({"state", TypeId::Bytes});
  return {std::move(keys)};
}

}  // namespace

GroupAggregate::GroupAggregate(Binder& binder, const Aggregate& query)
    : KeyedStage(binder, query.keys, query.idle_ttl),
      // A partial state stands for many rows, so there is no changelog for each.
      emission_(query.phase != Phase::Whole && query.emission == Emission::PerRow ? Emission::PerBatch
                                                                                  : query.emission),
      phase_(query.phase),
      keyed_(!query.keys.empty()),
      tracks_changes_(emission_ != Emission::AtEnd && phase_ != Phase::Partial),
      counts_rows_(input_.updating || expires()),
      calls_(binder, query.calls),
      columns_used_(binder.columns_used()),
      // As in Flink, an unchanged result is repeated under a TTL, so that the state downstream stays alive too.
      changelog_(calls_, result_schema(key_fields(), calls_, query),
                 expires() || (calls_.is_table() && emission_ == Emission::PerRow)),
      dropped_retractions_(job().counters["dropped_retractions"]) {
  if (query.keys.empty() && query.calls.empty()) throw Error("an aggregation needs a key or a call");
  if (expires() && !tracks_changes_)
    throw Error("idle_ttl would lose results that are not yet emitted: emit per row or per batch");
  const char* two_phases = phase_ == Phase::Whole ? nullptr : "two-phase aggregation";
  calls_.open({input_.updating ? "input with retractions" : nullptr, two_phases, two_phases, phase_ == Phase::Partial,
               false, !tracks_changes_, phase_ == Phase::Merge && tracks_changes_});
  output_ = phase_ == Phase::Partial ? partial_schema(key_fields()) : result_schema(key_fields(), calls_, query);

  std::string states = calls_.identity() + (input_.updating ? ", updating" : "");
  for (const Field& key : key_fields()) states += to_string(key.type);
  fingerprint_ = static_cast<std::uint32_t>(TextHash{}("format 1: " + join(query.calls) + states));
  constexpr std::array kPhases{"aggregate ", "partial aggregate ", "merging aggregate "};
  identity_ = kPhases[static_cast<std::size_t>(phase_)] + join(query.calls) + key_identity(query.keys) +
              (tracks_changes_ ? ", as a changelog" : "") + calls_.identity();
  if (phase_ == Phase::Merge) {
    input_ = partial_schema(key_fields());
    calls_.grow(1);
    calls_.save(0, scratch_);
    blank_state_ = scratch_.bytes();
  }
}

bool can_filter(const Schema& input, const Aggregate& query) {
  // Threads route rows before they are filtered, and a computed key could raise.
  return !input.updating && query.emission == Emission::AtEnd && query.phase == Phase::Whole &&
         std::ranges::all_of(query.keys, [](const Expression& key) { return key.kind == Expression::Kind::Column; });
}

void GroupAggregate::filter_by(const Catalog& catalog, const Expression& condition) {
  Binder binder(catalog, job(), input_);
  filter_.emplace(binder.bind_condition(condition), input_, columns_used_);
  columns_used_.insert(binder.columns_used().begin(), binder.columns_used().end());
  identity_ += " where " + to_string(condition);
}

void GroupAggregate::explain(std::string& text) const {
  if (filter_) filter_->condition().explain(text);
  KeyedStage::explain(text);
  calls_.explain(text);
}

std::size_t GroupAggregate::bytes() const {
  return KeyedStage::bytes() + calls_.bytes() + live_.bytes() + changelog_.bytes();
}

void GroupAggregate::close() {
  if (filter_) filter_->condition().close();
  KeyedStage::close();
  calls_.close();
}

void GroupAggregate::push(const Input& input, const Sink& sink) {
  begin_batch();
  if (phase_ == Phase::Merge) {
    merge_partials(input.batch);
  } else if (filter_ && !by_row()) {
    filter_->apply(input, [&](const Slice& slice, const std::uint64_t* mask) {
      mask == nullptr ? push_block(slice) : push_masked(slice, mask);
      guard_memory(slice);
    });
  } else {
    for_each_slice(input, [&](const Slice& slice) {
      by_row() ? push_rows(slice) : push_block(slice);
      if (emission_ == Emission::PerRow) changelog_.flush(index(), sink);
      if (emission_ != Emission::PerBatch) erase_dead_groups();
      guard_memory(slice);
    });
  }
  if (emission_ == Emission::PerBatch && phase_ == Phase::Partial) give_partials(sink);
  if (emission_ == Emission::PerBatch && tracks_changes_) {
    record_net_changes();
    changelog_.flush(index(), sink);
  }
  erase_dead_groups();
  end_batch();
}

[[gnu::noinline]] void GroupAggregate::touch(const GroupId* groups, std::size_t rows, std::size_t first_row) {
  if (tracks_changes_) emit(changelog_.touch(groups, rows, first_row, [&](GroupId group) { return is_live(group); }));
  settled_groups_ = key_ids().end();
}

void GroupAggregate::emit(std::span<const GroupId> groups) {
  if (groups.empty()) return;
  locating_errors([&](std::size_t i) { return describe_key(groups[i]); }, [&] { calls_.emit(groups); });
}

void GroupAggregate::push_block(const Slice& slice) {
  const GroupId* keys = look_up(slice, nullptr);
  const GroupId* groups = keyed_ ? keys : nullptr;
  touch(keys, keyed_ ? slice.size : 1, slice.first);
  const bool signed_rows = counts_rows_ || emission_ == Emission::PerRow;
  if (signed_rows) admit(slice, keys, groups);
  locating_errors([&](std::size_t row) { return describe_row(slice.input, slice.first + row, keys[row]); },
                  [&] {
                    if (emission_ == Emission::PerRow) return scan(slice, keys);
                    if (!signed_rows || !slice.input.batch.kinds) return calls_.update(slice, groups, nullptr, nullptr);
                    live_.cancel_before_emptying(groups, admission_);
                    for (const std::uint32_t row : admission_.emptying) calls_.reset(keys[row]);
                    calls_.update(slice, groups, admission_.signs.data(), admission_.active());
                  });
}

void GroupAggregate::push_masked(const Slice& slice, const std::uint64_t* mask) {
  const GroupId* keys = look_up_only(slice, mask);
  locating_errors([&](std::size_t row) { return describe_row(slice.input, slice.first + row, keys[row]); },
                  [&] { calls_.update(slice, keyed_ ? keys : nullptr, nullptr, mask); });
}

void GroupAggregate::admit(const Slice& slice, const GroupId* keys, const GroupId* groups) {
  admission_.begin(slice.input.batch, slice.first, slice.size);
  if (!counts_rows_) return;
  if (phase_ == Phase::Partial) {
    // Another partial state may hold what is retracted here, so nothing is dropped.
    for (std::size_t row = 0; row < slice.size; ++row) live_[keys[row]] += admission_.signs[row];
    return;
  }
  dropped_retractions_ += static_cast<std::int64_t>(live_.admit(groups, slice.size, admission_));
  for (const std::uint32_t row : admission_.emptying) maybe_dead_.push_back(keys[row]);
  if (admission_.dropped == 0) return;
  RowBits dropped;
  std::ranges::transform(admission_.kept, dropped.begin(), std::bit_not<>());
  for_each_row(dropped.data(), slice.size, [&](std::size_t row) { maybe_dead_.push_back(keys[row]); });
}

void GroupAggregate::scan(const Slice& slice, const GroupId* keys) {
  std::array<Step, kBlockRows> steps;
  for (std::size_t row = 0; row < slice.size; ++row) steps[row] = admission_.signs[row] == 0 ? Step::None : Step::Emit;
  for (const std::uint32_t row : admission_.emptying) steps[row] = Step::Retire;
  calls_.scan(slice, keys, admission_.signs.data(), admission_.active(), steps.data());
  for (std::size_t row = 0; row < slice.size; ++row) {
    if (steps[row] == Step::Emit) changelog_.record_emission(keys[row], slice.first + row);
    if (steps[row] == Step::Retire) changelog_.record_removal(keys[row], slice.first + row);
  }
}

/// The row engine: for each row, one call to look its key up, and one for each aggregate. All else is inlined.
[[gnu::flatten]] void GroupAggregate::push_rows(const Slice& slice) {
  if (!keyed_ && !filter_) only_key();
  for (std::size_t row = slice.first; row < slice.first + slice.size; ++row) {
    if (filter_ && !is_true(filter_->condition().evaluate_row(slice.input, row))) continue;
    push_row(slice.input, row, keyed_ || filter_ ? look_up_row(slice.input, row) : 0);
  }
}

void GroupAggregate::push_row(const Input& input, std::size_t row, GroupId group) {
  const int sign = retracts(input.batch.kind(row)) ? -1 : 1;
  if (tracks_changes_) touch(&group, 1, row);
  const bool dead = counts_rows_ && (live_[group] += sign) <= 0 && phase_ != Phase::Partial;
  if (dead) {
    maybe_dead_.push_back(group);
    if (std::exchange(live_[group], 0) < 0) return static_cast<void>(++dropped_retractions_);
  }
  locating_errors([&](std::size_t) { return describe_row(input, row, group); },
                  [&] {
                    if (!dead) calls_.update_row(input, row, group, sign);
                    if (emission_ != Emission::PerRow) return dead ? calls_.reset(group) : void();
                    dead ? calls_.retire(group) : calls_.emit({&group, 1});
                    dead ? changelog_.record_removal(group, row) : changelog_.record_emission(group, row);
                  });
}

void GroupAggregate::record_net_changes() {
  // Live groups are emitted in runs. An incremental function's retirement is an emission too, so it ends a run.
  std::vector<GroupId> run;
  run.reserve(changelog_.touched().size());
  for (const auto [group, origin] : changelog_.touched()) {
    if (is_live(group)) {
      run.push_back(group);
      changelog_.record_emission(group, origin);
    } else if (changelog_.is_shown(group)) {
      if (calls_.is_incremental()) {
        emit(run);
        run.clear();
        retire(group);
      }
      changelog_.record_removal(group, origin);
    }
  }
  emit(run);
}

void GroupAggregate::retire(GroupId group) {
  locating_errors([&](std::size_t) { return describe_key(group); },
                  [&] {
                    if (phase_ != Phase::Merge) return calls_.retire(group);
                    // Retractions that came before their rows are kept.
                    scratch_.clear();
                    calls_.save(group, scratch_);
                    calls_.retire(group);
                    Reader kept(scratch_.bytes());
                    calls_.merge_saved(group, kept);
                  });
}

void GroupAggregate::erase_dead_groups() {
  for (const GroupId group : maybe_dead_) {
    if (!key_ids().is_used(group) || live_[group] != 0) continue;
    if (phase_ == Phase::Merge) {
      // No rows on balance may still mean that one value is owed and another held.
      scratch_.clear();
      calls_.save(group, scratch_);
      if (scratch_.bytes() != blank_state_) continue;
      calls_.reset(group);
    }
    erase_key(group);
  }
  maybe_dead_.clear();
}

void GroupAggregate::give_partials(const Sink& sink) {
  write_states(sink, [&](GroupId group, Writer& writer) {
    writer.write(fingerprint_);
    writer.write_signed(counts_rows_ ? live_[group] : 1);
    calls_.save(group, writer);
  });
  keep_only_keys({});
}

void GroupAggregate::merge_partials(const Batch& partials) {
  for_each_key_block(partials, [&](std::size_t first, std::size_t rows, const GroupId* groups) {
    note_keys(groups, rows);
    touch(groups, rows, first);
    for (std::size_t i = 0; i < rows; ++i) {
      const Datum state = partials.columns.back().at(first + i);
      Reader reader(state.is_null() ? "" : state.as<std::string_view>());
      if (reader.read<std::uint32_t>() != fingerprint_)
        throw Error("a partial state comes from another query or format version");
      const std::int64_t count = reader.read_signed();
      if (counts_rows_) {
        Reader::require(!__builtin_add_overflow(live_[groups[i]], count, &live_[groups[i]]));
        if (live_[groups[i]] == 0) maybe_dead_.push_back(groups[i]);
      }
      locating_errors([&](std::size_t) { return describe_key(groups[i]); },
                      [&] { calls_.merge_saved(groups[i], reader); });
      reader.expect_end();
    }
  });
}

void GroupAggregate::finish(const Sink& sink) {
  if (phase_ == Phase::Partial) return give_partials(sink);
  if (emission_ != Emission::AtEnd) return;
  std::vector<GroupId> all = key_ids().used();
  if (phase_ == Phase::Merge && counts_rows_) std::erase_if(all, [&](GroupId group) { return live_[group] <= 0; });
  if (!keyed_ && all.empty() && !calls_.is_table()) {
    all.push_back(only_key());
    calls_.reset(all[0]);
  }
  FinalRows rows(calls_, output_);
  for (std::size_t first = 0; first < all.size(); first += kBlockRows) {
    if (rows.out().size == 0) {
      for (ColumnBuilder& column : rows.out().columns) column.reserve(std::min(all.size() - first, kOutputRows));
    }
    const std::span groups = std::span(all).subspan(first, std::min(kBlockRows, all.size() - first));
    locating_errors([&](std::size_t i) { return describe_key(groups[i]); },
                    [&] { rows.add(index(), key_fields().size(), groups, groups); });
    if (rows.out().is_full()) rows.out().flush(sink);
  }
  rows.out().flush(sink);
}

void GroupAggregate::grow_keys(std::size_t count) {
  calls_.grow(count);
  if (counts_rows_) live_.grow(count);
  if (tracks_changes_) changelog_.grow(count);
}

void GroupAggregate::keep_keys(std::span<const GroupId> keys) {
  calls_.keep(keys);
  live_.keep(keys);
  if (tracks_changes_) changelog_.shrink(keys.size());
  settled_groups_ = keys.size();
}

bool GroupAggregate::expire_key(GroupId key) {
  live_[key] = 0;
  locating_errors([&](std::size_t) { return describe_key(key); }, [&] { calls_.drop(key); });
  return true;
}

void GroupAggregate::save(const Sink& states) {
  calls_.check_savable();
  KeyedStage::save(states);
}

void GroupAggregate::save_key(GroupId key, Writer& writer) {
  if (counts_rows_) writer.write_signed(live_[key]);
  calls_.save(key, writer);
}

void GroupAggregate::restore_key(GroupId key, Reader& reader) {
  if (counts_rows_) {
    live_[key] = reader.read_signed();
    Reader::require(phase_ != Phase::Whole || (live_[key] > 0 && live_[key] < std::int64_t{1} << 62));
  }
  calls_.restore(key, reader);
  settled_groups_ = key_ids().end();
}

StagePointer make_stage(Binder& binder, const Aggregate& query) {
  return std::make_unique<GroupAggregate>(binder, query);
}

}  // namespace lanefold
