#include "parallel/ordered_output.hpp"

#include <numeric>

namespace lanefold {
namespace {

void append(const Batch& batch, std::size_t first, std::size_t last, Output& out) {
  BlockReader reader;
  for (std::size_t at = first; at < last; at += kBlockRows) {
    const std::size_t rows = std::min(kBlockRows, last - at);
    for (std::size_t i = 0; i < batch.columns.size(); ++i)
      out.columns[i].append_block(reader.read(batch.columns[i], at, rows), rows);
    if (batch.kinds) out.kinds.append_block(reader.read(*batch.kinds, at, rows), rows);
  }
  out.size += last - first;
}

Batch reordered(const Schema& schema, Output& rows, std::span<const std::uint32_t> order) {
  Output out(schema);
  for (std::size_t i = 0; i < out.columns.size(); ++i) out.columns[i].append_rows(rows.columns[i].view(), order);
  if (rows.kinds.size() > 0) out.kinds.append_rows(rows.kinds.view(), order);
  out.size = order.size();
  Batch result;
  out.flush([&](Batch batch) { result = std::move(batch); });
  return result;
}

/// How many of each worker's rows are among the first `count` of all.
std::vector<std::size_t> cut_at(std::span<const RankedRows> all, std::size_t count) {
  std::vector<std::size_t> cut(all.size());
  const auto cut_below = [&](std::int64_t rank) {
    for (std::size_t i = 0; i < all.size(); ++i)
      cut[i] = static_cast<std::size_t>(std::ranges::lower_bound(all[i].ranks, rank) - all[i].ranks.begin());
    return std::reduce(cut.begin(), cut.end());
  };
  // The highest rank that has no more than `count` rows below it.
  std::int64_t low = std::numeric_limits<std::int64_t>::min();
  for (std::int64_t high = std::numeric_limits<std::int64_t>::max(); low < high;) {
    const std::int64_t middle = std::midpoint(high, low);
    cut_below(middle) <= count ? low = middle : high = middle - 1;
  }
  count -= cut_below(low);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const auto end = static_cast<std::size_t>(std::ranges::upper_bound(all[i].ranks, low) - all[i].ranks.begin());
    const std::size_t tied = std::min(end - cut[i], count);
    cut[i] += tied;
    count -= tied;
  }
  return cut;
}

/// Rows [first, last) of all.
Batch by_rank(const Schema& schema, std::span<const RankedRows> all, std::size_t first, std::size_t last) {
  const std::vector<std::size_t> starts = cut_at(all, first);
  const std::vector<std::size_t> ends = cut_at(all, last);
  Output joined(schema);
  PageVector<std::int64_t> ranks;
  std::vector<std::size_t> runs{0};
  for (std::size_t worker = 0; worker < all.size(); ++worker) {
    for (std::size_t at = 0; const Batch& batch : all[worker].batches) {
      const auto within = [&](std::size_t row) { return std::clamp(row, at, at + batch.size) - at; };
      append(batch, within(starts[worker]), within(ends[worker]), joined);
      at += batch.size;
    }
    const std::span own = std::span(all[worker].ranks).subspan(starts[worker], ends[worker] - starts[worker]);
    ranks.insert(ranks.end(), own.begin(), own.end());
    runs.push_back(ranks.size());
  }
  PageVector<std::uint32_t> order(ranks.size());
  PageVector<std::uint32_t> merged(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  const auto rank_of = [&](std::uint32_t row) { return ranks[row]; };
  for (std::size_t width = 1; width < all.size(); width *= 2, order.swap(merged)) {
    for (std::size_t run = 0; run < all.size(); run += 2 * width) {
      const auto at = [&](std::size_t step) { return order.data() + runs[std::min(run + step * width, all.size())]; };
      std::ranges::merge(at(0), at(1), at(1), at(2), merged.data() + runs[run], {}, rank_of, rank_of);
    }
  }
  return reordered(schema, joined, order);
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
  return reordered(schema, joined, order);
}

void give_by_rank(const Schema& schema, std::span<RankedRows> all, Workers& workers, const Sink& sink) {
  std::size_t rows = 0;
  std::size_t bytes = 0;
  for (const RankedRows& own : all) {
    rows += own.ranks.size();
    for (const Batch& batch : own.batches) bytes += batch.text_bytes(0, batch.size);
  }
  if (rows == 0) return;
  const std::size_t fewest = rows < kRowsWorthThreads ? 1 : workers.size();
  std::vector<Batch> parts(std::max({fewest, 1 + rows / kOutputRows, 1 + bytes / kOutputBytes}));
  workers.run_for(rows, [&](std::size_t worker) {
    for (std::size_t part = worker; part < parts.size(); part += workers.size())
      parts[part] = by_rank(schema, all, rows * part / parts.size(), rows * (part + 1) / parts.size());
  });
  for (RankedRows& own : all) own = {};
  for (Batch& part : parts) {
    if (part.size > 0) sink(std::move(part));
  }
}

}  // namespace lanefold
