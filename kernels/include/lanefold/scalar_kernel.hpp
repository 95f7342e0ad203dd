/// The loops that drive a scalar function.
#pragma once

#include <span>
#include <string>

#include <lanefold/binding.hpp>
#include <lanefold/dense.hpp>
#include <lanefold/lanes/traced.hpp>

namespace lanefold {

/// Holds what the last row call's Datum points to.
struct RowResult {
  ColumnBuilder column;
  std::string text;
};

/// Where a loop on lanes puts DECIMALs.
struct DecimalResults {
  void* values;
  std::int64_t most;  ///< The largest that surely fits their type.
};

class ScalarKernel : public Kernel {
 public:
  /// Appends `rows` results. Rows outside `active` are NULL and never raise. Failures are RowErrors.
  void evaluate(std::span<const Block> arguments, std::size_t rows, const std::uint64_t* active, ColumnBuilder& out);

  /// The result lasts until the next call.
  Datum evaluate_row(std::span<const Datum> arguments) {
    if (!is_complete(arguments)) return {};
    return row_(function_, arguments, row_result_);
  }

  /// A function whose every call is costly, such as one in Python, can ask for more rows at a time than a block has.
  /// Where all rows are active it then gets whole columns.
  virtual std::size_t rows_per_call() const { return kBlockRows; }
  virtual Column evaluate_columns(std::span<const Column> arguments, std::size_t rows);

  ~ScalarKernel() override;

 protected:
  ScalarKernel(const Overload& overload, const Context& context);
  /// `pure` marks a lane body, which may be run on whatever lies under a NULL. So may a plain one that
  /// `takes_any_bits`.
  void attach(void* function, RowCall row, bool pure, bool takes_any_bits = false);
  /// Calls the body on the `complete` rows alone.
  virtual void evaluate_carefully(std::span<const Block> arguments, std::size_t rows, const std::uint64_t* complete,
                                  ColumnBuilder& out) = 0;

 private:
  void* function_ = nullptr;
  RowCall row_ = nullptr;
  DenseLoop dense_ = nullptr;
  bool pure_ = false;
  bool takes_any_bits_ = false;
  RowResult row_result_;
};

LANEFOLD_DEFINE_PROBE(kHasEval, eval);
LANEFOLD_DEFINE_PROBE(kHasEvalAscii, eval_ascii);

template <class F, class R, class Parameters>
inline constexpr bool kIsLaneBody = false;

/// All parameters are one kind of number, and `eval` maps packs of it to a pack or a condition.
template <class F, class R, class T, class... Rest>
  requires(MachineNumber<T> && !std::is_same_v<T, bool> && (std::is_same_v<T, Rest> && ...) &&
           sizeof...(Rest) < kMaxDenseArguments && (std::is_same_v<R, T> || std::is_same_v<R, bool>))
inline constexpr bool kIsLaneBody<F, R, std::tuple<T, Rest...>> =
    requires(F& f, Single<T> first, Single<Rest>... rest) {
      {
        f.eval(first, rest...)
      } -> std::same_as<std::conditional_t<std::is_same_v<R, bool>, Condition<lanes::Plain<T>>, Single<T>>>;
    };

template <class B>
concept HasLanes = kIsLaneBody<typename B::Function, typename B::Result, typename B::Parameters>;

template <class F, class Parameters>
inline constexpr bool kHasEvalShort = false;
template <class F, std::same_as<Int128>... Ps>
inline constexpr bool kHasEvalShort<F, std::tuple<Ps...>> =
    sizeof...(Ps) <= kMaxDenseArguments && requires(F& f, Ps... arguments) {
      { f.eval_short(Single<std::int64_t>(arguments)...) } -> std::same_as<Single<std::int64_t>>;
    };

template <class B>
concept HasEvalShort =
    std::is_same_v<typename B::Result, Int128> && kHasEvalShort<typename B::Function, typename B::Parameters>;

/// Calls a body of either sort on plain arguments.
template <class B, class... Ps>
[[gnu::always_inline]] inline auto evaluate_plain(typename B::Function& function, const Ps&... arguments) {
  if constexpr (HasLanes<B>) {
    const auto result = function.eval(Single<Ps>(arguments)...);
    if (result.overflow.any()) fail("overflow: the result does not fit its type");
    return result.raw;
  } else {
    return function.eval(arguments...);
  }
}

template <class B, class Parameters = typename B::Parameters>
struct PlainResult;
template <class B, class... Ps>
struct PlainResult<B, std::tuple<Ps...>> {
  using Type = decltype(evaluate_plain<B>(std::declval<typename B::Function&>(), std::declval<Ps>()...));
};

template <class B>
concept HasEval = HasLanes<B> || (kHasEval<typename B::Function, typename B::Parameters> &&
                                  ResultOf<typename PlainResult<B>::Type, typename B::Result>);
template <class B>
concept HasEvalAscii = kHasEvalAscii<typename B::Function, typename B::Parameters>;
template <class B>
concept HasMapAscii = std::is_same_v<typename B::Parameters, std::tuple<std::string_view>> &&
                      std::is_same_v<typename B::Result, std::string_view> &&
                      requires(typename B::Function& f, char c) { c = f.map_ascii(c); };

template <class R, class V>
[[gnu::always_inline]] inline Datum to_datum(const V& value, RowResult& result) {
  const Type& type = result.column.type();
  if constexpr (kIsInstance<V, std::optional>) {
    return value ? to_datum<R>(*value, result) : Datum{};
  } else if constexpr (FixedWidth<R> && FixedWidth<V>) {
    if constexpr (std::is_same_v<R, Int128>) ColumnBuilder::check_digits(value, type);
    return {type, R{value}};
  } else if constexpr (kIsInstance<V, FilledText>) {
    if (result.text.size() < value.size) result.text.resize(value.size);
    value.fill(result.text.data());
    return {type, std::string_view(result.text.data(), value.size)};
  } else if constexpr (std::is_same_v<R, std::string_view> && std::is_convertible_v<const V&, std::string_view>) {
    return to_datum<R>(FilledText{std::string_view(value).size(), [&](char* out) { copy_text(out, value); }}, result);
  } else {
    result.column.clear();
    write_result<R>(result.column, value);
    return result.column.view().at(0);
  }
}

template <class B>
Datum call_on_row(void* instance, std::span<const Datum> arguments, RowResult& result) {
  auto& function = *static_cast<typename B::Function*>(instance);
  return B::apply(DatumRow{arguments}, [&](const auto&... values) {
    return to_datum<typename B::Result>(evaluate_plain<B>(function, values...), result);
  });
}

template <class B>
class TypedScalarKernel final : public ScalarKernel {
  using R = typename B::Result;

 public:
  TypedScalarKernel(const Overload& overload, const Context& context)
      : ScalarKernel(overload, context), instance_(context) {
    attach(
        &instance_.function, call_on_row<B>, HasLanes<B> || HasEvalShort<B>,
        requires { requires B::Function::kTakesAnyBits; });
  }
  void close() override { instance_.close(); }

  bool is_approximate() override {
    return [&]<class... Ps>(std::tuple<Ps...>*) {
      if constexpr (HasLanes<B> && (std::is_same_v<Ps, double> && ...)) {
        return instance_.function.eval(lanes::traced_argument<Ps>(0)...).raw.approximate;
      } else {
        return false;
      }
    }(static_cast<typename B::Parameters*>(nullptr));
  }

 private:
  void evaluate_carefully(std::span<const Block> arguments, std::size_t rows, const std::uint64_t* complete,
                          ColumnBuilder& out) override {
    auto& function = instance_.function;
    if constexpr (HasMapAscii<B>) {
      if (arguments[0].contiguous && all_ascii(arguments, rows)) {
        const std::string_view text = whole_text(arguments[0], rows);
        char* mapped = out.append_text_like(arguments[0], rows);
        for (const char c : text) *mapped++ = function.map_ascii(c);
        return out.apply_validity(complete, rows);
      }
    }
    if constexpr (HasEvalAscii<B>) {
      if (all_ascii(arguments, rows)) {
        return loop(arguments, rows, complete, out,
                    [&](const auto&... values) { return function.eval_ascii(values...); });
      }
    }
    loop(arguments, rows, complete, out, [&](const auto&... values) { return evaluate_plain<B>(function, values...); });
  }

  template <class Body>
  static void loop(std::span<const Block> arguments, std::size_t rows, const std::uint64_t* complete,
                   ColumnBuilder& out, Body body) {
    using V = decltype(B::apply(BlockRow{arguments, 0}, body));
    if constexpr (FixedWidth<R> && FixedWidth<typename Unwrapped<V>::Type>) {
      number_loop(arguments, rows, complete, out, body);
    } else {
      for_each_position(rows, [&](std::size_t row) {
        if (!has_row(complete, row)) return out.append_null();
        B::apply(BlockRow{arguments, row}, [&](const auto&... values) { write_result<R>(out, body(values...)); });
      });
    }
  }

  template <class Body>
  [[gnu::flatten]] static void number_loop(std::span<const Block> arguments, std::size_t rows,
                                           const std::uint64_t* complete, ColumnBuilder& out, Body body) {
    const LocalBlocks<typename B::Parameters> blocks(arguments);
    const auto result = [&](std::size_t row) { return B::apply(blocks.row(row), body); };
    // Lanes come here only when something overflows, so they need no faster loop.
    if constexpr (!HasLanes<B>) {
      if (complete == nullptr) return write_results<R>(out, rows, nullptr, result);
    }
    write_results<R>(out, rows, complete, result);
  }

  Instance<B> instance_;
};

template <class B>
constexpr Implementation scalar_implementation() {
  if constexpr (HasEval<B> && B::kConstructible) {
    return {open_kernel<TypedScalarKernel<B>>, result_type_of<B>()};
  } else {
    return {};  // The generated static_assert says what is wrong.
  }
}

}  // namespace lanefold
