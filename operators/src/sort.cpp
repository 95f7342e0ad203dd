/// Holds its input until the end, applies the retractions, and gives the rows that remain in order. With a limit and no
/// retractions, it holds only the rows that can still be among the first.
#include <algorithm>
#include <numeric>

#include <lanefold/opaque.hpp>

#include "groups/key_index.hpp"
#include "groups/memory_guard.hpp"
#include "stage.hpp"

namespace lanefold {
namespace {

int compare_data(const Datum& a, const Datum& b, bool null_is_highest) {
  if (a.is_null() || b.is_null()) return (int{a.is_null()} - int{b.is_null()}) * (null_is_highest ? 1 : -1);
  const auto sign = [](auto order) { return int{std::is_gt(order)} - int{std::is_lt(order)}; };
  return visit_storage(a.type().storage(), [&]<class T>(T) {
    if constexpr (std::is_same_v<T, Cell>) {
      return sign(Value(a) <=> Value(b));
    } else if constexpr (std::floating_point<T>) {
      return sign(ordered_bits<T>(a.as<T>() + 0) <=> ordered_bits<T>(b.as<T>() + 0));
    } else {
      return sign(a.as<T>() <=> b.as<T>());
    }
  });
}

bool has_order(const Type& type) {
  return type.id == TypeId::Opaque ? plain_type(type).has_value()
                                   : std::ranges::all_of(type.children, has_order, &Field::type);
}

class SortStage final : public Stage {
 public:
  SortStage(Binder& binder, const Sort& query)
      : Stage(binder.schema()),
        query_(query),
        readers_(input_.fields.size()),
        blocks_(input_.fields.size()),
        guard_(binder.job().memory_limit) {
    Schema stored = input_;
    std::vector<Expression> keys;
    for (const SortKey& key : query.keys) keys.push_back(key.expression);
    keys_ = bind_columns(binder, keys, stored.fields);
    for (const Field& key : std::span(stored.fields).subspan(input_.fields.size())) {
      if (!has_order(key.type)) throw Error("cannot order by " + to_string(key.type));
    }
    store_ = Output(stored).columns;
    output_.fields = input_.fields;
    identity_ = "sort " + join(keys);
    std::vector<Type> types;
    for (const Field& field : input_.fields) types.push_back(field.type);
    if (!input_.updating) return;
    index_ = make_key_table(types, binder.job(), index_rows_);
    dropped_retractions_ = &binder.job().counters["dropped_retractions"];
  }

  void explain(std::string& text) const override { keys_.explain(text); }
  void close() override { keys_.close(); }
  void save(const Sink& /*states*/) override { throw Error("a sort's rows cannot be saved"); }

  std::size_t bytes() const override {
    std::size_t total =
        capacity_bytes(entries_) + capacity_bytes(newest_) + (index_ ? index_->bytes() + index_rows_.bytes() : 0);
    for (const ColumnBuilder& column : store_) total += column.bytes();
    return total;
  }

  void push(const Input& input, const Sink& /*sink*/) override {
    for_each_slice(input, [&](const Slice& slice) {
      if (entries_.size() + slice.size >= kNone) fail("the rows to sort pass the limit of 2^32");
      for (std::size_t i = 0; i < blocks_.size(); ++i) {
        blocks_[i] = readers_[i].read(input.batch.columns[i], slice.first, slice.size);
        store_[i].append_block(blocks_[i], slice.size);
      }
      for (std::size_t i = 0; i < keys_.size(); ++i) keys_[i].evaluate_into(slice, store_[blocks_.size() + i]);
      index_ ? match_retractions(slice) : entries_.resize(entries_.size() + slice.size);
      if (!index_ && query_.limit && entries_.size() / 2 > kBlockRows + wanted_rows()) return drop_all_but_first();
      if (entries_.size() > 4 * gone_ / 3 || gone_ < kOutputRows)
        return guard_.count(*this, input.batch, slice.first, slice.size);
      sweep();
    });
  }

  void finish(const Sink& sink) override {
    const std::vector<std::uint32_t> rows = first_rows(true);
    const std::size_t first = std::min(query_.offset, rows.size());
    const std::size_t last = rows.size();
    Output out(output_);
    for (std::size_t at = first; at < last; at += kOutputRows) {
      out.size = std::min(kOutputRows, last - at);
      for (std::size_t i = 0; i < out.columns.size(); ++i)
        out.columns[i].append_rows(store_[i].view(), {&rows[at], out.size});
      out.flush(sink);
    }
  }

 private:
  static constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

  struct Entry {
    std::uint32_t older_copy = kNone;
    bool live = true;
  };

  /// With those that the offset skips.
  std::size_t wanted_rows() const {
    return std::min<std::size_t>(query_.offset, kNone) + std::min<std::size_t>(query_.limit.value_or(kNone), kNone);
  }

  std::vector<std::uint32_t> first_rows(bool in_order) {
    std::vector<std::uint32_t> rows = live_rows();
    std::vector<Column> keys;
    for (ColumnBuilder& key : std::span(store_).subspan(blocks_.size())) keys.push_back(to_plain_type(key.view()));
    const auto before = [&](std::uint32_t a, std::uint32_t b) {
      for (std::size_t i = 0; i < keys.size(); ++i) {
        const int order = compare_data(keys[i].at(a), keys[i].at(b), query_.keys[i].null_is_highest);
        if (order != 0) return (order > 0) == query_.keys[i].descending;
      }
      return a < b;
    };
    const auto end = rows.begin() + static_cast<std::ptrdiff_t>(std::min(wanted_rows(), rows.size()));
    if (!keys.empty()) std::nth_element(rows.begin(), end, rows.end(), before);
    rows.erase(end, rows.end());
    if (!keys.empty() && in_order) std::ranges::sort(rows, before);
    return rows;
  }

  void drop_all_but_first() {
    const std::vector<std::uint32_t> kept = first_rows(false);
    for (Entry& entry : entries_) entry.live = false;
    for (const std::uint32_t row : kept) entries_[row].live = true;
    sweep();
  }

  void match_retractions(const Slice& slice) {
    std::array<GroupId, kBlockRows> ids;
    std::vector<KeyColumn> columns;
    for (const Block& block : blocks_) columns.push_back({.block = block});
    index_->look_up({columns, slice.size}, ids.data());
    grow_to(newest_, index_->ids().end(), kNone);
    for (std::size_t row = 0; row < slice.size; ++row) {
      std::uint32_t& newest = newest_[ids[row]];
      if (!retracts(slice.input.batch.kind(slice.first + row))) {
        entries_.push_back({std::exchange(newest, static_cast<std::uint32_t>(entries_.size()))});
        continue;
      }
      entries_.push_back({kNone, false});
      ++gone_;
      if (newest == kNone) {
        ++*dropped_retractions_;
        continue;
      }
      entries_[newest].live = false;
      newest = entries_[newest].older_copy;
      ++gone_;
    }
    for (const GroupId id : std::span(ids).first(slice.size)) {
      if (newest_[id] == kNone && index_->ids().is_used(id)) index_->erase(id);
    }
  }

  std::vector<std::uint32_t> live_rows() const {
    std::vector<std::uint32_t> rows;
    for (std::uint32_t row = 0; row < entries_.size(); ++row) {
      if (entries_[row].live) rows.push_back(row);
    }
    return rows;
  }

  /// Drops the retracted rows, so that memory follows the table and not its history.
  void sweep() {
    const std::vector<std::uint32_t> kept = live_rows();
    const auto renumbered = [&](std::uint32_t row) {
      return row == kNone ? kNone : static_cast<std::uint32_t>(std::ranges::lower_bound(kept, row) - kept.begin());
    };
    for (std::size_t i = 0; i < kept.size(); ++i) entries_[i] = {renumbered(entries_[kept[i]].older_copy)};
    entries_.resize(kept.size());
    for (std::uint32_t& row : newest_) row = renumbered(row);
    for (ColumnBuilder& column : store_) column.keep_rows(kept);
    gone_ = 0;
  }

  Sort query_;
  NodeList keys_;
  std::vector<BlockReader> readers_;
  std::vector<Block> blocks_;
  std::vector<ColumnBuilder> store_;  ///< The input's columns, then the keys.
  std::vector<Entry> entries_;
  std::size_t gone_ = 0;
  GroupTable index_rows_;
  std::unique_ptr<KeyIndex> index_;   ///< Of whole rows, if they can be retracted.
  PageVector<std::uint32_t> newest_;  ///< The last live copy of each distinct row.
  std::int64_t* dropped_retractions_ = nullptr;
  MemoryGuard guard_;
};

}  // namespace

StagePointer make_stage(Binder& binder, const Sort& query) { return std::make_unique<SortStage>(binder, query); }

}  // namespace lanefold
