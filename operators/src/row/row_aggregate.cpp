/// The row engine's aggregation: for each row, one call to look its key up, and one for each aggregate.
#include "aggregate/group_aggregate.hpp"

namespace lanefold {
namespace {

class RowAggregate final : public GroupAggregate {
 public:
  using GroupAggregate::GroupAggregate;

 private:
  [[gnu::flatten]] void take_all(const Input& input, const Sink& sink) override {
    for_each_slice(input, [&](const Slice& slice) {
      input.batch.check_rows(slice.first, slice.size);
      if (!keyed_ && !filter_) only_key();
      for (std::size_t row = slice.first; row < slice.first + slice.size; ++row) {
        if (filter_ && !is_true(filter_->condition().evaluate_row(input, row))) continue;
        take_row(input, row, keyed_ || filter_ ? look_up_row(input, row) : 0);
      }
      end_block(slice, sink);
    });
  }

  /// For rows that another thread has routed here.
  void take(const Slice& slice, std::span<const KeyColumn> keys, const std::uint64_t* /*mask*/) override {
    const GroupId* const groups = look_up({keys, slice.size});
    for (std::size_t i = 0; i < slice.size; ++i) take_row(slice.input, slice.first + i, groups[i]);
  }

  void take_row(const Input& input, std::size_t row, GroupId group) {
    const int sign = retracts(input.batch.kind(row)) ? -1 : 1;
    if (output_.updating) emitter_->touch({input, row, 1}, &group);
    const bool emptied = live_ && ((*live_)[group] += sign) <= 0 && phase_ != Phase::Partial;
    if (emptied) {
      maybe_dead_.push_back(group);
      if (std::exchange((*live_)[group], 0) < 0) return static_cast<void>(++dropped_retractions_);
    }
    locating_errors([&](std::size_t) { return describe_row(input, row, group); },
                    [&] {
                      if (!emptied) calls_.update_row(input, row, group, sign);
                      if (emptied || output_.updating) emitter_->follow_row({input, row, 1}, group, emptied);
                    });
  }
};

}  // namespace

std::unique_ptr<GroupAggregate> make_row_aggregate(Binder& binder, const Aggregate& query,
                                                   const std::optional<Expression>& filter) {
  return std::make_unique<RowAggregate>(binder, query, filter);
}

}  // namespace lanefold
