/// Compiled once for each ISA, with the flags of lanefold's own loops.
#include "loops.hpp"

#include <tsl/robin_map.h>

#include <type_traits>
#include <vector>

namespace plain {
namespace {

enum Kind : std::int8_t { kInsert, kUpdateBefore, kUpdateAfter, kDelete };

/// The map takes a hash's low bits, and a product's best bits are its high ones.
struct Hash {
  std::size_t operator()(std::int64_t key) const { return static_cast<std::uint64_t>(key) * 0x9E3779B97F4A7C15 >> 32; }
};

template <class State>
class Groups {
 public:
  State& operator[](std::int64_t key) {
    auto found = map_.find(key);
    if (found == map_.end()) [[unlikely]] {
      // A probe that goes on is a mispredicted branch, so a map that fits in the cache is kept sparse.
      map_.max_load_factor(map_.size() < kCachedGroups ? 0.2F : 0.5F);
      found = map_.try_emplace(key).first;
    }
    return found.value();
  }
  auto begin() const { return map_.begin(); }
  auto end() const { return map_.end(); }

 private:
  static constexpr std::size_t kCachedGroups = 50'000;
  tsl::robin_map<std::int64_t, State, Hash> map_;
};

/// Fills one set of columns again and again.
template <class Result>
class Output {
 public:
  explicit Output(const Sink& sink) : sink_(sink) {}

  void add(Kind kind, std::int64_t key, Result result) {
    kinds_[size_] = kind;
    keys_[size_] = key;
    results_[size_] = result;
    if (++size_ == kRows) flush();
  }

  void flush() {
    // Kinds wait in a type that, unlike a byte, cannot alias the loop's other variables.
    Rows rows{size_, reinterpret_cast<const std::int8_t*>(kinds_.data()), keys_.data()};
    if constexpr (std::is_same_v<Result, double>) {
      rows.x = results_.data();
    } else {
      rows.v = results_.data();
    }
    sink_(rows);
    size_ = 0;
  }

 private:
  static constexpr std::uint32_t kRows = 4096;
  const Sink& sink_;
  std::uint32_t size_ = 0;
  std::vector<Kind> kinds_ = std::vector<Kind>(kRows);
  std::vector<std::int64_t> keys_ = std::vector<std::int64_t>(kRows);
  std::vector<Result> results_ = std::vector<Result>(kRows);
};

/// Weights are positive, so a group is empty just when they sum to zero.
struct WeightedAvg {
  std::int64_t total = 0;
  std::int64_t weight = 0;

  void add(const Rows& input, std::size_t row, std::int64_t sign) {
    const std::int64_t signed_weight = sign * input.w[row];
    total += input.v[row] * signed_weight;
    weight += signed_weight;
  }
  bool empty() const { return weight == 0; }
  std::int64_t result() const { return total / weight; }
};

struct Sum {
  double total = 0;
  std::int64_t count = 0;

  void add(const Rows& input, std::size_t row, std::int64_t sign) {
    total += static_cast<double>(sign) * input.x[row];
    count += sign;
  }
  bool empty() const { return count == 0; }
  double result() const { return total; }
};

std::int64_t sign_of(const Rows& input, std::size_t row) {
  return input.kinds == nullptr ? 1 : 1 - 2 * (input.kinds[row] & 1);
}

template <class State>
void give_at_end(const Rows input, const Sink& sink) {
  Groups<State> groups;
  for (std::size_t row = 0; row < input.size; ++row) groups[input.k[row]].add(input, row, sign_of(input, row));
  Output<decltype(State().result())> output(sink);
  for (const auto& [key, state] : groups) {
    if (!state.empty()) output.add(kInsert, key, state.result());
  }
  output.flush();
}

void give_each_change(const Rows input, const Sink& sink) {
  struct Group {
    WeightedAvg state;
    std::int64_t given = 0;
  };
  Groups<Group> groups;
  Output<std::int64_t> output(sink);
  for (std::size_t row = 0; row < input.size; ++row) {
    const std::int64_t key = input.k[row];
    auto& [state, given] = groups[key];
    const bool is_new = state.empty();
    state.add(input, row, sign_of(input, row));
    if (state.empty()) {
      output.add(kDelete, key, given);
    } else if (const std::int64_t result = state.result(); is_new || result != given) {
      if (!is_new) output.add(kUpdateBefore, key, given);
      output.add(is_new ? kInsert : kUpdateAfter, key, result);
      given = result;
    }
  }
  output.flush();
}

}  // namespace

extern "C" void PLAIN_ENTRY(Loop loop, const Rows& input, const Sink& sink) {
  switch (loop) {
    case Loop::WeightedAvg: return give_at_end<WeightedAvg>(input, sink);
    case Loop::Sum: return give_at_end<Sum>(input, sink);
    case Loop::WeightedAvgChanges: return give_each_change(input, sink);
  }
}

}  // namespace plain
