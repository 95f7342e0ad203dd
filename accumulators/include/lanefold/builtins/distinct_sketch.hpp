#pragma once

#include <vector>

#include <lanefold/archive.hpp>
#include <lanefold/block_states.hpp>
#include <lanefold/function.hpp>

namespace lanefold::builtins {

/// HyperLogLog with 2^14 registers. Until they would take less room, it keeps a set of short hashes, and so counts
/// almost exactly. What it holds depends only on the set of values.
class DistinctSketch {
 public:
  /// A code is the top of a hash, which starts with its register's index, and then its rank.
  static std::uint32_t code_of(std::uint64_t hash) {
    const auto rank = static_cast<std::uint32_t>(std::countl_zero(hash << kIndexBits | 1U << (kIndexBits - 1))) + 1;
    return (static_cast<std::uint32_t>(hash >> 32) & ~kRankMask) | rank;
  }
  void add_code(std::uint32_t code) {
    if (!has_registers()) return add_to_set(code);
    std::uint8_t& rank = reinterpret_cast<std::uint8_t*>(words_.data())[code >> (32 - kIndexBits)];
    const std::uint8_t raised = std::max(rank, static_cast<std::uint8_t>(code & kRankMask));
    if (!with_rank_.empty()) [[unlikely]] {
      --with_rank_[rank];
      ++with_rank_[raised];
    }
    rank = raised;
  }
  /// What adding the code would touch.
  const void* place_of(std::uint32_t code) const {
    return registers() + (has_registers() ? code >> (32 - kIndexBits) : 0);
  }
  void merge(const DistinctSketch& other);
  std::int64_t estimate() const;

  void save(Writer& writer) const;
  void load(Reader& reader);
  std::size_t heap_bytes() const { return (words_.capacity() + with_rank_.capacity()) * sizeof(std::uint32_t); }

 private:
  static constexpr int kIndexBits = 14;
  static constexpr std::size_t kRegisters = std::size_t{1} << kIndexBits;
  static constexpr std::uint32_t kRankMask = 63;
  static constexpr std::uint32_t kHighestRank = 65 - kIndexBits;
  static constexpr std::size_t kMostCodes = kRegisters / 16;

  bool has_registers() const { return codes_ > kMostCodes; }
  const std::uint8_t* registers() const { return reinterpret_cast<const std::uint8_t*>(words_.data()); }
  void add_to_set(std::uint32_t code);
  void start_registers();
  std::vector<std::uint32_t> codes() const;

  /// An open hash table of codes. Later: the registers.
  std::vector<std::uint32_t> words_;
  /// How many registers have each rank. Kept from the first estimate on, so that a later one takes no pass.
  mutable std::vector<std::uint32_t> with_rank_;
  std::size_t codes_ = 0;
};

struct ApproxCountDistinct {
  using State = DistinctSketch;

  static void accumulate(State& sketch, const Datum& value);
  static void accumulate_block(const BlockStates<State>& block);
  static void merge(State& sketch, const State& other) { sketch.merge(other); }
  static std::int64_t get_value(const State& sketch) { return sketch.estimate(); }
};

}  // namespace lanefold::builtins
