#pragma once

#include <span>

#include <lanefold/accumulator.hpp>

namespace lanefold {

/// In a range, a key's rows of one time all see each other. So only the last of them emits, and all get its result.
class Ties {
 public:
  explicit Ties(GroupTable& keys) : keys_(keys), later_(keys.add<std::uint32_t>()) {}

  /// Whether there are any among these rows, in which equal times stand together. Null `keys` are all 0.
  bool find(const std::int64_t* times, const GroupId* keys, std::size_t rows) {
    const auto time_of = [times](std::size_t row) { return load<std::int64_t>(times, row); };
    std::uint64_t signs = 0;  // Compilers put a subtraction on lanes, but not a comparison.
    for (std::size_t row = 1; row < rows; ++row) {
      const auto step = static_cast<std::uint64_t>(time_of(row) ^ time_of(row - 1));
      signs |= (step - 1) & ~step;
    }
    if (signs >> 63 == 0) return false;

    steps_.resize(rows);
    results_.resize(rows);
    const Strided<std::uint32_t> later = keys_[later_];
    const auto key_of = [keys](std::size_t row) { return keys == nullptr ? 0 : keys[row]; };
    std::uint32_t emitted = 0;
    for (std::size_t row = rows; row-- > 0;) {
      // What a key has may be left from earlier rows, and is then found not to fit.
      const std::size_t next = std::min<std::size_t>(std::exchange(later[key_of(row)], row), rows - 1);
      const bool is_tie = next > row && key_of(next) == key_of(row) && time_of(next) == time_of(row);
      steps_[row] = is_tie ? Step::None : Step::Emit;
      results_[row] = is_tie ? results_[next] : emitted++;
    }
    for (std::uint32_t& result : results_) result = emitted - 1 - result;
    return emitted < rows;
  }

  const Step* steps() const { return steps_.data(); }
  /// For each row, which of the emitted results is its own.
  std::span<const std::uint32_t> results() const { return results_; }

 private:
  GroupTable& keys_;
  GroupTable::Field<std::uint32_t> later_;
  PageVector<Step> steps_;
  PageVector<std::uint32_t> results_;
};

}  // namespace lanefold
