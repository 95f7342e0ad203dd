#include <sys/mman.h>

#include <thread>

#include "../../kernels/src/spare_blocks.hpp"
#include "support/support.hpp"

namespace lanefold::test {
namespace {

using namespace std::chrono_literals;

bool is_mapped(void* memory) {
  unsigned char is_resident = 0;
  return mincore(memory, 1, &is_resident) == 0;
}

TEST_CASE("a large freed block lingers only if that is allowed, and only for its time") {
  static SpareBlocks spare;  // Its thread may outlive the test.
  constexpr std::size_t kSize = kMostSpareBytes / 2;
  spare.keep(take_from_system(kSize), kSize);
  CHECK(spare.take(kSize) == nullptr);

  spare.let_linger(300ms);
  void* const block = take_from_system(kSize);
  spare.keep(block, kSize);
  if (kIsSanitized) {
    CHECK(spare.take(kSize) == nullptr);  // The sanitizer must see every use after a free.
  } else {
    CHECK(is_mapped(block));
    for (int tries = 0; tries < 1000 && is_mapped(block); ++tries) std::this_thread::sleep_for(10ms);
    CHECK_FALSE(is_mapped(block));
  }
}

}  // namespace
}  // namespace lanefold::test
