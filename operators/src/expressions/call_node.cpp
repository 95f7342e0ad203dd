#include <lanefold/scalar_kernel.hpp>

#include "expressions/node.hpp"

namespace lanefold {
namespace {

class CallNode final : public Node {
 public:
  CallNode(const Resolution& call, std::vector<NodePointer> arguments)
      : Node(call.context.result, {}),
        call_(call),
        arguments_(std::move(arguments)),
        kernel_(open_as<ScalarKernel>(call_)),
        results_(type()) {}

  Block evaluate(const Slice& slice, const std::uint64_t* active) override {
    if (takes_columns(slice, active)) return read_ahead(slice);
    results_.clear();
    append_results(slice, active, results_);
    const bool is_fixed = type().storage() != Storage::Text && type().storage() != Storage::Cell;
    return is_fixed ? results_.block() : reader_.read(results_.view(), 0, slice.size);
  }
  void evaluate_into(const Slice& slice, ColumnBuilder& out) override {
    takes_columns(slice, nullptr) ? out.append_block(read_ahead(slice), slice.size)
                                  : append_results(slice, nullptr, out);
  }

  Datum evaluate_row(const Input& input, std::size_t row) override {
    const auto arguments = arguments_.evaluate_row(input, row);
    try {
      return kernel_->evaluate_row(arguments);
    } catch (...) {
      fail_in(call_.context.function, input.describe(row), current_error_message());
    }
  }

  std::vector<std::size_t> field_columns() const override {
    std::vector<std::size_t> columns;
    for (std::size_t i = 0; kernel_->gives_its_arguments() && i < arguments_.size(); ++i) {
      const std::optional<std::size_t> column = arguments_[i].column();
      if (!column || !arguments_[i].type().children.empty()) return {};
      columns.push_back(*column);
    }
    return columns;
  }

  void close() override {
    arguments_.close();
    close_function(*kernel_, call_.context.function);
  }
  void explain(std::string& text) const override {
    arguments_.explain(text);
    text += explain_call(call_, *kernel_);
  }

 private:
  /// Rows ahead may be computed only if no filter or branch could leave one of them out.
  bool takes_columns(const Slice& slice, const std::uint64_t* active) const {
    return active == nullptr && slice.input.is_read_whole && kernel_->rows_per_call() > kBlockRows;
  }

  Block read_ahead(const Slice& slice) {
    const std::size_t offset = slice.first % kernel_->rows_per_call();
    if (offset == 0) {
      const std::size_t rows = std::min(kernel_->rows_per_call(), slice.input.batch.size - slice.first);
      slice.input.batch.check_rows(slice.first, rows);
      std::vector<Column> columns;
      for (std::size_t i = 0; i < arguments_.size(); ++i) columns.push_back(whole_column(arguments_[i], slice, rows));
      try {
        ahead_ = kernel_->evaluate_columns(columns, rows);
      } catch (...) {
        fail_in(call_.context.function, slice.input.describe(slice.first) + " or after", current_error_message());
      }
    }
    return reader_.read(ahead_, offset, slice.size);
  }

  static Column whole_column(Node& node, const Slice& from, std::size_t rows) {
    if (node.column()) return from.input.batch.columns[*node.column()].slice(from.first, rows);
    ColumnBuilder column(node.type());
    for (std::size_t done = 0; done < rows; done += kBlockRows)
      node.evaluate_into({from.input, from.first + done, std::min(kBlockRows, rows - done)}, column);
    return column.finish();
  }

  void append_results(const Slice& slice, const std::uint64_t* active, ColumnBuilder& out) {
    const auto arguments = arguments_.evaluate(slice, active);
    try {
      kernel_->evaluate(arguments, slice.size, active, out, slice.input.ahead);
    } catch (const RowError& error) {
      fail_in(call_.context.function, slice.input.describe(slice.first + error.position()), error.what());
    }
  }

  Resolution call_;
  NodeList arguments_;
  std::unique_ptr<ScalarKernel> kernel_;
  ColumnBuilder results_;
  Column ahead_;
  BlockReader reader_;
};

}  // namespace

NodePointer make_call(const Resolution& call, std::vector<NodePointer> arguments) {
  return std::make_unique<CallNode>(call, std::move(arguments));
}

}  // namespace lanefold
