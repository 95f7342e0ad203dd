/// DuckDB moves its states about and hands them from thread to thread. So a state only names a group in the instance of
/// the thread that first updated it, where whole blocks can be applied.
#include <numeric>

#include "duckdb/functions.hpp"
#include "duckdb/types.hpp"

namespace lanefold::duckdb {
namespace {

using Aggregates = Instances<sql::GroupValues>;
using Home = Instance<sql::GroupValues>;

struct State {
  Home* home;  ///< Null until the first row.
  GroupId group;
};

State& state_of(duckdb_aggregate_state state) { return *reinterpret_cast<State*>(state); }

Home& home_of_this_thread(duckdb_function_info info, duckdb_data_chunk chunk) {
  return static_cast<Aggregates*>(duckdb_aggregate_function_get_extra_info(info))->of_this_thread(chunk);
}

void require_same_call(const Home& a, const Home& b) {
  if (a.binding != b.binding) throw Error(a.values.call().context.function + " needs its literals to be constant");
}

/// Calls `visit(home, positions)` for each home that the states at `positions` have.
template <class Visit>
void for_each_home(const duckdb_aggregate_state* states, std::vector<std::uint32_t> positions, Visit visit) {
  for (auto first = positions.begin(); first != positions.end();) {
    Home* home = state_of(states[*first]).home;
    const auto last = std::stable_partition(first, positions.end(),
                                            [&](std::uint32_t i) { return state_of(states[i]).home == home; });
    visit(home, std::span(first, last));
    first = last;
  }
}

void update_block(Home& own, duckdb_data_chunk chunk, const duckdb_aggregate_state* states, std::size_t first,
                  std::size_t rows) {
  std::array<GroupId, kBlockRows> groups;
  std::array<std::int8_t, kBlockRows> signs;
  std::vector<std::uint32_t> elsewhere;
  {
    const std::lock_guard lock(own.mutex);
    for (std::size_t row = 0; row < rows; ++row) __builtin_prefetch(states[row], 1, 2);
    for (std::uint32_t row = 0; row < rows; ++row) {
      State& state = state_of(states[row]);
      if (state.home != &own) [[unlikely]] {
        if (state.home == nullptr) {
          state = {&own, own.values.take()};
        } else {
          elsewhere.push_back(row);
        }
      }
      groups[row] = state.group;
    }
    if (elsewhere.empty()) return own.values.update({own.reader.read(chunk, first, rows), rows, groups.data()});
  }
  elsewhere.resize(rows);
  std::iota(elsewhere.begin(), elsewhere.end(), 0);
  for_each_home(states, std::move(elsewhere), [&](Home* home, std::span<const std::uint32_t> positions) {
    require_same_call(own, *home);
    signs.fill(0);
    groups.fill(state_of(states[positions[0]]).group);
    for (const std::uint32_t row : positions) {
      signs[row] = 1;
      groups[row] = state_of(states[row]).group;
    }
    const std::lock_guard lock(home->mutex);
    home->values.update({home->reader.read(chunk, first, rows), rows, groups.data(), signs.data()});
  });
}

void update(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_aggregate_state* states) {
  guard(duckdb_aggregate_function_set_error, info, [&] {
    const std::size_t size = duckdb_data_chunk_get_size(chunk);
    if (size == 0) return;
    Home& own = home_of_this_thread(info, chunk);
    for (std::size_t first = 0; first < size; first += kBlockRows)
      update_block(own, chunk, states + first, first, std::min(kBlockRows, size - first));
  });
}

void combine(duckdb_function_info info, duckdb_aggregate_state* sources, duckdb_aggregate_state* targets, idx_t count) {
  guard(duckdb_aggregate_function_set_error, info, [&] {
    for (idx_t i = 0; i < count; ++i) __builtin_prefetch(targets[i], 1, 2);
    // In order, since one target may take several sources. The locks are kept for as long as the homes stay the same.
    for (idx_t i = 0; i < count;) {
      Home* from = state_of(sources[i]).home;
      if (from == nullptr) {
        ++i;
        continue;
      }
      const auto home_of_target = [&] { return state_of(targets[i]).home ? state_of(targets[i]).home : from; };
      Home* into = home_of_target();
      require_same_call(*from, *into);
      std::unique_lock first(std::min(from, into, std::less<>())->mutex);
      std::unique_lock second(std::max(from, into, std::less<>())->mutex, std::defer_lock);
      if (from != into) second.lock();
      std::array<GroupId, kBlockRows> target_groups;
      std::array<GroupId, kBlockRows> source_groups;
      std::size_t size = 0;
      for (; i < count && size < kBlockRows && state_of(sources[i]).home == from && home_of_target() == into; ++i) {
        State& target = state_of(targets[i]);
        if (target.home == nullptr) target = {into, into->values.take()};
        target_groups[size] = target.group;
        source_groups[size++] = state_of(sources[i]).group;
      }
      into->values.merge({target_groups.data(), size}, from->values, {source_groups.data(), size});
    }
  });
}

void finalize(duckdb_function_info info, duckdb_aggregate_state* states, duckdb_vector result, idx_t count,
              idx_t offset) {
  guard(duckdb_aggregate_function_set_error, info, [&] {
    std::vector<std::uint32_t> all(count);
    std::iota(all.begin(), all.end(), 0);
    for_each_home(states, std::move(all), [&](Home* home, std::span<const std::uint32_t> positions) {
      Home& used = home != nullptr ? *home : home_of_this_thread(info, nullptr);
      const std::lock_guard lock(used.mutex);
      std::vector<GroupId> groups;
      for (const std::uint32_t i : positions)
        groups.push_back(home != nullptr ? state_of(states[i]).group : sql::GroupValues::kNoRows);
      const Column& values = used.values.values(groups);
      if (positions.size() == count) return write_rows(values, 0, count, result, offset);
      for (std::size_t i = 0; i < positions.size(); ++i) write_rows(values, i, 1, result, offset + positions[i]);
    });
  });
}

void destroy(duckdb_aggregate_state* states, idx_t count) noexcept {
  for (idx_t i = 0; i < count;) {
    Home* home = state_of(states[i]).home;
    if (home == nullptr) {
      ++i;
      continue;
    }
    const std::lock_guard lock(home->mutex);
    for (; i < count && state_of(states[i]).home == home; ++i)
      home->values.give_back(std::exchange(state_of(states[i]), {}).group);
  }
}

}  // namespace

void register_aggregates(duckdb_connection connection, const std::string& name, const std::vector<Variant>& variants) {
  const auto set = own(duckdb_create_aggregate_function_set(name.c_str()), duckdb_destroy_aggregate_function_set);
  for (const Variant& variant : variants) {
    if (variant.arguments.empty()) continue;  // The C API would not say how many rows there are.
    const auto owned = own(duckdb_create_aggregate_function(), duckdb_destroy_aggregate_function);
    duckdb_aggregate_function function = owned.get();
    duckdb_aggregate_function_set_name(function, name.c_str());
    for (const Type& type : variant.declared_parameters())
      duckdb_aggregate_function_add_parameter(function, to_duckdb(type).get());
    duckdb_aggregate_function_set_return_type(function, to_duckdb(variant.declared_result()).get());
    duckdb_aggregate_function_set_functions(
        function, [](duckdb_function_info) -> idx_t { return sizeof(State); },
        [](duckdb_function_info, duckdb_aggregate_state state) { state_of(state) = {}; }, update, combine, finalize);
    duckdb_aggregate_function_set_destructor(function, destroy);
    duckdb_aggregate_function_set_special_handling(function);
    duckdb_aggregate_function_set_extra_info(function, new Aggregates(variant), delete_as<Aggregates>);
    check_registered(duckdb_add_aggregate_function_to_set(set.get(), function), name);
  }
  check_registered(duckdb_register_aggregate_function_set(connection, set.get()), name);
}

}  // namespace lanefold::duckdb
