#include "groups/keyed_stage.hpp"

#include <lanefold/opaque.hpp>

namespace lanefold {

KeyedStage::KeyedStage(Binder& binder, const std::vector<Expression>& keys, std::int64_t idle_ttl)
    : Stage(binder.schema()),
      job_(binder.job()),
      keys_(bind_columns(binder, keys, key_fields_)),
      idle_ttl_(idle_ttl),
      guard_(job_.memory_limit) {
  if (idle_ttl < 0) throw Error("idle_ttl must not be negative");
  if (expires() && !job_.clock) throw Error("idle_ttl needs the job to have a clock");
  std::vector<Type> types;
  for (const Field& field : key_fields_) {
    require_supported(field);
    types.push_back(field.type);
  }
  index_ = by_row() ? make_row_index(types) : make_key_table(types, job_, table_);
  columns_.resize(types.size());
}

std::string KeyedStage::key_identity(const std::vector<Expression>& keys) const {
  std::string text = " by (" + join(keys) + ")";
  for (const Field& field : key_fields_) text += " " + to_string(field.type);
  return text + (input_.updating ? ", updating" : "") + (expires() ? ", expiring" : "");
}

std::span<const KeyColumn> KeyedStage::key_columns(const Slice& slice, const std::uint64_t* active) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const std::optional<std::size_t> plain = keys_[i].column();
    columns_[i] = plain ? KeyColumn{&slice.input.batch.columns[*plain], slice.first}
                        : KeyColumn{.block = keys_[i].evaluate(slice, active)};
  }
  return columns_;
}

std::span<const KeyColumn> KeyedStage::key_columns_in(const Slice& slice, std::size_t column) {
  for (KeyColumn& key : columns_) key = {&slice.input.batch.columns[column++], slice.first};
  return columns_;
}

const GroupId* KeyedStage::look_up(const KeyRows& rows) {
  if (keys_.size() == 0) {
    only_key();  // Its id is 0, as is all of `found_`.
  } else {
    index_->look_up(rows, found_.data());
    note_keys(found_.data(), rows.size);
  }
  return found_.data();
}

GroupId KeyedStage::only_key() {
  GroupId key = 0;
  if (key_count() == 0) index_->look_up({{}, 1}, &key);
  note_keys(&key, 1);
  return key;
}

void KeyedStage::for_each_key_block(const Batch& batch,
                                    const std::function<void(std::size_t, std::size_t, const GroupId*)>& visit) {
  for_each_slice(Input{batch}, [&](const Slice& slice) {
    index_->look_up({key_columns_in(slice, 0), slice.size}, found_.data());
    note_keys(nullptr, 0);
    visit(slice.first, slice.size, found_.data());
    guard_memory(slice);
  });
}

void KeyedStage::write_states(const Sink& sink, const std::function<void(GroupId, Writer&)>& write) {
  Schema schema{key_fields_};
  schema.fields.push_back({"state", TypeId::Bytes});
  Output out(schema);
  Writer writer;
  const std::vector<GroupId> all = key_ids().used();
  for (std::size_t first = 0; first < all.size(); first += kBlockRows) {
    const std::span keys = std::span(all).subspan(first, std::min(kBlockRows, all.size() - first));
    index_->write_keys(keys, std::span(out.columns).first(keys_.size()));
    for (const GroupId key : keys) {
      writer.clear();
      locating_errors([&](std::size_t) { return describe_key(key); }, [&] { write(key, writer); });
      out.columns.back().append(writer.bytes());
    }
    out.size += keys.size();
    if (out.is_full()) out.flush(sink);
  }
  out.flush(sink);
}

void KeyedStage::save(const Sink& states) {
  write_states(states, [&](GroupId key, Writer& writer) {
    if (expires()) writer.write_signed(idle_.last_seen(key));
    save_key(key, writer);
  });
}

void KeyedStage::restore(const Batch& states) {
  const std::size_t before = key_count();
  for_each_key_block(states, [&](std::size_t first, std::size_t rows, const GroupId* keys) {
    if (key_count() != before + first + rows) throw Error("a key is in more than one part");
    for (std::size_t i = 0; i < rows; ++i) {
      Reader reader(states.columns.back().at(first + i).as<std::string_view>());
      if (expires()) idle_.touch(keys[i], reader.read_signed());
      restore_key(keys[i], reader);
      reader.expect_end();
    }
  });
}

void KeyedStage::begin_batch() {
  if (!expires()) return;
  now_ = std::max(now_, job_.clock());
  std::int64_t cutoff = 0;
  if (__builtin_sub_overflow(now_, idle_ttl_, &cutoff)) return;
  for (const GroupId key : idle_.take_idle(cutoff)) expire_key(key) ? erase_key(key) : idle_.touch(key, now_);
}

void KeyedStage::end_batch() {
  if (key_ids().is_sparse()) keep_only_keys(key_ids().used());
}

void KeyedStage::erase_key(GroupId key) {
  index_->erase(key);
  idle_.forget(key);
}

void KeyedStage::keep_only_keys(std::span<const GroupId> keys) {
  table_.keep(keys);
  index_->keep(keys);
  if (expires()) idle_.keep(keys);
  keep_keys(keys);
  grown_ = keys.size();
}

std::string KeyedStage::describe_key(GroupId key) const {
  if (keys_.size() == 0) return "the only group";
  Output out(Schema{key_fields_});
  index_->write_keys({&key, 1}, out.columns);
  std::string text;
  for (ColumnBuilder& column : out.columns)
    text += (text.empty() ? "" : ", ") + describe(Value(column.view().at(0)), column.type());
  return "key (" + text + ")";
}

std::string KeyedStage::describe_row(const Input& input, std::size_t row, GroupId key) const {
  return input.describe(row) + (keys_.size() == 0 ? "" : ", " + describe_key(key));
}

}  // namespace lanefold
