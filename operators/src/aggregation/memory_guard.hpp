#pragma once

#include <string>

#include "stage.hpp"

namespace lanefold {

/// Holds a stage to the job's memory limit. Measuring walks the whole state, so it is done only once enough has come
/// in to pay for the walk, or to have used up the room that was left.
class MemoryGuard {
 public:
  explicit MemoryGuard(std::size_t limit) : limit_(limit) {}

  void count(const Stage& stage, const Batch& batch, std::size_t first, std::size_t rows) {
    if (limit_ == 0) return;
    incoming_ += rows * kBytesPerRow + batch.text_bytes(first, rows);
    if (incoming_ >= std::max(measured_ / 8, (limit_ - measured_) / 8)) check(stage);
  }

  void check(const Stage& stage) {
    if (limit_ == 0) return;
    incoming_ = 0;
    measured_ = stage.bytes();
    if (measured_ > limit_) {
      throw Error("the state takes " + std::to_string(measured_) + " bytes, which passes the memory limit of " +
                  std::to_string(limit_) + ". Raise the limit, or let idle state expire.");
    }
  }

 private:
  /// More than most rows add to a state.
  static constexpr std::size_t kBytesPerRow = 128;

  std::size_t limit_;
  std::size_t measured_ = 0;
  std::size_t incoming_ = 0;
};

}  // namespace lanefold
