#include <lanefold/frame_rows.hpp>

namespace lanefold {

void SlotArray::follow(const SlotMoves& moves) {
  const Buffer old = moves.is_afresh ? std::exchange(bytes_, {}) : Buffer();
  bytes_.extend(moves.slots * width_ - bytes_.size());
  const char* const source = moves.is_afresh ? old.data() : bytes_.data();
  for (const auto& [from, to, count] : moves.moves)
    copy_text(bytes_.data() + to * width_, {source + from * width_, count * width_});
}

}  // namespace lanefold
