#include "keys/key_index.hpp"

#include <algorithm>

namespace lanefold {

std::vector<GroupId> IdPool::used() const {
  std::vector<GroupId> ids;
  ids.reserve(size());
  for (GroupId id = 0; id < end_; ++id) {
    if (is_used(id)) ids.push_back(id);
  }
  return ids;
}

GroupId KeyIndex::look_up_row(std::span<const Datum> /*key*/) { fail("this key index takes only blocks"); }

void KeyIndex::erase(GroupId group) {
  is_null(group) ? null_id_.reset() : erase_key(group);
  ids_.give_back(group);
}

void KeyIndex::keep(std::span<const GroupId> groups) {
  const auto null = std::ranges::find_if(groups, [&](GroupId group) { return is_null(group); });
  null_id_ = null == groups.end() ? std::nullopt : std::optional(static_cast<GroupId>(null - groups.begin()));
  ids_.renumber(groups.size());
  keep_keys(groups);
}

std::unique_ptr<KeyIndex> make_key_index(const std::vector<Type>& types, Backend backend) {
  if (backend == Backend::Row) return make_row_index(types);
  return fits_word(types) ? make_word_index(types) : make_text_index(types);
}

}  // namespace lanefold
