/* Which functions ran when a metric was high. */
#pragma once

#include "archive/metric_series.h"
#include "explain/activity_reader.h"

#include "analysis/causes.h"
#include "analysis/filter.h"
#include "render/options.h"

struct why_question {
    const char *metric; /* as for metric_series_read() */
    struct selection selection;
    bool explains_lows; /* asks what ran when it was low instead */
};

/* All zeros is empty. */
struct why {
    struct why_question question;
    struct metric_series series;
    struct archived_activity read;
    double *levels, *changes; /* of the metric, by the activity's intervals */
    struct causes causes;
};

void why_release(struct why *why);
DEFINE_AUTO_VALUE(why_release, struct why)

/* The question's pointers are borrowed. Release `why` after a failure too. */
struct error *why_ask(struct archives *archives, struct why_question question, struct why *why);

/* Appends one object, as pmflamegraph-why(1) describes it. */
void why_add_json(const struct why *why, struct buffer *out);

/* Appends lines for a terminal. */
void why_add_text(const struct why *why, struct buffer *out);

/* A differential graph of the high periods against as much time of the low ones. Draw the profile,
 * which has its title and notes, with `difference` in its options. `filter` may be NULL. The caller
 * frees the one and calls difference_release() on the other. */
struct error *why_compare(const struct why *why, struct archives *archives,
                          const struct filter *filter, struct profile **profile,
                          struct render_difference *difference);
