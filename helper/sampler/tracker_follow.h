/* Follows processes through the kernel's records of forks, exits, renames, execs and mappings. */
#pragma once

#include "sampler/tracker.h"

/* Ignores records of other types. */
void tracker_follow(struct tracker *tracker, const struct ring_record *record, struct cursor body);
