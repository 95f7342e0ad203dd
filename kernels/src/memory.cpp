#include <lanefold/memory.hpp>

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <new>

namespace lanefold {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;
constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kSmallestKept = std::size_t{1} << 13;

/// Freed blocks, for the next request of their size. The C library would give them back to the system, and touching a
/// fresh page costs more than a query's work on it.
class SpareBlocks {
 public:
  /// Four sizes for each power of two, and whole huge pages from where those pay.
  static std::size_t rounded(std::size_t bytes) {
    const std::size_t step = std::max(std::bit_floor(bytes) / 4, bytes > kHugePage / 4 ? kHugePage : 0);
    return (bytes + step - 1) / step * step;
  }

  void* take(std::size_t size) {
    // Waiting could hang a forked child, and the system has blocks too.
    const std::unique_lock lock(mutex_, std::try_to_lock);
    for (std::size_t i = lock ? count_ : 0; i-- > 0;) {
      if (blocks_[i].size == size) return remove(i);
    }
    return nullptr;
  }

  void keep(void* memory, std::size_t size) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || size > kMostBytes / 4) return std::free(memory);
    while (count_ == blocks_.size() || bytes_ + size > kMostBytes) std::free(remove(0));
    blocks_[count_++] = {memory, size};
    bytes_ += size;
  }

 private:
  // A sanitizer must see each block freed.
#if defined(__SANITIZE_ADDRESS__)
  static constexpr std::size_t kMostBytes = 0;
#elif defined(__has_feature)
  static constexpr std::size_t kMostBytes = __has_feature(address_sanitizer) ? 0 : kMostSpareBytes;
#else
  static constexpr std::size_t kMostBytes = kMostSpareBytes;
#endif

  struct Block {
    void* memory;
    std::size_t size;
  };

  void* remove(std::size_t index) {
    const Block block = blocks_[index];
    std::copy(blocks_.begin() + index + 1, blocks_.begin() + count_--, blocks_.begin() + index);
    bytes_ -= block.size;
    return block.memory;
  }

  std::mutex mutex_;
  std::array<Block, 512> blocks_{};  ///< Oldest first.
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
};

constinit SpareBlocks spare_blocks;

}  // namespace

void* allocate(std::size_t bytes) {
  if (bytes < kSmallestKept) return ::operator new(bytes, std::align_val_t{kCacheLine});
  const std::size_t size = SpareBlocks::rounded(bytes);
  if (void* spare = spare_blocks.take(size)) return spare;
  void* memory = std::aligned_alloc(size >= kHugePage ? kHugePage : kCacheLine, size);
  if (memory == nullptr) throw std::bad_alloc();
  if (size >= kHugePage) madvise(memory, size, MADV_HUGEPAGE);  // Only advice: a refusal costs speed alone.
  return memory;
}

void release(void* memory, std::size_t bytes) noexcept {
  if (bytes < kSmallestKept) return ::operator delete(memory, std::align_val_t{kCacheLine});
  spare_blocks.keep(memory, SpareBlocks::rounded(bytes));
}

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
