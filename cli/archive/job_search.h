/* A first reading of archives: which jobs they hold, and which of them a selection means. */
#pragma once

#include "archive/archives.h"
#include "history/selection.h"

#include "model/profile.h"

/* Adds at least the jobs of that time to the catalog, and puts the oldest first. */
struct error *job_search_list(struct archives *archives, struct window window,
                              struct catalog *catalog);

/* The profile of the selected samples. Jobs that ran at the same time, or measured different
 * things, are never added up: that is an error which names them. Of `filter`, only the range is
 * applied, counted from the start of the first job or of the window. */
struct error *job_search_replay(struct archives *archives, struct selection selection,
                                const struct filter *filter, struct profile **profile);
