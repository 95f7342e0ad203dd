/// The loops that drive a table function.
#pragma once

#include <span>

#include <lanefold/binding.hpp>

namespace lanefold {

class TableKernel : public Kernel {
 public:
  using Kernel::Kernel;

  /// Collects what each row yields, tagged with the row's position. With `pad`, a row that yields nothing gives one
  /// row of NULLs. Failures are RowErrors.
  virtual void evaluate(std::span<const Block> arguments, std::size_t rows, bool pad, Rows& out) = 0;
  virtual void evaluate_row(std::span<const Datum> arguments, Rows& out) = 0;
};

LANEFOLD_DEFINE_PROBE(kHasTableEval, eval);
LANEFOLD_DEFINE_PROBE(kHasTableEvalAscii, eval_ascii);

template <class B>
concept HasTableEval = kHasTableEval<typename B::Function, typename B::Parameters, Collector<typename B::Result>>;

template <class B>
concept HasTableEvalAscii =
    kHasTableEvalAscii<typename B::Function, typename B::Parameters, Collector<typename B::Result>>;

template <class B>
concept HasTableEvalBlock = requires(typename B::Function& f, Rows& out, const BlockCall& call) {
  { f.eval_block(out, call) } -> std::same_as<bool>;
};

template <class B>
class TypedTableKernel final : public TableKernel {
 public:
  TypedTableKernel(const Overload& overload, const Context& context)
      : TableKernel(overload, context), instance_(context) {}
  void close() override { instance_.close(); }

  void evaluate(std::span<const Block> arguments, std::size_t rows, bool pad, Rows& out) override {
    const std::uint64_t* complete = complete_rows(arguments, rows, nullptr);
    const PaddedSource source(arguments, rows, out.columns);
    if constexpr (HasTableEvalBlock<B>) {
      if (!pad && instance_.function.eval_block(out, BlockCall{arguments, rows, complete, nullptr})) return;
    }
    const bool ascii = HasTableEvalAscii<B> && all_ascii(arguments, rows);
    for_each_position(rows, [&](std::size_t row) {
      const std::uint64_t before = out.total;
      out.tag = static_cast<std::uint32_t>(row);
      if (has_row(complete, row)) call(BlockRow{arguments, row}, out, ascii);
      if (pad && out.total == before) out.add_null_row();
    });
  }

  void evaluate_row(std::span<const Datum> arguments, Rows& out) override {
    if (is_complete(arguments)) call(DatumRow{arguments}, out, false);
  }

 private:
  template <class Source>
  [[gnu::always_inline]] void call(const Source& source, Rows& rows, [[maybe_unused]] bool ascii) {
    Collector<typename B::Result> out(rows);
    if constexpr (HasTableEvalAscii<B>) {
      if (ascii) return B::apply(source, [&](const auto&... values) { instance_.function.eval_ascii(out, values...); });
    }
    B::apply(source, [&](const auto&... values) { instance_.function.eval(out, values...); });
  }

  Instance<B> instance_;
};

template <class B>
constexpr Implementation table_implementation() {
  if constexpr (HasTableEval<B> && B::kConstructible) {
    return {.open = open_kernel<TypedTableKernel<B>>,
            .result_type = result_type_of<B>(),
            .off_lanes = "it gives any number of rows"};
  } else {
    return {};  // The generated static_assert says what is wrong.
  }
}

}  // namespace lanefold
