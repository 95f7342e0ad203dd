/// Until the end, a row is only noted as its group and a word: its value's bits, or else that value's number. The
/// function itself gets each pair once, when the input ends.
#include <algorithm>
#include <numeric>

#include "aggregate/distinct/distinct.hpp"
#include "aggregate/distinct/pair_log.hpp"
#include "aggregate/distinct/value_columns.hpp"
#include "groups/key_index.hpp"
#include "stage.hpp"

namespace lanefold {
namespace {

template <class T>
concept FitsWord = FixedWidth<T> && sizeof(T) <= sizeof(std::uint64_t);

class DistinctLog final : public ValueLog {
 public:
  DistinctLog(const Resolution& call, std::unique_ptr<Accumulator> inner)
      : ValueLog(*call.overload, call.context),
        inner_(std::move(inner)),
        paths_(call.context.job->fast_paths),
        values_(call.context.arguments) {
    const auto fits_word = []<class T>(T) { return FitsWord<T>; };
    if (values_.types().size() > 1 || !visit_storage(storage(), fits_word))
      numbers_ = make_key_table(values_.types(), *call.context.job, numbered_);
  }

  void close() override { inner_->close(); }
  void grow(std::size_t groups) override { inner_->grow(groups); }
  void keep(std::span<const GroupId> groups) override {
    if (!groups.empty()) refuse();
    inner_->keep(groups);
    clear_log();
  }
  std::size_t bytes() const override {
    return log_.bytes() + numbered_.bytes() + (numbers_ ? numbers_->bytes() : 0) + inner_->bytes();
  }

  void end_input() override {
    if (!has_ended_) log_.for_each_different([&](const Pairs& pairs) { pass_on(pairs); });
    log_.clear();
    has_ended_ = true;
  }
  bool let_others_read() override {
    log_ = PairLog(!numbers_);
    return log_.goes_by_word();
  }
  bool seal() override {
    if (log_.goes_by_word()) log_.seal_newest();
    return log_.goes_by_word();
  }
  void take_share(std::span<const Source> sources, std::size_t share) override {
    std::vector<PairLog::Source> logs;
    for (const auto& [other, groups] : sources) logs.push_back({&static_cast<const DistinctLog*>(other)->log_, groups});
    PairLog().for_each_different_in(logs, share, logs.size(), [&](const Pairs& pairs) { pass_on(pairs); });
    has_ended_ = true;
  }
  void hand_over(const Sink& take) override {
    Schema schema;
    for (const Type& type : values_.types()) schema.fields.push_back({"", type});
    schema.fields.push_back({"", TypeId::Int});
    Output out(schema);
    log_.for_each_mostly_different([&](const Pairs& pairs) {
      for_each_part(pairs.size(), [&](std::size_t first, std::size_t count) {
        write_values(pairs, first, count, std::span(out.columns).first(values_.types().size()));
        std::memcpy(out.columns.back().extend(count), pairs.groups() + first, count * sizeof(GroupId));
        out.size += count;
        if (out.is_full()) out.flush(take);
      });
    });
    out.flush(take);
    clear_log();
  }
  void emit(std::span<const GroupId> groups, Results& out) override { inner_->emit(groups, out); }
  /// Only a group that has no rows is reset.
  void reset(GroupId group) override { inner_->reset(group); }

  void prepare_to_be_combined() override { sort_by_group(true); }
  void combine(std::span<const GroupId> into, const Accumulator& other, std::span<const GroupId> from) override {
    const auto& theirs = static_cast<const DistinctLog&>(other);
    if (theirs.has_ended_) return inner_->combine(into, *theirs.inner_, from);
    Pairs pairs;
    const auto add_pairs = [&] {
      add({theirs.decode(pairs, 0, pairs.size(), values_), pairs.size(), pairs.groups()});
      pairs.clear();
    };
    for (std::size_t i = 0; i < into.size(); ++i) {
      for (std::span<const std::uint64_t> left = theirs.words_of(from[i]); !left.empty();) {
        const std::size_t count = std::min(left.size(), kBlockRows - pairs.size());
        append(into[i], left.first(count), pairs);
        left = left.subspan(count);
        if (pairs.size() == kBlockRows) add_pairs();
      }
    }
    if (pairs.size() > 0) add_pairs();
  }

  void save(GroupId group, Writer& writer) override {
    if (by_group_.starts.size() <= table().size() || by_group_.has_repeats) sort_by_group(false);
    Pairs pairs;
    append(group, words_of(group), pairs);
    pass_on(pairs);
    // Values are saved in the order of their bytes, which costs far less to find while they are words.
    if (!numbers_)
      std::ranges::sort(std::span(pairs.words(), pairs.size()), {},
                        [](std::uint64_t word) { return std::byteswap(word); });
    write_values(pairs, 0, pairs.size(), values_.cleared());
    auto changes = values_.encoded();
    if (numbers_) std::ranges::sort(changes);
    save_distinct(changes, inner_.get(), group, writer);
    inner_->reset(group);
  }
  void restore(GroupId group, Reader& reader) override {
    const std::vector<std::int64_t> copies = values_.read_saved(reader);
    Reader::require(std::ranges::all_of(copies, [](std::int64_t count) { return count > 0; }));
    const std::vector<GroupId> groups(std::min(copies.size(), kBlockRows), group);
    for_each_part(copies.size(), [&](std::size_t first, std::size_t rows) {
      update({values_.read(first, rows), rows, groups.data()});
    });
    reader.read_text();  // The function's state follows from the values.
  }

  void update_row(GroupId /*group*/, std::span<const Datum> /*arguments*/, int /*sign*/) override { refuse(); }
  void retire(GroupId /*group*/, Results& /*out*/) override { refuse(); }
  void merge(GroupId /*into*/, GroupId /*from*/) override { refuse(); }
  void swap(GroupId /*a*/, GroupId /*b*/) override { refuse(); }
  void merge_saved(GroupId /*group*/, Reader& /*reader*/) override { refuse(); }

 private:
  /// A copy of the log. It is dropped when a row comes.
  struct ByGroup {
    PageVector<std::size_t> starts;
    Buffer words;
    bool has_repeats = false;
  };

  [[noreturn]] static void refuse() { fail("it takes only blocks of inserts, for groups that stay"); }
  Storage storage() const { return values_.types()[0].storage(); }

  void clear_log() {
    log_.clear();
    by_group_ = {};
    numbered_.keep({});
    if (numbers_) numbers_->keep({});
  }

  void apply_in_steps(const GroupRows& /*rows*/, const Step* /*steps*/, Results& /*out*/) override { refuse(); }
  void apply(const GroupRows& rows) override {
    ++paths_[FastPath::DistinctLog];
    add(rows);
  }

  void add(const GroupRows& rows) {
    if (!by_group_.starts.empty()) by_group_ = {};
    const RowBits counted = rows.signs == nullptr ? RowBits() : rows_with_sign(rows.signs, rows.size);
    std::array<std::uint32_t, kBlockRows> listed;
    const std::size_t count = rows.signs == nullptr ? rows.size : list_rows(counted.data(), rows.size, listed.data());
    Pairs& pairs = log_.newest();
    const std::size_t at = pairs.extend(count);
    const auto copy = [&](auto* __restrict out, auto value_at) {
      for (std::size_t i = 0; rows.signs == nullptr && i < count; ++i) out[i] = value_at(i);
      for (std::size_t i = 0; rows.signs != nullptr && i < count; ++i) out[i] = value_at(listed[i]);
    };
    copy(pairs.groups() + at,
         [groups = rows.groups == nullptr ? kGroupZero.data() : rows.groups](std::size_t row) { return groups[row]; });
    if (numbers_) {
      std::array<GroupId, kBlockRows> ids;
      columns_.clear();
      for (const Block& argument : rows.arguments) columns_.push_back({.block = argument});
      numbers_->look_up({columns_, rows.size, rows.signs == nullptr ? nullptr : counted.data(), rows.ahead},
                        ids.data());
      copy(pairs.words() + at, [&](std::size_t row) { return ids[row]; });
    } else {
      visit_storage(storage(), [&, values = rows.arguments[0].values]<class T>(T) {
        // Under a NULL, a BOOLEAN's byte may be any.
        using Stored = std::conditional_t<std::is_same_v<T, bool>, std::int8_t, T>;
        if constexpr (FitsWord<T>)
          copy(pairs.words() + at,
               [&](std::size_t row) { return static_cast<std::uint64_t>(key_bits(load<Stored>(values, row))); });
      });
    }
    log_.added();
  }

  void write_values(const Pairs& pairs, std::size_t first, std::size_t count, std::span<ColumnBuilder> columns) const {
    const std::uint64_t* const words = pairs.words() + first;
    if (numbers_) return numbers_->write_keys(std::vector<GroupId>(words, words + count), columns);
    visit_width(width(storage()), [&, values = columns[0].extend(count)]<class T>(T) {
      for (std::size_t i = 0; i < count; ++i) store(values, i, static_cast<T>(words[i]));
    });
  }
  std::span<const Block> decode(const Pairs& pairs, std::size_t first, std::size_t count, ValueColumns& out) const {
    write_values(pairs, first, count, out.cleared());
    return out.read(0, count);
  }

  void pass_on(const Pairs& pairs) {
    try {
      for_each_part(pairs.size(), [&](std::size_t first, std::size_t count) {
        inner_->update({decode(pairs, first, count, values_), count, pairs.groups() + first});
      });
    } catch (const RowError& error) {
      throw RowError(pairs.groups()[error.position()], error.what());
    }
  }

  static void append(GroupId group, std::span<const std::uint64_t> words, Pairs& pairs) {
    const std::size_t at = pairs.extend(words.size());
    std::fill_n(pairs.groups() + at, words.size(), group);
    std::ranges::copy(words, pairs.words() + at);
  }
  std::span<const std::uint64_t> words_of(GroupId group) const {
    const auto* const words = reinterpret_cast<const std::uint64_t*>(by_group_.words.data());
    return {words + by_group_.starts[group], words + by_group_.starts[group + 1]};
  }

  void sort_by_group(bool may_keep_repeats) {
    ByGroup sorted{PageVector<std::size_t>(table().size() + 2), {}, may_keep_repeats};
    std::size_t* const starts = sorted.starts.data();
    // Read once, since a second reading may leave other repeats in.
    Pairs all;
    const PairLog::Visit copy = [&](const Pairs& pairs) { all.append(pairs, 0, pairs.size()); };
    may_keep_repeats ? log_.for_each_mostly_different(copy) : log_.for_each_different(copy);
    const std::span groups(all.groups(), all.size());
    for (const GroupId group : groups) ++starts[group + 2];
    std::partial_sum(sorted.starts.begin(), sorted.starts.end(), starts);
    sorted.words.reserve(all.size() * sizeof(std::uint64_t));
    auto* const words = reinterpret_cast<std::uint64_t*>(sorted.words.data());
    for (std::size_t i = 0; i < groups.size(); ++i) words[starts[groups[i] + 1]++] = all.words()[i];
    sorted.starts.pop_back();
    by_group_ = std::move(sorted);
  }

  std::unique_ptr<Accumulator> inner_;
  FastPathCounts& paths_;
  ValueColumns values_;
  GroupTable numbered_;
  std::unique_ptr<KeyIndex> numbers_;  ///< Null if a value is its own word.
  std::vector<KeyColumn> columns_;
  PairLog log_;
  ByGroup by_group_;
  bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<ValueLog> make_distinct_log(const Resolution& call, std::unique_ptr<Accumulator> inner) {
  return std::make_unique<DistinctLog>(call, std::move(inner));
}

}  // namespace lanefold
