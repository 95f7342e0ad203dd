#include "through_c.hpp"

namespace lanefold::bench {
namespace {

/// Expressions as a list of C strings.
struct Texts {
  explicit Texts(const std::vector<Expression>& expressions) {
    for (const Expression& expression : expressions) held.push_back(to_string(expression));
    for (const std::string& text : held) list.push_back(text.c_str());
    list.push_back(nullptr);
  }

  std::vector<std::string> held;
  std::vector<const char*> list;
};

}  // namespace

ThroughC::ThroughC(const Table& input, const Query& query) : arrays_(input.batches.size()) {
  const auto* aggregate = std::get_if<Aggregate>(&query);
  const Texts keys(aggregate == nullptr ? std::vector<Expression>() : aggregate->keys);
  const Texts calls(aggregate == nullptr ? std::get<Select>(query).columns : aggregate->calls);
  const lf_query described{aggregate == nullptr ? LF_SELECT : LF_AGGREGATE, keys.list.data(), calls.list.data()};
  Released<ArrowSchema> schema;
  export_schema(input.schema, &schema.value);
  for (std::size_t i = 0; i < arrays_.size(); ++i) export_batch(input.batches[i], input.schema, &arrays_[i].value);

  lf_catalog* catalog = nullptr;
  lf_job* job = nullptr;
  check(lf_catalog_new(&catalog, &error_));
  check(lf_job_new(&job, &error_));
  check(lf_operator_open(catalog, job, &schema.value, nullptr, &described, 1, &op_, &output_.value, &error_));
  lf_job_free(job);
  lf_catalog_free(catalog);
}

ThroughC::~ThroughC() { lf_operator_free(op_); }

void ThroughC::check(lf_status status) const {
  if (status != LF_OK) throw Error(error_.message);
}

void ThroughC::run(Table* kept) {
  std::vector<Released<ArrowArray>> batches;
  const lf_batch_sink sink = [](void* user, ArrowArray* batch) {
    user == nullptr ? batch->release(batch)
                    : static_cast<void>(static_cast<decltype(batches)*>(user)->emplace_back(batch));
    return 0;
  };
  void* user = kept == nullptr ? nullptr : &batches;
  for (Released<ArrowArray>& array : arrays_) check(lf_operator_push(op_, &array.value, sink, user, &error_));
  check(lf_operator_finish(op_, sink, user, &error_));
  for (Released<ArrowArray>& batch : batches)
    kept->batches.push_back(BatchImporter(output_.value).import(&batch.value));
}

}  // namespace lanefold::bench
