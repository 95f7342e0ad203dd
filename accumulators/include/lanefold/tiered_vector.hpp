#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include <lanefold/archive.hpp>

namespace lanefold {

/// A vector in which many items can be shifted by one place cheaply. Each full tier of it is a ring, which is turned.
template <class T>
class TieredVector {
 public:
  std::size_t size() const { return items_.size(); }
  T& operator[](std::size_t index) { return items_[place_of(index)]; }
  const T& operator[](std::size_t index) const { return items_[place_of(index)]; }

  void emplace_back() {
    items_.emplace_back();
    if (size() % kTier == 0) turns_.push_back(0);
  }
  void pop_back() {
    if (size() % kTier == 0) {
      std::rotate(items_.end() - kTier, items_.end() - kTier + turns_.back(), items_.end());
      turns_.pop_back();
    }
    items_.pop_back();
  }

  /// Moves the items from `index` on one place toward the end. The last is lost.
  void open_gap(std::size_t index) {
    for (std::size_t gap = size() - 1; gap > index;) {
      if (gap % kTier == kTier - 1 && gap - index >= kTier - 1) {
        turn(gap, kTier - 1);
        gap -= kTier - 1;
      } else {
        (*this)[gap] = std::move((*this)[gap - 1]);
        --gap;
      }
    }
  }
  /// Moves the items after `index` one place toward the start, which leaves a gap at the end.
  void close_gap(std::size_t index) {
    for (std::size_t gap = index; gap + 1 < size();) {
      if (gap % kTier == 0 && gap + kTier <= size()) {
        turn(gap, 1);
        gap += kTier - 1;
      } else {
        (*this)[gap] = std::move((*this)[gap + 1]);
        ++gap;
      }
    }
  }

  void save(Writer& writer) const {
    writer.write_count(size());
    for (std::size_t i = 0; i < size(); ++i) writer.write((*this)[i]);
  }
  void load(Reader& reader) {
    reader.read(items_);
    turns_.assign(size() / kTier, 0);
  }
  std::size_t heap_bytes() const { return lanefold::heap_bytes(items_) + capacity_bytes(turns_); }

 private:
  static constexpr std::size_t kTier = 64;

  std::size_t place_of(std::size_t index) const {
    const std::size_t tier = index / kTier;
    return tier < turns_.size() ? tier * kTier + (index + turns_[tier]) % kTier : index;
  }
  void turn(std::size_t index, std::size_t by) {
    turns_[index / kTier] = static_cast<std::uint16_t>((turns_[index / kTier] + by) % kTier);
  }

  std::vector<T> items_;
  std::vector<std::uint16_t> turns_;  ///< Where each full tier's first item lies.
};

}  // namespace lanefold
