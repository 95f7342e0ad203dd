#include <exception>

#include <lanefold/table_kernel.hpp>

#include "stage.hpp"

namespace lanefold {
namespace {

class LateralStage final : public Stage {
 public:
  LateralStage(Binder& binder, const Lateral& query, BoundCall bound, const Names& wanted)
      : Stage(binder.schema()),
        call_(std::move(bound.call)),
        arguments_(std::move(bound.arguments)),
        kernel_(open_as<TableKernel>(call_)),
        left_(query.left),
        yielded_(output_fields(call_.context.result, call_.context.function)),
        is_wanted_(columns_among(input_, wanted)),
        readers_(input_.fields.size()),
        out_(input_) {
    output_ = input_;
    for (Field& field : aliased(query.call, output_fields(call_.context.result, call_.context.function))) {
      output_.fields.push_back(std::move(field));
    }
    identity_ = (left_ ? "left lateral " : "lateral ") + to_string(query.call);
    yielded_.limit = kRowsPerDrain;
    yielded_.drain = [this] { drain(); };
  }

  void explain(std::string& text) const override {
    arguments_.explain(text);
    text += explain_call(call_, *kernel_);
  }

  void push(const Input& input, const Sink& sink) override {
    sink_ = &sink;
    for_each_slice(input, [&](const Slice& slice) {
      slice_ = &slice;
      kernel_->backend() == Backend::Row ? join_rows(slice) : join_block(slice);
    });
    flush();
  }

  void close() override {
    arguments_.close();
    close_function(*kernel_, call_.context.function);
  }

 private:
  /// However much one row yields, no output batch has more rows than this.
  static constexpr std::size_t kMostRows = 8 * kBlockRows;
  /// How often the size in bytes is looked at.
  static constexpr std::size_t kRowsPerDrain = kBlockRows / 4;

  void join_block(const Slice& slice) {
    const auto arguments = arguments_.evaluate(slice, nullptr);
    blocks_.clear();
    for (std::size_t i = 0; i < readers_.size(); ++i)
      blocks_.push_back(is_wanted_[i] ? readers_[i].read(slice.input.batch.columns[i], slice.first, slice.size)
                                      : Block());
    try {
      kernel_->evaluate(arguments, slice.size, left_, yielded_);
    } catch (const RowError& error) {
      fail_at(slice.first + error.position(), error.what());
    }
    drain();
  }

  void join_rows(const Slice& slice) {
    for (std::uint32_t row = 0; row < slice.size; ++row) {
      const auto arguments = arguments_.evaluate_row(slice.input, slice.first + row);
      const std::uint64_t before = yielded_.total;
      yielded_.tag = row;
      try {
        kernel_->evaluate_row(arguments, yielded_);
      } catch (...) {
        fail_at(slice.first + row, current_error_message());
      }
      if (left_ && yielded_.total == before) yielded_.add_null_row();
      copy_left_side();
    }
    drain();
  }

  /// A failure further down the chain passes through the function that is collecting, but is not its fault.
  [[noreturn]] void fail_at(std::size_t row, const std::string& cause) const {
    if (sink_error_) std::rethrow_exception(sink_error_);
    fail_in(call_.context.function, slice_->input.describe(row), cause);
  }

  void copy_left_side() {
    const Batch& batch = slice_->input.batch;
    const std::span rows = std::span(yielded_.tags).subspan(out_.size);
    for (std::size_t i = 0; i < out_.columns.size(); ++i) {
      if (!is_wanted_[i]) continue;
      if (kernel_->backend() != Backend::Row) {
        out_.columns[i].append_rows(blocks_[i], rows);
        continue;
      }
      for (const std::uint32_t row : rows) out_.columns[i].append(batch.columns[i].at(slice_->first + row));
    }
    for (std::size_t i = 0; input_.updating && i < rows.size(); ++i) out_.add_kind(batch.kind(slice_->first + rows[i]));
    out_.size += rows.size();
  }

  void drain() {
    try {
      copy_left_side();
      std::size_t bytes = 0;
      for (const ColumnBuilder& column : yielded_.columns) bytes += column.bytes();
      if (out_.is_full(kMostRows) || bytes >= kOutputBytes) flush();
      yielded_.limit = std::min(out_.size + kRowsPerDrain, kMostRows);
    } catch (...) {
      sink_error_ = std::current_exception();
      throw;
    }
  }

  void flush() {
    out_.flush([&](Batch batch) {
      for (std::size_t i = 0; i < is_wanted_.size(); ++i) {
        if (!is_wanted_[i]) batch.columns[i] = {input_.fields[i].type, batch.size};
      }
      for (ColumnBuilder& column : yielded_.columns) batch.columns.push_back(column.finish());
      yielded_.tags.clear();
      (*sink_)(std::move(batch));
    });
    yielded_.limit = kRowsPerDrain;
  }

  Resolution call_;
  NodeList arguments_;
  std::unique_ptr<TableKernel> kernel_;
  bool left_;
  Rows yielded_;
  std::vector<bool> is_wanted_;
  std::vector<BlockReader> readers_;
  std::vector<Block> blocks_;
  Output out_;  ///< The input's columns, once for each yielded row.
  const Slice* slice_ = nullptr;
  const Sink* sink_ = nullptr;
  std::exception_ptr sink_error_;
};

}  // namespace

StagePointer make_stage(Binder& binder, const Lateral& query, const Names& wanted) {
  BoundCall bound = binder.bind_call(query.call);
  const FunctionInfo& info = bound.call.overload->info;
  if (info.kind != FunctionKind::Table) {
    throw Error(info.name + " is of the kind " + std::string(to_string(info.kind)) +
                ", but a lateral join needs a table function");
  }
  if (query.call.distinct || !query.call.filter.empty())
    throw Error("DISTINCT and FILTER need an aggregate, and " + info.name + " is a table function");
  return std::make_unique<LateralStage>(binder, query, std::move(bound), wanted);
}

}  // namespace lanefold
