#include "parallel/shared_states.hpp"

#include <deque>

#include "parallel/router.hpp"

namespace lanefold {

void save_on_threads(Workers& workers, std::size_t keys, const Sink& states,
                     const std::function<void(std::size_t, const Sink&)>& save) {
  std::vector<std::vector<Batch>> saved(workers.size());
  workers.run_for(
      keys, [&](std::size_t worker) { save(worker, [&](Batch batch) { saved[worker].push_back(std::move(batch)); }); });
  for (std::vector<Batch>& own : saved) {
    for (Batch& batch : own) states(std::move(batch));
  }
}

void restore_on_threads(Workers& workers, const Batch& states,
                        const std::function<void(std::size_t, const Batch&)>& restore) {
  const std::size_t parts = states.size < kRowsWorthThreads ? 1 : workers.size();
  std::deque<Router> routers;
  while (routers.size() < parts) routers.emplace_back(workers.size());
  std::vector<Batch> sorted(parts);
  workers.run_for(states.size, [&](std::size_t part) {
    if (part >= parts) return;
    const RowRun rows = RowRun{0, states.size}.part(part, parts);
    const Batch own = states.slice(rows.first, rows.size);
    routers[part].add(own, own.columns.size() - 1);
    routers[part].sort();
    sorted[part] = routers[part].sorted(own);
  });
  workers.run_for(states.size, [&](std::size_t worker) {
    for (std::size_t part = 0; part < parts; ++part) {
      const auto [first, last] = routers[part].range_of(worker);
      if (last > first) restore(worker, sorted[part].slice(first, last - first));
    }
  });
}

}  // namespace lanefold
