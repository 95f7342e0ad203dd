#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <lanefold/arrow.hpp>
#include <lanefold/catalog.hpp>
#include <lanefold/query.hpp>

// The rest of this folder is built hidden, so a shared library exports only what these headers declare.
namespace [[gnu::visibility("default")]] lanefold {

/// Receives output as it is made, so that one input batch may give any amount of it in bounded memory.
using Sink = std::function<void(Batch)>;

/// How saved state is split, so that N instances can restore into M.
struct KeyGroups {
  std::uint32_t count = 128;
  /// Gives the group of each row of a batch of keys. Without it, `key_groups_of` does.
  std::function<std::vector<std::uint32_t>(const Batch& keys)> assign;
};

/// lanefold's own assignment, which is the same on every machine and in every release.
std::vector<std::uint32_t> key_groups_of(const Batch& keys, std::uint32_t count);

/// Runs a chain of queries, each on the changelog of the one before. One thread at a time may use it.
///
/// A batch that does not fit the schema is refused and changes nothing. After any other error the operator refuses all
/// use but `restore`.
class Operator {
 public:
  /// Binds every call and opens every function. The job must outlive the operator.
  Operator(const Catalog& catalog, Job& job, const Schema& input, std::vector<Query> queries);
  Operator(Operator&&) noexcept;
  Operator& operator=(Operator&&) noexcept;
  ~Operator();

  const Schema& input_schema() const;
  const Schema& output_schema() const;
  /// For each input column, whether it is read. One that is not needs its type and size, but no buffers.
  const std::vector<bool>& columns_read() const;
  /// A line for each query, and for each call with the overload, backend and ISA that it is bound to.
  std::string explain() const;
  /// The memory that state takes.
  std::size_t bytes() const;

  void push(const Batch& batch, const Sink& sink);
  /// Promises that no later row has a time up to `watermark`, and fires the windows that this completes.
  void advance_watermark(std::int64_t watermark, const Sink& sink);
  /// Ends the input: emits what is pending and closes the functions.
  void finish(const Sink& sink);

  /// One part for each key group. The operator goes on unchanged.
  std::vector<std::string> save(const KeyGroups& groups = {});
  /// Replaces all state with that of any parts of one saved query. If they are refused, nothing changes.
  void restore(std::span<const std::string> parts);

 private:
  friend BatchStream run_lazily(std::shared_ptr<Operator> op, BatchStream input);

  struct Chain;
  std::unique_ptr<Chain> chain_;
};

/// Pushes the batches, finishes, and returns all output.
std::vector<Batch> run(Operator& op, std::span<const Batch> input);

/// The output as a stream that pulls its input as needed.
BatchStream run_lazily(std::shared_ptr<Operator> op, BatchStream input);

/// Replaces the file in one step: a reader, or a crash, finds either the old state or the new.
void write_state_file(const std::string& path, std::span<const std::string> parts, std::size_t threads = 1);
std::vector<std::string> read_state_file(const std::string& path, std::size_t threads = 1);

}  // namespace lanefold
