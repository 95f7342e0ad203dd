#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lanefold {

/// The numeric types stand in the order in which they widen.
enum class TypeId : std::uint8_t {
  Null,
  Boolean,
  TinyInt,
  SmallInt,
  Int,
  BigInt,
  Decimal,
  Float,
  Double,
  String,
  Bytes,
  Date,
  Timestamp,
  Array,
  Row,
  Opaque,  ///< An Arrow type with no SQL name. See opaque.hpp.
  Any,     ///< In signatures only.
};

/// How one value is held in a block. DATE shares Int32 with INT, for example.
enum class Storage : std::uint8_t { Bool, Int8, Int16, Int32, Int64, Decimal, Float, Double, Text, Cell };

inline constexpr int kMaxNesting = 64;

struct Field;

struct Type {
  /// A signature's bare DECIMAL or TIMESTAMP, which takes any precision.
  static constexpr int kOpen = -1;

  TypeId id = TypeId::Null;
  int precision = kOpen;  ///< Digits of a DECIMAL, fraction digits of a TIMESTAMP, bytes of an opaque value.
  int scale = 0;
  std::vector<Field> children;  ///< The item of an ARRAY, or the fields of a ROW.
  std::string detail;           ///< A TIMESTAMP's time zone, or an opaque type's Arrow format.

  Type();
  Type(TypeId type_id);  // NOLINT(google-explicit-constructor): a bare id names a type
  Type(const Type&);
  Type(Type&&) noexcept;
  Type& operator=(const Type&);
  Type& operator=(Type&&) noexcept;
  ~Type();

  static Type decimal(int precision, int scale);
  /// Values count seconds, milli-, micro- or nanoseconds, so `precision` rounds up to 0, 3, 6 or 9.
  static Type timestamp(int precision, std::string zone = {});
  static Type array(Type item);
  static Type row(std::vector<Field> fields);

  Storage storage() const {
    using enum Storage;
    static constexpr std::array kStorage{Bool, Bool, Int8,  Int16, Int32, Int64, Decimal, Float, Double,
                                         Text, Text, Int32, Int64, Cell,  Cell,  Cell,    Cell};
    return kStorage[static_cast<std::size_t>(id)];
  }
  bool is_integer() const { return id >= TypeId::TinyInt && id <= TypeId::BigInt; }
  bool is_number() const { return id >= TypeId::TinyInt && id <= TypeId::Double; }
  /// Whether a call has to settle something here: ANY, or a precision left open.
  bool is_open() const;

  /// Field names do not count.
  bool operator==(const Type& other) const;
};

struct Field {
  std::string name;
  Type type;
};

/// Bytes of one value in a block.
inline std::size_t width(Storage storage) {
  static constexpr std::array<std::uint8_t, 10> kWidths{1, 1, 2, 4, 8, 16, 4, 8, 16, 16};
  return kWidths[static_cast<std::size_t>(storage)];
}

/// The SQL spelling, which `parse_type` reads back.
std::string to_string(const Type& type);
Type parse_type(std::string_view text);

class Tokens;
Type parse_type(Tokens& tokens);

}  // namespace lanefold
