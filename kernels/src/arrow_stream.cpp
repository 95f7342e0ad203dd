#include <cerrno>
#include <new>
#include <utility>

#include <lanefold/arrow.hpp>

namespace lanefold {
namespace {

void check_status(ArrowArrayStream& stream, int status) {
  if (status == 0) return;
  const char* cause = stream.get_last_error(&stream);
  throw Error("the Arrow stream failed: " + (cause == nullptr ? "error " + std::to_string(status) : cause));
}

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
  const auto source = std::make_shared<Released<ArrowArrayStream>>(Released(stream));
  Released<ArrowSchema> schema;
  check_status(source->value, source->value.get_schema(&source->value, &schema.value));
  const auto importer = std::make_shared<BatchImporter>(schema.value, kind_column);
  return {importer->schema(),
          [source, importer] {
            ArrowArray array{};
            check_status(source->value, source->value.get_next(&source->value, &array));
            return array.release == nullptr ? std::nullopt : std::optional(importer->import(&array));
          },
          [importer](const std::vector<bool>& columns) { importer->feed_operator(columns); }};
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
