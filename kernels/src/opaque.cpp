#include <lanefold/opaque.hpp>

#include <cmath>

#include <lanefold/results.hpp>
#include <lanefold/tokens.hpp>

namespace lanefold {
namespace {

constexpr std::int64_t kMillisPerDay = 1000 * kSecondsPerDay;

float from_half(std::uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const auto fraction = static_cast<float>(bits & 1023);
  const float beyond = fraction == 0 ? std::numeric_limits<float>::infinity() : std::numeric_limits<float>::quiet_NaN();
  const float magnitude = exponent == 31  ? beyond
                          : exponent == 0 ? std::ldexp(fraction, -24)
                                          : std::ldexp(fraction + 1024, exponent - 25);
  return bits >> 15 == 0 ? magnitude : -magnitude;
}

std::int32_t to_days(std::int64_t millis) {
  if (millis % kMillisPerDay != 0) fail("a date64 value is not a whole number of days");
  return narrow<std::int32_t>(millis / kMillisPerDay);
}

Int128 from_decimal256(const std::array<Int128, 2>& halves) {
  if (halves[1] != halves[0] >> 127) fail("a decimal256 value has more digits than its type");
  return halves[0];
}

/// Calls `visit(From{}, convert)`, where `convert` takes a value as it is stored to its plain type.
template <class Visit>
auto visit_conversion(const Type& type, Visit visit) {
  const auto widening = [&]<class From, class To>(From blank, To) {
    return visit(blank, [](From value) { return To{value}; });
  };
  switch (type.detail[0]) {
    case 'C': return widening(std::uint8_t{}, std::int16_t{});
    case 'S': return widening(std::uint16_t{}, std::int32_t{});
    case 'I': return widening(std::uint32_t{}, std::int64_t{});
    case 'L': return widening(std::uint64_t{}, Int128{});
    case 'e': return visit(std::uint16_t{}, from_half);
    case 't': return visit(std::int64_t{}, to_days);
    default: break;
  }
  if (type.precision == 4) return widening(std::int32_t{}, Int128{});
  if (type.precision == 8) return widening(std::int64_t{}, Int128{});
  return visit(std::array<Int128, 2>{}, from_decimal256);
}

}  // namespace

std::optional<Type> plain_type(const Type& type) {
  if (type.id != TypeId::Opaque || is_unsupported(type)) return std::nullopt;
  const std::string& format = type.detail;
  if (format == "C") return TypeId::SmallInt;
  if (format == "S") return TypeId::Int;
  if (format == "I") return TypeId::BigInt;
  if (format == "L") return Type::decimal(20, 0);
  if (format == "e") return TypeId::Float;
  if (format == "tdm") return TypeId::Date;
  if (!format.starts_with("d:")) return std::nullopt;
  const int precision = std::stoi(format.substr(2));
  const int scale = std::stoi(format.substr(format.find(',') + 1));
  const bool fits = precision >= 1 && precision <= kMaxDecimalDigits && scale >= 0 && scale <= precision;
  return fits ? std::optional(Type::decimal(precision, scale)) : std::nullopt;
}

Value plain_value(std::string_view bytes, const Type& type) {
  return visit_conversion(type,
                          [&]<class From>(From, auto convert) { return Value(convert(load<From>(bytes.data()))); });
}

void append_as_plain(const Block& block, std::size_t rows, const std::uint64_t* active, ColumnBuilder& out) {
  RowBits both;
  const std::uint64_t* wanted = intersect(block.validity, active, rows, both);
  visit_conversion(*block.type, [&]<class From>(From blank, auto convert) {
    write_results<decltype(convert(blank))>(out, rows, wanted, [&](std::size_t row) {
      const auto cell = block.get<Cell>(row);
      return convert(load<From>(cell.column->values, cell.column->offset + cell.row));
    });
  });
}

Column to_plain_type(const Column& column) {
  if (const std::optional<Type> plain = plain_type(column.type)) {
    ColumnBuilder out(*plain);
    BlockReader reader;
    for (std::size_t first = 0; first < column.size; first += kBlockRows) {
      const std::size_t rows = std::min(kBlockRows, column.size - first);
      append_as_plain(reader.read(column, first, rows), rows, nullptr, out);
    }
    return out.finish();
  }
  Column result = column;
  for (Column& child : result.children) child = to_plain_type(child);
  for (std::size_t i = 0; i < result.children.size(); ++i)
    (column.encoding == Encoding::Dictionary ? result.type : result.type.children[i].type) = result.children[i].type;
  return result;
}

void require_supported(const Field& field) {
  if (is_unsupported(field.type))
    throw Error("column " + quote(field.name) + ": the type " + to_string(field.type) + " is not supported");
  for (const Field& child : field.type.children) require_supported({field.name, child.type});
}

}  // namespace lanefold
