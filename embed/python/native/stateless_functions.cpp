#include <pybind11/stl.h>

#include <lanefold/scalar_kernel.hpp>
#include <lanefold/table_kernel.hpp>

#include "capsules.hpp"
#include "functions.hpp"
#include "values.hpp"

namespace lanefold::python {

Session::~Session() {
  try {
    close();
  } catch (...) {  // NOLINT(bugprone-empty-catch): only an abandoned or failed operator gets here unclosed
  }
}

void Session::open() {
  // A function may keep its counter after the job has gone.
  const auto count = [job = std::weak_ptr(job_)](const std::string& name, std::int64_t change) -> std::int64_t {
    return job.expired() ? 0 : (*job.lock())->counters[name] += change;
  };
  methods_ = function_->adapter.attr("open")(context_.job->parameters, py::cpp_function(count));
}

void Session::close() {
  if (methods_) with_methods([](py::object& methods) { std::exchange(methods, {}).attr("close")(); });
}

void Session::fail_with(py::error_already_set& error) {
  if (!function_->failure) function_->failure = error.value();
  if (error.trace()) PyException_SetTraceback(error.value().ptr(), error.trace().ptr());
  throw Error(text_of(error.type().attr("__name__")) + ": " + text_of(error.value()));
}

void collect_rows(Session& session, py::handle rows, Rows& out) try {
  for (const py::handle row : rows) {
    append_fields(out.columns, session.context().result.children, row, kResult);
    out.end_row();
  }
} catch (py::error_already_set& error) {
  session.fail_with(error);
}

namespace {

class PythonScalar : public ScalarKernel {
 public:
  PythonScalar(const Overload& overload, const Context& context) : ScalarKernel(overload, context), session_(context) {
    const RowCall on_row = [](void* self, std::span<const Datum> arguments, RowResult& result) {
      result.column.clear();
      static_cast<PythonScalar*>(self)->append_row(arguments, result.column);
      return result.column.view().at(0);
    };
    attach(this, on_row);
  }
  void close() override { session_.close(); }

 protected:
  virtual void append_row(std::span<const Datum> arguments, ColumnBuilder& out) {
    session_.with_methods([&](const py::object& methods) {
      append_python(out,
                    call_python(session_, methods.attr("eval"), {}, arguments.size(),
                                [&](std::size_t i) { return to_python(arguments[i]); }),
                    kResult);
    });
  }

  void evaluate_carefully(std::span<const Block> arguments, std::size_t rows, const std::uint64_t* complete,
                          ColumnBuilder& out) override {
    session_.with_methods([&](const py::object& methods) {
      const py::object eval = methods.attr("eval");
      for_each_position(rows, [&](std::size_t row) {
        if (!has_row(complete, row)) return out.append_null();
        append_python(out,
                      call_python(session_, eval, {}, arguments.size(),
                                  [&](std::size_t i) { return to_python(arguments[i].at(row)); }),
                      kResult);
      });
    });
  }

  Session session_;
};

class VectorizedScalar final : public PythonScalar {
 public:
  using PythonScalar::PythonScalar;

  /// Enough to hide the cost of a call through pandas, and few enough to stay in the cache.
  std::size_t rows_per_call() const override { return 64 * kBlockRows; }

  Column evaluate_columns(std::span<const Column> arguments, std::size_t rows) override {
    Column result = session_.with_methods([&](const py::object& methods) {
      return column_from(call_python(session_, methods.attr("eval"), {}, arguments.size(),
                                     [&](std::size_t i) { return as_argument(arguments[i]); }));
    });
    if (result.type != session_.context().result)
      throw Error("it gives " + to_string(result.type) + ", not " + to_string(session_.context().result));
    if (result.size != rows)
      throw Error("it gives " + std::to_string(result.size) + " results for " + std::to_string(rows) + " rows");
    return result;
  }

 private:
  /// `append(i, column)` fills in argument i.
  template <class Append>
  Column evaluate_copies(std::size_t rows, Append append) {
    std::vector<Column> columns;
    for (const Argument& argument : session_.context().arguments) {
      ColumnBuilder column(argument.type);
      append(columns.size(), column);
      columns.push_back(column.finish());
    }
    return evaluate_columns(columns, rows);
  }

  void append_row(std::span<const Datum> arguments, ColumnBuilder& out) override {
    out.append(evaluate_copies(1, [&](std::size_t i, ColumnBuilder& column) { column.append(arguments[i]); }).at(0));
  }

  void evaluate_carefully(std::span<const Block> arguments, std::size_t rows, const std::uint64_t* complete,
                          ColumnBuilder& out) override {
    std::vector<std::uint32_t> active;
    for_each_row(complete, rows, [&](std::size_t row) { active.push_back(static_cast<std::uint32_t>(row)); });
    Column results;
    try {
      if (!active.empty())
        results = evaluate_copies(
            active.size(), [&](std::size_t i, ColumnBuilder& column) { column.append_rows(arguments[i], active); });
    } catch (...) {
      throw RowError(active[0], "in this row or one after it, " + current_error_message());
    }
    for (std::size_t row = 0, next = 0; row < rows; ++row)
      out.append(has_row(complete, row) ? results.at(next++) : Datum{});
  }
};

class PythonTable final : public TableKernel {
 public:
  PythonTable(const Overload& overload, const Context& context) : TableKernel(overload, context), session_(context) {}
  void close() override { session_.close(); }

  void evaluate(std::span<const Block> arguments, std::size_t rows, bool pad, Rows& out) override {
    session_.with_methods([&](const py::object& methods) {
      const py::object eval = methods.attr("eval");
      for_each_position(rows, [&](std::size_t row) {
        const std::uint64_t before = out.total;
        out.tag = static_cast<std::uint32_t>(row);
        collect_rows(session_,
                     call_python(session_, eval, {}, arguments.size(),
                                 [&](std::size_t i) { return to_python(arguments[i].at(row)); }),
                     out);
        if (pad && out.total == before) out.add_null_row();
      });
    });
  }

  void evaluate_row(std::span<const Datum> arguments, Rows& out) override {
    session_.with_methods([&](const py::object& methods) {
      collect_rows(session_,
                   call_python(session_, methods.attr("eval"), {}, arguments.size(),
                               [&](std::size_t i) { return to_python(arguments[i]); }),
                   out);
    });
  }

 private:
  Session session_;
};

}  // namespace

Implementation python_scalar(bool vectorized) {
  return {vectorized ? open_kernel<VectorizedScalar> : open_kernel<PythonScalar>};
}

Implementation python_table() { return {open_kernel<PythonTable>}; }

}  // namespace lanefold::python
