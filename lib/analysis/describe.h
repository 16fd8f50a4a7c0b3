/* A profile in words. */
#pragma once

#include "model/profile.h"

/* What its numbers count: "samples" unless its kind says otherwise. */
const char *describe_count(const struct profile *profile);

/* "count", "nanoseconds" or "bytes": the unit of its weights. */
const char *describe_unit(const struct profile *profile);
const char *describe_unit_of(const struct profile_kind *kind);

/* What it measures, in the words of profile_info's `measure`, or NULL. */
const char *describe_measure(const struct profile *profile);

/* Whether such numbers go with the time spent on a CPU, so that their shares can be compared. */
bool describe_is_cpu_time(const char *measure);

/* Appends what is known of host, target, time and rate. */
void describe_source(const struct profile *profile, struct buffer *out);

/* Whether it has samples, but so few that its shares say little. */
bool describe_has_too_few(const struct profile *profile);

/* Appends the quality counts, if it has any. */
void describe_quality(const struct profile *profile, struct buffer *out);

/* Notes what its recording had no room for. */
void describe_limits(struct profile *profile);
