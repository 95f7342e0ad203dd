#include "catalog/implicit_casts.hpp"

#include <algorithm>
#include <array>

#include <lanefold/numbers.hpp>
#include <lanefold/opaque.hpp>

namespace lanefold {
namespace {

/// Further than any chain of widenings.
constexpr int kRoundingDistance = 20;
constexpr int kAnyDistance = 50;

int rank(const Type& type) { return static_cast<int>(type.id); }

Type as_decimal(const Type& exact) {
  constexpr std::array kDigits{3, 5, 10, 19};
  if (exact.id == TypeId::Decimal) return exact;
  return Type::decimal(kDigits.at(static_cast<std::size_t>(rank(exact) - rank(TypeId::TinyInt))), 0);
}

/// A NULL has nothing to settle an open type with, so it takes the smallest.
Type settle_for_null(Type type) {
  if (type.id == TypeId::Any) return {};
  if (type.id == TypeId::Decimal && type.is_open()) return Type::decimal(1, 0);
  if (type.id == TypeId::Timestamp && type.is_open()) return Type::timestamp(0);
  for (Field& child : type.children) child.type = settle_for_null(child.type);
  return type;
}

std::optional<ImplicitCast> cast_number(const Type& from, const Type& to) {
  const int distance = rank(to) - rank(from);
  if (to.id != TypeId::Decimal) return distance >= 0 ? std::optional(ImplicitCast{to, distance}) : std::nullopt;
  if (to.is_open()) return distance >= 0 ? std::optional(ImplicitCast{as_decimal(from), distance}) : std::nullopt;
  if (distance < 0 || to.scale < from.scale) return ImplicitCast{to, kRoundingDistance};
  return ImplicitCast{to, from == to ? 0 : distance + 1};
}

std::optional<ImplicitCast> cast_to_timestamp(const Type& from, const Type& to) {
  if (from.id == TypeId::Date) return ImplicitCast{to.is_open() ? Type::timestamp(0) : to, 4};
  if (from.id != TypeId::Timestamp) return std::nullopt;
  if (to.is_open()) return ImplicitCast{from, 0};
  if (to.precision < from.precision) return std::nullopt;
  return ImplicitCast{Type::timestamp(to.precision, from.detail), (to.precision - from.precision) / 3};
}

}  // namespace

std::optional<ImplicitCast> implicit_cast(const Type& from, const Type& to) {
  if (to.id == TypeId::Any) return ImplicitCast{from, kAnyDistance};
  if (from.id == TypeId::Null) return ImplicitCast{settle_for_null(to), 0};
  if (const std::optional<Type> plain = plain_type(from)) return implicit_cast(*plain, to);
  if (from.is_number() && to.is_number()) return cast_number(from, to);
  if (to.id == TypeId::Timestamp) return cast_to_timestamp(from, to);
  if (from.id != to.id || from.children.size() != to.children.size()) return std::nullopt;
  ImplicitCast cast{from, 0};
  for (std::size_t i = 0; i < from.children.size(); ++i) {
    const auto child = implicit_cast(from.children[i].type, to.children[i].type);
    if (!child) return std::nullopt;
    cast.type.children[i].type = child->type;
    cast.distance += child->distance;
  }
  return cast;
}

Type common_type(const Type& a, const Type& b) {
  if (a == b || b.id == TypeId::Null) return a;
  if (a.id == TypeId::Null) return b;
  if (plain_type(a) || plain_type(b)) return common_type(plain_type(a).value_or(a), plain_type(b).value_or(b));
  const auto& [lower, higher] = std::minmax(
      a, b, [](const Type& x, const Type& y) { return std::pair(x.id, x.precision) < std::pair(y.id, y.precision); });
  if (lower.is_number() && higher.id == TypeId::Decimal) {
    const Type other = as_decimal(lower);
    const int scale = std::max(other.scale, higher.scale);
    const int whole = std::max(other.precision - other.scale, higher.precision - higher.scale);
    return Type::decimal(std::min(whole + scale, kMaxDecimalDigits), scale);
  }
  if (higher.id != TypeId::Opaque && implicit_cast(lower, higher)) return higher;
  throw Error(to_string(a) + " and " + to_string(b) + " have no common type. Cast one of them.");
}

}  // namespace lanefold
