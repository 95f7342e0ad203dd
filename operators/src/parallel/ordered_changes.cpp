#include "parallel/ordered_changes.hpp"

#include <numeric>

namespace lanefold {
namespace {

void append(const Batch& batch, std::size_t first, std::size_t last, Output& out) {
  BlockReader reader;
  for (std::size_t at = first; at < last; at += kBlockRows) {
    const std::size_t rows = std::min(kBlockRows, last - at);
    for (std::size_t i = 0; i < batch.columns.size(); ++i)
      out.columns[i].append_block(reader.read(batch.columns[i], at, rows), rows);
    out.kinds.append_block(reader.read(*batch.kinds, at, rows), rows);
  }
  out.size += last - first;
}

Batch finished(Output& out) {
  Batch result;
  out.flush([&](Batch batch) { result = std::move(batch); });
  return result;
}

}  // namespace

Batch in_input_order(const Schema& schema, std::span<const WorkerChanges> all, std::size_t first, std::size_t last) {
  Output joined(schema);
  std::vector<std::span<const std::uint32_t>> origins;
  std::vector<std::uint32_t> starts(last - first + 1);
  for (const WorkerChanges& own : all) {
    const auto begin = std::ranges::lower_bound(own.origins, first);
    const auto end = std::ranges::lower_bound(own.origins, last);
    append(own.batch, static_cast<std::size_t>(begin - own.origins.begin()),
           static_cast<std::size_t>(end - own.origins.begin()), joined);
    for (const std::uint32_t origin : origins.emplace_back(begin, end)) ++starts[origin - first + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::uint32_t> order(joined.size);
  std::uint32_t row = 0;
  for (const auto own : origins) {
    for (const std::uint32_t origin : own) order[starts[origin - first]++] = row++;
  }
  Output out(schema);
  for (std::size_t i = 0; i < out.columns.size(); ++i) out.columns[i].append_rows(joined.columns[i].view(), order);
  out.kinds.append_rows(joined.kinds.view(), order);
  out.size = order.size();
  return finished(out);
}

}  // namespace lanefold
