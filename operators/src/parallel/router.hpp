#pragma once

#include <span>

#include "gatherer.hpp"
#include "groups/dictionary_codes.hpp"
#include "groups/key_bytes.hpp"
#include "groups/key_index.hpp"
#include "stage.hpp"

namespace lanefold {

/// For each worker in a round. Few enough that its routed rows stay in the cache until their owners read them.
inline constexpr std::size_t kRoutedRows = 32 * kBlockRows;

/// Sorts rows by the worker that owns their key, and otherwise keeps their order.
class Router {
 public:
  explicit Router(std::size_t workers) : starts_(workers + 2) {}

  /// Adds a block to those that are to be sorted. Rows outside the mask go to no worker.
  void add(std::span<const KeyColumn> keys, std::size_t rows, const std::uint64_t* mask);
  void add(const Batch& batch, std::size_t key_count);
  /// For keys whose owners are settled.
  void add(std::span<const GroupId> keys, const std::uint16_t* owner_of);
  /// Ends the adding.
  void sort();

  /// The rows, counted from the first that was added.
  std::span<const std::uint32_t> order() const { return {order_.data(), starts_[starts_.size() - 2]}; }
  /// Where a worker's lie in that order.
  std::pair<std::size_t, std::size_t> range_of(std::size_t worker) const {
    return {starts_[worker], starts_[worker + 1]};
  }
  /// The rows of a column in that order. The result lasts until `slot` is next used.
  Column sorted(std::size_t slot, const Column& column);
  Batch sorted(const Batch& batch);
  /// With the row kinds, and only these columns.
  Batch sorted(const Batch& batch, std::span<const std::size_t> columns);
  /// The order, counted from `first`.
  void list_origins(std::size_t first, PageVector<std::uint32_t>& out) const;
  /// The same for one worker's rows, from `out[at]` on. Gives where they end.
  std::size_t list_origins_of(std::size_t worker, std::size_t first, PageVector<std::uint32_t>& out,
                              std::size_t at) const;

 private:
  struct Hasher {
    BlockReader reader;
    Flattener flattener;
    DictionaryCodes dictionary;

    /// Equal for equal values, whatever their encoding.
    void hash(const KeyColumn& key, std::size_t rows, const std::uint64_t* mask, std::uint32_t* out);
  };

  void list_for_each_worker();

  std::vector<Hasher> hashers_;
  PageVector<std::uint16_t> owners_;
  PageVector<std::uint32_t> order_;
  std::vector<std::size_t> starts_;
  std::vector<Gatherer> gatherers_;
};

}  // namespace lanefold
