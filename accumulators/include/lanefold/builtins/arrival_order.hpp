/// first_value and last_value, which follow the order in which rows arrive.
#pragma once

#include <cstdint>
#include <vector>

#include <tsl/robin_map.h>

#include <lanefold/archive.hpp>
#include <lanefold/function.hpp>

namespace lanefold::builtins {

enum class End : bool { First, Last };

/// Values in arrival order. A retraction takes the oldest copy of its value, or else the next copy to arrive.
class Arrivals {
 public:
  void add(Value value);
  void remove(Value value);
  void append(const Arrivals& later);
  /// Drops retracted copies, in amortized constant time. A partial state must not: its retraction may be meant for an
  /// older copy that another partial state holds.
  void tidy();
  Value at(End end) const;
  bool is_overdrawn() const { return owed_values_ > 0; }

  void save(Writer& writer) const;
  void load(Reader& reader);
  std::size_t heap_bytes() const;

 private:
  struct Count {
    std::uint64_t copies = 0;
    std::uint64_t retracted = 0;
  };

  struct Hash {
    std::size_t operator()(const Value& value) const;
  };

  void tally(Count& count, Count more);
  /// Forgets one copy of a value together with one retraction, if there is one.
  bool cancel(const Value& value);

  std::vector<Value> order_;
  std::size_t first_ = 0;  ///< Entries before it are gone.
  std::size_t retractions_since_sweep_ = 0;
  std::size_t owed_values_ = 0;  ///< Those with more retractions than copies.
  bool ends_are_live_ = true;
  tsl::robin_map<Value, Count, Hash> counts_;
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
    arrivals.add(Value(value));
    if (!partial) arrivals.tidy();
  }
  void retract(Arrivals& arrivals, const Datum& value) const {
    arrivals.remove(Value(value));
    if (!partial) arrivals.tidy();
  }
  void merge(Arrivals& arrivals, const Arrivals& later) const {
    arrivals.append(later);
    if (!partial) arrivals.tidy();
  }
  static Value get_value(const Arrivals& arrivals) { return arrivals.at(Which); }
};

using FirstValue = EndValue<End::First>;
using LastValue = EndValue<End::Last>;

}  // namespace lanefold::builtins
