#include <charconv>

#include <lanefold/tokens.hpp>

#include "boundary.hpp"

using namespace lanefold;     // NOLINT(google-build-using-namespace)
using namespace lanefold::c;  // NOLINT(google-build-using-namespace)

namespace {

std::size_t parse_count(std::string_view setting, std::string_view text) {
  std::size_t count = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), count);
  if (parsed.ec != std::errc{} || parsed.ptr != text.data() + text.size())
    throw Error(std::string(setting) + " must be a whole number, but is " + quote(text));
  return count;
}

void apply_setting(Job& job, std::string_view setting, std::string_view value) {
  const std::string name(setting.substr(setting.find('.') + 1));
  if (setting == "backend") {
    job.backend = parse_backend(value);
  } else if (setting == "isa") {
    job.isa = parse_isa(value);
  } else if (setting == "threads" || setting == "memory_limit") {
    (setting == "threads" ? job.threads : job.memory_limit) = parse_count(setting, value);
  } else if (setting.starts_with("parameter.") || setting.starts_with("file.")) {
    (setting.starts_with("file.") ? job.files : job.parameters)[name] = value;
  } else {
    throw Error("there is no setting " + quote(setting));
  }
}

}  // namespace

int lf_abi_version() { return LF_ABI_VERSION; }

lf_status lf_catalog_new(lf_catalog** out, lf_error* error) {
  return guard(error, [&] {
    required(out, "out");
    *out = new lf_catalog;
  });
}

lf_status lf_catalog_load_plugin(lf_catalog* catalog, const char* path, lf_error* error) {
  return guard(error, [&] { required(catalog, "catalog")->catalog.load_plugin(required(path, "path")); });
}

void lf_catalog_free(lf_catalog* catalog) { delete catalog; }

lf_status lf_job_new(lf_job** out, lf_error* error) {
  return guard(error, [&] {
    required(out, "out");
    const auto now = std::make_shared<std::int64_t>();
    *out = new lf_job{std::make_shared<Job>(Job{.clock = [now] { return *now; }}), now};
  });
}

lf_status lf_job_set(lf_job* job, const char* setting, const char* value, lf_error* error) {
  return guard(error, [&] {
    apply_setting(*required(job, "job")->job, required(setting, "setting"), required(value, "value"));
  });
}

void lf_job_set_time(lf_job* job, int64_t now) {
  if (job != nullptr) *job->now = now;
}

int64_t lf_job_counter(const lf_job* job, const char* name) {
  if (job == nullptr || name == nullptr) return 0;
  const auto found = job->job->counters.find(std::string_view(name));
  return found == job->job->counters.end() ? 0 : found->second;
}

void lf_job_free(lf_job* job) { delete job; }
