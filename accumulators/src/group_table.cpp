#include <lanefold/group_table.hpp>

#include <algorithm>
#include <bit>
#include <cstring>

namespace lanefold {
namespace {

std::size_t round_up(std::size_t size, std::size_t step) { return (size + step - 1) / step * step; }

}  // namespace

/// Room for a power of two, so that memory does not depend on the steps by which a table grew. A large table gets more,
/// which costs nothing until it is touched, and saves copying it to fresh pages each time that it doubles.
Buffer GroupTable::room_for(std::size_t groups, std::size_t stride) {
  constexpr std::size_t kLarge = kMostSpareBytes / 4;
  const std::size_t bytes = std::bit_ceil(groups) * stride;
  const bool skips_a_step = bytes > kLarge / 256 && bytes <= kLarge / 2 && std::bit_width(bytes) % 2 == 0;
  const std::size_t room = bytes > kLarge && bytes < 4 * kLarge ? 8 * bytes : skips_a_step ? 2 * bytes : bytes;
  Buffer rows;
  if (groups > 0) rows.reserve(std::max(room, Buffer::kSlack) - Buffer::kSlack);
  return rows;
}

std::size_t GroupTable::bytes() const {
  return size_ == 0 ? 0 : std::min(rows_.capacity(), std::bit_ceil(size_) * stride());
}

std::size_t GroupTable::add_bytes(std::size_t size, std::size_t alignment, const void* blank) {
  // Gaps are looked for only near the end, so that a key of very many columns takes no quadratic time.
  constexpr std::size_t kSearched = 128;
  const auto is_free = [&](std::size_t first) {
    for (std::size_t i = first; i < std::min(first + size, taken_.size()); ++i) {
      if (taken_[i]) return false;
    }
    return true;
  };
  std::size_t offset = round_up(stride() - std::min(stride(), kSearched), alignment);
  while (!is_free(offset)) offset += alignment;

  const std::size_t old_stride = stride();
  const std::size_t new_stride = round_up(std::max(old_stride, offset + size), std::max(alignment_, alignment));
  Buffer wider = room_for(new_stride == old_stride ? 0 : size_, new_stride);
  rows_.reserve(new_stride);  // Even an empty table has a row for its fields to point into.
  taken_.resize(new_stride);
  blank_.resize(new_stride);
  alignment_ = std::max(alignment_, alignment);
  std::fill_n(taken_.begin() + static_cast<std::ptrdiff_t>(offset), size, true);
  if (blank != nullptr) std::memcpy(&blank_[offset], blank, size);

  rows_.truncate(size_ * old_stride);
  if (new_stride != old_stride && size_ > 0) {
    wider.truncate(size_ * new_stride);
    std::memset(wider.data(), 0, wider.size());
    for (std::size_t group = 0; old_stride > 0 && group < size_; ++group)
      std::memcpy(wider.data() + group * new_stride, rows_.data() + group * old_stride, old_stride);
    rows_ = std::move(wider);
  }
  for (std::size_t group = 0; blank != nullptr && group < size_; ++group)
    std::memcpy(rows_.data() + group * new_stride + offset, blank, size);
  return offset;
}

void GroupTable::extend(std::size_t groups) {
  const std::size_t used = rows_.size();
  const std::size_t needed = groups * stride();
  if (needed > rows_.capacity()) {
    Buffer larger = room_for(groups, stride());
    if (used > 0) std::memcpy(larger.data(), rows_.data(), used);
    rows_ = std::move(larger);
  }
  rows_.truncate(needed);
  char* const fresh = rows_.data() + used;
  std::memcpy(fresh, blank_.data(), stride());
  for (std::size_t done = stride(); done < needed - used;) {
    const std::size_t more = std::min({done, needed - used - done, 256 * stride()});
    std::memcpy(fresh + std::exchange(done, done + more), fresh, more);
  }
}

void GroupTable::prefetch(std::span<const GroupId> groups) const {
  constexpr std::size_t kMostBytes = 256;
  // Sorted keys meet one row after another, which the hardware foresees.
  const auto is_near = [&](std::size_t i) { return groups[i] - groups[0] <= i && groups[i] >= groups[i / 2]; };
  if (!is_distant() || groups.empty() || (is_near(groups.size() / 3) && is_near(groups.size() - 1))) return;
  const std::size_t step = stride();
  const std::size_t last = std::min(step, kMostBytes) - 1;
  const bool keeps_to_lines = 64 % step == 0 || step % 64 == 0;
  for (std::size_t at = 0; at < last + (keeps_to_lines ? 1 : 64); at += 64) {
    const char* const first = data() + std::min(at, last);
#pragma GCC unroll 8
    for (const GroupId group : groups) __builtin_prefetch(first + group * step, 1, 2);
  }
}

void GroupTable::keep(std::span<const GroupId> groups) {
  Buffer kept = room_for(std::max<std::size_t>(groups.size(), 1), stride());
  kept.truncate(groups.size() * stride());
  for (std::size_t i = 0; stride() > 0 && i < groups.size(); ++i)
    std::memcpy(kept.data() + i * stride(), groups[i] < size_ ? data() + groups[i] * stride() : blank_.data(),
                stride());
  rows_ = std::move(kept);
  size_ = groups.size();
}

}  // namespace lanefold
