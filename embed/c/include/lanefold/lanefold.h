/* lanefold's C interface, at three depths: one scalar kernel, one accumulator, or a whole operator.
 *
 * Errors.    A call that can fail returns an lf_status and, if `error` is not NULL, a one-line message. No exception
 *            crosses this interface.
 * Ownership. What an lf_*_new or lf_*_open gives is yours, to free with the matching call; freeing NULL is allowed.
 *            An ArrowSchema that you pass in is only borrowed. An ArrowArray that you pass in is taken over and
 *            released, even if the call fails. What comes out is yours to release, and outlives its maker.
 * Threads.   A handle serves one thread at a time, together with everything opened from the same lf_job. A catalog
 *            may be read by many threads at once. There is no global state.
 * Lifetimes. Handles keep what they need of a catalog or a job, so they can be freed in any order.
 * Data.      Rows travel as an Arrow struct array, with one child for each column or argument.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <lanefold/arrow_abi.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LF_ABI_VERSION 1
/* Equals LF_ABI_VERSION if the library matches this header. */
int lf_abi_version(void);

typedef enum { LF_OK = 0, LF_REFUSED = 1, LF_OUT_OF_MEMORY = 2 } lf_status;

typedef struct {
  char message[1024];
} lf_error;

/* Bytes that the library lends for the length of a callback, or that you lend for the length of a call. */
typedef struct {
  const void* data;
  size_t size;
} lf_bytes;

/* Callbacks return 0 to go on. Any other value makes the call fail. */
typedef int (*lf_bytes_sink)(void* user, lf_bytes bytes);
/* The sink must release `batch`, or move it elsewhere, whatever it returns. */
typedef int (*lf_batch_sink)(void* user, struct ArrowArray* batch);

/* ---- Functions and settings ---- */

typedef struct lf_catalog lf_catalog;
lf_status lf_catalog_new(lf_catalog** out, lf_error* error);
lf_status lf_catalog_load_plugin(lf_catalog* catalog, const char* path, lf_error* error);
void lf_catalog_free(lf_catalog* catalog);

typedef struct lf_job lf_job;
lf_status lf_job_new(lf_job** out, lf_error* error);
/* Settings: "backend", "isa", "threads", "memory_limit", "time_zone", "parameter.NAME" and "file.NAME". Set them before
 * anything is opened with the job. */
lf_status lf_job_set(lf_job* job, const char* setting, const char* value, lf_error* error);
/* Sets the clock against which idle state expires. */
void lf_job_set_time(lf_job* job, int64_t now);
/* "late_rows", "dropped_retractions", or a function's own, as "function.name". 0 if there is none. */
int64_t lf_job_counter(const lf_job* job, const char* name);
void lf_job_free(lf_job* job);

/* ---- Depth 1: one scalar function. ----
 * Here and at depth 2, `call` is SQL text over the columns, or a bare name that is applied to them all in order. */

typedef struct lf_scalar lf_scalar;
lf_status lf_scalar_open(const lf_catalog* catalog, lf_job* job, const char* call, const struct ArrowSchema* arguments,
                         lf_scalar** out, struct ArrowSchema* result, lf_error* error);
/* After a failure it can be called again. */
lf_status lf_scalar_evaluate(lf_scalar* scalar, struct ArrowArray* arguments, struct ArrowArray* result,
                             lf_error* error);
void lf_scalar_free(lf_scalar* scalar);

/* ---- Depth 2: one aggregate or table aggregate, on group ids that you compute. ----
 * After a failure in the function itself, it refuses further use. */

typedef struct lf_accumulator lf_accumulator;
/* `results` is a struct: "position" in the list of groups, "retracted", then the function's columns. */
lf_status lf_accumulator_open(const lf_catalog* catalog, lf_job* job, const char* call,
                              const struct ArrowSchema* arguments, int retracting, lf_accumulator** out,
                              struct ArrowSchema* results, lf_error* error);
/* Makes sure that the groups below `count` exist. */
lf_status lf_accumulator_grow(lf_accumulator* accumulator, size_t count, lf_error* error);
/* `groups` has an id for each row. `signs` has 1, -1 or 0 (skip) for each, or is NULL to accumulate all. */
lf_status lf_accumulator_update(lf_accumulator* accumulator, struct ArrowArray* arguments, const uint32_t* groups,
                                const int8_t* signs, lf_error* error);
/* Each group's result or, for an incremental table aggregate, what changed since it was last emitted. */
lf_status lf_accumulator_emit(lf_accumulator* accumulator, const uint32_t* groups, size_t count,
                              struct ArrowArray* results, lf_error* error);
/* Makes a group fresh again, and frees what it held. */
lf_status lf_accumulator_clear(lf_accumulator* accumulator, uint32_t group, lf_error* error);
lf_status lf_accumulator_merge(lf_accumulator* accumulator, uint32_t into, uint32_t from, lf_error* error);
/* A group's state, with no version or checksum: the host stores it. `restore` replaces the group's state. */
lf_status lf_accumulator_save(lf_accumulator* accumulator, uint32_t group, lf_bytes_sink sink, void* user,
                              lf_error* error);
lf_status lf_accumulator_restore(lf_accumulator* accumulator, uint32_t group, lf_bytes state, lf_error* error);
void lf_accumulator_free(lf_accumulator* accumulator);

/* ---- Depth 3: a chain of queries. ---- */

typedef enum {
  LF_SELECT,
  LF_LATERAL,
  LF_LEFT_LATERAL,
  LF_AGGREGATE,
  LF_WINDOW,
  LF_OVER_ROWS,
  LF_OVER_RANGE,
  LF_WINDOW_WITH_TIME /* Gives window_time too, so that a later window can go by it */
} lf_query_kind;
typedef enum { LF_EMIT_AT_END, LF_EMIT_PER_BATCH, LF_EMIT_PER_ROW } lf_emission;
typedef enum { LF_WHOLE, LF_PARTIAL, LF_MERGE } lf_phase;

/* Start from all zeros. Expressions are SQL text, and lists of them end with NULL. See <lanefold/query.hpp>. */
typedef struct {
  int kind;                 /* An lf_query_kind */
  const char* const* keys;  /* Of an aggregate, a window or OVER */
  const char* const* calls; /* A select's columns, one table function, or aggregates */
  const char* filter;       /* Of a select */
  int emission;             /* An lf_emission */
  int phase;                /* An lf_phase */
  const char* time_column;
  const int64_t* watermark_delay;
  int64_t size, slide, gap;
  const int64_t* preceding; /* NULL is unbounded */
  int64_t idle_ttl;
} lf_query;

typedef struct lf_operator lf_operator;
/* `kind_column` names the input column that holds row kinds, as "+I" or as the codes 0 to 3 (+I, -U, +U, -D). With
 * NULL the input is insert-only. Output that can retract starts with an int8 column "op" of those codes. */
lf_status lf_operator_open(const lf_catalog* catalog, lf_job* job, const struct ArrowSchema* input,
                           const char* kind_column, const lf_query* queries, size_t query_count, lf_operator** out,
                           struct ArrowSchema* output, lf_error* error);
/* A malformed batch is refused and changes nothing. After any other failure, only restore and free work. */
lf_status lf_operator_push(lf_operator* op, struct ArrowArray* batch, lf_batch_sink sink, void* user, lf_error* error);
lf_status lf_operator_advance_watermark(lf_operator* op, int64_t watermark, lf_batch_sink sink, void* user,
                                        lf_error* error);
lf_status lf_operator_finish(lf_operator* op, lf_batch_sink sink, void* user, lf_error* error);
size_t lf_operator_bytes(const lf_operator* op);
/* Calls `sink` once for each key group, in order. */
lf_status lf_operator_save(lf_operator* op, uint32_t key_groups, lf_bytes_sink sink, void* user, lf_error* error);
/* Takes any parts of one saved query. If they are refused, nothing changes. */
lf_status lf_operator_restore(lf_operator* op, const lf_bytes* parts, size_t count, lf_error* error);
void lf_operator_free(lf_operator* op);

#ifdef __cplusplus
}
#endif
