/// DuckDB's C API fixes a function's result type when it is registered. A variant is one registered signature, with the
/// overload that serves it.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "duckdb/offers.hpp"
#include "duckdb/vectors.hpp"
#include "sql/values.hpp"

namespace lanefold::duckdb {

struct Variant {
  std::shared_ptr<const Catalog> catalog;
  std::shared_ptr<const Catalog> alone;  ///< In which the function has this overload alone.
  std::shared_ptr<const Overload> overload;
  std::vector<Type> parameters;     ///< As DuckDB knows them.
  std::vector<Argument> arguments;  ///< As the overload takes them. An ANY on which the result does not depend stays.
  Type result;
  Job job;
  std::vector<Type> for_constructor;
  bool keeps_wide_scale = false;  ///< A built-in that is told to give the wide DECIMAL, not the type of Flink's rule.
  bool loses_places = false;      ///< A plug-in's function that would need the same, and so is refused.

  /// The result as DuckDB knows it.
  Type declared_result() const;
  std::vector<Type> declared_parameters() const;
  /// Whether nothing is left to learn from a call's rows.
  bool is_settled() const;
  /// With the types and the literals that a chunk shows. With no chunk, an ANY is NULL.
  std::vector<Argument> arguments_of(duckdb_data_chunk chunk) const;
  /// With no chunk, none.
  Value::List constructor_values_of(duckdb_data_chunk chunk) const;
  Resolution resolve(std::vector<Argument> actual) const;
};

std::vector<Variant> variants_of(const std::shared_ptr<const Catalog>& catalog, const Catalog& builtins,
                                 const std::string& name, const Job& job, std::span<const Type> nested);

/// One function opened for one thread.
template <class Values>
struct Instance {
  Instance(const void* of_binding, const Resolution& call, const Variant& variant)
      : binding(of_binding), values(call, variant.job), reader(call.context.arguments, variant.parameters) {}

  const void* binding;  ///< The same for all instances of one call.
  std::mutex mutex;
  Values values;
  ChunkReader reader;
};

/// Threads are numbered as they first ask, and numbers come round again.
std::size_t thread_number();

/// Differs for any two values, however long.
std::string key_of(const Value& value);

/// A variant's instances: one for each thread and each set of actual arguments. They last as long as the database.
template <class Values>
class Instances {
 public:
  explicit Instances(Variant variant) : variant_(std::move(variant)), settled_(variant_.is_settled()) {}

  const Variant& variant() const { return variant_; }

  Instance<Values>& of_this_thread(duckdb_data_chunk chunk) {
    std::vector<Argument> actual;
    std::string key;
    if (!settled_) actual = variant_.arguments_of(chunk);
    for (const auto& [type, literal] : actual) key += to_string(type) + (literal ? key_of(*literal) : "") + ";";
    const Value::List values = variant_.constructor_values_of(chunk);
    for (const Value& value : values) key += key_of(value);
    const std::lock_guard lock(mutex_);
    auto& by_thread = bindings_[key];
    auto& instance = by_thread[thread_number()];
    if (!instance) {
      Resolution call = variant_.resolve(settled_ ? variant_.arguments : actual);
      if (!values.empty() && call.overload->info.parameters.size() < values.size())
        throw Error(call.overload->describe() + " has fewer parameters than are given");
      std::ranges::copy(values, call.context.parameters.begin());
      instance = std::make_unique<Instance<Values>>(&by_thread, call, variant_);
    }
    return *instance;
  }

 private:
  Variant variant_;
  bool settled_;
  std::mutex mutex_;
  std::map<std::string, std::map<std::size_t, std::unique_ptr<Instance<Values>>>> bindings_;
};

}  // namespace lanefold::duckdb
