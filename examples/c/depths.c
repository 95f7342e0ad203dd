/* The three depths of the C interface, on one BIGINT column. An argument names a plug-in to load first. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <lanefold/lanefold.h>

static lf_error error;

static void check(lf_status status) {
  if (status == LF_OK) return;
  fprintf(stderr, "%s\n", error.message);
  exit(1);
}

/* An engine gets these structs from its Arrow library. Here they are static, so releasing frees nothing. */
static void release_schema(struct ArrowSchema* released) { released->release = nullptr; }
static void release_array(struct ArrowArray* released) { released->release = nullptr; }

static struct ArrowSchema field = {.format = "l", .name = "v", .release = release_schema};
static struct ArrowSchema* fields[] = {&field};
static struct ArrowSchema schema = {.format = "+s", .n_children = 1, .children = fields, .release = release_schema};

static struct ArrowArray* rows(void) {
  static const int64_t values[] = {-4, 7, 2};
  static const void* buffers[] = {nullptr, values};
  static struct ArrowArray column = {.length = 3, .n_buffers = 2, .buffers = buffers, .release = release_array};
  static struct ArrowArray* columns[] = {&column};
  static struct ArrowArray batch;
  batch = (struct ArrowArray){
      .length = 3, .n_buffers = 1, .buffers = buffers, .n_children = 1, .children = columns, .release = release_array};
  return &batch;
}

static void print_column(const char* title, const struct ArrowArray* column) {
  printf("%s:", title);
  for (int64_t row = 0; row < column->length; ++row)
    printf(" %" PRId64, ((const int64_t*)column->buffers[1])[column->offset + row]);
  printf("\n");
}

static void one_kernel(const lf_catalog* catalog, lf_job* job) {
  lf_scalar* scalar = nullptr;
  struct ArrowArray result;
  check(lf_scalar_open(catalog, job, "abs", &schema, &scalar, nullptr, &error));
  check(lf_scalar_evaluate(scalar, rows(), &result, &error));
  print_column("abs", &result);
  result.release(&result);
  lf_scalar_free(scalar);
}

static void one_accumulator(const lf_catalog* catalog, lf_job* job) {
  const uint32_t groups[] = {0, 1, 0};
  lf_accumulator* sums = nullptr;
  struct ArrowArray results;
  check(lf_accumulator_open(catalog, job, "sum", &schema, 0, &sums, nullptr, &error));
  check(lf_accumulator_grow(sums, 2, &error));
  check(lf_accumulator_update(sums, rows(), groups, nullptr, &error));
  check(lf_accumulator_emit(sums, groups, 2, &results, &error));
  print_column("sums", results.children[2]);
  results.release(&results);
  lf_accumulator_free(sums);
}

static int print_batch(void* user, struct ArrowArray* batch) {
  print_column(user, batch->children[0]);
  batch->release(batch);
  return 0;
}

static int keep_bytes(void* user, lf_bytes bytes) {
  void* copy = malloc(bytes.size);
  if (copy == nullptr) return 1;
  *(lf_bytes*)user = (lf_bytes){memcpy(copy, bytes.data, bytes.size), bytes.size};
  return 0;
}

static void whole_operator(const lf_catalog* catalog, lf_job* job) {
  const char* const calls[] = {"sum(v * 10) FILTER (WHERE v > 0)", nullptr};
  const lf_query query = {.kind = LF_AGGREGATE, .calls = calls};
  lf_bytes saved = {nullptr, 0};
  for (int life = 0; life < 2; ++life) {
    lf_operator* op = nullptr;
    check(lf_operator_open(catalog, job, &schema, nullptr, &query, 1, &op, nullptr, &error));
    if (life == 1) check(lf_operator_restore(op, &saved, 1, &error));
    check(lf_operator_push(op, rows(), print_batch, "total", &error));
    check(life == 0 ? lf_operator_save(op, 1, keep_bytes, &saved, &error)
                    : lf_operator_finish(op, print_batch, "total", &error));
    lf_operator_free(op);
  }
  free((void*)saved.data);
}

int main(int argc, char** argv) {
  lf_catalog* catalog = nullptr;
  lf_job* job = nullptr;
  if (lf_abi_version() != LF_ABI_VERSION) return 1;
  check(lf_catalog_new(&catalog, &error));
  if (argc > 1) check(lf_catalog_load_plugin(catalog, argv[1], &error));
  check(lf_job_new(&job, &error));
  one_kernel(catalog, job);
  one_accumulator(catalog, job);
  whole_operator(catalog, job);
  lf_job_free(job);
  lf_catalog_free(catalog);
  return 0;
}
