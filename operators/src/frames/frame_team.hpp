#pragma once

#include "frames/frames.hpp"
#include "parallel/router.hpp"
#include "parallel/workers.hpp"

namespace lanefold {

/// Shares out the keys of an OVER window among the job's threads, each of which has frames of its own.
///
/// Each thread sorts a part of the rows by owner. Each owner then slides its rows, and each thread picks the results of
/// its part.
class FrameTeam {
 public:
  /// A key's frames, and its id there.
  struct Home {
    Frames& frames;
    GroupId key;
  };
  /// Takes rows [first, first + results' size) with each call's results.
  using Give = std::function<void(RowRun rows, std::vector<Column> results)>;

  FrameTeam(Binder& binder, const Over& query, const Schema& input, std::size_t time_column, bool on_threads);

  /// Its calls evaluate all arguments, on the caller's thread.
  Frames& first() const { return *members_[0].frames; }
  Workers* workers() { return workers_ ? &*workers_ : nullptr; }
  Home home_of(GroupId key) const;
  std::size_t bytes() const;
  void explain(std::string& text) const;
  void close();
  /// Moves the threads' metrics to the job.
  void collect_metrics();

  /// As `Frames::slide`.
  void slide(const Batch& rows, const Give& give);
  void replay(const Batch& rows);
  void grow(std::size_t keys);
  void keep(std::span<const GroupId> keys);

 private:
  struct Member {
    std::unique_ptr<Frames> frames;
    GroupId keys = 0;
    Router router;                   ///< Of its part of the rows.
    PageVector<std::uint32_t> rows;  ///< Those that it owns.
    std::vector<Gatherer> gatherers;
    PageVector<GroupId> own_keys;
    std::vector<Column> results;
    std::optional<CallError> failure;
  };

  std::size_t share_out(const Batch& rows, const std::function<void(Member&, const Batch&)>& take);
  Batch own_rows(std::size_t owner, const Batch& rows, std::size_t parts);
  Column result_of_part(std::size_t call, std::size_t part) const;
  void run(std::size_t parts, const std::function<void(std::size_t)>& task);

  Job& job_;
  std::optional<Workers> workers_;  ///< None for one thread.
  std::vector<Member> members_;
  std::size_t read_columns_ = 0;
  bool reads_times_;
  PageVector<std::uint16_t> owners_;  ///< Of each key.
  PageVector<GroupId> own_ids_;
};

}  // namespace lanefold
