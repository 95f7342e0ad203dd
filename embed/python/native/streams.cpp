/// Batches that are pulled through operators, with the GIL released.
#include <pthread.h>

#include <lanefold/builtins/cast.hpp>

#include "bindings.hpp"
#include "capsules.hpp"
#include "values.hpp"

namespace lanefold::python {
namespace {

/// How many forks led to this process. It tells a child from its parent without the system call that getpid is.
int fork_count = 0;

Type without_zones(Type type) {
  if (is_zoned(type)) type.detail.clear();
  for (Field& child : type.children) child.type = without_zones(child.type);
  return type;
}

struct SchemaBatch {
  Schema schema;
  Batch batch;

  py::tuple capsules(const py::object& /*requested_schema*/) const {
    // The schema goes first, as its refusal of a column has the column's name.
    const py::capsule fields =
        make_capsule<ArrowSchema>("arrow_schema", [&](ArrowSchema* out) { export_schema(schema, out); });
    return py::make_tuple(
        fields, make_capsule<ArrowArray>("arrow_array", [&](ArrowArray* out) { export_batch(batch, schema, out); }));
  }

  py::list rows() const { return list_of(to_python); }
  /// The text that CAST gives for each value, or None.
  py::list texts(const std::string& time_zone) const {
    return list_of([zone = TimeZone::named(time_zone)](const Datum& datum) -> py::object {
      if (datum.is_null()) return py::none();
      const Value local = builtins::cast_value(Value(datum), datum.type(), without_zones(datum.type()), zone);
      return py::bytes(to_string(local, datum.type())).attr("decode")("utf-8", "replace");
    });
  }

  /// Each row as its kind's code and a list of its values.
  py::list list_of(auto convert) const {
    std::vector<Column> columns;
    for (std::size_t i = 0; i < batch.columns.size(); ++i) {
      require_supported(schema.fields[i]);
      columns.push_back(to_plain_type(batch.columns[i]));
    }
    py::list all;
    for (std::size_t row = 0; row < batch.size; ++row) {
      py::list values;
      for (const Column& column : columns) values.append(convert(column.at(row)));
      all.append(py::make_tuple(static_cast<int>(batch.kind(row)), values));
    }
    return all;
  }
};

/// Each method that gives a new stream uses this one up.
///
/// A forked child has none of the threads that an operator or a source may wait for, so it can neither read nor free
/// a stream of its parent's.
class Stream {
 public:
  explicit Stream(BatchStream source) : source_(std::make_unique<BatchStream>(std::move(source))) {}
  Stream(Stream&&) = default;
  Stream& operator=(Stream&&) = delete;
  ~Stream() {
    if (is_inherited()) std::ignore = source_.release();
  }

  const Schema& schema() const { return source_->schema; }
  bool is_inherited() const { return forks_ != fork_count; }
  BatchStream take() {
    claim();
    return {schema(), std::exchange(source_->next, nullptr), source_->feed_operator};
  }

  std::optional<SchemaBatch> next() {
    claim();
    const std::unique_ptr<bool, void (*)(bool*)> release(&busy_, [](bool* busy) { *busy = false; });
    const WithoutGil unlock;
    std::optional<Batch> batch = source_->next();
    return batch ? std::optional(SchemaBatch{schema(), std::move(*batch)}) : std::nullopt;
  }

  /// All that is left, for one release of the GIL.
  Table collect() {
    const BatchStream source = take();
    const WithoutGil unlock;
    return lanefold::collect(source);
  }

 private:
  /// The GIL guards `busy_`.
  void claim() {
    if (is_inherited())
      throw Error("this reader or result was opened before a fork, and belongs to the parent. Open it in the child.");
    if (std::exchange(busy_, true)) throw Error("the stream is used up, or is being read by another thread");
  }

  std::unique_ptr<BatchStream> source_;
  int forks_ = fork_count;
  bool busy_ = false;
};

/// Exporting a slice may copy its strings.
constexpr std::size_t kMostSliceBytes = std::size_t{1} << 26;

/// Hands batches on in slices, looking for Ctrl-C before each. It skips `skipped` rows, and ends after `most`.
Stream sliced(Stream& stream, std::size_t slice_rows, std::size_t skipped, std::optional<std::size_t> most) {
  BatchStream source = stream.take();
  return Stream(
      {source.schema,
       [=, pull = std::move(source.next), left = most.value_or(-1), batch = Batch(), done = std::size_t{0}]() mutable {
         for (; left > 0; done = 0) {
           check_signals();
           const std::size_t skip = std::min(skipped, batch.size - done);
           skipped -= skip;
           done += skip;
           if (std::size_t rows = std::min({slice_rows, left, batch.size - done}); rows > 0) {
             while (rows > 1 && batch.text_bytes(done, rows) > kMostSliceBytes) rows /= 2;
             left -= rows;
             return std::optional(batch.slice(std::exchange(done, done + rows), rows));
           }
           std::optional<Batch> next = pull();
           if (!next) left = 0;
           batch = std::move(next).value_or(Batch());
         }
         return std::optional<Batch>();
       },
       source.feed_operator});
}

using QueryHandles = std::vector<std::reference_wrapper<const QueryHandle>>;

std::vector<Query> queries_of(const QueryHandles& handles) {
  std::vector<Query> queries;
  for (const QueryHandle& handle : handles) queries.push_back(handle.query);
  return queries;
}

/// Unlike the equality of types, this minds the names.
bool are_same(const std::vector<Field>& some, const std::vector<Field>& others) {
  return std::ranges::equal(some, others, [](const Field& a, const Field& b) {
    return a.name == b.name && a.type == b.type && are_same(a.type.children, b.type.children);
  });
}

/// An operator, and the job that must outlive it.
struct BoundOperator {
  std::shared_ptr<Job> job;
  Operator chain;

  bool takes(const Stream& stream) const {
    const Schema& input = chain.input_schema();
    return input.updating == stream.schema().updating && are_same(input.fields, stream.schema().fields);
  }
};

Table table_from_rows(const Schema& schema, const py::iterable& rows) {
  std::vector<ColumnBuilder> columns;
  for (const Field& field : schema.fields) columns.emplace_back(field.type);
  Batch batch;
  try {
    for (const py::handle row : rows) {
      append_fields(columns, schema.fields, row, kData);
      ++batch.size;
    }
  } catch (const Error& error) {
    throw Error("row " + std::to_string(batch.size + 1) + ": " + error.what());
  }
  for (ColumnBuilder& column : columns) batch.columns.push_back(column.finish());
  return {schema, {std::move(batch)}};
}

std::vector<SchemaBatch> batches_of(const Table& table) {
  std::vector<SchemaBatch> batches;
  for (const Batch& batch : table.batches) batches.push_back({table.schema, batch});
  return batches;
}

Stream stream_of(const Table& table) {
  return Stream({table.schema, [batches = table.batches, next = std::size_t{0}]() mutable {
                   return next < batches.size() ? std::optional(batches[next++]) : std::nullopt;
                 }});
}

}  // namespace

void bind_streams(py::module_& module) {
  pthread_atfork(nullptr, nullptr, [] { ++fork_count; });
  py::class_<SchemaBatch>(module, "Batch")
      .def("__arrow_c_array__", &SchemaBatch::capsules, py::arg("requested_schema") = py::none())
      .def("rows", &SchemaBatch::rows)
      .def("texts", &SchemaBatch::texts, py::arg("time_zone") = "UTC");
  py::class_<Table>(module, "Table")
      .def(py::init(&table_from_rows), py::call_guard<SleepsAtExit>())
      .def_readonly("schema", &Table::schema)
      .def_property_readonly("row_count", &Table::rows)
      .def("batches", &batches_of)
      .def("stream", &stream_of);
  py::class_<BoundOperator, std::shared_ptr<BoundOperator>>(module, "Operator")
      .def(py::init([](const Catalog& catalog, const std::shared_ptr<Job>& job, const Schema& input,
                       const QueryHandles& queries) {
        return std::make_shared<BoundOperator>(BoundOperator{job, Operator(catalog, *job, input, queries_of(queries))});
      }))
      .def_property_readonly("schema", [](const BoundOperator& bound) { return bound.chain.output_schema(); })
      .def("takes", &BoundOperator::takes)
      .def("explain", [](const BoundOperator& bound) { return bound.chain.explain(); });
  py::class_<Stream>(module, "Stream")
      .def(py::init([](const py::capsule& capsule, const std::optional<std::string>& kind_column) {
        return Stream(import_stream(open_capsule<ArrowArrayStream>(capsule, "arrow_array_stream"), kind_column));
      }))
      .def_property_readonly("schema", [](const Stream& stream) { return stream.schema(); })
      .def_property_readonly("is_inherited", &Stream::is_inherited)
      .def("next", &Stream::next)
      .def("sliced", &sliced, py::arg("rows"), py::arg("skip") = 0, py::arg("most") = py::none())
      .def("through",
           [](Stream& stream, const std::shared_ptr<BoundOperator>& bound) {
             return Stream(run_lazily({bound, &bound->chain}, stream.take()));
           })
      .def("as_changelog",
           [](Stream& stream) {
             BatchStream source = stream.take();
             source.schema.updating = true;
             return Stream(std::move(source));
           })
      .def("collect", &Stream::collect);
}

}  // namespace lanefold::python
