#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <new>

namespace lanefold {

inline constexpr std::size_t kCacheLine = 64;
inline constexpr std::size_t kHugePage = std::size_t{2} << 20;

/// A sanitizer must see each block allocated and freed.
#if defined(__SANITIZE_ADDRESS__)
inline constexpr bool kIsSanitized = true;
#elif defined(__has_feature)
inline constexpr bool kIsSanitized = __has_feature(address_sanitizer);
#else
inline constexpr bool kIsSanitized = false;
#endif

/// From kHugePage on, `size` must be a multiple of that. Such blocks bypass the C library, whose heap may have small
/// pages there already, and would not give them back.
inline void* take_from_system(std::size_t size) {
  if (size < kHugePage || kIsSanitized) {
    if (void* memory = std::aligned_alloc(kCacheLine, size)) return memory;
    throw std::bad_alloc();
  }
  void* const mapped = mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  const std::size_t skipped = (0 - reinterpret_cast<std::uintptr_t>(mapped)) % kHugePage;
  char* const memory = static_cast<char*>(mapped) + skipped;
  if (skipped > 0) munmap(mapped, skipped);
  munmap(memory + size, kHugePage - skipped);
  madvise(memory, size, MADV_HUGEPAGE);  // Only advice: a refusal costs speed alone.
  return memory;
}

inline void give_to_system(void* memory, std::size_t size) {
  size < kHugePage || kIsSanitized ? std::free(memory) : static_cast<void>(munmap(memory, size));
}

}  // namespace lanefold
