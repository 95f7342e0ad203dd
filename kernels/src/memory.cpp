#include <lanefold/memory.hpp>

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>

namespace lanefold {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;
constexpr std::size_t kCacheLine = 64;

std::align_val_t alignment_for(std::size_t bytes) {
  return std::align_val_t{bytes >= kHugePage ? kHugePage : kCacheLine};
}

}  // namespace

void* allocate(std::size_t bytes) {
  void* memory = ::operator new(bytes, alignment_for(bytes));
  if (bytes >= kHugePage) madvise(memory, bytes, MADV_HUGEPAGE);  // Only advice: a refusal costs speed alone.
  return memory;
}

void release(void* memory, std::size_t bytes) noexcept { ::operator delete(memory, alignment_for(bytes)); }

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
