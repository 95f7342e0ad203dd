#include <lanefold/builtins/cast.hpp>

namespace lanefold::builtins {
namespace {

template <class From, class To>
Datum try_number(const Datum& value, const Type& to) {
  const auto given = value.as<From>();
  if constexpr (std::is_same_v<From, std::string_view>) {
    const std::optional<To> number = parse_number<To>(given);
    return number ? Datum(to, *number) : Datum();
  } else {
    const auto result = Convert<To>::marked(Single<From>(given));
    return result.overflow.any() ? Datum() : Datum(to, result.raw);
  }
}

template <class T>
concept IsNumber = MachineNumber<T> && !std::same_as<T, bool>;

}  // namespace

Type TryCast::result_type(std::span<const Argument> arguments) {
  const Value name = arguments[1].literal.value_or(Value());
  if (name.is_null()) throw Error("the type must be a literal, such as 'INT'");
  Type type = parse_type(name.get<std::string>());
  if (type.is_open() || !can_cast(arguments[0].type, type))
    throw Error("cannot cast " + to_string(arguments[0].type) + " to " + to_string(type));
  return type;
}

void TryCast::open(const Context& context) {
  const Type& from = context.arguments[0].type;
  cast_.open(context);
  held_ = ColumnBuilder(context.result);
  if (!context.result.is_number() || !(from.is_number() || from.id == TypeId::String)) return;
  visit_storage(from.storage(), [&]<class From>(From) {
    visit_storage(context.result.storage(), [&]<class To>(To) {
      if constexpr (IsNumber<To> && (IsNumber<From> || std::is_same_v<From, std::string_view>))
        typed_ = try_number<From, To>;
    });
  });
}

Datum TryCast::through_value(const Datum& value) {
  held_.clear();
  try {
    held_.append(cast_.eval(value));
  } catch (const Error&) {
    return {};
  }
  return held_.view().at(0);
}

}  // namespace lanefold::builtins
