#pragma once

#include <functional>

#include "aggregate/calls.hpp"
#include "groups/idle_timer.hpp"
#include "groups/key_index.hpp"
#include "groups/memory_guard.hpp"
#include "stage.hpp"

namespace lanefold {

/// What stages with state for each key share: finding keys, letting idle ones expire, renumbering, saving.
class KeyedStage : public Stage {
 public:
  std::vector<Field> key_fields() const override { return key_fields_; }
  std::size_t key_count() const { return index_->ids().size(); }
  void explain(std::string& text) const override { keys_.explain(text); }
  std::size_t bytes() const override { return table_.bytes() + index_->bytes() + idle_.bytes(); }
  void close() override { keys_.close(); }
  void save(const Sink& states) override;
  void restore(const Batch& states) override;

  const IdPool& key_ids() const { return index_->ids(); }
  const KeyIndex& index() const { return *index_; }
  /// One row for each key.
  GroupTable& table() { return table_; }
  /// As "key ('a', 3)", for messages.
  std::string describe_key(GroupId key) const;
  std::string describe_row(const Input& input, std::size_t row, GroupId key) const;
  /// Evaluates the keys that are computed, on the `active` rows. They last until the next call.
  std::span<const KeyColumn> key_columns(const Slice& slice, const std::uint64_t* active);

 protected:
  KeyedStage(Binder& binder, const std::vector<Expression>& keys, std::int64_t idle_ttl);

  virtual void grow_keys(std::size_t count) = 0;
  /// Keeps only these keys' state, renumbered from 0, as the table has been.
  virtual void keep_keys(std::span<const GroupId> keys) = 0;
  /// Clears an idle key's state. False if it has work pending, and must stay.
  virtual bool expire_key(GroupId key) = 0;
  virtual void save_key(GroupId key, Writer& writer) = 0;
  virtual void restore_key(GroupId key, Reader& reader) = 0;

  bool by_row() const { return job_.backend == Backend::Row; }
  bool expires() const { return idle_ttl_ > 0; }
  std::string key_identity(const std::vector<Expression>& keys) const;

  /// Each row's key, until the next call.
  const GroupId* look_up(const KeyRows& rows);
  const GroupId* look_up(const Slice& slice, const std::uint64_t* active) {
    return look_up({key_columns(slice, active), slice.size});
  }
  /// Keys that stand in a batch's columns, from `column` on. They last until the next call.
  std::span<const KeyColumn> key_columns_in(const Slice& slice, std::size_t column);
  GroupId look_up_row(const Input& input, std::size_t row) {
    const GroupId key = keys_.size() == 0 ? only_key() : index_->look_up_row(keys_.evaluate_row(input, row));
    note_keys(&key, 1);
    return key;
  }
  /// The one key of a query that has no key columns.
  GroupId only_key();
  /// Calls `visit(first, rows, keys)` for each block of a batch whose first columns are the keys.
  void for_each_key_block(const Batch& batch,
                          const std::function<void(std::size_t, std::size_t, const GroupId*)>& visit);
  /// Gives the keys, and a BYTES column of what `write` writes for each.
  void write_states(const Sink& sink, const std::function<void(GroupId, Writer&)>& write);

  /// Makes room for new keys, and marks these as seen now.
  void note_keys(const GroupId* keys, std::size_t count) {
    if (key_ids().end() > grown_) {
      table_.grow(grown_ = key_ids().end());
      grow_keys(grown_);
    }
    for (std::size_t i = 0; expires() && i < count; ++i) idle_.touch(keys[i], now_);
  }

  /// Reads the clock, and forgets the keys that have been idle too long.
  void begin_batch();
  /// Gives memory back if most keys have gone.
  void end_batch();
  void erase_key(GroupId key);
  void keep_only_keys(std::span<const GroupId> keys);
  void guard_memory(const Slice& slice) { guard_.count(*this, slice.input.batch, slice.first, slice.size); }

  Job& job() const { return job_; }

 private:
  Job& job_;
  std::vector<Field> key_fields_;
  NodeList keys_;
  GroupTable table_;
  std::unique_ptr<KeyIndex> index_;
  std::vector<KeyColumn> columns_;
  std::size_t grown_ = 0;
  std::array<GroupId, kBlockRows> found_{};
  std::int64_t idle_ttl_;
  std::int64_t now_ = std::numeric_limits<std::int64_t>::min();
  IdleTimer idle_;
  MemoryGuard guard_;
};

}  // namespace lanefold
