#include <lanefold/scalar_kernel.hpp>

namespace lanefold {

static_assert(Buffer::kSlack >= kMaxLanes * sizeof(Int128), "a loop on lanes may write past a short block");

ScalarKernel::ScalarKernel(const Overload& overload, const Context& context)
    : Kernel(overload, context), row_result_{ColumnBuilder(context.result), {}} {}

ScalarKernel::~ScalarKernel() = default;

void ScalarKernel::attach(void* function, RowCall row, bool pure, bool takes_any_bits) {
  function_ = function;
  row_ = code().row == nullptr ? row : code().row;
  dense_ = code().map[static_cast<std::size_t>(backend() == Backend::Row ? Backend::Loop : backend())];
  pure_ = pure;
  takes_any_bits_ = pure || takes_any_bits;
}

void ScalarKernel::evaluate(std::span<const Block> arguments, std::size_t rows, const std::uint64_t* active,
                            ColumnBuilder& out) {
  const std::uint64_t* complete = complete_rows(arguments, rows, active);
  if (dense_ != nullptr && (takes_any_bits_ || all_rows(complete, rows))) {
    DecimalResults decimals{out.extend(rows), largest_short_decimal(out.type().precision)};
    void* results = out.type().id == TypeId::Decimal ? &decimals : decimals.values;
    bool done = false;
    try {
      done = (pure_ ? run_on_lanes : run_dense)(dense_, function_, arguments, rows, results);
    } catch (...) {
      if (!pure_) throw;  // A plain loop names its row. For lanes, the careful path finds it.
    }
    if (done) return out.apply_validity(complete, rows);
    out.shrink(rows);
  }
  const PaddedSource source(arguments, rows, {&out, 1});
  evaluate_carefully(arguments, rows, complete, out);
}

Column ScalarKernel::evaluate_columns(std::span<const Column> /*arguments*/, std::size_t /*rows*/) {
  fail("it takes only blocks");
}

}  // namespace lanefold
