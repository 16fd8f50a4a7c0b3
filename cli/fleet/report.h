/* What came back from a fleet, as one result. Each host that failed is named, with its reason.
 *
 * If some failed, the command's exit status becomes EXIT_PARTIAL. If all did, that is an error. */
#pragma once

#include "fleet/fleet.h"

#include "analysis/filter.h"

/* Adds up the profiles, each under a frame for its host if `by_host`. The sum has the detail that
 * the filter needs. Failures become notes. */
struct error *report_sum(struct fleet *fleet, bool by_host, const struct filter *filter,
                         struct profile **sum);

/* Prints each host's lines after its name, and then the failures. */
struct error *report_lines(struct fleet *fleet);

/* Prints only the failures. */
struct error *report_failures(const struct fleet *fleet);
