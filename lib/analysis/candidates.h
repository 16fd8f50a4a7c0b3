/* The items of an activity that are worth testing against a metric, each as a series. They are
 * chosen without a look at the metric, which would bias the test. */
#pragma once

#include "analysis/activity.h"
#include "analysis/association.h"

/* The first row is all samples together, and its item is 0. */
struct candidates {
    item_id *items;
    size_t *intervals;          /* of the columns */
    bool *has_previous;         /* whether a column follows the one before without a gap */
    struct series_table counts; /* in samples for an interval of the mean length */
    /* What is left of those when each has its usual share of the first row taken off. */
    struct series_table beyond_load;
    size_t functions; /* how many there were to choose from */
};

/* Only the intervals that were profiled nearly throughout become columns. */
struct candidates candidates_of(const struct activity *activity);
void candidates_release(struct candidates *candidates);
DEFINE_AUTO_VALUE(candidates_release, struct candidates)
