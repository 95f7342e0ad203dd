/// Exchange over Arrow's C Data and C Stream interfaces. Buffers are shared, not copied.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <lanefold/arrow_abi.h>
#include <lanefold/batch.hpp>

namespace lanefold {

/// Owns one of Arrow's C structs, and releases it unless it was moved on.
template <class Struct>
struct Released {
  Struct value{};

  Released() = default;
  /// Takes `source` over and marks it as released.
  explicit Released(Struct* source) : value(*source) { source->release = nullptr; }
  Released(Released&& other) noexcept : Released(&other.value) {}
  Released(const Released&) = delete;
  Released& operator=(const Released&) = delete;
  Released& operator=(Released&&) = delete;
  ~Released() {
    if (value.release != nullptr) value.release(&value);
  }
};

/// Validates an array and takes it over: it is released when the last column that uses it goes, or on an error.
/// A schema is only ever borrowed.
Column import_column(const ArrowSchema& schema, ArrowArray* array);

/// Imports struct arrays of one schema as batches.
class BatchImporter {
 public:
  /// A `kind_column` leaves the schema and becomes the batches' row kinds.
  explicit BatchImporter(const ArrowSchema& schema, const std::optional<std::string>& kind_column = std::nullopt);

  const Schema& schema() const { return schema_; }
  Batch import(ArrowArray* array) const;
  /// Says that batches go only to an operator, which reads these columns. The others then come with no buffers. The
  /// operator checks offsets and indices as it reads them, on its own threads.
  void feed_operator(const std::vector<bool>& columns);

 private:
  Column layout_;
  Schema schema_;
  std::optional<std::ptrdiff_t> kind_position_;
  std::vector<bool> is_read_;  ///< For each child of an array.
};

/// Exports use the plain encodings, so only a large, view or dictionary column is copied.
void export_field(const Field& field, ArrowSchema* out);
void export_column(const Column& column, ArrowArray* out);

enum class KindsAs : std::uint8_t { Text, Codes };

/// An updating schema gets a first column, "op", that holds each row's kind.
void export_schema(const Schema& schema, ArrowSchema* out, KindsAs kinds = KindsAs::Text);
void export_batch(const Batch& batch, const Schema& schema, ArrowArray* out, KindsAs kinds = KindsAs::Text);

/// Spelling out the row kinds is the one pass over rows that an export makes. These do it beforehand: first the one,
/// and then the other for every row, which threads may share.
void make_room_for_kind_names(Batch& batch);
void write_kind_names(const Batch& batch, std::size_t first, std::size_t rows);

/// Batches that are pulled one at a time, until `next` gives none.
struct BatchStream {
  Schema schema;
  std::function<std::optional<Batch>()> next;
  /// See BatchImporter. It need not be set.
  std::function<void(const std::vector<bool>&)> feed_operator;
};

/// Takes the stream over.
BatchStream import_stream(ArrowArrayStream* stream, const std::optional<std::string>& kind_column = std::nullopt);
void export_stream(BatchStream stream, ArrowArrayStream* out);

}  // namespace lanefold
