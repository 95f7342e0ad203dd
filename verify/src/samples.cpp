#include <lanefold/samples.hpp>

#include <array>
#include <cmath>
#include <limits>

#include <lanefold/builder.hpp>
#include <lanefold/builtins/cast.hpp>

namespace lanefold {
namespace {

template <class T, std::size_t N>
T pick(const std::array<T, N>& choices, Random& random) {
  return choices[below(random, N)];
}

Int128 sample_integer(Int128 lowest, Int128 highest, Variety variety, Random& random) {
  switch (variety) {
    case Variety::Few: return static_cast<Int128>(below(random, 7)) - 2;
    case Variety::Ordinary: return 1 + below(random, highest < 1 << 15 ? 9 : 1000);
    case Variety::Edges:
      return pick(std::array<Int128, 8>{lowest, lowest + 1, highest, highest - 1, highest / 2 + 1, 0, -1, 1}, random);
    case Variety::Wide: break;
  }
  const UInt128 high = random();
  const auto magnitude = static_cast<Int128>(((high << 64) | random()) % static_cast<UInt128>(highest));
  const Int128 shifted =
      magnitude >> below(random, highest >> 64 != 0 ? 120 : std::bit_width(static_cast<std::uint64_t>(highest)));
  return below(random, 2) == 0 ? shifted : -shifted;
}

template <class T>
T sample_float(Variety variety, Random& random) {
  using Limits = std::numeric_limits<T>;
  const T sign = below(random, 2) == 0 ? 1 : -1;
  switch (variety) {
    case Variety::Few: return static_cast<T>(below(random, 7)) / 2 - 1;
    case Variety::Ordinary: return static_cast<T>(fraction(random));
    case Variety::Wide: {
      const auto mantissa = static_cast<T>(fraction(random));
      return sign * std::ldexp(mantissa, static_cast<int>(below(random, 120)) - 60);
    }
    case Variety::Edges: break;
  }
  return sign * pick(std::array<T, 10>{0, 1, T(0.1), T(1e16), T(0.5), Limits::max(), Limits::min(),
                                       Limits::denorm_min(), Limits::infinity(), Limits::quiet_NaN()},
                     random);
}

std::string sample_text(Variety variety, Random& random) {
  if (variety == Variety::Few) return pick(std::array{"a", "b", "a b", "B", ""}, random);
  if (variety == Variety::Edges) {
    return pick(std::array<std::string, 8>{"", " ", "  a  ", "straße", "a😀é", "日本語 ΟΔΟΣ", std::string("a\0b", 3),
                                           std::string(70, 'x')},
                random);
  }
  std::string text;
  for (std::uint64_t words = 1 + below(random, 4); words > 0; --words) {
    text += static_cast<char>('A' + below(random, 26));
    for (std::uint64_t letters = 1 + below(random, 6); letters > 0; --letters)
      text += static_cast<char>('a' + below(random, 26));
    if (variety == Variety::Wide && below(random, 8) == 0) text += "ü";
    if (words > 1) text += ' ';
  }
  return text;
}

Type concrete(Type type, const Type& for_any) {
  if (type.id == TypeId::Any) return for_any;
  if (type.id == TypeId::Decimal && type.is_open()) return Type::decimal(18, 4);
  if (type.id == TypeId::Timestamp && type.is_open()) return Type::timestamp(3);
  for (Field& child : type.children) child.type = concrete(child.type, for_any);
  return type;
}

/// A manifest's literal, as the parameter's type.
Expression literal_for(const Value& value, const Type& declared) {
  const Type own = type_of_literal(value);
  const Expression literal = Expression::literal(value, own);
  return declared.is_open() ? literal : Expression::cast(literal, declared);
}

}  // namespace

Value sample_value(const Type& type, Variety variety, Random& random) {
  return visit_storage(type.storage(), [&]<class T>(T) -> Value {
    if constexpr (std::is_same_v<T, bool>) {
      return below(random, 2) == 0;
    } else if constexpr (std::is_same_v<T, Int128>) {
      const Int128 highest = kPowersOfTen[static_cast<std::size_t>(type.precision)] - 1;
      return sample_integer(-highest, highest, variety, random);
    } else if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(
          sample_integer(std::numeric_limits<T>::min(), std::numeric_limits<T>::max(), variety, random));
    } else if constexpr (std::is_floating_point_v<T>) {
      return sample_float<T>(variety, random);
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      return sample_text(variety, random);
    } else {
      Value::List items(type.id == TypeId::Array ? below(random, 5) : type.children.size());
      for (std::size_t i = 0; i < items.size(); ++i) {
        if (variety == Variety::Ordinary || below(random, 8) != 0)
          items[i] = sample_value(type.children[type.id == TypeId::Array ? 0 : i].type, variety, random);
      }
      return items;
    }
  });
}

SampleCall sample_call(const Overload& overload, const Type& for_any) {
  const Signature& signature = overload.signature;
  SampleCall sample{{}, Expression::call(overload.info.name, {})};
  for (std::size_t i = 0; i < signature.parameters.size(); ++i) {
    const Type& declared = signature.parameters[i].type;
    if (i < overload.info.literals.size() && overload.info.literals[i]) {
      sample.call.children.push_back(literal_for(*overload.info.literals[i], declared));
      continue;
    }
    const std::string name = i < 26 ? std::string(1, static_cast<char>('a' + i)) : "c" + std::to_string(i);
    sample.schema.fields.push_back({name, concrete(declared, for_any)});
    sample.call.children.push_back(Expression::column(name));
  }
  return sample;
}

Table sample_table(const Schema& schema, std::size_t rows, std::uint64_t seed) {
  Random random(seed);
  Batch batch{rows};
  for (const Field& field : schema.fields) {
    ColumnBuilder column(field.type);
    for (std::size_t row = 0; row < rows; ++row) column.append(sample_value(field.type, Variety::Ordinary, random));
    batch.columns.push_back(column.finish());
  }
  return {schema, {batch}};
}

SampleWorkload sample_workload(const Catalog& catalog, const Overload& overload) {
  constexpr std::size_t kRows = 8 * kBlockRows;
  constexpr std::size_t kRepeats = 16;
  const SampleCall sample = sample_call(overload);
  Table input = sample_table(sample.schema, kRows, 1);
  std::vector<Expression> keys;
  if (overload.info.kind == FunctionKind::Aggregate || overload.info.kind == FunctionKind::TableAggregate) {
    Random random(2);
    ColumnBuilder key(TypeId::BigInt);
    for (std::size_t row = 0; row < kRows; ++row) key.append(static_cast<std::int64_t>(below(random, 100)));
    input.schema.fields.push_back({"key", TypeId::BigInt});
    input.batches[0].columns.push_back(key.finish());
    keys.push_back(Expression::column("key"));
  }
  if (overload.info.over_window_only) {
    ColumnBuilder time(TypeId::BigInt);
    for (std::size_t row = 0; row < kRows; ++row) time.append(static_cast<std::int64_t>(row));
    input.schema.fields.push_back({"time", TypeId::BigInt});
    input.batches[0].columns.push_back(time.finish());
    return {input, Over{keys, {sample.call}, {"time", 0}}};
  }
  input.batches.resize(kRepeats, Batch(input.batches[0]));
  return {input, query_for(catalog, sample.call, keys)};
}

}  // namespace lanefold
