#pragma once

#include <memory>
#include <string>

#include <lanefold/archive.hpp>
#include <lanefold/operator.hpp>

#include "expressions/binder.hpp"

namespace lanefold {

/// Output is handed on when it reaches either size, which keeps it in bounds and well below Arrow's 2 GiB of strings.
inline constexpr std::size_t kOutputRows = std::size_t{1} << 16;
inline constexpr std::size_t kOutputBytes = std::size_t{1} << 28;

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

  /// The input columns that it reads, if its output is also the same however its input is cut into batches.
  virtual std::optional<std::set<std::size_t>> modest_needs() const { return std::nullopt; }
  /// Lets the stage leave other columns empty, and give batches small enough for the next to find them in the cache.
  virtual void give_only(const std::set<std::size_t>& /*columns*/) {}
  /// Makes a stage for which `can_filter` holds see only the rows that pass.
  virtual void filter_by(const Catalog& /*catalog*/, const Expression& /*condition*/) {}

  virtual void push(const Input& input, const Sink& sink) = 0;
  /// False if the stage does not go by time.
  virtual bool advance_watermark(std::int64_t /*watermark*/, const Sink& /*sink*/) { return false; }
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

StagePointer make_stage(Binder& binder, const Select& query);
StagePointer make_stage(Binder& binder, const Lateral& query);
StagePointer make_stage(Binder& binder, const Aggregate& query);
StagePointer make_stage(Binder& binder, const Window& query);
StagePointer make_stage(Binder& binder, const Over& query);
StagePointer make_stage(Binder& binder, const Sort& query);

/// Whether the stage for `query` can do the work of a filter just before it.
bool can_filter(const Schema& input, const Aggregate& query);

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
