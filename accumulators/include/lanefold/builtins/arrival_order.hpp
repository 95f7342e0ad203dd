/// first_value and last_value, which follow the order in which rows arrive.
#pragma once

#include <bitset>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include <tsl/robin_map.h>

#include <lanefold/archive.hpp>
#include <lanefold/function.hpp>

namespace lanefold::builtins {

enum class End : bool { First, Last };

/// Items in arrival order. A retraction takes the oldest copy of its item, or else the next copy to arrive.
///
/// Retractions wait in a short list until one of them is needed, and then go to a map. Copies are counted when the last
/// item is one that has a retraction, and the counts are kept if there are many items.
template <class Item>
class Ledger {
 public:
  void add(Item item, End watched);
  void remove(Item item, End watched, std::uint64_t times = 1);
  /// Drops retracted copies, in amortized constant time, until the watched end is live.
  void tidy(End watched);
  bool is_overdrawn() const;

  /// Some may be retracted.
  std::span<const Item> items() const { return std::span(order_).subspan(first_); }
  std::vector<std::pair<Item, std::uint64_t>> retractions() const;
  std::size_t heap_bytes() const;

 private:
  struct Count {
    std::uint64_t copies = 0;
    std::uint64_t retracted = 0;
  };
  struct Hash {
    std::size_t operator()(const Item& item) const;
  };

  bool has_retractions() const { return retracted_items_ > 0 || !waiting_.empty(); }
  void count_retractions(Item item, std::uint64_t times);
  void count_waiting();
  bool has_retraction(const Item& item) const;
  std::uint64_t copies_of_last();
  /// Forgets the copy at `place` together with one retraction, if there is one.
  bool cancel(std::size_t place);
  void sweep();

  std::vector<Item> order_;
  std::size_t first_ = 0;    ///< Entries before it are gone.
  std::size_t counted_ = 0;  ///< Entries from it on are not among the copies.
  std::size_t retractions_since_sweep_ = 0;
  std::size_t retracted_items_ = 0;
  bool ends_are_live_ = true;
  std::vector<Item> waiting_;
  std::bitset<256> may_be_retracted_;  ///< By hash. It spares most new items the cache miss of a lookup.
  tsl::robin_map<Item, Count, Hash> counts_;
};

/// Values of one type in arrival order. A number of up to 64 bits is held as those bits.
class Arrivals {
 public:
  void add(Value value, End watched);
  void remove(Value value, End watched, std::uint64_t times = 1);
  void append(const Arrivals& later, End watched);
  /// A partial state must not be tidied: its retraction may be meant for an older copy that another one holds.
  void tidy(End watched);
  Value at(End end) const;
  /// Of strings: all that are not retracted, end to end.
  std::string joined() const;
  bool is_overdrawn() const;

  void save(Writer& writer) const;
  void load(Reader& reader);
  std::size_t heap_bytes() const;

 private:
  enum class Kind : std::uint8_t { Unknown, Integer, Double, Other };

  /// Calls `change(ledger, item)`.
  template <class Change>
  void with_item(Value value, Change change);
  Value value_of(std::uint64_t bits) const;
  static const Value& value_of(const Value& value) { return value; }

  Kind kind_ = Kind::Unknown;
  std::variant<Ledger<std::uint64_t>, Ledger<Value>> ledger_;
};

template <End Which>
struct EndOfInserts {
  using State = Value;

  static void accumulate(Value& kept, const Datum& value) {
    if (Which == End::Last || kept.is_null()) kept.assign(value);
  }
  static void merge(Value& kept, const Value& later) {
    if (!later.is_null() && (Which == End::Last || kept.is_null())) kept = later;
  }
  static const Value& get_value(const Value& kept) { return kept; }
};

template <End Which>
struct EndValue {
  using State = Arrivals;
  using InsertOnly = EndOfInserts<Which>;

  bool partial = false;

  void open(const Context& context) { partial = context.partial; }
  void accumulate(Arrivals& arrivals, const Datum& value) const {
    arrivals.add(Value(value), Which);
    if (!partial) arrivals.tidy(Which);
  }
  void retract(Arrivals& arrivals, const Datum& value) const {
    arrivals.remove(Value(value), Which);
    if (!partial) arrivals.tidy(Which);
  }
  void merge(Arrivals& arrivals, const Arrivals& later) const {
    arrivals.append(later, Which);
    if (!partial) arrivals.tidy(Which);
  }
  static void merge_sealed(Arrivals& arrivals, const Arrivals& later) {
    Value end = later.at(Which);
    if (!end.is_null()) arrivals.add(std::move(end), Which);
  }
  static Value get_value(const Arrivals& arrivals) { return arrivals.at(Which); }
};

using FirstValue = EndValue<End::First>;
using LastValue = EndValue<End::Last>;

}  // namespace lanefold::builtins
