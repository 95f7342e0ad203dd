#include <lanefold/memory.hpp>

#include <algorithm>
#include <cstring>
#include <new>

#include "spare_blocks.hpp"

namespace lanefold {
namespace {

constexpr std::size_t kSmallestKept = std::size_t{1} << 13;

constinit SpareBlocks spare_blocks;

/// An aligned `new` is several times slower than a plain one. The byte before the block says how far it was moved.
void* allocate_small(std::size_t bytes) {
  auto* const start = static_cast<std::uint8_t*>(::operator new(bytes + kCacheLine));
  std::uint8_t* const block = start + kCacheLine - reinterpret_cast<std::uintptr_t>(start) % kCacheLine;
  block[-1] = static_cast<std::uint8_t>(block - start);
  return block;
}

void release_small(void* memory) {
  auto* const block = static_cast<std::uint8_t*>(memory);
  if (block != nullptr) ::operator delete(block - block[-1]);
}

}  // namespace

void* allocate(std::size_t bytes) {
  if (bytes < kSmallestKept) return allocate_small(bytes);
  const std::size_t size = SpareBlocks::rounded(bytes);
  void* const spare = spare_blocks.take(size);
  return spare != nullptr ? spare : take_from_system(size);
}

void release(void* memory, std::size_t bytes) noexcept {
  if (bytes < kSmallestKept) return release_small(memory);
  spare_blocks.keep(memory, SpareBlocks::rounded(bytes));
}

void let_memory_linger(std::chrono::milliseconds time) { spare_blocks.let_linger(time); }

void Buffer::grow(std::size_t size) {
  Buffer larger;
  const std::size_t capacity = std::max(size + kSlack, 2 * capacity_);
  larger.data_ = static_cast<char*>(allocate(capacity));
  larger.capacity_ = capacity;
  larger.size_ = size_;
  if (size_ > 0) std::memcpy(larger.data_, data_, size_);
  swap(larger);
}

}  // namespace lanefold
