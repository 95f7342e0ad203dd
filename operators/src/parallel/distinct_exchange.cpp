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
  std::deque<Parcel> parcels;
};

void send(const GroupAggregate& instance, std::size_t workers, Sender& sender) {
  sender.keys = instance.all_keys();
  for (std::size_t call = 0; call < instance.calls().size(); ++call) {
    if (instance.calls()[call].log == nullptr) continue;
    instance.calls()[call].log->hand_over([&](const Batch& pairs) {
      Parcel& parcel = sender.parcels.emplace_back(Parcel{call, Router(workers)});
      parcel.router.add(pairs, pairs.columns.size() - 1);
      parcel.router.sort();
      parcel.pairs = parcel.router.sorted(pairs);
    });
  }
}

void receive(const Sender& sender, std::size_t worker, GroupAggregate& instance) {
  const std::vector<GroupId> own_groups = instance.groups_of(sender.keys);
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

void end_logs(const GroupAggregate& instance) {
  for (std::size_t i = 0; i < instance.calls().size(); ++i) {
    const AggregateCall& call = instance.calls()[i];
    if (call.log == nullptr) continue;
    locating_errors([&](std::size_t group) { return instance.describe_key(static_cast<GroupId>(group)); },
                    [&] { call.guarded([&] { call.log->end_input(); }); });
  }
}

}  // namespace

void exchange_distinct_values(std::span<GroupAggregate* const> instances, Workers& workers) {
  std::vector<Sender> senders(instances.size());
  workers.run([&](std::size_t worker) { send(*instances[worker], instances.size(), senders[worker]); });
  workers.run([&](std::size_t worker) {
    for (const Sender& sender : senders) receive(sender, worker, *instances[worker]);
    end_logs(*instances[worker]);
  });
}

}  // namespace lanefold
