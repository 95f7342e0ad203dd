#include "stage.hpp"

namespace lanefold {
namespace {

class SelectStage final : public Stage {
 public:
  SelectStage(Binder& binder, const Select& query, bool in_small_batches)
      : Stage(binder.schema()),
        by_row_(binder.job().backend == Backend::Row),
        columns_(bind_columns(binder, query.columns, output_.fields)),
        filter_(query.filter ? binder.bind_condition(*query.filter) : nullptr),
        out_(output_) {
    for (std::size_t i = 0; i < columns_.size(); ++i)
      fields_.push_back(by_row_ ? std::vector<std::size_t>() : columns_[i].field_columns());
    for (std::size_t i = 0; in_small_batches && i < columns_.size(); ++i) {
      if (!is_shared(i)) most_rows_ = 3 * kBlockRows;
    }
    output_.updating = input_.updating;
    std::set<std::size_t> read = binder.columns_used();
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (!is_shared(i)) continue;
      if (const auto own = columns_[i].column()) read.erase(*own);
      for (const std::size_t field : fields_[i]) read.erase(field);
    }
    columns_read_.assign(read.begin(), read.end());
  }

  void explain(std::string& text) const override {
    if (filter_) filter_->explain(text);
    columns_.explain(text);
  }

  void push(const Input& rows, const Sink& sink) override {
    const Input input{rows.batch, rows.rows_before, rows.origins, true, &ahead_};
    std::size_t first = 0;
    for_each_slice(input, [&](const Slice& slice) {
      const std::size_t end = slice.first + slice.size;
      // The first block shows how long the strings are.
      if (slice.first <= first + (filter_ ? 0 : kBlockRows) && (!filter_ || most_rows_ < kHugeRows))
        reserve(std::min(input.batch.size - first, most_rows_ + (filter_ ? kBlockRows : 0)) - (slice.first - first));
      ahead_.clear();
      for (const std::size_t column : columns_read_) ahead_.add(input.batch.columns[column], end, kBlockRows);
      by_row_ ? add_rows(slice) : filter_ ? add_filtered(slice) : add_whole(slice);
      if (end == input.batch.size || out_.is_full(most_rows_) ||
          input.batch.text_bytes(first, end - first) >= kOutputBytes)
        flush(input.batch, std::exchange(first, end), sink);
    });
  }

  void close() override {
    if (filter_) filter_->close();
    columns_.close();
  }

 private:
  /// Large enough for a result column to be on huge pages.
  static constexpr std::size_t kHugeRows = std::size_t{1} << 20;

  /// With no filter, a column that is only passed on is not copied, even into a ROW.
  bool is_shared(std::size_t column) const {
    return !filter_ && (columns_[column].column() || !fields_[column].empty());
  }

  Column shared(std::size_t column, const Batch& source, std::size_t first, std::size_t rows) const {
    if (const auto own = columns_[column].column()) return source.columns[*own].slice(first, rows);
    Column row{columns_[column].type(), rows};
    for (const std::size_t field : fields_[column]) {
      Column values = source.columns[field].slice(first, rows);
      row.children.push_back(values.encoding == Encoding::Plain ? std::move(values) : to_plain(values));
    }
    return row;
  }

  void reserve(std::size_t rows) {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (!is_shared(i)) out_.columns[i].reserve(rows);
    }
  }

  void add_whole(const Slice& slice) {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (is_shared(i)) continue;
      ColumnBuilder& out = out_.columns[i];
      if (const Storage storage = out.type().storage(); storage != Storage::Text && storage != Storage::Cell) {
        // A line is read before it can be written, so the next block's results are asked for too.
        const std::size_t bytes = slice.size * width(storage);
        out.reserve(slice.size);
        ahead_.add(static_cast<const char*>(out.extend(0)) + bytes, bytes);
      }
      columns_[i].evaluate_into(slice, out);
    }
    out_.size += slice.size;
  }

  void add_filtered(const Slice& slice) {
    RowBits passed;
    rows_where(filter_->evaluate(slice, nullptr), true, nullptr, slice.size, passed);
    std::array<std::uint32_t, kBlockRows> rows;
    const std::size_t count = list_rows(passed.data(), slice.size, rows.data());
    if (count == 0) return;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      out_.columns[i].append_rows(columns_[i].evaluate(slice, passed.data()), {rows.data(), count});
    }
    for (std::size_t i = 0; input_.updating && i < count; ++i)
      out_.add_kind(slice.input.batch.kind(slice.first + rows[i]));
    out_.size += count;
  }

  void add_rows(const Slice& slice) {
    std::vector<std::pair<Node*, ColumnBuilder*>> computed;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (!is_shared(i)) computed.emplace_back(&columns_[i], &out_.columns[i]);
    }
    for (std::size_t row = slice.first; row < slice.first + slice.size; ++row) {
      if (filter_ && !is_true(filter_->evaluate_row(slice.input, row))) continue;
      for (const auto& [node, column] : computed) column->append(node->evaluate_row(slice.input, row));
      if (filter_ && input_.updating) out_.add_kind(slice.input.batch.kind(row));
      ++out_.size;
    }
  }

  void flush(const Batch& source, std::size_t first, const Sink& sink) {
    out_.flush([&](Batch batch) {
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        if (is_shared(i)) batch.columns[i] = shared(i, source, first, batch.size);
      }
      if (!filter_ && source.kinds) batch.kinds = source.kinds->slice(first, batch.size);
      sink(std::move(batch));
    });
  }

  std::size_t most_rows_ = kHugeRows;
  bool by_row_;
  NodeList columns_;
  NodePointer filter_;
  Output out_;
  std::vector<std::vector<std::size_t>> fields_;  ///< Of each column that is a ROW of input columns.
  std::vector<std::size_t> columns_read_;
  Lookahead ahead_;
};

}  // namespace

StagePointer make_stage(Binder& binder, const Select& query, bool in_small_batches) {
  return std::make_unique<SelectStage>(binder, query, in_small_batches);
}

}  // namespace lanefold
