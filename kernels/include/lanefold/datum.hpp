#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include <lanefold/numbers.hpp>
#include <lanefold/type.hpp>

namespace lanefold {

struct Column;

/// An ARRAY, ROW or opaque value, left where it is.
struct Cell {
  const Column* column;
  std::size_t row;
};

/// One borrowed value of any type: the unit of row-at-a-time execution, and what an ANY parameter receives.
class Datum {
 public:
  Datum() = default;  ///< NULL
  template <class T>
  Datum(const Type& type, const T& value) : type_(&type) {
    if constexpr (std::is_same_v<T, std::string_view>) {
      low_ = reinterpret_cast<std::uintptr_t>(value.data());
      high_ = value.size();
    } else if constexpr (sizeof(T) == 16) {
      low_ = load<std::uint64_t>(&value, 0);
      high_ = load<std::uint64_t>(&value, 1);
    } else {
      low_ = std::bit_cast<UnsignedOfSize<sizeof(T)>>(value);
    }
  }

  bool is_null() const { return type_ == nullptr; }
  /// Not for NULL.
  const Type& type() const { return *type_; }
  /// `T` must be the C++ type of `type().storage()`.
  template <class T>
  T as() const {
    if constexpr (std::is_same_v<T, std::string_view>) {
      return {reinterpret_cast<const char*>(low_), high_};  // NOLINT(performance-no-int-to-ptr)
    } else if constexpr (sizeof(T) == 16) {
      return std::bit_cast<T>((UInt128{high_} << 64) | low_);
    } else {
      return std::bit_cast<T>(static_cast<UnsignedOfSize<sizeof(T)>>(low_));
    }
  }

 private:
  // Whole words, written and read as such: a load that spans two recent stores stalls the processor.
  const Type* type_ = nullptr;
  std::uint64_t low_ = 0;
  std::uint64_t high_ = 0;
};

/// Calls `visit(T{})` with the C++ type that a block holds for `storage`.
template <class Visit>
[[gnu::always_inline]] inline decltype(auto) visit_storage(Storage storage, Visit&& visit) {
  switch (storage) {
    case Storage::Bool: return visit(bool{});
    case Storage::Int8: return visit(std::int8_t{});
    case Storage::Int16: return visit(std::int16_t{});
    case Storage::Int32: return visit(std::int32_t{});
    case Storage::Int64: return visit(std::int64_t{});
    case Storage::Decimal: return visit(Int128{});
    case Storage::Float: return visit(float{});
    case Storage::Double: return visit(double{});
    case Storage::Text: return visit(std::string_view{});
    case Storage::Cell: break;
  }
  return visit(Cell{});
}

/// Calls `visit(T{})` with an integer type of `bytes` bytes, for code that only moves values.
template <class Visit>
[[gnu::always_inline]] inline void visit_width(std::size_t bytes, Visit&& visit) {
  switch (bytes) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    case 8: return visit(std::uint64_t{});
    default: return visit(UInt128{});
  }
}

template <class T>
concept FixedWidth = MachineNumber<T> || std::is_same_v<T, Int128>;

}  // namespace lanefold
