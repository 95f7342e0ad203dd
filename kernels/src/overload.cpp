#include <lanefold/overload.hpp>

#include <algorithm>
#include <utility>

namespace lanefold {

std::string_view to_string(FunctionKind kind) {
  constexpr std::array<std::string_view, 4> kNames{"scalar", "table", "aggregate", "table aggregate"};
  return kNames[static_cast<std::size_t>(kind)];
}

const IsaCode& Overload::code(Isa isa) const {
  const Isa runnable = require_supported(isa);
  static constexpr IsaCode kNone;
  const IsaEntry entry = entries[static_cast<std::size_t>(runnable)];
  return entry == nullptr ? kNone : entry()[index];
}

Backend Overload::backend(Backend wanted, Isa isa) const {
  if (wanted == Backend::Auto) wanted = info.preferred;
  if (wanted == Backend::Row) return wanted;
  return code(isa).map[static_cast<std::size_t>(wanted)] == nullptr ? Backend::Loop : wanted;
}

Kernel::Kernel(const Overload& overload, const Context& context)
    : code_(&overload.code(context.job->isa)), backend_(overload.backend(context.job->backend, context.job->isa)) {
  for (std::size_t i = 0; i < context.arguments.size(); ++i) {
    if (!overload.signature.parameter(i).takes_null) strict_.push_back(i);
  }
}

Kernel::~Kernel() = default;

const std::uint64_t* Kernel::complete_rows(std::span<const Block> arguments, std::size_t rows,
                                           const std::uint64_t* active) {
  for (const std::size_t index : strict_) active = intersect(active, arguments[index].validity, rows, complete_);
  return active;
}

Module::Module(const std::array<IsaEntry, kIsaCount>& entries) : entries_(entries) {}

void Module::add_function(FunctionInfo info) { function_ = std::move(info); }

void Module::add_overload(const char* signature, const Implementation& implementation) {
  overloads_.push_back({function_, parse_signature(signature), implementation, entries_, overloads_.size()});
}

}  // namespace lanefold
