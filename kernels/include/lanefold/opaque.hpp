/// Arrow types that have no SQL name. Their columns keep their type as keys and when passed on.
#pragma once

#include <optional>
#include <string_view>

#include <lanefold/builder.hpp>

namespace lanefold {

/// The type that holds every value of an unsigned integer, a float16, a decimal of another width or a date64.
std::optional<Type> plain_type(const Type& type);
/// `bytes` are one value of a type that has a plain type.
Value plain_value(std::string_view bytes, const Type& type);
/// Appends a block of such values to a column of their plain type. Rows outside `active` are NULL. Fails with a
/// RowError.
void append_as_plain(const Block& block, std::size_t rows, const std::uint64_t* active, ColumnBuilder& out);
/// A column with such values, at any depth, as their plain type. Any other column is not copied.
Column to_plain_type(const Column& column);

/// A map, say. Its column stands in a table with no values, so that the other columns can be used.
inline bool is_unsupported(const Type& type) { return type.id == TypeId::Opaque && type.precision == 0; }
/// Refuses a field with such a type at any depth.
void require_supported(const Field& field);

}  // namespace lanefold
