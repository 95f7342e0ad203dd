#include <lanefold/builtins/arrival_order.hpp>

#include <utility>

namespace lanefold::builtins {

void Arrivals::add(Value value) {
  ++counts_[value].copies;
  order_.push_back(std::move(value));
}

void Arrivals::remove(Value value) {
  ++counts_[std::move(value)].retracted;
  ++retractions_since_sweep_;
}

void Arrivals::append(const Arrivals& later) {
  for (std::size_t i = later.first_; i < later.order_.size(); ++i) add(later.order_[i]);
  for (const auto& [value, count] : later.counts_) {
    counts_[value].retracted += count.retracted;
    retractions_since_sweep_ += count.retracted;
  }
}

bool Arrivals::cancel(const Value& value) {
  const auto entry = counts_.find(value);
  Count& count = entry->second;
  if (count.retracted == 0) return false;
  --count.retracted;
  if (--count.copies == 0 && count.retracted == 0) counts_.erase(entry);
  return true;
}

void Arrivals::tidy() {
  while (first_ < order_.size() && cancel(order_[first_])) ++first_;
  // The newest copy of a value is the last to go.
  while (first_ < order_.size()) {
    const Count& count = counts_.at(order_.back());
    if (count.retracted < count.copies) break;
    cancel(order_.back());
    order_.pop_back();
  }
  if (2 * std::max(retractions_since_sweep_, first_) <= order_.size()) return;
  std::vector<Value> live;
  for (std::size_t i = first_; i < order_.size(); ++i) {
    if (!cancel(order_[i])) live.push_back(std::move(order_[i]));
  }
  order_ = std::move(live);
  first_ = retractions_since_sweep_ = 0;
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
  writer.write(retractions);
}

void Arrivals::load(Reader& reader) {
  for (std::size_t left = reader.read_size(); left > 0; --left) add(reader.read<Value>());
  for (auto& [value, retracted] : reader.read<std::vector<std::pair<Value, std::uint64_t>>>()) {
    counts_[std::move(value)].retracted = retracted;
    retractions_since_sweep_ += retracted;
  }
}

}  // namespace lanefold::builtins
