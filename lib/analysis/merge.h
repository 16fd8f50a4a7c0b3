/* The sum of profiles that were taken apart, as on several hosts. */
#pragma once

#include "base/error.h"
#include "model/profile.h"

/* Adds `added` to `sum`, which starts as profile_new(), below a frame `root` unless that is NULL.
 *
 * Weights are in the kind's unit, so they add up whatever the rates; counts are shown at the
 * highest. Quality counts are summed, and of the other facts those stay that all share. Notes are
 * left to the caller. Once `sum` is past `max_bytes`, new stacks end in FRAME_OVERFLOW.
 * Another kind is an ERROR_USAGE, and changes nothing. */
struct error *merge_profile(struct profile *sum, const struct profile *added, const char *root,
                            size_t max_bytes);
