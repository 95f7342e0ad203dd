#include <lanefold/memory.hpp>

#include <algorithm>
#include <cstring>
#include <new>

#include "spare_blocks.hpp"

namespace lanefold {
namespace {

constexpr std::size_t kSmallestKept = std::size_t{1} << 13;

constinit SpareBlocks spare_blocks;

}  // namespace

void* allocate(std::size_t bytes) {
  if (bytes < kSmallestKept) return ::operator new(bytes, std::align_val_t{kCacheLine});
  const std::size_t size = SpareBlocks::rounded(bytes);
  void* const spare = spare_blocks.take(size);
  return spare != nullptr ? spare : take_from_system(size);
}

void release(void* memory, std::size_t bytes) noexcept {
  if (bytes < kSmallestKept) return ::operator delete(memory, std::align_val_t{kCacheLine});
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
