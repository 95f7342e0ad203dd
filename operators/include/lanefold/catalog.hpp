#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <lanefold/overload.hpp>

namespace [[gnu::visibility("default")]] lanefold {

/// An overload, and the call that it was chosen for.
struct Resolution {
  std::shared_ptr<const Overload> overload;
  Context context;  ///< Its arguments have the types to cast to. Set `job` before opening.
};

/// Functions by name. A copy is cheap, and may be extended on its own.
class Catalog {
 public:
  /// Holds the built-ins.
  Catalog();

  /// Its functions replace built-ins of their names, but only overload the basic ones, such as `plus` and `sum`.
  /// Refuses the whole module if a name would be of two kinds, or if an overload is already there.
  void add(const Module& module);
  /// Makes `key` stand for this overload alone, whatever its own name, and whatever the key stood for.
  void define(const std::string& key, Overload overload);
  /// Adds what `lanefold build` made, and returns its functions' names. The library stays loaded for good.
  std::vector<std::string> load_plugin(const std::string& path);

  std::vector<std::string> names() const;
  /// Names ignore letter case. An unknown one is an error.
  const std::vector<std::shared_ptr<const Overload>>& overloads(std::string_view name) const;

  /// Picks the overload that needs the closest implicit casts. None, or a tie, is an error that lists the candidates.
  Resolution resolve(std::string_view name, const std::vector<Argument>& arguments,
                     const ByName<Argument>& parameters = {}) const;

 private:
  struct Function {
    std::vector<std::shared_ptr<const Overload>> overloads;
    bool gives_way = true;  ///< To a module's function of its name, so that a new built-in breaks no plug-in.
  };
  using Functions = ByName<Function>;

  explicit Catalog(Functions functions);

  std::shared_ptr<const Functions> functions_;  ///< Copies share it until one of them changes.
};

/// Constructs and opens the function. `K` is the kernel class of its kind: ScalarKernel, TableKernel or Accumulator.
std::unique_ptr<Kernel> open_function(const Resolution& call);

template <class K>
std::unique_ptr<K> open_as(const Resolution& call) {
  return std::unique_ptr<K>(static_cast<K*>(open_function(call).release()));
}

}  // namespace lanefold
