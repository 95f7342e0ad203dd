#pragma once

#include <array>
#include <string_view>

#include <lanefold/arrow_abi.h>
#include <lanefold/column.hpp>

namespace [[gnu::visibility("hidden")]] lanefold {

struct ArrowFormat {
  std::string_view code;
  TypeId id;
  Encoding encoding = Encoding::Plain;
};

/// The Arrow formats that take no parameter. The first for each type is the one exported.
inline constexpr std::array<ArrowFormat, 18> kArrowFormats{{
    {"n", TypeId::Null},
    {"b", TypeId::Boolean},
    {"c", TypeId::TinyInt},
    {"s", TypeId::SmallInt},
    {"i", TypeId::Int},
    {"l", TypeId::BigInt},
    {"f", TypeId::Float},
    {"g", TypeId::Double},
    {"u", TypeId::String},
    {"U", TypeId::String, Encoding::Large},
    {"vu", TypeId::String, Encoding::View},
    {"z", TypeId::Bytes},
    {"Z", TypeId::Bytes, Encoding::Large},
    {"vz", TypeId::Bytes, Encoding::View},
    {"tdD", TypeId::Date},
    {"+l", TypeId::Array},
    {"+L", TypeId::Array, Encoding::Large},
    {"+s", TypeId::Row},
}};

/// The letters of a timestamp's unit, for the precisions 0, 3, 6 and 9.
inline constexpr std::string_view kArrowTimeUnits = "smun";

/// A column with the type and encoding that `schema` describes, and no rows.
Column read_arrow_layout(const ArrowSchema& schema);

}  // namespace lanefold
