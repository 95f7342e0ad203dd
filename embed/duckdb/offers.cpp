#include "duckdb/offers.hpp"

#include <algorithm>
#include <set>

#include "duckdb/types.hpp"

namespace lanefold::duckdb {
namespace {

using enum TypeId;
using Offers = std::vector<Offer>;

/// The C API has no variable arguments for aggregates.
constexpr std::size_t kMostArguments = 16;
/// Each position that lists every type multiplies the offers by 14 or more.
constexpr std::size_t kMostListedPositions = 2;

bool has(const Type& type, const Type& part) {
  return has_part(type, [&](const Type& one) { return one == part; });
}

/// The types that DuckDB has for an open parameter, or that convert to a settled one. ANY stands for the DECIMALs.
std::vector<Type> family_of(const Type& declared) {
  std::vector<Type> types;
  if (declared.is_number() || declared.id == Any) {
    types = {TinyInt, SmallInt, Int, BigInt, Float, Double, Any};
    for (const duckdb_type id : {DUCKDB_TYPE_UTINYINT, DUCKDB_TYPE_USMALLINT, DUCKDB_TYPE_UINTEGER, DUCKDB_TYPE_UBIGINT,
                                 DUCKDB_TYPE_HUGEINT, DUCKDB_TYPE_UHUGEINT, DUCKDB_TYPE_BIGNUM})
      types.push_back(foreign(id));
  }
  if (declared.id == Date || declared.id == Timestamp || declared.id == Any) {
    types.insert(types.end(), {Date, Type::timestamp(0), Type::timestamp(3), Type::timestamp(6), Type::timestamp(9),
                               Type::timestamp(6, "UTC"), Type::timestamp(9, "UTC")});
  }
  if (declared.id == Any) types.insert(types.end(), {Boolean, String, Bytes});
  return types;
}

Offers as_declared(const std::vector<std::shared_ptr<const Overload>>& overloads) {
  Offers offers;
  for (const auto& overload : overloads) {
    const Signature& signature = overload->signature;
    const auto& literals = overload->info.literals;
    for (std::size_t count = 0; count <= std::max(kMostArguments, signature.parameters.size()); ++count) {
      if (!signature.takes(count)) continue;
      Offer& offer = offers.emplace_back(Offer{overload});
      for (std::size_t i = 0; i < count; ++i) {
        offer.parameters.push_back(signature.parameter(i).type);
        offer.arguments.push_back({offer.parameters[i], i < literals.size() ? literals[i] : std::nullopt});
      }
    }
  }
  return offers;
}

/// Where DuckDB's own choice among the lists of this length could round a value, or would be an ANY.
std::vector<std::size_t> positions_to_list(const Offers& declared, std::size_t length) {
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < length; ++i) {
    std::set<TypeId> ids;
    bool open = false;
    bool literal = false;
    for (const Offer& offer : declared) {
      if (offer.parameters.size() != length) continue;
      const Type& type = offer.parameters[i];
      ids.insert(type.id);
      open = open || type == Type(Decimal) || type == Type(Timestamp) || type == Type::timestamp(6) ||
             (type.id == Any && has(offer.overload->signature.result, Any));
      literal = literal || offer.arguments[i].literal;
    }
    const bool rounds = ids.contains(BigInt) && (ids.contains(Float) || ids.contains(Double));
    if (!literal && (open || rounds || (ids.contains(Any) && ids.size() > 1))) positions.push_back(i);
  }
  return positions.size() <= kMostListedPositions ? positions : std::vector<std::size_t>();
}

/// What an ANY that is given back may be.
std::vector<Type> given_back(std::span<const Type> nested) {
  std::vector<Type> types = family_of(Any);
  types.append_range(nested);
  return types;
}

Offers listed_at(const Offers& offers, std::size_t position, std::span<const Type> nested) {
  Offers listed;
  for (const Offer& offer : offers) {
    const Type& declared = offer.parameters[position];
    const bool stays_open = declared.id == Any && !has(offer.overload->signature.result, Any);
    const std::vector<Type> family = declared.id == Any && !stays_open ? given_back(nested) : family_of(declared);
    if (family.empty()) listed.push_back(offer);
    for (const Type& type : family) {
      Offer& one = listed.emplace_back(offer);
      one.parameters[position] = type;
      one.arguments[position].type = type.id != Any || stays_open ? native(type) : wide_decimal();
    }
  }
  return listed;
}

/// Each offer with an argument that has the `open` type becomes one offer for each choice.
Offers settled(const Offers& offers, const Type& open, const std::vector<Type>& choices) {
  Offers result;
  for (const Offer& offer : offers) {
    const bool needed = std::ranges::any_of(offer.arguments, [&](const Argument& one) { return has(one.type, open); });
    for (const Type& choice : std::span(choices).first(needed ? choices.size() : 1)) {
      Offer& one = result.emplace_back(offer);
      for (std::size_t i = 0; i < one.arguments.size(); ++i) {
        if (!has(one.arguments[i].type, open)) continue;
        one.arguments[i].type =
            replaced(one.arguments[i].type, open, choice.id == Any ? wide_decimal() : native(choice));
        one.parameters[i] = replaced(one.parameters[i], open, choice);
      }
    }
  }
  return result;
}

/// DuckDB would cut nanoseconds to fit a TIMESTAMP(6), and it cannot cast a struct to one that has an ANY.
Type uncast(const Type& parameter) {
  if (parameter.id == Array) return Type::array(uncast(parameter.children[0].type));
  return has(parameter, Any) || has(parameter, Type::timestamp(6)) ? Any : parameter;
}

/// DuckDB takes its widest integers to no narrower one, and so would refuse them or choose a DOUBLE.
void add_wide_integers(const Offer& offer, const std::vector<std::size_t>& listed, Offers& offers) {
  for (const duckdb_type id : {DUCKDB_TYPE_HUGEINT, DUCKDB_TYPE_UHUGEINT}) {
    Offer wide = offer;
    for (std::size_t i = 0; i < wide.parameters.size(); ++i) {
      if (std::ranges::count(listed, i) == 0) wide.parameters[i] = replaced(wide.parameters[i], BigInt, foreign(id));
    }
    if (wide.parameters != offer.parameters) offers.push_back(std::move(wide));
  }
}

/// DuckDB would round a VARIANT to an integer. As a VARIANT, it is refused.
void add_variants(const Offer& offer, const std::vector<std::size_t>& listed, Offers& offers) {
  for (std::size_t i = 0; i < offer.parameters.size(); ++i) {
    const TypeId id = offer.parameters[i].id;
    if ((id == Int || id == BigInt) && std::ranges::count(listed, i) == 0 && !offer.arguments[i].literal)
      offers.emplace_back(offer).parameters[i] = foreign(DUCKDB_TYPE_VARIANT);
  }
}

Offers from_declared(const Offer& declared, const std::vector<std::size_t>& listed, std::span<const Type> nested) {
  Offers offers{declared};
  for (const std::size_t position : listed) offers = listed_at(offers, position, nested);
  if (has(declared.overload->signature.result, Any)) offers = settled(offers, Any, given_back(nested));
  offers = settled(settled(offers, Decimal, {Any}), Timestamp, family_of(Timestamp));
  Offers all;
  for (Offer& offer : offers) {
    for (std::size_t i = 0; i < offer.parameters.size(); ++i) {
      const bool is_listed = std::ranges::count(listed, i) > 0 && offer.parameters[i].children.empty();
      if (!is_listed && declared.parameters[i].id != Any && !(declared.parameters[i] == Type(Timestamp)))
        offer.parameters[i] = uncast(offer.parameters[i]);
    }
    all.push_back(offer);
    add_wide_integers(offer, listed, all);
    add_variants(offer, listed, all);
  }
  return all;
}

/// DuckDB tells overloads apart by no more than this.
std::string key_of(const Type& type) {
  std::string key{static_cast<char>(type.id), static_cast<char>(type.id == Decimal ? 0 : type.precision)};
  for (const Field& child : type.children) key += (type.id == Row ? child.name : "") + key_of(child.type);
  return key + type.detail + ";";
}

}  // namespace

Type replaced(Type type, const Type& from, const Type& to) {
  if (type == from) return to;
  for (Field& child : type.children) child.type = replaced(child.type, from, to);
  return type;
}

std::vector<Offer> offers_for(const std::vector<std::shared_ptr<const Overload>>& overloads,
                              std::span<const Type> nested) {
  Offers declared = as_declared(overloads);
  // The first to offer an ANY keeps it, and an overload that declares one can serve the most calls.
  std::ranges::stable_partition(declared,
                                [](const Offer& one) { return std::ranges::count(one.parameters, Type(Any)) > 0; });
  Offers offers;
  std::set<std::string> seen;
  const auto add = [&](Offer offer) {
    std::string key;
    for (const Type& parameter : offer.parameters) key += key_of(parameter);
    for (const Type& parameter : offer.for_constructor) key += key_of(parameter);
    if (seen.insert(key).second) offers.push_back(std::move(offer));
  };
  for (const Offer& one : declared) {
    for (Offer& offer : from_declared(one, positions_to_list(declared, one.parameters.size()), nested))
      add(std::move(offer));
  }
  for (Offer offer : Offers(offers)) {
    if (offer.overload->signature.variadic) continue;  // Nothing would tell where its arguments end.
    for (const ConstructorParameter& parameter : offer.overload->info.parameters) {
      offer.for_constructor.push_back(type_of_literal(parameter.fallback));
      add(offer);
    }
  }
  return offers;
}

}  // namespace lanefold::duckdb
