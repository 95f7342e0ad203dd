#include "frames/frame_rings.hpp"

#include <bit>
#include <numeric>

namespace lanefold {
namespace {

constexpr std::size_t kSmallestRing = 4;

std::size_t size_class(std::size_t capacity) { return static_cast<std::size_t>(std::countr_zero(capacity)); }

}  // namespace

FrameRings::FrameRings(GroupTable& keys, FrameUnit unit, std::int64_t preceding)
    : keys_(keys), field_(keys.add<Ring>()), unit_(unit), preceding_(preceding) {}

std::size_t FrameRings::bytes() const { return times_.bytes() + heap_bytes(free_); }

const SlotMoves& FrameRings::make_room(const GroupId* keys, std::size_t rows) {
  moves_.moves.clear();
  moves_.is_afresh = false;
  rows_ += rows;
  const Strided<Ring> all = rings();
  if (keys == nullptr) {
    if (all[0].size() + rows > all[0].capacity) grow(all[0], all[0].size() + rows);
    std::iota(positions_.begin(), positions_.begin() + rows, all[0].next);
    all[0].next += static_cast<std::uint32_t>(rows);
  } else {
    keys_.prefetch({keys, rows});
    std::uint32_t* const positions = positions_.data();
#pragma GCC unroll 4
    for (std::size_t row = 0; row < rows; ++row) {
      Ring& ring = all[keys[row]];
      if (ring.size() == ring.capacity) [[unlikely]]
        grow(ring, std::size_t{ring.capacity} + 1);
      positions[row] = ring.next++;
    }
  }
  if (is_range()) times_.follow(moves_);
  return moves_;
}

[[gnu::noinline]] void FrameRings::grow(Ring& ring, std::size_t rows) {
  const Ring old = ring;
  // Keys that take turns would otherwise all be at the same place of their rings, and so compete for few cache sets.
  if (old.capacity == 0) ring.oldest = ring.next = static_cast<std::uint32_t>(rows_ + moves_.slots) * 0x9E3779B1U >> 8;
  move(ring, std::max(std::bit_ceil(rows), kSmallestRing));
  if (old.capacity > 0) free_[size_class(old.capacity)].push_back(old.start);
}

void FrameRings::move(Ring& ring, std::size_t capacity) {
  const Ring old = ring;
  if (capacity >= std::size_t{1} << 31 || moves_.slots + capacity > std::numeric_limits<std::uint32_t>::max())
    fail("the rows in an OVER window's frames pass the limit of 2^30");
  ring.capacity = static_cast<std::uint32_t>(capacity);
  if (std::vector<std::uint32_t>& unused = free_[size_class(capacity)]; unused.empty()) {
    ring.start = static_cast<std::uint32_t>(std::exchange(moves_.slots, moves_.slots + capacity));
  } else {
    ring.start = unused.back();
    unused.pop_back();
  }
  const std::uint32_t lap = std::min(old.capacity, ring.capacity);
  for (std::uint32_t position = old.oldest; position != old.next;) {
    const std::uint32_t count = std::min(old.next - position, lap - (position & (lap - 1)));
    moves_.moves.push_back({old.slot(position), ring.slot(position), count});
    position += count;
  }
}

void FrameRings::advance(const GroupId* keys, const std::int64_t* times, std::size_t first, std::size_t last,
                         Movement& out) {
  if (is_range()) return advance_range(keys == nullptr ? kGroupZero.data() : keys, times, first, last, out);
  keys == nullptr ? advance_only_key(first, last, out) : advance_rows(keys, first, last, out);
  out.entering = last - first;
  std::uint32_t leaving = 0;
  for (std::size_t row = 0; row < out.entering; ++row) leaving += static_cast<std::uint8_t>(out.leaves[row]);
  rows_ -= leaving;
  out.all_leave = leaving == out.entering;
  out.leaving = leaving == 0 ? 0 : out.entering;
}

void FrameRings::advance_only_key(std::size_t first, std::size_t last, Movement& out) {
  const Ring ring = rings()[0];
  const auto most = static_cast<std::int32_t>(std::min<std::int64_t>(preceding_, std::int64_t{1} << 30));
  const auto before = static_cast<std::int32_t>(positions_[first] - ring.oldest);
  const auto rows = static_cast<std::int32_t>(last - first);
  for (std::int32_t row = 0; row < rows; ++row) {
    const std::uint32_t position = ring.oldest + static_cast<std::uint32_t>(before + row);
    const auto kept = static_cast<std::uint32_t>(std::min(before + row, most));
    const std::uint32_t leaves = before + row > most ? 1 : 0;
    const auto at = static_cast<std::size_t>(row);
    out.slots[at] = ring.slot(position);
    out.kept[at] = kept;
    out.oldest[at] = ring.slot(position - kept);
    out.leaving_slots[at] = ring.slot(position - kept - leaves);
    out.leaves[at] = static_cast<std::int8_t>(leaves);
  }
  rings()[0].oldest = positions_[last - 1] - out.kept[last - first - 1];
}

void FrameRings::advance_rows(const GroupId* keys, std::size_t first, std::size_t last, Movement& out) {
  const Strided<Ring> all = rings();
  const auto most = static_cast<std::uint32_t>(std::min<std::int64_t>(preceding_, std::int64_t{1} << 30));
  const std::uint32_t* const positions = positions_.data();
  for (std::size_t row = first; row < last; ++row) {
    Ring& stored = all[keys[row]];
    const Ring ring = stored;
    const std::uint32_t position = positions[row];
    const std::uint32_t leaves = position - ring.oldest > most ? 1 : 0;
    const std::uint32_t oldest = stored.oldest = ring.oldest + leaves;
    out.slots[row - first] = ring.slot(position);
    out.kept[row - first] = position - oldest;
    out.oldest[row - first] = ring.slot(oldest);
    out.leaving_slots[row - first] = ring.slot(ring.oldest);
    out.leaves[row - first] = static_cast<std::int8_t>(leaves);
  }
}

void FrameRings::advance_range(const GroupId* keys, const std::int64_t* times, std::size_t first, std::size_t last,
                               Movement& out) {
  // So many rows are looked at with no branch, since how many leave cannot be predicted. Every ring has room for them.
  constexpr std::uint32_t kAtOnce = kSmallestRing;
  const Strided<Ring> all = rings();
  auto* const held = reinterpret_cast<std::int64_t*>(times_.data());
  const std::int64_t preceding = preceding_;
  std::uint32_t leaving = 0;
  std::size_t row = first;
  for (; row < last; ++row) {
    const Ring ring = all[keys[row]];
    const std::uint32_t position = positions_[row];
    const auto time = load<std::int64_t>(times, row);
    held[ring.slot(position)] = time;
    std::uint32_t oldest = ring.oldest;
    std::uint32_t listed = leaving;
    std::uint32_t gone = kAtOnce;
    for (; gone == kAtOnce && listed + kAtOnce <= kBlockRows; oldest += gone, listed += gone) {
      gone = 0;
      // The row itself stays, so what lies beyond it does not count.
      for (std::uint32_t i = 0, all_go = 1; i < kAtOnce; ++i) {
        const std::uint32_t slot = out.leaving_slots[listed + i] = ring.slot(oldest + i);
        gone += all_go &= held[slot] < time - preceding ? 1 : 0;
      }
    }
    if (gone == kAtOnce) [[unlikely]] {
      if (row > first) break;
      // One stays for the next call, in which the row enters.
      all[keys[row]].oldest = oldest - 1;
      leaving = listed - 1;
      break;
    }
    all[keys[row]].oldest = oldest;
    out.slots[row - first] = ring.slot(position);
    out.kept[row - first] = position - oldest;
    out.oldest[row - first] = ring.slot(oldest);
    out.left[row - first] = leaving = listed;
  }
  out.entering = row - first;
  rows_ -= out.leaving = leaving;
}

void FrameRings::clear(GroupId key) {
  const Ring ring = std::exchange(rings()[key], {});
  rows_ -= ring.size();
  if (ring.capacity > 0) free_[size_class(ring.capacity)].push_back(ring.start);
}

const SlotMoves& FrameRings::pack() {
  moves_ = {.is_afresh = true};
  free_ = {};
  rows_ = 0;
  for (GroupId key = 0; key < keys_.size(); ++key) {
    Ring& ring = rings()[key];
    rows_ += ring.size();
    ring.size() == 0 ? void(ring = {}) : move(ring, std::max(std::bit_ceil<std::size_t>(ring.size()), kSmallestRing));
  }
  if (is_range()) times_.follow(moves_);
  return moves_;
}

}  // namespace lanefold
