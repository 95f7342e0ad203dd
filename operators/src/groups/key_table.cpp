/// The vectorized engine's key index: a coder for each column, and one table of their parts.
#include "groups/key_coder.hpp"

namespace lanefold {
namespace {

class KeyTable final : public KeyIndex {
 public:
  KeyTable(const std::vector<Type>& types, Job& job, GroupTable& table) : words_(job, table, ids_) {
    for (const Type& type : types) {
      std::unique_ptr<KeyCoder> number = make_number_coder(type, words_);
      coders_.push_back(number ? std::move(number) : make_text_coder(type, words_, job));
    }
  }

  void look_up(const KeyRows& rows, GroupId* out) override {
    // Erased keys leave their strings behind. Sweeping waits until as many new ones have come to pay for it.
    if (has_erased_ && coders_bytes() > 2 * swept_bytes_ + 8 * ids_.end() + (std::size_t{1} << 16)) sweep();
    for (std::size_t i = 0; i < coders_.size(); ++i) coders_[i]->encode(rows.columns[i], rows);
    words_.look_up(rows.size, rows.mask, rows.ahead, out);
  }

  void write_keys(std::span<const GroupId> groups, std::span<ColumnBuilder> out) const override {
    for (std::size_t first = 0; first < groups.size(); first += kBlockRows) {
      for (std::size_t i = 0; i < out.size(); ++i)
        coders_[i]->decode(groups.subspan(first, std::min(kBlockRows, groups.size() - first)), out[i]);
    }
  }

  std::size_t bytes() const override { return words_.bytes() + coders_bytes() + ids_.bytes(); }

  void erase(GroupId group) override {
    words_.erase(group);
    ids_.give_back(group);
    has_erased_ = true;
  }

  void keep(std::span<const GroupId> groups) override {
    ids_.renumber(groups.size());
    sweep();
  }

 private:
  std::size_t coders_bytes() const {
    std::size_t total = 0;
    for (const auto& coder : coders_) total += coder->bytes();
    return total;
  }

  void sweep() {
    const std::vector<GroupId> groups = ids_.used();
    for (const auto& coder : coders_) coder->sweep(groups);
    words_.reindex();
    swept_bytes_ = coders_bytes();
    has_erased_ = false;
  }

  WordTable words_;
  std::vector<std::unique_ptr<KeyCoder>> coders_;
  bool has_erased_ = false;
  std::size_t swept_bytes_ = 0;
};

}  // namespace

std::unique_ptr<KeyIndex> make_key_table(const std::vector<Type>& types, Job& job, GroupTable& table) {
  return std::make_unique<KeyTable>(types, job, table);
}

}  // namespace lanefold
