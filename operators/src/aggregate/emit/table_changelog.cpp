/// A table aggregate's changes. An incremental one says them itself. For any other, a group's old rows are emitted
/// again before it first changes, so that no group stores them.
#include "aggregate/emit/changelog.hpp"

namespace lanefold {
namespace {

class TableChangelog final : public Changelog {
 public:
  TableChangelog(const Groups& groups, const Schema& output, bool reports_equal)
      : Changelog(groups, output, reports_equal), results_(groups.calls[0].results) {
    if (!groups.calls.is_incremental()) latest_ = table().add(kNoEmission);
  }

  void prepare(std::span<const GroupId> groups) override {
    const std::size_t known = olds_.size();
    for (std::size_t i = 0; latest_ && i < groups.size(); ++i) {
      std::uint32_t& latest = table()[*latest_][groups[i]];
      if (latest != kNoEmission || !is_shown(groups[i])) continue;
      latest = emissions_++;
      olds_.push_back(groups[i]);
    }
    groups_.emit(std::span(olds_).subspan(known));
  }

 private:
  static constexpr std::uint32_t kNoEmission = kGone;

  struct Span {
    std::uint32_t first = 0;
    std::uint32_t last = 0;
  };
  Span rows_of(std::uint32_t emission) const {
    if (emission >= kGone) return {};
    return {emission == 0 ? 0 : results_.ends[emission - 1], results_.ends[emission]};
  }

  std::size_t list(std::span<const Change> changes) override {
    for (const Change& change : changes) table()[shown_][change.group] = change.emission < kGone;
    return latest_ ? list_whole(changes) : list_increments(changes);
  }

  /// The rows are the output already, and each change's lie together.
  std::size_t list_increments(std::span<const Change> changes) {
    const std::size_t count = results_.tags.size();
    const auto [rows, places, kinds] = room_for(count + 1);
    std::fill_n(places, count + 1, 0);
    for (std::size_t i = 0; i < changes.size(); ++i) ++places[results_.ends[i]];
    for (std::uint32_t row = 0, place = 0; row < count; ++row) {
      rows[row] = row;
      places[row] = place += places[row];
      kinds[row] = results_.tags[row] == 0 ? RowKind::Insert : RowKind::Delete;
    }
    return count;
  }

  /// No emission is given, or taken back, more than once.
  std::size_t list_whole(std::span<const Change> changes) {
    const Listed listed = room_for(2 * results_.tags.size());
    const Strided<std::uint32_t> latest = table()[*latest_];
    std::vector<const Column*> columns;
    for (ColumnBuilder& column : results_.columns) columns.push_back(&column.view());
    std::size_t count = 0;
    for (std::uint32_t i = 0; i < changes.size(); ++i) {
      const Span before = rows_of(std::exchange(latest[changes[i].group], changes[i].emission));
      const Span after = rows_of(changes[i].emission);
      if (!reports_equal_ && same_rows(columns, before, after)) continue;
      for (const auto& [span, kind] : {std::pair(before, RowKind::Delete), std::pair(after, RowKind::Insert)}) {
        for (std::uint32_t row = span.first; row < span.last; ++row, ++count) {
          listed.result_rows[count] = row;
          listed.changes[count] = i;
          listed.kinds[count] = kind;
        }
      }
    }
    for (const Change& change : changes) latest[change.group] = kNoEmission;
    for (const GroupId group : olds_) latest[group] = kNoEmission;
    olds_.clear();
    return count;
  }

  static bool same_rows(std::span<const Column* const> columns, Span a, Span b) {
    if (a.last - a.first != b.last - b.first) return false;
    for (std::uint32_t i = 0; i < a.last - a.first; ++i) {
      for (const Column* column : columns) {
        if (Value(column->at(a.first + i)) != Value(column->at(b.first + i))) return false;
      }
    }
    return true;
  }

  Results& results_;
  /// For each group, its current emission among the results.
  std::optional<GroupTable::Field<std::uint32_t>> latest_;
  std::vector<GroupId> olds_;
};

}  // namespace

std::unique_ptr<Changelog> make_table_changelog(const Groups& groups, const Schema& output, bool reports_equal) {
  return std::make_unique<TableChangelog>(groups, output, reports_equal);
}

}  // namespace lanefold
