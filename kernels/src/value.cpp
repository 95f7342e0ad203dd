#include <lanefold/value.hpp>

#include <algorithm>
#include <utility>

#include <lanefold/column.hpp>

namespace lanefold {
namespace {

Value read_cell(const Cell& cell) {
  const Column& column = *cell.column;
  if (column.type.id == TypeId::Opaque) return opaque_bytes(cell);
  Value::List items;
  if (column.type.id == TypeId::Array) {
    for (std::size_t i = column.start_of(cell.row); i < column.start_of(cell.row + 1); ++i) {
      items.emplace_back(column.children[0].at(i));
    }
  } else {
    for (const Column& field : column.children) items.emplace_back(field.at(column.offset + cell.row));
  }
  return items;
}

}  // namespace

Value::Value() = default;
Value::Value(std::string text) : variant_(std::move(text)) {}
Value::Value(List items) : variant_(std::move(items)) {}
// The variant's own copy, in libstdc++ 12, crashes if copying a string or a list runs out of memory.
Value::Value(const Value& other)
    : variant_(
          std::visit([]<class T>(const T& held) { return Variant(std::in_place_type<T>, held); }, other.variant_)) {}
Value::Value(Value&&) noexcept = default;
Value& Value::operator=(const Value&) = default;
Value& Value::operator=(Value&&) noexcept = default;
Value::~Value() = default;

void Value::assign(const Datum& datum) {
  if (datum.is_null()) {
    variant_ = std::monostate{};
    return;
  }
  visit_storage(datum.type().storage(), [&]<class T>(T) {
    if constexpr (std::is_same_v<T, Cell>) {
      *this = read_cell(datum.as<Cell>());
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      auto* held = std::get_if<std::string>(&variant_);
      (held == nullptr ? variant_.emplace<std::string>() : *held) = datum.as<T>();
    } else {
      assign_number(datum.as<T>());
    }
  });
}

std::strong_ordering Value::operator<=>(const Value& other) const {
  if (variant_.index() != other.variant_.index()) return variant_.index() <=> other.variant_.index();
  const auto compare = [&]<class T>(const T& mine) -> std::strong_ordering {
    const T& theirs = std::get<T>(other.variant_);
    if constexpr (std::is_same_v<T, double>) {
      return ordered_bits(mine) <=> ordered_bits(theirs);
    } else if constexpr (std::is_same_v<T, List>) {
      return std::lexicographical_compare_three_way(mine.begin(), mine.end(), theirs.begin(), theirs.end(),
                                                    [](const Value& a, const Value& b) { return a.operator<=>(b); });
    } else {
      return mine <=> theirs;
    }
  };
  return std::visit(compare, variant_);
}

Type type_of_literal(const Value& value) {
  if (std::holds_alternative<bool>(value.variant())) return TypeId::Boolean;
  if (std::holds_alternative<double>(value.variant())) return TypeId::Double;
  return std::holds_alternative<std::string>(value.variant()) ? TypeId::String : TypeId::BigInt;
}

Value Value::as_key() const {
  if (const auto* number = std::get_if<double>(&variant_)) return *number + 0.0;
  const auto* items = std::get_if<List>(&variant_);
  if (items == nullptr) return *this;
  List keys;
  for (const Value& item : *items) keys.push_back(item.as_key());
  return keys;
}

}  // namespace lanefold
