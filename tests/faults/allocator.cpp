#include "faults/allocator.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace {

using lanefold::test::allocations_before_failure;
using lanefold::test::live_allocations;

void* try_allocate(std::size_t bytes, std::size_t alignment) {
  void* memory = nullptr;
  if ((allocations_before_failure >= 0 && allocations_before_failure-- == 0) ||
      posix_memalign(&memory, alignment, std::max<std::size_t>(bytes, 1)) != 0) {
    return nullptr;
  }
  ++live_allocations;
  return memory;
}

void* allocate(std::size_t bytes, std::size_t alignment = __STDCPP_DEFAULT_NEW_ALIGNMENT__) {
  void* memory = try_allocate(bytes, alignment);
  return memory != nullptr ? memory : throw std::bad_alloc();
}

void release(void* memory) {
  if (memory != nullptr) --live_allocations;
  std::free(memory);
}

}  // namespace

// A sanitizer brings every form of its own, so none may be left to forward to another.
void* operator new(std::size_t bytes) { return allocate(bytes); }
void* operator new[](std::size_t bytes) { return allocate(bytes); }
void* operator new(std::size_t bytes, std::align_val_t to) { return allocate(bytes, static_cast<std::size_t>(to)); }
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return try_allocate(bytes, __STDCPP_DEFAULT_NEW_ALIGNMENT__);
}
void operator delete(void* memory) noexcept { release(memory); }
void operator delete[](void* memory) noexcept { release(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { release(memory); }
void operator delete[](void* memory, std::size_t /*bytes*/) noexcept { release(memory); }
void operator delete(void* memory, std::align_val_t /*to*/) noexcept { release(memory); }
void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*to*/) noexcept { release(memory); }
