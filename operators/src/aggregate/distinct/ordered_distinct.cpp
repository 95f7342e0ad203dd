#include "aggregate/distinct/distinct.hpp"

#include <algorithm>

#include "aggregate/distinct/distinct_values.hpp"
#include "groups/key_bytes.hpp"

namespace lanefold {
namespace {

bool has_floats(const Type& type) {
  return type.id == TypeId::Float || type.id == TypeId::Double ||
         std::ranges::any_of(type.children, has_floats, &Field::type);
}

class OrderedDistinct final : public Accumulator {
 public:
  OrderedDistinct(const Resolution& call, std::unique_ptr<Accumulator> inner, bool saves_copies)
      : Accumulator(*call.overload, call.context),
        inner_(std::move(inner)),
        rules_{!ignores_order(*call.overload), call.overload->info.order_dependent && call.context.updating,
               call.context.partial},
        final_only_(call.context.final_only),
        saves_copies_(saves_copies),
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
    for (const auto& values : copies_) total += values ? values->bytes() : 0;
    return total;
  }

  void update_row(GroupId group, std::span<const Datum> arguments, int sign) override {
    if (!is_complete(arguments)) return;
    const std::string_view key = encoder_.encode_row(arguments, types_);
    const int change = count(group, key, sign);
    if (change != 0) normalizes_ ? pass_on(group, key, change) : inner_->update_row(group, arguments, change);
  }

  void emit(std::span<const GroupId> groups, Results& out) override {
    for_each_position(groups.size(), [&](std::size_t i) {
      if (final_only_ && copies_[groups[i]] && copies_[groups[i]]->is_overdrawn()) fail_as_overdrawn();
      restore_order(groups[i]);
    });
    inner_->emit(groups, out);
  }
  void reset(GroupId group) override {
    copies_[group].reset();
    inner_->reset(group);
  }
  void retire(GroupId group, Results& out) override {
    copies_[group].reset();
    inner_->retire(group, out);
  }

  void merge(GroupId into, GroupId from) override {
    for (const auto& [key, copies] : changes_of(from)) pass_on(into, key, count(into, key, copies));
  }
  void swap(GroupId a, GroupId b) override {
    std::swap(copies_[a], copies_[b]);
    inner_->swap(a, b);
  }

  void save(GroupId group, Writer& writer) override {
    restore_order(group);
    std::vector<DistinctValues::Change> changes = changes_of(group);
    for (DistinctValues::Change& change : changes) change.copies = saves_copies_ ? change.copies : 1;
    save_distinct(changes, rules_.partial ? nullptr : inner_.get(), group, writer);
  }
  void restore(GroupId group, Reader& reader) override {
    read_entries(reader, [&](std::string_view key, std::int64_t copies) { count(group, key, copies); });
    Reader inner(reader.read_text());
    if (!rules_.partial) inner_->restore(group, inner);
    inner.expect_end();
  }
  void merge_saved(GroupId group, Reader& reader) override {
    read_entries(reader,
                 [&](std::string_view key, std::int64_t copies) { pass_on(group, key, count(group, key, copies)); });
    reader.read_text();
  }

 private:
  void apply(const GroupRows& rows) override { inner_->update(only_changes(rows, nullptr)); }
  void apply_in_steps(const GroupRows& rows, const Step* steps, Results& out) override {
    if (!rules_.follows_copies) return inner_->scan(only_changes(rows, steps), steps, out);
    std::vector<Datum> arguments(types_.size());
    for_each_position(rows.size, [&](std::size_t row) {
      const GroupId group = rows.group(row);
      if (steps[row] == Step::Retire) return retire(group, out);
      for (std::size_t i = 0; i < arguments.size(); ++i) arguments[i] = rows.arguments[i].at(row);
      if (rows.sign(row) != 0) update_row(group, arguments, rows.sign(row));
      if (steps[row] == Step::Emit) emit({&group, 1}, out);
    });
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

  /// What the inner aggregate is to do: 1 accumulates, -1 retracts.
  int count(GroupId group, std::string_view key, std::int64_t change) {
    if (!copies_[group]) copies_[group] = std::make_unique<DistinctValues>();
    const int sign = copies_[group]->change(rules_, {key, change});
    return rules_.partial ? 0 : sign;
  }

  void restore_order(GroupId group) {
    if (!rules_.follows_copies || !copies_[group]) return;
    const std::vector<std::string_view> values = copies_[group]->take_new_order();
    if (!values.empty()) inner_->reset(group);
    for (const std::string_view value : values) pass_on(group, value, 1);
  }

  void pass_on(GroupId group, std::string_view key, int sign) {
    if (sign == 0) return;
    for (ColumnBuilder& column : decoded_) column.clear();
    decode_key(key, decoded_);
    data_.clear();
    for (ColumnBuilder& column : decoded_) data_.push_back(column.view().at(0));
    inner_->update_row(group, data_, sign);
  }

  std::vector<DistinctValues::Change> changes_of(GroupId group) const {
    return copies_[group] ? copies_[group]->as_changes(rules_) : std::vector<DistinctValues::Change>();
  }

  template <class Visit>
  static void read_entries(Reader& reader, Visit visit) {
    for (std::size_t left = reader.read_size(); left > 0; --left) {
      const std::string_view key = reader.read_text();
      visit(key, reader.read_signed());
    }
  }

  std::unique_ptr<Accumulator> inner_;
  DistinctValues::Rules rules_;
  bool final_only_;
  bool saves_copies_;
  /// -0.0 and 0.0 are one value here, so the inner aggregate must be given, and later retract, just one of them.
  bool normalizes_ = false;
  std::vector<Type> types_;
  PageVector<std::unique_ptr<DistinctValues>> copies_;
  KeyEncoder encoder_;
  std::array<std::int8_t, kBlockRows> changes_{};
  std::vector<ColumnBuilder> decoded_;
  std::vector<BlockReader> readers_;
  std::vector<Block> blocks_;
  std::vector<Datum> data_;
};

}  // namespace

std::unique_ptr<Accumulator> make_ordered_distinct(const Resolution& call, std::unique_ptr<Accumulator> inner,
                                                   bool saves_copies) {
  return std::make_unique<OrderedDistinct>(call, std::move(inner), saves_copies);
}

}  // namespace lanefold
