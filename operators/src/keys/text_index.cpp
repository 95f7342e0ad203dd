
#include "keys/key_bytes.hpp"
#include "keys/key_index.hpp"
#include "keys/slot_table.hpp"
#include "keys/text_hash.hpp"

namespace lanefold {
namespace {

/// A key of up to 15 bytes is held whole, with its size in the last byte. A longer one is held as its hash, and as
/// kLong plus the place of its size and bytes in an arena.
struct TextKey {
  std::uint64_t first;
  std::uint64_t second;

  static constexpr std::size_t kMostInline = 15;
  static constexpr std::uint64_t kLong = std::uint64_t{0xFF} << 56;
  bool is_long() const { return second >= kLong; }
};

constexpr auto kPrefixMasks = [] {
  std::array<UInt128, TextKey::kMostInline + 1> masks{};
  for (std::size_t size = 0; size < masks.size(); ++size) masks[size] = (UInt128{1} << (8 * size)) - 1;
  return masks;
}();

class TextIndex final : public KeyIndex {
 public:
  explicit TextIndex(const std::vector<Type>& types)
      : encoded_(types.size() > 1 || types[0].storage() != Storage::Text), keys_(1) {}

  void look_up(std::span<const Block> keys, std::size_t rows, GroupId* out) override {
    const Block texts = encoded_ ? encoder_.encode(keys, rows) : keys[0];
    look_up_valid<std::string_view>(
        texts.values, texts.validity, rows, out, [&](const void* valid, std::size_t count, GroupId* ids) {
          look_up_texts(static_cast<const std::string_view*>(valid), count, texts.padded, ids);
        });
  }

  void write_keys(std::span<const GroupId> groups, std::span<ColumnBuilder> out) const override {
    for (const GroupId group : groups) {
      if (is_null(group)) {
        out[0].append_null();
      } else {
        encoded_ ? decode_key(text_of(keys_[group + 1]), out) : out[0].append(text_of(keys_[group + 1]));
      }
    }
  }

  std::size_t bytes() const override {
    return capacity_bytes(keys_) + arena_.capacity() + table_.bytes() + ids().bytes();
  }

 private:
  std::string_view text_of(const TextKey& key) const {
    if (!key.is_long()) return {reinterpret_cast<const char*>(&key), key.second >> 56};
    const char* entry = arena_.data() + (key.second - TextKey::kLong);
    return {entry + sizeof(std::size_t), load<std::size_t>(entry)};
  }

  static std::uint64_t hash(const TextKey& key, std::uint64_t seed) {
    const UInt128 product = UInt128{key.first ^ seed} * (std::min(key.second, TextKey::kLong) ^ std::rotl(seed, 29));
    return (static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64)) * 0x9E3779B97F4A7C15;
  }
  auto hash_of_tag() const {
    return [this](std::size_t tag) { return hash(keys_[tag], table_.seed()); };
  }

  void look_up_texts(const std::string_view* texts, std::size_t rows, bool padded, GroupId* out) {
    std::array<TextKey, kBlockRows> probes;
    const std::uint64_t seed = table_.seed();
    bool any_long = false;
    for (std::size_t row = 0; row < rows; ++row) {
      const std::string_view text = texts[row];
      if (text.size() > TextKey::kMostInline) {
        probes[row] = {TextHash{}(text, seed), TextKey::kLong};
        any_long = true;
        continue;
      }
      const UInt128 bytes = padded ? load<UInt128>(text.data()) & kPrefixMasks[text.size()] : load_short(text);
      probes[row] = {static_cast<std::uint64_t>(bytes), static_cast<std::uint64_t>(bytes >> 64) | (text.size() << 56)};
    }

    // With room for a whole block of new keys, the array cannot move during the lookup.
    grow_to(keys_, ids().end() + rows + 1);
    const auto hash_row = [&](std::size_t row) { return hash(probes[row], seed); };
    const auto same_short = [&, keys = keys_.data()](std::uint32_t tag, std::size_t row) {
      return ((keys[tag].first ^ probes[row].first) | (keys[tag].second ^ probes[row].second)) == 0;
    };
    const auto same = [&, keys = keys_.data()](std::uint32_t tag, std::size_t row) {
      if (!probes[row].is_long()) return same_short(tag, row);
      return keys[tag].first == probes[row].first && text_of(keys[tag]) == texts[row];
    };
    const auto add = [&](std::size_t row) -> std::uint32_t {
      if (!table_.has_room_for(ids().size() + 1)) return 0;
      const std::uint32_t tag = take_id() + 1;
      keys_[tag] = probes[row].is_long() ? TextKey{probes[row].first, store_long(arena_, texts[row])} : probes[row];
      return tag;
    };
    while (!(any_long ? table_.look_up(rows, keys_.data(), hash_row, same, add, out)
                      : table_.look_up(rows, keys_.data(), hash_row, same_short, add, out)))
      rebuild();
  }

  /// Reads no byte past the string, with two loads that overlap.
  static UInt128 load_short(std::string_view text) {
    const auto ends = [&]<class Word>(Word) {
      const std::size_t rest = text.size() - sizeof(Word);
      return load<Word>(text.data()) | (UInt128{load<Word>(text.data() + rest)} << (8 * rest));
    };
    if (text.size() >= 8) return ends(std::uint64_t{});
    if (text.size() >= 4) return ends(std::uint32_t{});
    if (text.size() >= 2) return ends(std::uint16_t{});
    return text.empty() ? 0 : load<std::uint8_t>(text.data());
  }

  static std::uint64_t store_long(Buffer& arena, std::string_view text) {
    const std::size_t place = arena.size();
    char* entry = arena.extend(sizeof(std::size_t) + text.size());
    store(entry, 0, text.size());
    copy_text(entry + sizeof(std::size_t), text);
    return TextKey::kLong + place;
  }

  void rebuild() {
    table_.clear(ids().size() + ids().size() / 2 + 1);
    table_.fill(
        ids().end(), [&](std::uint32_t tag) { return is_in_table(tag - 1); }, hash_of_tag());
  }

  void sweep_arena() {
    Buffer swept;
    for (TextKey& key : keys_) {
      if (key.is_long()) key.second = store_long(swept, text_of(key));
    }
    arena_ = std::move(swept);
    garbage_ = 0;
  }

  void erase_key(GroupId group) override {
    table_.erase(group + 1, hash_of_tag());
    TextKey& key = keys_[group + 1];
    if (key.is_long()) garbage_ += sizeof(std::size_t) + text_of(key).size();
    key = {};
    if (garbage_ > arena_.size() / 2 + keys_.size()) sweep_arena();
  }

  void keep_keys(std::span<const GroupId> groups) override {
    PageVector<TextKey> kept(groups.size() + 1);
    for (std::size_t i = 0; i < groups.size(); ++i) {
      if (!is_null(static_cast<GroupId>(i))) kept[i + 1] = keys_[groups[i] + 1];
    }
    keys_ = std::move(kept);
    sweep_arena();
    rebuild();
  }

  bool encoded_;  ///< A lone string is its own bytes. Any other key is encoded first.
  KeyEncoder encoder_;
  PageVector<TextKey> keys_;  ///< By tag.
  SlotTable table_;
  Buffer arena_;
  std::size_t garbage_ = 0;
};

}  // namespace

std::unique_ptr<KeyIndex> make_text_index(const std::vector<Type>& types) { return std::make_unique<TextIndex>(types); }

}  // namespace lanefold
