#include "aggregation/distinct.hpp"

#include <tsl/robin_map.h>

#include <algorithm>

#include "keys/key_bytes.hpp"
#include "keys/text_hash.hpp"

namespace lanefold {
namespace {

bool has_floats(const Type& type) {
  return type.id == TypeId::Float || type.id == TypeId::Double ||
         std::ranges::any_of(type.children, has_floats, &Field::type);
}

class Distinct final : public Accumulator {
 public:
  Distinct(const Resolution& call, std::unique_ptr<Accumulator> inner)
      : Accumulator(*call.overload, call.context),
        inner_(std::move(inner)),
        partial_(call.context.partial),
        readers_(call.context.arguments.size()) {
    for (const Argument& argument : call.context.arguments) {
      types_.push_back(argument.type);
      decoded_.emplace_back(argument.type);
    }
    normalizes_ = std::ranges::any_of(types_, has_floats);
  }

  void close() override { inner_->close(); }
  void grow(std::size_t groups) override {
    grow_to(copies_, groups);
    inner_->grow(groups);
  }
  void keep(std::span<const GroupId> groups) override {
    keep_only(copies_, groups);
    inner_->keep(groups);
  }
  std::size_t bytes() const override {
    std::size_t total = capacity_bytes(copies_) + inner_->bytes();
    for (const auto& copies : copies_) {
      if (!copies) continue;
      total += sizeof(Copies) + copies->bucket_count() * (sizeof(Copies::value_type) + 8);
      for (const auto& [key, count] : *copies) total += heap_bytes(key);
    }
    return total;
  }

  void update_row(GroupId group, std::span<const Datum> arguments, int sign) override {
    if (!is_complete(arguments)) return;
    const std::string_view key = encoder_.encode_row(arguments, types_);
    const int change = count(group, key, sign);
    if (change != 0) normalizes_ ? pass_on(group, key, change) : inner_->update_row(group, arguments, change);
  }

  void emit(std::span<const GroupId> groups, Results& out) override { inner_->emit(groups, out); }
  void reset(GroupId group) override {
    copies_[group].reset();
    inner_->reset(group);
  }
  void retire(GroupId group, Results& out) override {
    copies_[group].reset();
    inner_->retire(group, out);
  }

  void merge(GroupId into, GroupId from) override {
    for (const auto& [key, copies] : sorted(from)) pass_on(into, key, count(into, key, copies));
  }
  void swap(GroupId a, GroupId b) override {
    std::swap(copies_[a], copies_[b]);
    inner_->swap(a, b);
  }

  void save(GroupId group, Writer& writer) override {
    const auto entries = sorted(group);
    writer.write_count(entries.size());
    for (const auto& [key, copies] : entries) {
      writer.write_text(key);
      writer.write_signed(copies);
    }
    inner_state_.clear();
    // Merging replays the values, so a partial state has no use for the inner one.
    if (!partial_) inner_->save(group, inner_state_);
    writer.write_text(inner_state_.bytes());
  }
  void restore(GroupId group, Reader& reader) override {
    read_entries(reader, [&](std::string_view key, std::int64_t copies) { count(group, key, copies); });
    Reader inner(reader.read_text());
    if (!partial_) inner_->restore(group, inner);
    inner.expect_end();
  }
  void merge_saved(GroupId group, Reader& reader) override {
    read_entries(reader,
                 [&](std::string_view key, std::int64_t copies) { pass_on(group, key, count(group, key, copies)); });
    reader.read_text();
  }

 private:
  using Copies = tsl::robin_map<std::string, std::int64_t, TextHash, std::equal_to<>,
                                std::allocator<std::pair<std::string, std::int64_t>>, true>;

  void apply(const GroupRows& rows) override { inner_->update(only_changes(rows, nullptr)); }
  void apply_in_steps(const GroupRows& rows, const Step* steps, Results& out) override {
    inner_->scan(only_changes(rows, steps), steps, out);
  }

  GroupRows only_changes(GroupRows rows, const Step* steps) {
    const Block keys = encoder_.encode(rows.arguments, rows.size);
    for (std::size_t row = 0; row < rows.size; ++row) {
      const bool retires = steps != nullptr && steps[row] == Step::Retire;
      if (retires) copies_[rows.group(row)].reset();
      const int sign = retires ? 0 : rows.sign(row);
      changes_[row] =
          static_cast<std::int8_t>(sign == 0 ? 0 : count(rows.group(row), keys.get<std::string_view>(row), sign));
    }
    rows.signs = changes_.data();
    if (!normalizes_) return rows;
    for (ColumnBuilder& column : decoded_) column.clear();
    for (std::size_t row = 0; row < rows.size; ++row) decode_key(keys.get<std::string_view>(row), decoded_);
    blocks_.clear();
    for (std::size_t i = 0; i < decoded_.size(); ++i)
      blocks_.push_back(readers_[i].read(decoded_[i].view(), 0, rows.size));
    rows.arguments = blocks_;
    return rows;
  }

  /// Counts are signed, as partial states need. Returns 1 if the value appears, -1 if it goes, and otherwise 0.
  int count(GroupId group, std::string_view key, std::int64_t change) {
    if (!copies_[group]) {
      copies_[group] = std::make_unique<Copies>();
      copies_[group]->min_load_factor(0.1F);
    }
    Copies& copies = *copies_[group];
    auto entry = copies.find(key);
    if (entry == copies.end()) entry = copies.emplace(key, 0).first;
    const std::int64_t before = entry->second;
    if (__builtin_add_overflow(before, change, &entry.value())) fail("overflow in a count of copies");
    const std::int64_t after = entry->second;
    if (after == 0) copies.erase(entry);
    return partial_ ? 0 : int{after > 0} - int{before > 0};
  }

  void pass_on(GroupId group, std::string_view key, int sign) {
    if (sign == 0) return;
    for (ColumnBuilder& column : decoded_) column.clear();
    decode_key(key, decoded_);
    data_.clear();
    for (ColumnBuilder& column : decoded_) data_.push_back(column.view().at(0));
    inner_->update_row(group, data_, sign);
  }

  /// In an order that does not depend on the hash table's history.
  std::vector<std::pair<std::string_view, std::int64_t>> sorted(GroupId group) const {
    std::vector<std::pair<std::string_view, std::int64_t>> entries;
    if (copies_[group]) entries.assign(copies_[group]->begin(), copies_[group]->end());
    std::ranges::sort(entries);
    return entries;
  }

  template <class Visit>
  static void read_entries(Reader& reader, Visit visit) {
    for (std::size_t left = reader.read_size(); left > 0; --left) {
      const std::string_view key = reader.read_text();
      visit(key, reader.read_signed());
    }
  }

  std::unique_ptr<Accumulator> inner_;
  bool partial_;
  /// -0.0 and 0.0 are one value here, so the inner aggregate must be given, and later retract, just one of them.
  bool normalizes_ = false;
  std::vector<Type> types_;
  PageVector<std::unique_ptr<Copies>> copies_;
  KeyEncoder encoder_;
  std::array<std::int8_t, kBlockRows> changes_{};
  std::vector<ColumnBuilder> decoded_;
  std::vector<BlockReader> readers_;
  std::vector<Block> blocks_;
  std::vector<Datum> data_;
  Writer inner_state_;
};

}  // namespace

std::unique_ptr<Accumulator> make_distinct(const Resolution& call, std::unique_ptr<Accumulator> inner) {
  return std::make_unique<Distinct>(call, std::move(inner));
}

}  // namespace lanefold
