#include "sql/values.hpp"

#include <algorithm>

#include <lanefold/scalar_kernel.hpp>
#include <lanefold/table_kernel.hpp>

namespace lanefold::sql {
namespace {

bool gives_rows(const Resolution& call) {
  return call.overload->info.kind == FunctionKind::Table || call.overload->info.kind == FunctionKind::TableAggregate;
}

std::vector<Field> collected_fields(const Resolution& call) {
  if (gives_rows(call)) return output_fields(call.context.result, call.context.function);
  return {{call.context.function, call.context.result}};
}

std::vector<const Column*> views_of(Rows& rows) {
  std::vector<const Column*> views;
  for (ColumnBuilder& column : rows.columns) views.push_back(&column.view());
  return views;
}

}  // namespace

Type value_type(const Resolution& call) {
  return gives_rows(call) ? Type::array(call.context.result) : call.context.result;
}

Values::Values(Resolution call, Job job)
    : job_(std::move(job)), call_(std::move(call)), values_(value_type(call_)), rows_(collected_fields(call_)) {
  call_.context.job = &job_;
  call_.context.final_only = true;
  kernel_ = open_function(call_);
}

void Values::append_array(std::span<const Column* const> columns, std::size_t first, std::size_t last) {
  ColumnBuilder& items = values_.child(0);
  for (std::size_t row = first; row < last; ++row) {
    if (items.type().id != TypeId::Row) {
      items.append(columns[0]->at(row));
      continue;
    }
    for (std::size_t i = 0; i < columns.size(); ++i) items.child(i).append(columns[i]->at(row));
    items.end_nested();
  }
  values_.end_nested();
}

const Column& RowValues::evaluate(std::span<const Block> arguments, std::size_t rows) {
  values_.clear();
  naming_errors([&] {
    if (!gives_rows(call_)) return static_cast<ScalarKernel&>(*kernel_).evaluate(arguments, rows, nullptr, values_);
    rows_.clear();
    static_cast<TableKernel&>(*kernel_).evaluate(arguments, rows, false, rows_);
    const auto columns = views_of(rows_);
    for (std::size_t row = 0, end = 0; row < rows; ++row) {
      const std::size_t first = end;
      while (end < rows_.tags.size() && rows_.tags[end] == row) ++end;
      append_array(columns, first, end);
    }
  });
  return values_.view();
}

GroupValues::GroupValues(Resolution call, Job job)
    : Values(std::move(call), std::move(job)),
      records_(!call_.overload->implementation.merges || !call_.overload->implementation.saves),
      discarded_(collected_fields(call_)) {
  states().grow(end_);
}

GroupId GroupValues::take() {
  if (!free_.empty()) {
    const GroupId group = free_.back();
    free_.pop_back();
    return group;
  }
  if (end_ == std::numeric_limits<std::int32_t>::max()) fail("the number of groups passes the limit of 2^31");
  if (end_ == ready_) {
    const std::size_t ready = end_ + std::min<std::size_t>(end_, kBlockRows);
    if (free_.capacity() < ready) free_.reserve(2 * ready);  // So that giving back allocates nothing.
    records_ ? recorded_.resize(ready) : states().grow(ready);
    ready_ = ready;
  }
  return end_++;
}

void GroupValues::give_back(GroupId group) {
  records_ ? void(recorded_[group] = {}) : states().reset(group);
  free_.push_back(group);
  if (free_.size() + kFirstTaken < end_ || end_ < kBlockRows) return;
  // The last group has gone, and with it the memory of a large query.
  ready_ = end_ = kFirstTaken;
  free_ = std::vector<GroupId>();
  try {
    recorded_.resize(kFirstTaken);
    recorded_.shrink_to_fit();
    states().keep(std::array{kScratch, kNoRows});
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): hosts call this where nothing may fail
  }
}

void GroupValues::update(const GroupRows& rows) {
  if (records_) return record(rows);
  naming_errors([&] {
    const bool one_group = call_.overload->implementation.summed && rows.size >= 64 &&
                           std::all_of(rows.groups, rows.groups + rows.size,
                                       [first = rows.groups[0]](GroupId group) { return group == first; });
    if (!one_group) return states().update(rows);
    states().reset(kScratch);
    states().update({rows.arguments, rows.size, nullptr, rows.signs});
    states().merge(rows.groups[0], kScratch);
  });
}

void GroupValues::record(const GroupRows& rows) {
  for (std::size_t row = 0; row < rows.size; ++row) {
    if (rows.sign(row) == 0) continue;
    Value::List& values = recorded_[rows.groups[row]].rows.emplace_back(1, rows.sign(row));
    for (const Block& argument : rows.arguments) values.emplace_back(argument.at(row));
  }
}

/// A host puts each frame of a window together anew, and does not say that it is one. Only this shows it.
void GroupValues::copy(const Recording& from, Recording& into) {
  constexpr std::size_t kManyRows = 256;
  constexpr std::size_t kFewCopies = 16;
  constexpr std::size_t kMostCopiedRows = 1024 * kManyRows;
  if (from.rows.size() >= kManyRows && ++from.copies > std::max(kFewCopies, kMostCopiedRows / from.rows.size())) {
    fail(
        "without merge and a State that saves, each frame of a window is computed afresh, so frames may have only "
        "about 1,000 rows. Give the function those, or run the window in lanefold's own OVER");
  }
  into.rows.insert(into.rows.end(), from.rows.begin(), from.rows.end());
}

void GroupValues::replay(GroupId into, GroupId from) {
  std::vector<ColumnBuilder> columns;
  for (const Argument& argument : call_.context.arguments) columns.emplace_back(argument.type);
  std::vector<Datum> arguments(columns.size());
  for (const Value::List& row : recorded_[from].rows) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      columns[i].clear();
      columns[i].append(row[i + 1]);
      arguments[i] = columns[i].view().at(0);
    }
    states().update_row(into, arguments, static_cast<int>(row[0].get<std::int64_t>()));
  }
}

void GroupValues::merge(std::span<const GroupId> into, const GroupValues& source, std::span<const GroupId> from) {
  naming_errors([&] {
    if (records_) {
      for (std::size_t i = 0; i < into.size(); ++i) copy(source.recorded_[from[i]], recorded_[into[i]]);
    } else if (&source == this) {
      states().merge_each(into, from);
    } else {
      states().combine(into, static_cast<Accumulator&>(*source.kernel_), from);
    }
  });
}

/// An incremental function remembers what it gave, so it is asked only through a copy.
void GroupValues::emit_copy(GroupId group) {
  states().retire(kScratch, discarded_);
  discarded_.clear();
  records_ ? replay(kScratch, group) : states().merge(kScratch, group);
  states().emit({&kScratch, 1}, rows_);
}

const Column& GroupValues::values(std::span<const GroupId> groups) {
  rows_.clear();
  values_.clear();
  naming_errors([&] {
    if (!records_ && !call_.overload->implementation.incremental) return states().emit(groups, rows_);
    for (const GroupId group : groups) emit_copy(group);
  });
  if (!gives_rows(call_)) return rows_.columns[0].view();
  const auto columns = views_of(rows_);
  for (std::size_t i = 0; i < groups.size(); ++i) append_array(columns, i == 0 ? 0 : rows_.ends[i - 1], rows_.ends[i]);
  return values_.view();
}

std::string_view GroupValues::save(GroupId group) {
  saved_.clear();
  records_ ? saved_.write(recorded_[group].rows) : naming_errors([&] { states().save(group, saved_); });
  return saved_.bytes();
}

void GroupValues::restore(GroupId group, std::string_view state) {
  naming_errors([&] {
    Reader reader(state);
    records_ ? reader.read(recorded_[group].rows) : states().restore(group, reader);
    reader.expect_end();
    if (!records_) return;
    for (const Value::List& row : recorded_[group].rows)
      Reader::require(row.size() == call_.context.arguments.size() + 1);
  });
}

}  // namespace lanefold::sql
