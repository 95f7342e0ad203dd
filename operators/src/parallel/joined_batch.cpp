#include "parallel/joined_batch.hpp"

#include <algorithm>
#include <cstring>

namespace lanefold {
namespace {

/// A bitmap that several threads fill. They share the words in which one part ends and the next starts.
class SharedBits {
 public:
  /// `starts` ends with the total.
  explicit SharedBits(std::span<const std::size_t> starts) {
    buffer_.reserve((starts.back() / 64 + 1) * sizeof(std::uint64_t));
    for (const std::size_t start : starts) words()[start / 64] = 0;
  }
  std::uint64_t* words() const { return reinterpret_cast<std::uint64_t*>(buffer_.data()); }

  /// With no `bits`, all are set.
  void put(const void* bits, std::size_t first, std::size_t rows) const {
    const auto read = [&](std::size_t from, std::size_t count, std::uint64_t* out) {
      bits == nullptr ? void(std::fill_n(out, words_for(count), ~std::uint64_t{0})) : copy_bits(bits, from, count, out);
    };
    const auto put_shared = [&](std::size_t from, std::size_t count) {
      if (count == 0) return;
      std::uint64_t word = 0;
      read(from, count, &word);
      __atomic_fetch_or(&words()[(first + from) / 64], word_of(&word, 0, count) << (first + from) % 64,
                        __ATOMIC_RELAXED);
    };
    const std::size_t head = std::min(rows, (64 - first % 64) % 64);
    const std::size_t body = (rows - head) / 64 * 64;
    put_shared(0, head);
    read(head, body, &words()[(first + head) / 64]);
    put_shared(head + body, rows - head - body);
  }

 private:
  Buffer buffer_;
};

class JoinedColumn {
 public:
  explicit JoinedColumn(std::vector<const Column*> parts) : parts_(std::move(parts)), type_(parts_[0]->type) {
    for (const Column* part : parts_) {
      rows_.push_back(rows_.back() + part->size);
      items_.push_back(items_.back() + (has_offsets() ? part->start_of(part->size) : 0));
    }
    ColumnBuilder::check_offset(items_.back());
    if (std::ranges::any_of(parts_, &Column::validity)) buffers_->validity.emplace(rows_);
    if (type_.storage() == Storage::Bool) buffers_->booleans.emplace(rows_);
    buffers_->values.reserve((rows_.back() + 1) * value_bytes());
    if (has_offsets()) store(buffers_->values.data(), 0, std::int32_t{0});
    if (type_.storage() == Storage::Text) buffers_->text.reserve(items_.back());
    for (std::size_t i = 0; i < type_.children.size(); ++i) {
      std::vector<const Column*> own;
      for (const Column* part : parts_) own.push_back(&part->children[i]);
      children_.emplace_back(std::move(own));
    }
  }

  void copy(std::size_t index) const {
    const Column& part = *parts_[index];
    if (buffers_->validity) buffers_->validity->put(part.validity, rows_[index], part.size);
    if (buffers_->booleans) buffers_->booleans->put(part.values, rows_[index], part.size);
    char* const values = buffers_->values.data() + rows_[index] * value_bytes();
    if (has_offsets()) {
      const auto before = static_cast<std::int32_t>(items_[index]);
      for (std::size_t end = 1; end <= part.size; ++end)
        store(values, end, before + load<std::int32_t>(part.values, end));
    } else {
      std::memcpy(values, part.values, part.size * value_bytes());
    }
    if (part.text != nullptr) std::memcpy(buffers_->text.data() + items_[index], part.text, part.start_of(part.size));
    for (const JoinedColumn& child : children_) child.copy(index);
  }

  Column finish() const {
    Column column{.type = type_,
                  .size = rows_.back(),
                  .has_slack = true,
                  .validity = buffers_->validity ? buffers_->validity->words() : nullptr,
                  .values = buffers_->values.data(),
                  .text = buffers_->text.data(),
                  .owner = buffers_};
    if (buffers_->booleans) column.values = buffers_->booleans->words();
    for (const JoinedColumn& child : children_) column.children.push_back(child.finish());
    return column;
  }

 private:
  struct Buffers {
    std::optional<SharedBits> validity;
    std::optional<SharedBits> booleans;
    Buffer values;
    Buffer text;
  };

  bool has_offsets() const { return type_.storage() == Storage::Text || type_.id == TypeId::Array; }
  std::size_t value_bytes() const { return parts_[0]->value_bytes(); }

  std::vector<const Column*> parts_;
  const Type& type_;
  std::vector<std::size_t> rows_{0};   ///< Before each part.
  std::vector<std::size_t> items_{0};  ///< The same for the bytes of strings, or the items of arrays.
  std::shared_ptr<Buffers> buffers_ = std::make_shared<Buffers>();
  std::vector<JoinedColumn> children_;
};

}  // namespace

Batch joined(std::span<const Batch> parts, Workers& workers) {
  std::vector<const Batch*> filled;
  for (const Batch& part : parts) {
    if (part.size > 0) filled.push_back(&part);
  }
  if (filled.size() <= 1) return filled.empty() ? Batch() : *filled[0];
  std::vector<JoinedColumn> columns;
  const auto add = [&](auto column_of) {
    std::vector<const Column*> own;
    for (const Batch* part : filled) own.push_back(&column_of(*part));
    columns.emplace_back(std::move(own));
  };
  for (std::size_t i = 0; i < filled[0]->columns.size(); ++i)
    add([i](const Batch& part) -> const Column& { return part.columns[i]; });
  if (filled[0]->kinds) add([](const Batch& part) -> const Column& { return *part.kinds; });
  workers.run([&](std::size_t index) {
    for (std::size_t i = 0; index < filled.size() && i < columns.size(); ++i) columns[i].copy(index);
  });
  Batch whole;
  for (const Batch* part : filled) whole.size += part->size;
  for (std::size_t i = 0; i < filled[0]->columns.size(); ++i) whole.columns.push_back(columns[i].finish());
  if (filled[0]->kinds) whole.kinds = columns.back().finish();
  return whole;
}

}  // namespace lanefold
