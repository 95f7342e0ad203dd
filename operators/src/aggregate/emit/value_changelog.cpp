/// Each group keeps its last results. They are exchanged for the new ones, and compared, a column at a time.
#include "aggregate/emit/changelog.hpp"

namespace lanefold {
namespace {

class ValueChangelog final : public Changelog {
 public:
  ValueChangelog(const Groups& groups, const Schema& output, bool reports_equal)
      : Changelog(groups, output, reports_equal) {
    for (std::size_t call = 0; call < groups.calls.size(); ++call) {
      const Storage storage = groups.calls[call].fields[0].type.storage();
      Last& last = lasts_.emplace_back();
      if (storage == Storage::Text || storage == Storage::Cell) continue;
      last.offset = table().add_bytes(width(storage), std::min<std::size_t>(width(storage), 8));
      last.is_null = table().add<bool>();
    }
  }

  void mark_shown(std::span<const GroupId> groups) override {
    groups_.emit(groups);
    std::vector<Change> changes;
    for (const GroupId group : groups) changes.push_back({group, emissions_++});
    list(changes);
    write();
  }
  void forget(GroupId group) override {
    Changelog::forget(group);
    for (Last& last : lasts_) {
      if (group < last.values.size()) last.values[group] = {};
    }
  }
  void keep(std::span<const GroupId> groups) override {
    for (Last& last : lasts_) keep_only(last.values, groups);
  }
  std::size_t bytes() const override {
    std::size_t total = 0;
    for (const Last& last : lasts_) total += heap_bytes(last.values);
    return total;
  }

 private:
  /// In the group's row if it has a fixed width.
  struct Last {
    std::optional<std::size_t> offset;
    GroupTable::Field<bool> is_null;
    bool has_been_null = false;
    PageVector<Value> values;
  };

  /// The results then hold the emissions, and after them what each change takes back.
  std::size_t list(std::span<const Change> changes) override {
    if (changes.empty()) return 0;
    changed_.assign(changes.size(), reports_equal_ ? 1 : 0);
    for (std::size_t call = 0; call < lasts_.size(); ++call) {
      ColumnBuilder& results = groups_.calls[call].results.columns[0];
      lasts_[call].offset ? exchange_numbers(lasts_[call], changes, results)
                          : exchange_values(lasts_[call], changes, results);
    }

    const auto [rows, places, kinds] = room_for(2 * changes.size());
    const Strided<bool> shown = table()[shown_];
    // Bit 1 says whether it was shown. The next loop then waits for no group's row.
    std::uint8_t* const changed = changed_.data();
    bool all_stay = true;
    for (std::size_t i = 0; i < changes.size(); ++i) {
      const bool stays = changes[i].emission < kGone;
      const bool was_shown = std::exchange(shown[changes[i].group], stays);
      changed[i] |= was_shown ? 2 : 0;
      all_stay &= stays & was_shown;
    }
    const std::uint32_t emissions = emissions_;
    std::size_t count = 0;
    if (all_stay) {
      for (std::uint32_t i = 0; i < changes.size(); ++i) {
        store(rows, count, std::array{emissions + i, changes[i].emission});
        store(places, count, std::array{i, i});
        count += changed[i] & 1;
      }
      for (std::size_t i = 0; i < count; ++i) store(kinds, i, std::array{RowKind::UpdateBefore, RowKind::UpdateAfter});
      return 2 * count;
    }
    for (std::uint32_t i = 0; i < changes.size(); ++i) {
      const Change change = changes[i];
      const unsigned stays = change.emission < kGone ? 1 : 0;
      const unsigned flags = changed[i];
      const unsigned was = flags >> 1;
      rows[count] = was != 0 ? emissions + i : change.emission;
      rows[count + 1] = change.emission;
      places[count] = places[count + 1] = i;
      // +I if it is new, -U and then +U if it stays, and -D if it goes.
      kinds[count] = static_cast<RowKind>(was * (3 - 2 * stays));
      kinds[count + 1] = RowKind::UpdateAfter;
      count += (was ^ stays) + 2 * (was & stays & flags);
    }
    return count;
  }

  void exchange_numbers(Last& last, std::span<const Change> changes, ColumnBuilder& results) {
    const void* const validity = results.view().validity;
    last.has_been_null = last.has_been_null || validity != nullptr;
    std::vector<std::uint64_t> was_valid(last.has_been_null ? words_for(changes.size()) : 0);
    for (std::size_t i = 0; last.has_been_null && i < changes.size(); ++i) {
      const bool is_null =
          validity != nullptr && changes[i].emission < kGone && !arrow_bit(validity, changes[i].emission);
      const bool was_null = std::exchange(table()[last.is_null][changes[i].group], is_null);
      was_valid[i / 64] |= std::uint64_t{!was_null} << (i % 64);
      changed_[i] |= was_null != is_null ? 1 : 0;
    }
    visit_storage(results.type().storage(), [&]<class T>(T) {
      if constexpr (FixedWidth<T>) exchange_bits<T>(*last.offset, changes, results);
    });
    if (last.has_been_null) results.apply_validity(was_valid.data(), changes.size());
  }

  /// Unlike in Flink, a NaN that stays NaN is no change. A NULL has the bits of 0.
  template <class T>
  void exchange_bits(std::size_t offset, std::span<const Change> changes, ColumnBuilder& results) {
    using Bits = UnsignedOfSize<sizeof(T)>;
    char* const befores = static_cast<char*>(results.extend(changes.size()));
    const char* const afters = befores - emissions_ * sizeof(T);
    const Strided<char> lasts{table().data() + offset, table().stride()};
    std::uint8_t* const changed = changed_.data();
    for (std::size_t i = 0; i < changes.size(); ++i) {
      const Change change = changes[i];
      const auto before = load<Bits>(&lasts[change.group]);
      store(befores, i, before);
      // For a group that has gone this is some other value, and is never shown.
      auto after = load<Bits>(afters, change.emission & ~kGone);
      if constexpr (std::floating_point<T>) after = std::bit_cast<Bits>(canonical_nan(std::bit_cast<T>(after)));
      store(&lasts[change.group], 0, after);
      changed[i] |= before != after ? 1 : 0;
    }
  }

  void exchange_values(Last& last, std::span<const Change> changes, ColumnBuilder& results) {
    grow_to(last.values, table().size());
    const Column& afters = results.view();
    std::vector<Value> befores;
    befores.reserve(changes.size());
    for (const Change& change : changes) {
      Value& kept = last.values[change.group];
      befores.push_back(std::exchange(kept, change.emission < kGone ? Value(afters.at(change.emission)) : Value()));
      changed_[befores.size() - 1] |= befores.back() != kept ? 1 : 0;
    }
    for (const Value& before : befores) results.append(before);
  }

  std::vector<Last> lasts_;
  std::vector<std::uint8_t> changed_;
};

}  // namespace

std::unique_ptr<Changelog> make_value_changelog(const Groups& groups, const Schema& output, bool reports_equal) {
  return std::make_unique<ValueChangelog>(groups, output, reports_equal);
}

}  // namespace lanefold
