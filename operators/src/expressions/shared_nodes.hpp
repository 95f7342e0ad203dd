#pragma once

#include <map>
#include <memory>
#include <string>

#include "expressions/node.hpp"

namespace lanefold {

/// Lets equal expressions of one query be computed once for each block.
class SharedNodes {
 public:
  explicit SharedNodes(FastPathCounts& paths) : paths_(paths) {}
  SharedNodes(const SharedNodes&) = delete;
  SharedNodes& operator=(const SharedNodes&) = delete;
  ~SharedNodes() = default;

  /// The same number, which is never 0, for the same description.
  std::size_t identify(const std::string& description) {
    return identities_.try_emplace(description, identities_.size() + 1).first->second;
  }
  /// Equal to no other.
  std::size_t unique_identity() { return identify("#" + std::to_string(identities_.size())); }

  /// Nodes of one scope must all be evaluated on the same rows. Null if none was shared under these numbers.
  NodePointer find(std::size_t scope, std::size_t identity);
  NodePointer share(std::size_t scope, std::size_t identity, NodePointer node);
  /// Call before the first node of a block is evaluated.
  void next_block() { ++block_; }

 private:
  class Use;
  struct Shared {
    NodePointer node;
    std::uint64_t block = 0;
    Block values;
  };

  FastPathCounts& paths_;
  std::map<std::string, std::size_t> identities_;
  std::map<std::pair<std::size_t, std::size_t>, Shared> nodes_;
  std::uint64_t block_ = 1;
};

}  // namespace lanefold
