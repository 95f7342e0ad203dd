#include "trial.hpp"

#include <algorithm>

namespace lanefold {
namespace {

std::vector<Value> simpler_values(const Type& type) {
  return visit_storage(type.storage(), []<class T>(T) -> std::vector<Value> {
    if constexpr (FixedWidth<T>) {
      return {T(0), T(1), static_cast<T>(2), static_cast<T>(3)};
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      return {"", "a", "b"};
    } else {
      return {};
    }
  });
}

}  // namespace

Trial make_trial(const Schema& schema, bool keyed, int number, Random& random) {
  const auto variety = static_cast<Variety>(number % 4);
  // Mostly short, so that one overflow does not hide all the other rows. Some pass a block.
  const std::uint64_t size = number % 19 == 5 ? kBlockRows + 77 : 1 + below(random, number % 8 < 4 ? 12 : 90);
  Trial trial(size);
  for (std::uint64_t i = 0; i < size; ++i) {
    Entry& entry = trial[i];
    for (const Field& field : schema.fields) {
      const bool null = number % 3 != 0 && below(random, 8) == 0;
      const Variety own = variety == Variety::Edges && below(random, 2) == 0 ? Variety::Few : variety;
      entry.values.push_back(null ? Value() : sample_value(field.type, own, random));
    }
    if (keyed) entry.values.back() = static_cast<std::int64_t>(below(random, 2));
    entry.inserted_at = 2 * i;
    if (below(random, 3) == 0) entry.retracted_at = 2 * (i + below(random, size - i)) + 1;
    entry.luck = random();
  }
  return trial;
}

std::vector<Change> changes_of(const Trial& trial, bool with_retractions) {
  std::vector<Change> changes;
  for (const Entry& entry : trial) {
    changes.push_back({&entry, RowKind::Insert});
    if (with_retractions && entry.retracted_at) changes.push_back({&entry, RowKind::Delete});
  }
  std::ranges::stable_sort(changes, {}, [](const Change& change) {
    return retracts(change.kind) ? *change.entry->retracted_at : change.entry->inserted_at;
  });
  return changes;
}

std::vector<Change> survivors_of(const Trial& trial) {
  std::vector<Change> survivors;
  for (const Change& change : changes_of(trial, true)) {
    if (retracts(change.kind)) {
      survivors.erase(std::ranges::find_if(
          survivors, [&](const Change& kept) { return kept.entry->values == change.entry->values; }));
    } else {
      survivors.push_back(change);
    }
  }
  return survivors;
}

Table to_table(const Schema& schema, const std::vector<Change>& changes,
               const std::function<bool(std::size_t)>& ends_batch) {
  std::vector<Value::List> rows;
  std::vector<RowKind> kinds;
  for (const Change& change : changes) {
    rows.push_back(change.entry->values);
    if (schema.updating) kinds.push_back(change.kind);
  }
  const Batch whole = make_batch(schema, rows, kinds);
  Table table{schema, {}};
  for (std::size_t first = 0, last = 0; last < whole.size; ++last) {
    if (last + 1 < whole.size && !(ends_batch && ends_batch(last))) continue;
    table.batches.push_back(whole.slice(first, last + 1 - first));
    first = last + 1;
  }
  return table;
}

Trial shrink(Trial trial, const Schema& schema, const std::function<bool(const Trial&)>& fails) {
  const auto try_change = [&](const auto& change) {
    Trial changed = trial;
    change(changed);
    if (!fails(changed)) return false;
    trial = std::move(changed);
    return true;
  };
  for (std::size_t before = 0; before != trial.size();) {
    before = trial.size();
    for (auto run = std::ssize(trial) / 2; run > 0; run /= 2) {
      for (std::ptrdiff_t first = 0; first + run <= std::ssize(trial) && run < std::ssize(trial);) {
        if (!try_change([&](Trial& t) { t.erase(t.begin() + first, t.begin() + first + run); })) first += run;
      }
    }
  }
  constexpr std::size_t kMostSimplified = 32;
  for (std::size_t i = 0; i < std::min(trial.size(), kMostSimplified); ++i) {
    if (trial[i].retracted_at) try_change([&](Trial& t) { t[i].retracted_at.reset(); });
    for (std::size_t column = 0; column < schema.fields.size(); ++column) {
      for (const Value& simpler : simpler_values(schema.fields[column].type)) {
        if (trial[i].values[column] == simpler || try_change([&](Trial& t) { t[i].values[column] = simpler; })) break;
      }
    }
  }
  return trial;
}

}  // namespace lanefold
