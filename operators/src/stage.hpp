#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include <lanefold/archive.hpp>
#include <lanefold/operator.hpp>

#include "expressions/binder.hpp"

namespace lanefold {

/// Output is handed on when it reaches either size, which keeps it in bounds and well below Arrow's 2 GiB of strings.
inline constexpr std::size_t kOutputRows = std::size_t{1} << 16;
inline constexpr std::size_t kOutputBytes = std::size_t{1} << 28;

struct RowRun {
  std::size_t first;
  std::size_t size;

  /// One of `count` runs of whole blocks, which are as equal as they can be.
  RowRun part(std::size_t index, std::size_t count) const;
};

/// Does one part of so many.
using PartTask = std::function<void(std::size_t part, std::size_t parts)>;

class Workers;

/// Runs one query of an operator's chain.
class Stage {
 public:
  explicit Stage(Schema input) : input_(std::move(input)) {}
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  virtual ~Stage() = default;

  const Schema& input() const { return input_; }
  const Schema& output() const { return output_; }
  /// The query and the types that its state depends on. Saved state must match it.
  const std::string& identity() const { return identity_; }
  virtual void explain(std::string& text) const = 0;
  virtual std::size_t bytes() const { return 0; }

  /// Null if it has no threads.
  virtual Workers* workers() { return nullptr; }
  /// Lends them to work on so many rows: a part for each, or a single one if the rows are few.
  void in_parts(std::size_t rows, const PartTask& task);
  /// Whether `push` calls `check_rows` itself, when the rows are in the cache anyway.
  virtual bool checks_rows() const { return false; }
  virtual void push(const Input& input, const Sink& sink) = 0;
  /// False if the stage does not go by time.
  virtual bool advance_watermark(std::int64_t /*watermark*/, const Sink& /*sink*/) { return false; }
  /// For one that does: it has given every row whose time is at most this, unless that row came late.
  virtual std::int64_t watermark() const { return std::numeric_limits<std::int64_t>::min(); }
  virtual void finish(const Sink& /*sink*/) {}
  virtual void close() = 0;

  /// State moves as batches of the key columns and one BYTES column, so that anything can split it by key.
  virtual std::vector<Field> key_fields() const { return {}; }
  virtual void prepare_to_save() {}
  virtual void save(const Sink& /*states*/) {}
  virtual void restore(const Batch& /*states*/) { Reader::require(false); }
  /// What belongs to no key. It is saved with every key group, and read back from each.
  virtual void save_shared(Writer& /*writer*/) const {}
  virtual void restore_shared(Reader& /*reader*/) {}

 protected:
  Schema input_;
  Schema output_;
  std::string identity_;
};

using StagePointer = std::unique_ptr<Stage>;

/// The names of columns, as a query spells them. None stands for all columns.
using Names = std::optional<std::set<std::string>>;

/// For each column, whether any of the names could mean it.
std::vector<bool> columns_among(const Schema& schema, const Names& names);

/// Small batches are for a next stage that would find them in the cache, and does not care how its input is cut.
StagePointer make_stage(Binder& binder, const Select& query, bool in_small_batches);
/// Input columns that are not `wanted` may be given with a type and a size, but no buffers.
StagePointer make_stage(Binder& binder, const Lateral& query, const Names& wanted);
StagePointer make_stage(Binder& binder, const Over& query, const Names& wanted, bool on_threads);
StagePointer make_stage(Binder& binder, const Sort& query);

/// Builds the batches that a stage gives.
struct Output {
  explicit Output(const Schema& schema);

  std::vector<ColumnBuilder> columns;
  ColumnBuilder kinds{TypeId::TinyInt};
  std::size_t size = 0;

  bool is_full(std::size_t rows = kOutputRows) const;
  void add_kind(RowKind kind) { kinds.append(static_cast<std::int8_t>(kind)); }
  /// Hands on the rows so far, if there are any.
  void flush(const Sink& sink);
};

std::string join(const std::vector<Expression>& expressions);

}  // namespace lanefold
