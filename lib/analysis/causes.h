/* The functions that move with a metric. docs/why.md describes the method. */
#pragma once

#include "analysis/attribution.h"

enum {
    CAUSES_FEWEST_INTERVALS = 20,
    CAUSES_MOST_INTERVALS = 1500,
};

struct cause {
    struct attribution attribution;
    double correlation;
    double chance; /* that any function would do as well, were the metric unrelated */
};

enum causes_verdict {
    CAUSES_FOUND,
    CAUSES_NONE,
    CAUSES_OVERALL_LOAD, /* none, but the metric moves with all the work together */
    CAUSES_CONSTANT,     /* the metric is */
    CAUSES_TOO_FEW,      /* intervals */
};

struct causes {
    enum causes_verdict verdict;
    ARRAY(struct cause) all; /* strongest first */
    /* If none was found: what came closest, or where most of the load is. Its function may be 0. */
    struct cause closest;

    size_t intervals, functions; /* that were used */
    bool follows_change;         /* they move with the metric's rise, not with its level */
    bool *is_high, *is_low;      /* by interval; NULL if the metric is constant or too short */
};

/* `levels` has the metric by interval, and `changes`, which may be NULL, its rise per second. */
struct causes causes_find(const struct activity *activity, const double *levels,
                          const double *changes);
void causes_release(struct causes *causes);
DEFINE_AUTO_VALUE(causes_release, struct causes)
