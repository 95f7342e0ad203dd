#include <lanefold/builtins/collecting.hpp>

namespace lanefold::builtins {
namespace {

/// Room at the end, which `fill` writes, giving where it stopped.
void append_filled(std::string& items, std::size_t most, auto fill) {
  const std::size_t size = items.size();
  if (size + most > items.capacity()) [[unlikely]]
    items.reserve(size + most + (size < 256 ? 3 * size : size));
  items.resize_and_overwrite(size + most, [&](char* all, std::size_t /*room*/) { return fill(all + size) - all; });
}

}  // namespace

void append_item(std::string& items, std::string_view text) {
  append_filled(items, text.size() + (text.size() < 0x80 ? 2 : 11), [&](char* out) {
    *out++ = 1;
    std::size_t size = text.size();
    for (; size >= 0x80; size >>= 7) *out++ = static_cast<char>(size | 0x80);
    *out++ = static_cast<char>(size);
    return copy_text(out, text);
  });
}

void append_item(std::string& items, const Datum& value) {
  if (value.is_null()) return items.push_back(0);
  visit_storage(value.type().storage(), [&]<class T>(T) {
    if constexpr (std::is_same_v<T, std::string_view>) {
      append_item(items, value.as<T>());
    } else if constexpr (std::is_same_v<T, Cell>) {
      Writer writer;
      writer.write(Value(value));
      append_item(items, writer.bytes());
    } else {
      append_filled(items, 1 + sizeof(T), [number = value.as<T>()](char* out) {
        *out = 1;
        if constexpr (std::floating_point<T>) {
          store(out + 1, 0, canonical_nan(number));
        } else {
          store(out + 1, 0, number);
        }
        return out + 1 + sizeof(T);
      });
    }
  });
}

void AsArray::write(std::string_view items, ColumnBuilder& column) {
  if (items.empty()) return column.append_null();
  ColumnBuilder& out = column.child(0);
  visit_storage(out.type().storage(), [&]<class T>(T) {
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
