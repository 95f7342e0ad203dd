#include "expressions/node.hpp"

namespace lanefold {
namespace {

class DictionaryNode final : public Node {
 public:
  DictionaryNode(const Type& type, std::vector<NodePointer> function, std::size_t column)
      : Node(type, std::move(function)), column_(column), picked_(type) {}

  Block evaluate(const Slice& slice, const std::uint64_t* active) override {
    if (!prepare(slice)) return child(0).evaluate(slice, active);
    picked_.clear();
    pick(slice, picked_);
    return reader_.read(picked_.view(), 0, slice.size);
  }
  void evaluate_into(const Slice& slice, ColumnBuilder& out) override {
    prepare(slice) ? pick(slice, out) : child(0).evaluate_into(slice, out);
  }
  Datum evaluate_row(const Input& input, std::size_t row) override { return child(0).evaluate_row(input, row); }

 private:
  /// Whether `results_` holds a result for each entry of this batch's dictionary, and then one for NULL.
  bool prepare(const Slice& slice) {
    const Batch& batch = slice.input.batch;
    const Column& source = batch.columns[column_];
    if (source.encoding != Encoding::Dictionary || 2 * source.children[0].size > batch.size) return false;
    // Every batch starts at a later row of the input than the last did, which tells batches apart.
    const std::uint64_t start = slice.input.rows_before + slice.input.origin(0);
    if (std::exchange(prepared_for_, start) == start) return results_.has_value();
    results_.reset();

    ColumnBuilder entries(source.type);
    for (std::size_t i = 0; i < source.children[0].size; ++i) entries.append(source.children[0].at(i));
    entries.append_null();
    Batch small{entries.size(), std::vector<Column>(column_), std::nullopt};
    small.columns.push_back(entries.finish());
    ColumnBuilder results(type());
    try {
      for_each_slice(Input{small}, [&](const Slice& part) { child(0).evaluate_into(part, results); });
    } catch (const Error&) {
      return false;  // No row may use the entry that failed. The ordinary path finds out.
    }
    results_ = results.finish();
    return true;
  }

  void pick(const Slice& slice, ColumnBuilder& out) {
    std::array<std::uint32_t, kBlockRows> entries;
    slice.input.batch.columns[column_].read_dictionary_indices(slice.first, slice.size, entries.data());
    out.append_rows(*results_, {entries.data(), slice.size});
  }

  std::size_t column_;
  std::optional<std::uint64_t> prepared_for_;
  std::optional<Column> results_;
  ColumnBuilder picked_;
  BlockReader reader_;
};

}  // namespace

NodePointer make_dictionary_shortcut(NodePointer function, std::size_t column) {
  const Type type = function->type();
  return std::make_unique<DictionaryNode>(type, only(std::move(function)), column);
}

}  // namespace lanefold
