/// Exchange over Arrow's C Data and C Stream interfaces. Buffers are shared, not copied.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <lanefold/arrow_abi.h>
#include <lanefold/batch.hpp>

namespace lanefold {

/// The fields of a struct schema, which is only borrowed.
Schema import_schema(const ArrowSchema& schema);

/// Validates an array and takes it over: it is released when the last column that uses it goes, or on an error.
Column import_column(const ArrowSchema& schema, ArrowArray* array);
Batch import_batch(const ArrowSchema& schema, ArrowArray* array);

/// Exports use the plain encodings, so only a large, view or dictionary column is copied.
void export_field(const Field& field, ArrowSchema* out);
void export_column(const Column& column, ArrowArray* out);

/// An updating schema gets a first column, "op", that holds each row's kind as text.
void export_schema(const Schema& schema, ArrowSchema* out);
void export_batch(const Batch& batch, const Schema& schema, ArrowArray* out);

/// Batches that are pulled one at a time, until `next` gives none.
struct BatchStream {
  Schema schema;
  std::function<std::optional<Batch>()> next;
};

/// Takes the stream over. A `kind_column` leaves the schema and becomes the batches' row kinds.
BatchStream import_stream(ArrowArrayStream* stream, const std::optional<std::string>& kind_column = std::nullopt);
void export_stream(BatchStream stream, ArrowArrayStream* out);

}  // namespace lanefold
