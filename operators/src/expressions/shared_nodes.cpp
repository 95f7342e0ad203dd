#include "expressions/shared_nodes.hpp"

namespace lanefold {

class SharedNodes::Use final : public Node {
 public:
  Use(SharedNodes& all, Shared& shared, bool first)
      : Node(shared.node->type(), {}), all_(all), shared_(shared), first_(first) {}

  std::optional<std::size_t> column() const override { return shared_.node->column(); }
  Block evaluate(const Slice& slice, const std::uint64_t* active) override {
    if (shared_.block == all_.block_) {
      ++all_.paths_[FastPath::SharedValues];
    } else {
      shared_.values = shared_.node->evaluate(slice, active);
      shared_.block = all_.block_;
    }
    return shared_.values;
  }
  Datum evaluate_row(const Input& input, std::size_t row) override { return shared_.node->evaluate_row(input, row); }
  void close() override { shared_.node->close(); }
  void explain(std::string& text) const override {
    if (first_) shared_.node->explain(text);
  }

 private:
  SharedNodes& all_;
  Shared& shared_;
  bool first_;
};

NodePointer SharedNodes::find(std::size_t scope, std::size_t identity) {
  const auto found = nodes_.find({scope, identity});
  return found == nodes_.end() ? nullptr : std::make_unique<Use>(*this, found->second, false);
}

NodePointer SharedNodes::share(std::size_t scope, std::size_t identity, NodePointer node) {
  Shared& shared = nodes_[{scope, identity}];
  shared.node = std::move(node);
  return std::make_unique<Use>(*this, shared, true);
}

}  // namespace lanefold
