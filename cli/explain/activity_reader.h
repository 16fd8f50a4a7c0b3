/* What the functions of one series of jobs did over time, from one reading of archives.
 *
 * Jobs that ran at the same time may have the same samples, so only one of them counts. Of those
 * that the selection allows, it takes the name with the most CPU samples, or else the heaviest. */
#pragma once

#include "archive/archives.h"
#include "history/selection.h"

#include "analysis/activity.h"
#include "model/kind.h"

struct second_weight {
    const struct listed_job *job;
    uint64_t time_ns;
    double weight;
};

/* All zeros is empty. */
struct archived_activity {
    struct activity *activity;
    struct catalog catalog;
    ARRAY(const struct listed_job *) jobs; /* those that count, heaviest first */
    struct map is_counted;                 /* by their addresses */
    const struct profile_kind *kind;
    interval_list profiled;              /* the times that their records cover */
    ARRAY(struct second_weight) seconds; /* of all their samples; a second may come twice */
    ARRAY(char *) notes;
};

void archived_activity_release(struct archived_activity *read);
DEFINE_AUTO_VALUE(archived_activity_release, struct archived_activity)

/* Takes the intervals, of which there must be some. They stand in for the selection's window. */
struct error *archived_activity_read(struct archives *archives, struct selection selection,
                                     interval_list intervals, struct archived_activity *read);

/* For how many seconds of the interval there are records. */
double archived_activity_covers(const struct archived_activity *read, struct interval interval);

/* From the first time that has records to the last, within its intervals. */
struct window archived_activity_extent(const struct archived_activity *read);

/* Fails if two hosts were logged at once. */
struct error *archives_check_one_host(const struct archives *archives);
