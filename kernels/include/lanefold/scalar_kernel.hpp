/// The loops that drive a scalar function.
#pragma once

#include <span>
#include <string>

#include <lanefold/binding.hpp>
#include <lanefold/lane_body.hpp>
#include <lanefold/lookahead.hpp>

namespace lanefold {

/// Holds what the last row call's Datum points to.
struct RowResult {
  ColumnBuilder column;
  std::string text;
};

/// What a scalar function's loop on lanes is given as its `out`.
struct LaneResults {
  void* values;
  std::int64_t most;  ///< For DECIMALs: the largest that surely fits their type.
  Lookahead* ahead;
};

class ScalarKernel : public Kernel {
 public:
  /// Appends `rows` results. Rows outside `active` are NULL and never raise. Failures are RowErrors.
  void evaluate(std::span<const Block> arguments, std::size_t rows, const std::uint64_t* active, ColumnBuilder& out,
                Lookahead* ahead = nullptr);

  /// The result lasts until the next call.
  Datum evaluate_row(std::span<const Datum> arguments) {
    if (!is_complete(arguments)) return {};
    return row_(function_, arguments, row_result_);
  }

  /// A function whose every call is costly, such as one in Python, can ask for more rows at a time than a block has.
  /// Where all rows are active it then gets whole columns.
  virtual std::size_t rows_per_call() const { return kBlockRows; }
  virtual Column evaluate_columns(std::span<const Column> arguments, std::size_t rows);

  /// Whether its result is the ROW of its arguments, which then need no copying.
  virtual bool gives_its_arguments() const { return false; }

  bool is_approximate() override { return trace_.approximate; }

  ~ScalarKernel() override;

 protected:
  ScalarKernel(const Overload& overload, const Context& context);
  void attach(void* function, RowCall row);
  /// For a lane body, which may be run on whatever lies under a NULL.
  void attach_lanes(lanes::Trace trace, const Context& context);
  /// Calls the body on the `complete` rows alone.
  virtual void evaluate_carefully(std::span<const Block> arguments, std::size_t rows, const std::uint64_t* complete,
                                  ColumnBuilder& out) = 0;

 private:
  void* function_ = nullptr;
  RowCall row_ = nullptr;
  DenseLoop dense_ = nullptr;
  bool is_on_lanes_ = false;
  lanes::Trace trace_;
  FilledGaps filled_;
  RowResult row_result_;
};

LANEFOLD_DEFINE_PROBE(kHasEval, eval);
LANEFOLD_DEFINE_PROBE(kHasEvalAscii, eval_ascii);

/// Calls a body of either sort on plain arguments.
template <class B, class... Ps>
[[gnu::always_inline]] inline auto evaluate_plain(typename B::Function& function, const Ps&... arguments) {
  if constexpr (HasLanes<B>) {
    return LaneBodyOf<B>::of_plain(function, arguments...);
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
concept HasTypeForEach = HasEval<B> || !LaneBodyOf<B>::has_one_type_for_all();
template <class B>
concept HasEvalAscii = kHasEvalAscii<typename B::Function, typename B::Parameters>;
template <class B>
concept HasEvalBlock = requires(typename B::Function& f, const BlockCall& call) {
  { f.eval_block(call) } -> std::same_as<bool>;
};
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
    attach(&instance_.function, call_on_row<B>);
    if constexpr (HasLanes<B>) attach_lanes(LaneBodyOf<B>::trace(instance_.function), context);
    if constexpr (HasEvalShort<B>) attach_lanes({}, context);
  }
  void close() override { instance_.close(); }
  bool gives_its_arguments() const override {
    return requires { requires B::Function::kGivesItsArguments; };
  }

 private:
  void evaluate_carefully(std::span<const Block> arguments, std::size_t rows, const std::uint64_t* complete,
                          ColumnBuilder& out) override {
    auto& function = instance_.function;
    if constexpr (HasEvalBlock<B>) {
      if (function.eval_block(BlockCall{arguments, rows, complete, &out})) return;
    }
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
    if constexpr ((FixedWidth<R> && FixedWidth<typename Unwrapped<V>::Type>) || BorrowedText<R, V>) {
      tight_loop(arguments, rows, complete, out, body);
    } else {
      for_each_position(rows, [&](std::size_t row) {
        if (!has_row(complete, row)) return out.append_null();
        B::apply(BlockRow{arguments, row}, [&](const auto&... values) { write_result<R>(out, body(values...)); });
      });
    }
  }

  template <class Body>
  [[gnu::flatten]] static void tight_loop(std::span<const Block> arguments, std::size_t rows,
                                          const std::uint64_t* complete, ColumnBuilder& out, Body body) {
    const LocalBlocks<typename B::Parameters> blocks(arguments);
    const auto result = [&](std::size_t row) { return B::apply(blocks.row(row), body); };
    // Lanes come here only when something overflows, so they need no faster loop.
    if constexpr (!HasLanes<B> && FixedWidth<R>) {
      if (complete == nullptr) return write_results<R>(out, rows, nullptr, result);
    }
    write_results<R>(out, rows, complete, result);
  }

  Instance<B> instance_;
};

template <class B>
constexpr Implementation scalar_implementation() {
  if constexpr (HasEval<B> && B::kConstructible) {
    return {.open = open_kernel<TypedScalarKernel<B>>,
            .result_type = result_type_of<B>(),
            .off_lanes = HasEvalShort<B> ? nullptr : LaneBodyOf<B>::why_not()};
  } else {
    return {};  // The generated static_assert says what is wrong.
  }
}

}  // namespace lanefold
