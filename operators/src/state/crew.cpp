#include "state/crew.hpp"

#include <numeric>

#include "parallel/workers.hpp"

namespace lanefold {

std::string unfilled_bytes(std::size_t size) {
  std::string bytes;
  bytes.resize_and_overwrite(size, [size](char* /*all*/, std::size_t /*room*/) { return size; });
  return bytes;
}

void Crew::share_out(std::size_t count, std::size_t bytes, const std::function<void(std::size_t)>& task) const {
  const PartTask do_part = [&](std::size_t part, std::size_t parts) {
    for (std::size_t index = count * part / parts; index < count * (part + 1) / parts; ++index) task(index);
  };
  if (workers_ == nullptr || bytes <= kStretchBytes) return do_part(0, 1);
  workers_->run([&](std::size_t worker) { do_part(worker, workers_->size()); });
}

void Crew::for_each_stretch(std::size_t bytes, const std::function<void(std::size_t, std::size_t)>& task) const {
  share_out((bytes + kStretchBytes - 1) / kStretchBytes, bytes, [&](std::size_t index) {
    task(index * kStretchBytes, std::min(kStretchBytes, bytes - index * kStretchBytes));
  });
}

void Crew::for_each(std::span<const std::size_t> sizes,
                    const std::function<void(std::size_t, const Crew&)>& task) const {
  const std::size_t bytes = std::reduce(sizes.begin(), sizes.end());
  const auto is_large = [&](std::size_t index) {
    return workers_ != nullptr && sizes[index] > std::max(bytes / (2 * workers_->size()), kStretchBytes);
  };
  share_out(sizes.size(), bytes, [&](std::size_t index) {
    if (!is_large(index)) task(index, Crew());
  });
  for (std::size_t index = 0; index < sizes.size(); ++index) {
    if (is_large(index)) task(index, *this);
  }
}

std::string Crew::joined(std::span<const std::string_view> pieces) const {
  std::vector<std::size_t> starts{0};
  for (const std::string_view piece : pieces) starts.push_back(starts.back() + piece.size());
  std::string all = unfilled_bytes(starts.back());
  for_each_stretch(all.size(), [&, out = all.data()](std::size_t first, std::size_t size) {
    const std::size_t end = first + size;
    auto piece = static_cast<std::size_t>(std::ranges::upper_bound(starts, first) - starts.begin()) - 1;
    for (; first < end; ++piece) first += pieces[piece].copy(out + first, end - first, first - starts[piece]);
  });
  return all;
}

}  // namespace lanefold
