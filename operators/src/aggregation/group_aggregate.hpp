#pragma once

#include "aggregation/changelog.hpp"
#include "aggregation/keyed_stage.hpp"
#include "aggregation/live_rows.hpp"
#include "aggregation/row_filter.hpp"

namespace lanefold {

/// Group aggregate, table aggregate and distinct rows.
class GroupAggregate final : public KeyedStage {
 public:
  GroupAggregate(Binder& binder, const Aggregate& query);

  void explain(std::string& text) const override;
  std::size_t bytes() const override;
  std::optional<std::set<std::size_t>> modest_needs() const override {
    return emission_ == Emission::AtEnd && phase_ == Phase::Whole ? std::optional(columns_used_) : std::nullopt;
  }
  void filter_by(const Catalog& catalog, const Expression& condition) override;
  void push(const Input& input, const Sink& sink) override;
  void finish(const Sink& sink) override;
  void close() override;
  void save(const Sink& states) override;

  /// Gives every group as a partial state, and forgets it.
  void give_partials(const Sink& sink);
  void merge_partials(const Batch& partials);

  const std::set<std::size_t>& columns_used() const { return columns_used_; }
  const AggregateCalls& calls() const { return calls_; }
  /// While a sink runs with part of a changelog: for each of its rows, the input row that caused it.
  std::span<const std::uint32_t> origins() const { return changelog_.origins(); }

 private:
  void grow_keys(std::size_t count) override;
  void keep_keys(std::span<const GroupId> keys) override;
  bool expire_key(GroupId key) override;
  void save_key(GroupId key, Writer& writer) override;
  void restore_key(GroupId key, Reader& reader) override;

  bool is_live(GroupId group) { return counts_rows_ ? live_[group] > 0 : group < settled_groups_; }
  void touch(const GroupId* groups, std::size_t rows, std::size_t first_row);
  void emit(std::span<const GroupId> groups);
  void push_block(const Slice& slice);
  void push_masked(const Slice& slice, const std::uint64_t* mask);
  void admit(const Slice& slice, const GroupId* keys, const GroupId* groups);
  void scan(const Slice& slice, const GroupId* keys);
  void push_rows(const Slice& slice);
  void push_row(const Input& input, std::size_t row, GroupId group);
  void record_net_changes();
  void retire(GroupId group);
  void erase_dead_groups();

  Emission emission_;
  Phase phase_;
  bool keyed_;
  bool tracks_changes_;
  /// Insert-only groups that never expire are live from their first row on, so they need no count.
  bool counts_rows_;
  std::size_t settled_groups_ = 0;
  AggregateCalls calls_;
  std::set<std::size_t> columns_used_;
  std::optional<RowFilter> filter_;
  LiveRows live_;
  Admission admission_;
  Changelog changelog_;
  std::vector<GroupId> maybe_dead_;
  std::int64_t& dropped_retractions_;
  std::uint32_t fingerprint_ = 0;  ///< Leads each partial state, so that another query's is refused.
  std::string blank_state_;
  Writer scratch_;
};

}  // namespace lanefold
