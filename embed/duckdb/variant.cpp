#include "duckdb/variant.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

#include "duckdb/types.hpp"

namespace lanefold::duckdb {
namespace {

/// The C API has no variable arguments for aggregates.
constexpr std::size_t kMostArguments = 16;
/// DuckDB cannot choose among overloads by scale, so one DECIMAL must serve all.
constexpr int kDecimalScale = 18;

Type wide_decimal() { return Type::decimal(kMaxDecimalDigits, kDecimalScale); }

bool has_open(const Type& type, TypeId id) {
  return (type.id == id && type.is_open()) ||
         std::ranges::any_of(type.children, [&](const Field& child) { return has_open(child.type, id); });
}

void settle(Type& type, TypeId id, const Type& to) {
  for (Field& child : type.children) settle(child.type, id, to);
  if (type.id == id && type.is_open()) type = to;
}

using Lists = std::vector<std::vector<Argument>>;

/// Each list that has an open `id` becomes one list for each choice.
Lists settled(const Lists& lists, TypeId id, const std::vector<Type>& choices) {
  Lists result;
  for (const auto& list : lists) {
    const bool open = std::ranges::any_of(list, [&](const Argument& one) { return has_open(one.type, id); });
    for (const Type& choice : std::span(choices).first(open ? choices.size() : 1)) {
      for (Argument& argument : result.emplace_back(list)) settle(argument.type, id, choice);
    }
  }
  return result;
}

Lists argument_lists(const Overload& overload) {
  const Signature& signature = overload.signature;
  Lists lists;
  for (std::size_t count = 0; count <= std::max(kMostArguments, signature.parameters.size()); ++count) {
    if (!signature.takes(count)) continue;
    auto& list = lists.emplace_back();
    for (std::size_t i = 0; i < count; ++i) {
      const auto& literals = overload.info.literals;
      list.push_back({signature.parameter(i).type, i < literals.size() ? literals[i] : std::nullopt});
    }
  }
  std::vector<Type> choices{Type::timestamp(6), Type::timestamp(9), Type::timestamp(6, "UTC")};
  lists = settled(settled(lists, TypeId::Decimal, {wide_decimal()}), TypeId::Timestamp, choices);
  if (!has_open(signature.result, TypeId::Any)) return lists;
  using enum TypeId;
  choices.insert(choices.end(),
                 {Boolean, TinyInt, SmallInt, Int, BigInt, wide_decimal(), Float, Double, String, Bytes, Date});
  return settled(lists, Any, choices);
}

/// Flink's rules take digits from a product of wide DECIMALs, though the real arguments would leave room for them.
bool loses_digits(const Overload& overload, const Type& result) {
  return overload.signature.result.is_open() && result.id == TypeId::Decimal && result.scale > 0 &&
         result.scale < kDecimalScale;
}

}  // namespace

bool Variant::is_settled() const {
  return std::ranges::none_of(arguments, [](const Argument& one) { return one.type.is_open() || one.literal; });
}

std::vector<Argument> Variant::arguments_of(duckdb_data_chunk chunk) const {
  std::vector<Argument> actual = arguments;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    auto& [type, literal] = actual[i];
    if (chunk == nullptr) {
      settle(type, TypeId::Any, {});
      continue;
    }
    duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, i);
    if (type.is_open()) type = type_of(vector);
    if (literal) literal = constant_of(vector, type, duckdb_data_chunk_get_size(chunk));
  }
  return actual;
}

Resolution Variant::resolve(const std::vector<Argument>& actual) const {
  Resolution call = catalog->resolve(overload->info.name, actual);
  if (result.id != TypeId::Null && sql::value_type(call) != result) {
    throw Error(overload->info.name + " would give " + to_string(sql::value_type(call)) +
                " here, but DuckDB knows it " + "to give " + to_string(result) +
                ". Declare its result type in its signature.");
  }
  return call;
}

std::vector<Variant> variants_of(const Catalog& catalog, const std::string& name, const Job& job) {
  std::vector<Variant> variants;
  const auto& overloads = catalog.overloads(name);
  for (const auto& overload : overloads) {
    const auto alone = std::make_shared<Catalog>(catalog);
    alone->define(name, *overload);
    for (std::vector<Argument>& arguments : argument_lists(*overload)) {
      Variant variant{alone, overload, std::move(arguments), {}, job};
      try {
        const auto actual = variant.arguments_of(nullptr);
        // Arguments that another overload takes better are left to it.
        if (variant.is_settled() && catalog.resolve(name, actual).overload != overload) continue;
        variant.result = sql::value_type(variant.resolve(actual));
        to_duckdb(variant.result);
      } catch (const Error&) {
        continue;  // The function does not take this way of settling its types, or DuckDB lacks the result's.
      }
      if (!loses_digits(*overload, variant.result)) variants.push_back(std::move(variant));
    }
  }
  return variants;
}

std::size_t thread_number() {
  static std::atomic<std::size_t> next;
  static const std::size_t count = 4 * std::max(1U, std::thread::hardware_concurrency());
  thread_local const std::size_t number = next++ % count;
  return number;
}

}  // namespace lanefold::duckdb
