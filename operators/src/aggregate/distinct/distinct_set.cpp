/// The values of all groups are keys of one table, beside the number of their group's set. So a block of them is looked
/// up at once. Each set's entries are linked, for what is done to one group at a time.
#include <algorithm>
#include <numeric>

#include "aggregate/distinct/distinct.hpp"
#include "aggregate/distinct/value_columns.hpp"
#include "groups/key_index.hpp"

namespace lanefold {
namespace {

constexpr GroupId kNone = ~GroupId{0};
constexpr GroupId kUnlinked = kNone - 1;

class DistinctSet final : public ValueSets {
 public:
  DistinctSet(const Resolution& call, std::unique_ptr<Accumulator> inner, bool subtracts)
      : ValueSets(*call.overload, call.context),
        inner_(std::move(inner)),
        partial_(call.context.partial),
        final_only_(call.context.final_only),
        updating_(call.context.updating),
        loses_values_(updating_ || subtracts),
        paths_(call.context.job->fast_paths),
        sets_(table().add<Set>()),
        entries_(entry_table_.add<Entry>()),
        values_(call.context.arguments) {
    std::vector<Type> types = values_.types();
    types.push_back(number_type_);
    index_ = make_key_table(types, *call.context.job, entry_table_);
  }

  void close() override { inner_->close(); }
  void grow(std::size_t groups) override { inner_->grow(groups); }
  /// The sets of groups that are not kept are no longer known, but the entries that are still linked are.
  void keep(std::span<const GroupId> groups) override {
    inner_->keep(groups);
    compact();
  }
  std::size_t bytes() const override {
    return entry_table_.bytes() + index_->bytes() + numbers_.bytes() + inner_->bytes();
  }

  void update_row(GroupId /*group*/, std::span<const Datum> /*arguments*/, int /*sign*/) override {
    fail("it takes only blocks");
  }

  void emit(std::span<const GroupId> groups, Results& out) override {
    for_each_position(final_only_ && updating_ ? groups.size() : 0, [&](std::size_t i) {
      if (set_of(groups[i]).owed > 0) fail_as_overdrawn();
    });
    inner_->emit(groups, out);
  }
  void reset(GroupId group) override {
    forget(group);
    inner_->reset(group);
  }
  void retire(GroupId group, Results& out) override {
    forget(group);
    inner_->retire(group, out);
  }

  void merge(GroupId into, GroupId from) override { add({&into, 1}, {&from, 1}, 1); }
  void add(std::span<const GroupId> into, std::span<const GroupId> from, int sign) override {
    listed_ids_.clear();
    listed_groups_.clear();
    listed_copies_.clear();
    for (std::size_t i = 0; i < from.size(); ++i) {
      for (GroupId id = set_of(from[i]).first; id != kNone; id = entry(id).next) {
        listed_ids_.push_back(id);
        listed_groups_.push_back(into[i]);
        listed_copies_.push_back(entry(id).copies);
        if (sign < 0 && __builtin_sub_overflow(0, entry(id).copies, &listed_copies_.back()))
          fail("overflow in a count of copies");
      }
    }
    index_->write_keys(listed_ids_, values_.cleared());
    add_values(listed_groups_, listed_copies_, !partial_);
  }
  void swap(GroupId a, GroupId b) override {
    std::swap(set_of(a), set_of(b));
    inner_->swap(a, b);
  }

  void save(GroupId group, Writer& writer) override {
    const std::vector<GroupId> ids = read_values(group);
    auto changes = values_.encoded();
    for (std::size_t i = 0; i < ids.size(); ++i) changes[i].second = entry(ids[i]).copies;
    std::ranges::sort(changes);
    save_distinct(changes, partial_ ? nullptr : inner_.get(), group, writer);
  }
  void restore(GroupId group, Reader& reader) override {
    add_saved(group, reader, false);
    Reader inner(reader.read_text());
    if (!partial_) inner_->restore(group, inner);
    inner.expect_end();
  }
  void merge_saved(GroupId group, Reader& reader) override {
    add_saved(group, reader, !partial_);
    reader.read_text();
  }

 private:
  struct Set {
    GroupId number = kNone;
    GroupId first = kNone;
    std::uint32_t owed = 0;  ///< The entries with fewer than no copies.
  };
  struct Entry {
    std::int64_t copies = 0;
    GroupId next = kUnlinked;
    GroupId previous = kNone;  ///< Kept only where entries can go.
  };

  Set& set_of(GroupId group) const { return table()[sets_][group]; }
  Entry& entry(GroupId id) const { return entry_table_[entries_][id]; }

  void apply(const GroupRows& rows) override {
    const GroupRows changes = only_changes(rows, nullptr, nullptr);
    if (!partial_) inner_->update(changes);
  }
  void apply_in_steps(const GroupRows& rows, const Step* steps, Results& out) override {
    inner_->scan(only_changes(rows, nullptr, steps), steps, out);
  }

  /// -0.0 and 0.0 are one value here, so the inner aggregate must be given, and later retract, just one of them.
  void normalize_floats(GroupRows& rows) {
    arguments_.assign(rows.arguments.begin(), rows.arguments.end());
    normalized_.reserve(arguments_.size() * rows.size * sizeof(double));
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      visit_storage(values_.types()[i].storage(),
                    [&, out = normalized_.data() + i * rows.size * sizeof(double)]<class T>(T) {
                      if constexpr (std::floating_point<T>) {
                        for (std::size_t row = 0; row < rows.size; ++row)
                          store(out, row, key_bits(arguments_[i].get<T>(row)));
                        arguments_[i].values = out;
                      }
                    });
    }
    rows.arguments = arguments_;
  }

  void look_up(const GroupRows& rows, const std::uint64_t* counted, GroupId* ids) {
    std::array<GroupId, kBlockRows> numbers;
    const Strided<Set> sets = table()[sets_];
    for (std::size_t row = 0; row < rows.size; ++row) {
      GroupId& number = sets[rows.group(row)].number;
      if (number == kNone) [[unlikely]]
        number = numbers_.take();
      numbers[row] = number;
    }
    columns_.clear();
    for (const Block& argument : rows.arguments) columns_.push_back({.block = argument});
    columns_.push_back({.block = {&number_type_, numbers.data()}});
    index_->look_up({columns_, rows.size, counted, rows.ahead}, ids);
    ++paths_[FastPath::DistinctSet];
  }

  /// Gives the rows the sign 1 where a value appears, -1 where it goes, and otherwise 0. With `copies`, a row stands
  /// for that many.
  GroupRows only_changes(GroupRows rows, const std::int64_t* copies, const Step* steps) {
    if (rows.size == 0) return rows;
    normalize_floats(rows);
    const RowBits counted = rows.signs == nullptr ? RowBits() : rows_with_sign(rows.signs, rows.size);
    const std::uint64_t* const mask = rows.signs == nullptr ? nullptr : counted.data();
    std::array<GroupId, kBlockRows> ids;
    look_up(rows, mask, ids.data());
    changes_.fill(0);
    if (!updating_ && copies == nullptr) {
      count_inserts(rows, mask, ids.data());
    } else {
      for (std::size_t row = 0; row < rows.size; ++row) {
        const GroupId group = rows.group(row);
        if (rows.sign(row) != 0)
          changes_[row] = count(group, ids[row], copies == nullptr ? rows.sign(row) : copies[row]);
        if (steps != nullptr && steps[row] == Step::Retire) clear_copies(group);
      }
      erase_emptied();
    }
    rows.signs = changes_.data();
    return rows;
  }

  /// No branch depends on whether a value is new.
  void count_inserts(const GroupRows& rows, const std::uint64_t* mask, const GroupId* ids) {
    std::array<std::uint8_t, kBlockRows> is_fresh{};
    const Strided<Entry> entries = entry_table_[entries_];
    for_each_row(mask, rows.size, [&](std::size_t row) { is_fresh[row] = entries[ids[row]].copies++ == 0 ? 1 : 0; });
    std::array<std::uint32_t, kBlockRows> fresh;
    const std::size_t count = list_marked(is_fresh, rows.size, fresh.data());
    for (const std::uint32_t row : std::span(fresh).first(count)) {
      link(set_of(rows.group(row)), ids[row]);
      changes_[row] = 1;
    }
  }

  void link(Set& set, GroupId id) {
    if (loses_values_ && set.first != kNone) entry(set.first).previous = id;
    entry(id).next = std::exchange(set.first, id);
  }

  /// Counts are signed, as partial states need.
  std::int8_t count(GroupId group, GroupId id, std::int64_t change) {
    Set& set = set_of(group);
    if (entry(id).next == kUnlinked) link(set, id);
    const std::int64_t before = entry(id).copies;
    if (__builtin_add_overflow(before, change, &entry(id).copies)) fail("overflow in a count of copies");
    const std::int64_t after = entry(id).copies;
    set.owed += static_cast<std::uint32_t>(int{after < 0} - int{before < 0});
    if (after == 0) emptied_.emplace_back(group, id);
    return static_cast<std::int8_t>(int{after > 0} - int{before > 0});
  }

  /// The entries stay until the block ends, since later rows were given their ids.
  void clear_copies(GroupId group) {
    for (GroupId id = set_of(group).first; id != kNone; id = entry(id).next) {
      if (std::exchange(entry(id).copies, 0) != 0) emptied_.emplace_back(group, id);
    }
    set_of(group).owed = 0;
  }

  void erase_emptied() {
    for (const auto& [group, id] : emptied_) {
      const Entry gone = entry(id);
      if (gone.copies != 0 || gone.next == kUnlinked) continue;
      (gone.previous == kNone ? set_of(group).first : entry(gone.previous).next) = gone.next;
      if (gone.next != kNone) entry(gone.next).previous = gone.previous;
      erase(id);
    }
    // A group that was emptied may not be heard of again.
    for (const auto& [group, id] : emptied_) {
      if (set_of(group).first == kNone) forget(group);
    }
    emptied_.clear();
    compact_if_sparse();
  }

  void erase(GroupId id) {
    entry(id) = {};
    index_->erase(id);
  }

  void forget(GroupId group) {
    const Set set = std::exchange(set_of(group), {});
    for (GroupId id = set.first; id != kNone;) erase(std::exchange(id, entry(id).next));
    if (set.number != kNone) numbers_.give_back(set.number);
    if (set.first != kNone) compact_if_sparse();
  }

  void compact_if_sparse() {
    if (index_->ids().is_sparse() && index_->ids().end() > table().size()) compact();
  }

  /// Keeps the entries that some group's set links, in the order of their sets.
  void compact() {
    std::vector<GroupId> kept;
    std::vector<bool> is_held(numbers_.end());
    for (GroupId group = 0; group < table().size(); ++group) {
      Set& set = set_of(group);
      if (set.number != kNone) is_held[set.number] = true;
      const auto first = static_cast<GroupId>(kept.size());
      for (GroupId id = set.first; id != kNone;) {
        const auto place = static_cast<GroupId>(kept.size());
        Entry& moved = entry(kept.emplace_back(id));
        id = moved.next;
        moved = {moved.copies, id == kNone ? kNone : place + 1, place == first ? kNone : place - 1};
      }
      if (set.first != kNone) set.first = first;
    }
    for (const GroupId number : numbers_.used()) {
      if (!is_held[number]) numbers_.give_back(number);
    }
    entry_table_.keep(kept);
    index_->keep(kept);
  }

  /// Into `values_`. Gives their entries.
  std::vector<GroupId> read_values(GroupId group) {
    std::vector<GroupId> ids;
    for (GroupId id = set_of(group).first; id != kNone; id = entry(id).next) ids.push_back(id);
    index_->write_keys(ids, values_.cleared());
    return ids;
  }

  void add_saved(GroupId group, Reader& reader, bool passes_on) {
    const std::vector<std::int64_t> copies = values_.read_saved(reader);
    for (const std::int64_t count : copies) Reader::require(updating_ || count > 0);
    add_values(std::vector(copies.size(), group), copies, passes_on);
  }

  /// From `values_`.
  void add_values(std::span<const GroupId> groups, std::span<const std::int64_t> copies, bool passes_on) {
    try {
      for_each_part(copies.size(), [&](std::size_t first, std::size_t size) {
        const GroupRows changes =
            only_changes({values_.read(first, size), size, &groups[first]}, &copies[first], nullptr);
        if (passes_on) inner_->update(changes);
      });
    } catch (const RowError& error) {
      throw Error(error.what());  // Its position is no row's.
    }
  }

  std::unique_ptr<Accumulator> inner_;
  bool partial_;
  bool final_only_;
  bool updating_;
  bool loses_values_;
  FastPathCounts& paths_;
  Type number_type_ = TypeId::Int;
  GroupTable entry_table_;
  GroupTable::Field<Set> sets_;
  GroupTable::Field<Entry> entries_;
  std::unique_ptr<KeyIndex> index_;
  IdPool numbers_;

  std::vector<KeyColumn> columns_;
  std::vector<Block> arguments_;
  Buffer normalized_;
  std::array<std::int8_t, kBlockRows> changes_{};
  std::vector<std::pair<GroupId, GroupId>> emptied_;
  std::vector<GroupId> listed_ids_;
  std::vector<GroupId> listed_groups_;
  std::vector<std::int64_t> listed_copies_;
  ValueColumns values_;
};

}  // namespace

std::unique_ptr<ValueSets> make_distinct_set(const Resolution& call, std::unique_ptr<Accumulator> inner,
                                             bool subtracts) {
  return std::make_unique<DistinctSet>(call, std::move(inner), subtracts);
}

}  // namespace lanefold
