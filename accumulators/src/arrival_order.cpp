#include <lanefold/builtins/arrival_order.hpp>

#include <algorithm>
#include <utility>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace lanefold::builtins {

std::size_t Arrivals::Hash::operator()(const Value& value) const {
  // An address differs from process to process, so no input can be made to collide.
  static const auto seed = reinterpret_cast<std::uintptr_t>(this);
  return std::visit(
      [&]<class T>(const T& held) {
        std::size_t hash = 0;
        if constexpr (std::is_same_v<T, Value::List>) {
          for (const Value& item : held) hash = std::rotl(hash, 5) * 9 + (*this)(item);
        } else if constexpr (std::is_same_v<T, std::string>) {
          hash = XXH3_64bits_withSeed(held.data(), held.size(), seed);
        } else if constexpr (FixedWidth<T>) {
          hash = XXH3_64bits_withSeed(&held, sizeof(held), seed);
        }
        return hash;
      },
      value.variant());
}

void Arrivals::tally(Count& count, Count more) {
  owed_values_ -= count.retracted > count.copies ? 1 : 0;
  count = {count.copies + more.copies, count.retracted + more.retracted};
  owed_values_ += count.retracted > count.copies ? 1 : 0;
  retractions_since_sweep_ += more.retracted;
}

void Arrivals::add(Value value) {
  Count& known = counts_[value];
  ends_are_live_ = ends_are_live_ && known.retracted == 0;
  tally(known, {.copies = 1});
  order_.push_back(std::move(value));
}

void Arrivals::remove(Value value) {
  ends_are_live_ = ends_are_live_ && (first_ == order_.size() || (value != order_[first_] && value != order_.back()));
  tally(counts_[std::move(value)], {.retracted = 1});
}

void Arrivals::append(const Arrivals& later) {
  for (std::size_t i = later.first_; i < later.order_.size(); ++i) add(later.order_[i]);
  for (const auto& [value, theirs] : later.counts_) tally(counts_[value], {.retracted = theirs.retracted});
  ends_are_live_ = false;
}

bool Arrivals::cancel(const Value& value) {
  const auto entry = counts_.find(value);
  Count& count = entry.value();
  if (count.retracted == 0) return false;
  --count.retracted;
  if (--count.copies == 0 && count.retracted == 0) counts_.erase(entry);
  return true;
}

void Arrivals::tidy() {
  while (!ends_are_live_ && first_ < order_.size() && cancel(order_[first_])) ++first_;
  // The newest copy of a value is the last to go.
  while (!ends_are_live_ && first_ < order_.size()) {
    const Count& count = counts_.at(order_.back());
    if (count.retracted < count.copies) break;
    cancel(order_.back());
    order_.pop_back();
  }
  ends_are_live_ = true;
  if (2 * std::max(retractions_since_sweep_, first_) <= order_.size()) return;
  std::vector<Value> live;
  for (std::size_t i = first_; i < order_.size(); ++i) {
    if (!cancel(order_[i])) live.push_back(std::move(order_[i]));
  }
  order_ = std::move(live);
  first_ = retractions_since_sweep_ = 0;
  if (counts_.bucket_count() > 8 * counts_.size() + 16) counts_.rehash(0);
}

Value Arrivals::at(End end) const {
  if (first_ == order_.size()) return {};
  return end == End::First ? order_[first_] : order_.back();
}

void Arrivals::save(Writer& writer) const {
  writer.write_count(order_.size() - first_);
  for (std::size_t i = first_; i < order_.size(); ++i) writer.write(order_[i]);
  std::vector<std::pair<Value, std::uint64_t>> retractions;
  for (const auto& [value, count] : counts_) {
    if (count.retracted > 0) retractions.emplace_back(value, count.retracted);
  }
  std::ranges::sort(retractions);
  writer.write(retractions);
}

void Arrivals::load(Reader& reader) {
  for (std::size_t left = reader.read_size(); left > 0; --left) add(reader.read<Value>());
  for (auto& [value, retracted] : reader.read<std::vector<std::pair<Value, std::uint64_t>>>())
    tally(counts_[std::move(value)], {.retracted = retracted});
  ends_are_live_ = false;
}

std::size_t Arrivals::heap_bytes() const {
  // A bucket also holds its distance from home, padded.
  std::size_t total = counts_.bucket_count() * (sizeof(std::pair<Value, Count>) + alignof(Value));
  for (const auto& [value, count] : counts_) total += lanefold::heap_bytes(value);
  return total + lanefold::heap_bytes(order_);
}

}  // namespace lanefold::builtins
