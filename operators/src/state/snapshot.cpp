#include "state/snapshot.hpp"

#include <lanefold/tokens.hpp>

#include "groups/key_bytes.hpp"
#include "groups/text_hash.hpp"
#include "state/envelope.hpp"

namespace lanefold {
namespace {

constexpr std::string_view kMark = "LANEFOLD";
constexpr std::uint32_t kMaxKeyGroups = 32768;

std::string identity_of(std::span<const Section> sections) {
  std::string text;
  for (const Section& section : sections) text += (text.empty() ? "" : " | ") + section.identity;
  return text;
}

/// Calls `visit(row, bytes)` with the encoded key of each row of the first `key_count` columns.
template <class Visit>
void for_each_key(const Batch& batch, std::size_t key_count, Visit visit) {
  std::vector<BlockReader> readers(key_count);
  std::vector<Block> blocks(key_count);
  KeyEncoder encoder;
  for_each_slice(Input{batch}, [&](const Slice& slice) {
    for (std::size_t i = 0; i < key_count; ++i) blocks[i] = readers[i].read(batch.columns[i], slice.first, slice.size);
    const Block keys = encoder.encode(blocks, slice.size);
    for (std::size_t i = 0; i < slice.size; ++i) visit(slice.first + i, keys.get<std::string_view>(i));
  });
}

std::uint32_t own_key_group(std::string_view key, std::uint32_t count) {
  return static_cast<std::uint32_t>(((TextHash{}(key) >> 32) * count) >> 32);
}

void check_count(std::uint32_t count) {
  if (count < 1 || count > kMaxKeyGroups)
    throw Error("the number of key groups must be from 1 to " + std::to_string(kMaxKeyGroups));
}

void write_entries(const Batch& states, const KeyGroups& groups, std::vector<Writer>& parts) {
  Batch keys = states;
  keys.columns.pop_back();
  const std::vector<std::uint32_t> assigned = groups.assign ? groups.assign(keys) : std::vector<std::uint32_t>();
  if (groups.assign && (assigned.size() != keys.size || std::ranges::max(assigned) >= groups.count)) {
    throw Error("the host must give each key one group below " + std::to_string(groups.count));
  }
  for_each_key(keys, keys.columns.size(), [&](std::size_t row, std::string_view key) {
    Writer& part = parts[groups.assign ? assigned[row] : own_key_group(key, groups.count)];
    part.write(true);
    part.write_text(key);
    part.write_text(states.columns.back().at(row).as<std::string_view>());
  });
}

void restore_stage(Stage& stage, std::vector<Reader>& parts) {
  Schema schema{stage.key_fields()};
  schema.fields.push_back({"state", TypeId::Bytes});
  Output out(schema);
  const Sink restore = [&](const Batch& states) { stage.restore(states); };
  for (Reader& part : parts) {
    Reader shared(part.read_text());
    stage.restore_shared(shared);
    shared.expect_end();
    while (part.read<bool>()) {
      decode_key(part.read_text(), std::span(out.columns).first(out.columns.size() - 1));
      out.columns.back().append(part.read_text());
      if (++out.size % 64 == 0 && out.is_full(8 * kBlockRows)) out.flush(restore);
    }
  }
  out.flush(restore);
}

}  // namespace

std::vector<std::uint32_t> key_groups_of(const Batch& keys, std::uint32_t count) {
  check_count(count);
  std::vector<std::uint32_t> groups(keys.size);
  for_each_key(keys, keys.columns.size(),
               [&](std::size_t row, std::string_view key) { groups[row] = own_key_group(key, count); });
  return groups;
}

std::vector<std::string> save_stages(std::span<const Section> sections, const KeyGroups& groups) {
  check_count(groups.count);
  const std::string identity = identity_of(sections);
  std::vector<Writer> parts(groups.count);
  for (std::uint32_t group = 0; group < groups.count; ++group) {
    parts[group].write_text(identity);
    parts[group].write(std::pair(groups.count, group));
  }
  for (const auto& [query, stage] : sections) {
    Writer shared;
    if (stage != nullptr) stage->save_shared(shared);
    for (Writer& part : parts) part.write_text(shared.bytes());
    if (stage != nullptr) stage->save([&](const Batch& states) { write_entries(states, groups, parts); });
    for (Writer& part : parts) part.write(false);
  }
  std::vector<std::string> sealed;
  for (Writer& part : parts) sealed.push_back(seal(kMark, std::exchange(part, {}).bytes()));
  return sealed;
}

void restore_stages(std::span<const Section> sections, std::span<const std::string> parts) try {
  const std::string identity = identity_of(sections);
  std::vector<Reader> readers;
  for (const std::string& part : parts) {
    Reader& reader = readers.emplace_back(unseal(kMark, part));
    const std::string_view saved = reader.read_text();
    if (saved != identity) {
      const auto same = static_cast<std::size_t>(std::ranges::mismatch(saved, identity).in1 - saved.begin());
      const std::size_t from = same > 60 ? same - 60 : 0;
      throw Error("it belongs to another query: " + quote(saved.substr(from)) + ", where this one has " +
                  quote(identity.substr(from)));
    }
    reader.read<std::pair<std::uint32_t, std::uint32_t>>();
  }
  for (const Section& section : sections) {
    if (section.stage != nullptr) restore_stage(*section.stage, readers);
    for (std::size_t i = 0; section.stage == nullptr && i < readers.size(); ++i)
      Reader::require(readers[i].read_text().empty() && !readers[i].read<bool>());
  }
  for (const Reader& reader : readers) reader.expect_end();
} catch (const Error& error) {
  throw Error(std::string("the saved state cannot be restored: ") + error.what());
}

}  // namespace lanefold
