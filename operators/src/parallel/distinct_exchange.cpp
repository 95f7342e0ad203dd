#include "parallel/distinct_exchange.hpp"

#include <deque>

#include "aggregate/distinct/distinct.hpp"
#include "parallel/router.hpp"

namespace lanefold {
namespace {

/// Some of one call's values and their groups, sorted by the worker that gets them.
struct Parcel {
  std::size_t call;
  Router router;
  Batch pairs;
};

struct Sender {
  Batch keys;
  std::vector<std::size_t> readable_calls;
  std::deque<Parcel> parcels;  ///< Of the other calls.
};

void send(const GroupAggregate& instance, std::size_t workers, Sender& sender) {
  sender.keys = instance.all_keys();
  for (std::size_t call = 0; call < instance.calls().size(); ++call) {
    if (instance.calls()[call].log == nullptr) continue;
    if (instance.calls()[call].log->seal()) {
      sender.readable_calls.push_back(call);
      continue;
    }
    instance.calls()[call].log->hand_over([&](const Batch& pairs) {
      Parcel& parcel = sender.parcels.emplace_back(Parcel{call, Router(workers)});
      parcel.router.add(pairs, pairs.columns.size() - 1);
      parcel.router.sort();
      parcel.pairs = parcel.router.sorted(pairs);
    });
  }
}

void receive(const Sender& sender, std::span<const GroupId> own_groups, std::size_t worker, GroupAggregate& instance) {
  for (const Parcel& parcel : sender.parcels) {
    const AggregateCall& call = instance.calls()[parcel.call];
    std::vector<BlockReader> readers(parcel.pairs.columns.size() - 1);
    std::vector<Block> values(readers.size());
    for (auto [first, last] = parcel.router.range_of(worker); first < last; first += kBlockRows) {
      const std::size_t rows = std::min(kBlockRows, last - first);
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = readers[i].read(parcel.pairs.columns[i], first, rows);
      std::array<GroupId, kBlockRows> groups;
      for (std::size_t row = 0; row < rows; ++row)
        groups[row] = own_groups[load<GroupId>(parcel.pairs.columns.back().values, first + row)];
      call.log->update({values, rows, groups.data()});
    }
  }
}

void on_log(const GroupAggregate& instance, std::size_t index, const std::function<void(ValueLog&)>& action) {
  const AggregateCall& call = instance.calls()[index];
  if (call.log == nullptr) return;
  locating_errors([&](std::size_t group) { return instance.describe_key(static_cast<GroupId>(group)); },
                  [&] { call.guarded([&] { action(*call.log); }); });
}

}  // namespace

bool prepare_distinct_exchange(const GroupAggregate& instance) {
  bool all_are_read = true;
  for (std::size_t call = 0; call < instance.calls().size(); ++call)
    on_log(instance, call, [&](ValueLog& log) { all_are_read &= log.let_others_read(); });
  return all_are_read;
}

void exchange_distinct_values(std::span<GroupAggregate* const> instances, Workers& workers) {
  std::vector<Sender> senders(instances.size());
  workers.run([&](std::size_t worker) { send(*instances[worker], instances.size(), senders[worker]); });
  workers.run([&](std::size_t worker) {
    GroupAggregate& own = *instances[worker];
    std::vector<std::vector<GroupId>> groups;
    for (const Sender& sender : senders) receive(sender, groups.emplace_back(own.groups_of(sender.keys)), worker, own);
    for (const std::size_t call : senders[worker].readable_calls) {
      std::vector<ValueLog::Source> sources;
      for (std::size_t i = 0; i < instances.size(); ++i)
        sources.push_back({instances[i]->calls()[call].log, groups[i].data()});
      on_log(own, call, [&](ValueLog& log) { log.take_share(sources, worker); });
    }
  });
  workers.run([&](std::size_t worker) {
    for (std::size_t call = 0; call < instances[worker]->calls().size(); ++call)
      on_log(*instances[worker], call, [](ValueLog& log) { log.end_input(); });
  });
}

}  // namespace lanefold
