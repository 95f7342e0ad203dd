#pragma once

#include <memory>
#include <utility>
#include <vector>

#include <lanefold/archive.hpp>
#include <lanefold/memory.hpp>

namespace lanefold {

/// A multiset of integers that gives the one at any rank. `Key` is std::int64_t or Int128.
///
/// Values are only appended, and the first reading selects among them. A second reading, or a retraction, sorts them,
/// and from then on a change costs a search and a short move. Erasing an absent value cancels a later insertion.
template <class Key>
class RankedValues {
 public:
  RankedValues();
  RankedValues(RankedValues&&) noexcept;
  RankedValues& operator=(RankedValues&&) noexcept;
  ~RankedValues();

  void insert(Key value) {
    if (added_.size() == added_.capacity()) [[unlikely]]
      make_room();
    added_.push_back(value);
  }
  void erase(Key value);
  void merge(const RankedValues& other);

  std::size_t size() const;
  /// The value at this rank, counted from 0, and the next one, or the same again if it is the last.
  std::pair<Key, Key> around(std::size_t rank) const;
  bool is_overdrawn() const;

  void save(Writer& writer) const;
  void load(Reader& reader);
  std::size_t heap_bytes() const;

 private:
  class Sorted;
  using Added = std::vector<Key, GroupAllocator<Key>>;

  void make_room();
  Sorted& sorted() const;

  // Reading puts values in order, and changes nothing that can be seen.
  mutable Added added_;
  mutable std::unique_ptr<Sorted> sorted_;
  mutable bool was_read_ = false;
};

}  // namespace lanefold
