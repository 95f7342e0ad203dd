#pragma once

#include <limits>

#include "groups/memory_guard.hpp"
#include "parallel/workers.hpp"

namespace lanefold {

/// A stage whose workers each own a part of the keys, and take a batch in rounds.
class KeyedRounds : public Stage {
 public:
  Workers* workers() final { return &workers_; }

  void push(const Input& input, const Sink& sink) final {
    if (keys_expire_) now_ = job_.clock();
    if (input.batch.size > std::numeric_limits<std::uint32_t>::max()) fail("a batch passes the limit of 2^32 rows");
    std::size_t first = 0;
    do {  // Even an empty batch lets state expire.
      const std::size_t rows = push_round(input, {first, input.batch.size - first}, sink);
      guard_.count(*this, input.batch, first, rows);
      first += rows;
    } while (first < input.batch.size);
  }

 protected:
  KeyedRounds(Job& job, const Schema& input, bool keys_expire)
      : Stage(input), job_(job), workers_(job), keys_expire_(keys_expire), guard_(job.memory_limit) {
    for (std::size_t index = 0; job.clock && index < workers_.size(); ++index)
      workers_.job(index).clock = [this] { return now_; };
  }

  /// Takes the first of the rows that are left, and gives how many.
  virtual std::size_t push_round(const Input& input, RowRun left, const Sink& sink) = 0;

  Job& job_;
  Workers workers_;

 private:
  bool keys_expire_;
  std::int64_t now_ = 0;  ///< Workers read this, so that the host's clock is called from one thread, once a batch.
  MemoryGuard guard_;
};

}  // namespace lanefold
