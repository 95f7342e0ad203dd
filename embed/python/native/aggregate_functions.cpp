#include <algorithm>

#include <lanefold/state_accumulator.hpp>

#include "capsules.hpp"
#include "functions.hpp"
#include "values.hpp"

namespace lanefold::python {
namespace {

/// Each group's state is the function's own accumulator object, made when it is first needed.
class PythonAccumulator final : public Accumulator {
 public:
  PythonAccumulator(const Overload& overload, const Context& context)
      : Accumulator(overload, context),
        session_(context),
        is_table_(overload.info.kind == FunctionKind::TableAggregate) {}
  PythonAccumulator(const PythonAccumulator&) = delete;
  PythonAccumulator& operator=(const PythonAccumulator&) = delete;
  ~PythonAccumulator() override {
    const WithGil lock;
    states_.clear();
  }

  void close() override { session_.close(); }
  void grow(std::size_t groups) override { grow_to(states_, groups); }
  void keep(std::span<const GroupId> groups) override {
    const WithGil lock;
    keep_only(states_, groups);
  }
  /// What the objects hold is not known.
  std::size_t bytes() const override { return capacity_bytes(states_); }

  void update_row(GroupId group, std::span<const Datum> arguments, int sign) override {
    session_.with_methods([&](const py::object& methods) {
      call_python(session_, methods.attr(sign > 0 ? "accumulate" : "retract"), state(methods, group), arguments.size(),
                  [&](std::size_t i) { return to_python(arguments[i]); });
    });
  }

  void emit(std::span<const GroupId> groups, Results& out) override {
    session_.with_methods([&](const py::object& methods) {
      const py::object result = methods.attr("result");
      for_each_position(groups.size(), [&](std::size_t i) { emit_one(result, state(methods, groups[i]), out); });
    });
  }
  void reset(GroupId group) override {
    const WithGil lock;
    states_[group] = py::object();
  }
  void retire(GroupId group, Results& /*out*/) override { reset(group); }

  void merge(GroupId into, GroupId from) override {
    session_.with_methods(
        [&](const py::object& methods) { methods.attr("merge")(state(methods, into), state(methods, from)); });
  }
  void swap(GroupId a, GroupId b) override { std::swap(states_[a], states_[b]); }

  void save(GroupId /*group*/, Writer& /*writer*/) override { refuse_saving(); }
  void restore(GroupId /*group*/, Reader& /*reader*/) override { refuse_saving(); }
  void merge_saved(GroupId /*group*/, Reader& /*reader*/) override { refuse_saving(); }

 private:
  [[noreturn]] static void refuse_saving() { fail("a Python accumulator cannot be saved"); }

  py::handle state(const py::object& methods, GroupId group) {
    if (!states_[group])
      states_[group] =
          call_python(session_, methods.attr("create_accumulator"), {}, 0, [](std::size_t) { return py::object(); });
    return states_[group];
  }

  void emit_one(py::handle result, py::handle accumulator, Results& out) {
    const py::object value = call_python(session_, result, accumulator, 0, [](std::size_t) { return py::object(); });
    if (!is_table_) return append_python(out.columns[0], value, kResult);
    collect_rows(session_, value, out);
    out.end_emission();
  }

  void apply(const GroupRows& rows) override { run(rows, nullptr, nullptr); }
  void apply_in_steps(const GroupRows& rows, const Step* steps, Results& out) override { run(rows, steps, &out); }

  void run(const GroupRows& rows, const Step* steps, Results* out) {
    session_.with_methods([&](const py::object& methods) {
      const std::array<py::object, 3> calls{methods.attr("retract"), methods.attr("result"),
                                            methods.attr("accumulate")};
      for_each_position(rows.size, [&](std::size_t row) {
        const Step step = steps == nullptr ? Step::None : steps[row];
        if (step == Step::Retire) return reset(rows.group(row));
        if (rows.sign(row) != 0) {
          call_python(session_, calls[rows.sign(row) > 0 ? 2 : 0], state(methods, rows.group(row)),
                      rows.arguments.size(), [&](std::size_t i) { return to_python(rows.arguments[i].at(row)); });
        }
        if (step == Step::Emit) emit_one(calls[1], state(methods, rows.group(row)), *out);
      });
    });
  }

  Session session_;
  bool is_table_;
  PageVector<py::object> states_;
};

/// Keeps each group's rows, and calls the function on them as whole columns.
class VectorizedAggregate {
 public:
  /// Row after row. Those before `first` are retracted.
  struct State {
    std::vector<Value> values;
    std::size_t first = 0;
  };

  void open(const Context& context) { session_ = std::make_unique<Session>(context); }
  void close() { session_->close(); }

  static void accumulate(State& rows, const Variadic<Datum>& arguments) {
    for (const Datum argument : arguments) rows.values.emplace_back(argument);
  }
  /// In a moving frame the row to retract is the oldest, which takes constant time.
  static void retract(State& rows, const Variadic<Datum>& arguments) {
    State gone;
    accumulate(gone, arguments);
    const auto width = std::ssize(gone.values);
    const auto oldest = rows.values.begin() + static_cast<std::ptrdiff_t>(rows.first);
    for (auto row = oldest; row != rows.values.end(); row += width) {
      if (!std::equal(row, row + width, gone.values.begin())) continue;
      std::move_backward(oldest, row, row + width);
      rows.first += gone.values.size();
      break;
    }
    if (2 * rows.first > rows.values.size())
      rows.values.erase(rows.values.begin(),
                        rows.values.begin() + static_cast<std::ptrdiff_t>(std::exchange(rows.first, 0)));
  }
  static void merge(State& rows, const State& later) {
    rows.values.insert(rows.values.end(), later.values.begin() + static_cast<std::ptrdiff_t>(later.first),
                       later.values.end());
  }

  Value get_value(const State& rows) const {
    const Context& context = session_->context();
    const std::size_t width = context.arguments.size();
    return session_->with_methods([&](const py::object& methods) {
      const py::object result = call_python(*session_, methods.attr("eval"), {}, width, [&](std::size_t i) {
        ColumnBuilder column(context.arguments[i].type);
        for (std::size_t at = rows.first + i; at < rows.values.size(); at += width) column.append(rows.values[at]);
        return as_argument(column.finish());
      });
      const Column one = column_from(result);
      return Value(one.at(0));
    });
  }

 private:
  std::unique_ptr<Session> session_;
};

}  // namespace

Implementation python_aggregate(bool retracts, bool merges) {
  return {open_kernel<PythonAccumulator>, nullptr, retracts, merges};
}

Implementation python_vectorized_aggregate() {
  return state_implementation<Binding<VectorizedAggregate, Datum(Variadic<Datum>)>>();
}

}  // namespace lanefold::python
