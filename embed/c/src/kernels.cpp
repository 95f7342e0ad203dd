/// Depths 1 and 2.
#include <lanefold/direct_calls.hpp>

#include "boundary.hpp"

using namespace lanefold;     // NOLINT(google-build-using-namespace)
using namespace lanefold::c;  // NOLINT(google-build-using-namespace)

struct lf_scalar {
  std::shared_ptr<Job> job;
  BatchImporter importer;
  ScalarCall call;
};

struct lf_accumulator {
  std::shared_ptr<Job> job;
  BatchImporter importer;
  GroupedCall call;
};

lf_status lf_scalar_open(const lf_catalog* catalog, lf_job* job, const char* call, const ArrowSchema* arguments,
                         lf_scalar** out, ArrowSchema* result, lf_error* error) {
  return guard(error, [&] {
    required(out, "out");
    const BatchImporter importer(*required(arguments, "arguments"));
    const auto& shared = required(job, "job")->job;
    std::unique_ptr<lf_scalar> opened(new lf_scalar{
        shared, importer,
        ScalarCall(required(catalog, "catalog")->catalog, *shared, importer.schema(), required(call, "call"))});
    if (result != nullptr) export_field({"result", opened->call.result_type()}, result);
    *out = opened.release();
  });
}

lf_status lf_scalar_evaluate(lf_scalar* scalar, ArrowArray* arguments, ArrowArray* result, lf_error* error) {
  const Taken taken(arguments);
  return guard(error, [&] {
    const Batch batch = required(scalar, "scalar")->importer.import(arguments);
    export_column(scalar->call.evaluate(batch), required(result, "result"));
  });
}

void lf_scalar_free(lf_scalar* scalar) { delete scalar; }

lf_status lf_accumulator_open(const lf_catalog* catalog, lf_job* job, const char* call, const ArrowSchema* arguments,
                              int retracting, lf_accumulator** out, ArrowSchema* results, lf_error* error) {
  return guard(error, [&] {
    required(out, "out");
    const BatchImporter importer(*required(arguments, "arguments"));
    const auto& shared = required(job, "job")->job;
    const Schema schema{importer.schema().fields, retracting != 0};
    std::unique_ptr<lf_accumulator> opened(new lf_accumulator{
        shared, importer, GroupedCall(required(catalog, "catalog")->catalog, *shared, schema, required(call, "call"))});
    if (results != nullptr) export_schema(opened->call.output_schema(), results);
    *out = opened.release();
  });
}

lf_status lf_accumulator_grow(lf_accumulator* accumulator, size_t count, lf_error* error) {
  return guard(error, [&] { required(accumulator, "accumulator")->call.grow(count); });
}

lf_status lf_accumulator_update(lf_accumulator* accumulator, ArrowArray* arguments, const uint32_t* groups,
                                const int8_t* signs, lf_error* error) {
  const Taken taken(arguments);
  return guard(error, [&] {
    const Batch batch = required(accumulator, "accumulator")->importer.import(arguments);
    if (batch.size > 0)
      accumulator->call.update(batch, {required(groups, "groups"), batch.size},
                               {signs, signs == nullptr ? 0 : batch.size});
  });
}

lf_status lf_accumulator_emit(lf_accumulator* accumulator, const uint32_t* groups, size_t count, ArrowArray* results,
                              lf_error* error) {
  return guard(error, [&] {
    GroupedCall& call = required(accumulator, "accumulator")->call;
    required(results, "results");
    export_batch(call.emit({count == 0 ? groups : required(groups, "groups"), count}), call.output_schema(), results);
  });
}

lf_status lf_accumulator_clear(lf_accumulator* accumulator, uint32_t group, lf_error* error) {
  return guard(error, [&] { required(accumulator, "accumulator")->call.clear(group); });
}

lf_status lf_accumulator_merge(lf_accumulator* accumulator, uint32_t into, uint32_t from, lf_error* error) {
  return guard(error, [&] { required(accumulator, "accumulator")->call.merge(into, from); });
}

lf_status lf_accumulator_save(lf_accumulator* accumulator, uint32_t group, lf_bytes_sink sink, void* user,
                              lf_error* error) {
  return guard(error, [&] { send(sink, user, required(accumulator, "accumulator")->call.save(group)); });
}

lf_status lf_accumulator_restore(lf_accumulator* accumulator, uint32_t group, lf_bytes state, lf_error* error) {
  return guard(error, [&] { required(accumulator, "accumulator")->call.restore(group, view_of(state)); });
}

void lf_accumulator_free(lf_accumulator* accumulator) { delete accumulator; }
