/* The sum of profiles that were taken apart, as on several hosts. */
#pragma once

#include "base/error.h"
#include "model/profile.h"

/* A sum to start with, whose recording keeps that detail and has that limit. */
struct profile *merge_begin(struct detail detail, size_t max_bytes);

/* Adds `added` to the sum, in the group of a host unless `host` is NULL.
 *
 * Weights are in the kind's unit, so they add up whatever the rates; counts are shown at the
 * highest. Quality counts are summed, and of the other facts those stay that all share. Notes are
 * left to the caller. Another kind is an ERROR_USAGE, and changes nothing. */
struct error *merge_profile(struct profile *sum, struct profile *added, const char *host);

/* Makes the sum's tree. */
void merge_end(struct profile *sum);
