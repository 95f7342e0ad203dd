/// DISTINCT: the inner aggregate sees a value when its first copy comes, and loses it when its last copy goes.
#pragma once

#include <memory>

#include <lanefold/accumulator.hpp>
#include <lanefold/catalog.hpp>

namespace lanefold {

/// Whether the function vouches that the order of its rows cannot matter.
inline bool ignores_order(const Overload& overload) {
  return overload.implementation.summed || overload.info.exact_merge;
}

/// Writes the saved form of both kinds. Merging replays the values, so a partial state has no `inner`.
void save_distinct(const auto& changes, Accumulator* inner, GroupId group, Writer& writer) {
  writer.write_count(changes.size());
  for (const auto& [value, copies] : changes) {
    writer.write_text(value);
    writer.write_signed(copies);
  }
  Writer state;
  if (inner != nullptr) inner->save(group, state);
  writer.write_text(state.bytes());
}

/// With a map for each group, which keeps the order of the values.
std::unique_ptr<Accumulator> make_ordered_distinct(const Resolution& call, std::unique_ptr<Accumulator> inner);
/// With one table of (group, value), for a function that ignores order and whose arguments are not nested.
std::unique_ptr<Accumulator> make_distinct_set(const Resolution& call, std::unique_ptr<Accumulator> inner);

inline std::unique_ptr<Accumulator> make_distinct(const Resolution& call, std::unique_ptr<Accumulator> inner) {
  const auto is_flat = [](const Argument& argument) { return argument.type.children.empty(); };
  const bool fits_set = ignores_order(*call.overload) && inner->backend() != Backend::Row &&
                        std::ranges::all_of(call.context.arguments, is_flat);
  return (fits_set ? make_distinct_set : make_ordered_distinct)(call, std::move(inner));
}

}  // namespace lanefold
