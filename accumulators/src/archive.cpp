#include <lanefold/archive.hpp>

namespace lanefold {

void Writer::write(const Value& value) {
  write(static_cast<std::uint8_t>(value.variant().index()));
  std::visit([this](const auto& held) { this->write(held); }, value.variant());
}

Value Reader::read_value(int depth) {
  require(depth <= kMaxNesting);
  switch (read<std::uint8_t>()) {
    case 0: return {};
    case 1: return read<bool>();
    case 2: return read<std::int64_t>();
    case 3: return read<Int128>();
    case 4: return read<double>();
    case 5: return read_text();
    case 6: break;
    default: require(false);
  }
  Value::List items;
  for (std::size_t left = read_size(); left > 0; --left) items.push_back(read_value(depth + 1));
  return items;
}

std::size_t heap_bytes(const std::string& text) {
  return text.capacity() > std::string().capacity() ? text.capacity() + 1 : 0;
}

std::size_t heap_bytes(const Value& value) {
  return std::visit([](const auto& held) { return heap_bytes(held); }, value.variant());
}

}  // namespace lanefold
