#include <algorithm>
#include <charconv>
#include <utility>

#include <lanefold/arrow.hpp>
#include <lanefold/opaque.hpp>
#include <lanefold/tokens.hpp>

#include "arrow_format.hpp"

namespace lanefold {
namespace {

[[noreturn]] void refuse_format(std::string_view format) {
  throw Error("the Arrow format " + quote(format) + " is not valid");
}

/// The comma-separated numbers after a format's colon.
std::vector<int> format_numbers(std::string_view format) {
  std::vector<int> numbers;
  const char* end = format.data() + format.size();
  for (const char* at = format.data() + 1; at != end;) {
    const auto parsed = std::from_chars(at + 1, end, numbers.emplace_back());
    if (parsed.ec != std::errc{} || (parsed.ptr != end && *parsed.ptr != ',')) refuse_format(format);
    at = parsed.ptr;
  }
  return numbers;
}

Type opaque(std::string_view format, int bytes) {
  if (bytes < 0) refuse_format(format);
  Type type = TypeId::Opaque;
  type.precision = bytes;
  type.detail = format;
  return type;
}

Type type_with_parameters(std::string_view format) {
  if (format.size() >= 4 && format.starts_with("ts") && format[3] == ':') {
    const std::size_t unit = kArrowTimeUnits.find(format[2]);
    if (unit != std::string_view::npos)
      return Type::timestamp(3 * static_cast<int>(unit), std::string(format.substr(4)));
  }
  if (format.starts_with("d:")) {
    const std::vector<int> numbers = format_numbers(format);
    const int bits = numbers.size() == 2 ? 128 : numbers.back();
    if (numbers.size() < 2 || numbers.size() > 3 || (bits != 32 && bits != 64 && bits != 128 && bits != 256))
      refuse_format(format);
    if (bits != 128) return opaque(format, bits / 8);
    return numbers[1] < 0 || numbers[1] > numbers[0] ? opaque(format, 0) : Type::decimal(numbers[0], numbers[1]);
  }
  if (format.starts_with("w:")) return opaque(format, format_numbers(format)[0]);
  using Entry = std::pair<std::string_view, int>;
  constexpr std::array kWidths{Entry{"C", 1},   Entry{"S", 2},   Entry{"I", 4},   Entry{"L", 8},   Entry{"e", 2},
                               Entry{"tdm", 8}, Entry{"tts", 4}, Entry{"ttm", 4}, Entry{"ttu", 8}, Entry{"ttn", 8},
                               Entry{"tDs", 8}, Entry{"tDm", 8}, Entry{"tDu", 8}, Entry{"tDn", 8}, Entry{"tiM", 4},
                               Entry{"tiD", 8}, Entry{"tin", 16}};
  const auto* known = std::ranges::find(kWidths, format, &Entry::first);
  return opaque(format, known == kWidths.end() ? 0 : known->second);
}

Column read_layout(const ArrowSchema& schema, int depth);

void read_children(const ArrowSchema& schema, int depth, Column& column) {
  const std::int64_t expected = column.type.id == TypeId::Row ? schema.n_children : column.type.id == TypeId::Array;
  if (schema.n_children != expected || expected < 0 || (expected > 0 && schema.children == nullptr)) {
    throw Error("an Arrow schema has the wrong number of children for " + quote(schema.format));
  }
  for (std::int64_t i = 0; i < schema.n_children; ++i) {
    const ArrowSchema* child = schema.children[i];
    if (child == nullptr) throw Error("an Arrow schema has a null child");
    std::string name = child->name == nullptr ? "" : child->name;
    try {
      column.children.push_back(read_layout(*child, depth + 1));
    } catch (const Error& error) {
      if (depth > 0) throw;
      throw Error("column " + quote(name) + ": " + error.what());
    }
    column.type.children.push_back({std::move(name), column.children.back().type});
  }
}

Column read_layout(const ArrowSchema& schema, int depth) {
  if (depth > kMaxNesting) throw Error("an Arrow type nests deeper than the limit of " + std::to_string(kMaxNesting));
  if (schema.release == nullptr || schema.format == nullptr)
    throw Error("an Arrow schema is released or has no format");
  const std::string_view format = schema.format;
  Column column;
  if (schema.dictionary != nullptr) {
    const std::size_t index =
        format.size() == 1 ? std::string_view("cCsSiIlL").find(format[0]) : std::string_view::npos;
    if (index == std::string_view::npos) throw Error("dictionary indices must be integers, but are " + quote(format));
    column.encoding = Encoding::Dictionary;
    column.index_bytes = static_cast<std::uint8_t>(1U << (index / 2));
    column.children.push_back(read_layout(*schema.dictionary, depth + 1));
    column.type = column.children[0].type;
    return column;
  }
  const auto* known = std::ranges::find(kArrowFormats, format, &ArrowFormat::code);
  column.type = known == kArrowFormats.end() ? type_with_parameters(format) : known->id;
  if (known != kArrowFormats.end()) column.encoding = known->encoding;
  if (!is_unsupported(column.type)) read_children(schema, depth, column);
  return column;
}

std::string format_of(const Type& type) {
  if (type.id == TypeId::Opaque) return type.detail;
  if (type.is_open()) throw Error("the open type " + to_string(type) + " has no Arrow form");
  if (type.id == TypeId::Decimal) return "d:" + std::to_string(type.precision) + "," + std::to_string(type.scale);
  if (type.id == TypeId::Timestamp) {
    return std::string("ts") + kArrowTimeUnits[static_cast<std::size_t>(type.precision / 3)] + ":" + type.detail;
  }
  return std::string(std::ranges::find(kArrowFormats, type.id, &ArrowFormat::id)->code);
}

struct ExportedSchema {
  std::string format;
  std::string name;
  std::vector<Released<ArrowSchema>> children;
  std::vector<ArrowSchema*> child_pointers;
};

}  // namespace

Column read_arrow_layout(const ArrowSchema& schema) { return read_layout(schema, 0); }

void export_field(const Field& field, ArrowSchema* out) {
  if (!field.name.empty() || field.type.children.empty()) require_supported(field);
  auto held = std::make_unique<ExportedSchema>();
  held->format = format_of(field.type);
  held->name = field.name;
  held->children.reserve(field.type.children.size());
  for (const Field& child : field.type.children) {
    held->child_pointers.push_back(&held->children.emplace_back().value);
    export_field(child, held->child_pointers.back());
  }
  *out = {.format = held->format.c_str(),
          .name = held->name.c_str(),
          .flags = ARROW_FLAG_NULLABLE,
          .n_children = std::ssize(held->children),
          .children = held->child_pointers.data(),
          .release = [](ArrowSchema* schema) {
            delete static_cast<ExportedSchema*>(schema->private_data);
            schema->release = nullptr;
          }};
  out->private_data = held.release();
}

void export_schema(const Schema& schema, ArrowSchema* out, KindsAs kinds) {
  Field whole{"", Type::row(schema.fields)};
  if (schema.updating)
    whole.type.children.insert(whole.type.children.begin(),
                               {"op", kinds == KindsAs::Text ? TypeId::String : TypeId::TinyInt});
  export_field(whole, out);
  out->flags = 0;
}

}  // namespace lanefold
