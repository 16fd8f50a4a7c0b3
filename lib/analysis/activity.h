/* How much each function ran in each of a series of intervals, with its callees.
 *
 * A day has too many different stacks to keep. So this keeps *items*: each process, each function
 * of a process, and each pair of caller and callee. For each, it remembers its heaviest stack. */
#pragma once

#include "analysis/code_origin.h"
#include "blocks/block.h"

/* On the wall clock. The end is outside. */
struct interval {
    uint64_t start_ns, end_ns;
};

typedef ARRAY(struct interval) interval_list;

/* An index into `items`. 0 is none. */
typedef uint32_t item_id;

struct item {
    item_id process;
    item_id caller, callee; /* the functions of a pair; else 0 */
    name_id name;           /* of a pair, the callee's */
    node_id path;           /* in `paths`: the stack down to it that weighed most in one interval */
};

/* What is read of an item for each node that is added, and so is kept small. */
struct tally {
    float weight; /* in the last batch */
    float path_weight;
    bool is_open; /* it is on the stack that is being walked */
};

struct named_function {
    const char *name, *file; /* the file may be NULL */
    uint32_t line;
    uint8_t origin; /* an enum code_origin */
    bool is_language, is_unnamed;
    bool lacks_module; /* which could change its origin */
};

struct item_weight {
    item_id item;
    float weight;
};

/* Some of one job's samples in one interval. */
struct batch {
    const void *job;
    uint32_t interval;
    double weight, samples;
    size_t first_cell, cell_count;
};

struct activity {
    interval_list intervals; /* in order; there may be gaps between them */
    double *seconds;         /* for which each was profiled. The caller sets them, last of all. */

    ARRAY(struct item) items;
    ARRAY(struct named_function) functions; /* by name */
    struct nodes paths;
    ARRAY(struct batch) batches;
    ARRAY(struct item_weight) cells;

    struct names *names;
    struct map item_of_key;
    ARRAY(struct tally) tallies; /* by item */
};

/* Takes the list. */
struct activity *activity_new(interval_list intervals);
void activity_free(struct activity *activity);
DEFINE_AUTO(activity_free, struct activity *)

/* Adds a block that was decoded without detail. `job` is any pointer that stands for its job.
 * Returns true if activity_learn_modules() should see the block with its detail too. */
bool activity_add(struct activity *activity, const void *job, const struct block *block);
void activity_learn_modules(struct activity *activity, const struct block *block);

/* Ends the adding, and keeps only the samples of the jobs that are keys of the map. */
void activity_finish(struct activity *activity, const struct map *jobs);

/* The item of a process's function, or 0. */
item_id activity_find(const struct activity *activity, item_id process, name_id name);

/* What one sample weighs on average. */
double activity_sample_weight(const struct activity *activity);

/* By item, the mean weight per second in the chosen intervals; at 0, that of all samples. The
 * caller frees it. */
double *activity_rates(const struct activity *activity, const bool *is_chosen);

/* The share of an entry's samples that were taken in the interval. */
double interval_share(struct interval interval, const struct block *block,
                      const struct block_entry *entry);

/* The index of the first that ends after the time, or else their number. */
size_t interval_find(const interval_list *intervals, uint64_t time_ns);
