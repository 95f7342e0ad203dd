#include <lanefold/builtins/collecting.hpp>

namespace lanefold::builtins {
namespace {

/// Gives the items that are left.
template <class T>
std::string_view copy_until_null(std::string_view items, ColumnBuilder& out) {
  constexpr std::size_t kItemBytes = 1 + sizeof(T);
  const std::size_t most = items.size() / kItemBytes;
  void* const values = out.extend(most);
  std::size_t count = 0;
  for (; count < most && items[count * kItemBytes] == 1; ++count)
    store(values, count, load<T>(&items[count * kItemBytes + 1]));
  out.shrink(most - count);
  return items.substr(count * kItemBytes);
}

}  // namespace

void Items::append_filled(std::size_t most, auto fill) {
  const std::size_t size = bytes_.size();
  if (size + most > bytes_.capacity()) [[unlikely]]
    bytes_.reserve(size + most + (size < 256 ? 3 * size : size));
  bytes_.resize_and_overwrite(size + most, [&](char* all, std::size_t /*room*/) { return fill(all + size) - all; });
}

void Items::append(std::string_view text) {
  append_filled(text.size() + (text.size() < 0x80 ? 2 : 11), [&](char* out) {
    *out++ = 1;
    std::size_t size = text.size();
    for (; size >= 0x80; size >>= 7) *out++ = static_cast<char>(size | 0x80);
    *out++ = static_cast<char>(size);
    return copy_text(out, text);
  });
}

template <class T>
void Items::append_typed(const Type& type, T value) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    append(value);
  } else if constexpr (std::is_same_v<T, Cell>) {
    Writer writer;
    writer.write(Value(Datum(type, value)));
    append(writer.bytes());
  } else {
    if constexpr (std::floating_point<T>) value = canonical_nan(value);
    append_filled(1 + sizeof(T), [value](char* out) {
      *out = 1;
      store(out + 1, 0, value);
      return out + 1 + sizeof(T);
    });
  }
}

void Items::append(const Datum& value) {
  if (value.is_null()) return bytes_.push_back(0);
  visit_storage(value.type().storage(), [&]<class T>(T) { append_typed(value.type(), value.as<T>()); });
}

void Items::append_block(const BlockStates<Items>& block) {
  constexpr std::size_t kFewGroups = 256;  // The ends of so many all stay in the nearest cache.
  visit_storage(block.arguments[0].type->storage(), [&]<class T>(T) {
    const auto add = [values = block.arguments[0]](Items& items, std::size_t row) {
      has_row(values.validity, row) ? items.append_typed(*values.type, values.get<T>(row)) : items.bytes_.push_back(0);
    };
    block.for_each(add, kFewGroups, [](const Items& items, std::size_t /*row*/) { return items.bytes().end(); });
  });
}

void AsArray::write(std::string_view items, ColumnBuilder& column) {
  if (items.empty()) return column.append_null();
  ColumnBuilder& out = column.child(0);
  visit_storage(out.type().storage(), [&]<class T>(T) {
    if constexpr (MachineNumber<T> && !std::is_same_v<T, bool>) items = copy_until_null<T>(items, out);
    for (Reader reader(items); !reader.rest().empty();) {
      if (!reader.read<bool>()) {
        out.append_null();
      } else if constexpr (std::is_same_v<T, std::string_view>) {
        out.append(reader.read_text());
      } else if constexpr (std::is_same_v<T, Cell>) {
        out.append(Reader(reader.read_text()).read<Value>());
      } else {
        out.append(reader.read<T>());
      }
    }
  });
  column.end_nested();
}

void AsText::open(const Context& context) {
  if (context.arguments.size() < 2) return;
  const Value given = context.arguments[1].literal.value_or(Value());
  if (given.is_null()) throw Error("the separator must be a literal");
  separator = given.get<std::string>();
}

void AsText::write(std::string_view items, ColumnBuilder& column) const {
  if (items.empty()) return column.append_null();
  const auto for_each_piece = [&](auto visit) {
    for (Reader reader(items);; visit(std::string_view(separator))) {
      reader.read<bool>();
      visit(reader.read_text());
      if (reader.rest().empty()) return;
    }
  };
  std::size_t size = 0;
  for_each_piece([&](std::string_view piece) { size += piece.size(); });
  char* out = column.append_text(size);
  for_each_piece([&](std::string_view piece) { out = copy_text(out, piece); });
}

}  // namespace lanefold::builtins
