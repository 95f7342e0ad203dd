#include "frames/frame_rings.hpp"

#include <bit>
#include <numeric>

namespace lanefold {
namespace {

constexpr std::size_t kSmallestRing = 4;

std::size_t size_class(std::size_t capacity) { return static_cast<std::size_t>(std::countr_zero(capacity)); }

/// So many rows are dealt with at a time, with no branch, since how many leave a range cannot be predicted.
constexpr std::uint32_t kAtOnce = 4;

/// How many of the ring's first rows are earlier than `time`, as some row is not. It may stop beyond `most`.
[[gnu::always_inline]] inline std::uint32_t count_before(Ring ring, const std::int64_t* times, std::int64_t time,
                                                         std::uint32_t most) {
  for (std::uint32_t count = 0;; count += kAtOnce) {
    std::uint32_t earlier = 0;
    for (std::uint32_t i = 0; i < kAtOnce; ++i) {
      // A subtraction, since compilers make a branch of a comparison.
      const auto lead =
          static_cast<std::uint64_t>(times[ring.slot(ring.oldest + count + i)]) - static_cast<std::uint64_t>(time);
      earlier |= static_cast<std::uint32_t>(lead >> 63) << i;
    }
    const auto run = static_cast<std::uint32_t>(std::countr_zero(earlier + 1));
    if (run < kAtOnce || count > most) return count + run;
  }
}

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
  if (keys == nullptr) {
    advance_only_key(first, last, out);
  } else {
    tells_kept_ ? advance_rows<true>(keys, first, last, out) : advance_rows<false>(keys, first, last, out);
  }
  out.entering = last - first;
  std::uint32_t leaving = 0;
  for (std::size_t row = 0; row < out.entering; ++row) leaving += static_cast<std::uint8_t>(out.leaves[row]);
  rows_ -= leaving;
  out.all_leave = leaving == out.entering;
  out.are_consecutive = keys == nullptr && out.all_leave;
  out.leaving = leaving == 0 ? 0 : out.entering;
}

void FrameRings::advance_only_key(std::size_t first, std::size_t last, Movement& out) {
  const Ring ring = rings()[0];
  const auto most = static_cast<std::uint32_t>(std::min<std::int64_t>(preceding_, std::int64_t{1} << 30));
  const std::uint32_t start = positions_[first];
  if (start - ring.oldest <= most) return advance_rows<true>(kGroupZero.data(), first, last, out);
  // The frame is full, and each row pushes one out.
  const auto rows = static_cast<std::uint32_t>(last - first);
  const auto list_slots = [ring, rows](std::uint32_t position, std::uint32_t* slots) {
    for (std::size_t row = 0; row < rows; ++row) slots[row] = ring.slot(position++);
  };
  list_slots(start, out.slots.data());
  list_slots(ring.oldest, out.leaving_slots.data());
  std::fill_n(out.leaves.begin(), rows, 1);
  rings()[0].oldest += rows;
  if (!tells_kept_) return;
  list_slots(ring.oldest + 1, out.oldest.data());
  std::fill_n(out.kept.begin(), rows, most);
}

template <bool TellsKept>
void FrameRings::advance_rows(const GroupId* keys, std::size_t first, std::size_t last, Movement& out) {
  const Strided<Ring> all = rings();
  const auto most = static_cast<std::uint32_t>(std::min<std::int64_t>(preceding_, std::int64_t{1} << 30));
  const std::uint32_t* const positions = positions_.data() + first;
  const GroupId* const own = keys + first;
#pragma GCC unroll 2
  for (std::size_t row = 0; row < last - first; ++row) {
    Ring& stored = all[own[row]];
    const Ring ring{stored.start, stored.capacity, stored.oldest};
    const std::uint32_t position = positions[row];
    const std::uint32_t leaves = position - ring.oldest > most ? 1 : 0;
    const std::uint32_t oldest = stored.oldest = ring.oldest + leaves;
    out.slots[row] = ring.slot(position);
    out.leaving_slots[row] = ring.slot(ring.oldest);
    out.leaves[row] = static_cast<std::int8_t>(leaves);
    if constexpr (TellsKept) {
      out.kept[row] = position - oldest;
      out.oldest[row] = ring.slot(oldest);
    }
  }
}

/// The leaving rows are counted first and listed after, since a store whose place depends on an earlier row holds up
/// all that follow.
void FrameRings::advance_range(const GroupId* keys, const std::int64_t* times, std::size_t first, std::size_t last,
                               Movement& out) {
  const Strided<Ring> all = rings();
  auto* const held = reinterpret_cast<std::int64_t*>(times_.data());
  const std::int64_t preceding = preceding_;
  for (std::size_t row = first; row < last; ++row) {
    const Ring& ring = all[keys[row]];
    __builtin_prefetch(&held[ring.slot(ring.oldest + 1)], 0, 2);
    out.slots[row - first] = ring.slot(positions_[row]);
  }
  for (std::size_t row = first; row < last; ++row) held[out.slots[row - first]] = load<std::int64_t>(times, row);

  constexpr std::uint32_t kMostLeaving = kBlockRows - kAtOnce;
  std::uint32_t leaving = 0;
  std::size_t row = first;
  for (; row < last; ++row) {
    Ring& ring = all[keys[row]];
    const std::uint32_t gone = count_before(ring, held, load<std::int64_t>(times, row) - preceding, kMostLeaving);
    if (leaving + gone > kMostLeaving) [[unlikely]]
      break;
    out.kept[row - first] = positions_[row] - (ring.oldest += gone);
    out.left[row - first] = leaving += gone;
  }
  out.entering = row - first;
  if (row == first) {
    // At least one stays for the next call, in which the row enters.
    for (Ring& ring = all[keys[row]]; leaving < kMostLeaving;) out.leaving_slots[leaving++] = ring.slot(ring.oldest++);
  }
  rows_ -= out.leaving = leaving;

  for (std::uint32_t i = 0, listed = 0; i < out.entering; listed = out.left[i++]) {
    const Ring ring = all[keys[first + i]];
    const std::uint32_t oldest = positions_[first + i] - out.kept[i];
    const std::uint32_t end = out.left[i];
    out.oldest[i] = ring.slot(oldest);
    do {
      using Slots = std::uint32_t __attribute__((vector_size(kAtOnce * sizeof(std::uint32_t))));
      const Slots positions = Slots{0, 1, 2, 3} + (oldest - end + listed);
      store(&out.leaving_slots[listed], 0, (positions & (ring.capacity - 1)) + ring.start);
    } while ((listed += kAtOnce) < end);
  }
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
