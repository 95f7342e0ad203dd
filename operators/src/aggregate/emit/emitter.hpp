#pragma once

#include "aggregate/emit/changelog.hpp"

namespace lanefold {

/// Decides when an aggregation gives its results. This one gives none on the way, for results that are due at the end.
class Emitter {
 public:
  explicit Emitter(const Groups& groups) : groups_(groups) {}
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;
  virtual ~Emitter() = default;

  /// Null if it gives none.
  virtual Changelog* changelog() const { return nullptr; }

  /// These rows are about to go to their groups.
  virtual void touch(const Slice& /*slice*/, const GroupId* /*groups*/) {}
  /// Gives the rows to the calls. `admission` is null if every row is an insert that counts.
  virtual void apply(const Slice& slice, const Update& update, Admission* admission);
  /// For the row engine: the calls have had this row, unless it emptied its group.
  virtual void follow_row(const Slice& /*row*/, GroupId group, bool emptied) {
    if (emptied) groups_.calls.reset(group);
  }
  /// Gives whether the keys of emptied groups are no longer needed.
  virtual bool end_block(const Sink& /*sink*/) { return true; }
  virtual void end_batch(const Sink& /*sink*/) {}

 protected:
  Groups groups_;
};

std::unique_ptr<Emitter> make_row_emitter(const Groups& groups, std::unique_ptr<Changelog> changelog);
/// With `merges`, a group that is not live keeps its state: retractions may have come before their rows.
std::unique_ptr<Emitter> make_batch_emitter(const Groups& groups, std::unique_ptr<Changelog> changelog, bool merges);

}  // namespace lanefold
