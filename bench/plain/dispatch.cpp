#include <array>

#include <lanefold/isa.hpp>

#include "loops.hpp"

namespace plain {

using Entry = void(Loop, const Rows&, const Sink&);
// Weak, since each architecture builds only its own.
extern "C" [[gnu::weak]] Entry plain_portable, plain_sse42, plain_avx2, plain_avx512, plain_neon;

void run(Loop loop, const Rows& input, const Sink& sink) {
  const std::array<Entry*, lanefold::kIsaCount> entries{plain_portable, plain_sse42, plain_avx2, plain_avx512,
                                                        plain_neon};
  entries[static_cast<std::size_t>(lanefold::default_isa())](loop, input, sink);
}

}  // namespace plain

/// For the race from Python.
extern "C" void plain_changelog(std::size_t size, const std::int8_t* kinds, const std::int64_t* k,
                                const std::int64_t* v, const std::int32_t* w) {
  plain::run(plain::Loop::WeightedAvgChanges, {size, kinds, k, v, w}, [](const plain::Rows& /*changes*/) {});
}
