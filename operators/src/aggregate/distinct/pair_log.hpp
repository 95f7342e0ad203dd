#pragma once

#include <array>
#include <functional>
#include <vector>

#include <lanefold/group_table.hpp>

namespace lanefold {

/// Pairs of a group and a word, as two columns.
class Pairs {
 public:
  std::size_t size() const { return size_; }
  GroupId* groups() const { return reinterpret_cast<GroupId*>(groups_.data()); }
  std::uint64_t* words() const { return reinterpret_cast<std::uint64_t*>(words_.data()); }

  /// Gives the place of the first new pair, for the caller to fill.
  std::size_t extend(std::size_t count) {
    groups_.extend(count * sizeof(GroupId));
    words_.extend(count * sizeof(std::uint64_t));
    return std::exchange(size_, size_ + count);
  }
  void reserve(std::size_t count) {
    groups_.reserve(count * sizeof(GroupId));
    words_.reserve(count * sizeof(std::uint64_t));
  }
  void append(const Pairs& other, std::size_t first, std::size_t count);
  void clear() {
    groups_.truncate(0);
    words_.truncate(0);
    size_ = 0;
  }
  std::size_t bytes() const { return groups_.size() + words_.size(); }

 private:
  Buffer groups_;
  Buffer words_;
  std::size_t size_ = 0;
};

/// A set of pairs that is written often and read seldom. A hash table would cost a cache miss for each pair. Here pairs
/// are only appended and sorted into parts by their hash, and a part loses its repeats when it is in the cache.
///
/// It holds a few times as many pairs as are different, at most.
class PairLog {
 public:
  using Visit = std::function<void(const Pairs&)>;

  /// Another log, and what its groups are called here.
  struct Source {
    const PairLog* log;
    const GroupId* groups;
  };

  /// With `by_word`, a pair's part depends on its word alone, and is the same in every such log.
  explicit PairLog(bool by_word = false) : by_word_(by_word) {}
  bool goes_by_word() const { return by_word_; }
  void clear() { *this = PairLog(by_word_); }

  /// Append at most a block, and then call `added`.
  Pairs& newest() { return newest_; }
  void added();

  /// Gives each pair once, in no set order.
  void for_each_different(const Visit& visit);
  /// The same, but it leaves repeats in if they are few.
  void for_each_mostly_different(const Visit& visit);
  std::size_t bytes() const;

  /// Leaves nothing in `newest`, so that other logs can read this one.
  void seal_newest();
  /// Gives each pair in one share of the parts of sealed logs once. They must go by word.
  void for_each_different_in(std::span<const Source> sources, std::size_t share, std::size_t shares,
                             const Visit& visit);

 private:
  static constexpr int kPartBits = 8;
  static constexpr std::size_t kParts = std::size_t{1} << kPartBits;

  /// What `newest_` once held, in the order of the parts.
  struct Run {
    std::size_t store;
    std::array<std::uint32_t, kParts + 1> starts;
  };

  void seal(const Pairs& pairs);
  void read_parts(std::span<const Source> sources, std::size_t first, std::size_t last);
  bool has_more_copies_than(std::size_t copies);
  void compact();
  void drop_repeats(Pairs& pairs);

  bool by_word_;
  Pairs newest_;
  std::vector<Pairs> stores_;
  std::vector<Run> runs_;
  std::size_t sealed_ = 0;
  std::size_t sealed_at_check_ = 0;
  std::size_t unsifted_runs_ = 0;  ///< To come, since sifting the last one did not pay.
  bool has_sifted_ = false;
  std::array<std::uint64_t, 2> part_seeds_{};

  Pairs part_;
  Pairs kept_;
  Pairs unsettled_;
  Buffer slots_;
  Buffer places_;
};

}  // namespace lanefold
