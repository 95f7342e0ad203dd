#include "state/snapshot.hpp"

#include <ranges>

#include <lanefold/tokens.hpp>

#include "groups/key_bytes.hpp"
#include "groups/text_hash.hpp"
#include "parallel/workers.hpp"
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

/// Work on so many bytes takes about as long as on one row.
constexpr std::size_t kBytesLikeOneRow = 64;

/// The threads of the first stage that has any.
Crew crew_of(std::span<const Section> sections) {
  const auto lender = std::ranges::find_if(
      sections, [](const Section& section) { return section.stage != nullptr && section.stage->workers() != nullptr; });
  return Crew(lender == sections.end() ? nullptr : lender->stage->workers());
}

/// Collects each key group's bytes. Threads write pieces of their own, which are joined when they are sealed.
class PartWriter {
 public:
  explicit PartWriter(const KeyGroups& groups) : groups_(groups) { pieces_.emplace_back(groups.count); }

  /// The end of each part.
  std::span<Writer> parts() { return pieces_.back(); }

  void add_states_of(Stage& stage) {
    const std::size_t threads = stage.workers() == nullptr ? 1 : stage.workers()->size();
    stage.save([&](Batch states) {
      // The host's function is called on the host's thread.
      std::vector<std::uint32_t> assigned = groups_.assign ? assigned_by_host(states) : std::vector<std::uint32_t>();
      waiting_.push_back({std::move(states), std::move(assigned)});
      if (waiting_.size() == threads) write_waiting(stage);
    });
    write_waiting(stage);
  }

  std::vector<std::string> sealed(std::span<const Section> sections) {
    std::vector<std::size_t> sizes(groups_.count);
    for (const std::vector<Writer>& piece : pieces_) {
      for (std::size_t group = 0; group < sizes.size(); ++group) sizes[group] += piece[group].bytes().size();
    }
    std::vector<std::string> all(groups_.count);
    crew_of(sections).for_each(sizes, [&](std::size_t group, const Crew& crew) {
      std::vector<std::string_view> payload;
      for (const std::vector<Writer>& piece : pieces_) payload.push_back(piece[group].bytes());
      all[group] = seal(kMark, payload, crew);
      for (std::vector<Writer>& piece : pieces_) piece[group] = {};
    });
    return all;
  }

 private:
  struct States {
    Batch batch;
    std::vector<std::uint32_t> assigned;
  };

  std::vector<std::uint32_t> assigned_by_host(Batch keys) const {
    keys.columns.pop_back();
    std::vector<std::uint32_t> assigned = groups_.assign(keys);
    if (assigned.size() != keys.size || std::ranges::max(assigned) >= groups_.count)
      throw Error("the host must give each key one group below " + std::to_string(groups_.count));
    return assigned;
  }

  void write(const States& states, std::span<Writer> out) const {
    const Batch& batch = states.batch;
    for_each_key(batch, batch.columns.size() - 1, [&](std::size_t row, std::string_view key) {
      Writer& part = out[groups_.assign ? states.assigned[row] : own_key_group(key, groups_.count)];
      part.write(true);
      part.write_text(key);
      part.write_text(batch.columns.back().at(row).as<std::string_view>());
    });
  }

  void write_waiting(Stage& stage) {
    std::size_t rows = 0;
    for (const States& states : waiting_) rows += states.batch.size;
    const std::size_t first = pieces_.size() - 1;
    const bool is_shared = rows >= kRowsWorthThreads;
    for (std::size_t i = 1; is_shared && i < waiting_.size(); ++i) pieces_.emplace_back(groups_.count);
    stage.in_parts(rows, [&](std::size_t part, std::size_t parts) {
      for (std::size_t i = part; i < waiting_.size(); i += parts) write(waiting_[i], pieces_[first + part]);
    });
    waiting_.clear();
  }

  const KeyGroups& groups_;
  std::vector<std::vector<Writer>> pieces_;
  std::vector<States> waiting_;
};

/// Cuts a part's entries for one stage into runs that threads can read apart. It reads only their sizes.
std::vector<Reader> runs_of_entries(Reader& part) {
  std::vector<Reader> runs;
  for (bool has_more = true; has_more;) {
    const std::string_view start = part.rest();
    std::size_t size = 0;
    for (std::size_t entry = 0; entry < kOutputRows && (has_more = part.read<bool>()); ++entry) {
      part.read_text();
      part.read_text();
      size = start.size() - part.rest().size();
    }
    if (size > 0) runs.emplace_back(start.substr(0, size));
  }
  return runs;
}

void read_entries(Reader& run, Output& out) {
  while (!run.rest().empty() && (out.size % 64 != 0 || !out.is_full())) {
    run.read<bool>();
    decode_key(run.read_text(), std::span(out.columns).first(out.columns.size() - 1));
    out.columns.back().append(run.read_text());
    ++out.size;
  }
}

/// In a round, each thread reads a batch from runs of its own, and the stage then takes those.
void restore_stage(Stage& stage, std::vector<Reader>& parts) {
  std::size_t bytes = 0;
  for (Reader& part : parts) {
    Reader shared(part.read_text());
    stage.restore_shared(shared);
    shared.expect_end();
    bytes += part.rest().size();
  }
  std::vector<std::vector<Reader>> runs_of_part(parts.size());
  stage.in_parts(bytes / kBytesLikeOneRow, [&](std::size_t thread, std::size_t threads) {
    for (std::size_t i = thread; i < parts.size(); i += threads) runs_of_part[i] = runs_of_entries(parts[i]);
  });
  std::vector<Reader> runs;
  std::ranges::move(runs_of_part | std::views::join, std::back_inserter(runs));
  Schema schema{stage.key_fields()};
  schema.fields.push_back({"state", TypeId::Bytes});
  while (!runs.empty()) {
    std::vector<Batch> batches(std::min(runs.size(), kMaxThreads));
    stage.in_parts(bytes / kBytesLikeOneRow, [&](std::size_t thread, std::size_t threads) {
      Output out(schema);
      for (std::size_t i = thread; i < runs.size() && !out.is_full(); i += threads) read_entries(runs[i], out);
      out.flush([&](Batch batch) { batches[thread] = std::move(batch); });
    });
    std::erase_if(runs, [](const Reader& run) { return run.rest().empty(); });
    for (const Batch& batch : batches) {
      if (batch.size > 0) stage.restore(batch);
    }
  }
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
  PartWriter out(groups);
  for (std::uint32_t group = 0; Writer& part : out.parts()) {
    part.write_text(identity);
    part.write(std::pair(groups.count, group++));
  }
  for (const auto& [query, stage] : sections) {
    Writer shared;
    if (stage != nullptr) stage->save_shared(shared);
    for (Writer& part : out.parts()) part.write_text(shared.bytes());
    if (stage != nullptr) out.add_states_of(*stage);
    for (Writer& part : out.parts()) part.write(false);
  }
  return out.sealed(sections);
}

void restore_stages(std::span<const Section> sections, std::span<const std::string> parts) try {
  const std::string identity = identity_of(sections);
  std::vector<std::size_t> sizes(parts.size());
  std::ranges::transform(parts, sizes.begin(), &std::string::size);
  std::vector<std::string_view> payloads(parts.size());
  crew_of(sections).for_each(sizes,
                             [&](std::size_t i, const Crew& crew) { payloads[i] = unseal(kMark, parts[i], crew); });
  std::vector<Reader> readers;
  for (const std::string_view payload : payloads) {
    Reader& reader = readers.emplace_back(payload);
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
