#include <lanefold/builtins/cast.hpp>

#include "text_words.hpp"

namespace lanefold::builtins {
namespace {

template <class To, class From>
std::optional<To> try_number(From given) {
  if constexpr (std::is_same_v<From, std::string_view>) {
    return parse_number<To>(given);
  } else {
    const auto result = Convert<To>::marked(Single<From>(given));
    return result.overflow.any() ? std::nullopt : std::optional<To>(result.raw);
  }
}

template <class To, class From>
bool try_numbers(const BlockCall& call) {
  return call.write<To>([block = call.arguments[0]](std::size_t row) -> std::optional<To> {
    const auto given = block.get<From>(row);
    if constexpr (std::is_same_v<From, std::string_view> && std::integral<To>) {
      const bool is_one_word = block.padded && given.size() - 1 < 8;
      const std::int64_t number = is_one_word ? few_digits(load<std::uint64_t>(given.data()), given.size()) : -1;
      if (number >= 0 && std::in_range<To>(number)) [[likely]]
        return static_cast<To>(number);
    }
    return try_number<To>(given);
  });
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
      if constexpr (IsNumber<To> && (IsNumber<From> || std::is_same_v<From, std::string_view>)) {
        typed_ = [](const Datum& value, const Type& to) {
          const std::optional<To> number = try_number<To>(value.as<From>());
          return number ? Datum(to, *number) : Datum();
        };
        typed_block_ = try_numbers<To, From>;
      }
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
