/// What SQL hosts share. They want one value from each call, so the rows of a table function or a table aggregate
/// become an ARRAY. Arguments have exactly the overload's types: the host casts them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include <lanefold/accumulator.hpp>
#include <lanefold/catalog.hpp>

namespace lanefold::sql {

Type value_type(const Resolution& call);

/// An opened function, with a job of its own. One thread at a time may use it.
class Values {
 public:
  const Resolution& call() const { return call_; }
  void close() {
    naming_errors([&] { kernel_->close(); });
  }

 protected:
  Values(Resolution call, Job job);

  /// Runs `action`, naming the function in what it throws.
  template <class Action>
  void naming_errors(Action action) const {
    try {
      action();
    } catch (...) {
      throw Error(call_.context.function + " failed: " + current_error_message());
    }
  }
  /// Ends one value: an ARRAY of the rows from `first` to `last`.
  void append_array(std::span<const Column* const> columns, std::size_t first, std::size_t last);

  Job job_;
  Resolution call_;
  std::unique_ptr<Kernel> kernel_;
  ColumnBuilder values_;
  Results rows_;
};

/// A scalar or table function.
class RowValues : public Values {
 public:
  RowValues(Resolution call, Job job) : Values(std::move(call), std::move(job)) {}

  /// Takes at most kBlockRows rows. The column lasts until the next call.
  const Column& evaluate(std::span<const Block> arguments, std::size_t rows);
};

/// An aggregate or table aggregate, on groups that the host takes and gives back.
class GroupValues : public Values {
 public:
  GroupValues(Resolution call, Job job);

  /// A group that always exists and is always empty.
  static constexpr GroupId kNoRows = 1;

  GroupId take();
  void give_back(GroupId group);

  void update(const GroupRows& rows);
  /// `source` may be this. Its groups are left as they were.
  void merge(std::span<const GroupId> into, const GroupValues& source, std::span<const GroupId> from);
  /// Leaves the groups as they were. The column lasts until the next call.
  const Column& values(std::span<const GroupId> groups);

  /// The bytes last until the next call.
  std::string_view save(GroupId group);
  /// `group` must be fresh.
  void restore(GroupId group, std::string_view state);

 private:
  struct Recording {
    std::vector<Value::List> rows;  ///< Each is its sign, then its arguments.
    mutable std::size_t copies = 0;
  };

  Accumulator& states() { return static_cast<Accumulator&>(*kernel_); }
  void record(const GroupRows& rows);
  static void copy(const Recording& from, Recording& into);
  void replay(GroupId into, GroupId from);
  void emit_copy(GroupId group);

  /// Hosts merge whenever they like. A function that cannot has its rows kept, and applied when a value is wanted.
  bool records_;
  std::vector<Recording> recorded_{kFirstTaken};
  std::vector<GroupId> free_;
  GroupId end_ = kFirstTaken;
  std::size_t ready_ = kFirstTaken;  ///< The groups that exist, taken or not.
  Writer saved_;
  Results discarded_;

  /// The group that a block with no ids goes to, which is the fastest way in.
  static constexpr GroupId kScratch = 0;
  static constexpr GroupId kFirstTaken = 2;
};

}  // namespace lanefold::sql
