/// The C++ values that a function may give for each SQL type.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include <lanefold/builder.hpp>
#include <lanefold/parameters.hpp>

namespace lanefold {

/// A string result that is written in place, with no allocation: `fill(char*)` writes exactly `size` bytes.
template <class Fill>
struct FilledText {
  std::size_t size;
  Fill fill;
};
template <class Fill>
FilledText(std::size_t, Fill) -> FilledText<Fill>;

/// A result that `write(ColumnBuilder&)` appends itself, for an ARRAY or a ROW whose type is known only at run time.
template <class Write>
struct Written {
  Write write;
};

/// Whether a `V` is a value of the declared type `R`, without loss.
template <class R, class V>
constexpr bool is_result() {
  if constexpr (kIsInstance<R, std::optional>) {
    return is_result<typename R::value_type, V>();
  } else if constexpr (kIsInstance<V, std::optional>) {
    return is_result<R, typename V::value_type>();
  } else if constexpr (std::is_same_v<V, std::nullopt_t> || std::is_same_v<V, Value> || std::is_same_v<V, Datum> ||
                       kIsInstance<V, Written>) {
    return true;
  } else if constexpr (std::is_same_v<R, Datum>) {
    return std::is_constructible_v<Value, V>;
  } else if constexpr (std::is_same_v<R, std::string_view>) {
    return kIsInstance<V, FilledText> || std::is_convertible_v<const V&, std::string_view>;
  } else if constexpr (kIsInstance<R, ArrayView>) {
    if constexpr (requires(const V& items) { *items.begin(); }) {
      return is_result<typename R::Item, std::remove_cvref_t<decltype(*std::declval<const V&>().begin())>>();
    }
    return false;
  } else if constexpr (kIsInstance<R, std::tuple>) {
    if constexpr (requires { requires std::tuple_size<V>::value == std::tuple_size_v<R>; }) {
      return []<std::size_t... I>(std::index_sequence<I...>) {
        return (is_result<std::tuple_element_t<I, R>, std::remove_cvref_t<std::tuple_element_t<I, V>>>() && ...);
      }(std::make_index_sequence<std::tuple_size_v<R>>());
    }
    return false;
  } else {
    return requires(V value) { R{value}; };
  }
}

template <class V, class R>
concept ResultOf = is_result<R, std::decay_t<V>>();

void require_type(const Type& found, const Type& wanted);

/// Appends a Datum that a function chose, whose type need not be the column's.
[[gnu::always_inline]] inline void append_checked(ColumnBuilder& column, const Datum& datum) {
  const TypeId id = column.type().id;
  if (!datum.is_null() && (datum.type().id != id || id == TypeId::Decimal || id >= TypeId::Timestamp))
    require_type(datum.type(), column.type());
  column.append(datum);
}

template <class R, class V>
[[gnu::always_inline]] inline void write_result(ColumnBuilder& column, const V& value) {
  if constexpr (kIsInstance<R, std::optional>) {
    write_result<typename R::value_type>(column, value);
  } else if constexpr (kIsInstance<V, std::optional>) {
    value ? write_result<R>(column, *value) : column.append_null();
  } else if constexpr (std::is_same_v<V, std::nullopt_t>) {
    column.append_null();
  } else if constexpr (std::is_same_v<V, Datum>) {
    append_checked(column, value);
  } else if constexpr (std::is_same_v<V, Value>) {
    column.append(value);
  } else if constexpr (kIsInstance<V, Written>) {
    value.write(column);
  } else if constexpr (std::is_same_v<R, Datum>) {
    column.append(Value(value));
  } else if constexpr (kIsInstance<V, FilledText>) {
    value.fill(column.append_text(value.size));
  } else if constexpr (kIsInstance<R, ArrayView>) {
    for (const auto& item : value) write_result<typename R::Item>(column.child(0), item);
    column.end_nested();
  } else if constexpr (kIsInstance<R, std::tuple>) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (write_result<std::tuple_element_t<I, R>>(column.child(I), std::get<I>(value)), ...);
    }(std::make_index_sequence<std::tuple_size_v<R>>());
    column.end_nested();
  } else {
    column.append(R(value));
  }
}

template <class V>
struct Unwrapped {
  using Type = V;
};
template <class V>
struct Unwrapped<std::optional<V>> {
  using Type = V;
};

/// Gives whether there is a value. Copying an optional whole would wait for its flag to be stored.
template <class V, class R>
[[gnu::always_inline]] inline bool unwrap(const V& value, R& plain) {
  if constexpr (kIsInstance<V, std::optional>) {
    return value && unwrap(*value, plain);
  } else {
    plain = R{value};
    return true;
  }
}

/// Whether results of the type `V` are strings that lie elsewhere.
template <class R, class V>
concept BorrowedText = std::same_as<R, std::string_view> && std::same_as<typename Unwrapped<V>::Type, std::string_view>;

/// The largest unscaled value of so many digits, or of 18, which is all that 64 bits surely hold.
inline std::int64_t largest_short_decimal(int digits) {
  return static_cast<std::int64_t>(kPowersOfTen[static_cast<std::size_t>(std::clamp(digits, 0, 18))] - 1);
}

/// Appends `make(row)` for at most kBlockRows rows, or NULL for those not in `wanted`. Failures are RowErrors.
template <class R, class Make>
[[gnu::always_inline]] inline void write_results(ColumnBuilder& column, std::size_t rows, const std::uint64_t* wanted,
                                                 Make make) {
  using V = std::decay_t<decltype(make(rows))>;
  if constexpr (FixedWidth<R> && FixedWidth<typename Unwrapped<V>::Type>) {
    [[maybe_unused]] const std::int64_t surely_fits = largest_short_decimal(column.type().precision);
    void* results = column.extend(rows);
    RowBits valid;
    valid.fill(~std::uint64_t{0});
    bool any_null = false;
    for_each_position(rows, [&](std::size_t row) {
      R plain{};
      const bool is_valid = has_row(wanted, row) && unwrap(make(row), plain);
      if constexpr (std::is_same_v<R, Int128>) {
        const auto low = static_cast<std::int64_t>(plain);
        if (low != plain || low > surely_fits || low < -surely_fits) [[unlikely]]
          ColumnBuilder::check_digits(plain, column.type());
      }
      store(results, row, plain);
      if (is_valid) [[likely]]
        return;
      valid[row / 64] &= ~(std::uint64_t{1} << (row % 64));
      any_null = true;
    });
    column.apply_validity(any_null ? valid.data() : nullptr, rows);
  } else if constexpr (BorrowedText<R, V>) {
    column.append_each_text(
        rows, [&](std::size_t row, std::string_view& text) { return has_row(wanted, row) && unwrap(make(row), text); });
  } else {
    for_each_position(rows, [&](std::size_t row) {
      has_row(wanted, row) ? write_result<R>(column, make(row)) : column.append_null();
    });
  }
}

/// What a scalar function's `eval_block` is given. It appends a result for each row and gives true, or leaves all of
/// them to `eval`.
struct BlockCall {
  std::span<const Block> arguments;
  std::size_t rows;
  const std::uint64_t* wanted;  ///< The other rows must be NULL, and never fail. Null if all are wanted.
  ColumnBuilder* out;

  template <class T>
  T get(std::size_t argument, std::size_t row) const {
    return arguments[argument].get<T>(row);
  }
  /// Appends `make(row)` for each row that is wanted.
  template <class R, class Make>
  [[gnu::flatten]] bool write(Make make) const {
    write_results<R>(*out, rows, wanted, make);
    return true;
  }
};

/// The columns that a table function or a table aggregate gives for its result type: a ROW's fields, or else one.
std::vector<Field> output_fields(const Type& result, const std::string& function);

/// Where collected rows go.
struct Rows {
  explicit Rows(const std::vector<Field>& fields);

  std::vector<ColumnBuilder> columns;
  std::vector<std::uint32_t> tags;  ///< One for each row: what `tag` was when it was collected.
  std::uint32_t tag = 0;
  std::uint64_t total = 0;  ///< Rows ever collected.
  /// `drain` is called when there are `limit` rows, in the middle of a function's call if need be.
  std::size_t limit = std::numeric_limits<std::size_t>::max();
  std::function<void()> drain;

  [[gnu::always_inline]] void end_row() {
    tags.push_back(tag);
    ++total;
    if (tags.size() >= limit) [[unlikely]]
      drain();
  }
  /// For rows that were appended to the columns together. They may be at most `room`.
  void end_rows(std::span<const std::uint32_t> their_tags);
  std::size_t room() const { return limit - tags.size(); }
  void add_null_row();
  void clear();
};

/// The `out` of a table function. `collect` takes one value for each output column.
template <class R>
class Collector {
  using Columns = std::conditional_t<kIsInstance<R, std::tuple>, R, std::tuple<R>>;

 public:
  explicit Collector(Rows& rows) : rows_(&rows) {}

  template <class... Values>
  [[gnu::always_inline]] void collect(const Values&... values) {
    static_assert(ResultOf<std::tuple<std::decay_t<const Values>...>, Columns>,
                  "collect needs one value for each column of the signature's result, of that column's type");
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (write_result<std::tuple_element_t<I, Columns>>(rows_->columns[I], values), ...);
    }(std::index_sequence_for<Values...>());
    rows_->end_row();
  }

 protected:
  Rows& rows() { return *rows_; }

 private:
  Rows* rows_;
};

}  // namespace lanefold
