#include <lanefold/context.hpp>

#include <lanefold/tokens.hpp>

namespace lanefold {
namespace {

template <class T>
const T& find_named(const ByName<T>& entries, std::string_view name, const std::string& what) {
  const auto found = entries.find(name);
  if (found == entries.end()) throw Error("the job has no " + what + " named " + quote(name));
  return found->second;
}

}  // namespace

std::string Context::job_parameter(std::string_view name, std::string_view fallback) const {
  const auto found = job->parameters.find(name);
  return found == job->parameters.end() ? std::string(fallback) : found->second;
}

std::int64_t& Context::counter(std::string_view name) const {
  return job->counters[function + "." + std::string(name)];
}

double& Context::gauge(std::string_view name) const { return job->gauges[function + "." + std::string(name)]; }

const std::string& Context::file(std::string_view name) const { return find_named(job->files, name, "file"); }

std::shared_ptr<void> Context::untyped_resource(std::string_view name) const {
  return find_named(job->resources, name, "resource");
}

}  // namespace lanefold
