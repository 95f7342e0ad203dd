#include <cerrno>
#include <new>
#include <utility>

#include <lanefold/arrow.hpp>

#include "arrow_format.hpp"

namespace lanefold {
namespace {

struct ImportedStream {
  Released<ArrowArrayStream> stream;
  Released<ArrowSchema> schema;

  void check(int status) {
    if (status == 0) return;
    const char* cause = stream.value.get_last_error(&stream.value);
    throw Error("the Arrow stream failed: " + (cause == nullptr ? "error " + std::to_string(status) : cause));
  }

  std::optional<Batch> next() {
    ArrowArray array{};
    check(stream.value.get_next(&stream.value, &array));
    if (array.release == nullptr) return std::nullopt;
    return import_batch(schema.value, &array);
  }
};

struct ExportedStream {
  BatchStream source;
  std::string error;

  /// No exception may cross the C interface.
  template <class Action>
  static int guard(ArrowArrayStream* stream, Action action) noexcept {
    auto& self = *static_cast<ExportedStream*>(stream->private_data);
    try {
      try {
        action(self.source);
        return 0;
      } catch (...) {
        self.error = current_error_message();
        return EINVAL;
      }
    } catch (const std::bad_alloc&) {
      self.error.clear();
      return ENOMEM;
    }
  }
};

}  // namespace

BatchStream import_stream(ArrowArrayStream* stream, const std::optional<std::string>& kind_column) {
  if (stream == nullptr || stream->release == nullptr) throw Error("the Arrow stream is already released");
  const auto source = std::make_shared<ImportedStream>(ImportedStream{Released(stream), {}});
  source->check(source->stream.value.get_schema(&source->stream.value, &source->schema.value));
  Schema schema = import_schema(source->schema.value);
  if (!kind_column) return {std::move(schema), [source] { return source->next(); }};

  const auto position = static_cast<std::ptrdiff_t>(schema.index_of(*kind_column));
  schema.fields.erase(schema.fields.begin() + position);
  schema.updating = true;
  return {std::move(schema), [source, position] {
            std::optional<Batch> batch = source->next();
            if (batch) {
              batch->kinds = to_row_kinds(*(batch->columns.begin() + position));
              batch->columns.erase(batch->columns.begin() + position);
            }
            return batch;
          }};
}

void export_stream(BatchStream stream, ArrowArrayStream* out) {
  out->private_data = new ExportedStream{std::move(stream), {}};
  out->get_schema = [](ArrowArrayStream* self, ArrowSchema* schema) {
    return ExportedStream::guard(self, [&](const BatchStream& source) { export_schema(source.schema, schema); });
  };
  out->get_next = [](ArrowArrayStream* self, ArrowArray* array) {
    return ExportedStream::guard(self, [&](const BatchStream& source) {
      array->release = nullptr;
      if (const std::optional<Batch> batch = source.next()) export_batch(*batch, source.schema, array);
    });
  };
  out->get_last_error = [](ArrowArrayStream* self) {
    return static_cast<ExportedStream*>(self->private_data)->error.c_str();
  };
  out->release = [](ArrowArrayStream* self) {
    delete static_cast<ExportedStream*>(self->private_data);
    self->release = nullptr;
  };
}

}  // namespace lanefold
