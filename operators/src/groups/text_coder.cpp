/// A short string is held in the key's own words. A long one is held in a pool, and the key has its number. A column
/// that first comes as a dictionary has all its strings there, so that its part is small and dense.
#include <algorithm>
#include <numeric>

#include "groups/dictionary_codes.hpp"
#include "groups/key_bytes.hpp"
#include "groups/key_coder.hpp"
#include "groups/text_pool.hpp"

namespace lanefold {
namespace {

/// In place of a size in the first word. The number is in the low bits, and is 0 for NULL.
constexpr std::uint64_t kPooled = std::uint64_t{0x7F} << 56;
/// The longest that is held in words unless longer ones are common, since the longest sets the width of every key.
constexpr std::size_t kShortText = 23;

class TextCoder final : public KeyCoder {
 public:
  TextCoder(const Type& type, WordTable& table, Job& job)
      : nested_(type.storage() == Storage::Cell), table_(table), job_(job) {}

  void encode(const KeyColumn& column, const KeyRows& rows) override {
    if (parts_.empty()) {
      all_pooled_ = column.is_dictionary() && !nested_;
      parts_.push_back(table_.add_part(all_pooled_));
    }
    all_pooled_ ? encode_numbers(column, rows) : encode_words(column, rows);
  }

  void decode(std::span<const GroupId> groups, ColumnBuilder& out) const override {
    constexpr std::size_t kRows = 256;
    std::array<std::array<char, 8 * kMostTextWords>, kRows> inline_texts;
    Room<std::string_view, kRows> texts;
    std::array<std::uint32_t, kRows> all_rows;
    std::iota(all_rows.begin(), all_rows.begin() + std::min(kRows, groups.size()), 0);
    for (; !groups.empty(); groups = groups.subspan(std::min(kRows, groups.size()))) {
      const std::size_t rows = std::min(kRows, groups.size());
      RowBits nulls{};
      for (std::size_t part = 1; part < parts_.size(); ++part) {
        const Strided<std::uint64_t> words = table_.stored<std::uint64_t>(parts_[part]);
        for (std::size_t i = 0; i < rows; ++i) store(&inline_texts[i][8 * part - 1], 0, words[groups[i]]);
      }
      const Strided<char> firsts = table_.stored<char>(parts_[0]);
      for (std::size_t i = 0; i < rows; ++i) {
        const std::uint64_t first = first_word(&firsts[groups[i]]);
        std::memcpy(inline_texts[i].data(), &first, 7);
        if (first == kPooled) nulls[i / 64] |= std::uint64_t{1} << (i % 64);
        texts[i] = first > kPooled ? pool_->text(static_cast<std::uint32_t>(first))
                                   : std::string_view(inline_texts[i].data(), first == kPooled ? 0 : first >> 56);
      }
      for (std::size_t i = 0; nested_ && i < rows; ++i)
        out.append(has_row(nulls.data(), i) ? Value() : Reader(texts[i]).read<Value>());
      if (nested_) continue;
      out.append_rows(Block{&out.type(), texts.data(), nullptr, false, true}, std::span(all_rows).first(rows));
      out.apply_validity(complement(nulls.data(), rows).data(), rows);
    }
  }

  std::size_t bytes() const override { return (pool_ ? pool_->bytes() : 0) + dictionary_.bytes(); }

  void sweep(std::span<const GroupId> groups) override {
    const std::unique_ptr<TextPool> old = std::move(pool_);
    dictionary_.forget();
    for (std::size_t i = 0; old && i < groups.size(); ++i) {
      const std::uint64_t first = first_word(&table_.stored<char>(parts_[0])[groups[i]]);
      if (first <= kPooled) continue;
      const std::string_view text = old->text(static_cast<std::uint32_t>(first));
      std::uint32_t number = 0;
      pool().number({&text, 1}, nullptr, &number);
      // The number is the low half of a word too.
      store(&table_.stored<char>(parts_[0])[groups[i]], 0, number);
    }
  }

 private:
  TextPool& pool() {
    if (!pool_) pool_ = std::make_unique<TextPool>(job_);
    return *pool_;
  }

  std::uint64_t first_word(const char* stored) const {
    return all_pooled_ ? kPooled | load<std::uint32_t>(stored) : load<std::uint64_t>(stored);
  }

  /// Calls `write(row, number)` for the rows that are set.
  template <class Write>
  void pool_rows(const PaddedTexts& texts, const std::uint64_t* chosen, const KeyRows& rows, Write write) {
    std::array<std::uint32_t, kBlockRows> listed;
    Room<std::string_view, kBlockRows> views;
    std::array<std::uint32_t, kBlockRows> numbers;
    if (!any_row(chosen, rows.size)) return;
    const std::size_t count = list_rows(chosen, rows.size, listed.data());
    for (std::size_t i = 0; i < count; ++i) views[i] = texts[listed[i]];
    pool().number({views.data(), count}, rows.ahead, numbers.data());
    for (std::size_t i = 0; i < count; ++i) write(listed[i], numbers[i]);
  }

  void encode_numbers(const KeyColumn& column, const KeyRows& rows) {
    words_.reserve(rows.size * sizeof(std::uint32_t));
    auto* const numbers = reinterpret_cast<std::uint32_t*>(words_.data());
    table_.give(parts_[0], numbers);
    const auto number = [&](std::span<const std::string_view> texts, std::uint32_t* out) {
      pool().number(texts, nullptr, out);
    };
    if (column.is_dictionary() && dictionary_.translate(*column.column, column.first, rows.size, number, numbers))
      return static_cast<void>(++job_.fast_paths[FastPath::DictionaryKeys]);
    const Block block = column.read(reader_, rows.size);
    std::fill_n(numbers, rows.size, 0);
    RowBits both;
    pool_rows({.views = static_cast<const std::string_view*>(block.values)},
              intersect(block.validity, rows.mask, rows.size, both), rows,
              [&](std::size_t row, std::uint32_t found) { numbers[row] = found; });
  }

  /// Reads a plain column where it lies, unless the block is at its very end.
  Block read(const KeyColumn& key, std::size_t rows, PaddedTexts& texts) {
    const Column* const column = key.column;
    if (column != nullptr && column->encoding == Encoding::Plain && column->text != nullptr &&
        (column->has_slack ||
         column->start_of(key.first + rows) + 8 * kMostTextWords <= column->start_of(column->size))) {
      texts = {column->text, static_cast<const std::uint32_t*>(column->values) + column->offset + key.first};
      if (column->validity != nullptr) copy_bits(column->validity, column->offset + key.first, rows, validity_.data());
      return {.validity = column->validity == nullptr ? nullptr : validity_.data(), .contiguous = true, .padded = true};
    }
    const Block block = nested_ ? flattener_.flatten(key.read(reader_, rows), rows) : key.read(reader_, rows);
    texts = {.views = static_cast<const std::string_view*>(block.values)};
    return block;
  }

  /// Short strings are copied to where more may be read than they hold. So is nothing, for a NULL.
  const std::string_view* padded_copy(const Block& block, std::size_t rows) {
    copies_.reserve(rows * (sizeof(std::string_view) + kLongestInlineText));
    auto* const views = reinterpret_cast<std::string_view*>(copies_.data());
    char* next = copies_.data() + rows * sizeof(std::string_view);
    for (std::size_t row = 0; row < rows; ++row) {
      const auto text = has_row(block.validity, row) ? block.get<std::string_view>(row) : std::string_view();
      views[row] = text.size() > kLongestInlineText
                       ? text
                       : std::string_view(std::exchange(next, copy_text(next, text)), text.size());
    }
    return views;
  }

  /// Once, since a string must always be held in the same way.
  void choose_longest_inline(const Block& block, const PaddedTexts& texts, std::size_t rows) {
    std::size_t middling = 0;
    const std::size_t sample = std::min<std::size_t>(rows, 128);
    for_each_row(block.validity, sample, [&](std::size_t row) {
      middling += texts[row].size() > kShortText && texts[row].size() <= kLongestInlineText ? 1 : 0;
    });
    longest_inline_ = 4 * middling > count_rows(block.validity, sample) ? kLongestInlineText : kShortText;
  }

  void encode_words(const KeyColumn& column, const KeyRows& rows) {
    PaddedTexts texts{};
    const Block block = read(column, rows.size, texts);
    if (longest_inline_ == 0) choose_longest_inline(block, texts, rows.size);
    const std::size_t limit = longest_inline_;
    if (!block.padded || (limit > kShortText && !block.contiguous)) texts.views = padded_copy(block, rows.size);
    auto [shortest, longest] = table_.loops().text_sizes(texts, rows.size);
    RowBits pooled{};
    if (shortest > limit) pooled.fill(~std::uint64_t{0});
    if (longest > limit) {
      longest = 0;
      for (std::size_t row = 0; shortest <= limit && row < rows.size; ++row) {
        const std::size_t size = texts[row].size();
        pooled[row / 64] |= std::uint64_t{size > limit} << (row % 64);
        longest = std::max(longest, size > limit ? 0 : size);
      }
    }
    while (8 * parts_.size() - 1 < longest) parts_.push_back(table_.add_part(false));

    words_.reserve(parts_.size() * stride_for(rows.size) * sizeof(std::uint64_t));
    std::array<std::uint64_t*, kMostTextWords> words{};
    for (std::size_t i = 0; i < parts_.size(); ++i)
      table_.give(parts_[i], words[i] = reinterpret_cast<std::uint64_t*>(words_.data()) + i * stride_for(rows.size));
    if (shortest <= limit)
      table_.loops().text_words(texts, rows.size, std::span(words).first(parts_.size()), rows.ahead);

    RowBits replaced = complement(block.validity, rows.size);
    for (std::size_t word = 0; word < words_for(rows.size); ++word) {
      replaced[word] |= pooled[word];
      pooled[word] &= word_of(block.validity, word, rows.size) & word_of(rows.mask, word, rows.size);
    }
    for (std::size_t i = 0; i < parts_.size(); ++i)
      for_each_row(replaced.data(), rows.size,
                   [to = words[i], blank = i == 0 ? kPooled : 0](std::size_t row) { to[row] = blank; });
    pool_rows(texts, pooled.data(), rows,
              [first = words[0]](std::size_t row, std::uint32_t number) { first[row] = kPooled | number; });
  }

  bool nested_;  ///< An ARRAY or a ROW goes by its bytes.
  bool all_pooled_ = false;
  std::size_t longest_inline_ = 0;
  WordTable& table_;
  Job& job_;
  std::vector<WordTable::PartId> parts_;
  std::unique_ptr<TextPool> pool_;
  DictionaryCodes dictionary_;
  BlockReader reader_;
  Flattener flattener_;
  RowBits validity_{};
  Buffer words_;
  Buffer copies_;
};

}  // namespace

std::unique_ptr<KeyCoder> make_text_coder(const Type& type, WordTable& table, Job& job) {
  return std::make_unique<TextCoder>(type, table, job);
}

}  // namespace lanefold
