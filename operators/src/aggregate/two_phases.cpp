/// A GroupAggregate's partial states: a fingerprint, the count of rows, and the calls' saved states.
#include "aggregate/group_aggregate.hpp"
#include "groups/text_hash.hpp"

namespace lanefold {

void GroupAggregate::prepare_phases(const Aggregate& query) {
  Schema partials{key_fields()};
  std::string states = calls_.identity() + (input_.updating ? ", updating" : "");
  for (const Field& key : partials.fields) states += to_string(key.type);
  fingerprint_ = static_cast<std::uint32_t>(TextHash{}("format 1: " + join(query.calls) + states));
  partials.fields.push_back({"state", TypeId::Bytes});
  (phase_ == Phase::Partial ? output_ : input_) = std::move(partials);
  if (phase_ == Phase::Partial) return;
  Writer blank;
  calls_.grow(1);
  calls_.save(0, blank);
  blank_state_ = blank.bytes();
}

bool GroupAggregate::is_blank(GroupId group) {
  Writer state;
  calls_.save(group, state);
  return state.bytes() == blank_state_;
}

void GroupAggregate::give_partials(const Sink& sink) {
  write_states(sink, [&](GroupId group, Writer& writer) {
    writer.write(fingerprint_);
    writer.write_signed(live_ ? (*live_)[group] : 1);
    calls_.save(group, writer);
  });
  clear();
}

void GroupAggregate::merge_partials(const Batch& partials) {
  const Input input{partials};
  for_each_key_block(partials, [&](std::size_t first, std::size_t rows, const GroupId* ids) {
    note_keys(ids, rows);
    emitter_->touch({input, first, rows}, ids);
    for (std::size_t i = 0; i < rows; ++i) {
      const Datum state = partials.columns.back().at(first + i);
      Reader reader(state.is_null() ? "" : state.as<std::string_view>());
      if (reader.read<std::uint32_t>() != fingerprint_)
        throw Error("a partial state comes from another query or format version");
      const std::int64_t count = reader.read_signed();
      if (live_) {
        std::int64_t& live = (*live_)[ids[i]];
        Reader::require(!__builtin_add_overflow(live, count, &live));
        if (live == 0) maybe_dead_.push_back(ids[i]);
      }
      groups().for_keys({ids + i, 1}, [&] { calls_.merge_saved(ids[i], reader); });
      reader.expect_end();
    }
  });
}

}  // namespace lanefold
