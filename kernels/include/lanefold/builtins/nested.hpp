/// Making ARRAYs and ROWs, and looking into them.
#pragma once

#include <lanefold/function.hpp>

namespace lanefold::builtins {

/// Its fields are f0, f1 and so on.
struct MakeRow {
  static constexpr bool kGivesItsArguments = true;

  static Type result_type(std::span<const Argument> arguments) {
    if (arguments.empty()) throw Error("a ROW needs a field");
    std::vector<Field> fields;
    for (const Argument& argument : arguments) fields.push_back({"f" + std::to_string(fields.size()), argument.type});
    return Type::row(std::move(fields));
  }
  static auto eval(const Variadic<Datum>& fields) {
    return Written{[&fields](ColumnBuilder& column) {
      for (std::size_t i = 0; i < fields.size(); ++i) column.child(i).append(fields[i]);
      column.end_nested();
    }};
  }
  static bool eval_block(const BlockCall& call);
};

struct MakeArray {
  static Type result_type(std::span<const Argument> arguments) {
    if (arguments.empty()) throw Error("an ARRAY needs an item, from which it takes its type");
    return Type::array(arguments[0].type);
  }
  static auto eval(const Variadic<Datum>& items) {
    return Written{[&items](ColumnBuilder& column) {
      for (const Datum item : items) column.child(0).append(item);
      column.end_nested();
    }};
  }
  static bool eval_block(const BlockCall& call);
};

/// Counts from 1. An index outside the array gives NULL.
struct At {
  static void open(const Context& context) {
    const Value index = context.arguments[1].literal.value_or(Value());
    if (!index.is_null() && index.get<std::int64_t>() < 1) throw Error("an ARRAY's items are counted from 1");
  }
  static Datum eval(const ArrayView<Datum>& items, std::int64_t index) {
    return index < 1 || std::cmp_greater(index, items.size()) ? Datum() : items[static_cast<std::size_t>(index - 1)];
  }
  static bool eval_block(const BlockCall& call);
};

struct Cardinality {
  static std::int32_t eval(const ArrayView<Datum>& items) {
    return narrow<std::int32_t>(static_cast<std::int64_t>(items.size()));
  }
  static bool eval_block(const BlockCall& call);
};

}  // namespace lanefold::builtins
