/* Which function to name for a rise: the most specific of the program's own that has it all. Its
 * callers have the rise too, but also other work. Its callees have only parts of it, or are shared,
 * or are not the program's. */
#pragma once

#include "analysis/activity.h"

/* Weights per second by item, as activity_rates() gives them. */
struct contrast {
    const double *high, *low;
};

struct attribution {
    item_id function; /* never a pair; the process, if none of its functions says more */
    node_id path;     /* goes through it, and on for as long as one callee has the rise */
    double high, low;
    bool is_spread; /* many of its callers or callees share the rise */
};

static inline double contrast_rise(struct contrast contrast, item_id item)
{
    return contrast.high[item] - contrast.low[item];
}

/* For the rise that `item` has. */
struct attribution attribution_of(const struct activity *activity, struct contrast contrast,
                                  item_id item);

/* For the largest rise. Its function is 0 if nothing rose. */
struct attribution attribution_of_all(const struct activity *activity, struct contrast contrast);

const struct named_function *attribution_function(const struct activity *activity, item_id item);

/* Appends "name" or "name (file:line)". */
void attribution_spell(struct buffer *out, const struct named_function *function);

/* Root first. The caller frees it. */
name_id *attribution_path(const struct activity *activity, node_id path, size_t *depth);
