#include <lanefold/settings.hpp>

#include "boundary.hpp"

using namespace lanefold;     // NOLINT(google-build-using-namespace)
using namespace lanefold::c;  // NOLINT(google-build-using-namespace)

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
