#include <lanefold/builtins/arrival_order.hpp>

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace lanefold::builtins {
namespace {

std::size_t hash_of_bytes(const void* bytes, std::size_t size) {
  // An address differs from process to process, so input cannot easily be made to collide.
  static const char anchor = 0;
  return XXH3_64bits_withSeed(bytes, size, reinterpret_cast<std::uintptr_t>(&anchor));
}

std::size_t hash_of(std::uint64_t bits) { return hash_of_bytes(&bits, sizeof(bits)); }

std::size_t hash_of(const Value& value) {
  return std::visit(
      [&]<class T>(const T& held) {
        std::size_t hash = 0;
        if constexpr (std::is_same_v<T, Value::List>) {
          for (const Value& item : held) hash = std::rotl(hash, 5) * 9 + hash_of(item);
        } else if constexpr (std::is_same_v<T, std::string>) {
          hash = hash_of_bytes(held.data(), held.size());
        } else if constexpr (FixedWidth<T>) {
          hash = hash_of_bytes(&held, sizeof(held));
        }
        return hash;
      },
      value.variant());
}

/// Up to this many items, a search costs less than a map does.
template <class Item>
constexpr std::size_t kMostSearched = std::is_integral_v<Item> ? 512 : 32;

/// The map goes by the low bits.
std::size_t bit_of(std::size_t hash) { return hash >> 32 & 255; }

}  // namespace

template <class Item>
std::size_t Ledger<Item>::Hash::operator()(const Item& item) const {
  return hash_of(item);
}

template <class Item>
bool Ledger<Item>::has_retraction(const Item& item) const {
  if (!has_retractions()) return false;
  const std::size_t hash = hash_of(item);
  if (!may_be_retracted_[bit_of(hash)]) return false;
  if (std::ranges::find(waiting_, item) != waiting_.end()) return true;
  const auto entry = counts_.find(item, hash);
  return entry != counts_.end() && entry->second.retracted > 0;
}

template <class Item>
void Ledger<Item>::add(Item item, End watched) {
  if (ends_are_live_ && (watched == End::Last || items().empty())) ends_are_live_ = !has_retraction(item);
  order_.push_back(std::move(item));
}

template <class Item>
void Ledger<Item>::remove(Item item, End watched, std::uint64_t times) {
  if (!items().empty() && (item == order_[first_] || (watched == End::Last && item == order_.back())))
    ends_are_live_ = false;
  may_be_retracted_[bit_of(hash_of(item))] = true;
  retractions_since_sweep_ += times;
  if (times != 1) return count_retractions(std::move(item), times);
  if (waiting_.size() == kMostSearched<Item> / 8) count_waiting();
  waiting_.push_back(std::move(item));
}

template <class Item>
void Ledger<Item>::count_retractions(Item item, std::uint64_t times) {
  std::uint64_t& retracted = counts_[std::move(item)].retracted;
  retracted_items_ -= retracted > 0 ? 1 : 0;
  retracted += times;
  retracted_items_ += retracted > 0 ? 1 : 0;
}

template <class Item>
void Ledger<Item>::count_waiting() {
  for (; !waiting_.empty(); waiting_.pop_back()) count_retractions(std::move(waiting_.back()), 1);
}

template <class Item>
bool Ledger<Item>::cancel(std::size_t place) {
  if (!has_retraction(order_[place])) return false;
  const auto waiting = std::ranges::find(waiting_, order_[place]);
  if (waiting != waiting_.end() && place >= counted_) {
    std::iter_swap(waiting, waiting_.end() - 1);
    waiting_.pop_back();
    return true;
  }
  count_waiting();
  const auto entry = counts_.find(order_[place]);
  Count& count = entry.value();
  retracted_items_ -= --count.retracted == 0 ? 1 : 0;
  count.copies -= place < counted_ ? 1 : 0;
  if (count.copies == 0 && count.retracted == 0) counts_.erase(entry);
  return true;
}

template <class Item>
std::uint64_t Ledger<Item>::copies_of_last() {
  if (items().size() <= kMostSearched<Item>)
    return static_cast<std::uint64_t>(std::ranges::count(items(), order_.back()));
  for (; counted_ < order_.size(); ++counted_) ++counts_[order_[counted_]].copies;
  return counts_.at(order_.back()).copies;
}

template <class Item>
void Ledger<Item>::tidy(End watched) {
  if (!std::exchange(ends_are_live_, true)) {
    while (!items().empty() && cancel(first_)) ++first_;
    counted_ = std::max(counted_, first_);
    // The newest copy of an item is the last to go.
    while (watched == End::Last && !items().empty() && has_retraction(order_.back())) {
      if (const std::uint64_t copies = copies_of_last(); copies > 1) {
        count_waiting();
        if (counts_.at(order_.back()).retracted < copies) break;
      }
      cancel(order_.size() - 1);
      order_.pop_back();
      counted_ = std::min(counted_, order_.size());
    }
  }
  if (2 * std::max(retractions_since_sweep_, first_) > order_.size()) sweep();
}

template <class Item>
void Ledger<Item>::sweep() {
  std::vector<Item> live;
  std::size_t counted = 0;
  live.reserve(items().size());
  for (std::size_t place = first_; place < order_.size(); ++place) {
    if (cancel(place)) continue;
    live.push_back(std::move(order_[place]));
    counted += place < counted_ ? 1 : 0;
  }
  order_ = std::move(live);
  counted_ = counted;
  first_ = retractions_since_sweep_ = 0;
  if (!has_retractions()) may_be_retracted_.reset();
  if (counts_.bucket_count() > 8 * counts_.size() + 16) counts_.rehash(0);
}

template <class Item>
bool Ledger<Item>::is_overdrawn() const {
  if (!has_retractions()) return false;
  Ledger swept = *this;
  swept.sweep();
  return swept.has_retractions();
}

template <class Item>
std::vector<std::pair<Item, std::uint64_t>> Ledger<Item>::retractions() const {
  std::vector<std::pair<Item, std::uint64_t>> all;
  Ledger counted;
  counted.counts_ = counts_;
  for (const Item& item : waiting_) counted.count_retractions(item, 1);
  for (const auto& [item, count] : counted.counts_) {
    if (count.retracted > 0) all.emplace_back(item, count.retracted);
  }
  return all;
}

template <class Item>
std::size_t Ledger<Item>::heap_bytes() const {
  // A bucket also holds its distance from home, padded.
  std::size_t total = counts_.bucket_count() * (sizeof(std::pair<Item, Count>) + alignof(Item));
  for (const auto& [item, count] : counts_) total += lanefold::heap_bytes(item);
  return total + lanefold::heap_bytes(order_) + lanefold::heap_bytes(waiting_);
}

template class Ledger<std::uint64_t>;
template class Ledger<Value>;

template <class Change>
void Arrivals::with_item(Value value, Change change) {
  const auto* const integer = std::get_if<std::int64_t>(&value.variant());
  const auto* const real = std::get_if<double>(&value.variant());
  const Kind kind = integer != nullptr ? Kind::Integer : real != nullptr ? Kind::Double : Kind::Other;
  if (kind != kind_) {
    Reader::require(kind_ == Kind::Unknown);  // Only damaged state mixes types.
    if (kind == Kind::Other) ledger_ = Ledger<Value>();
    kind_ = kind;
  }
  if (kind == Kind::Other) return change(std::get<1>(ledger_), std::move(value));
  change(std::get<0>(ledger_),
         integer != nullptr ? static_cast<std::uint64_t>(*integer) : std::bit_cast<std::uint64_t>(*real));
}

Value Arrivals::value_of(std::uint64_t bits) const {
  return kind_ == Kind::Double ? Value(std::bit_cast<double>(bits)) : Value(static_cast<std::int64_t>(bits));
}

void Arrivals::add(Value value, End watched) {
  with_item(std::move(value), [&](auto& ledger, auto item) { ledger.add(std::move(item), watched); });
}

void Arrivals::remove(Value value, End watched, std::uint64_t times) {
  with_item(std::move(value), [&](auto& ledger, auto item) { ledger.remove(std::move(item), watched, times); });
}

void Arrivals::append(const Arrivals& later, End watched) {
  std::visit(
      [&](const auto& theirs) {
        for (const auto& item : theirs.items()) add(later.value_of(item), watched);
        for (const auto& [item, times] : theirs.retractions()) remove(later.value_of(item), watched, times);
      },
      later.ledger_);
}

void Arrivals::tidy(End watched) {
  std::visit([&](auto& ledger) { ledger.tidy(watched); }, ledger_);
}

Value Arrivals::at(End end) const {
  return std::visit(
      [&](const auto& ledger) -> Value {
        if (ledger.items().empty()) return {};
        return value_of(end == End::First ? ledger.items().front() : ledger.items().back());
      },
      ledger_);
}

std::string Arrivals::joined() const {
  std::string all;
  const auto* const ledger = std::get_if<Ledger<Value>>(&ledger_);
  if (ledger == nullptr) return all;
  std::map<Value, std::uint64_t> retracted;
  std::ranges::copy(ledger->retractions(), std::inserter(retracted, retracted.end()));
  for (const Value& item : ledger->items()) {
    const auto found = retracted.find(item);
    found != retracted.end() && found->second > 0 ? static_cast<void>(--found->second)
                                                  : static_cast<void>(all += item.get<std::string>());
  }
  return all;
}

bool Arrivals::is_overdrawn() const {
  return std::visit([](const auto& ledger) { return ledger.is_overdrawn(); }, ledger_);
}

void Arrivals::save(Writer& writer) const {
  std::vector<std::pair<Value, std::uint64_t>> retractions;
  std::visit(
      [&](const auto& ledger) {
        writer.write_count(ledger.items().size());
        for (const auto& item : ledger.items()) writer.write(value_of(item));
        for (const auto& [item, times] : ledger.retractions()) retractions.emplace_back(value_of(item), times);
      },
      ledger_);
  std::ranges::sort(retractions);
  writer.write(retractions);
}

// Watching the last end watches both.
void Arrivals::load(Reader& reader) {
  for (std::size_t left = reader.read_size(); left > 0; --left) add(reader.read<Value>(), End::Last);
  for (auto& [value, times] : reader.read<std::vector<std::pair<Value, std::uint64_t>>>())
    remove(std::move(value), End::Last, times);
}

std::size_t Arrivals::heap_bytes() const {
  return std::visit([](const auto& ledger) { return ledger.heap_bytes(); }, ledger_);
}

}  // namespace lanefold::builtins
