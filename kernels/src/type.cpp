#include <lanefold/type.hpp>

#include <algorithm>
#include <utility>

#include <lanefold/numbers.hpp>
#include <lanefold/tokens.hpp>

namespace lanefold {
namespace {

constexpr std::array<std::string_view, 17> kNames{"NULL",      "BOOLEAN", "TINYINT", "SMALLINT", "INT",   "BIGINT",
                                                  "DECIMAL",   "FLOAT",   "DOUBLE",  "STRING",   "BYTES", "DATE",
                                                  "TIMESTAMP", "ARRAY",   "ROW",     "",         "ANY"};

TypeId parse_type_name(Tokens& tokens) {
  for (std::size_t i = 1; i < kNames.size(); ++i) {
    if (tokens.accept(kNames[i])) return static_cast<TypeId>(i);
  }
  if (tokens.accept("INTEGER")) return TypeId::Int;
  if (tokens.accept("VARCHAR")) return TypeId::String;
  tokens.refuse("a type");
}

Type parse_nested(Tokens& tokens, int depth) {
  if (depth > kMaxNesting) throw Error("a type nests deeper than the limit of " + std::to_string(kMaxNesting));
  const std::string zone = tokens.accept("TIMESTAMP_LTZ") ? "UTC" : "";
  Type type = zone.empty() ? parse_type_name(tokens) : Type::timestamp(6, zone);
  if (type.id == TypeId::Array || type.id == TypeId::Row) {
    tokens.expect("<");
    do {
      std::string name = type.id == TypeId::Row ? tokens.take_name() : "item";
      type.children.push_back({std::move(name), parse_nested(tokens, depth + 1)});
    } while (type.id == TypeId::Row && tokens.accept(","));
    tokens.expect(">");
  } else if ((type.id == TypeId::Decimal || type.id == TypeId::Timestamp) && tokens.accept("(")) {
    const int precision = tokens.take_small_integer();
    type = type.id == TypeId::Timestamp
               ? Type::timestamp(precision, zone)
               : Type::decimal(precision, tokens.accept(",") ? tokens.take_small_integer() : 0);
    tokens.expect(")");
  }
  return type;
}

std::string field_name(const std::string& name) {
  const auto plain = [](char c) { return c == '_' || (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z'); };
  if (!name.empty() && name[0] > '9' && std::ranges::all_of(name, plain)) return name;
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + "`";
}

std::string opaque_name(const std::string& format) {
  using Entry = std::pair<std::string_view, std::string_view>;
  constexpr std::array kByPrefix{Entry{"C", "uint8"},
                                 Entry{"S", "uint16"},
                                 Entry{"I", "uint32"},
                                 Entry{"L", "uint64"},
                                 Entry{"e", "float16"},
                                 Entry{"tdm", "date64"},
                                 Entry{"tt", "time"},
                                 Entry{"tD", "duration"},
                                 Entry{"ti", "interval"},
                                 Entry{"d:", "decimal"},
                                 Entry{"w:", "fixed-size binary"},
                                 Entry{"+m", "map"},
                                 Entry{"+u", "union"},
                                 Entry{"+w", "fixed-size list"},
                                 Entry{"+v", "list view"},
                                 Entry{"+r", "run-end encoded"}};
  const auto* entry = std::ranges::find_if(kByPrefix, [&](const Entry& e) { return format.starts_with(e.first); });
  return "Arrow " + std::string(entry == kByPrefix.end() ? "type" : entry->second) + " " + quote(format);
}

}  // namespace

Type::Type() = default;
Type::Type(TypeId type_id) : id(type_id) {}
Type::Type(const Type&) = default;
Type::Type(Type&&) noexcept = default;
Type& Type::operator=(const Type&) = default;
Type& Type::operator=(Type&&) noexcept = default;
Type::~Type() = default;

Type Type::decimal(int precision, int scale) {
  Type type = TypeId::Decimal;
  type.precision = precision;
  type.scale = scale;
  if (precision < 1 || precision > kMaxDecimalDigits || scale < 0 || scale > precision) {
    throw Error("DECIMAL(" + std::to_string(precision) + "," + std::to_string(scale) +
                ") needs a precision from 1 to 38 and a scale from 0 to the precision");
  }
  return type;
}

Type Type::timestamp(int precision, std::string zone) {
  if (precision < 0 || precision > 9) throw Error("a TIMESTAMP's precision must be from 0 to 9");
  Type type = TypeId::Timestamp;
  type.precision = (precision + 2) / 3 * 3;
  type.detail = std::move(zone);
  return type;
}

Type Type::array(Type item) {
  Type type = TypeId::Array;
  type.children.push_back({"item", std::move(item)});
  return type;
}

Type Type::row(std::vector<Field> fields) {
  Type type = TypeId::Row;
  type.children = std::move(fields);
  return type;
}

bool Type::is_open() const {
  if (id == TypeId::Decimal || id == TypeId::Timestamp) return precision == kOpen;
  return id == TypeId::Any || std::ranges::any_of(children, [](const Field& child) { return child.type.is_open(); });
}

bool Type::operator==(const Type& other) const {
  return id == other.id && precision == other.precision && scale == other.scale && detail == other.detail &&
         std::ranges::equal(children, other.children, {}, &Field::type, &Field::type);
}

std::string to_string(const Type& type) {
  if (type.id == TypeId::Opaque) return opaque_name(type.detail);
  std::string text(kNames[static_cast<std::size_t>(type.id)]);
  if (type.precision != Type::kOpen) {
    text += "(" + std::to_string(type.precision);
    text += type.id == TypeId::Decimal ? "," + std::to_string(type.scale) + ")" : ")";
  }
  if (!type.detail.empty()) text += " in zone " + quote(type.detail);
  for (const Field& child : type.children) {
    text += &child == type.children.data() ? "<" : ", ";
    if (type.id == TypeId::Row) text += field_name(child.name) + " ";
    text += to_string(child.type);
  }
  return type.children.empty() ? text : text + ">";
}

Type parse_type(Tokens& tokens) { return parse_nested(tokens, 1); }

Type parse_type(std::string_view text) {
  Tokens tokens(text);
  Type type = parse_type(tokens);
  tokens.expect_end();
  return type;
}

}  // namespace lanefold
