/* What chance alone does to a sampled profile. Deviations are in standard deviations of the normal
 * distribution, positive for a rise. They come from the likelihood ratio, which holds for rare
 * functions and unequal runs too, with half a sample given away for being whole numbers. */
#pragma once

#include "model/profile.h"

#include <stdbool.h>

/* A change within this many is shown as noise. One unchanged frame in 370 passes it by chance. */
#define NOISE_DEVIATIONS 3

/* A whole profile, as a sample. */
struct noise_run {
    double total;         /* weight */
    double sample_weight; /* see struct profile_info */
    bool guessed;         /* `sample_weight` was not recorded, and seems to be other than 1 */
};

/* Folded text does not say what a sample weighs. Counts are taken for samples unless they have
 * fractions, are too large for that, or look like bytes or microseconds; the guess then errs
 * towards few. */
struct noise_run noise_run_of(const struct profile *profile);

/* That run's sample_weight, or 0 if it would be guessed. */
double noise_known_sample_weight(const struct profile *profile);

/* For runs that do not say what a sample weighs. If the typical stack differs between them far more
 * than sampling would make it, a sample weighs more than was thought. `before` has the earlier
 * weights by the nodes of `after`. */
void noise_allow_for_scatter(struct noise_run runs[2], const struct profile *after,
                             const double *before);

static inline double noise_samples(const struct noise_run *run)
{
    return run->total / run->sample_weight;
}

/* Of the change in the share that some weight has of its run. */
double noise_of_shares(const struct noise_run runs[2], double before, double after);

/* Of the change in the weight itself. */
double noise_of_weights(const struct noise_run runs[2], double before, double after);

/* The standard error of the change in a share, from 0 to 1. It is never 0. */
double noise_share_error(const struct noise_run runs[2], double before, double after);

/* The deviation that chance exceeds with that probability. */
double noise_limit(double probability);
