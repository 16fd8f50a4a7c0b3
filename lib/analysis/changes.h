/* How each function's share changed between two profiles, and whether that is a regression.
 * Functions are compared by diff_function_name(). */
#pragma once

#include "analysis/noise.h"

struct change {
    const char *function;
    double before, after; /* weights */
    double points;        /* the later share less the earlier one, of 100 */
    double deviation;     /* see noise.h */
};

struct changes {
    struct noise_run runs[2];
    bool by_self;
    ARRAY(struct change) all; /* largest first, whether up or down */
    struct names *functions;
};

/* Shares are those of a function with its callees, unless `by_self`. */
struct changes changes_between(const struct profile *before, const struct profile *after,
                               const struct noise_run runs[2], bool by_self);
void changes_release(struct changes *changes);
DEFINE_AUTO_VALUE(changes_release, struct changes)

/* Appends a table of the first `limit`, safe for a terminal. */
void changes_describe(const struct changes *changes, size_t limit, struct buffer *out);

enum verdict {
    VERDICT_PASS,
    VERDICT_INCONCLUSIVE,
    VERDICT_REGRESSION,
};

/* A regression is a rise of more than `points` that chance would give any function of two runs of
 * one program once in a thousand comparisons. Without one, the runs pass only if no share rose by
 * `points`, and that is two standard errors or more of every share. Appends the verdict and its
 * reasons as lines. */
enum verdict changes_judge(const struct changes *changes, double points, struct buffer *out);
