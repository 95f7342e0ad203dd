#pragma once

#include "aggregate/emit/emitter.hpp"
#include "aggregate/row_filter.hpp"

namespace lanefold {

/// Group aggregate, table aggregate and distinct rows. two_phases.cpp has what concerns partial states.
class GroupAggregate : public KeyedStage {
 public:
  /// Only rows that pass `filter` count.
  GroupAggregate(Binder& binder, const Aggregate& query, const std::optional<Expression>& filter);

  void explain(std::string& text) const override;
  std::size_t bytes() const override;
  bool checks_rows() const override { return phase_ != Phase::Merge; }
  void push(const Input& input, const Sink& sink) override;
  void finish(const Sink& sink) override;
  void close() override;
  void save(const Sink& states) override;
  void restore(const Batch& states) override;

  // For threads, which filter rows and compute their keys in one instance, and add them in another.

  RowFilter* filter() { return filter_ ? &*filter_ : nullptr; }
  const AggregateCalls& calls() const { return calls_; }
  const std::set<std::size_t>& argument_columns() const { return argument_columns_; }
  Changelog* changelog() const { return emitter_->changelog(); }
  using KeyedStage::begin_batch;
  /// Rows that have passed the filter, and whose keys follow the input's columns.
  void take_routed(const Input& input, std::size_t first, std::size_t last, const Sink& sink);
  void end_batch(const Sink& sink);
  /// Merges groups of another instance, whose keys are the first columns of the slice.
  void combine(const Slice& keys, const GroupAggregate& other, const GroupId* from);
  /// Every group's key, in the order of their ids.
  Batch all_keys() const;
  /// Gives `all_keys`.
  Batch prepare_to_be_combined();
  /// The groups of these keys, which are added if they are new.
  std::vector<GroupId> groups_of(const Batch& keys);
  void learn_from(const GroupAggregate& other) { calls_.combine({}, other.calls_, {}); }
  void clear() { keep_only_keys({}); }

 protected:
  /// Filters the rows of an input that is no partial state, and gives them to their groups.
  virtual void take_all(const Input& input, const Sink& sink);
  virtual void take(const Slice& slice, std::span<const KeyColumn> keys, const std::uint64_t* mask);
  void end_block(const Slice& slice, const Sink& sink);

  Phase phase_;
  bool keyed_;
  std::set<std::size_t> columns_read_;
  std::set<std::size_t> argument_columns_;
  AggregateCalls calls_;
  std::optional<RowFilter> filter_;
  /// Insert-only groups that never expire are live from their first row on, so they need no count.
  std::optional<LiveRows> live_;
  std::unique_ptr<Emitter> emitter_;
  std::vector<GroupId> maybe_dead_;
  std::int64_t& dropped_retractions_;

 private:
  void grow_keys(std::size_t count) override { calls_.grow(count); }
  void keep_keys(std::span<const GroupId> keys) override;
  bool expire_key(GroupId key) override;
  void save_key(GroupId key, Writer& writer) override;
  void restore_key(GroupId key, Reader& reader) override;

  Groups groups() { return {*this, calls_, live_ ? &*live_ : nullptr}; }
  std::unique_ptr<Emitter> make_emitter();
  void look_ahead(const Slice& next);
  void admit(const Slice& slice, const GroupId* keys);
  void erase_dead_groups();

  void prepare_phases(const Aggregate& query);
  /// Gives every group as a partial state, and forgets it.
  void give_partials(const Sink& sink);
  void merge_partials(const Batch& partials);
  bool is_blank(GroupId group);

  Emission emission_;
  Admission admission_;
  Lookahead ahead_;
  std::uint32_t fingerprint_ = 0;  ///< Leads each partial state, so that another query's is refused.
  std::string blank_state_;
};

/// For the job's engine.
std::unique_ptr<GroupAggregate> make_group_aggregate(Binder& binder, const Aggregate& query,
                                                     const std::optional<Expression>& filter);
std::unique_ptr<GroupAggregate> make_row_aggregate(Binder& binder, const Aggregate& query,
                                                   const std::optional<Expression>& filter);

}  // namespace lanefold
