/* Adds one host's selected samples to a query's result. They are held back until it is known that
 * the host could be read, and that no jobs overlap. */
#pragma once

#include "query/overlaps.h"
#include "query/query.h"

struct tally;

/* Borrows both. */
struct tally *tally_new(const struct query *query, struct query_result *result);

/* Drops what has not been committed. */
void tally_free(struct tally *tally);
DEFINE_AUTO(tally_free, struct tally *)

/* For QUERY_LABELS and QUERY_SERIES: the points within `window`. */
struct error *tally_add_rollup(struct tally *tally, const struct rollup *rollup,
                               struct window window);

/* For QUERY_STACKS. */
struct error *tally_add_stacks(struct tally *tally, const struct series_job *job, unsigned value,
                               const struct block *block);

struct overlaps *tally_overlaps(struct tally *tally);

/* If jobs overlap, drops the samples and returns true: they must all be added once more. */
bool tally_start_over(struct tally *tally);

void tally_commit(struct tally *tally);
