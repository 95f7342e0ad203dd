#include "duckdb/source.hpp"

#include <algorithm>

#include <lanefold/decimal.hpp>
#include <lanefold/tokens.hpp>

namespace lanefold::duckdb {
namespace {

using OwnedText = std::unique_ptr<char, void (*)(void*)>;

bool is_time(const Type& type) { return type.id == TypeId::Date || type.id == TypeId::Timestamp; }
bool is_float(const Type& type) { return type.id == TypeId::Float || type.id == TypeId::Double; }

bool converts(const Type& from, const Type& to) {
  if (from.is_number() && to.is_number()) return !is_float(from) || to.id >= from.id;
  if (is_time(from) && to.id == TypeId::Timestamp) return true;
  return from.id == to.id && from.children.size() == to.children.size();
}

std::string_view text_of(const duckdb_string_t& text) {
  const std::size_t size = text.value.inlined.length;
  return {size <= sizeof(text.value.inlined.inlined) ? text.value.inlined.inlined : text.value.pointer.ptr, size};
}

Int128 signed_value(UInt128 magnitude, bool negative = false) {
  if (magnitude >> 127 != 0) fail("an argument has more than the 38 digits that lanefold holds. Cast it to DOUBLE.");
  return negative ? -static_cast<Int128>(magnitude) : static_cast<Int128>(magnitude);
}

template <class T>
Int128 integer_of(T value) {
  return value;
}

Int128 integer_of(UInt128 value) { return signed_value(value); }

/// A BIGNUM is three bytes of sign and length, then its magnitude, highest byte first. If negative, all are inverted.
Int128 integer_of(const duckdb_string_t& bignum) {
  const std::string_view bytes = text_of(bignum);
  const bool negative = (bytes[0] & 0x80) == 0;
  UInt128 magnitude = 0;
  for (const char byte : bytes.substr(3)) {
    if (magnitude >> 120 != 0) return signed_value(~UInt128{0});
    magnitude = magnitude << 8 | static_cast<std::uint8_t>(negative ? ~byte : byte);
  }
  return signed_value(magnitude, negative);
}

/// How many of a type's steps make 1, or one day.
Int128 steps_of(const Type& type) {
  if (type.id == TypeId::Timestamp) return kSecondsPerDay * kPowersOfTen[static_cast<std::size_t>(type.precision)];
  return kPowersOfTen[static_cast<std::size_t>(type.scale)];
}

Int128 highest_of(const Type& type) {
  if (type.id == TypeId::Decimal) return kPowersOfTen[static_cast<std::size_t>(type.precision)] - 1;
  return (Int128{1} << (8 * width(type.storage()) - 1)) - 1;
}

/// Between integers, DECIMALs and times, which all count steps.
class Rescaler {
 public:
  Rescaler(const Type& from, const Type& to)
      : from_(from),
        to_(to),
        factor_(std::max<Int128>(steps_of(to) / steps_of(from), 1)),
        divisor_(std::max<Int128>(steps_of(from) / steps_of(to), 1)),
        highest_(highest_of(to) / factor_),
        lowest_((-highest_of(to) - (to.id == TypeId::Decimal ? 0 : 1)) / factor_),
        infinity_(is_time(from) ? highest_of(from) : 0) {}

  template <class From>
  bool takes_every() const {
    using Limits = std::numeric_limits<From>;
    return divisor_ == 1 && infinity_ == 0 && Limits::max() <= highest_ && Limits::min() >= lowest_;
  }

  Int128 operator()(Int128 value) const {
    if (infinity_ != 0 && (value == infinity_ || value == -infinity_)) return value / infinity_ * highest_of(to_);
    const Int128 quotient = divisor_ == 1 ? value : value / divisor_;
    if (quotient * divisor_ != value || quotient > highest_ || quotient < lowest_) refuse(value);
    return quotient * factor_;
  }

 private:
  [[noreturn]] void refuse(Int128 value) const {
    const std::string text =
        is_time(from_) ? to_string(Value(static_cast<std::int64_t>(value)), from_) : decimal_text(value, from_.scale);
    throw Error("the argument " + text + " does not fit " + to_string(to_) +
                ", as which this call takes it. Round it, or cast it to another type.");
  }

  const Type& from_;
  const Type& to_;
  Int128 factor_;
  Int128 divisor_;
  Int128 highest_;
  Int128 lowest_;
  Int128 infinity_;  ///< DuckDB's infinite time is the highest value of its type.
};

template <class From, class To>
void cast_all(const void* __restrict from, std::size_t rows, void* __restrict to, To factor = 1) {
  const auto run = [&](auto cast) {
    // With a fixed count, the inner loop is vectorized at -O2 too.
    constexpr std::size_t kStep = 16;
    std::size_t row = 0;
    for (; row + kStep <= rows; row += kStep) {
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kStep; ++i) store(to, row + i, cast(load<From>(from, row + i)));
    }
    for (; row < rows; ++row) store(to, row, cast(load<From>(from, row)));
  };
  factor == 1 ? run([](From value) { return static_cast<To>(value); })
              : run([&](From value) { return static_cast<To>(static_cast<To>(value) * factor); });
}

}  // namespace

Source::Source(duckdb_vector vector, int depth)
    : logical_(own_type(duckdb_vector_get_column_type(vector))),
      id_(duckdb_get_type_id(logical_.get())),
      data_(duckdb_vector_get_data(vector)),
      validity_(duckdb_vector_get_validity(vector)) {
  if (depth > kMaxNesting) throw Error("a type nests deeper than the limit of " + std::to_string(kMaxNesting));
  if (id_ == DUCKDB_TYPE_LIST || id_ == DUCKDB_TYPE_MAP || id_ == DUCKDB_TYPE_ARRAY) {
    const auto items = id_ == DUCKDB_TYPE_ARRAY ? duckdb_array_vector_get_child : duckdb_list_vector_get_child;
    type_ = Type::array(children_.emplace_back(items(vector), depth + 1).type_);
  } else if (id_ == DUCKDB_TYPE_STRUCT) {
    std::vector<Field> fields;
    for (idx_t i = 0; i < duckdb_struct_type_child_count(logical_.get()); ++i) {
      const OwnedText name(duckdb_struct_type_child_name(logical_.get(), i), duckdb_free);
      fields.push_back(
          {name.get(), children_.emplace_back(duckdb_struct_vector_get_child(vector, i), depth + 1).type_});
    }
    type_ = Type::row(std::move(fields));
  } else {
    type_ = from_duckdb(logical_.get());
  }
}

void Source::move_to(duckdb_vector vector) {
  data_ = duckdb_vector_get_data(vector);
  validity_ = duckdb_vector_get_validity(vector);
}

bool Source::is(const Type& type) const {
  if (type.id == TypeId::Decimal && id_ != DUCKDB_TYPE_DECIMAL) return false;
  return type == type_ && (type.id != TypeId::BigInt || id_ == DUCKDB_TYPE_BIGINT);
}

template <class Visit>
void Source::visit_number(Visit visit) const {
  switch (id_) {
    case DUCKDB_TYPE_UTINYINT: return visit(std::uint8_t{});
    case DUCKDB_TYPE_USMALLINT: return visit(std::uint16_t{});
    case DUCKDB_TYPE_UINTEGER: return visit(std::uint32_t{});
    case DUCKDB_TYPE_UBIGINT: return visit(std::uint64_t{});
    case DUCKDB_TYPE_UHUGEINT: return visit(UInt128{});
    case DUCKDB_TYPE_BIGNUM: return visit(duckdb_string_t{});
    case DUCKDB_TYPE_DECIMAL: return visit_decimal(type_, visit);
    default:
      visit_storage(type_.storage(), [&]<class T>(T) {
        if constexpr (FixedWidth<T> && !std::same_as<T, bool>) visit(T{});
      });
  }
}

std::string Source::repeated_number(std::size_t first, std::size_t rows) const {
  if (validity_ != nullptr || !type_.is_number() || id_ == DUCKDB_TYPE_BIGNUM) return {};
  std::size_t size = 0;
  visit_number([&]<class T>(T) { size = sizeof(T); });
  const char* data = static_cast<const char*>(data_) + first * size;
  if (std::memcmp(data, data + size, (rows - 1) * size) != 0) return {};
  return std::string(data, size) + static_cast<char>(id_) + static_cast<char>(type_.scale);
}

void Source::append_numbers(std::size_t first, std::size_t rows, ColumnBuilder& out) const {
  const Type& to = out.type();
  void* values = out.extend(rows);
  const auto convert = [&]<class From, class To>(From, To) {
    const char* data = static_cast<const char*>(data_) + first * sizeof(From);
    const auto each = [&](auto&& converted) {
      for (std::size_t i = 0; i < rows; ++i)
        store(values, i, has_row(validity_, first + i) ? static_cast<To>(converted(i)) : To{});
    };
    if constexpr (std::floating_point<From>) {
      if constexpr (std::floating_point<To>) cast_all<From, To>(data, rows, values);
    } else {
      if constexpr (std::floating_point<To>) {
        if constexpr (sizeof(From) <= 8) {
          if (type_.scale == 0) return cast_all<From, To>(data, rows, values);
        }
        each([&](std::size_t i) { return decimal_to_double({integer_of(load<From>(data, i)), type_.scale}); });
      } else {
        const Rescaler rescale(type_, to);
        if constexpr (sizeof(From) <= 8) {
          if (rescale.takes_every<From>()) return cast_all<From, To>(data, rows, values, static_cast<To>(rescale(1)));
        }
        each([&](std::size_t i) { return rescale(integer_of(load<From>(data, i))); });
      }
    }
  };
  visit_number([&]<class From>(From) {
    visit_storage(to.storage(), [&]<class To>(To) {
      if constexpr (FixedWidth<To> && !std::same_as<To, bool>) convert(From{}, To{});
    });
  });
}

/// As in DuckDB's own casts, fields are matched by name if they have names.
const Source& Source::field(const Type& row, std::size_t index) const {
  const std::string& name = row.children[index].name;
  if (type_.children[index].name.empty() || type_.children[index].name == name) return children_[index];
  for (std::size_t i = 0; i < children_.size(); ++i) {
    if (ascii_lower(type_.children[i].name) == ascii_lower(name)) return children_[i];
  }
  throw Error("an argument of type " + to_string(type_) + " has no field " + quote(name));
}

void Source::append_one(std::size_t row, ColumnBuilder& out) const {
  if (id_ == DUCKDB_TYPE_ENUM) {
    idx_t code = 0;
    const duckdb_type held = duckdb_enum_internal_type(logical_.get());
    const std::size_t bytes = held == DUCKDB_TYPE_UTINYINT ? 1 : held == DUCKDB_TYPE_USMALLINT ? 2 : 4;
    visit_width(bytes, [&]<class T>(T) { code = static_cast<idx_t>(load<T>(data_, row)); });
    out.append(std::string_view(OwnedText(duckdb_enum_dictionary_value(logical_.get(), code), duckdb_free).get()));
  } else if (type_.storage() == Storage::Text) {
    out.append(text_of(static_cast<const duckdb_string_t*>(data_)[row]));
  } else if (type_.id == TypeId::Boolean) {
    out.append(load<bool>(data_, row));
  } else if (type_.id == TypeId::Array) {
    const idx_t size = id_ == DUCKDB_TYPE_ARRAY ? duckdb_array_type_array_size(logical_.get()) : 0;
    const auto entry = size > 0 ? duckdb_list_entry{row * size, size} : load<duckdb_list_entry>(data_, row);
    children_[0].append(entry.offset, entry.length, out.child(0));
    out.end_nested();
  } else {
    for (std::size_t i = 0; i < children_.size(); ++i) field(out.type(), i).append(row, 1, out.child(i));
    out.end_nested();
  }
}

void Source::append(std::size_t first, std::size_t rows, ColumnBuilder& out) const {
  if (type_.id != TypeId::Null && !converts(type_, out.type())) {
    throw Error("in DuckDB this call cannot take " + (id_ == DUCKDB_TYPE_ENUM ? "ENUM" : to_string(type_)) +
                ". Cast it, say to " + (type_.is_number() ? to_string(out.type()) : "VARCHAR") + ".");
  }
  if (!type_.is_number() && !is_time(type_)) {
    for (std::size_t row = first; row < first + rows; ++row)
      type_.id != TypeId::Null&& has_row(validity_, row) ? append_one(row, out) : out.append_null();
    return;
  }
  // Whole words of validity where the rows allow, since the items of a list start anywhere.
  for (std::size_t row = first, end = first + rows; row < end;) {
    const std::size_t count = row % 64 == 0 ? end - row : std::min(end - row, 64 - row % 64);
    append_numbers(row, count, out);
    if (validity_ != nullptr) {
      const std::uint64_t shifted = validity_[row / 64] >> row % 64;
      out.apply_validity(row % 64 == 0 ? validity_ + row / 64 : &shifted, count);
    }
    row += count;
  }
}

}  // namespace lanefold::duckdb
