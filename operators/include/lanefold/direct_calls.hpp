/// One function on whole columns, for an engine that has its own operators. Unlike a bare kernel, these take any
/// number of rows in any Arrow encoding, cast arguments, and check what they are given.
#pragma once

#include <memory>
#include <span>
#include <string>

#include <lanefold/accumulator.hpp>
#include <lanefold/batch.hpp>
#include <lanefold/catalog.hpp>

namespace [[gnu::visibility("default")]] lanefold {

// Each takes `call` as SQL text, or as a bare name that is applied to all the columns in order.

class ScalarCall {
 public:
  ScalarCall(const Catalog& catalog, Job& job, const Schema& arguments, const std::string& call);
  ScalarCall(ScalarCall&&) noexcept;
  ScalarCall& operator=(ScalarCall&&) noexcept;
  ~ScalarCall();

  const Type& result_type() const;
  /// After a failure it can be called again.
  Column evaluate(const Batch& arguments);

 private:
  struct Bound;
  std::unique_ptr<Bound> bound_;
};

/// An aggregate or a table aggregate, on group ids that the caller computes. After a failure in the function itself,
/// it refuses further use.
class GroupedCall {
 public:
  /// Retractions need an updating schema.
  GroupedCall(const Catalog& catalog, Job& job, const Schema& arguments, const std::string& call);
  GroupedCall(GroupedCall&&) noexcept;
  GroupedCall& operator=(GroupedCall&&) noexcept;
  ~GroupedCall();

  /// "position" in the list of groups, "retracted", then the function's columns.
  const Schema& output_schema() const;

  /// Makes sure that the groups below `count` exist.
  void grow(std::size_t count);
  /// `signs` has 1, -1 or 0 (skip) for each row, or is empty to accumulate all.
  void update(const Batch& arguments, std::span<const GroupId> groups, std::span<const std::int8_t> signs = {});
  /// Each group's result or, for an incremental table aggregate, what changed since it was last emitted.
  Batch emit(std::span<const GroupId> groups);
  void clear(GroupId group);
  void merge(GroupId into, GroupId from);
  /// With no version or checksum. The bytes last until the next call.
  std::string_view save(GroupId group);
  void restore(GroupId group, std::string_view state);

 private:
  struct Bound;
  std::unique_ptr<Bound> bound_;
};

}  // namespace lanefold
