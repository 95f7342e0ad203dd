#include "aggregate/emit/changelog.hpp"

namespace lanefold {

Changelog::Changelog(const Groups& groups, const Schema& output, bool reports_equal)
    : groups_(groups), reports_equal_(reports_equal), shown_(table().add<bool>()), out_(output) {}

void Changelog::mark_shown(std::span<const GroupId> groups) {
  for (const GroupId group : groups) table()[shown_][group] = true;
}

void Changelog::record(std::span<const GroupId> groups, const Step* steps, const std::uint32_t* origins) {
  changes_.reserve(changes_.size() + groups.size() * sizeof(Change));
  auto* const changes = reinterpret_cast<Change*>(changes_.data() + changes_.size());
  const Step last_emitting = groups_.calls.is_incremental() ? Step::Retire : Step::Emit;
  std::uint32_t emissions = emissions_;
  std::size_t count = 0;
  if (all_steps_emit({steps, groups.size()})) {
    for (; count < groups.size(); ++count) changes[count] = {groups[count], emissions++};
  }
  for (std::size_t i = count; i < groups.size(); ++i) {
    changes[count] = {groups[i], emissions | (steps[i] == Step::Retire ? kGone : 0)};
    count += steps[i] != Step::None ? 1 : 0;
    emissions += steps[i] == Step::Emit || steps[i] == last_emitting ? 1 : 0;
  }
  emissions_ = emissions;
  changes_.extend(count * sizeof(Change));
  for (std::size_t i = 0; notes_origins() && i < groups.size(); ++i) {
    if (steps[i] != Step::None) store(origins_.extend(sizeof(std::uint32_t)), 0, origins[i]);
  }
}

Changelog::Listed Changelog::room_for(std::size_t rows) {
  lists_.reserve(rows * (2 * sizeof(std::uint32_t) + sizeof(RowKind)));
  auto* const words = reinterpret_cast<std::uint32_t*>(lists_.data());
  return listed_ = {words, words + rows, reinterpret_cast<RowKind*>(words + 2 * rows)};
}

void Changelog::write() {
  const std::span changes(reinterpret_cast<const Change*>(changes_.data()), changes_.size() / sizeof(Change));
  if (const std::size_t rows = list(changes); rows > 0) {
    for (std::size_t i = 0; notes_origins() && i < rows; ++i)
      output_origins_->push_back(load<std::uint32_t>(origins_.data(), listed_.changes[i]));
    GroupId* const groups = listed_.changes;
    for (std::size_t i = 0; i < rows; ++i) groups[i] = changes[groups[i]].group;

    auto column = out_.columns.end();
    for (std::size_t call = groups_.calls.size(); call-- > 0;) {
      auto& results = groups_.calls[call].results.columns;
      for (std::size_t i = results.size(); i-- > 0;)
        (--column)->append_rows(results[i].view(), {listed_.result_rows, rows});
    }
    groups_.keys.index().write_keys({groups, rows}, {out_.columns.begin(), column});
    std::memcpy(out_.kinds.extend(rows), listed_.kinds, rows);
    out_.size += rows;
  }
  changes_.truncate(0);
  origins_.truncate(0);
  emissions_ = 0;
  groups_.calls.clear_results();
}

}  // namespace lanefold
