#include "keys/key_cache.hpp"

#include <algorithm>

namespace lanefold {
namespace {

constexpr int kMostBits = 20;
/// Past this a column's own index costs as much as the key's.
constexpr std::size_t kMostValues = std::size_t{1} << 15;
constexpr std::size_t kMostShortBytes = 7;

/// Each string as its bytes and a 1 above them. False if one is too long for that.
bool pack_short_texts(const Block& texts, std::size_t rows, std::uint64_t* __restrict words) {
  std::size_t sizes = 0;
  const auto pack = [&, values = texts.values](auto read) {
    for (std::size_t row = 0; row < rows; ++row) {
      const auto text = load<std::string_view>(values, row);
      const std::uint64_t mark = std::uint64_t{1} << (8 * text.size() % 64);
      words[row] = (read(text) & (mark - 1)) | mark;
      sizes |= text.size();
    }
  };
  if (texts.padded) {
    pack([](std::string_view text) { return load<std::uint64_t>(text.data()); });
  } else {
    pack([](std::string_view text) {
      std::array<char, 8> word{};
      copy_text(word.data(), text.substr(0, kMostShortBytes));
      return load<std::uint64_t>(word.data());
    });
  }
  return sizes <= kMostShortBytes;
}

/// Each row outside the mask gets the code of the first row inside.
void copy_into_gaps(const std::uint64_t* mask, std::size_t rows, std::uint32_t* codes) {
  std::size_t inside = 0;
  while (!has_row(mask, inside)) ++inside;
  RowBits gaps;
  for (std::size_t word = 0; word < words_for(rows); ++word) gaps[word] = ~mask[word];
  for_each_row(gaps.data(), rows, [&](std::size_t row) { codes[row] = codes[inside]; });
}

}  // namespace

std::unique_ptr<KeyCache> KeyCache::for_keys(const NodeList& keys) {
  auto cache = std::make_unique<KeyCache>();
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const Type& type = keys[i].type();
    const bool text = type.storage() == Storage::Text;
    if (!keys[i].column() || !(text || (keys.size() > 1 && fits_word({type})))) return nullptr;
    cache->coders_.push_back({*keys[i].column(), ColumnBuilder(type)});
  }
  return keys.size() == 0 ? nullptr : std::move(cache);
}

std::size_t KeyCache::bytes() const {
  std::size_t total = capacity_bytes(tags_);
  for (const Coder& coder : coders_) total += coder.values ? coder.values->bytes() : 0;
  return total;
}

std::size_t KeyCache::code_entries(Coder& coder, const Slice& slice, std::uint32_t* codes) {
  const Column& column = slice.input.batch.columns[coder.column];
  const Column& entries = column.children[0];
  if (slice.first == 0 || !coder.knows_batch || coder.values) {
    // While its owner lives, the same address holds the same dictionary.
    const bool same = entries.owner && coder.owner.lock() == entries.owner && entries.size == coder.dictionary.size &&
                      entries.values == coder.dictionary.values && entries.offset == coder.dictionary.offset;
    stale_ = stale_ || !same;
    coder.values.reset();
    coder.owner = entries.owner;
    coder.dictionary = {.size = entries.size, .offset = entries.offset, .values = entries.values};
    coder.knows_batch = true;
  }
  column.read_dictionary_indices(slice.first, slice.size, codes);
  return entries.size + 1;
}

std::size_t KeyCache::code_values(Coder& coder, const Slice& slice, std::uint32_t* codes) {
  static const Type word_type = TypeId::BigInt;
  Block block = coder.reader.read(slice.input.batch.columns[coder.column], slice.first, slice.size);
  std::array<std::uint64_t, kBlockRows> words;
  if (block.type->storage() == Storage::Text) {
    if (!pack_short_texts(block, slice.size, words.data())) return 0;
    block = {&word_type, words.data(), block.validity};
  }
  if (!coder.values) {
    coder.values = make_word_index({*block.type});
    coder.owner.reset();
    stale_ = true;
  }
  coder.values->look_up({&block, 1}, slice.size, codes);
  return coder.values->ids().end() > kMostValues ? 0 : coder.values->ids().end();
}

/// Keys that keep leaving, or dictionaries that keep changing, must not have a large table cleared for every block.
bool KeyCache::try_clear(int bits, const Slice& slice) {
  const std::int64_t cost = (std::int64_t{1} << bits) / 4;
  if (cost > credit_ + static_cast<std::int64_t>(slice.input.batch.size - slice.first)) return false;
  credit_ -= cost;
  tags_.assign(std::size_t{1} << bits, 0);
  stale_ = false;
  return true;
}

bool KeyCache::look_up(const Slice& slice, const std::uint64_t* mask, KeyIndex& index, GroupId* __restrict out) {
  if (given_up_) return false;
  const std::size_t rows = slice.size;
  credit_ = std::min(credit_ + static_cast<std::int64_t>(rows), std::int64_t{1} << kMostBits);
  std::array<std::uint32_t, kBlockRows> codes;
  int shift = 0;
  for (Coder& coder : coders_) {
    std::uint32_t* own = &coder == coders_.data() ? codes.data() : out;
    const bool is_dictionary = slice.input.batch.columns[coder.column].encoding == Encoding::Dictionary;
    const std::size_t count = is_dictionary ? code_entries(coder, slice, own) : code_values(coder, slice, own);
    const auto bits = static_cast<int>(std::bit_width(count - 1));
    if (count == 0 || shift + bits > kMostBits) {
      *this = {};
      given_up_ = true;
      return false;
    }
    stale_ = std::exchange(coder.bits, bits) != bits || stale_;
    for (std::size_t row = 0; own == out && row < rows; ++row) codes[row] |= out[row] << shift;
    shift += bits;
  }
  if (stale_ && !try_clear(shift, slice)) return false;

  if (mask != nullptr) copy_into_gaps(mask, rows, codes.data());
  const std::uint32_t* const tags = tags_.data();
  std::uint32_t marks = 0;
  for (std::size_t row = 0; row < rows; ++row) marks |= out[row] = tags[codes[row]] - 1;
  if (marks >= kMaxGroups) look_up_missed(slice, mask, codes.data(), index, out);
  return true;
}

void KeyCache::look_up_missed(const Slice& slice, const std::uint64_t* mask, const std::uint32_t* codes,
                              KeyIndex& index, GroupId* out) {
  std::array<std::uint32_t, kBlockRows> rows;
  std::size_t count = 0;
  stale_ = true;  // Until every mark below is replaced.
  for (std::uint32_t row = 0; row < slice.size; ++row) {
    if (tags_[codes[row]] != 0 || !has_row(mask, row)) continue;
    tags_[codes[row]] = 1;  // So that a key's further rows are not looked up too.
    rows[count++] = row;
  }
  std::vector<Block> keys;
  for (Coder& coder : coders_) {
    coder.missed.clear();
    coder.missed.append_rows(slice.input.batch.columns[coder.column].slice(slice.first, slice.size),
                             {rows.data(), count});
    keys.push_back(coder.reader.read(coder.missed.view(), 0, count));
  }
  std::array<GroupId, kBlockRows> found;
  index.look_up(keys, count, found.data());
  for (std::size_t i = 0; i < count; ++i) tags_[codes[rows[i]]] = found[i] + 1;
  for (std::size_t row = 0; row < slice.size; ++row) out[row] = tags_[codes[row]] - 1;
  stale_ = false;
}

}  // namespace lanefold
