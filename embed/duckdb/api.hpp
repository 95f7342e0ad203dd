/// DuckDB's C extension API, at the oldest version that has all we use, so that one binary loads in every later DuckDB.
#pragma once

#define DUCKDB_EXTENSION_NAME lanefold
#define DUCKDB_EXTENSION_API_VERSION_MAJOR 1
#define DUCKDB_EXTENSION_API_VERSION_MINOR 2
#define DUCKDB_EXTENSION_API_VERSION_PATCH 0
#include <duckdb_extension.h>

#include <exception>
#include <memory>
#include <type_traits>

DUCKDB_EXTENSION_EXTERN

namespace lanefold::duckdb {

template <class Handle>
struct Destroy {
  void (*destroy)(Handle*);
  void operator()(Handle handle) const { destroy(&handle); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<Handle>>;

template <class Handle>
Owned<Handle> own(Handle handle, void (*destroy)(Handle*)) {
  return {handle, {destroy}};
}

/// No exception may reach DuckDB. `report` gets the message.
template <class Info, class Action>
void guard(void (*report)(Info, const char*), Info info, Action action) noexcept {
  try {
    action();
  } catch (const std::bad_alloc&) {
    report(info, "lanefold ran out of memory");
  } catch (const std::exception& error) {
    report(info, error.what());
  }
}

}  // namespace lanefold::duckdb
