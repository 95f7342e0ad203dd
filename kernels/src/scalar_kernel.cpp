#include <lanefold/scalar_kernel.hpp>

namespace lanefold {

static_assert(Buffer::kSlack >= kMaxLanes * sizeof(Int128), "a loop on lanes may write past a short block");

ScalarKernel::ScalarKernel(const Overload& overload, const Context& context)
    : Kernel(overload, context), row_result_{ColumnBuilder(context.result), {}} {}

ScalarKernel::~ScalarKernel() = default;

void ScalarKernel::attach(void* function, RowCall row) {
  function_ = function;
  row_ = code().row == nullptr ? row : code().row;
  dense_ = code().map[static_cast<std::size_t>(backend() == Backend::Row ? Backend::Loop : backend())];
}

void ScalarKernel::attach_lanes(lanes::Trace trace, const Context& context) {
  is_on_lanes_ = true;
  trace_ = trace;
  for (std::size_t i = 0; i < context.arguments.size(); ++i) {
    if (context.arguments[i].type.storage() == Storage::Text && !context.arguments[i].literal)
      throw Error("argument " + std::to_string(i + 1) + " must be a literal");
  }
}

void ScalarKernel::evaluate(std::span<const Block> arguments, std::size_t rows, const std::uint64_t* active,
                            ColumnBuilder& out, Lookahead* ahead) {
  const std::uint64_t* complete = complete_rows(arguments, rows, active);
  const std::span<const Block> given = trace_.loops ? filled_.of(arguments, rows, complete) : arguments;
  if (dense_ != nullptr && (is_on_lanes_ ? !given.empty() : all_rows(complete, rows))) {
    LaneResults results{out.extend(rows), largest_short_decimal(out.type().precision), ahead};
    bool done = false;
    try {
      done = is_on_lanes_ ? run_on_lanes(dense_, function_, given, rows, &results)
                          : run_dense(dense_, function_, given, rows, results.values);
    } catch (...) {
      if (!is_on_lanes_) throw;  // A plain loop names its row. For lanes, the careful path finds it.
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
