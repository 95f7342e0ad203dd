#include "frames/frame_team.hpp"

namespace lanefold {

FrameTeam::FrameTeam(Binder& binder, const Over& query, const Schema& input, std::size_t time_column, bool on_threads)
    : job_(binder.job()), reads_times_(query.unit == FrameUnit::Range) {
  if (on_threads) workers_.emplace(job_);
  const std::size_t size = workers_ ? workers_->size() : 1;
  for (std::size_t i = 0; i < size; ++i) {
    Binder own(binder.catalog(), workers_ ? workers_->job(i) : job_, input);
    members_.push_back({.frames = std::make_unique<Frames>(own, query, input, time_column), .router = Router(size)});
  }
  read_columns_ = first().layout().size();
  collect_metrics();
}

FrameTeam::Home FrameTeam::home_of(GroupId key) const {
  return workers_ ? Home{*members_[owners_[key]].frames, own_ids_[key]} : Home{first(), key};
}

std::size_t FrameTeam::bytes() const {
  std::size_t total = capacity_bytes(owners_) + capacity_bytes(own_ids_);
  for (const Member& member : members_) total += member.frames->bytes();
  return total;
}

void FrameTeam::explain(std::string& text) const {
  for (const auto& call : first().calls()) call->calls().explain(text);
}

void FrameTeam::close() {
  for (const Member& member : members_) {
    for (const auto& call : member.frames->calls()) call->calls().close();
  }
  collect_metrics();
}

void FrameTeam::collect_metrics() {
  if (workers_) workers_->collect_metrics();
}

void FrameTeam::run(std::size_t parts, const std::function<void(std::size_t)>& task) {
  if (workers_) parts == 1 ? workers_->run_here(task) : workers_->run(task);
}

void FrameTeam::slide(const Batch& rows, const Give& give) {
  if (!workers_) return give({0, rows.size}, first().slide(rows));
  const std::size_t parts =
      share_out(rows, [](Member& member, const Batch& own) { member.results = member.frames->slide(own); });
  if (parts > 1) ++job_.fast_paths[FastPath::SharedFrames];
  std::vector<std::vector<Column>> results(parts);
  const RowRun all{0, rows.size};
  run(parts, [&](std::size_t part) {
    for (std::size_t call = 0; part < parts && call < first().calls().size(); ++call)
      results[part].push_back(result_of_part(call, part));
  });
  for (Member& member : members_) member.results.clear();
  for (std::size_t part = 0; part < parts; ++part) {
    if (all.part(part, parts).size > 0) give(all.part(part, parts), std::move(results[part]));
  }
}

void FrameTeam::replay(const Batch& rows) {
  if (!workers_) return first().replay(rows);
  share_out(rows, [](Member& member, const Batch& own) { member.frames->replay(own); });
}

/// Gives the number of parts in which the rows were sorted.
std::size_t FrameTeam::share_out(const Batch& rows, const std::function<void(Member&, const Batch&)>& take) {
  const std::size_t parts = rows.size < kRowsWorthThreads ? 1 : members_.size();
  run(parts, [&](std::size_t part) {
    if (part >= parts) return;
    const RowRun own = RowRun{0, rows.size}.part(part, parts);
    members_[part].router.add({RowLayout::keys_of(rows) + own.first, own.size}, owners_.data());
    members_[part].router.sort();
  });
  run(parts, [&](std::size_t owner) {
    Member& member = members_[owner];
    try {
      if (const Batch own = own_rows(owner, rows, parts); own.size > 0) take(member, own);
    } catch (const CallError& error) {
      member.failure.emplace(error.function(), member.rows[error.position()], error.what());
    }
  });
  const auto position = [](const Member& member) { return member.failure ? member.failure->position() : kMaxGroups; };
  if (auto& failure = std::ranges::min_element(members_, {}, position)->failure) throw CallError(*failure);
  return parts;
}

Batch FrameTeam::own_rows(std::size_t owner, const Batch& rows, std::size_t parts) {
  Member& member = members_[owner];
  std::size_t size = 0;
  for (std::size_t part = 0; part < parts; ++part)
    size =
        members_[part].router.list_origins_of(owner, RowRun{0, rows.size}.part(part, parts).first, member.rows, size);
  if (size == 0) return {};
  const std::span listed(member.rows.data(), size);
  member.own_keys.resize(std::max(member.own_keys.size(), size));
  std::ranges::transform(
      listed, member.own_keys.data(),
      [ids = own_ids_.data(), keys = RowLayout::keys_of(rows)](std::uint32_t row) { return ids[keys[row]]; });
  Batch own{size, std::vector<Column>(read_columns_)};
  own.columns[RowLayout::kKey] = {.type = TypeId::Int, .size = size, .values = member.own_keys.data()};
  member.gatherers.resize(read_columns_);
  for (std::size_t i = 0; i < read_columns_; ++i) {
    const bool is_read = i == RowLayout::kTime ? reads_times_ || first().reads(i) : i != RowLayout::kKey;
    if (is_read) member.gatherers[i].gather(rows.columns[i], listed, own.columns[i]);
  }
  return own;
}

Column FrameTeam::result_of_part(std::size_t call, std::size_t part) const {
  const Router& router = members_[part].router;
  const std::size_t size = router.order().size();
  ColumnBuilder column(first().calls()[call]->results().type());
  const auto has_nulls = [&](const Member& member) {
    return !member.results.empty() && member.results[call].validity != nullptr;
  };
  // Plain numbers go straight to their places. Other values are listed by owner first.
  void* const values =
      is_listed(column.type()) || std::ranges::any_of(members_, has_nulls) ? nullptr : column.extend(size);
  BlockReader reader;
  for (std::size_t owner = 0; owner < members_.size(); ++owner) {
    const auto count_in = [&](const Router& some) { return some.range_of(owner).second - some.range_of(owner).first; };
    std::size_t start = 0;
    for (const Member& earlier : std::span(members_).first(part)) start += count_in(earlier.router);
    for_each_part(count_in(router), [&](std::size_t first, std::size_t count) {
      const Block block = reader.read(members_[owner].results[call], start + first, count);
      if (values == nullptr) return column.append_block(block, count);
      scatter_values(block.values, width(column.type().storage()),
                     {router.order().subspan(router.range_of(owner).first + first, count)}, values);
    });
  }
  if (values != nullptr) return column.finish();
  PageVector<std::uint32_t> places(size);
  for (std::uint32_t place = 0; const std::uint32_t row : router.order()) places[row] = place++;
  column.keep_rows(places);
  return column.finish();
}

void FrameTeam::grow(std::size_t keys) {
  if (!workers_) return first().grow(keys);
  for (std::size_t key = owners_.size(); key < keys; ++key) {
    owners_.push_back(static_cast<std::uint16_t>(key % members_.size()));
    own_ids_.push_back(members_[owners_.back()].keys++);
  }
  for (Member& member : members_) member.frames->grow(member.keys);
}

void FrameTeam::keep(std::span<const GroupId> keys) {
  if (!workers_) return first().keep(keys);
  keep_only(owners_, keys);
  keep_only(own_ids_, keys);
  std::vector<std::vector<GroupId>> kept(members_.size());
  for (std::size_t key = 0; key < keys.size(); ++key) {
    std::vector<GroupId>& own = kept[owners_[key]];
    own.push_back(std::exchange(own_ids_[key], static_cast<GroupId>(own.size())));
  }
  for (std::size_t i = 0; i < members_.size(); ++i) {
    members_[i].frames->keep(kept[i]);
    members_[i].keys = static_cast<GroupId>(kept[i].size());
  }
}

}  // namespace lanefold
