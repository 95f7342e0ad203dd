#pragma once

#include <string>

#include "stage.hpp"

namespace lanefold {

/// Holds a stage to the job's memory limit. Measuring walks the whole state, so it is done only once enough has come
/// in to pay for the walk, or to have used up a share of the room that was left.
class MemoryGuard {
 public:
  explicit MemoryGuard(std::size_t limit) : limit_(limit) {}

  void count(const Stage& stage, const Batch& batch, std::size_t first, std::size_t rows) {
    if (limit_ == 0) return;
    incoming_ += rows * kBytesPerRow;
    for (const Column& column : batch.columns) incoming_ += column.variable_bytes(first, rows, sizeof(Value));
    // An expression or a function may make far more of a row than came in, so the first rows are measured sooner.
    if (incoming_ >= checked_ || incoming_ * swelling_ >= std::max(measured_, limit_ - measured_) / 8) check(stage);
  }

  void check(const Stage& stage) {
    if (limit_ == 0) return;
    const std::size_t before = std::exchange(measured_, stage.bytes());
    if (incoming_ > 0)
      swelling_ = std::max(swelling_ - swelling_ / 2, (measured_ - std::min(before, measured_)) / incoming_);
    checked_ += std::exchange(incoming_, 0);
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
  std::size_t incoming_ = 0;  ///< Since the last measurement.
  std::size_t checked_ = 0;   ///< All that came in before it.
  std::size_t swelling_ = 1;  ///< Bytes of state for each that came in, of late.
};

}  // namespace lanefold
