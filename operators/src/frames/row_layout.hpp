#pragma once

#include <map>
#include <optional>
#include <vector>

#include <lanefold/accumulator.hpp>
#include <lanefold/batch.hpp>

namespace lanefold {

/// The columns of a row between its arrival and its frame: its time, its key's id, the calls' arguments, and what is
/// only passed on. An input column is held once, however many of these it is.
class RowLayout {
 public:
  static constexpr std::size_t kTime = 0;
  static constexpr std::size_t kKey = 1;

  RowLayout(const Schema& input, std::size_t time) : input_(input) {
    of_input(time);
    computed(TypeId::Int);
  }

  std::size_t of_input(std::size_t column) {
    const auto [place, is_new] = places_.try_emplace(column, size());
    if (is_new) add(input_.fields[column].type, column);
    return place->second;
  }
  std::size_t computed(const Type& type) { return add(type, std::nullopt); }

  std::size_t size() const { return sources_.size(); }
  const Schema& schema() const { return schema_; }
  /// The input column that it is, if it is one.
  std::optional<std::size_t> source(std::size_t column) const { return sources_[column]; }

  static const std::int64_t* times_of(const Batch& rows) {
    return static_cast<const std::int64_t*>(rows.columns[kTime].values) + rows.columns[kTime].offset;
  }
  /// Null if the window has no keys.
  static const GroupId* keys_of(const Batch& rows) {
    const Column& keys = rows.columns[kKey];
    return keys.values == nullptr ? nullptr : static_cast<const GroupId*>(keys.values) + keys.offset;
  }

 private:
  std::size_t add(const Type& type, std::optional<std::size_t> source) {
    schema_.fields.push_back({"", type});
    sources_.push_back(source);
    return size() - 1;
  }

  const Schema& input_;
  Schema schema_;
  std::vector<std::optional<std::size_t>> sources_;
  std::map<std::size_t, std::size_t> places_;
};

}  // namespace lanefold
